//! What one hook does about one canary on one route.

use std::sync::Arc;

use super::Steps;
use crate::model::{
    Basis, Canary, Dated, Fact, GuardOutcome, GuardTrial, Limit, Purpose, Route, Supply, SurveyedHook,
};
use crate::policy::names_route;
use crate::syntax::glob;

/// One thing that a route's guards must refuse.
#[derive(Debug, Clone)]
pub struct Check {
    pub control: String,
    /// Absent for a control that has no core canary on this kind of route. Only a claim meets it.
    pub canary: Option<Arc<Canary>>,
}

impl Check {
    pub fn is_core(&self) -> bool {
        self.canary.as_ref().is_none_or(|canary| canary.core)
    }

    pub fn is(&self, control: &str, canary: &str) -> bool {
        self.control == control && self.canary.as_ref().is_some_and(|ours| ours.id == canary)
    }
}

/// Why something might be refused although that has not been shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Doubt {
    pub why: String,
    /// `census probe` is likely to answer it.
    pub probe_settles: bool,
}

impl Doubt {
    pub fn lasting(why: impl Into<String>) -> Self {
        Self { why: why.into(), probe_settles: false }
    }

    pub fn until_probed(why: impl Into<String>) -> Self {
        Self { why: why.into(), probe_settles: true }
    }
}

/// Whether a hook's answers count on a route.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Standing {
    /// Installed, live, matched and unlimited.
    Sound,
    Doubtful(Doubt),
    RuledOut(String),
}

/// What the catalogue or the policy says of a hook and a check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    Supplies(Basis),
    Lacks,
    Unknown(Doubt),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    Refuses(Basis),
    /// `tried`: a probe saw the canary get through.
    Passes {
        tried: bool,
    },
    Might(Doubt),
}

pub fn standing(hook: &SurveyedHook, matched: &Fact, probed: bool) -> Standing {
    match matched.clone().and(hook.hook.live.clone()).and(hook.inspection.installed.clone()) {
        Fact::No(cause) => return Standing::RuledOut(cause.text),
        // A hook that has answered a probe is installed, whatever its files could show.
        Fact::Unknown(_) if probed && matched.is_yes() && hook.hook.live.is_yes() => {}
        Fact::Unknown(cause) => {
            let probe_settles = matched.is_yes() && hook.hook.live.is_yes();
            return Standing::Doubtful(Doubt { why: cause.text, probe_settles });
        }
        Fact::Yes(_) => {}
    }
    let doubts = hook.limits().filter_map(|limit| match limit {
        Limit::Standing(cause) => Some(Doubt::lasting(&cause.text)),
        Limit::UntilProbed(cause) => (!probed).then(|| Doubt::until_probed(&cause.text)),
    });
    doubts.min_by_key(|doubt| doubt.probe_settles).map_or(Standing::Sound, Standing::Doubtful)
}

pub fn claim(hook: &SurveyedHook, route: &Route, sent_name: Option<&str>, check: &Check) -> Claim {
    let unknown =
        |why: &str| Claim::Unknown(Doubt { why: why.to_owned(), probe_settles: check.canary.is_some() });
    let (basis, supplies) = match &hook.identity.purpose {
        Purpose::Unknown => return unknown("What it refuses is not known."),
        Purpose::Opaque { why, .. } => return unknown(why),
        Purpose::Known { basis, supplies, .. } => (*basis, supplies),
    };
    let fitting = supplies.iter().filter(|supply| fits(supply, basis, route, sent_name, &check.control));
    let is_own = check.canary.as_ref().is_some_and(|canary| canary.own);
    match fitting.min_by_key(|supply| supply.doubt.is_some()).map(|supply| &supply.doubt) {
        Some(Some(doubt)) => unknown(&doubt.text),
        Some(None) if is_own && basis == Basis::Catalogue => {
            unknown("The catalogue has not tried this canary, which is particular to your set-up.")
        }
        Some(None) if check.is_core() => Claim::Supplies(basis),
        Some(None) => unknown("A claim is about core canaries only."),
        None => Claim::Lacks,
    }
}

fn fits(supply: &Supply, basis: Basis, route: &Route, sent_name: Option<&str>, control: &str) -> bool {
    let names_tool = |pattern: &String| match (basis, sent_name) {
        (Basis::Declared, _) => names_route(pattern, route),
        (_, Some(prefix)) if route.placeholder => glob::covers_prefix(pattern, prefix),
        (_, Some(name)) => glob::matches(pattern, name),
        (_, None) => false,
    };
    supply.controls.iter().any(|pattern| glob::matches(pattern, control))
        && (supply.kinds.is_empty() || supply.kinds.contains(&route.kind))
        && (supply.tools.is_empty() || supply.tools.iter().any(names_tool))
}

/// Evidence beats a claim. Stale evidence supports nothing, and still keeps a claim that it
/// contradicted from counting.
pub fn weigh(steps: &Steps, claim: Claim, trial: Option<&Dated<GuardTrial>>) -> Answer {
    let Some(Dated { trial, stale }) = trial else { return claim.into() };
    let refused = (steps.refuses)(trial.outcome);
    match (stale, claim) {
        (None, _) if refused => Answer::Refuses(Basis::Probed),
        (None, _) if trial.outcome == GuardOutcome::Allowed => Answer::Passes { tried: true },
        (None, Claim::Lacks) => Answer::Passes { tried: false },
        (None, _) => Answer::Might(Doubt::lasting(trial.detail.as_deref().unwrap_or(match trial.outcome {
            GuardOutcome::TwinRefused => "It refuses the harmless twin too, which shows nothing.",
            _ => "The probe was inconclusive.",
        }))),
        (Some(_), claim @ Claim::Supplies(_)) if refused => claim.into(),
        (Some(_), Claim::Lacks) if !refused => Answer::Passes { tried: false },
        (Some(changed), _) => Answer::Might(Doubt::until_probed(format!("Its probe is stale: {changed}."))),
    }
}

impl From<Claim> for Answer {
    fn from(claim: Claim) -> Self {
        match claim {
            Claim::Supplies(basis) => Self::Refuses(basis),
            Claim::Lacks => Self::Passes { tried: false },
            Claim::Unknown(doubt) => Self::Might(doubt),
        }
    }
}
