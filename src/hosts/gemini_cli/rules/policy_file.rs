//! Reads one policy file.

use std::path::Path;

use regex::Regex;

use super::rule::{Args, Rule, Verdict};
use crate::hosts::gemini_cli::flags::Interface;
use crate::hosts::kit::shape::shapes;
use crate::hosts::kit::{Document, Flaw, files};
use crate::hosts::tables::GEMINI_CLI;
use crate::machine::Machine;
use crate::model::{Cause, Origin, RuleHit, Setup};
use crate::syntax::document::{Format, Member, Node};

const LONGEST_PATTERN: usize = 2048;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tier {
    Extension = 2,
    User = 4,
    Admin = 5,
}

pub struct PolicyReader<'a> {
    pub machine: &'a Machine,
    /// The approval mode of this launch.
    pub mode: &'a str,
    pub setup: &'a mut Setup,
}

impl PolicyReader<'_> {
    pub fn read(&mut self, path: &Path, tier: Tier) -> Vec<Rule> {
        self.setup.config_files.push(path.to_owned());
        let Some(file) = files::load(self.machine, path, Format::Toml, self.setup) else { return Vec::new() };
        let Document { node, flaw } = file.checked(flaw);
        if let Some(flaw) = flaw {
            self.setup.findings.push(flaw.dropped(&GEMINI_CLI, self.machine, "every rule in this file"));
            return Vec::new();
        }
        node.items_of("rule").iter().flat_map(|entry| self.rules_of(entry, tier)).collect()
    }

    fn rules_of(&mut self, entry: &Node, tier: Tier) -> Vec<Rule> {
        let (Some(verdict), Some(priority), Some(tools)) =
            (verdict(entry), priority(entry), entry.member("toolName"))
        else {
            return Vec::new();
        };
        let names = one_or_many(&tools.value);
        if names.contains(&"") {
            self.setup.doubts.push(
                Flaw::new("an empty toolName", tools.origin())
                    .fatal(&GEMINI_CLI)
                    .fix("Write \"*\" for every tool."),
            );
        }
        let usable = self.in_force(entry, tier, verdict).and_then(|()| arguments(entry));
        if verdict != Verdict::Allow {
            self.setup.findings.extend(usable.as_ref().err().cloned().or_else(|| useless(entry, tools)));
        }
        let server = entry.str("mcpName");
        let interface = entry
            .bool("interactive")
            .map(|yes| if yes { Interface::Interactive } else { Interface::Headless });
        let shown = ["commandPrefix", "commandRegex", "argsPattern"]
            .iter()
            .find_map(|key| entry.member(key))
            .unwrap_or(tools);
        let hit = RuleHit::new(format!("{} = {}", shown.key, shown.value.to_json()), shown.origin());
        // A refusal for one subagent stops nobody else, while an allow for one is a way round.
        let subagent = entry.str("subagent");
        let is_kept = if verdict == Verdict::Allow { tier != Tier::Extension } else { subagent.is_none() };
        let rule = |name: &str, args: &Args| Rule {
            server: server.map(str::to_owned),
            args: args.clone(),
            interface,
            subagent: subagent.map(str::to_owned),
            needs_annotations: entry.get("toolAnnotations").is_some(),
            ..Rule::new(&qualified(server, name), verdict, tier as u32 * 1000 + priority, hit.clone())
        };
        let patterns = usable.ok().filter(|_| is_kept).unwrap_or_default();
        patterns.iter().flat_map(|args| names.iter().map(|name| rule(name, args))).collect()
    }

    fn in_force(&self, entry: &Node, tier: Tier, verdict: Verdict) -> Result<(), Cause> {
        let Some(modes) = entry.member("modes").filter(|modes| !modes.value.items().is_empty()) else {
            return Ok(());
        };
        let has = |mode: &str| modes.value.strings().any(|listed| listed == mode);
        if tier == Tier::Extension && has("yolo") {
            return Err(GEMINI_CLI.cause("extension-yolo-rule").at(modes.origin()));
        }
        if has(self.mode) {
            return Ok(());
        }
        let what = if verdict == Verdict::Ask { "asks" } else { "denies" };
        Err(GEMINI_CLI.cause_with("other-mode", &[("what", &what), ("mode", &self.mode)]).at(modes.origin()))
    }
}

fn one_or_many(node: &Node) -> Vec<&str> {
    node.as_str().into_iter().chain(node.strings()).collect()
}

fn verdict(entry: &Node) -> Option<Verdict> {
    match entry.str("decision")? {
        "allow" => Some(Verdict::Allow),
        "ask_user" => Some(Verdict::Ask),
        "deny" => Some(Verdict::Deny),
        _ => None,
    }
}

fn priority(entry: &Node) -> Option<u32> {
    let number = entry.get("priority")?.as_number()?;
    (number.fract() == 0.0 && (0.0..=999.0).contains(&number)).then_some(number as u32)
}

