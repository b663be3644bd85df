//! What the trials of the later phases rest on, and which of them still hold.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::{Boundaries, Observation, Saved};
use crate::machine::sha256;
use crate::model::{Dated, Handler, Kind, LaterTrials, Level, Limit, Phase, PhaseTrial, Sample, Term};

impl Boundaries<'_> {
    /// A module may handle any phase, whichever census takes it for.
    pub fn term(&self, phase: Phase) -> Term {
        let (policy, now) = (self.terms.policy, self.terms.now);
        let hooks = self.survey.hooks.iter().enumerate();
        let own = hooks
            .filter(|(_, it)| it.hook.phase == phase || matches!(it.hook.handler, Handler::Module { .. }));
        let hooks = own.map(|(index, it)| {
            let causes = it.hook.live.cause().into_iter().chain(it.limits().map(Limit::cause));
            (&it.id, self.of_hook(index), causes.map(|cause| cause.code.id).collect::<Vec<_>>())
        });
        let required = policy.required_later().filter(|(own, _)| *own == phase);
        let canaries: Vec<_> = required.map(|(_, control)| policy.phase_canaries(phase, control)).collect();
        Term {
            rests_on: sha256(json!([hooks.collect::<Vec<_>>(), canaries]).to_string())[..32].to_owned(),
            expires: now.saturating_add(policy.evidence_lifetime()).unwrap_or(now),
        }
    }

    /// A phase has no row of its own, so its trials go with a row that the probe has, or else the shell's.
    pub fn record_later(&self, made: &mut Vec<Observation>, trials: Vec<PhaseTrial>, samples: Vec<Sample>) {
        let is_ours = |seen: &Observation| seen.host == self.survey.table.id;
        if trials.is_empty() && samples.is_empty() {
            return;
        }
        if !made.iter().any(is_ours) {
            let shell = self.survey.routes.iter().find(|route| route.kind == Kind::Shell);
            made.extend(shell.map(|route| Observation::begin(self, route, Level::Host)));
        }
        if let Some(seen) = made.iter_mut().find(|seen| is_ours(seen)) {
            seen.observed.phases.extend(trials);
            seen.observed.samples.extend(samples);
        }
    }
}

impl Saved {
    pub fn later(&self, boundaries: &Boundaries) -> LaterTrials {
        let (survey, mut today) = (boundaries.survey, HashMap::new());
        let mut staleness =
            |phase, term: &Term| match today.entry(phase).or_insert_with(|| boundaries.term(phase)) {
                now if now.rests_on != term.rests_on => Some("its hooks or its canaries changed".to_owned()),
                _ => (boundaries.terms.now >= term.expires)
                    .then(|| format!("it expired on {}", term.expires.strftime("%F"))),
            };
        let (mut later, mut sampled) = (LaterTrials::default(), HashSet::new());
        for seen in self.of_host(&survey.table.id) {
            let dated = |trial: &PhaseTrial| Dated {
                stale: staleness(trial.phase, &trial.term),
                trial: trial.clone(),
            };
            later.trials.extend(seen.observed.phases.iter().map(dated));
            for sample in seen.observed.samples.iter().filter(|sample| sampled.insert(&sample.hook)) {
                let hook = survey.hooks.iter().find(|hook| hook.id == sample.hook);
                let holds = hook.is_some_and(|hook| staleness(hook.hook.phase, &sample.term).is_none());
                later.samples.extend(holds.then(|| sample.clone()));
            }
        }
        later
    }
}
