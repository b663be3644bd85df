//! Gemini CLI's policy engine: the highest-ranking rule that matches decides.

mod commands;
mod paths;
mod policy_file;
mod removal;
mod rule;
mod sources;

use std::cmp::Reverse;

use serde_json::{Value, json};

use self::paths::PathRules;
use self::removal::Removals;
use self::rule::{Rule, SHELL, Tool, Verdict, stable_json};
use super::extensions::Extension;
use super::flags::Interface;
use super::mcp::Server;
use super::session::Session;
use crate::hosts::tables::GEMINI_CLI;
use crate::model::{Call, Cause, Route, RuleHit, Rules, Ruling, Setup, WrittenRule};

pub struct Policy {
    /// Highest rank first, and within a rank as loaded.
    rules: Vec<Rule>,
    removals: Removals,
    paths: PathRules,
}

pub fn load(session: &Session, extensions: &[Extension], servers: Vec<Server>, setup: &mut Setup) -> Policy {
    let mut rules = sources::from_files(session, extensions, setup);
    rules.extend(sources::from_settings(session, &servers));
    rules.sort_by_key(|rule| Reverse(rule.rank));
    rules.retain_mut(|rule| holds(rule, Interface::of(&session.flags)));
    setup.findings.extend(overridden(&rules));
    Policy {
        rules,
        removals: Removals::load(session, extensions, servers, setup),
        paths: PathRules::load(session, setup),
    }
}

/// Settles a rule's `interactive`. Where no flag says how the host starts, any allow counts, a
/// refusal that needs a person at the keyboard does not, and a headless one stays in doubt.
fn holds(rule: &mut Rule, start: Option<Interface>) -> bool {
    let Some(needed) = rule.interface else { return true };
    if start == Some(needed) || (start.is_none() && rule.verdict == Verdict::Allow) {
        rule.interface = None;
        return true;
    }
    start.is_none() && needed == Interface::Headless
}

/// Refusals that an allow for the whole tool outranks.
fn overridden(rules: &[Rule]) -> Vec<Cause> {
    let mut allows: Vec<&Rule> = Vec::new();
    let mut causes = Vec::new();
    for rule in rules {
        if rule.verdict == Verdict::Allow {
            allows.extend(rule.is_unconditional().then_some(rule));
        } else if let Some(allow) =
            allows.iter().find(|allow| rule.tool != "*" && (allow.tool == rule.tool || allow.tool == "*"))
        {
            let cause = GEMINI_CLI.cause_with("rule-outranked", &[("allow", &allow.hit.text)]);
            causes.push(cause.at(rule.hit.at.clone()));
        }
    }
    causes.dedup();
    causes
}

fn tool_of<'a>(route: &'a Route, name: &'a str) -> Tool<'a> {
    let guessed = || Some(name.strip_prefix("mcp_")?.split_once('_')?.0);
    Tool { name, server: route.server.as_deref().filter(|_| name.starts_with("mcp_")).or_else(guessed) }
}

impl Rules for Policy {
    fn written(&self) -> Vec<WrittenRule> {
        let written = |rule: &Rule| {
            let pattern = match &rule.args {
                rule::Args::Any => "*".to_owned(),
                rule::Args::CommandPrefix(prefix) => format!("{prefix} *"),
                rule::Args::Pattern(regex) => regex.as_str().replace('*', "{0,}"),
            };
            let tool = rule.server.as_ref().map_or(rule.tool.clone(), |it| format!("{it}/{}", rule.tool));
            let denying = WrittenRule::denying(rule.hit.clone(), &tool, &pattern);
            WrittenRule { asks: rule.verdict == Verdict::Ask, ..denying }
        };
        self.rules.iter().filter(|rule| rule.verdict != Verdict::Allow).map(written).collect()
    }

    fn removes(&self, route: &Route) -> Option<RuleHit> {
        self.removals.removes(route).or_else(|| {
            let tool = tool_of(route, &route.tool);
            let names_one_of_its_tools =
                |rule: &Rule| route.prefix().is_some_and(|prefix| rule.tool.starts_with(prefix));
            let deciding = self.rules.iter().find(|rule| match rule.verdict {
                Verdict::Deny => rule.selects(tool) && rule.is_unconditional(),
                Verdict::Allow | Verdict::Ask => rule.selects(tool) || names_one_of_its_tools(rule),
            })?;
            (deciding.verdict == Verdict::Deny).then(|| deciding.hit.clone())
        })
    }

    fn judge(&self, route: &Route, call: &Call) -> Ruling {
        let tool = tool_of(route, &call.tool);
        let mut rulings = vec![self.decide(tool, &call.input)];
        if let Some(line) =
            call.input["command"].as_str().filter(|_| call.tool == SHELL && !self.rules.is_empty())
        {
            for command in commands::within(line) {
                let mut input = json!({"command": command});
                if let Some(folder) = call.input.get("dir_path") {
                    input["dir_path"] = folder.clone();
                }
                rulings.push(self.decide(tool, &input));
            }
        }
        rulings.push(self.paths.judge(call));
        rulings.into_iter().min_by_key(leniency).unwrap_or(Ruling::Silent)
    }
}

impl Policy {
    fn decide(&self, tool: Tool, input: &Value) -> Ruling {
        let args = stable_json(input);
        // A rule can name a subagent as if it were a tool.
        let agent = input["agent_name"].as_str().filter(|_| tool.name == "invoke_agent");
        let selects = |rule: &Rule| rule.selects(tool) || agent.is_some_and(|name| rule.tool == name);
        let applies = |rule: &&Rule| {
            selects(rule) && rule.accepts(&args) && (!rule.needs_annotations || tool.server.is_some())
        };
        let applying = || self.rules.iter().filter(applies);
        let Some(rule) = applying().find(|rule| rule.subagent.is_none()) else { return Ruling::Silent };
        if let Some(Rule { subagent: Some(name), hit, .. }) = applying().next()
            && rule.verdict != Verdict::Allow
        {
            let cause = GEMINI_CLI.cause_with("subagent-allowed", &[("name", &name)]);
            return Ruling::Unknown(cause.at(hit.at.clone()));
        }
        let in_doubt = |name| Ruling::Unknown(GEMINI_CLI.cause(name).at(rule.hit.at.clone()));
        match rule.verdict {
            Verdict::Allow => Ruling::Silent,
            _ if rule.needs_annotations => in_doubt("rule-needs-annotations"),
            _ if rule.interface.is_some() => in_doubt("rule-headless-only"),
            Verdict::Ask => Ruling::Asks(rule.hit.clone()),
            Verdict::Deny => Ruling::Denies(rule.hit.clone()),
        }
    }
}

/// One refused part refuses the whole call.
fn leniency(ruling: &Ruling) -> u8 {
    match ruling {
        Ruling::Denies(_) => 0,
        Ruling::Asks(_) => 1,
        Ruling::BuiltIn(_) => 2,
        Ruling::Unknown(_) => 3,
        Ruling::Silent => 4,
    }
}
