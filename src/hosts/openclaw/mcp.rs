//! MCP servers.

use std::path::Path;

use super::session::Session;
use crate::hosts::kit::mcp::{self, sanitised};
use crate::model::{Origin, Route, RuleHit};
use crate::syntax::document::{self, Format, JsonDialect, Member, Node};

/// The server's part of a tool's name is cut to this length.
const LONGEST: usize = 30;

pub struct Server {
    pub name: String,
    stem: String,
    at: Origin,
    pub off: Option<RuleHit>,
}

pub fn servers(session: &Session) -> Vec<Server> {
    named(session.config.at(&["mcp", "servers"]).map_or(&[], Node::members))
}

/// The servers that another host's plugin brings.
pub fn of_bundle(session: &Session, root: &Path) -> Vec<Route> {
    let file =
        document::load(session.machine, &root.join(".mcp.json"), Format::Json(JsonDialect::STRICT)).parsed();
    let entries = file.as_ref().map_or(&[][..], mcp::bundled);
    let is_replaced = |server: &Server| session.config.at(&["mcp", "servers", &server.name]).is_some();
    named(entries)
        .iter()
        .filter(|server| server.off.is_none() && !is_replaced(server))
        .map(Server::route)
        .collect()
}

fn named(entries: &[Member]) -> Vec<Server> {
    let mut servers: Vec<Server> = Vec::new();
    for entry in entries {
        let safe = sanitised(entry.key.trim(), "_-", '-');
        let whole =
            if safe.starts_with(|it: char| it.is_ascii_alphabetic()) { safe } else { format!("mcp-{safe}") };
        let numbered = |number: usize| {
            let suffix = if number == 1 { String::new() } else { format!("-{number}") };
            format!("{}{suffix}", &whole[..whole.len().min(LONGEST - suffix.len())])
        };
        let is_free =
            |stem: &String| servers.iter().all(|it| it.off.is_some() || !it.stem.eq_ignore_ascii_case(stem));
        let stem = (1..=entries.len()).map(numbered).find(is_free).unwrap_or_default();
        let off = mcp::disabled(&entry.value);
        servers.push(Server { name: entry.key.clone(), stem, at: entry.origin(), off });
    }
    servers
}

impl Server {
    pub fn route(&self) -> Route {
        mcp::placeholder(&self.name, &format!("{}__", self.stem), "_-", Some(self.at.clone()))
    }
}
