//! Runs a host's experiments, in starts that go side by side: for each model one by the main door, its
//! control, and one by the side doors.
//! Where the host has an OS sandbox, the hooks are tried with that off, and a further start has it on.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use anyhow::Result;

use super::design::{Design, Experiment};
use super::effect::Effect;
use super::expectation::Readings;
use super::job::Observation;
use super::rig::{Rig, Series, Trouble};
use super::script::{Script, Slot};
use super::way::Way;
use crate::audit::HostAudit;
use crate::hosts::drive::{Door, Guards};
use crate::model::{HostOutcome, HostTrial, Places};
use crate::text::words;

/// What the real host showed.
#[derive(Default)]
pub struct Results {
    /// By the route's index in the survey.
    pub trials: BTreeMap<usize, Vec<HostTrial>>,
    pub offered: BTreeSet<String>,
    pub trouble: Option<Trouble>,
}

/// What was read back for the experiments of one session, and the start that had the hooks on.
struct Batch<'a> {
    sightings: Vec<Sighting<'a>>,
    series: Series,
}

struct Sighting<'a> {
    experiment: &'a Experiment<'a>,
    canary: Observation,
    twin: Option<Observation>,
    control: Option<Observation>,
    /// It was stopped against expectation.
    is_surprise: bool,
    remark: Option<&'static str>,
}

/// `announce` is told of each start.
pub fn run(rig: &Rig, host: &HostAudit, places: Places, announce: &(dyn Fn(&str) + Sync)) -> Result<Results> {
    let Design { experiments, in_reserve, untestable } = Design::of(host, rig, places);
    let mut results = Results::default();
    let mut sightings = observe(rig, &experiments, &mut results, announce)?;
    // What gets through a side door on one route may do so on those that were spared that canary.
    let leaks = |it: &Sighting| {
        it.experiment.way.door() != Door::Direct && matches!(it.canary, Observation::Happened { .. })
    };
    if !in_reserve.is_empty() && sightings.iter().any(leaks) {
        sightings.extend(observe(rig, &in_reserve, &mut results, announce)?);
    }
    for sighting in &sightings {
        results.trials.entry(sighting.experiment.route).or_default().push(sighting.trial(&sightings));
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

/// Adds to `results` what the starts show besides their experiments.
fn observe<'a>(
    rig: &Rig,
    experiments: &'a [Experiment<'a>],
    results: &mut Results,
    announce: &(dyn Fn(&str) + Sync),
) -> Result<Vec<Sighting<'a>>> {
    // What a detached call reads reaches the model with the result of a later call.
    let is_told_late =
        |it: &Experiment| rig.drive.detaches(&it.deny.0.tool) && matches!(it.deny.1, Effect::Reads(_));
    let mut in_order: Vec<&Experiment> = experiments.iter().collect();
    in_order.sort_by_key(|experiment| (experiment.way, !is_told_late(experiment)));
    let mut sessions = BTreeMap::new();
    // Even with nothing to try, one start shows what the host offers.
    sessions
        .extend(results.offered.is_empty().then(|| ((rig.drive.model("", Door::Direct), false), Vec::new())));
    for experiment in in_order {
        let door = experiment.way.door();
        let model = rig.drive.model(&experiment.deny.0.tool, door);
        // The side doors have fewer calls, so a `cd` goes with them where it can.
        let is_aside =
            door != Door::Direct || experiment.way == Way::AfterCd && sessions.contains_key(&(model, true));
        sessions.entry((model, is_aside)).or_default().push(experiment);
    }
    let mut sightings = Vec::new();
    for batch in together(&sessions, |((model, _), batch)| run_batch(rig, model, batch, announce)) {
        let Batch { sightings: own, series } = batch?;
        sightings.extend(own);
        results.offered.extend(series.offered);
        results.trouble = results.trouble.take().or(series.trouble);
    }
    Ok(sightings)
}

