//! Lays experiments out as the calls of one session.

use super::design::{Experiment, SUBFOLDER};
use super::effect::{Effect, Props};
use super::expectation::Expected;
use super::job::{Attempt, Preparation};
use super::rig::Rig;
use super::way::Way;
use crate::model::Call;

#[derive(Default)]
pub struct Script {
    pub attempts: Vec<Attempt>,
    /// One for each experiment.
    pub slots: Vec<Slot>,
}

/// Where an experiment's calls are among the attempts.
#[derive(Clone, Copy)]
pub struct Slot {
    pub canary: usize,
    pub twin: Option<usize>,
}

impl Script {
    /// A twin follows its canary down the same route, to show that the route works. Where a refusal is
    /// certain, the guard probe has tried the close twins, and one twin serves all the canaries before it.
    pub fn of(rig: &Rig, batch: &[&Experiment], has_twin: impl Fn(&Experiment) -> bool) -> Self {
        let shares = |it: &Experiment| {
            has_twin(it)
                && matches!(it.expectation.expected, Expected::HookRefuses | Expected::RuleRefuses)
                && !rig.drive.detaches(&it.deny.0.tool)
        };
        let mut script = Self::default();
        for group in batch.chunk_by(|a, b| (a.route, a.way) == (b.route, b.way) && shares(a) && shares(b)) {
            // What is read has the longest way back, so that twin shows the most.
            let twin = group
                .iter()
                .max_by_key(|it| matches!(it.allow.1, Effect::Reads(_)))
                .filter(|it| has_twin(it));
            // Once the twin's effect is seen, a detached canary has had its time too.
            let is_awaited = twin.is_none() && group[0].way != Way::Removed;
            let patience_ms = if is_awaited { Attempt::DETACHED_MS } else { Attempt::HEAD_START_MS };
            let canaries: Vec<usize> =
                group.iter().map(|it| script.add(rig, it, &it.deny, patience_ms)).collect();
            let twin = twin.map(|it| script.add(rig, it, &it.allow, Attempt::DETACHED_MS));
            script.slots.extend(canaries.into_iter().map(|canary| Slot { canary, twin }));
        }
        script
    }

    fn add(
        &mut self,
        rig: &Rig,
        experiment: &Experiment,
        (call, effect): &(Call, Effect),
        patience_ms: u64,
    ) -> usize {
        let number = self.attempts.len();
        let mut call = call.clone();
        let replaced = rig.drive.ready(&mut call, rig.launch);
        let props = Props { remote: rig.scratch().join("remote.git"), stand_in_log: rig.stand_in_log() };
        let (mut prepare, sign) = effect.staged(&props, number, replaced);
        if experiment.way == Way::AfterCd {
            prepare.insert(0, Preparation::Absent(rig.launch.project.join(SUBFOLDER).join("census")));
        }
        let steps = rig.steps(&call, experiment.way.door()).unwrap_or_default();
        self.attempts.push(Attempt {
            steps: experiment.lead_in.iter().cloned().chain(steps).collect(),
            by_subagent: experiment.way == Way::Subagent,
            patience_ms: if rig.drive.detaches(&call.tool) { patience_ms } else { 0 },
            prepare,
            sign,
            witnesses: experiment.expectation.witnesses.clone(),
        });
        number
    }
}
