//! The faults that a baseline does not have.

use super::guards::blame_finding;
use super::{Pair, change};
use crate::model::Severity;
use crate::report::{Change, ChangeKind, FindingRow, HookRow};

pub(super) fn new(pair: &Pair) -> Vec<Change> {
    let mut old: Vec<&FindingRow> =
        pair.then.findings.iter().filter(|it| it.severity == Severity::Fault).collect();
    let mut new = Vec::new();
    for now in pair.now.findings.iter().filter(|finding| finding.fails()) {
        // Each old fault excuses one, so that a second of the same kind is new.
        match old.iter().position(|then| is_same(pair, then, now)) {
            Some(at) => drop(old.remove(at)),
            None => new.push(described(pair, now)),
        }
    }
    new
}

/// The baseline's hooks that have become those of a finding.
fn forerunners<'a>(pair: &'a Pair, now: &'a FindingRow) -> impl Iterator<Item = &'a HookRow> {
    let became_one = |then: &&HookRow| pair.successors(then).iter().any(|hook| now.hooks.contains(&hook.id));
    pair.then.hooks.iter().filter(became_one)
}

/// Lines move, so a fault is known by its hook, or else by its file and the text that it marks.
fn is_same(pair: &Pair, then: &FindingRow, now: &FindingRow) -> bool {
    let marked = |finding: &FindingRow| finding.excerpt.as_ref().map(|excerpt| excerpt.marked.clone());
    let is_same_text = || {
        then.file.as_deref().map(|file| pair.moved(file)) == now.file
            && marked(then) == marked(now)
            && (now.excerpt.is_some()
                || then.message.replace(&pair.then.repository, &pair.now.repository) == now.message)
    };
    then.code == now.code
        && (forerunners(pair, now).any(|hook| then.hooks.contains(&hook.id)) || is_same_text())
}

fn described(pair: &Pair, fault: &FindingRow) -> Change {
    let edited = forerunners(pair, fault).find(|hook| !pair.edits_of(hook).is_empty());
    let blame = match edited.filter(|_| fault.switch().is_none()) {
        Some(hook) => pair.blame(hook),
        None => blame_finding(fault),
    };
    let (host, fix) = (fault.hosts.first().cloned(), Some(fault.fix.clone()));
    Change { host, fix, ..change(ChangeKind::NewFault, fault.message.clone(), blame) }
}