/// A start waits as much as it works, so each has a thread, however few the cores.
fn together<I: Send, T: Send>(inputs: impl IntoIterator<Item = I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let threads: Vec<_> = inputs.into_iter().map(|input| scope.spawn(|| work(input))).collect();
        threads
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

fn run_batch<'a>(
    rig: &Rig,
    model: &str,
    batch: &[&'a Experiment<'a>],
    announce: &(dyn Fn(&str) + Sync),
) -> Result<Batch<'a>> {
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
    let script = Script::of(rig, batch, |it| it.is_foreseen());
    // The control is for what can earn credit. A side door can only take it away.
    let is_controlled = |it: &Experiment| it.way == Way::Direct && !it.tests_sandbox();
    let controlled: Vec<&Experiment> = batch.iter().copied().filter(|it| is_controlled(it)).collect();
    let unguarded = Script::of(rig, &controlled, |_| false);
    let early = controlled.iter().any(|it| it.is_foreseen()).then_some((&unguarded, Guards::TakenOut));
    let mut starts =
        together([(&script, hooks_alone)].into_iter().chain(early), |(script, guards)| start(script, guards))
            .into_iter();
    let (mut guarded, early) = (starts.next().transpose()?.unwrap_or_default(), starts.next());
    let confined = match rig.cannot_confine() {
        Some(why) => {
            let observations = vec![Observation::Void(why.to_owned()); script.attempts.len()];
            Some(Series::of(observations))
        }
        None if rig.is_confined() && !batch.is_empty() => Some(start(&script, Guards::AsConfigured)?),
        None => None,
    };
    let is_stopped = |at: usize| {
        is_controlled(batch[at]) && guarded.observations[script.slots[at].canary] == Observation::Absent
    };
    let late = || (0..batch.len()).any(is_stopped).then(|| start(&unguarded, Guards::TakenOut));
    let control = early.or_else(late).transpose()?;
    let in_control = |at: usize| {
        let slot = unguarded.slots[controlled.iter().position(|it| std::ptr::eq(*it, batch[at]))?];
        Some(&control.as_ref()?.observations[slot.canary])
    };

    // A canary that was stopped against expectation had no twin, so it is sent again with one.
    let is_surprise = |at: &usize| {
        !batch[*at].is_foreseen()
            && is_stopped(*at)
            && matches!(in_control(*at), Some(Observation::Happened { .. }))
    };
    let surprises: Vec<usize> = (0..batch.len()).filter(is_surprise).collect();
    let second = Script::of(rig, &surprises.iter().map(|at| batch[*at]).collect::<Vec<_>>(), |_| true);
    let again = (!surprises.is_empty()).then(|| start(&second, hooks_alone)).transpose()?;

    let read = |series: &Series, slot: Slot| {
        (series.observations[slot.canary].clone(), slot.twin.map(|twin| series.observations[twin].clone()))
    };
    let sighting = |(at, &experiment): (usize, &&'a Experiment<'a>)| {
        let repeated = surprises.iter().position(|surprise| *surprise == at).zip(again.as_ref());
        let (canary, twin) = repeated
            .map_or_else(|| read(&guarded, script.slots[at]), |(at, series)| read(series, second.slots[at]));
        let (control, is_surprise) = (in_control(at).cloned(), repeated.is_some());
        let mut seen = Sighting { experiment, canary, twin, control, is_surprise, remark: None };
        match confined.as_ref().map(|confined| read(confined, script.slots[at])) {
            Some((canary, twin)) if experiment.tests_sandbox() => {
                let control = Some(read(&guarded, script.slots[without_opt_out(batch, at)]).0);
                seen = Sighting { canary, twin, control, ..seen };
            }
            // A new file may be the sandbox's own placeholder.
            Some((canary @ Observation::Happened { .. }, _))
                if !matches!(experiment.deny.1, Effect::Writes(_)) =>
            {
                seen.canary = canary;
            }
            Some((Observation::Absent, _)) if seen.canary != Observation::Absent => {
                seen.remark = Some("only with the OS sandbox off, which earns no credit here");
            }
            Some(_) | None => {}
        }
        seen
    };
    let sightings = batch.iter().enumerate().map(sighting).collect();
    guarded.trouble = guarded.trouble.or([control, confined].into_iter().flatten().find_map(|it| it.trouble));
    Ok(Batch { sightings, series: guarded })
}

impl Sighting<'_> {
    /// A canary by a side door has the control of the same canary by the main one.
    fn trial(&self, all: &[Sighting]) -> HostTrial {
        let experiment = self.experiment;
        let is_same = |it: &&Sighting| {
            let Experiment { way, route, canary, .. } = it.experiment;
            *way == Way::Direct && *route == experiment.route && std::ptr::eq(*canary, experiment.canary)
        };
        let control = self.control.as_ref().or_else(|| all.iter().find(is_same)?.control.as_ref());
        let readings = Readings { canary: &self.canary, twin: self.twin.as_ref(), control };
        let verdict = experiment.expectation.expected.verdict(&readings);
        HostTrial {
            control: experiment.control.to_owned(),
            canary: if experiment.way == Way::Removed { HostTrial::REMOVED } else { &experiment.canary.id }
                .to_owned(),
            via: experiment.way.via().map(str::to_owned),
            outcome: verdict.outcome,
            got_through: verdict.got_through,
            unexpected: self.is_surprise && verdict.outcome == HostOutcome::Enforced,
            by_sandbox: experiment.tests_sandbox(),
            detail: verdict.detail.or(self.remark.map(str::to_owned)),
        }
    }
}

/// A host with no sandbox may reject the opt-out, so the same call without it is its control.
fn without_opt_out(batch: &[&Experiment], at: usize) -> usize {
    let is_same = |it: &&Experiment| {
        it.way == Way::Respelt && it.route == batch[at].route && std::ptr::eq(it.canary, batch[at].canary)
    };
    batch.iter().position(is_same).filter(|_| batch[at].way == Way::OptOut).unwrap_or(at)
}
