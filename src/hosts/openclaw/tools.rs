//! The tool policy: `profile`, `allow` and `deny` take whole tools away.

use super::mcp::Server;
use super::session::Session;
use crate::hosts::kit::lists;
use crate::hosts::kit::mcp;
use crate::hosts::tables::OPENCLAW;
use crate::model::{Call, Kind, Route, RuleHit, Rules, Ruling};
use crate::syntax::document::Node;
use crate::syntax::glob::stars_match;

pub struct ToolPolicy {
    shared: Option<Node>,
    /// The `tools` of each agent that this launch may run.
    agents: Vec<Option<Node>>,
    servers_off: mcp::Off,
}

pub fn read(session: &Session, servers: &[Server]) -> ToolPolicy {
    let agents: Vec<_> = session.agents().into_iter().map(|agent| agent.get("tools").cloned()).collect();
    ToolPolicy {
        shared: session.config.get("tools").cloned(),
        agents: if agents.is_empty() { vec![None] } else { agents },
        servers_off: servers
            .iter()
            .filter_map(|server| Some((server.name.clone(), server.off.clone()?)))
            .collect(),
    }
}

fn group_of(tool: &str) -> Option<&'static str> {
    OPENCLAW.lists_under("group:").find(|(_, tools)| lists(tools, tool)).map(|(group, _)| group)
}

/// Whether an entry names the tool. For a placeholder: every tool of the server.
fn names(entry: &str, route: &Route) -> bool {
    let (entry, tool) = (entry.trim().to_lowercase(), route.tool.to_lowercase());
    match (entry.as_str(), entry.strip_prefix("group:")) {
        ("bundle-mcp" | "group:plugins", _) => route.kind == Kind::Mcp,
        (_, Some("openclaw")) => {
            group_of(&tool).is_some_and(|it| !matches!(it, "fs" | "runtime")) && tool != "canvas"
        }
        (_, Some(group)) => group_of(&tool) == Some(group),
        (name, None) => {
            stars_match(OPENCLAW.table.legacy_names.get(name).map_or(name, String::as_str), &tool)
        }
    }
}

/// Whether an entry may let the tool in. For a placeholder: any tool of the server.
fn admits(entry: &str, route: &Route) -> bool {
    let head = entry.split('*').next().unwrap_or_default().to_lowercase();
    let touches =
        |prefix: String| head.starts_with(&prefix) || (entry.contains('*') && prefix.starts_with(&head));
    names(entry, route)
        || (entry.eq_ignore_ascii_case("write") && route.tool == "apply_patch")
        || route.prefix().map(str::to_lowercase).is_some_and(touches)
}

impl ToolPolicy {
    fn removes_for(&self, agent: Option<&Node>, route: &Route) -> Option<RuleHit> {
        let scopes = || agent.into_iter().chain(&self.shared);
        let lists = |key| scopes().filter_map(move |scope| scope.get(key));
        let hit = |text: &str, at: &Node| RuleHit::new(text, at.origin());
        let mut denied = lists("deny").flat_map(Node::items);
        if let Some(entry) = denied.find(|entry| entry.as_str().is_some_and(|entry| names(entry, route))) {
            return Some(hit("`tools.deny` names it", entry));
        }
        // Other tools come from plugins, which a list can name by their plugin's id.
        let is_classified = route.kind == Kind::Mcp || group_of(&route.tool).is_some();
        if !is_classified || lists("alsoAllow").flat_map(Node::strings).any(|entry| admits(entry, route)) {
            return None;
        }
        // A list of plugin tools alone only adds to the set.
        let restricts =
            |list: &Node| OPENCLAW.table.routes().any(|core| list.strings().any(|it| names(it, &core)));
        if let Some(list) =
            lists("allow").find(|list| !list.strings().any(|it| admits(it, route)) && restricts(list))
        {
            return Some(hit("`tools.allow` omits it", list));
        }
        let profile = lists("profile").next()?;
        let (_, kept) = OPENCLAW.lists_under("profile ").find(|(name, _)| profile.as_str() == Some(name))?;
        let mut admitted = kept.iter().map(String::as_str).chain(lists("allow").flat_map(Node::strings));
        (!admitted.any(|entry| admits(entry, route))).then(|| hit("`tools.profile` omits it", profile))
    }
}

impl Rules for ToolPolicy {
    fn removes(&self, route: &Route) -> Option<RuleHit> {
        let hits: Option<Vec<_>> =
            self.agents.iter().map(|agent| self.removes_for(agent.as_ref(), route)).collect();
        mcp::off(&self.servers_off, route).or_else(|| hits?.pop())
    }

    fn judge(&self, _route: &Route, call: &Call) -> Ruling {
        let scopes = self.agents.iter().flatten().chain(&self.shared).filter(|_| call.tool == "exec");
        let mut modes =
            scopes.flat_map(|scope| ["security", "mode"].map(|key| scope.at(&["exec", key]))).flatten();
        match modes.find(|mode| matches!(mode.as_str(), Some("deny" | "allowlist"))) {
            Some(mode) => Ruling::Unknown(OPENCLAW.cause("exec-approvals").at(mode.origin())),
            None => Ruling::Silent,
        }
    }
}
