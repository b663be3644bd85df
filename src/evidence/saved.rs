//! What earlier probes observed, held against today's files.

use std::collections::{HashMap, HashSet};

use super::row::program_key;
use super::{Boundaries, Observation};
use crate::model::{
    CallTrial, Dated, DepthTrial, GuardTrial, HostOutcome, HostTrial, Level, Route, RouteTrials,
};

/// Newest first.
#[derive(Debug, Clone, Default)]
pub struct Saved(Vec<Observation>);

impl Saved {
    pub fn new(newest_first: Vec<Observation>) -> Self {
        Self(newest_first)
    }

    /// These, with what a probe has just observed.
    pub fn with(&self, made: &[Observation]) -> Self {
        Self(made.iter().chain(&self.0).cloned().collect())
    }

    pub(super) fn of_host<'a>(&'a self, host: &'a str) -> impl Iterator<Item = &'a Observation> {
        self.0.iter().filter(move |seen| seen.host == host)
    }

    /// The tools that the real host was seen to offer.
    pub fn offered(&self, host: &str) -> impl Iterator<Item = String> {
        self.0
            .iter()
            .filter(move |seen| seen.host == host && seen.observed.offered)
            .map(|seen| seen.tool.clone())
    }

    /// For each of the survey's routes, the newest trial of each hook and canary.
    pub fn trials(&self, boundaries: &Boundaries) -> Vec<RouteTrials> {
        let mut by_tool = HashMap::<&str, Vec<&Observation>>::new();
        for seen in self.0.iter().filter(|seen| seen.host == boundaries.survey.table.id) {
            by_tool.entry(&seen.tool).or_default().push(seen);
        }
        let of_host: Vec<_> = self.0.iter().filter(|seen| seen.host == boundaries.survey.table.id).collect();
        let of_route = |route: &Route| {
            let history = by_tool.get(route.tool.as_str());
            let mut trials = history.map(|history| of_route(boundaries, route, history)).unwrap_or_default();
            trials.destinations = super::destination::trials(boundaries, route, &of_host);
            let holding =
                trials.destinations.iter().filter(|it| it.stale.is_none()).map(|it| it.trial.expires);
            trials.expires = holding.chain(trials.expires).min();
            trials
        };
        boundaries.survey.routes.iter().map(of_route).collect()
    }
}

fn of_route(boundaries: &Boundaries, route: &Route, history: &[&Observation]) -> RouteTrials {
    let terms = boundaries.terms;
    let today = boundaries.of(route, Level::Host);
    let required = terms.policy.obligation(&boundaries.survey.table.id, route).required;
    let is_asked = |control: &String, canary: &str| {
        let known = boundaries.survey.control(control).filter(|_| required.contains(control));
        known.is_some_and(|known| known.canaries.iter().any(|known| known.id == canary))
    };
    let watchers: Vec<_> =
        boundaries.watchers(route).map(|(_, hook)| (hook.id.as_str(), program_key(hook))).collect();
    let (mut trials, mut guard_keys, mut host_keys) =
        (RouteTrials::default(), HashSet::new(), HashSet::new());
    for (index, hook) in boundaries.watchers(route) {
        let mut own =
            history.iter().flat_map(|seen| &seen.observed.depth).filter(|trial| trial.hook == hook.id);
        let holds =
            |trial: &&DepthTrial| terms.now < trial.expires && trial.rests_on == boundaries.of_hook(index);
        trials.depth.extend(own.next().filter(holds).cloned());
    }
    let mut wants_calls = true;
    for seen in history {
        let staleness = |level| (terms.staleness)(&seen.validity, &today, level, terms.now);
        let (guard_stale, host_stale) = (staleness(Level::Guard), staleness(Level::Host));
        if let Some(level) = seen.observed.reached {
            // Whether a refusal stands depends on the rules too, so it rests on what the host's trials do.
            if !seen.observed.guard.is_empty() && std::mem::take(&mut wants_calls) {
                let dated = |trial: &CallTrial| Dated { trial: trial.clone(), stale: host_stale.clone() };
                trials.calls = seen.observed.calls.iter().map(dated).collect();
            }
            trials.reached = trials.reached.max(host_stale.is_none().then_some(level));
        }
        let before = (trials.guard.len(), trials.host.len());
        for trial in seen.observed.guard.iter().filter(|trial| is_asked(&trial.control, &trial.canary)) {
            for (hook, stale) in heirs(trial, seen, &watchers, &guard_stale) {
                if guard_keys.insert((hook, &trial.control, &trial.canary)) {
                    trials
                        .guard
                        .push(Dated { trial: GuardTrial { hook: hook.to_owned(), ..trial.clone() }, stale });
                }
            }
        }
        for trial in seen.observed.host.iter().filter(|trial| required.contains(&trial.control)) {
            let key = (&trial.control, &trial.canary, &trial.via);
            if !host_keys.contains(&key)
                && (says_something(trial) || (host_stale.is_none() && std::ptr::eq(*seen, history[0])))
            {
                trials.host.push(Dated { trial: trial.clone(), stale: host_stale.clone() });
            }
            host_keys.extend(says_something(trial).then_some(key));
        }
        let by_guards = seen.observed.guard.iter().filter(|_| guard_stale.is_none()).map(|it| &it.control);
        let on_host = seen.observed.host.iter().filter(|it| host_stale.is_none() && says_something(it));
        for (control, at) in
            by_guards.chain(on_host.map(|it| &it.control)).filter_map(|it| Some((it, seen.at?)))
        {
            trials.probed.entry(control.clone()).or_insert(at);
        }
        let holds = (trials.guard.len() > before.0 && guard_stale.is_none())
            || (trials.host.len() > before.1 && host_stale.is_none());
        if holds {
            trials.expires = trials.expires.into_iter().chain([seen.validity.expires]).min();
        }
    }
    trials
}

/// A run that showed nothing does not replace an earlier one that did.
pub(super) fn says_something(trial: &HostTrial) -> bool {
    trial.got_through || !matches!(trial.outcome, HostOutcome::Inconclusive | HostOutcome::Unsupported)
}

/// Today's hooks that a trial is about. Editing a registration gives the hook a new id, which must
/// not shed a refutation, so the trial then passes, stale, to the hooks with the same program.
fn heirs<'a>(
    trial: &GuardTrial,
    seen: &Observation,
    watchers: &[(&'a str, String)],
    stale: &Option<String>,
) -> Vec<(&'a str, Option<String>)> {
    if let Some((id, _)) = watchers.iter().find(|(id, _)| *id == trial.hook) {
        return vec![(id, stale.clone())];
    }
    let programs = &seen.observed.programs;
    let heirs = watchers
        .iter()
        .filter(|(id, program)| programs.get(&trial.hook) == Some(program) && !programs.contains_key(*id));
    let stale = stale.clone().unwrap_or_else(|| "its registration changed".to_owned());
    heirs.map(|(id, _)| (*id, Some(stale.clone()))).collect()
}
