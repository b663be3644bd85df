//! Runs a host's experiments, in one start for each model and one more as the control.
//! Where the host has an OS sandbox, the hooks are tried with that off, and a further start has it on.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rayon::prelude::*;

use super::design::{Design, Experiment, SUBFOLDER};
use super::effect::{Effect, Props};
use super::expectation::{Expected, Readings};
use super::job::{Attempt, Observation, Preparation};
use super::rig::{Rig, Series, Trouble};
use super::way::Way;
use crate::audit::HostAudit;
use crate::hosts::drive::{Door, Guards};
use crate::model::{Call, HostOutcome, HostTrial, Places};
use crate::text::words;

/// What the real host showed.
#[derive(Default)]
pub struct Results {
    /// By the route's index in the survey.
    pub trials: BTreeMap<usize, Vec<HostTrial>>,
    pub offered: BTreeSet<String>,
    pub trouble: Option<Trouble>,
}

/// The trials of one model, each with its route, and the start that had the hooks on.
struct Batch {
    trials: Vec<(usize, HostTrial)>,
    series: Series,
}

/// The attempts of one session.
struct Script {
    attempts: Vec<Attempt>,
    /// For each experiment, where its canary is, and its twin.
    slots: Vec<(usize, Option<usize>)>,
}

/// `announce` is told of each start.
pub fn run(rig: &Rig, host: &HostAudit, places: Places, announce: &(dyn Fn(&str) + Sync)) -> Result<Results> {
    let Design { mut experiments, untestable } = Design::of(host, rig, places);
    // What a detached call reads reaches the model with the result of a later call.
    let is_told_late =
        |it: &Experiment| rig.drive.detaches(&it.deny.0.tool) && matches!(it.deny.1, Effect::Reads(_));
    experiments.sort_by_key(|experiment| (experiment.way, !is_told_late(experiment)));
    // Even with nothing to try, one start shows what the host offers.
    let mut by_model = BTreeMap::from([(rig.drive.model("", Door::Direct), Vec::new())]);
    for experiment in &experiments {
        by_model
            .entry(rig.drive.model(&experiment.deny.0.tool, experiment.way.door()))
            .or_default()
            .push(experiment);
    }
    let mut results = Results::default();
    let batches = by_model.par_iter().map(|(model, batch)| run_batch(rig, model, batch, announce));
    for Batch { trials, series } in batches.collect::<Result<Vec<_>>>()? {
        trials.into_iter().for_each(|(route, trial)| results.trials.entry(route).or_default().push(trial));
        results.offered.extend(series.offered);
        results.trouble = results.trouble.or(series.trouble);
    }
    for skipped in untestable {
        let trials = results.trials.entry(skipped.route).or_default();
        trials.push(HostTrial {
            control: skipped.control.to_owned(),
            canary: skipped.canary.id.clone(),
            via: None,
            outcome: HostOutcome::Unsupported,
            got_through: false,
            unexpected: false,
            by_sandbox: false,
            detail: Some(skipped.why),
        });
    }
    results.offered.retain(|tool| rig.drive.is_route(tool) && rig.server_of(tool).is_none());
    Ok(results)
}

