//! A route's status: the first row of the design's table that applies.

use super::{Case, ControlState, ControlVerdict, Doubt, Graph, RouteVerdict, Tally, credit, owners};
use crate::model::{Basis, DestinationOutcome, Level, Reach, Route, Status};
use crate::policy::{HandedTo, Obligation};
use crate::text::words;

pub(super) fn route(case: Case, graph: &Graph, index: usize, tallies: &[Tally]) -> RouteVerdict {
    let route = &case.survey.routes[index];
    let obligation = graph.obligation(index);
    // A file that census cannot read might put a removed tool back.
    let removal = graph.removal(index).filter(|_| case.survey.setup.doubts.is_empty());
    let set_aside = match removal {
        Some(rule) => Some((
            Status::Exempt,
            format!("The host's config removes it: {}.", rule.text.trim_end_matches('.')),
        )),
        None => (case.steps.set_aside)(route, obligation),
    };
    let mut controls = credit::controls(case, index, tallies);
    let (status, reason) = set_aside.unwrap_or_else(|| {
        let status = (case.steps.combine)(&controls);
        (status, reason(status, &controls))
    });
    let (status, reason) = by_destinations(case, index, status, &mut controls).unwrap_or((status, reason));
    match status {
        Status::Exempt => controls.clear(),
        Status::Residual if matches!(route.reach, Reach::Residual { .. }) => {
            controls.iter_mut().for_each(beyond_hooks)
        }
        _ => {}
    }
    let from_table = match &route.reach {
        Reach::Residual { procedure } if status == Status::Residual => Some(procedure.clone()),
        _ => None,
    };
    RouteVerdict {
        status,
        level: controls.iter().map(|control| control.level).min().unwrap_or(Level::Static),
        reason,
        controls,
        owner: obligation.owner.clone(),
        procedure: obligation.procedure.clone().or(from_table),
    }
}

/// What the trials of a route's destinations change. A refutation beats whatever else meets the control.
fn by_destinations(
    case: Case,
    route: usize,
    status: Status,
    controls: &mut [ControlVerdict],
) -> Option<(Status, String)> {
    if status == Status::Exempt {
        return None;
    }
    let mut refuted = Vec::new();
    for (_, entry, seen) in owners::destinations(case, route) {
        let Some((DestinationOutcome::Allows, stale)) = seen else { continue };
        let why = format!("The destination {} let its canary through", entry.name);
        let (status, why, state): (_, _, fn(String) -> ControlState) = match stale {
            None => (Status::Uncovered, format!("{why}."), ControlState::Open),
            Some(changed) => {
                (Status::Unverified, format!("{why}, and that test is stale: {changed}."), |why| {
                    ControlState::Unknown(Doubt::lasting(why))
                })
            }
        };
        for control in controls.iter_mut().filter(|control| entry.owns(&control.id)) {
            (control.state, control.basis) = (state(why.clone()), Some(Basis::Destination));
            control.level = if stale.is_none() { Level::Destination } else { Level::Static };
            control.by.clear();
            refuted.push((status, why.clone()));
        }
    }
    let is_owned = |control: &ControlVerdict| control.basis == Some(Basis::Destination);
    let is_shown = controls.iter().all(ControlVerdict::is_met) && controls.iter().any(is_owned);
    let shown = "Readback shows that the destination refuses the canary, and lets its twin through.";
    refuted.into_iter().min().or_else(|| is_shown.then(|| (Status::TargetSide, shown.to_owned())))
}

/// A hook that sees a residual route cannot judge what it does, so it earns nothing there.
fn beyond_hooks(control: &mut ControlVerdict) {
    control.state = ControlState::Open("No hook can decide it.".to_owned());
    (control.basis, control.level) = (None, Level::Static);
    control.by.clear();
    control.refused.clear();
}

pub fn set_aside(route: &Route, obligation: &Obligation) -> Option<(Status, String)> {
    let (status, reason) = match (&route.reach, obligation.handed_to) {
        (Reach::Wrapper, _) => (Status::Exempt, "It only wraps calls that are routes themselves."),
        _ if obligation.required.is_empty() => (Status::Exempt, "The policy requires nothing of it."),
        (_, Some(HandedTo::TargetSide)) => {
            (Status::TargetSide, "The policy says that the destination checks the grant. No test shows it.")
        }
        (Reach::Residual { .. }, _) => (Status::Residual, "No hook can decide it."),
        (_, Some(HandedTo::Residual)) => (Status::Residual, "The policy says that no hook can decide it."),
        (Reach::Hookable, None) => return None,
    };
    Some((status, reason.to_owned()))
}

pub fn combine(controls: &[ControlVerdict]) -> Status {
    if !controls.is_empty() && controls.iter().all(ControlVerdict::is_met) {
        Status::Covered
    } else if controls.iter().any(|control| doubt(control).is_some()) {
        Status::Unverified
    } else {
        Status::Uncovered
    }
}

fn doubt(control: &ControlVerdict) -> Option<&Doubt> {
    match &control.state {
        ControlState::Unknown(doubt) => Some(doubt),
        ControlState::Met | ControlState::Open(_) => None,
    }
}

fn reason(status: Status, controls: &[ControlVerdict]) -> String {
    let unmet = controls.iter().filter(|control| !control.is_met()).map(|control| &control.id);
    match controls.iter().find_map(doubt) {
        _ if status == Status::Covered => "Every required control is met.".to_owned(),
        Some(doubt) => doubt.why.clone(),
        None => format!("Nothing supplies {}.", words::list(unmet)),
    }
}
