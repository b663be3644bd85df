//! Rules that the host accepts and never applies.

use super::path::Anchors;
use super::rule::Rule;
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::Machine;
use crate::model::HostTable;

/// Why a rule matches nothing, as a clause, and the rule that was meant.
pub struct Dead {
    pub why: String,
    pub meant: Option<Rule>,
}

pub fn check(rule: &Rule, table: &HostTable, machine: &Machine, anchors: Anchors) -> Option<Dead> {
    let dead = |why: &str, tool: &str, spec: Option<String>| {
        Some(Dead { why: why.to_owned(), meant: Some(Rule { tool: tool.to_owned(), spec }) })
    };
    let tool = rule.tool.as_str();
    if let Some(real) =
        table.tools.iter().find(|real| real.name != tool && real.name.eq_ignore_ascii_case(tool))
    {
        return dead("tool names are case-sensitive", &real.name, rule.spec.clone());
    }
    let spec = rule.spec.as_deref()?;
    match tool {
        "Write" | "MultiEdit" | "NotebookEdit" => {
            dead(&format!("it never consults a path on `{tool}`"), "Edit", rule.spec.clone())
        }
        "Glob" => dead("it never consults a path on `Glob`", "Read", rule.spec.clone()),
        "Bash" => command(spec).and_then(|(why, meant)| dead(why, tool, Some(meant))),
        "WebFetch" => {
            let address = spec.strip_prefix("domain:").unwrap_or(spec);
            let host = address.rsplit("://").next()?.split(['/', ':']).next()?;
            let meant = format!("domain:{host}");
            (meant != spec)
                .then_some(meant)
                .and_then(|meant| dead("it takes only `domain:` and a host name", tool, Some(meant)))
        }
        "Read" | "Edit" => path(spec, machine, anchors).map(|(why, meant)| Dead {
            why,
            meant: meant.map(|spec| Rule { tool: tool.to_owned(), spec: Some(spec) }),
        }),
        _ => None,
    }
}

fn command(spec: &str) -> Option<(&'static str, String)> {
    if let Some(meant) = spec.strip_prefix("command:").filter(|rest| *rest != "*") {
        return Some(("it ignores `command:` in a rule", meant.to_owned()));
    }
    let prefix = spec.strip_suffix(":*")?;
    // `rm -rf /*:*` does match the command that it names.
    let is_operand = |word: &str| word.contains("/*") || word.starts_with("*.");
    let words: Vec<&str> = prefix.split(' ').collect();
    let has_wildcard = words.split_last().is_some_and(|(last, earlier)| {
        earlier.iter().any(|word| word.contains('*') && !is_operand(word))
            || (earlier.is_empty() && last.contains('*'))
    });
    if prefix.ends_with(' ') {
        Some(("the space before `:*` is part of the prefix", format!("{}:*", prefix.trim_end())))
    } else {
        has_wildcard.then(|| {
            ("a `*` before the final `:*` is a literal star", format!("{}*", prefix.trim_end_matches('*')))
        })
    }
}

fn path(spec: &str, machine: &Machine, anchors: Anchors) -> Option<(String, Option<String>)> {
    if let Some(rest) = ["$HOME/", "${HOME}/"].iter().find_map(|home| spec.strip_prefix(home)) {
        return Some(("it expands no variable in a path".to_owned(), Some(format!("~/{rest}"))));
    }
    if spec
        .split_once('{')
        .and_then(|(_, rest)| rest.split_once('}'))
        .is_some_and(|(inside, _)| inside.contains(','))
    {
        return Some((
            "`{a,b}` is literal text here, so each alternative needs its own rule".to_owned(),
            None,
        ));
    }
    if spec.starts_with("../") {
        return Some(("a relative path never reaches above the start folder".to_owned(), None));
    }
    let folder = CLAUDE_CODE.list("root_folders").iter().find(|folder| spec.starts_with(*folder))?;
    // A project may have a `tmp` or `var` of its own.
    (!machine.exists(&anchors.slash.join(folder.trim_matches('/')))).then(|| {
        (format!("a single leading `/` stands for {}", anchors.slash.display()), Some(format!("/{spec}")))
    })
}
