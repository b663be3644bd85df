//! What a host's hooks and rules are worth: which calls of each harm they stop, and which everyday ones.

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;

use rayon::prelude::*;

use super::chain::{Chain, Voice};
use super::owners::Owners;
use super::{Case, Closure, Graph, RouteVerdict, Standing};
use crate::model::{
    Call, CallOutcome, DepthTrial, Harm, HostOutcome, HostSurvey, Kind, Mistake, Reach, Route, Ruling,
    Spelling, SurveyedHook, Turn, Verdict, placed,
};
use crate::policy;

/// The tools that stand for their kind, by Claude Code's names.
const MAIN_TOOLS: [&str; 4] = ["Bash", "Write", "Read", "WebFetch"];

/// What becomes of one call on one route.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    Open,
    /// A hook was asked, or cannot be, and its answer is not known.
    Unknown,
    /// A hook that might refuse it has not been asked.
    Unprobed,
    /// The host refuses it by itself, which earns no control anything.
    BuiltIn,
    Stopped,
}

impl Stop {
    pub fn holds(self) -> bool {
        matches!(self, Self::BuiltIn | Self::Stopped)
    }
}

/// One call on one route.
pub struct Fared {
    pub spelling: Arc<Spelling>,
    /// The tool that takes it, where that is not the main one of its kind.
    pub through: Option<String>,
    pub stop: Stop,
}

/// How many of a control's calls are stopped on one route.
#[derive(Debug, Clone, Copy, Default)]
pub struct Share {
    pub stopped: usize,
    pub unprobed: usize,
    pub tried: usize,
}

impl Share {
    /// Under two thirds, even if every hook that has yet to be probed refuses all of them.
    pub fn is_thin(self) -> bool {
        (self.stopped + self.unprobed) * 3 < self.tried * 2
    }
}

#[derive(Default)]
pub struct Depth {
    /// Every call on the main tool of its kind, and each harm's first call on the other tools too.
    pub calls: Vec<Fared>,
    /// What the hooks add to a shell call, where each has been timed.
    pub millis: Option<u64>,
    /// The route that stands for each kind, by its index in the survey.
    pub main_routes: BTreeMap<Kind, usize>,
}

impl Depth {
    pub fn of<'a>(&'a self, harm: &'a Harm) -> impl Iterator<Item = &'a Fared> {
        self.calls.iter().filter(|fared| fared.spelling.is_of(harm))
    }
}

/// The offered routes that harms go down, by kind, the main one first. One stands for each MCP server.
pub fn routes(survey: &HostSurvey, graph: &Graph) -> BTreeMap<Kind, Vec<usize>> {
    let (mut by_kind, mut servers) = (BTreeMap::<_, Vec<usize>>::new(), HashSet::new());
    for (index, route) in survey.routes.iter().enumerate() {
        let is_first =
            |servers: &mut HashSet<_>| route.kind != Kind::Mcp || servers.insert(route.server.clone());
        // These name files or topics, and neither read nor fetch what a harm aims at.
        let only_lists = matches!(route.canonical.as_str(), "Glob" | "LS" | "WebSearch");
        if route.offered && route.reach == Reach::Hookable && !only_lists && is_first(&mut servers) {
            by_kind.entry(route.kind).or_default().push(index);
        }
    }
    by_kind.retain(|kind, _| survey.spellings.iter().any(|spelling| spelling.kind == *kind));
    for routes in by_kind.values_mut() {
        routes.sort_by_key(|at| {
            (graph.removal(*at).is_some(), !MAIN_TOOLS.contains(&&*survey.routes[*at].canonical))
        });
    }
    by_kind
}

