//! Whether the controls that come after an action, or at the end of a turn, are met. They detect, and
//! never count towards a route.

use super::findings::{Finding, about};
use super::{Case, Census, Check, Claim, Standing, matching};
use crate::model::{
    Basis, Cause, Code, Dated, Fact, Flaw, Handler, HostSurvey, Kind, LaterTrials, Level, Limit, Phase,
    PhaseOutcome, PhaseTrial, Purpose, Route, Severity, Status, SurveyedHook,
};
use crate::text::words;

#[derive(Debug, Clone)]
pub struct PhaseVerdict {
    pub phase: Phase,
    pub control: String,
    pub status: Status,
    pub level: Level,
    pub basis: Option<Basis>,
    pub reason: String,
}

/// A hook that may have a say, with the name that it is sent for the tool.
pub struct Listener<'a> {
    pub hook: &'a SurveyedHook,
    pub sent_name: String,
    matched: Fact,
}

/// The routes on which a phase is tried. A planted output must be caught on each way of reading it.
pub fn routes<'a>(survey: &'a HostSurvey, census: &Census, phase: Phase) -> Vec<&'a Route> {
    let main = |kind| census.depth.main_routes.get(&kind).copied();
    let readers = [Kind::Shell, Kind::FileRead].into_iter().filter_map(main);
    let reads_text =
        |at: &usize| census.graph.removal(*at).is_none() && !survey.routes[*at].tool.contains("image");
    let chosen: Vec<usize> = match phase {
        Phase::PostAction => readers.filter(reads_text).collect(),
        Phase::EndOfTurn | Phase::PreAction | Phase::Other => main(Kind::Shell).into_iter().collect(),
    };
    chosen.into_iter().map(|at| &survey.routes[at]).collect()
}

impl<'a> Listener<'a> {
    /// Absent if the host would not run the hook, or not for this route.
    pub fn of(steps: &super::Steps, hook: &'a SurveyedHook, phase: Phase, route: &Route) -> Option<Self> {
        let selection =
            matching::select(steps, &(steps.compile)(&hook.hook.matcher.pattern), &hook.hook, route);
        let matched =
            if phase == Phase::EndOfTurn { Fact::yes("It is about no tool.") } else { selection.matched };
        let this =
            Self { hook, sent_name: selection.sent_name.unwrap_or_else(|| route.tool.clone()), matched };
        (!matches!(this.standing(steps, false), Standing::RuledOut(_))).then_some(this)
    }

    pub fn standing(&self, steps: &super::Steps, probed: bool) -> Standing {
        (steps.standing)(self.hook, &self.matched, probed)
    }
}

/// The hooks that could meet a control of this phase on this route.
pub fn listeners<'a>(
    survey: &'a HostSurvey,
    steps: &super::Steps,
    phase: Phase,
    route: &Route,
) -> Vec<Listener<'a>> {
    let is_heard = |it: &&SurveyedHook| match &it.hook.handler {
        // Its code chooses its events, unless `census wire` wrote it.
        Handler::Module { .. } => {
            it.hook.phase == phase || it.inspection.programs.iter().all(|it| it.adapter.is_none())
        }
        _ => {
            let later = &survey.table.later;
            it.hook.phase == phase
                && (later.is_empty() || later.iter().any(|form| form.event == it.hook.event))
        }
    };
    let heard = survey.hooks.iter().filter(is_heard).filter(|hook| why_unheard(hook).is_none());
    heard.filter_map(|hook| Listener::of(steps, hook, phase, route)).collect()
}

/// The host does not wait for the hook, or starts it for some calls only.
fn why_unheard(hook: &SurveyedHook) -> Option<&Cause> {
    hook.limits()
        .map(Limit::cause)
        .find(|cause| [Code::ASYNC_HOOK, Code::HOOK_NARROWED].contains(&cause.code))
}

pub fn judge(case: Case, census: &Census, later: &LaterTrials) -> Vec<PhaseVerdict> {
    let verdict = |(phase, control): (Phase, &str)| {
        let own: Vec<_> = later
            .trials
            .iter()
            .filter(|it| (it.trial.phase, &*it.trial.control) == (phase, control))
            .collect();
        let (status, level, basis, reason) = match case.survey.table.cannot.get(&phase) {
            Some(why) => (Status::Residual, Level::Static, None, why.clone()),
            None => weigh(case, &routes(case.survey, census, phase), phase, control, &own),
        };
        PhaseVerdict { phase, control: control.to_owned(), status, level, basis, reason }
    };
    case.policy.required_later().map(verdict).collect()
}

type Weighed = (Status, Level, Option<Basis>, String);

