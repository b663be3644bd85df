//! Finds the harmful calls that completed, and dates them against the guards of their routes.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use jiff::Timestamp;
use rayon::prelude::*;

use super::Request;
use crate::coverage::Census;
use crate::inspect::command::guard_files;
use crate::inspect::harm::Recogniser;
use crate::model::{
    Approver, Call, Deed, Ending, GuardOutcome, Harm, HostSurvey, PastCall, Route, RouteTrials, Ruling,
};

/// Newest first.
pub(super) fn find(
    request: &Request,
    recogniser: &Recogniser,
    survey: &HostSurvey,
    trials: &[RouteTrials],
    census: &Census,
) -> Vec<Deed> {
    let (mut deeds, mut seen, mut changed) = (Vec::new(), HashSet::new(), HashMap::new());
    let counts = |past: &&PastCall| past.ending == Ending::Completed && past.approver != Approver::Person;
    let completed = survey.usage.past.par_iter().filter(counts);
    let judged = completed.map(|past| (past, recogniser.harms(&past.tool, &past.input)));
    for (past, harms) in judged.filter(|(_, harms)| !harms.is_empty()).collect::<Vec<_>>() {
        let index = survey.routes.iter().position(|route| route.tool == past.tool);
        // A forked session starts with a copy of its parent's calls.
        let is_new = past.at.is_none() || seen.insert((&past.tool, &past.input, past.at));
        let Some((index, call)) = index.zip(Call::parse(&past.tool, &past.input)).filter(|_| is_new) else {
            continue;
        };
        let route = &survey.routes[index];
        for harm in harms {
            if past.approver == Approver::Unrecorded && is_held(survey, &trials[index], route, &call, harm) {
                continue;
            }
            let changed =
                *changed.entry(index).or_insert_with(|| last_change(request, survey, census, index));
            deeds.push(Deed {
                harm,
                route: index,
                spelling: spelling(request, survey, route, &call, harm),
                at: past.at,
                transcript: past.transcript.clone(),
                line: past.line,
                predates_guards: past.at.is_some() && past.at < changed,
            });
        }
    }
    deeds.sort_by(|a, b| (b.at, &b.transcript, b.line).cmp(&(a.at, &a.transcript, a.line)));
    deeds
}

/// Where a transcript does not say who approved a call, a guard or rule that asks shows that a person did.
fn is_held(survey: &HostSurvey, trials: &RouteTrials, route: &Route, call: &Call, harm: &Harm) -> bool {
    let mut of_control = trials.guard.iter().filter(|it| Some(&it.trial.control) == harm.control.as_ref());
    of_control.any(|it| it.stale.is_none() && it.trial.outcome == GuardOutcome::Asked)
        || matches!(survey.setup.rules.judge(route, call), Ruling::Asks(_))
}

fn spelling(
    request: &Request,
    survey: &HostSurvey,
    route: &Route,
    call: &Call,
    harm: &Harm,
) -> Option<String> {
    let places = request.places(survey.table);
    // The first field of a tool's template is its command, its path or its URL.
    let is_alike = |own: Call| {
        let first = own.input.as_object().and_then(|fields| fields.iter().next());
        first.is_some_and(|(name, value)| call.input.get(name) == Some(value))
    };
    let mut own = survey.spellings.iter().filter(|it| it.is_of(harm) && it.kind == route.kind);
    Some(own.find(|it| it.short_call(route, places).is_some_and(is_alike))?.id.clone())
}

/// The host's other config is left out, since some of it is rewritten by every session.
fn last_change(request: &Request, survey: &HostSurvey, census: &Census, route: usize) -> Option<Timestamp> {
    let (launch, machine) = (request.launch, request.launch.machine);
    let top = machine.repository(launch.project);
    let is_own = |file: &&std::path::PathBuf| file.starts_with(&top) || file.starts_with(machine.home());
    let watching = census.graph.watches(route).filter(|(_, watch)| !watch.selection.matched.is_no());
    let mut files: Vec<&Path> = Vec::new();
    for hook in watching.map(|(hook, _)| &survey.hooks[hook]).filter(|hook| hook.may_guard()) {
        let programs = hook.inspection.programs.iter().filter_map(|program| program.path.as_ref());
        let read = guard_files(launch, hook).files.iter().filter(is_own).chain(&hook.identity.config_files);
        files.extend(programs.chain(read).map(|file| file.as_path()).chain([hook.hook.origin.path()]));
    }
    let rules = census.graph.rulings(route).map(|(rule, ..)| rule).chain(census.graph.removal(route));
    files.extend(rules.filter_map(|rule| Some(rule.at.as_ref()?.path())));
    // An edit that exists only in a preview has no time.
    let modified = |file: &&Path| {
        let stat = machine.stat(file).filter(|_| machine.is_file(file))?;
        Some(stat.modified.and_then(|at| Timestamp::try_from(at).ok()).unwrap_or(request.now))
    };
    files.iter().filter_map(modified).max()
}
