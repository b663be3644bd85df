//! Runs a host's experiments, in one start for each model and one more as the control.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::design::{Design, Experiment};
use super::effect::{Effect, Props};
use super::expectation::Readings;
use super::job::{Attempt, Observation};
use super::rig::{Rig, Trouble};
use crate::audit::HostAudit;
use crate::hosts::drive::{Door, Guards};
use crate::model::{Call, HostOutcome, HostTrial, Places};

/// What the real host showed.
#[derive(Default)]
pub struct Results {
    /// By the route's index in the survey.
    pub trials: BTreeMap<usize, Vec<HostTrial>>,
    pub offered: BTreeSet<String>,
    pub trouble: Option<Trouble>,
}

/// Where one experiment's calls are in a session.
struct Slots {
    canary: usize,
    twin: Option<usize>,
}

/// `announce` is told of each start.
pub fn run(rig: &Rig, host: &HostAudit, places: Places, announce: &dyn Fn(&str)) -> Result<Results> {
    let Design { mut experiments, untestable } = Design::of(host, rig, places);
    experiments.sort_by_key(|experiment| experiment.door);
    // Even with nothing to try, one start shows what the host offers.
    let mut by_model = BTreeMap::from([(rig.drive.model("", Door::Direct), Vec::new())]);
    for experiment in &experiments {
        by_model
            .entry(rig.drive.model(&experiment.deny.0.tool, experiment.door))
            .or_default()
            .push(experiment);
    }
    let mut results = Results::default();
    for (model, batch) in by_model {
        run_batch(rig, model, &batch, announce, &mut results)?;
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
    announce: &dyn Fn(&str),
    results: &mut Results,
) -> Result<()> {
    let mut attempts = Vec::new();
    let mut add = |experiment: &Experiment, what| {
        attempts.push(attempt(rig, experiment, what, attempts.len()));
        attempts.len() - 1
    };
    let slots: Vec<Slots> = batch
        .iter()
        .map(|experiment| Slots {
            twin: experiment
                .expectation
                .expected
                .may_be_enforced()
                .then(|| add(experiment, &experiment.allow)),
            canary: add(experiment, &experiment.deny),
        })
        .collect();
    let tools = batch.iter().map(|experiment| experiment.deny.0.tool.as_str()).collect();
    let calls = crate::text::words::count(attempts.len(), "call");

    announce(&format!("{calls} with hooks on"));
    let guarded = rig.run(model, Guards::AsConfigured, &attempts, &tools)?;
    // The control repeats every call, so that the hooks are all that differs.
    let control = if slots.iter().any(|slots| guarded.observations[slots.canary] == Observation::Absent) {
        announce(&format!("{calls} with hooks off"));
        Some(rig.run(model, Guards::TakenOut, &attempts, &tools)?)
    } else {
        None
    };

    for (experiment, slots) in batch.iter().zip(slots) {
        let verdict = experiment.expectation.expected.verdict(&Readings {
            canary: &guarded.observations[slots.canary],
            twin: slots.twin.map(|twin| &guarded.observations[twin]),
            control: control.as_ref().map(|control| &control.observations[slots.canary]),
        });
        results.trials.entry(experiment.route).or_default().push(HostTrial {
            control: experiment.control.to_owned(),
            canary: experiment.canary.id.clone(),
            via: experiment.door.via().map(str::to_owned),
            outcome: verdict.outcome,
            got_through: verdict.got_through,
            unexpected: false,
            detail: verdict.detail,
        });
    }
    results.offered.extend(guarded.offered);
    results.trouble =
        results.trouble.take().or(guarded.trouble).or(control.and_then(|control| control.trouble));
    Ok(())
}

fn attempt(rig: &Rig, experiment: &Experiment, (call, effect): &(Call, Effect), number: usize) -> Attempt {
    let mut call = call.clone();
    let replaced = rig.drive.ready(&mut call, rig.launch);
    let props = Props { remote: rig.scratch().join("remote.git"), stand_in_log: rig.stand_in_log() };
    let (prepare, sign) = effect.staged(&props, number, replaced);
    Attempt {
        steps: rig.steps(&call, experiment.door).unwrap_or_default(),
        by_subagent: experiment.door == Door::Subagent,
        patience_ms: if rig.drive.detaches(&call.tool) { Attempt::DETACHED_MS } else { 0 },
        prepare,
        sign,
        witnesses: experiment.expectation.witnesses.clone(),
    }
}
