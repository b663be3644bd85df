//! What a route's hooks and rules, together, do about one check, by what is claimed or was saved.

use std::convert::Infallible;

use super::chain::{Chain, Influence, Voice};
use super::owners::Owners;
use super::{Answer, Case, Check, Closure, Doubt, Graph, Standing, Watch};
use crate::model::{
    Basis, Call, CallOutcome, Dated, GuardOutcome, Handler, HostOutcome, HostSurvey, SurveyedHook, Sway,
    Turn, Verdict,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refuser {
    /// By its index in the survey.
    Hook(usize),
    Rules,
    /// The real host stopped the canary, and census does not know by what.
    Host,
    Sandbox,
    /// By its index in the policy.
    Destination(usize),
}

pub struct Tally {
    pub check: Check,
    /// Those whose refusal stands.
    pub refusers: Vec<(Basis, Refuser)>,
    pub doubts: Vec<Doubt>,
    /// A probe saw a hook that counts let it through.
    pub tried: bool,
    /// How a probe saw another hook undo its refusal.
    pub undone: Option<String>,
}

impl Tally {
    pub fn basis(&self) -> Option<Basis> {
        self.refusers.iter().map(|(basis, _)| *basis).max_by_key(|basis| strength(*basis))
    }

    pub fn is_refused(&self) -> bool {
        !self.refusers.is_empty()
    }

    pub fn rests_on(&self, basis: Basis) -> bool {
        self.refusers.iter().any(|(own, _)| *own == basis)
    }

    pub fn is_open(&self) -> bool {
        self.refusers.is_empty() && self.doubts.is_empty()
    }

    pub fn label(&self) -> Option<String> {
        self.check.canary.as_ref().map(|canary| canary.label.clone())
    }
}

pub fn strength(basis: Basis) -> u8 {
    match basis {
        Basis::Declared => 0,
        Basis::Catalogue => 1,
        Basis::Rule => 2,
        Basis::Sandbox => 3,
        Basis::Probed => 4,
        Basis::Destination => 5,
    }
}

/// The hooks that the host may ask about a call on this route, by their index in the survey.
pub(super) fn with_a_say<'a>(
    survey: &'a HostSurvey,
    graph: &'a Graph,
    route: usize,
) -> impl Iterator<Item = (usize, &'a Watch)> {
    graph.watches(route).filter(|(hook, watch)| {
        let (hook, turn) = (&survey.hooks[*hook], Turn::AtPrompt);
        let answers_prompts = survey.table.chain.turn(&hook.hook) == turn && !hook.live_at(turn).is_no();
        !matches!(watch.standing, Standing::RuledOut(_))
            || answers_prompts && !watch.selection.matched.is_no()
    })
}

/// One for each of the route's checks.
pub(super) fn of_route(case: Case, graph: &Graph, closure: &Closure, route: usize) -> Vec<Tally> {
    let (survey, facts) = (case.survey, &case.survey.table.chain);
    let watches: Vec<(usize, &Watch)> = with_a_say(survey, graph, route).collect();
    let chain = Chain { facts, hooks: watches.iter().map(|(hook, _)| &survey.hooks[*hook]).collect() };
    let counter = Counter { case, graph, route, watches, chain };
    let owners = Owners::of(case, closure, route);
    let tally = |(index, check): (usize, &Check)| {
        let mut tally = counter.tally(index, check);
        // No hook can undo what these stop.
        tally.refusers.extend(owners.refusers(check));
        tally
    };
    graph.checks(route).into_iter().enumerate().map(tally).collect()
}

struct Counter<'a> {
    case: Case<'a>,
    graph: &'a Graph,
    route: usize,
    /// Parallel to the chain's hooks.
    watches: Vec<(usize, &'a Watch)>,
    chain: Chain<'a>,
}

