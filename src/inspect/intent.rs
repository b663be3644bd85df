//! What a home-made guard's text says that it means to do. This explains a gap, and never earns credit.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::sources;
use crate::hosts::Launch;
use crate::model::{Handler, HostTable, Kind, SurveyedHook};

#[derive(Deserialize)]
struct Table {
    dangers: BTreeMap<Kind, String>,
    signs: BTreeMap<String, String>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::tables::built_in_table!("idle"));
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| compiled(&TABLE.signs["refusal"]));
static INPUT: LazyLock<Regex> = LazyLock::new(|| compiled(&TABLE.signs["input"]));

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a built-in table is valid")
}

/// Text without its comment lines.
pub struct Code(String);

impl Code {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let is_code =
            |line: &&str| !["#", "//", "/*", "* "].iter().any(|mark| line.trim_start().starts_with(mark));
        Self(texts.into_iter().flat_map(str::lines).filter(is_code).collect::<Vec<_>>().join("\n"))
    }

    pub fn of(launch: Launch, hook: &SurveyedHook) -> Self {
        Self::new(sources::texts(launch, hook).iter().map(String::as_str))
    }

    pub fn has(&self, text: &str) -> bool {
        self.0.contains(text)
    }

    pub fn can_refuse(&self) -> bool {
        REFUSAL.is_match(&self.0)
    }

    pub fn looks_at_calls(&self) -> bool {
        INPUT.is_match(&self.0)
    }

    /// The words in which it names a harmful call of this kind.
    pub fn danger(&self, kind: Kind) -> Option<&str> {
        Some(compiled(TABLE.dangers.get(&kind)?).find(&self.0)?.as_str())
    }

    /// The name stands alone in quotes, or as a pattern of `case`.
    fn tests_for(&self, name: &str) -> bool {
        self.0.match_indices(name).any(|(at, _)| {
            let (before, after) = (&self.0[..at], &self.0[at + name.len()..]);
            let line_start = before.rsplit('\n').next().unwrap_or_default();
            let is_pattern = line_start.trim_start().chars().all(|c| c.is_alphanumeric() || "|_".contains(c))
                && !before.ends_with(|c: char| c.is_alphanumeric() || c == '_')
                && after.starts_with(['|', ')']);
            is_pattern
                || ['"', '\''].iter().any(|quote| before.ends_with(*quote) && after.starts_with(*quote))
        })
    }
}

/// The tools for which a script that looks at the tool's name has a branch.
pub fn tools_tested(launch: Launch, table: &HostTable, hook: &SurveyedHook) -> Vec<String> {
    let is_own_script = matches!(hook.hook.handler, Handler::Command(_)) && !hook.is_product();
    if !is_own_script || !hook.may_guard() || hook.hook.matcher.text.is_none() {
        return Vec::new();
    }
    // A shared library names the tools of all its users, so only the script itself is read.
    let scripts = hook.inspection.programs.iter().filter_map(|program| program.path.clone());
    let texts = sources::texts_of(launch.machine, hook, &scripts.collect::<Vec<_>>());
    let code = Code::new(texts.iter().map(String::as_str));
    if !(code.has("tool_name") || code.has("toolName")) || !code.can_refuse() {
        return Vec::new();
    }
    let names =
        table.routes().flat_map(|route| route.sightings).filter_map(|seen| seen.names.into_iter().next());
    // A name in lower case, such as `bash`, is too often just a word.
    names
        .filter(|name| name.contains(|c: char| c.is_uppercase() || c == '_') && code.tests_for(name))
        .collect()
}
