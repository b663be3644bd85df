//! MCP servers. Hooks see a tool as `MCP:<tool>`, with no server, so a route is named as Claude
//! Code would name it, to keep two servers apart.

use std::collections::BTreeMap;

use super::events::MCP_CHANNEL;
use super::json;
use super::plugins::Plugin;
use crate::hosts::Launch;
use crate::hosts::kit::mcp;
use crate::hosts::tables::CURSOR;
use crate::model::{Kind, Origin, Route, RouteSource, Setup, Sighting, Surface, TOOL_CHANNEL};

const HOOK_PREFIX: &str = "MCP:";
const PUNCTUATION: &str = "_-.";

pub fn tool_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

fn placeholder(server: &str, origin: Option<Origin>) -> Route {
    let sightings = vec![
        Sighting::prefixed(TOOL_CHANNEL, HOOK_PREFIX, PUNCTUATION),
        Sighting::prefixed(MCP_CHANNEL, "", PUNCTUATION),
    ];
    Route::placeholder(server, &tool_name(server, ""), sightings, origin)
}

/// A server that the CLI has not approved stays: the IDE keeps its own approvals.
pub fn placeholders(
    Launch { machine, project, .. }: Launch,
    plugins: &[Plugin],
    setup: &mut Setup,
) -> Vec<Route> {
    let mut roots: Vec<_> =
        plugins.iter().filter_map(|plugin| plugin.part("mcpServers", "mcp.json", machine, setup)).collect();
    for folder in [CURSOR.place(machine, "user"), project.join(".cursor")] {
        roots.extend(json::load(machine, &folder.join("mcp.json"), setup));
    }
    let files = roots.iter().filter(|(_, parsed)| !parsed.is_no());
    let servers: BTreeMap<_, _> =
        files.flat_map(|(root, _)| mcp::listed(root)).map(|it| (&it.key, it)).collect();
    servers.into_values().map(|server| placeholder(&server.key, Some(server.key_origin.clone()))).collect()
}

/// The route of a tool under either of its names, if it is an MCP tool.
pub fn route(name: &str, source: RouteSource) -> Option<Route> {
    let (server, tool) = match name.strip_prefix(HOOK_PREFIX) {
        Some(tool) => (None, tool),
        None => name.strip_prefix("mcp__")?.split_once("__").map(|(server, tool)| (Some(server), tool))?,
    };
    Some(Route {
        surface: Surface::Remote,
        server: server.map(str::to_owned),
        sightings: placeholder("", None)
            .sightings
            .iter()
            .map(|sighting| sighting.closed_with(tool))
            .collect(),
        ..Route::new(name, Kind::Mcp, source, &[TOOL_CHANNEL])
    })
}
