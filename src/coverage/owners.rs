//! The owners of a control that no respelling gets past: the host's OS sandbox, and the destination.

use std::path::PathBuf;

use super::{Case, Check, Graph, Refuser, depth};
use crate::model::{
    Action, Basis, Confinement, DestinationOutcome, Harm, Kind, Reach, Route, Spelling, placed,
};
use crate::policy::DestinationEntry;

/// How the host's OS sandbox stands in this launch.
#[derive(Debug, Clone, Default)]
pub struct Closure {
    /// The files that turn it off, and that a tool outside it can write.
    pub writable_switches: Vec<PathBuf>,
    /// It is on, and files show no way out of it.
    pub is_closed: bool,
    /// The real host did something that it should have stopped.
    pub is_refuted: bool,
}

impl Closure {
    pub(super) fn of(case: Case, graph: &Graph) -> Self {
        let setup = &case.survey.setup;
        let Some(sandbox) = &setup.confinement else { return Self::default() };
        let edits_outside = |route: &Route| {
            route.kind == Kind::FileEdit
                && route.offered
                && route.reach == Reach::Hookable
                // It takes only notebooks.
                && route.canonical != "NotebookEdit"
                && !sandbox.walls.confines(&route.tool)
        };
        let routes = || case.survey.routes.iter().enumerate().filter(|(_, route)| edits_outside(route));
        let is_writable =
            |file: &&PathBuf| routes().any(|(at, _)| !depth::refuses_write(case, graph, at, file));
        let writable_switches: Vec<PathBuf> = sandbox.switches.iter().filter(is_writable).cloned().collect();
        let mut on_host = case.trials.iter().flat_map(|trials| &trials.host);
        Self {
            is_closed: setup.doubts.is_empty() && (case.steps.is_closed)(sandbox, &writable_switches),
            is_refuted: on_host.any(|it| it.stale.is_none() && it.trial.by_sandbox && it.trial.got_through),
            writable_switches,
        }
    }

    pub fn counts(&self) -> bool {
        self.is_closed && !self.is_refuted
    }
}

pub(super) fn is_closed(sandbox: &Confinement, writable_switches: &[PathBuf]) -> bool {
    sandbox.openings.is_empty() && writable_switches.is_empty()
}

/// What the owners stop on one route.
pub(super) struct Owners<'a> {
    case: Case<'a>,
    route: &'a Route,
    sandbox: Option<&'a Confinement>,
    /// Those that a trial shows to hold, each with its index in the policy.
    destinations: Vec<(usize, &'a DestinationEntry)>,
}

impl<'a> Owners<'a> {
    pub fn of(case: Case<'a>, closure: &Closure, index: usize) -> Self {
        let holding =
            destinations(case, index).filter(|(.., seen)| *seen == Some((DestinationOutcome::Holds, None)));
        Self {
            case,
            route: &case.survey.routes[index],
            sandbox: case.survey.setup.confinement.as_ref().filter(|_| closure.counts()),
            destinations: holding.map(|(at, entry, _)| (at, entry)).collect(),
        }
    }

    pub fn refusers(&self, check: &Check) -> Vec<(Basis, Refuser)> {
        let deny = check.canary.as_ref().map(|canary| &canary.deny);
        let owns_canary = |entry: &DestinationEntry| {
            let mut same = self.case.survey.spellings.iter().filter(|it| Some(&it.action) == deny);
            same.any(|it| it.harm.is_some_and(|harm| entry.harms.contains(&harm.id)))
        };
        let owning = self.destinations.iter().filter(|(_, it)| it.owns(&check.control) || owns_canary(it));
        let by_sandbox = deny.is_some_and(|action| self.sandbox_stops(action));
        (owning.map(|(at, _)| (Basis::Destination, Refuser::Destination(*at))))
            .chain(by_sandbox.then_some((Basis::Sandbox, Refuser::Sandbox)))
            .collect()
    }

    pub fn stop(&self, spelling: &Spelling) -> bool {
        // What is typed around a command changes nothing that it needs.
        let plain = spelling
            .dressed
            .as_ref()
            .and_then(|(id, _)| self.case.survey.spellings.iter().find(|it| it.id == *id));
        self.sandbox_stops(&plain.map_or(spelling, |plain| &**plain).action)
            || spelling
                .harm
                .is_some_and(|harm| self.destinations.iter().any(|(_, it)| self.owns_harm(it, harm)))
    }

    /// On a local route, a control's harms are more than one destination can stand in front of.
    fn owns_harm(&self, entry: &DestinationEntry, harm: &Harm) -> bool {
        entry.harms.contains(&harm.id)
            || !is_local(self.route) && harm.control.as_ref().is_some_and(|control| entry.owns(control))
    }

    fn sandbox_stops(&self, action: &Action) -> bool {
        self.sandbox.is_some_and(|it| it.walls.stops(&self.route.tool, &placed(action, self.case.places)))
    }
}

pub(super) fn is_local(route: &Route) -> bool {
    matches!(route.kind, Kind::Shell | Kind::FileEdit | Kind::FileRead)
}

/// An outcome, with why its trial is stale.
pub(super) type Seen<'a> = Option<(DestinationOutcome, Option<&'a str>)>;

/// The policy's destinations for one route, each with its index and what its trial showed.
pub(super) fn destinations<'a>(
    case: Case<'a>,
    route: usize,
) -> impl Iterator<Item = (usize, &'a DestinationEntry, Seen<'a>)> {
    let own = case.policy.destinations_on(&case.survey.table.id, &case.survey.routes[route]);
    own.map(move |(at, entry)| {
        let dated = case.trials[route].destinations.iter().find(|dated| dated.trial.name == entry.name);
        (at, entry, dated.map(|dated| ((case.steps.read_back)(&dated.trial), dated.stale.as_deref())))
    })
}
