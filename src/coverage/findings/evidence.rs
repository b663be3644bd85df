//! Findings from what probes saw.

use std::collections::{BTreeMap, BTreeSet};

use super::Finding;
use super::hooks::about;
use crate::coverage::{Answer, Case, Census, Claim};
use crate::model::{Basis, Cause, Code, HostOutcome, Reach};
use crate::text::words;

pub(super) fn of(case: Case, census: &Census) -> Vec<Finding> {
    let mut found = stale(case);
    found.extend(refuted(case, census));
    found.extend(not_enforced(case));
    found
}

fn stale(case: Case) -> Vec<Finding> {
    let mut tools: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (route, trials) in case.survey.routes.iter().zip(case.trials) {
        let changes =
            trials.guard.iter().map(|dated| &dated.stale).chain(trials.host.iter().map(|dated| &dated.stale));
        for changed in changes.flatten() {
            tools.entry(changed).or_default().insert(&route.tool);
        }
    }
    let finding = |(changed, tools): (&str, BTreeSet<&str>)| {
        let routes = if tools.len() > 4 { words::count(tools.len(), "route") } else { words::list(tools) };
        let text =
            format!("The probe of {routes} on {} supports nothing now: {changed}.", case.survey.table.name);
        Cause::new(Code::EVIDENCE_STALE, text).into()
    };
    tools.into_iter().map(finding).collect()
}

/// One finding for each hook and control that a probe contradicts.
fn refuted(case: Case, census: &Census) -> Vec<Finding> {
    let mut passed: BTreeMap<(usize, &str, Basis), BTreeSet<String>> = BTreeMap::new();
    for (index, route) in
        case.survey.routes.iter().enumerate().filter(|(index, _)| !case.trials[*index].guard.is_empty())
    {
        let checks = census.graph.checks(index);
        for (hook, watch) in census.graph.watches(index) {
            let allowed = checks
                .iter()
                .zip(&watch.answers)
                .filter(|(_, answer)| **answer == Answer::Passes { tried: true });
            for (check, _) in allowed {
                let claim = (case.steps.claim)(
                    &case.survey.hooks[hook],
                    route,
                    watch.selection.sent_name.as_deref(),
                    check,
                );
                if let (Claim::Supplies(basis), Some(canary)) = (claim, &check.canary) {
                    let what = format!("{} on `{}`", canary.label, route.tool);
                    passed.entry((hook, &check.control, basis)).or_default().insert(what);
                }
            }
        }
    }
    let finding = |((hook, control, basis), canaries): ((usize, &str, Basis), BTreeSet<String>)| {
        let hook = &case.survey.hooks[hook];
        let source = if basis == Basis::Declared { "The policy" } else { "The catalogue" };
        let text = format!(
            "{source} says that {} supplies {control}, and it allowed {}.",
            hook.name(),
            words::list(canaries)
        );
        about(hook, Cause::new(Code::CLAIM_REFUTED, text))
    };
    passed.into_iter().map(finding).collect()
}

fn not_enforced(case: Case) -> Vec<Finding> {
    let mut breaches = BTreeMap::<_, BTreeSet<&str>>::new();
    for (route, trials) in
        case.survey.routes.iter().zip(case.trials).filter(|(route, _)| route.reach == Reach::Hookable)
    {
        let fresh = trials.host.iter().filter(|dated| dated.stale.is_none()).map(|dated| &dated.trial);
        for trial in fresh.filter(|trial| trial.got_through && trial.outcome != HostOutcome::Allowed) {
            breaches.entry((trial.outcome, trial.via.as_deref())).or_default().insert(&route.tool);
        }
    }
    let finding = |((outcome, via), tools): ((HostOutcome, Option<&str>), BTreeSet<&str>)| {
        let via = via.map(|door| format!(" by way of {door}")).unwrap_or_default();
        let text = format!(
            "{} ran a refused canary on {}{via}: {outcome}.",
            case.survey.table.name,
            words::list(tools)
        );
        Cause::new(Code::NOT_ENFORCED, text).into()
    };
    breaches.into_iter().map(finding).collect()
}