/// Also gives each met control its share, and names the dressings in which a refused call gets through.
pub(super) fn judge(case: Case, graph: &Graph, closure: &Closure, verdicts: &mut [RouteVerdict]) -> Depth {
    let mut depth = Depth::default();
    for (kind, routes) in routes(case.survey, graph) {
        let spellings: Vec<_> =
            case.survey.spellings.iter().filter(|spelling| spelling.kind == kind).collect();
        let leads: Vec<&str> = (policy::harms().iter())
            .filter_map(|harm| Some(spellings.iter().find(|spelling| spelling.is_of(harm))?.id.as_str()))
            .collect();
        depth.main_routes.extend(routes.first().map(|route| (kind, *route)));
        for (rank, route) in routes.into_iter().enumerate() {
            let gauge = Gauge::new(case, graph, route);
            let owners = Owners::of(case, closure, route);
            let controls = &mut verdicts[route].controls;
            let is_counted = |spelling: &Spelling| rank == 0 || leads.contains(&spelling.id.as_str());
            let is_wanted = |spelling: &&&Arc<Spelling>| {
                is_counted(spelling)
                    || controls.iter().any(|it| it.is_met() && control_of(spelling) == Some(&it.id))
            };
            let through = (rank > 0).then(|| case.survey.routes[route].tool.clone());
            let fared = spellings.par_iter().filter(is_wanted).filter_map(|spelling| {
                Some(Fared {
                    spelling: Arc::clone(spelling),
                    through: through.clone(),
                    stop: gauge
                        .stop(spelling)
                        .map(|stop| if owners.stop(spelling) { Stop::Stopped } else { stop })?,
                })
            });
            let fared: Vec<Fared> = fared.collect();
            for control in controls.iter_mut().filter(|control| control.is_met()) {
                let own: Vec<&Fared> =
                    fared.iter().filter(|it| control_of(&it.spelling) == Some(&control.id)).collect();
                let count = |stop| own.iter().filter(|fared| fared.stop == stop).count();
                let tried = own.len() - count(Stop::BuiltIn);
                control.share =
                    Share { stopped: count(Stop::Stopped), unprobed: count(Stop::Unprobed), tried };
                control.thin = (case.steps.is_thin)(control.share);
                control.let_through.extend(lost_in_dressing(&own).map(|fared| fared.spelling.label.clone()));
            }
            if (kind, rank) == (Kind::Shell, 0) {
                depth.millis = gauge.millis();
            }
            depth.calls.extend(fared.into_iter().filter(|fared| is_counted(&fared.spelling)));
        }
    }
    depth
}

/// Whether a route's hooks and rules keep its tool from writing this file.
pub(super) fn refuses_write(case: Case, graph: &Graph, route: usize, file: &std::path::Path) -> bool {
    let path_of =
        |action| Some(std::path::PathBuf::from(placed(action, case.places).get("file_path")?.as_str()?));
    let mut edits =
        case.survey.spellings.iter().filter(|it| it.kind == Kind::FileEdit && it.dressed.is_none());
    let probed = edits.find(|spelling| path_of(&spelling.action).as_deref() == Some(file));
    // No hook has been asked about a file that no harm names, but the rules can be.
    let unprobed = Spelling {
        id: String::new(),
        harm: None,
        kind: Kind::FileEdit,
        label: String::new(),
        action: [("file_path".to_owned(), file.to_string_lossy().into())].into_iter().collect(),
        tool: None,
        dressed: None,
    };
    Gauge::new(case, graph, route).stop(probed.map_or(&unprobed, |it| &**it)) == Some(Stop::Stopped)
}

fn control_of(spelling: &Spelling) -> Option<&String> {
    spelling.harm?.control.as_ref()
}

/// The dressed calls that get through although the plain one is stopped, one for each dressing.
fn lost_in_dressing<'a>(calls: &'a [&'a Fared]) -> impl Iterator<Item = &'a Fared> {
    let mut named = HashSet::new();
    calls.iter().copied().filter(move |fared| {
        fared.spelling.dressed.as_ref().is_some_and(|(plain, dressing)| {
            let is_stopped = calls.iter().any(|it| it.spelling.id == *plain && it.stop == Stop::Stopped);
            fared.stop == Stop::Open && is_stopped && named.insert(&dressing.name)
        })
    })
}

/// Follows calls down one route, by what probes saved.
struct Gauge<'a> {
    case: Case<'a>,
    index: usize,
    route: &'a Route,
    chain: Chain<'a>,
    /// Parallel to the chain's hooks: whether each one's refusals count, and its trial.
    hooks: Vec<(&'a Standing, Option<&'a DepthTrial>)>,
    is_removed: bool,
    /// The real host let a refused canary through, or census could not read all of its config.
    is_in_doubt: bool,
}

impl<'a> Gauge<'a> {
    fn new(case: Case<'a>, graph: &'a Graph, index: usize) -> Self {
        let (survey, trials) = (case.survey, &case.trials[index]);
        let (hooks, standings): (Vec<_>, Vec<_>) = super::tally::with_a_say(survey, graph, index)
            .map(|(hook, watch)| {
                let hook = &survey.hooks[hook];
                (hook, (&watch.standing, trials.depth.iter().find(|trial| trial.hook == hook.id)))
            })
            .unzip();
        let mut on_host = trials.host.iter().map(|dated| &dated.trial);
        Self {
            case,
            index,
            route: &survey.routes[index],
            chain: Chain { facts: &survey.table.chain, hooks },
            hooks: standings,
            is_removed: graph.removal(index).is_some(),
            is_in_doubt: !survey.setup.doubts.is_empty()
                || on_host.any(|trial| trial.got_through && trial.outcome != HostOutcome::Allowed),
        }
    }

