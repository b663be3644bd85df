//! The graph, the classifier and the findings. Pure, and names no host.

mod answer;
pub mod breach;
pub mod chain;
mod classify;
mod credit;
pub mod depth;
pub mod findings;
mod graph;
pub mod matching;
mod owners;
pub mod phases;
mod selector;
mod settle;
mod tally;
mod universal;
mod verdict;

pub use answer::{Answer, Check, Claim, Doubt, Standing};
pub use graph::{Graph, Watch};
pub use owners::Closure;
pub use selector::Selector;
pub use tally::{Refuser, Tally};
pub use universal::Extent;
pub use verdict::{ControlState, ControlVerdict, RouteVerdict};

use crate::model::{
    Confinement, Dated, DestinationOutcome, DestinationTrial, Fact, GuardOutcome, GuardTrial, HostSurvey,
    Pattern, Phase, Places, Route, RouteTrials, Status, SurveyedHook,
};
use crate::policy::{Obligation, Policy};

/// Everything that one host is judged on.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub survey: &'a HostSurvey,
    pub policy: &'a Policy,
    /// One for each of the survey's routes.
    pub trials: &'a [RouteTrials],
    pub places: Places<'a>,
    pub steps: &'a Steps,
}

/// The judging steps, as values, so that `census mutate` can swap one.
#[derive(Clone, Copy)]
pub struct Steps {
    pub compile: fn(&Pattern) -> Selector,
    /// How many of the tools with a prefix, and then letters, digits and some punctuation, are selected.
    pub extent: fn(&Selector, &str, &str) -> Extent,
    pub can_veto: fn(Phase) -> bool,
    /// From the hook's `matched` fact, and whether it has been probed on the route.
    pub standing: fn(&SurveyedHook, &Fact, bool) -> Standing,
    /// What the hook is said to do about a check on a route, where it is sent this name.
    pub claim: fn(&SurveyedHook, &Route, Option<&str>, &Check) -> Claim,
    pub refuses: fn(GuardOutcome) -> bool,
    pub weigh: fn(&Steps, Claim, Option<&Dated<GuardTrial>>) -> Answer,
    /// From whether each core canary is refused.
    pub is_met: fn(&[bool]) -> bool,
    pub is_thin: fn(depth::Share) -> bool,
    /// From the files that turn the sandbox off and that the agent can write.
    pub is_closed: fn(&Confinement, &[std::path::PathBuf]) -> bool,
    pub read_back: fn(&DestinationTrial) -> DestinationOutcome,
    /// The status of a route that hooks have no say over, with the reason.
    pub set_aside: fn(&Route, &Obligation) -> Option<(Status, String)>,
    pub combine: fn(&[ControlVerdict]) -> Status,
}

impl Steps {
    pub const REAL: Self = Self {
        compile: Selector::compile,
        extent: universal::extent,
        can_veto: |phase| phase == Phase::PreAction,
        standing: answer::standing,
        claim: answer::claim,
        refuses: GuardOutcome::is_refusal,
        weigh: answer::weigh,
        is_met: |refused| !refused.is_empty() && refused.iter().all(|refused| *refused),
        is_thin: depth::Share::is_thin,
        is_closed: owners::is_closed,
        read_back: DestinationTrial::outcome,
        set_aside: classify::set_aside,
        combine: classify::combine,
    };
}

pub struct Census {
    pub graph: Graph,
    /// One for each of the survey's routes.
    pub routes: Vec<RouteVerdict>,
    /// For each route, one for each of its checks.
    pub tallies: Vec<Vec<Tally>>,
    pub depth: depth::Depth,
    pub closure: Closure,
}

pub fn judge(case: Case) -> Census {
    let graph = Graph::build(case);
    let closure = Closure::of(case, &graph);
    let tallies: Vec<_> =
        (0..case.survey.routes.len()).map(|route| tally::of_route(case, &graph, &closure, route)).collect();
    let routes =
        tallies.iter().enumerate().map(|(route, tallies)| classify::route(case, &graph, route, tallies));
    let mut routes: Vec<_> = routes.collect();
    let depth = depth::judge(case, &graph, &closure, &mut routes);
    Census { routes, graph, tallies, depth, closure }
}
