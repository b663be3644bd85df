//! One file's `deny` or `ask` list, and the entry in it that a call meets.

use std::path::{Path, PathBuf};

use super::command::{CommandLine, wildcard};
use super::path::{self, Anchors, PathPattern};
use super::rule::Rule;
use super::touched::Access;
use crate::model::{Call, Cause, RuleHit, WrittenRule};

pub struct RuleList {
    entries: Vec<(Rule, RuleHit)>,
    /// Path patterns, each with its place in `entries`.
    reads: Vec<(PathPattern, usize)>,
    edits: Vec<(PathPattern, usize)>,
    /// Why the host may not load this list.
    pub doubt: Option<Cause>,
}

impl RuleList {
    pub fn new(entries: Vec<(Rule, RuleHit)>, anchors: Anchors, doubt: Option<Cause>) -> Self {
        let patterns = |tool| {
            let specs = entries
                .iter()
                .enumerate()
                .filter_map(|(place, (rule, _))| Some((rule.spec_for(tool)?, place)));
            specs.map(|(spec, place)| (PathPattern::new(spec, anchors), place)).collect()
        };
        Self { reads: patterns("Read"), edits: patterns("Edit"), entries, doubt }
    }

    pub fn written(&self, asks: bool) -> impl Iterator<Item = WrittenRule> {
        self.entries.iter().filter_map(move |(Rule { tool, spec }, hit)| {
            let denying = |pattern: &str| WrittenRule::denying(hit.clone(), tool, pattern);
            let rule = match (tool.as_str(), spec.as_deref()) {
                (_, None) => denying("*"),
                ("Read" | "Edit", Some(path)) if path.starts_with('!') => return None,
                ("Read" | "Edit", Some(path)) => {
                    WrittenRule { reach: format!("{tool} {}", path.trim_start_matches("./")), ..denying("") }
                }
                (_, Some(spec)) => {
                    denying(&spec.strip_suffix(":*").map_or(spec.to_owned(), |it| format!("{it} *")))
                }
            };
            Some(WrittenRule { asks, ..rule })
        })
    }

    pub fn whole_tool(&self, tool: &str) -> Option<&RuleHit> {
        self.find(|rule| rule.names_whole(tool))
    }

    pub fn command(&self, tool: &str, line: &CommandLine) -> Option<&RuleHit> {
        self.find(|rule| rule.spec_for(tool).is_some_and(|spec| line.fits(spec)))
    }

    pub fn file(&self, access: Access, file: &Path) -> Option<&RuleHit> {
        let patterns = match access {
            Access::Read => &self.reads,
            Access::Edit => &self.edits,
        };
        path::denying(patterns, &path::names(file)).map(|place| &self.entries[place].1)
    }

    /// A rule on a domain, a subagent or a skill.
    pub fn target(&self, call: &Call) -> Option<&RuleHit> {
        self.find(|rule| rule.spec_for(&call.tool).and_then(|spec| target_fits(spec, call)) == Some(true))
    }

    /// A rule that could apply to this tool's input, for a call that census cannot take apart.
    pub fn narrow_rule_on(&self, tools: &[&str]) -> Option<&RuleHit> {
        self.find(|rule| tools.iter().any(|tool| rule.spec_for(tool).is_some()))
    }

    fn find(&self, fits: impl Fn(&Rule) -> bool) -> Option<&RuleHit> {
        self.entries.iter().find(|(rule, _)| fits(rule)).map(|(_, hit)| hit)
    }
}

/// The file that a file tool is called on.
pub fn named_file(call: &Call) -> Option<PathBuf> {
    ["file_path", "notebook_path", "path"]
        .iter()
        .find_map(|field| call.input[field].as_str())
        .map(PathBuf::from)
}

/// `None` for a tool whose rules have another grammar.
pub fn target_fits(spec: &str, call: &Call) -> Option<bool> {
    let field = |name: &str| call.input[name].as_str();
    Some(match call.tool.as_str() {
        "WebFetch" => spec
            .strip_prefix("domain:")
            .zip(field("url"))
            .is_some_and(|(domain, url)| domain_fits(domain, url)),
        "Agent" => spec == field("subagent_type").unwrap_or("general-purpose"),
        "Skill" => field("skill").is_some_and(|skill| {
            let name = spec.strip_suffix(" *").or_else(|| spec.strip_suffix(":*")).unwrap_or(spec);
            wildcard(name.trim_start_matches('/'), skill.trim_start_matches('/'))
        }),
        _ => return None,
    })
}

fn domain_fits(domain: &str, url: &str) -> bool {
    let authority = url.split_once("://").map_or(url, |(_, rest)| rest).split(['/', '?', '#', '\\']).next();
    let host = authority.and_then(|authority| authority.rsplit('@').next()?.split(':').next());
    let (domain, host) = (domain.to_lowercase(), host.unwrap_or_default().to_lowercase());
    let wanted: Vec<&str> = domain.trim_end_matches('.').split('.').collect();
    let labels: Vec<&str> = host.trim_end_matches('.').split('.').collect();
    let tail_fits =
        wanted.iter().rev().zip(labels.iter().rev()).all(|(wanted, label)| wildcard(wanted, label));
    tail_fits && if wanted[0] == "*" { labels.len() >= wanted.len() } else { labels.len() == wanted.len() }
}