/// The real host beats a probe of the hooks, which beats files. A miss never expires into credit.
fn weigh(
    case: Case,
    routes: &[&Route],
    phase: Phase,
    control: &str,
    trials: &[&Dated<PhaseTrial>],
) -> Weighed {
    let heard: Vec<_> =
        routes.iter().map(|route| (*route, listeners(case.survey, case.steps, phase, route))).collect();
    let newest = |level| {
        trials.iter().find(|it| it.trial.level == level && it.trial.outcome != PhaseOutcome::Inconclusive)
    };
    let unverified = |why: String| (Status::Unverified, Level::Static, None, why);
    let by_files = by_files(case, &heard, phase, control);
    let mut once_missed = None;
    for Dated { trial, stale } in [Level::Host, Level::Guard].into_iter().filter_map(newest) {
        let probed = |status| (status, trial.level, Some(Basis::Probed), trial.detail.clone());
        match (stale, trial.outcome, once_missed.clone()) {
            (None, PhaseOutcome::Caught, None) => {
                let limit =
                    case.survey.setup.doubts.first().or_else(|| standing_limit(case, &heard, control));
                return limit.map_or_else(|| probed(Status::Covered), |cause| unverified(cause.text.clone()));
            }
            (None, PhaseOutcome::Caught, Some(why)) => return unverified(why),
            (None, ..) => return probed(Status::Uncovered),
            (Some(changed), PhaseOutcome::Missed, None) => {
                once_missed =
                    Some(format!("A probe at level {} once saw it fail, and {changed}.", trial.level))
            }
            (Some(_), ..) => {}
        }
    }
    let inconclusive = trials.iter().filter(|it| it.stale.is_none());
    let mut inconclusive =
        inconclusive.filter(|it| it.trial.level == Level::Guard || by_files.0 != Status::Covered);
    match inconclusive.next().map(|it| it.trial.detail.clone()).or(once_missed) {
        Some(why) if by_files.0 != Status::Uncovered => unverified(why),
        Some(_) | None => by_files,
    }
}

/// What keeps a hook from holding at all times, such as a path that `cd` breaks. A trial does not
/// show which hook did the catching, so each that might have done it counts.
fn standing_limit<'a>(case: Case, heard: &[(&Route, Vec<Listener<'a>>)], control: &str) -> Option<&'a Cause> {
    let check = Check { control: control.to_owned(), canary: None };
    let all = heard.iter().flat_map(|(route, listeners)| listeners.iter().map(move |it| (route, it)));
    all.filter(|(route, it)| {
        !matches!((case.steps.claim)(it.hook, route, Some(&it.sent_name), &check), Claim::Lacks)
    })
    .find_map(|(_, it)| it.hook.limits().find(|limit| matches!(limit, Limit::Standing(_))))
    .map(Limit::cause)
}

fn by_files(case: Case, heard: &[(&Route, Vec<Listener>)], phase: Phase, control: &str) -> Weighed {
    let check = Check { control: control.to_owned(), canary: None };
    let of_route = |(route, listeners): &(&Route, Vec<Listener>)| {
        let weighed = listeners.iter().filter_map(|it| {
            let name = it.hook.name();
            let doubt = |why: &str| (Status::Unverified, Level::Static, None, format!("{name}: {why}"));
            let claim = (case.steps.claim)(it.hook, route, Some(&it.sent_name), &check);
            Some(match (claim, it.standing(case.steps, false), case.survey.setup.doubts.first()) {
                (Claim::Lacks, ..) | (_, Standing::RuledOut(_), _) => return None,
                (Claim::Unknown(_), ..) => doubt("No probe has shown what it catches."),
                (_, Standing::Doubtful(why), _) => doubt(&why.why),
                (_, _, Some(cause)) => doubt(&cause.text),
                (Claim::Supplies(basis), Standing::Sound, None) => {
                    (Status::Covered, Level::Static, Some(basis), format!("{name} is said to supply it."))
                }
            })
        });
        weighed.max_by_key(|(status, ..)| *status).unwrap_or_else(|| {
            let when =
                if phase == Phase::PostAction { format!("after {}", route.tool) } else { "then".to_owned() };
            let mut own = case.survey.hooks.iter().filter(|it| it.hook.phase == phase);
            let why = own
                .find_map(|it| Some(format!(" {}: {}", it.name(), why_unheard(it)?.text)))
                .unwrap_or_default();
            (
                Status::Uncovered,
                Level::Static,
                None,
                format!("No hook that could supply it answers {when}.{why}"),
            )
        })
    };
    let none = || (Status::Unverified, Level::Static, None, "There is no tool to try it with.".to_owned());
    heard.iter().map(of_route).min_by_key(|(status, ..)| *status).unwrap_or_else(none)
}

/// A flaw is a fault in a hook that is declared to protect, and otherwise a warning.
pub fn findings(case: Case, later: &LaterTrials) -> Vec<Finding> {
    let table = case.survey.table;
    let flawed = later.samples.iter().filter_map(|sample| {
        Some((case.survey.hooks.iter().find(|hook| hook.id == sample.hook)?, sample.flaw.as_ref()?))
    });
    let finding = |(hook, flaw): (&SurveyedHook, &Flaw)| {
        let lead = format!("{} was sent a sample `{}` event", hook.name(), hook.hook.event);
        let cause = match flaw {
            Flaw::Crashes(error) => {
                Cause::new(Code::OBSERVER_CRASHES, format!("{lead}, and failed: {error}."))
            }
            Flaw::Discarded(why) => {
                let forms = words::list(table.later_event(&hook.hook.event).map(|form| &form.advice));
                Cause::new(
                    Code::REPLY_DISCARDED,
                    format!("{lead}, and answered in vain: {} {why}.", table.name),
                )
                .fix(format!("Answer with {forms}."))
            }
        };
        let protects =
            matches!(&hook.identity.purpose, Purpose::Known { supplies, .. } if !supplies.is_empty());
        let severity = if protects { Severity::Fault } else { Severity::Warning };
        Finding { severity, hosts: vec![table.id.as_str()], ..about(hook, cause) }
    };
    flawed.map(finding).collect()
}
