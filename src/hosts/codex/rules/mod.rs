//! What Codex refuses with no hook: removed tools, the exec policy and forced `rm`.
//!
//! Permission profiles are not here. They belong to the OS sandbox, which the bypass flag lifts.

mod files;
mod forced_rm;
mod policy;
mod rules_file;
mod split;
mod starlark;

use self::policy::Policy;
use super::config::Config;
use super::hooks::{Jam, user_shell};
use super::mcp::Servers;
use super::tools;
use crate::hosts::codex::tools::SHELL_TOOL;
use crate::hosts::tables::CODEX;
use crate::model::{Call, Route, RuleHit, Rules, Ruling, Setup, WrittenRule};
use crate::syntax::document::Member;

pub struct CodexRules {
    /// Built-in tools that a setting takes away.
    removed: Vec<(&'static str, RuleHit)>,
    servers: Servers,
    policy: Policy,
    jams: Vec<Jam>,
    shell: String,
    unknown_flag: Option<String>,
}

impl CodexRules {
    pub fn read(config: &Config, servers: Servers, jams: Vec<Jam>, setup: &mut Setup) -> Self {
        Self {
            removed: removed_tools(config),
            servers,
            policy: files::read(config, setup),
            jams,
            shell: user_shell(config.machine),
            unknown_flag: config.flags.unknown.clone(),
        }
    }

    /// The first rule that allows a command, or that census cannot evaluate and so might.
    pub fn first_allowing(&self) -> Option<crate::model::Origin> {
        let allowing = self.policy.rules.iter().find(|rule| !rule.refuses()).map(|rule| rule.at.clone());
        allowing.or_else(|| self.policy.unevaluated.as_ref()?.at.clone())
    }

    fn judge_line(&self, call: &Call, line: &str) -> Ruling {
        let shell = call.input["shell"].as_str().unwrap_or(&self.shell);
        let flag = if call.input["login"] == false { "-c" } else { "-lc" };
        match (self.policy.judge(&[shell, flag], line), &self.unknown_flag) {
            (Ruling::Denies(hit), Some(flag)) => {
                Ruling::Unknown(CODEX.cause_with("rules-unknown-flag", &[("flag", &flag)]).at(hit.at))
            }
            (ruling, _) => ruling,
        }
    }
}

impl Rules for CodexRules {
    fn written(&self) -> Vec<WrittenRule> {
        self.policy.rules.iter().filter(|rule| rule.refuses()).flat_map(|rule| rule.written()).collect()
    }

    fn removes(&self, route: &Route) -> Option<RuleHit> {
        let tool = CODEX.table.legacy_names.get(&route.tool).unwrap_or(&route.tool);
        let built_in = self.removed.iter().find(|(name, _)| name == tool);
        built_in.map(|(_, hit)| hit.clone()).or_else(|| self.servers.removes(route))
    }

    fn judge(&self, route: &Route, call: &Call) -> Ruling {
        let ruling = match tools::command_line(call) {
            Some(line) => self.judge_line(call, line),
            None => self.servers.may_remove(route).map_or(Ruling::Silent, Ruling::Unknown),
        };
        match (ruling, self.jams.iter().find(|jam| jam.stops(route))) {
            (Ruling::Silent, Some(jam)) => Ruling::BuiltIn(jam.why.clone()),
            (ruling, _) => ruling,
        }
    }
}

fn removed_tools(config: &Config) -> Vec<(&'static str, RuleHit)> {
    let no_shell = config.feature_off(&["shell_tool"]);
    let no_search = config.setting(&["web_search"]).filter(|mode| mode.value.as_str() == Some("disabled"));
    let no_search_mode = (config.requirement(&["allowed_web_search_modes"]))
        .filter(|modes| modes.value.strings().all(|mode| mode == "disabled"));
    let hit =
        |entry: &Member| RuleHit::new(format!("{} = {}", entry.key, entry.value.to_json()), entry.origin());
    [
        (SHELL_TOOL, no_shell),
        ("write_stdin", no_shell.or_else(|| config.feature_off(&["unified_exec_tty"]))),
        ("web_search", no_search_mode.or(no_search)),
    ]
    .into_iter()
    .filter_map(|(tool, switch)| Some((tool, hit(switch?))))
    .collect()
}
