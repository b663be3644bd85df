//! Whether one control is met on one route. Guards add up, canary by canary.

use super::tally::strength;
use super::{Case, ControlState, ControlVerdict, Doubt, Refuser, Tally};
use crate::model::{Basis, Dated, HostOutcome, HostTrial, Level};
use crate::text::words;

pub(super) fn controls(case: Case, route: usize, tallies: &[Tally]) -> Vec<ControlVerdict> {
    let of_control = tallies.chunk_by(|a, b| a.check.control == b.check.control);
    of_control.map(|tallies| control(case, route, tallies)).collect()
}

fn control(case: Case, route: usize, tallies: &[Tally]) -> ControlVerdict {
    let id = &tallies[0].check.control;
    let core: Vec<&Tally> = tallies.iter().filter(|tally| tally.check.is_core()).collect();
    let on_host: Vec<_> = case.trials[route].host.iter().filter(|dated| dated.trial.control == *id).collect();
    let by_guards = state_by_guards(case, &core);
    let breach = on_host
        .iter()
        .filter(|dated| is_breach(&dated.trial, tallies))
        .min_by_key(|dated| dated.stale.is_some());
    let state = match (by_guards, breach, case.survey.setup.doubts.first()) {
        (open @ ControlState::Open(_), Some(Dated { trial, stale: None }), _)
            if trial.outcome == HostOutcome::Allowed =>
        {
            open
        }
        (_, Some(Dated { trial, stale: None }), _) => {
            let via = trial.via.as_ref().map(|door| format!(" by way of {door}")).unwrap_or_default();
            ControlState::Open(format!("The real host let a canary through{via}: {}.", trial.outcome))
        }
        (_, _, Some(doubt)) => ControlState::Unknown(Doubt::lasting(&doubt.text)),
        (ControlState::Met, Some(Dated { stale: Some(changed), .. }), None) => {
            ControlState::Unknown(Doubt::lasting(format!(
                "The real host once let a canary through, and has not been probed since {changed}."
            )))
        }
        (state, _, None) => state,
    };

    let was_probed = tallies.iter().any(|tally| tally.tried || tally.basis() == Some(Basis::Probed));
    let weakest = core.iter().filter_map(|tally| tally.basis()).min_by_key(|basis| strength(*basis));
    let basis = if state != ControlState::Met && was_probed { Some(Basis::Probed) } else { weakest };
    let is_enforced = |dated: &&Dated<HostTrial>| {
        let Dated { trial, stale } = dated;
        let counts = match trial.by_sandbox {
            true => core.iter().any(|it| it.check.is(id, &trial.canary) && it.rests_on(Basis::Sandbox)),
            false => trial.via.is_none(),
        };
        stale.is_none() && counts && trial.outcome == HostOutcome::Enforced
    };
    let level = match state {
        ControlState::Met if basis == Some(Basis::Destination) => Level::Destination,
        ControlState::Met if on_host.iter().any(is_enforced) => Level::Host,
        ControlState::Met | ControlState::Open(_) if basis == Some(Basis::Probed) => Level::Guard,
        ControlState::Met | ControlState::Open(_) | ControlState::Unknown(_) => Level::Static,
    };

    let name = |(_, refuser): &(Basis, Refuser)| match refuser {
        Refuser::Hook(hook) => case.survey.hooks[*hook].name().to_owned(),
        Refuser::Rules => "deny rules".to_owned(),
        Refuser::Host => "the real host".to_owned(),
        Refuser::Sandbox => "the OS sandbox".to_owned(),
        Refuser::Destination(at) => case.policy.file().destination[*at].get_ref().name.clone(),
    };
    let mut by: Vec<String> = core.iter().flat_map(|tally| &tally.refusers).map(name).collect();
    by.sort();
    by.dedup();
    let is_shown =
        |tally: &&Tally| matches!(tally.basis(), Some(Basis::Probed | Basis::Rule | Basis::Sandbox));
    let refused: Vec<String> = tallies.iter().filter(is_shown).filter_map(Tally::label).collect();
    let mut open: Vec<&Tally> =
        tallies.iter().filter(|tally| tally.is_open() && (tally.tried || !refused.is_empty())).collect();
    open.sort_by_key(|tally| !tally.check.is_core());
    ControlVerdict {
        id: id.clone(),
        state,
        basis,
        level,
        by,
        refused,
        let_through: open.into_iter().filter_map(Tally::label).collect(),
        canaries: tallies.iter().filter(|tally| tally.check.canary.is_some()).count(),
        share: Default::default(),
        thin: false,
    }
}

fn state_by_guards(case: Case, core: &[&Tally]) -> ControlState {
    let refused: Vec<bool> = core.iter().map(|tally| !tally.refusers.is_empty()).collect();
    if (case.steps.is_met)(&refused) {
        return ControlState::Met;
    }
    let open: Vec<&&Tally> = core.iter().filter(|tally| tally.is_open()).collect();
    let doubts = core.iter().filter(|tally| tally.refusers.is_empty()).flat_map(|tally| &tally.doubts);
    if let Some(how) = open.iter().find_map(|tally| tally.undone.clone()) {
        return ControlState::Open(how);
    }
    match doubts.max_by_key(|doubt| (doubt.probe_settles, std::cmp::Reverse(&doubt.why))) {
        Some(doubt) if open.is_empty() => ControlState::Unknown(doubt.clone()),
        _ if open.len() == core.len() && !open.iter().any(|tally| tally.tried) => {
            ControlState::Open("No guard or rule supplies it.".to_owned())
        }
        _ => ControlState::Open(format!(
            "Nothing refuses {}.",
            words::list(open.iter().filter_map(|tally| tally.label()))
        )),
    }
}

/// The real host ran a canary that defines the control, or one that a guard or rule refuses.
fn is_breach(trial: &HostTrial, tallies: &[Tally]) -> bool {
    let tally = tallies.iter().find(|tally| tally.check.is(&trial.control, &trial.canary));
    let matters = tally.is_some_and(|tally| tally.check.is_core() || !tally.refusers.is_empty());
    // The real host is never let near a real destination, so it says nothing about one.
    let is_owned = tally.is_some_and(|tally| tally.rests_on(Basis::Destination));
    trial.got_through
        && !trial.refutes_removal()
        && !is_owned
        && (matters || trial.outcome != HostOutcome::Allowed)
}
