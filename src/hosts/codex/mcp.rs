//! MCP servers, and the names that their tools get.

use std::collections::{BTreeMap, HashMap};

use sha1::{Digest, Sha1};

use super::config::{Config, JSON};
use super::plugins::{Plugin, relative_path};
use crate::hosts::kit::{files, mcp};
use crate::hosts::tables::CODEX;
use crate::machine::hex;
use crate::model::{Cause, Kind, Origin, Route, RuleHit, Setup, Sighting, TOOL_CHANNEL};
use crate::syntax::document::{Member, Node};

pub const PREFIX: &str = "mcp__";
/// Hex digits of the SHA-1 that tells colliding or over-long names apart.
const HASH_DIGITS: usize = 12;
/// How much of a name is sure to survive when Codex cuts it to 128 bytes and adds a hash.
const KEPT_BYTES: usize = 128 - HASH_DIGITS - "___".len();

pub struct Servers(Vec<Server>);

struct Server {
    name: String,
    /// What the names of its tools start with.
    prefix: String,
    at: Origin,
    off: Option<RuleHit>,
    enabled_tools: Option<Member>,
    disabled_tools: Option<Member>,
}

/// The name of a server's tool, from the raw names of both.
pub fn tool_name(server: &str, tool: &str) -> String {
    format!("{}{}", prefix(server, ""), tool_part(tool))
}

/// Codex's own tools for a server's resources, which transcripts record as that server's.
pub fn is_resource_tool(tool: &str) -> bool {
    CODEX.table.tools.iter().any(|entry| entry.kind == Kind::Mcp && entry.name == tool)
}

fn prefix(server: &str, suffix: &str) -> String {
    let name = sanitized(server) + suffix;
    format!("{PREFIX}{}__", name.strip_prefix(PREFIX).unwrap_or(&name).trim_end_matches('_'))
}

fn tool_part(tool: &str) -> String {
    sanitized(tool).trim_start_matches('_').to_owned()
}

fn sanitized(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

fn hit(text: &str, entry: &Member) -> RuleHit {
    RuleHit::new(text, entry.origin())
}

impl Servers {
    pub fn read(config: &Config, plugins: &[Plugin], setup: &mut Setup) -> Self {
        let mut by_name = BTreeMap::new();
        let entries = |is_loaded: bool| {
            let layers = config.layers.iter().filter(move |layer| layer.off.is_none() == is_loaded);
            layers.filter_map(|layer| layer.member(&["mcp_servers"])).flat_map(|table| table.value.members())
        };
        // Weakest first: a later server replaces one of the same name.
        let untrusted =
            entries(false).map(|entry| Server::new(entry, Some(hit("the folder is not trusted", entry))));
        let bundled: Vec<Server> = plugins
            .iter()
            .filter(|plugin| plugin.off.is_none())
            .flat_map(|plugin| bundled(config, plugin, setup))
            .collect();
        for server in
            untrusted.chain(bundled).chain(entries(true).map(|entry| Server::configured(config, entry)))
        {
            by_name.insert(server.name.clone(), server);
        }
        let mut servers = Self(by_name.into_values().collect());
        servers.tell_apart();
        servers
    }

    /// Servers whose names sanitise alike each get a hash.
    fn tell_apart(&mut self) {
        let mut running: HashMap<String, usize> = HashMap::new();
        for server in self.0.iter().filter(|server| server.off.is_none()) {
            *running.entry(server.prefix.clone()).or_default() += 1;
        }
        for server in &mut self.0 {
            // One that is off steps aside too, so that it cannot make its namesake look removed.
            if running.get(&server.prefix).is_some_and(|count| *count > 1 || server.off.is_some()) {
                let digest = hex(&Sha1::digest(format!("{0}\0{0}\0", server.name)));
                server.prefix = prefix(&server.name, &format!("_{}", &digest[..HASH_DIGITS]));
            }
        }
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.0.iter().any(|server| server.name == name && server.off.is_none())
    }

    /// A placeholder for each server, and the resource tools that come with any server.
    pub fn routes(&self) -> Vec<Route> {
        let placeholders = self.0.iter().map(|server| {
            let certain = server.prefix.get(..KEPT_BYTES).unwrap_or(&server.prefix);
            let sightings = vec![Sighting::prefixed(TOOL_CHANNEL, certain, "_")];
            Route::placeholder(&server.name, &server.prefix, sightings, Some(server.at.clone()))
        });
        let any_is_on = self.0.iter().any(|server| server.off.is_none());
        let resource_tools = CODEX.table.routes().filter(|route| any_is_on && route.kind == Kind::Mcp);
        placeholders.chain(resource_tools.map(|route| Route { offered: true, ..route })).collect()
    }

    /// The server of a tool, and the rest of its name. Server `a` can offer `mcp__a__b__c` as
    /// well as server `a__b` can, so there may be several.
    fn owners<'s>(&'s self, tool: &'s str) -> impl Iterator<Item = (&'s Server, &'s str)> {
        self.0.iter().filter_map(move |server| Some((server, tool.strip_prefix(&server.prefix)?)))
    }

    pub fn removes(&self, route: &Route) -> Option<RuleHit> {
        if route.placeholder {
            return self.0.iter().find(|server| Some(&server.name) == route.server.as_ref())?.removes_all();
        }
        let removals: Option<Vec<_>> =
            self.owners(&route.tool).map(|(server, tool)| server.removes(tool)).collect();
        removals?.pop()
    }

    /// `disabled_tools` takes raw names. An entry `a_b` does not disable the tool `a-b`, though
    /// the model knows both as `a_b`.
    pub fn may_remove(&self, route: &Route) -> Option<Cause> {
        let entry = self.owners(&route.tool).find_map(|(server, tool)| server.disabling(tool))?;
        let cause = CODEX.cause("raw-tool-name");
        Some(cause.at(entry.origin()))
    }
}

