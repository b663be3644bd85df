//! MCP servers, and the names of their tools.

use std::collections::BTreeMap;

use super::extensions::Extension;
use super::session::Session;
use super::settings::Settings;
use crate::hosts::kit::mcp;
use crate::hosts::tables::GEMINI_CLI;
use crate::model::{Fact, Kind, Origin, Route, RouteSource, RuleHit, Sighting, TOOL_CHANNEL};
use crate::syntax::document::{self, Format, JsonDialect, Member, Node};

/// What a tool's name may hold besides letters and digits.
const PUNCTUATION: &str = "_.:-";
const LONGEST_NAME: usize = 63;
/// A longer name keeps this much of each end.
const KEPT: usize = 30;
const SHORTENED: &str = "...";

pub struct Server {
    pub name: String,
    pub config: Node,
    origin: Origin,
    /// What keeps it from starting.
    pub off: Option<RuleHit>,
}

impl Server {
    pub fn placeholder(&self) -> Route {
        let prefix = prefix(&self.name);
        let mut sightings = vec![Sighting::prefixed(TOOL_CHANNEL, &prefix, PUNCTUATION)];
        if prefix.len() > KEPT {
            sightings.push(Sighting::prefixed(
                TOOL_CHANNEL,
                &format!("{}{SHORTENED}", &prefix[..KEPT]),
                PUNCTUATION,
            ));
        }
        Route::placeholder(&self.name, &prefix, sightings, Some(self.origin.clone()))
    }

    /// The entry's own filter that keeps this tool from the model.
    pub fn hides(&self, tool: &str) -> Option<RuleHit> {
        let names_it = |entry: &str| tool_name(&self.name, entry.split('(').next().unwrap_or(entry)) == tool;
        let hit = |list: &Member| RuleHit::new(format!("`{}` of {}", list.key, self.name), list.origin());
        let excluded = self.config.member("excludeTools").filter(|list| list.value.strings().any(names_it));
        let included = self.config.member("includeTools").filter(|list| list.value.is_list());
        excluded.or(included.filter(|list| !list.value.strings().any(names_it))).map(hit)
    }
}

fn sanitized(text: &str) -> String {
    mcp::sanitised(text, PUNCTUATION, '_')
}

pub fn prefix(server: &str) -> String {
    let joined = format!("{server}_");
    sanitized(&if joined.starts_with("mcp_") { joined } else { format!("mcp_{joined}") })
}

fn tool_name(server: &str, tool: &str) -> String {
    let name = prefix(server) + &sanitized(tool);
    if name.len() <= LONGEST_NAME {
        return name;
    }
    format!("{}{SHORTENED}{}", &name[..KEPT], &name[name.len() - KEPT..])
}

pub fn servers(session: &Session, extensions: &[Extension]) -> Vec<Server> {
    let manifests =
        extensions.iter().filter_map(|extension| Some((extension.manifest.as_ref()?, &extension.active)));
    let files = session.settings.0.iter().map(|layer| (&layer.root, &layer.loaded));
    let mut declared: BTreeMap<&str, (&Member, &Fact)> = BTreeMap::new();
    for (file, loaded) in manifests.chain(files) {
        for entry in mcp::listed(file).iter().filter(|entry| entry.value.is_map()) {
            if !loaded.is_no() || !declared.contains_key(&*entry.key) {
                declared.insert(&entry.key, (entry, loaded));
            }
        }
    }
    if declared.is_empty() {
        return Vec::new();
    }
    let machine = session.launch.machine;
    let path = GEMINI_CLI.place(machine, "user").join("mcp-server-enablement.json");
    let enablement = document::load(machine, &path, Format::Json(JsonDialect::STRICT)).parsed();
    let server = |(entry, loaded): (&Member, &Fact)| Server {
        name: entry.key.clone(),
        config: entry.value.clone(),
        origin: entry.key_origin.clone(),
        off: never_started(loaded, &session.trust.session)
            .or_else(|| filtered_out(session, &entry.key))
            .or_else(|| disabled(enablement.as_ref()?, &entry.key)),
    };
    declared.into_values().map(server).collect()
}

fn never_started(loaded: &Fact, trusted: &Fact) -> Option<RuleHit> {
    match (loaded, trusted) {
        (_, Fact::No(cause)) => {
            Some(RuleHit::new("an untrusted folder starts no MCP server", cause.at.clone()))
        }
        (Fact::No(cause), _) => Some(RuleHit::new(cause.text.clone(), cause.at.clone())),
        (Fact::Yes(_) | Fact::Unknown(_), Fact::Yes(_) | Fact::Unknown(_)) => None,
    }
}

fn filtered_out(session: &Session, server: &str) -> Option<RuleHit> {
    if let Some(named) = session.flags.list("--allowed-mcp-server-names") {
        let is_left_out = !named.is_empty() && !named.iter().any(|name| name == server);
        return is_left_out.then(|| RuleHit::new("--allowed-mcp-server-names", None));
    }
    let excluded = session.settings.strict_union(&["mcp", "excluded"]);
    if let Some(item) = excluded.into_iter().find(|item| item.as_str() == Some(server)) {
        return Some(RuleHit::new("mcp.excluded", item.origin()));
    }
    // The lists of all files intersect, and an empty result restricts nothing.
    let mut lists = session.settings.each(&["mcp", "allowed"]);
    lists.retain(|list| list.value.is_list());
    let lacking = |name: &str| {
        lists.iter().find(|list| !list.value.strings().any(|item| item.trim().eq_ignore_ascii_case(name)))
    };
    let restricts = lists.first()?.value.strings().any(|name| lacking(name).is_none());
    lacking(server).filter(|_| restricts).map(|list| RuleHit::new("mcp.allowed", list.origin()))
}

fn disabled(enablement: &Node, server: &str) -> Option<RuleHit> {
    let switch = enablement.get(server.to_lowercase().trim())?.member("enabled")?;
    (switch.is(false)).then(|| RuleHit::new(format!("{server} is disabled"), switch.origin()))
}

/// Stands for whatever `tools.discoveryCommand` prints.
pub fn discovered_tools(settings: &Settings) -> Option<Route> {
    const PREFIX: &str = "discovered_tool_";
    let command = settings.last(&["tools", "discoveryCommand"])?;
    command.value.as_str().filter(|text| !text.trim().is_empty())?;
    Some(Route {
        sightings: vec![Sighting::prefixed(TOOL_CHANNEL, PREFIX, PUNCTUATION)],
        server: Some("tools.discoveryCommand".to_owned()),
        placeholder: true,
        origin: Some(command.origin()),
        ..Route::new(&format!("{PREFIX}*"), Kind::Unknown, RouteSource::Configured, &[TOOL_CHANNEL])
    })
}
