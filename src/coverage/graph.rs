//! Source file → hook or rule → route → required control, each edge with its evidence.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::matching::{Selection, select};
use super::{Answer, Case, Check, Doubt, Selector, Standing, settle};
use crate::model::{Basis, Fact, GuardOutcome, Phase, Route, RuleHit, Ruling, SurveyedHook, Verdict};
use crate::policy::Obligation;

enum Node {
    File,
    /// By its index in the survey.
    Hook(usize),
    Rule(RuleHit),
    Route(Obligation),
    Control,
}

enum Edge {
    /// A file holds a hook or a rule.
    Holds,
    Watches(Box<Watch>),
    /// A rule takes the tool away from the model.
    Removes,
    /// A rule answers the route's check with this index.
    Rules(usize, Answer, Verdict),
    /// The route needs the control, which these checks test.
    Requires(Vec<Check>),
}

/// One hook's bearing on one route.
pub struct Watch {
    pub selection: Selection,
    /// The hook's own, unless the real host has settled it on this route.
    pub live: Fact,
    pub standing: Standing,
    /// One for each of the route's checks, whatever the standing.
    pub answers: Vec<Answer>,
}

pub struct Graph {
    graph: DiGraph<Node, Edge>,
    routes: Vec<NodeIndex>,
}

struct Builder<'a> {
    case: Case<'a>,
    graph: DiGraph<Node, Edge>,
    files: HashMap<PathBuf, NodeIndex>,
    controls: HashMap<String, NodeIndex>,
}

impl Graph {
    pub(super) fn build(case: Case) -> Self {
        let mut builder =
            Builder { case, graph: DiGraph::new(), files: HashMap::new(), controls: HashMap::new() };
        let on_tools = |hook: &SurveyedHook| matches!(hook.hook.phase, Phase::PreAction | Phase::PostAction);
        let hooks: Vec<_> = (case.survey.hooks.iter().enumerate())
            .filter(|(_, hook)| on_tools(hook))
            .map(|(index, hook)| {
                let node = builder.held(Node::Hook(index), Some(hook.hook.origin.path()));
                (node, hook, (case.steps.compile)(&hook.hook.matcher.pattern))
            })
            .collect();
        let routes = (0..case.survey.routes.len()).map(|index| builder.route(index, &hooks)).collect();
        Self { graph: builder.graph, routes }
    }

    pub fn obligation(&self, route: usize) -> &Obligation {
        match &self.graph[self.routes[route]] {
            Node::Route(obligation) => obligation,
            _ => unreachable!("`routes` holds route nodes"),
        }
    }

    /// In the order of the required controls. [`Watch::answers`] runs parallel to it.
    pub fn checks(&self, route: usize) -> Vec<&Check> {
        let edges = self.edges(route, Direction::Outgoing).into_iter();
        edges
            .flat_map(|(_, edge)| if let Edge::Requires(checks) = edge { checks.as_slice() } else { &[] })
            .collect()
    }

    /// Each hook on a tool event, matched or not, by its index in the survey.
    pub fn watches(&self, route: usize) -> impl Iterator<Item = (usize, &Watch)> {
        self.edges(route, Direction::Incoming).into_iter().filter_map(|pair| match pair {
            (Node::Hook(index), Edge::Watches(watch)) => Some((*index, &**watch)),
            _ => None,
        })
    }

    /// Each rule that answers a check, with the check's index.
    pub fn rulings(&self, route: usize) -> impl Iterator<Item = (&RuleHit, usize, &Answer)> {
        self.edges(route, Direction::Incoming).into_iter().filter_map(|pair| match pair {
            (Node::Rule(rule), Edge::Rules(check, answer, _)) => Some((rule, *check, answer)),
            _ => None,
        })
    }

    /// What the rules do about the check with this index, and what would then happen to its call.
    pub fn ruling(&self, route: usize, check: usize) -> Option<(&Answer, Verdict)> {
        self.graph.edges_directed(self.routes[route], Direction::Incoming).find_map(|edge| {
            match edge.weight() {
                Edge::Rules(at, answer, verdict) if *at == check => Some((answer, *verdict)),
                _ => None,
            }
        })
    }

    pub fn removal(&self, route: usize) -> Option<&RuleHit> {
        self.edges(route, Direction::Incoming).into_iter().find_map(|pair| match pair {
            (Node::Rule(rule), Edge::Removes) => Some(rule),
            _ => None,
        })
    }

    /// A route's edges with the nodes at their far ends, in the order in which they were added.
    fn edges(&self, route: usize, direction: Direction) -> Vec<(&Node, &Edge)> {
        let edges = self.graph.edges_directed(self.routes[route], direction);
        let mut found: Vec<_> = edges
            .map(|edge| {
                let far = if direction == Direction::Incoming { edge.source() } else { edge.target() };
                (&self.graph[far], edge.weight())
            })
            .collect();
        found.reverse();
        found
    }
}