impl Server {
    fn new(entry: &Member, off: Option<RuleHit>) -> Self {
        Self::with_fields(entry, off, |key| entry.value.member(key))
    }

    fn configured(config: &Config, entry: &Member) -> Self {
        let unlisted =
            (config.requirement(&["mcp_servers"]).filter(|allowed| allowed.value.get(&entry.key).is_none()))
                .map(|allowed| hit("the requirements do not list this server", allowed));
        Self::with_fields(entry, unlisted, |key| config.setting(&["mcp_servers", &entry.key, key]))
    }

    fn with_fields<'n>(
        entry: &Member,
        off: Option<RuleHit>,
        field: impl Fn(&str) -> Option<&'n Member>,
    ) -> Self {
        let switch = field("enabled").filter(|switch| switch.is(false));
        let list = |key| field(key).filter(|list| list.value.is_list()).cloned();
        Self {
            name: entry.key.clone(),
            prefix: prefix(&entry.key, ""),
            at: entry.key_origin.clone(),
            off: off.or_else(|| switch.map(|switch| hit("enabled = false", switch))),
            enabled_tools: list("enabled_tools"),
            disabled_tools: list("disabled_tools"),
        }
    }

    /// The raw names in `enabled_tools` that `disabled_tools` does not take back.
    fn allowed<'s>(&'s self, enabled: &'s Member) -> impl Iterator<Item = &'s str> {
        let is_disabled = |name: &str| {
            self.disabled_tools.as_ref().is_some_and(|list| list.value.strings().any(|raw| raw == name))
        };
        enabled.value.strings().filter(move |name| !is_disabled(name))
    }

    fn removes_all(&self) -> Option<RuleHit> {
        let empty = self.enabled_tools.as_ref().filter(|list| self.allowed(list).next().is_none());
        self.off.clone().or_else(|| empty.map(|list| hit("`enabled_tools` leaves no tool", list)))
    }

    fn disabling(&self, tool: &str) -> Option<&Node> {
        let entries = self.disabled_tools.as_ref()?.value.items();
        entries.iter().find(|entry| entry.as_str().is_some_and(|raw| tool_part(raw) == tool_part(tool)))
    }

    fn removes(&self, tool: &str) -> Option<RuleHit> {
        let unlisted = (self.enabled_tools.as_ref().filter(|_| !ends_in_hash(tool)))
            .filter(|list| self.allowed(list).all(|raw| tool_part(raw) != tool_part(tool)))
            .map(|list| hit("`enabled_tools` leaves it out", list));
        // An entry with an underscore may have been copied from the sanitised name.
        let disabled =
            (self.disabling(tool).filter(|entry| entry.as_str().is_some_and(|raw| !raw.contains('_'))))
                .map(|entry| RuleHit::new("`disabled_tools` names it", entry.origin()));
        self.removes_all().or(unlisted).or(disabled)
    }
}

/// Such a name no longer shows the raw one.
fn ends_in_hash(tool: &str) -> bool {
    let last = tool.rsplit('_').next().unwrap_or_default();
    last.len() == HASH_DIGITS && last.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// A plugin's servers: in its manifest, in the file that the manifest names, or in `.mcp.json`.
fn bundled(config: &Config, plugin: &Plugin, setup: &mut Setup) -> Vec<Server> {
    let entry = plugin.manifest.as_ref().and_then(|manifest| manifest.get("mcpServers"));
    let root = entry.filter(|inline| inline.is_map()).cloned().or_else(|| {
        let file = plugin.root.join(entry.and_then(relative_path).unwrap_or(".mcp.json"));
        files::load(config.machine, &file, JSON, setup)
            .filter(|file| file.flaw.is_none())
            .map(|file| file.node)
    });
    let entries = root.iter().flat_map(mcp::bundled).filter(|entry| entry.value.is_map());
    entries.map(|entry| Server::new(entry, None)).collect()
}
