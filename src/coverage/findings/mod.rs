//! Turns causes into findings, and decides how loudly each is reported.

mod depth;
mod evidence;
mod hooks;
mod matchers;
mod mistakes;
mod names;
mod narrow_rules;
mod owners;
mod set_up;

pub use hooks::about;
pub use set_up::{agent_can_edit, unused_policy};

use super::{Case, Census};
use crate::model::{Cause, Code, Origin, Severity};

#[derive(Debug, Clone)]
pub struct Finding {
    pub code: Code,
    /// The code's own, or lower where the hook is not meant to protect.
    pub severity: Severity,
    pub text: String,
    pub fix: String,
    pub at: Option<Origin>,
    /// See [`Cause::meant`].
    pub meant: Option<String>,
    /// Empty for a finding about the policy.
    pub hosts: Vec<&'static str>,
    /// The ids of the hooks that it bears on.
    pub hooks: Vec<String>,
}

impl From<Cause> for Finding {
    fn from(cause: Cause) -> Self {
        Self {
            code: cause.code,
            severity: cause.code.severity,
            text: cause.text,
            fix: cause.fix.unwrap_or_else(|| cause.code.fix.to_owned()),
            at: cause.at,
            meant: cause.meant,
            hosts: Vec::new(),
            hooks: Vec::new(),
        }
    }
}

impl Finding {
    fn at_most(mut self, severity: Severity) -> Self {
        self.severity = self.severity.max(severity);
        self
    }

    fn place(&self) -> Option<(&std::path::Path, Option<usize>)> {
        self.at.as_ref().map(Origin::position)
    }
}

/// Gives Claude Code's name for what any host calls by a name.
pub type Canonical<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

pub fn of_host(case: Case, census: &Census, canonical: Canonical) -> Vec<Finding> {
    let setup = &case.survey.setup;
    let mut found: Vec<Finding> =
        setup.findings.iter().chain(&setup.doubts).cloned().map(Finding::from).collect();
    found.extend(set_up::unmeasured_version(case.survey));
    for hook in &case.survey.hooks {
        found.extend(mistakes::merged(case, hook, hooks::of(hook, case.survey, case.policy)));
    }
    found.extend(matchers::of(case, census, canonical));
    found.extend(evidence::of(case, census));
    found.extend(depth::of(case, census));
    found.extend(narrow_rules::of(case, census));
    found.extend(owners::of(case, census));
    for finding in &mut found {
        finding.hosts = vec![case.survey.table.id.as_str()];
    }
    found
}

/// One finding for each cause, however many hooks and hosts it bears on; the most serious first.
pub fn merged(mut found: Vec<Finding>) -> Vec<Finding> {
    found.sort_by(|a, b| (a.place(), a.code, &a.text).cmp(&(b.place(), b.code, &b.text)));
    found.dedup_by(|later, kept| {
        let is_same = (later.place(), later.code, &later.text) == (kept.place(), kept.code, &kept.text);
        if is_same {
            kept.severity = kept.severity.min(later.severity);
            kept.hooks.append(&mut later.hooks);
            later.hosts.retain(|host| !kept.hosts.contains(host));
            kept.hosts.append(&mut later.hosts);
        }
        is_same
    });
    for finding in &mut found {
        finding.hooks.sort();
        finding.hooks.dedup();
    }
    found.sort_by_key(|finding| finding.severity);
    found
}
