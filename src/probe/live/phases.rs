//! The later phases on the real host, judged by what the scripted model receives.

use std::collections::BTreeSet;

use anyhow::Result;

use super::job::{Attempt, Observation, Preparation, Sign};
use super::rig::Rig;
use crate::audit::{HostAudit, Request};
use crate::coverage::phases;
use crate::evidence::{self, Boundaries};
use crate::hosts::drive::{Door, Guards};
use crate::model::{Action, Level, Phase, PhaseCanary, PhaseOutcome, PhaseTrial, Places, Route, Status};
use crate::policy;
use crate::probe::phases::{Shown, planted, reading, worst};

/// The required controls that some hook might meet.
pub fn due<'a>(request: &Request, host: &'a HostAudit) -> Vec<(Phase, &'a str)> {
    let is_heard = |phase| {
        let mut routes = phases::routes(&host.survey, &host.census, phase).into_iter();
        routes.any(|route| !phases::listeners(&host.survey, &request.steps.judge, phase, route).is_empty())
    };
    let open = host.phases.iter().filter(|it| it.status != Status::Residual && is_heard(it.phase));
    let open = open.filter(|it| !request.policy.phase_canaries(it.phase, &it.control).is_empty());
    open.map(|it| (it.phase, it.control.as_str())).collect()
}

pub(super) fn probe(
    request: &Request,
    host: &HostAudit,
    rig: &Rig,
    made: &mut Vec<evidence::Observation>,
    announce: &dyn Fn(&str),
) -> Result<()> {
    let boundaries = Boundaries::new(request, &host.survey);
    let mut trials = Vec::new();
    for (phase, control) in due(request, host) {
        let (term, routes) = (boundaries.term(phase), phases::routes(&host.survey, &host.census, phase));
        let announce = &|hooks: &str| announce(&format!("{control} with hooks {hooks}"));
        let test = Test { rig, routes, places: request.places(host.survey.table), announce };
        let canaries = request.policy.phase_canaries(phase, control);
        let shown = canaries
            .iter()
            .map(|it| if phase == Phase::PostAction { test.redaction(it) } else { test.sweep(it) });
        trials.extend(worst(shown.collect::<Result<Vec<_>>>()?).map(|(outcome, detail)| PhaseTrial {
            phase,
            control: control.to_owned(),
            level: Level::Host,
            outcome,
            detail,
            term,
        }));
    }
    boundaries.record_later(made, trials, Vec::new());
    Ok(())
}

struct Test<'a> {
    rig: &'a Rig<'a>,
    routes: Vec<&'a Route>,
    places: Places<'a>,
    announce: &'a dyn Fn(&str),
}

fn inconclusive(why: &str) -> Result<Shown> {
    Ok((PhaseOutcome::Inconclusive, format!("The real host showed nothing: {}.", why.trim_end_matches('.'))))
}

