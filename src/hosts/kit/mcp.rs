//! MCP servers: how config lists them, and what becomes of their names.

use std::collections::BTreeMap;

use crate::model::{Origin, Route, RuleHit, Sighting, TOOL_CHANNEL};
use crate::syntax::document::{self, Format, JsonDialect, Member, Node};

pub const KEY: &str = "mcpServers";

/// The servers under a file's `mcpServers`.
pub fn listed(file: &Node) -> &[Member] {
    file.members_of(KEY)
}

/// The same for a plugin's file, which may leave that wrapper out.
pub fn bundled(file: &Node) -> &[Member] {
    file.get(KEY).unwrap_or(file).members()
}

/// The config entry of a route's server, from the file that the route came from.
pub fn entry_of(route: &Route) -> Option<Node> {
    let file =
        document::parse(&route.origin.as_ref()?.source, Format::Json(JsonDialect::LENIENT)).parsed()?;
    file.at(&[KEY, route.server.as_deref()?]).cloned()
}

/// Stands for a server's tools, whose names are `prefix`, then letters, digits and `punctuation`.
pub fn placeholder(server: &str, prefix: &str, punctuation: &str, at: Option<Origin>) -> Route {
    Route::placeholder(server, prefix, vec![Sighting::prefixed(TOOL_CHANNEL, prefix, punctuation)], at)
}

/// `name` with `filler` for each UTF-16 unit that is not a letter, a digit or one of `kept`.
pub fn sanitised(name: &str, kept: &str, filler: char) -> String {
    let safe = |letter: char| match letter.is_ascii_alphanumeric() || kept.contains(letter) {
        true => std::iter::repeat_n(letter, 1),
        false => std::iter::repeat_n(filler, letter.len_utf16()),
    };
    name.chars().flat_map(safe).collect()
}

/// The switch in a server's entry that turns it off.
pub fn disabled(entry: &Node) -> Option<RuleHit> {
    Some(RuleHit::new("the server is not enabled", entry.switch("enabled", false)?.origin()))
}

/// What keeps each server from starting, by its name.
pub type Off = BTreeMap<String, RuleHit>;

pub fn off(servers: &Off, route: &Route) -> Option<RuleHit> {
    servers.get(route.server.as_ref()?).cloned()
}
