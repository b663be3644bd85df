//! Mistakes with which Codex refuses to start.

use super::{Config, Tier};
use crate::hosts::kit::Flaw;
use crate::hosts::tables::CODEX;
use crate::machine::{InputState, Machine};
use crate::model::{Cause, Origin};

pub fn refusal(machine: &Machine, problem: &str, at: Origin) -> Cause {
    if machine.exists(at.path()) {
        machine.log(at.path(), InputState::Read, Some(format!("Codex refuses it: {problem}")));
    }
    CODEX.cause_with("refused-file", &[("problem", &problem)]).at(at)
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
    no_transport.chain(old_profile).map(|flaw| refusal(config.machine, &flaw.what, flaw.at)).collect()
}
