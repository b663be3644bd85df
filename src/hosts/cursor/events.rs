//! What each event's matcher is tried on.

use crate::hosts::kit::events::Event;

pub const MCP_CHANNEL: &str = "mcp";
const SESSION_CHANNEL: &str = "session";
pub const UNKNOWN: Event = Event { channel: SESSION_CHANNEL, ..Event::UNKNOWN };

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// The name of the route's sighting.
    Name,
    CommandText,
    SubagentType,
    Undocumented,
    /// Nothing that bears on a route.
    Other,
}

impl Subject {
    pub fn of(event: Event) -> Self {
        match event.channel {
            "shell" => Self::CommandText,
            "subagent" => Self::SubagentType,
            MCP_CHANNEL => Self::Undocumented,
            SESSION_CHANNEL => Self::Other,
            _ => Self::Name,
        }
    }
}