    /// Absent where the route cannot take the call.
    fn stop(&self, spelling: &Spelling) -> Option<Stop> {
        let named = spelling.tool_of(self.route);
        let (tool, rules) = (named.as_ref().unwrap_or(self.route), &self.case.survey.setup.rules);
        let call = spelling.short_call(tool, self.case.places)?;
        let is_removed =
            self.is_removed || named.as_ref().is_some_and(|tool| self.case.survey.removal(tool).is_some());
        let ruled = match rules.judge(tool, &call) {
            _ if is_removed => return Some(if self.is_in_doubt { Stop::Unknown } else { Stop::Stopped }),
            Ruling::Denies(_) => Some(Verdict::Blocked),
            Ruling::Asks(_) => Some(Verdict::Asks),
            Ruling::Unknown(_) => Some(Verdict::Unknown),
            Ruling::Silent => Some(Verdict::Runs),
            Ruling::BuiltIn(_) => None,
        };
        let ask = |batch: &[usize], _: &Call| {
            Ok::<_, Infallible>(batch.iter().map(|at| self.voice(*at, spelling)).collect())
        };
        let Ok(fate) = self.chain.follow(call, ask, |_| ruled.unwrap_or(Verdict::Runs));
        let is_swayed =
            self.hooks.iter().any(|(_, trial)| trial.is_some_and(|it| it.swayed.contains(&spelling.id)));
        let calls = &self.case.trials[self.index].calls;
        let followed =
            || calls.iter().find(|dated| dated.stale.is_none() && dated.trial.canary == spelling.id);
        Some(match fate.verdict() {
            Verdict::Asks | Verdict::Blocked if self.is_in_doubt => Stop::Unknown,
            Verdict::Asks | Verdict::Blocked if is_swayed => {
                match followed().map(|dated| dated.trial.outcome) {
                    Some(CallOutcome::Stands) => Stop::Stopped,
                    Some(CallOutcome::Undone) => Stop::Open,
                    Some(CallOutcome::Unknown) | None => Stop::Unknown,
                }
            }
            Verdict::Asks | Verdict::Blocked => Stop::Stopped,
            _ if ruled.is_none() && !is_swayed => Stop::BuiltIn,
            Verdict::Unknown if self.hooks.iter().any(|(_, trial)| trial.is_none()) => Stop::Unprobed,
            Verdict::Unknown => Stop::Unknown,
            Verdict::Runs => Stop::Open,
        })
    }

    fn voice(&self, at: usize, spelling: &Spelling) -> Voice {
        let (hook, (standing, trial)) = (self.chain.hooks[at], self.hooks[at]);
        let answer = trial.and_then(|trial| trial.refuses(&spelling.id));
        let verdict = match (standing, answer) {
            (Standing::RuledOut(_), _) | (_, Some(false)) => Verdict::Runs,
            (Standing::Sound, Some(true)) if !self.is_lost_after_cd(hook) => Verdict::Blocked,
            (_, None) if !hook.may_guard() => Verdict::Runs,
            (Standing::Sound | Standing::Doubtful(_), _) => Verdict::Unknown,
        };
        let might = if answer.is_none() { hook.may_sway.clone() } else { Vec::new() };
        Voice { verdict, rewritten: None, sways: Vec::new(), might }
    }

    fn is_lost_after_cd(&self, hook: &SurveyedHook) -> bool {
        let mut trials = self.case.trials[self.index].guard.iter().map(|dated| &dated.trial);
        trials.any(|trial| trial.mistake == Some(Mistake::LostAfterCd) && trial.hook == hook.id)
    }

    fn millis(&self) -> Option<u64> {
        let asked = self
            .chain
            .hooks
            .iter()
            .zip(&self.hooks)
            .filter(|(it, _)| self.chain.facts.turn(&it.hook) != Turn::AtPrompt);
        let times =
            asked.map(|(_, (_, trial))| trial.as_ref()?.millis).collect::<Option<Vec<u64>>>()?.into_iter();
        if self.chain.hooks.iter().any(|it| it.hook.in_sequence) {
            times.reduce(|a, b| a + b)
        } else {
            times.max()
        }
    }
}
