//! The tool policy: `profile`, `allow` and `deny` take whole tools away.

use super::mcp::Server;
use super::session::Session;
use crate::hosts::tables::OPENCLAW;
use crate::model::{Call, Cause, Code, Kind, Route, RuleHit, Rules, Ruling};
use crate::syntax::document::Node;
use crate::syntax::glob::stars_match;

const GROUPS: [(&str, &str); 11] = [
    ("runtime", "exec process code_execution"),
    ("fs", "read write edit apply_patch"),
    (
        "sessions",
        "sessions sessions_list sessions_history sessions_search conversations_list conversations_send \
         conversations_turn sessions_send sessions_spawn sessions_yield subagents session_status",
    ),
    ("memory", "memory_search memory_get"),
    ("web", "web_search x_search web_fetch"),
    ("ui", "browser screen theme dashboard terminal portal canvas show_widget"),
    ("automation", "heartbeat_respond automations gateway plugins openclaw"),
    ("messaging", "message"),
    ("nodes", "nodes computer"),
    ("agents", "agents_list get_goal create_goal update_goal progress_card ask_user skill_workshop"),
    ("media", "view_image image_generate music_generate video_generate tts pdf"),
];

/// What each profile keeps of the tools in [`GROUPS`].
const PROFILES: [(&str, &str); 3] = [
    ("minimal", "session_status gateway"),
    (
        "coding",
        "group:fs group:runtime group:web group:sessions group:memory group:agents group:media automations \
         gateway theme bundle-mcp",
    ),
    ("messaging", "group:messaging group:sessions gateway ask_user theme bundle-mcp"),
];

pub struct ToolPolicy {
    shared: Option<Node>,
    /// The `tools` of each agent that this launch may run.
    agents: Vec<Option<Node>>,
    servers_off: Vec<(String, RuleHit)>,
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
    GROUPS.iter().find(|(_, tools)| tools.split(' ').any(|member| member == tool)).map(|(group, _)| *group)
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
        let hit = |text: &str, at: &Node| RuleHit { text: text.to_owned(), at: Some(at.origin()) };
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
        let (_, kept) = PROFILES.iter().find(|(name, _)| profile.as_str() == Some(name))?;
        let mut admitted = kept.split(' ').chain(lists("allow").flat_map(Node::strings));
        (!admitted.any(|entry| admits(entry, route))).then(|| hit("`tools.profile` omits it", profile))
    }
}

impl Rules for ToolPolicy {
    fn removes(&self, route: &Route) -> Option<RuleHit> {
        if let Some((_, hit)) =
            self.servers_off.iter().find(|(server, _)| route.server.as_ref() == Some(server))
        {
            return Some(hit.clone());
        }
        let hits: Option<Vec<_>> =
            self.agents.iter().map(|agent| self.removes_for(agent.as_ref(), route)).collect();
        hits?.pop()
    }

    fn judge(&self, _route: &Route, call: &Call) -> Ruling {
        let scopes = self.agents.iter().flatten().chain(&self.shared).filter(|_| call.tool == "exec");
        let mut modes =
            scopes.flat_map(|scope| ["security", "mode"].map(|key| scope.at(&["exec", key]))).flatten();
        match modes.find(|mode| matches!(mode.as_str(), Some("deny" | "allowlist"))) {
            Some(mode) => Ruling::Unknown(
                Cause::new(Code::RULE_UNEVALUATED, "census does not evaluate OpenClaw's exec approvals.")
                    .at(mode.origin()),
            ),
            None => Ruling::Silent,
        }
    }
}
