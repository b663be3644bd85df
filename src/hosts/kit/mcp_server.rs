//! How a host starts one of its configured MCP servers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::Launch;
use crate::model::{Origin, Route};
use crate::syntax::document::{self, Format, JsonDialect, Node};

pub struct Server {
    /// As the config has it.
    pub entry: Value,
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    /// What the server itself calls the tool.
    pub tool: String,
}

impl Server {
    /// The server behind a tool of these routes. `Err` says why census cannot start it.
    pub fn of(launch: Launch, routes: &[Route], tool: &str) -> Result<Self, String> {
        let serves = |route: &&Route| route.tool == tool || route.for_tool(tool).is_some();
        let route = routes.iter().filter(serves).find(|route| route.server.is_some());
        let configured =
            route.and_then(|route| Some((route, route.server.as_deref()?, route.origin.as_ref()?)));
        let (route, name, origin) =
            configured.ok_or_else(|| format!("no configured MCP server offers {tool}"))?;
        let is_toml = origin.path().extension().is_some_and(|it| it == "toml");
        let format = if is_toml { Format::Toml } else { Format::Json(JsonDialect::LENIENT) };
        let file = document::parse(&origin.source, format).parsed();
        let entry = file.as_ref().and_then(|file| entry_at(file, origin));
        let entry = entry.ok_or_else(|| format!("census cannot find the entry of the server {name}"))?;

        let expand = |text: &str| expanded(launch, text);
        let program =
            entry.str("command").into_iter().chain(entry.get("command").into_iter().flat_map(Node::strings));
        let command: Vec<String> =
            program.chain(entry.get("args").into_iter().flat_map(Node::strings)).map(expand).collect();
        if entry.get("command").is_none() {
            return Err(format!("the server {name} is not a local command, and census calls only those"));
        }
        let variables =
            ["env", "environment"].into_iter().filter_map(|key| entry.get(key)).flat_map(Node::members);
        let own_name = route.prefix().and_then(|prefix| tool.strip_prefix(prefix));
        let own_name = own_name.or_else(|| Some(tool.split_once(name)?.1.trim_start_matches(['_', '-'])));
        Ok(Self {
            command,
            env: variables.filter_map(|it| Some((it.key.clone(), expand(it.value.as_str()?)))).collect(),
            cwd: launch.machine.expand(entry.str("cwd").unwrap_or("."), launch.project),
            tool: own_name.or(tool.rsplit("__").next()).unwrap_or(tool).to_owned(),
            entry: entry.to_json(),
        })
    }
}

/// A route's origin is its server's key, its value, or both.
fn entry_at<'n>(node: &'n Node, at: &Origin) -> Option<&'n Node> {
    node.members().iter().find_map(|member| {
        let places = [member.key_origin.clone(), member.value.origin(), member.origin()];
        let is_entry = places.iter().any(|place| place.span == at.span) && member.value.is_map();
        entry_at(&member.value, at).or(is_entry.then_some(&member.value))
    })
}

/// With `${NAME}` and `${NAME:-default}` filled in. An unset name stays as it is written.
fn expanded(launch: Launch, text: &str) -> String {
    let Some((before, (inside, after))) =
        text.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?)))
    else {
        return text.to_owned();
    };
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, it)| (name, Some(it)));
    let value = launch.machine.env(name).or(default).map_or_else(|| format!("${{{inside}}}"), str::to_owned);
    format!("{before}{value}{}", expanded(launch, after))
}
