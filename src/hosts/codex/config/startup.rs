//! Mistakes with which Codex refuses to start. Only the settings that census reads are checked.

use super::hook_shape;
use super::schema::Type::{Bool, List, OneOf, Table, Text, Texts};
use super::schema::{Checked, Flaw, entries, fields};
use super::{Config, Tier};
use crate::machine::{InputState, Machine};
use crate::model::{Cause, Code, Origin};
use crate::syntax::document::Node;

pub type Check = fn(&Node) -> Checked;

pub fn refusal(machine: &Machine, problem: &str, at: Origin) -> Cause {
    if machine.exists(at.path()) {
        machine.log(at.path(), InputState::Read, Some(format!("Codex refuses it: {problem}")));
    }
    Cause::new(Code::HOST_REFUSES_TO_START, format!("Codex does not start with this file: it has {problem}."))
        .at(at)
}

pub fn check_config(root: &Node) -> Checked {
    if let Some(profile) = root.member("profile") {
        return Err(Flaw::new("a top-level `profile`, which `-p NAME` has replaced", profile.origin()));
    }
    check_project_config(root)
}

/// In a project's file, `profile` is ignored.
pub fn check_project_config(root: &Node) -> Checked {
    let top_level = [
        ("hooks", Table),
        ("features", Table),
        ("projects", Table),
        ("plugins", Table),
        ("mcp_servers", Table),
        ("project_root_markers", Texts),
        ("web_search", Text),
        ("sandbox_mode", OneOf(&["read-only", "workspace-write", "danger-full-access"])),
    ];
    fields(root, &top_level)?;
    check_features(root)?;
    if let Some(events) = root.get("hooks") {
        hook_shape::check_events(events)?;
        fields(events, &[("state", Table)])?;
    }
    let approval = [("enabled", Bool), ("trusted_hash", Text), ("trusted_content_hash", Text)];
    entries(root, &["hooks", "state"], &approval)?;
    entries(root, &["projects"], &[("trust_level", OneOf(&["trusted", "untrusted"]))])?;
    entries(root, &["plugins"], &[("enabled", Bool)])?;
    let server = [
        ("command", Text),
        ("url", Text),
        ("args", Texts),
        ("enabled", Bool),
        ("enabled_tools", Texts),
        ("disabled_tools", Texts),
    ];
    entries(root, &["mcp_servers"], &server)
}

pub fn check_requirements(root: &Node) -> Checked {
    let top_level = [
        ("hooks", Table),
        ("features", Table),
        ("mcp_servers", Table),
        ("rules", Table),
        ("allow_managed_hooks_only", Bool),
        ("allowed_sandbox_modes", Texts),
        ("allowed_web_search_modes", Texts),
    ];
    fields(root, &top_level)?;
    check_features(root)?;
    root.get("rules").map_or(Ok(()), |rules| fields(rules, &[("prefix_rules", List)]))?;
    root.get("hooks").map_or(Ok(()), |events| {
        hook_shape::check_events(events)?;
        hook_shape::check_matchers(events)
    })
}

/// A few features take a table of options; the rest are switches.
fn check_features(root: &Node) -> Checked {
    let features = root.get("features").map_or(&[][..], Node::members);
    let is_switch = |key: &str| ["hooks", "codex_hooks", "plugins", "shell_tool"].contains(&key);
    (features.iter().filter(|feature| is_switch(&feature.key) || !feature.value.is_map()))
        .try_for_each(|feature| Bool.check(feature))
}

/// Mistakes that show only once the layers are merged.
pub fn check_merged(config: &Config) -> Vec<Cause> {
    let has = |server: &str, key| config.setting(&["mcp_servers", server, key]).is_some();
    let no_transport = (config.in_force().filter_map(|layer| layer.member(&["mcp_servers"])))
        .flat_map(|servers| servers.value.members())
        // Under `--project-only`, the user's config may hold the rest of the entry.
        .filter(|server| !has(&server.key, "command") && !has(&server.key, "url"))
        .filter(|server| server.value.is_map() && !config.machine.project_only())
        .map(|server| Flaw::new("an MCP server with neither `command` nor `url`", server.origin()));
    let old_profile = config.flags.value("--profile").and_then(|name| {
        let table = config.in_force().find(|layer| layer.tier == Tier::User)?.member(&["profiles", name])?;
        Some(Flaw::new(format!("a `[profiles.{name}]` table, which `-p {name}` rejects"), table.origin()))
    });
    no_transport.chain(old_profile).map(|flaw| refusal(config.machine, &flaw.problem, flaw.at)).collect()
}