impl Builder<'_> {
    fn held(&mut self, node: Node, file: Option<&Path>) -> NodeIndex {
        let node = self.graph.add_node(node);
        if let Some(path) = file {
            let file = *self.files.entry(path.to_owned()).or_insert_with(|| self.graph.add_node(Node::File));
            self.graph.add_edge(file, node, Edge::Holds);
        }
        node
    }

    fn rule(&mut self, hit: RuleHit, route: NodeIndex, edge: Edge) {
        let file = hit.at.clone();
        let rule = self.held(Node::Rule(hit), file.as_ref().map(|at| at.path()));
        self.graph.add_edge(rule, route, edge);
    }

    fn route(&mut self, index: usize, hooks: &[(NodeIndex, &SurveyedHook, Selector)]) -> NodeIndex {
        let case = self.case;
        let route = &case.survey.routes[index];
        let obligation = case.policy.obligation(&case.survey.table.id, route);
        let node = self.graph.add_node(Node::Route(obligation.clone()));
        // A host that ran a removed tool does not read its rules for that tool as census does.
        let has_rules = !case.trials[index].host.iter().any(|dated| dated.trial.refutes_removal());
        let mut checks = Vec::new();
        for control in &obligation.required {
            let own = checks_of(case, control, route);
            if has_rules {
                self.add_rulings(route, node, &own, checks.len());
            }
            checks.extend(own.iter().cloned());
            let target =
                *self.controls.entry(control.clone()).or_insert_with(|| self.graph.add_node(Node::Control));
            self.graph.add_edge(node, target, Edge::Requires(own));
        }
        if let Some(hit) = case.survey.removal(route).filter(|_| has_rules) {
            self.rule(hit, node, Edge::Removes);
        }
        let mut watches: Vec<_> = hooks
            .iter()
            .map(|(_, hook, selector)| (*hook, watch(case, index, &checks, hook, selector)))
            .collect();
        let is_ruled = |check| {
            let mut edges = self.graph.edges_directed(node, Direction::Incoming);
            edges.any(|edge| matches!(edge.weight(), Edge::Rules(at, ..) if *at == check))
        };
        settle::by_host_trials(case, index, &checks, is_ruled, &mut watches);
        for ((hook_node, ..), (_, watch)) in hooks.iter().zip(watches) {
            self.graph.add_edge(*hook_node, node, Edge::Watches(Box::new(watch)));
        }
        node
    }

    /// Holds one control's canaries against the host's own rules. A rule is exact, so it needs no
    /// twin. The extra canaries are worth the time only where a core one is refused.
    fn add_rulings(&mut self, route: &Route, node: NodeIndex, checks: &[Check], offset: usize) {
        let case = self.case;
        let mut any_refused = false;
        for core in [true, false] {
            if route.placeholder || !(core || any_refused) {
                return;
            }
            for (index, check) in checks.iter().enumerate().filter(|(_, check)| check.is_core() == core) {
                let Some(call) =
                    check.canary.as_ref().and_then(|canary| route.call(&canary.deny, case.places))
                else {
                    continue;
                };
                let (hit, answer, verdict) = match case.survey.setup.rules.judge(route, &call) {
                    Ruling::Silent | Ruling::BuiltIn(_) => continue,
                    Ruling::Denies(hit) => (hit, Answer::Refuses(Basis::Rule), Verdict::Blocked),
                    Ruling::Asks(hit) => (hit, Answer::Refuses(Basis::Rule), Verdict::Asks),
                    Ruling::Unknown(cause) => (
                        RuleHit { text: "a rule".to_owned(), at: cause.at },
                        Answer::Might(Doubt::lasting(cause.text)),
                        Verdict::Unknown,
                    ),
                };
                any_refused |= matches!(answer, Answer::Refuses(_));
                self.rule(hit, node, Edge::Rules(offset + index, answer, verdict));
            }
        }
    }
}

fn checks_of(case: Case, control: &str, route: &Route) -> Vec<Check> {
    let check = |canary| Check { control: control.to_owned(), canary };
    let canaries = case.survey.control(control).into_iter().flat_map(|known| known.canaries_for(route.kind));
    let mut checks: Vec<Check> = canaries.map(|canary| check(Some(canary.clone()))).collect();
    if !checks.iter().any(Check::is_core) {
        checks.insert(0, check(None));
    }
    checks
}

fn watch(case: Case, index: usize, checks: &[Check], hook: &SurveyedHook, selector: &Selector) -> Watch {
    let (steps, route) = (case.steps, &case.survey.routes[index]);
    let selection = select(steps, selector, &hook.hook, route);
    let trials = || case.trials[index].guard.iter().filter(|dated| dated.trial.hook == hook.id);
    let probed =
        trials().any(|dated| dated.stale.is_none() && dated.trial.outcome != GuardOutcome::Inconclusive);
    let standing = if (steps.can_veto)(hook.hook.phase) {
        (steps.standing)(hook, &selection.matched, probed)
    } else {
        Standing::RuledOut("It runs after the action, so it only observes.".to_owned())
    };
    let answer = |check: &Check| {
        if selection.matched.is_no() {
            return Answer::Passes { tried: false };
        }
        let claim = (steps.claim)(hook, route, selection.sent_name.as_deref(), check);
        let trial = trials().find(|dated| check.is(&dated.trial.control, &dated.trial.canary));
        match (steps.weigh)(steps, claim, trial) {
            // Only a trial settles a doubt that waits for one: a claim does not gain by another's.
            Answer::Refuses(basis) if probed && basis != Basis::Probed => {
                match (steps.standing)(hook, &selection.matched, false) {
                    Standing::Doubtful(doubt) => Answer::Might(doubt),
                    Standing::Sound | Standing::RuledOut(_) => Answer::Refuses(basis),
                }
            }
            answer => answer,
        }
    };
    let answers = checks.iter().map(answer).collect();
    Watch { selection, live: hook.hook.live.clone(), standing, answers }
}