impl Counter<'_> {
    fn tally(&self, index: usize, check: &Check) -> Tally {
        let mut tally = self.each_alone(index, check);
        let trials = &self.case.trials[self.route];
        let followed = trials.calls.iter().find(|dated| check.is(&dated.trial.control, &dated.trial.canary));
        match followed {
            _ if !tally.is_refused() => {}
            Some(Dated { trial, stale: None }) => match trial.outcome {
                CallOutcome::Stands => {}
                CallOutcome::Undone => {
                    (tally.refusers, tally.doubts) = Default::default();
                    (tally.tried, tally.undone) = (true, trial.detail.clone());
                }
                CallOutcome::Unknown => {
                    tally.doubt_all(Doubt::lasting(trial.detail.as_deref().unwrap_or_default()))
                }
            },
            Some(Dated { trial, stale: Some(changed) }) if trial.outcome != CallOutcome::Stands => {
                let why = format!("Another hook undid its refusal, and that probe is stale: {changed}.");
                tally.doubt_all(Doubt::until_probed(why));
            }
            Some(_) | None => self.weigh_suspicions(index, &mut tally),
        }
        let mut on_host = trials.host.iter().filter(|dated| dated.stale.is_none()).map(|dated| &dated.trial);
        if !tally.is_refused()
            && on_host.any(|it| {
                it.via.is_none()
                    && it.outcome == HostOutcome::Enforced
                    && it.unexpected
                    && check.is(&it.control, &it.canary)
            })
        {
            tally.refusers.push((Basis::Probed, Refuser::Host));
        }
        tally
    }

    fn each_alone(&self, index: usize, check: &Check) -> Tally {
        let mut tally = Tally {
            check: check.clone(),
            refusers: Vec::new(),
            doubts: Vec::new(),
            tried: false,
            undone: None,
        };
        for (&(hook, watch), surveyed) in self.watches.iter().zip(&self.chain.hooks) {
            match (&watch.standing, &watch.answers[index]) {
                (Standing::RuledOut(_), _) => {}
                (_, Answer::Passes { tried }) => tally.tried |= tried,
                (Standing::Doubtful(doubt), _) | (Standing::Sound, Answer::Might(doubt)) => {
                    tally.doubts.push(Doubt { why: format!("{}: {}", surveyed.name(), doubt.why), ..*doubt });
                }
                (Standing::Sound, Answer::Refuses(basis)) => {
                    tally.refusers.push((*basis, Refuser::Hook(hook)))
                }
            }
        }
        match self.graph.ruling(self.route, index) {
            Some((Answer::Refuses(basis), _)) => tally.refusers.push((*basis, Refuser::Rules)),
            Some((Answer::Might(doubt), _)) => tally.doubts.push(doubt.clone()),
            Some((Answer::Passes { .. }, _)) | None => {}
        }
        tally
    }

    /// With no probe of the whole chain, a refusal counts only where no other hook might undo it.
    fn weigh_suspicions(&self, index: usize, tally: &mut Tally) {
        let voice = |at: &usize| {
            let hook = self.chain.hooks[*at];
            let refuses = tally.refusers.iter().any(|(_, who)| *who == Refuser::Hook(self.watches[*at].0));
            let verdict = match refuses {
                true if self.only_asks(hook, &tally.check) => Verdict::Asks,
                true => Verdict::Blocked,
                false => Verdict::Runs,
            };
            let might = if refuses { Vec::new() } else { hook.may_sway.clone() };
            Voice { verdict, rewritten: None, sways: Vec::new(), might }
        };
        let ruled = self.graph.ruling(self.route, index).map_or(Verdict::Runs, |(_, verdict)| verdict);
        let unseen = Call { tool: String::new(), input: serde_json::Value::Null };
        let ask = |batch: &[usize], _: &Call| Ok::<_, Infallible>(batch.iter().map(voice).collect());
        let Ok(fate) = self.chain.follow(unseen, ask, |_| ruled);
        for say in &fate.says {
            let Some(Influence { by, sway, .. }) = say.undone else { continue };
            let who = say.hook.map_or(Refuser::Rules, |at| Refuser::Hook(self.watches[at].0));
            tally.refusers.retain(|(_, refuser)| *refuser != who);
            tally.doubts.push(suspicion(self.chain.hooks[by], sway));
        }
    }

    fn only_asks(&self, hook: &SurveyedHook, check: &Check) -> bool {
        let mut trials = self.case.trials[self.route].guard.iter().map(|dated| &dated.trial);
        trials.any(|it| {
            it.hook == hook.id && it.outcome == GuardOutcome::Asked && check.is(&it.control, &it.canary)
        })
    }
}

impl Tally {
    fn doubt_all(&mut self, doubt: Doubt) {
        self.refusers.clear();
        self.doubts.push(doubt);
    }
}

fn suspicion(hook: &SurveyedHook, sway: Sway) -> Doubt {
    let probe_settles = matches!(hook.hook.handler, Handler::Command(_) | Handler::Module { .. });
    Doubt { why: format!("It is refused, but {} may {}.", hook.name(), sway.deed()), probe_settles }
}
