//! `permissions.deny` and `permissions.ask`, and all else that takes a tool away.

mod command;
pub mod dead;
pub mod list;
mod path;
mod rule;
mod touched;

use std::path::PathBuf;

pub use self::command::{CommandLine, wildcard};
use self::list::RuleList;
pub use self::list::{named_file, target_fits};
pub use self::path::{Anchors, PathPattern, denying, names};
pub use self::rule::{Rule, current_name};
use self::touched::Access;
use super::inline_shell::{InlineShell, SHELL_ROUTE};
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::Machine;
use crate::model::{Call, Cause, Kind, Route, RuleHit, Rules, Ruling, WrittenRule};

pub struct Permissions {
    pub machine: Machine,
    pub start: PathBuf,
    pub deny: Vec<RuleList>,
    pub ask: Vec<RuleList>,
    /// Tools and server prefixes that a switch, not a rule, takes away.
    pub switched_off: Vec<(String, RuleHit)>,
    /// The only built-in tools that are left, and what says so.
    pub only: Vec<(Vec<String>, RuleHit)>,
    pub inline_shells: Vec<InlineShell>,
}

/// The tool whose rules govern a route, where that is not the route itself.
pub fn governing(tool: &str) -> &str {
    if matches!(tool, "Monitor" | SHELL_ROUTE) { "Bash" } else { tool }
}

/// The tools that a route cannot do without.
fn needs(tool: &str) -> Vec<&str> {
    match tool {
        SHELL_ROUTE => vec!["Skill", "Bash"],
        "Monitor" => vec![tool, "Bash"],
        _ => vec![tool],
    }
}

impl Rules for Permissions {
    fn written(&self) -> Vec<WrittenRule> {
        let denials = self.deny.iter().flat_map(|list| list.written(false));
        denials.chain(self.ask.iter().flat_map(|list| list.written(true))).collect()
    }

    fn removes(&self, route: &Route) -> Option<RuleHit> {
        let tool = route.tool.as_str();
        let certain = || self.deny.iter().filter(|list| list.doubt.is_none());
        let by_rule =
            || needs(tool).into_iter().find_map(|tool| certain().find_map(|list| list.whole_tool(tool)));
        let by_switch =
            || self.switched_off.iter().find(|(name, _)| wildcard(name, tool)).map(|(_, hit)| hit);
        let offered_as = if tool == SHELL_ROUTE { "Skill" } else { tool };
        let unlisted = self.only.iter().find(|(kept, _)| !kept.iter().any(|kept| kept == offered_as));
        by_rule()
            .or_else(by_switch)
            .or(unlisted.filter(|_| route.kind != Kind::Mcp).map(|(_, hit)| hit))
            .cloned()
    }

    fn judge(&self, route: &Route, call: &Call) -> Ruling {
        if self.deny.is_empty() && self.ask.is_empty() {
            return Ruling::Silent;
        }
        let facts = self.facts(route.kind, call);
        let denials =
            self.deny.iter().map(|list| (list, facts.met_by(list, true), Ruling::Denies as fn(_) -> _));
        let asks = self.ask.iter().map(|list| (list, facts.met_by(list, false), Ruling::Asks as fn(_) -> _));
        let mut doubt = None;
        for (list, hit, ruling) in denials.chain(asks) {
            match (hit, &list.doubt) {
                (Some(hit), None) => return ruling(hit.clone()),
                (Some(_), Some(cause)) => doubt = doubt.or_else(|| Some(cause.clone())),
                (None, _) => doubt = doubt.or_else(|| facts.beyond(list)),
            }
        }
        doubt.map_or(Ruling::Silent, Ruling::Unknown)
    }
}

/// What rules get to see of one call.
struct Facts<'a> {
    call: &'a Call,
    /// Each command line, with the tool whose rules it meets.
    lines: Vec<(&'a str, CommandLine)>,
    /// What a file tool is called on.
    files: Vec<(Access, PathBuf)>,
    /// Only deny rules reach these: what a command touches, and the read that a write implies.
    further_files: Vec<(Access, PathBuf)>,
}

impl Permissions {
    fn facts<'a>(&self, kind: Kind, call: &'a Call) -> Facts<'a> {
        let tool = call.tool.as_str();
        let own = call.input["command"]
            .as_str()
            .filter(|_| kind == Kind::Shell)
            .map(|line| (governing(tool), line));
        let inline = InlineShell::run_by(&self.inline_shells, call).map(|line| ("Bash", line));
        let lines: Vec<_> =
            own.into_iter().chain(inline).map(|(tool, line)| (tool, CommandLine::parse(line))).collect();

        let file = named_file(call).map(|file| self.machine.expand(&file.to_string_lossy(), &self.start));
        let (direct, implied) = match tool {
            "Read" | "Grep" | "Glob" => (Some(Access::Read), None),
            "Write" | "Edit" => (Some(Access::Edit), Some(Access::Read)),
            "NotebookEdit" => (Some(Access::Edit), None),
            _ => (None, None),
        };
        let scripts =
            lines.iter().filter(|(tool, _)| *tool == "Bash").filter_map(|(_, line)| line.script.as_ref());
        let touched = scripts.flat_map(|script| touched::by_script(script, &self.machine, &self.start));
        Facts {
            call,
            files: self.with_targets(direct.zip(file.clone())),
            further_files: self.with_targets(touched.chain(implied.zip(file))),
            lines,
        }
    }

    /// A symlink to a denied file is denied.
    fn with_targets(&self, files: impl IntoIterator<Item = (Access, PathBuf)>) -> Vec<(Access, PathBuf)> {
        let both = |(access, file): (Access, PathBuf)| {
            let in_real_folder = || Some(self.machine.real(file.parent()?)?.join(file.file_name()?));
            let real = self.machine.real(&file).or_else(in_real_folder).filter(|real| *real != file);
            real.into_iter().chain([file]).map(move |file| (access, file))
        };
        files.into_iter().flat_map(both).collect()
    }
}

impl Facts<'_> {
    fn met_by<'l>(&self, list: &'l RuleList, is_deny: bool) -> Option<&'l RuleHit> {
        let mut files = self.files.iter().chain(self.further_files.iter().filter(|_| is_deny));
        needs(&self.call.tool)
            .into_iter()
            .find_map(|tool| list.whole_tool(tool))
            .or_else(|| {
                self.lines
                    .iter()
                    .find_map(|(tool, line)| list.whole_tool(tool).or_else(|| list.command(tool, line)))
            })
            .or_else(|| files.find_map(|(access, file)| list.file(*access, file)))
            .or_else(|| list.target(self.call))
    }

    /// A rule that might apply to a command that census cannot parse.
    fn beyond(&self, list: &RuleList) -> Option<Cause> {
        let (tool, _) = self.lines.iter().find(|(_, line)| line.script.is_none())?;
        let hit = list.narrow_rule_on(&[tool, "Read", "Edit"])?;
        Some(CLAUDE_CODE.cause_with("unparsed-command", &[("rule", &hit.text)]).at(hit.at.clone()))
    }
}