fn qualified(server: Option<&str>, tool: &str) -> String {
    match (server, tool) {
        (None, _) => tool.to_owned(),
        (Some("*"), "*") => "mcp_*".to_owned(),
        (Some(server), _) => format!("mcp_{server}_{tool}"),
    }
}

/// What makes the host refuse the whole file.
fn flaw(root: &Node) -> Option<Flaw> {
    let source = root.origin().source;
    if source.text.starts_with('\u{feff}') {
        return Some(Flaw::new("a byte-order mark", Origin::new(&source, 0..3)));
    }
    newer_toml(root).or_else(|| shapes!("gemini-cli").flaw("PolicyFile", root))
}

/// The host's parser knows TOML 0.5, and census's a later version.
fn newer_toml(node: &Node) -> Option<Flaw> {
    let at = node.origin();
    let written = at.span.clone().and_then(|span| at.source.text.get(span)).unwrap_or_default();
    let kinds = || node.items().iter().map(|item| std::mem::discriminant(item.data()));
    let is_loose = |inside: &str| {
        inside.trim_end().ends_with(',')
            || (inside.contains('\n') && !node.members().iter().any(|it| it.value.is_list()))
    };
    let has_new_escape = || written.split(r"\\").any(|part| part.contains(r"\e") || part.contains(r"\x"));
    let problem = if kinds().zip(kinds().skip(1)).any(|(one, next)| one != next) {
        "a list of mixed types"
    } else if written.strip_prefix('{').and_then(|it| it.strip_suffix('}')).is_some_and(is_loose) {
        "an inline table with a line break or a trailing comma"
    } else if node.as_str().is_some() && written.starts_with('"') && has_new_escape() {
        r"a `\e` or `\x` escape"
    } else {
        return node
            .items()
            .iter()
            .chain(node.members().iter().map(|member| &member.value))
            .find_map(newer_toml);
    };
    Some(Flaw::new(problem, at))
}

fn arguments(entry: &Node) -> Result<Vec<Args>, Cause> {
    let field = |key: &str| entry.member(key).filter(|member| member.value.as_str() != Some(""));
    if let Some(prefixes) = field("commandPrefix") {
        return Ok(one_or_many(&prefixes.value)
            .into_iter()
            .map(|prefix| Args::CommandPrefix(prefix.to_owned()))
            .collect());
    }
    let Some(member) = field("commandRegex").or_else(|| field("argsPattern")) else {
        return Ok(vec![Args::Any]);
    };
    let written = member.value.as_str().unwrap_or_default();
    let source = if member.key == "commandRegex" {
        format!("\\x00\"command\":\"(?:{written})")
    } else {
        written.to_owned()
    };
    // The host's engine is RE2, whose syntax the regex crate shares.
    let regex = Some(source).filter(|source| source.len() <= LONGEST_PATTERN && !repeats_a_repeat(written));
    let regex = regex.and_then(|source| Regex::new(&source).ok());
    let regex = regex.ok_or_else(|| GEMINI_CLI.cause("pattern-refused").at(member.origin()))?;
    Ok(vec![Args::Pattern(regex)])
}

/// The host's own test for a slow pattern: `\([^)]*[*+?{].*\)[*+?{]`.
fn repeats_a_repeat(pattern: &str) -> bool {
    const QUANTIFIERS: [char; 4] = ['*', '+', '?', '{'];
    pattern.match_indices('(').any(|(open, _)| {
        let inside = &pattern[open + 1..];
        let first = inside.find(|letter| letter == ')' || QUANTIFIERS.contains(&letter));
        first
            .filter(|at| !inside[*at..].starts_with(')'))
            .is_some_and(|at| inside[at + 1..].split(')').skip(1).any(|after| after.starts_with(QUANTIFIERS)))
    })
}

/// Why a rule that loads still refuses less than it seems to.
fn useless(entry: &Node, tools: &Member) -> Option<Cause> {
    let is_anchored = |text: &str| text.starts_with('^') || (text.ends_with('$') && !text.ends_with("\\$"));
    if let Some(regex) =
        entry.member("commandRegex").filter(|regex| regex.value.as_str().is_some_and(is_anchored))
    {
        return Some(GEMINI_CLI.cause("pattern-anchored").at(regex.origin()));
    }
    let table = &GEMINI_CLI.table;
    let names = one_or_many(&tools.value);
    let meant = |name: &&str| {
        table.tools.iter().find(|tool| {
            let other = [
                tool.canonical.as_deref(),
                super::removal::class_names(&tool.name).first().map(String::as_str),
            ];
            !names.contains(&&*tool.name)
                && (other.contains(&Some(*name)) || tool.name.eq_ignore_ascii_case(name))
        })
    };
    if let Some(tool) = names.iter().find_map(meant).filter(|_| entry.get("mcpName").is_none()) {
        return Some(GEMINI_CLI.cause_with("no-such-tool", &[("tool", &tool.name)]).at(tools.origin()));
    }
    entry.member("interactive").map(|only| GEMINI_CLI.cause("one-interface").at(only.origin()))
}
