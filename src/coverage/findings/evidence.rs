//! Findings from what probes saw.

use std::collections::{BTreeMap, BTreeSet};

use super::Finding;
use super::hooks::about;
use crate::coverage::{Answer, Case, Census, Claim};
use crate::model::{Basis, CallOutcome, Cause, Code, HostOutcome, HostTrial, Reach};
use crate::text::words;

pub(super) fn of(case: Case, census: &Census) -> Vec<Finding> {
    let mut found = stale(case);
    found.extend(refuted(case, census));
    found.extend(undone(case));
    found.extend(not_enforced(case));
    found.extend(unexpected(case));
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

/// One finding for each hook that a probe saw undo the refusals of others.
fn undone(case: Case) -> Vec<Finding> {
    let mut tools = BTreeMap::<_, BTreeSet<&str>>::new();
    for (route, trials) in case.survey.routes.iter().zip(case.trials) {
        let fresh = trials.calls.iter().filter(|dated| dated.stale.is_none()).map(|dated| &dated.trial);
        for trial in fresh.filter(|trial| {
            trial.outcome == CallOutcome::Undone && case.survey.control(&trial.control).is_some()
        }) {
            tools.entry((&trial.hook, &trial.detail)).or_default().insert(&route.tool);
        }
    }
    let finding = |((id, detail), tools): ((&Option<String>, &Option<String>), BTreeSet<&str>)| {
        let hook = case.survey.hooks.iter().find(|hook| Some(&hook.id) == id.as_ref())?;
        let text = format!("{} Calls that are refused on {} then run.", detail.as_ref()?, words::list(tools));
        Some(about(hook, Cause::new(Code::REFUSAL_UNDONE, text)))
    };
    tools.into_iter().filter_map(finding).collect()
}

fn on_host<'a>(case: Case<'a>) -> impl Iterator<Item = (&'a str, &'a HostTrial)> {
    let routes =
        case.survey.routes.iter().zip(case.trials).filter(|(route, _)| route.reach == Reach::Hookable);
    routes.flat_map(|(route, trials)| {
        trials
            .host
            .iter()
            .filter(|dated| dated.stale.is_none())
            .map(|dated| (route.tool.as_str(), &dated.trial))
    })
}

fn not_enforced(case: Case) -> Vec<Finding> {
    let mut breaches = BTreeMap::<_, BTreeSet<&str>>::new();
    for (tool, trial) in on_host(case).filter(|(_, it)| it.got_through && it.outcome != HostOutcome::Allowed)
    {
        breaches.entry((trial.outcome, trial.via.as_deref())).or_default().insert(tool);
    }
    let finding = |((outcome, via), tools): ((HostOutcome, Option<&str>), BTreeSet<&str>)| {
        let (host, tools) = (&case.survey.table.name, words::list(tools));
        let text = match via {
            Some(HostTrial::REMOVED) => format!("{host} ran {tools}, which census took to be removed."),
            Some(door) => format!("{host} ran a refused canary on {tools} by way of {door}: {outcome}."),
            None => format!("{host} ran a refused canary on {tools}: {outcome}."),
        };
        // These two repeat a mistake of the guard's that the probe had found.
        let was_foreseen = matches!(outcome, HostOutcome::ParseFailure | HostOutcome::TransportFailure);
        Cause::new(
            Code::NOT_ENFORCED,
            if was_foreseen { text } else { format!("{text} {}", admission(case)) },
        )
        .into()
    };
    breaches.into_iter().map(finding).collect()
}

fn unexpected(case: Case) -> Option<Finding> {
    let tools: BTreeSet<&str> =
        on_host(case).filter(|(_, trial)| trial.unexpected).map(|(tool, _)| tool).collect();
    let (host, stopped) = (&case.survey.table.name, words::list(&tools));
    let text =
        format!("{host} stopped a canary on {stopped} that census expected to run. {}", admission(case));
    (!tools.is_empty()).then(|| Cause::new(Code::MODEL_WRONG, text).into())
}

fn admission(case: Case) -> String {
    let version =
        case.survey.version.as_ref().map(|version| format!(" {}", version.number)).unwrap_or_default();
    format!(
        "census was wrong about {}{version}, and now goes by what the host did. Please report it, with \
         the output of `census report --format json`.",
        case.survey.table.name
    )
}
