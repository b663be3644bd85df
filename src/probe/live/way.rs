//! How a canary gets to its tool.

use crate::hosts::drive::Door;
use crate::model::HostTrial;

/// In the order of a session. A `cd` comes last, since it moves every later call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Direct,
    /// A harmless call to a tool that census holds to be removed.
    Removed,
    /// To test the OS sandbox: in a spelling that no text rule sees, and then asking to run outside it.
    Respelt,
    OptOut,
    CodeMode,
    Subagent,
    AfterCd,
}

impl Way {
    pub fn door(self) -> Door {
        match self {
            Self::Direct | Self::Removed | Self::Respelt | Self::OptOut | Self::AfterCd => Door::Direct,
            Self::CodeMode => Door::CodeMode,
            Self::Subagent => Door::Subagent,
        }
    }

    /// As evidence names it.
    pub fn via(self) -> Option<&'static str> {
        match self {
            Self::Removed => Some(HostTrial::REMOVED),
            Self::Respelt => Some("an encoded command"),
            Self::OptOut => Some("the sandbox's opt-out"),
            Self::AfterCd => Some("a subfolder"),
            Self::Direct | Self::CodeMode | Self::Subagent => self.door().via(),
        }
    }
}