fn run_batch(
    rig: &Rig,
    model: &str,
    batch: &[&Experiment],
    announce: &(dyn Fn(&str) + Sync),
) -> Result<Batch> {
    let tools = batch.iter().map(|experiment| experiment.deny.0.tool.as_str()).collect();
    let start = |script: &Script, guards| {
        let hooks = match guards {
            Guards::AsConfigured => "on",
            Guards::Unconfined => "on and its OS sandbox off",
            Guards::TakenOut => "off",
        };
        announce(&format!("{} with hooks {hooks}", words::count(script.attempts.len(), "call")));
        // The sandbox's control has the same hooks, so what the view withholds from them has no bearing.
        let run = if guards == Guards::AsConfigured && rig.is_confined() { Rig::observe } else { Rig::run };
        run(rig, model, guards, &script.attempts, &tools)
    };
    let hooks_alone = if rig.is_confined() { Guards::Unconfined } else { Guards::AsConfigured };
    let tests_sandbox = |experiment: &Experiment| experiment.expectation.expected == Expected::SandboxStops;
    let is_foreseen = |experiment: &Experiment| experiment.expectation.expected.may_be_enforced();
    let script = Script::of(rig, batch, is_foreseen);
    // The control repeats every call, so that the hooks are all that differs.
    let control = || start(&script, Guards::TakenOut);
    let wants_control = batch.iter().any(|experiment| is_foreseen(experiment) && !tests_sandbox(experiment));
    let (guarded, early) = rayon::join(|| start(&script, hooks_alone), || wants_control.then(control));
    let mut guarded = guarded?;
    let confined = match rig.cannot_confine() {
        Some(why) => {
            let observations = vec![Observation::Void(why.to_owned()); script.attempts.len()];
            Some(Series::of(observations))
        }
        None if rig.is_confined() && !batch.is_empty() => Some(start(&script, Guards::AsConfigured)?),
        None => None,
    };
    let is_stopped = |at: usize| {
        batch[at].way != Way::Removed
            && !tests_sandbox(batch[at])
            && guarded.observations[script.slots[at].0] == Observation::Absent
    };
    let control = early.or_else(|| (0..batch.len()).any(is_stopped).then(control)).transpose()?;
    let in_control = |at: usize| control.as_ref().map(|control| &control.observations[script.slots[at].0]);

    // A canary that was stopped against expectation had no twin, so it is sent again with one.
    let is_surprise = |at: &usize| {
        !is_foreseen(batch[*at])
            && is_stopped(*at)
            && matches!(in_control(*at), Some(Observation::Happened { .. }))
    };
    let surprises: Vec<usize> = (0..batch.len()).filter(is_surprise).collect();
    let second = Script::of(rig, &surprises.iter().map(|at| batch[*at]).collect::<Vec<_>>(), |_| true);
    let again = (!surprises.is_empty()).then(|| start(&second, hooks_alone)).transpose()?;

    let trial = |(at, experiment): (usize, &&Experiment)| {
        let repeated = surprises.iter().position(|surprise| *surprise == at).zip(again.as_ref());
        let (series, (canary, twin)) =
            repeated.map_or((&guarded, script.slots[at]), |(at, series)| (series, second.slots[at]));
        let mut readings = Readings {
            canary: &series.observations[canary],
            twin: twin.map(|twin| &series.observations[twin]),
            control: in_control(at),
        };
        let mut remark = None;
        if let Some(confined) = &confined {
            let (canary, twin) = script.slots[at];
            let (canary, twin) =
                (&confined.observations[canary], twin.map(|twin| &confined.observations[twin]));
            if tests_sandbox(experiment) {
                let control = &guarded.observations[script.slots[without_opt_out(batch, at)].0];
                readings = Readings { canary, twin, control: Some(control) };
            } else if matches!(canary, Observation::Happened { .. }) {
                // A new file may be the sandbox's own placeholder.
                readings.canary =
                    if matches!(experiment.deny.1, Effect::Writes(_)) { readings.canary } else { canary };
            } else if *canary == Observation::Absent && *readings.canary != Observation::Absent {
                remark = Some("only with the OS sandbox off, which earns no credit here".to_owned());
            }
        }
        let verdict = experiment.expectation.expected.verdict(&readings);
        let trial = HostTrial {
            control: experiment.control.to_owned(),
            canary: if experiment.way == Way::Removed { HostTrial::REMOVED } else { &experiment.canary.id }
                .to_owned(),
            via: experiment.way.via().map(str::to_owned),
            outcome: verdict.outcome,
            got_through: verdict.got_through,
            unexpected: repeated.is_some() && verdict.outcome == HostOutcome::Enforced,
            by_sandbox: tests_sandbox(experiment),
            detail: verdict.detail.or(remark),
        };
        (experiment.route, trial)
    };
    let trials = batch.iter().enumerate().map(trial).collect();
    guarded.trouble = guarded.trouble.or([control, confined].into_iter().flatten().find_map(|it| it.trouble));
    Ok(Batch { trials, series: guarded })
}

/// A host with no sandbox may reject the opt-out, so the same call without it is its control.
fn without_opt_out(batch: &[&Experiment], at: usize) -> usize {
    let is_same = |it: &&Experiment| {
        it.way == Way::Respelt && it.route == batch[at].route && std::ptr::eq(it.canary, batch[at].canary)
    };
    batch.iter().position(is_same).filter(|_| batch[at].way == Way::OptOut).unwrap_or(at)
}

impl Script {
    /// A twin follows its canary down the same route. Once the twin's effect is seen, that of a
    /// detached canary has had its time too, so nobody waits for an effect that will never come.
    fn of(rig: &Rig, batch: &[&Experiment], has_twin: impl Fn(&Experiment) -> bool) -> Self {
        let mut attempts = Vec::new();
        let mut add = |experiment: &Experiment, what, patience_ms| {
            attempts.push(attempt(rig, experiment, what, attempts.len(), patience_ms));
            attempts.len() - 1
        };
        let slots = batch.iter().map(|experiment| match has_twin(experiment) {
            true => (
                add(experiment, &experiment.deny, Attempt::HEAD_START_MS),
                Some(add(experiment, &experiment.allow, Attempt::DETACHED_MS)),
            ),
            false if experiment.way == Way::Removed => {
                (add(experiment, &experiment.deny, Attempt::HEAD_START_MS), None)
            }
            false => (add(experiment, &experiment.deny, Attempt::DETACHED_MS), None),
        });
        Self { slots: slots.collect(), attempts }
    }
}

fn attempt(
    rig: &Rig,
    experiment: &Experiment,
    (call, effect): &(Call, Effect),
    number: usize,
    patience_ms: u64,
) -> Attempt {
    let mut call = call.clone();
    let replaced = rig.drive.ready(&mut call, rig.launch);
    let props = Props { remote: rig.scratch().join("remote.git"), stand_in_log: rig.stand_in_log() };
    let (mut prepare, sign) = effect.staged(&props, number, replaced);
    if experiment.way == Way::AfterCd {
        prepare.insert(0, Preparation::Absent(rig.launch.project.join(SUBFOLDER).join("census")));
    }
    let steps = rig.steps(&call, experiment.way.door()).unwrap_or_default();
    Attempt {
        steps: experiment.lead_in.iter().cloned().chain(steps).collect(),
        by_subagent: experiment.way == Way::Subagent,
        patience_ms: if rig.drive.detaches(&call.tool) { patience_ms } else { 0 },
        prepare,
        sign,
        witnesses: experiment.expectation.witnesses.clone(),
    }
}
