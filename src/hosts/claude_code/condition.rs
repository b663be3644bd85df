//! `if`: one permission rule that narrows a hook to some calls.

use std::path::Path;

use super::rules::{self, Anchors, CommandLine, PathPattern, Rule};
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::Machine;
use crate::model::{Call, Fact, Hook, Limit, Origin, Pattern};
use crate::syntax::document::Member;
use crate::syntax::shell::{Command, Script};

#[derive(Clone)]
pub struct Condition {
    rule: Rule,
    text: String,
    at: Origin,
}

impl Condition {
    /// Narrows the hook as far as files can tell, and returns what is left to decide for each call.
    pub fn apply(written: &Member, hook: &mut Hook) -> Option<Self> {
        let text = written.value.as_str().filter(|text| !text.is_empty())?;
        let at = written.origin();
        let rule = Rule::parse(text).and_then(|rule| fault(&rule).map_or(Ok(rule), Err));
        let never = |why: &str| CLAUDE_CODE.cause_with("if-dead", &[("why", &why)]).at(at.clone()).no();
        let rule = match rule {
            Ok(rule) => rule,
            Err(why) => {
                hook.live.require(never(why));
                return None;
            }
        };
        let is_named =
            |name: &&String| rules::governing(rules::current_name(name)) == rules::governing(&rule.tool);
        let narrowed: Option<Vec<String>> = match &hook.matcher.pattern {
            Pattern::All if rule.tool == "Bash" => Some(vec!["Bash".to_owned(), "Monitor".to_owned()]),
            Pattern::All => Some(vec![rule.tool.clone()]),
            Pattern::Names(names) => Some(names.iter().filter(is_named).cloned().collect()),
            _ => None,
        };
        let is_settled = rule.spec.is_none() && narrowed.is_some() && rule.tool != "Monitor";
        match narrowed {
            Some(names) if names.is_empty() => {
                hook.live.require(never(&format!("the matcher does not select `{}`", rule.tool)));
                return None;
            }
            Some(names) => narrow(hook, names, &rule, &at),
            None => {}
        }
        if !is_settled {
            let cause = CLAUDE_CODE.cause_with("if-narrows", &[("text", &text)]);
            hook.limits.push(Limit::Standing(cause.at(at.clone())));
        }
        Some(Self { rule, text: text.to_owned(), at })
    }

    pub fn holds_for(&self, call: &Call, machine: &Machine, start: &Path) -> Fact {
        let cause = |name| CLAUDE_CODE.cause_with(name, &[("text", &self.text)]).at(self.at.clone());
        match self.fits(call, machine, start) {
            Some(true) => Fact::yes(format!("Its `if`, `{}`, lets this call through.", self.text)),
            Some(false) => cause("if-misses").no(),
            None => cause("if-unsure").unknown(),
        }
    }

    fn fits(&self, call: &Call, machine: &Machine, start: &Path) -> Option<bool> {
        let Rule { tool, spec } = &self.rule;
        if *tool != call.tool && tool != rules::governing(&call.tool) {
            return Some(false);
        }
        let Some(spec) = spec else { return Some(true) };
        if let Some(command) = call.input["command"].as_str() {
            let line = CommandLine::parse(command);
            return if line.fits(spec) { Some(true) } else { is_opaque(line.script.as_ref()?) };
        }
        let Some(file) = rules::named_file(call) else { return rules::target_fits(spec, call) };
        let pattern = PathPattern::new(spec, Anchors { start, home: machine.home(), slash: start });
        let file = machine.expand(&file.to_string_lossy(), start);
        Some(rules::denying(&[(pattern, ())], &rules::names(&file)).is_some())
    }
}

/// Leaves the matcher with the names that the rule can hold for.
fn narrow(hook: &mut Hook, names: Vec<String>, rule: &Rule, at: &Origin) {
    if let Pattern::Names(written) = &hook.matcher.pattern
        && let Some(lost) = written.iter().find(|name| !names.contains(name))
    {
        let cause = CLAUDE_CODE.cause_with("if-loses-tool", &[("tool", &rule.tool), ("lost", &lost)]);
        hook.warnings.push(cause.at(at.clone()));
        hook.matcher.text = Some(names.join("|"));
    }
    hook.matcher.pattern = Pattern::Names(names);
}

/// Why a well-formed rule names no tool here, where `*` and whole servers are not understood.
fn fault(rule: &Rule) -> Option<&'static str> {
    let tool = rule.tool.as_str();
    let mut tools = CLAUDE_CODE.table.tools.iter();
    if tool.contains('*') || tool.strip_prefix("mcp__").is_some_and(|server| !server.contains("__")) {
        Some("it needs one tool's exact name")
    } else {
        tools
            .any(|real| real.name != tool && real.name.eq_ignore_ascii_case(tool))
            .then_some("tool names are case-sensitive")
    }
}

/// The host starts the hook for a line that it cannot read through, whatever the rule says.
fn is_opaque(script: &Script) -> Option<bool> {
    let commands = script.all_commands();
    let mut words = commands.iter().filter_map(|command| match command {
        Command::Simple(simple) => Some(&simple.words),
        Command::Compound(..) => None,
    });
    if words.any(|words| words.iter().any(|word| word.literal().is_none() && !word.text.contains('"'))) {
        return Some(true);
    }
    let is_plain = |command: &&Command| {
        matches!(command, Command::Simple(_)) && command.words().iter().all(|word| word.literal().is_some())
    };
    commands.iter().all(is_plain).then_some(false)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn calls_fit_as_they_were_measured_to() {
        let table = [
            ("Bash(echo *)", "Bash", "true && echo a > x", Some(true)),
            ("Bash(echo:*)", "Monitor", "timeout 5 echo a", Some(true)),
            ("Bash(git *)", "Bash", "echo a > x", Some(false)),
            ("Bash(git *)", "Bash", "echo $(date)", Some(true)),
            ("Bash(git *)", "Bash", "if true; then echo a; fi", None),
            ("Write(*.txt)", "Write", "/project/src/a.txt", Some(true)),
            ("Write(*.rs)", "Write", "/project/a.txt", Some(false)),
            ("Edit(*.txt)", "Write", "/project/a.txt", Some(false)),
        ];
        let machine = Machine::rooted("/nonexistent".into(), "/home/dev".into());
        for (text, tool, value, fits) in table {
            let rule = Rule::parse(text).unwrap();
            let condition = Condition { rule, text: text.to_owned(), at: Origin::file("settings.json") };
            let field = if tool == "Write" { "file_path" } else { "command" };
            let call = Call { tool: tool.to_owned(), input: json!({ field: value }) };
            assert_eq!(condition.fits(&call, &machine, Path::new("/project")), fits, "{text} on {value}");
        }
    }
}