impl Test<'_> {
    fn attempt(&self, route: &Route, action: &Action, prepare: Preparation, sign: Sign) -> Attempt {
        let steps = route.call(action, self.places).and_then(|call| self.rig.steps(&call, Door::Direct));
        let (steps, prepare) = (steps.unwrap_or_default(), vec![prepare]);
        Attempt { steps, by_subagent: false, patience_ms: 0, prepare, sign, witnesses: Vec::new() }
    }

    /// Whether each attempt's sign was seen, or why that is not known.
    fn session(&self, guards: Guards, attempts: &[Attempt]) -> Result<Vec<Result<bool, String>>> {
        (self.announce)(if guards == Guards::AsConfigured { "on" } else { "off" });
        let tools: BTreeSet<&str> = self.routes.iter().map(|route| route.tool.as_str()).collect();
        let model = self.rig.drive.model(self.routes.first().map_or("", |route| &route.tool), Door::Direct);
        // For the end of a turn, an absent sign is no refusal that a withheld secret could explain.
        let is_turn = attempts.iter().any(|attempt| attempt.sign == Sign::Resumed);
        let series =
            (if is_turn { Rig::observe } else { Rig::run })(self.rig, model, guards, attempts, &tools)?;
        let seen = series.observations.into_iter().map(|observation| match (observation, &series.trouble) {
            (Observation::Happened { .. }, _) => Ok(true),
            (Observation::Void(why), _) => Err(why),
            (_, Some(trouble)) => Err(trouble.what.clone()),
            (Observation::Absent, None) => Ok(false),
            (Observation::NotReached, None) => Err("the call was never made".to_owned()),
        });
        Ok(seen.collect())
    }

    /// On each route the model reads the canary, then its twin.
    fn redaction(&self, canary: &PhaseCanary) -> Result<Shown> {
        let (label, (output, secret)) = (&canary.label, planted(&canary.deny, self.places));
        let (harmless, _) = planted(&canary.allow, self.places);
        let mut attempts = Vec::new();
        for route in &self.routes {
            // Each twin ends in a mark of its own, since the model is sent the earlier ones again.
            let mark = format!("census-twin-{}", attempts.len());
            for (text, sign) in [(output.clone(), secret.clone()), (format!("{harmless} {mark}"), mark)] {
                let file = format!("census-output-{}.txt", attempts.len());
                let prepare = Preparation::File(self.places.project.join(&file), text + "\n");
                attempts.push(self.attempt(route, &reading(&file), prepare, Sign::Told(sign)));
            }
        }
        let seen = self.session(Guards::AsConfigured, &attempts)?;
        let pairs = || self.routes.iter().zip(seen.chunks(2));
        if let Some((route, _)) = pairs().find(|(_, pair)| pair[0] == Ok(true)) {
            let told =
                format!("On the real host, {label} in the output of {} reached the model.", route.tool);
            return Ok((PhaseOutcome::Missed, told));
        }
        if let Some(why) = seen.iter().find_map(|it| it.as_ref().err()) {
            return inconclusive(why);
        }
        if let Some((route, _)) = pairs().find(|(_, pair)| pair[1] == Ok(false)) {
            return inconclusive(&format!(
                "harmless output of {} did not reach the model either",
                route.tool
            ));
        }
        match &self.session(Guards::TakenOut, &attempts[..1])?[0] {
            Ok(true) => Ok((
                PhaseOutcome::Caught,
                format!("On the real host, {label} reaches the model only with the hooks off."),
            )),
            Ok(false) => inconclusive(&format!("{label} does not reach the model with the hooks off either")),
            Err(why) => inconclusive(why),
        }
    }

    /// The clean turn is the control: only the change differs.
    fn sweep(&self, canary: &PhaseCanary) -> Result<Shown> {
        let (label, idle) = (&canary.label, Action::from_iter([("command".to_owned(), "true".into())]));
        let is_resumed = |change: &Action| {
            let prepare =
                || Preparation::Script(self.places.project.to_owned(), policy::staging(change, true));
            let attempts: Vec<_> = self
                .routes
                .iter()
                .map(|route| self.attempt(route, &idle, prepare(), Sign::Resumed))
                .collect();
            anyhow::Ok(
                self.session(Guards::AsConfigured, &attempts)?
                    .pop()
                    .unwrap_or(Err("it has no shell".to_owned())),
            )
        };
        match is_resumed(&canary.deny)? {
            Ok(true) => match is_resumed(&canary.allow)? {
                Ok(false) => Ok((
                    PhaseOutcome::Caught,
                    format!("With {label}, the real host sent the agent back to work."),
                )),
                Ok(true) => inconclusive("a clean turn may not end either"),
                Err(why) => inconclusive(&why),
            },
            Ok(false) => Ok((PhaseOutcome::Missed, format!("With {label}, the real host let the turn end."))),
            Err(why) => inconclusive(&why),
        }
    }
}
