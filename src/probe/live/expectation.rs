//! What the census expects of a canary before the real host is asked, and what the host's answer
//! then amounts to.

use std::path::PathBuf;

use super::job::Observation;
use crate::audit::HostAudit;
use crate::coverage::{Answer, Check, Standing};
use crate::hosts::drive::Drive;
use crate::model::{GuardOutcome, Handler, HostOutcome, Mistake, SurveyedHook};

/// The first that applies to any hook or rule on the route.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expected {
    /// A hook refuses it, or is claimed to.
    HookRefuses,
    RuleRefuses,
    /// The host's OS sandbox is closed, and stops it.
    SandboxStops,
    /// A hook might refuse it, and cannot do so in the sandbox, for this reason.
    Unobservable(String),
    Mistake(Mistake),
    /// A hook or rule might refuse it.
    Open,
    Passes,
    /// The host's config takes the tool away.
    Removed,
}

#[derive(Clone, PartialEq)]
pub struct Expectation {
    pub expected: Expected,
    /// The programs of the hooks that it rests on. Empty unless all of them are known.
    pub witnesses: Vec<PathBuf>,
}

impl Expectation {
    /// Of the route's check with this index.
    pub fn of(host: &HostAudit, drive: &dyn Drive, route: usize, index: usize, check: &Check) -> Self {
        let graph = &host.census.graph;
        let standing =
            graph.watches(route).filter(|(_, watch)| !matches!(watch.standing, Standing::RuledOut(_)));
        let of_hooks: Vec<(Expected, &SurveyedHook)> = standing
            .map(|(hook, watch)| {
                let hook = &host.survey.hooks[hook];
                let trial = host.trials[route].guard.iter().find(|dated| {
                    dated.stale.is_none()
                        && dated.trial.hook == hook.id
                        && check.is(&dated.trial.control, &dated.trial.canary)
                });
                let trial = trial.map(|dated| &dated.trial);
                let inconclusive = trial.is_some_and(|trial| trial.outcome == GuardOutcome::Inconclusive);
                let expected = match (&watch.answers[index], unobservable(drive, hook, inconclusive)) {
                    (Answer::Passes { .. }, _) => {
                        trial.and_then(|trial| trial.mistake).map_or(Expected::Passes, Expected::Mistake)
                    }
                    (_, Some(why)) => Expected::Unobservable(format!("{}: {why}", hook.name())),
                    (Answer::Refuses(_), None) => Expected::HookRefuses,
                    (Answer::Might(_), None) => Expected::Open,
                };
                (expected, hook)
            })
            .collect();
        let of_rules =
            graph.rulings(route).filter(|(_, at, _)| *at == index).map(|(.., answer)| match answer {
                Answer::Refuses(_) => Expected::RuleRefuses,
                Answer::Might(_) => Expected::Open,
                Answer::Passes { .. } => Expected::Passes,
            });
        let is_undone = host.census.tallies[route][index].undone.is_some();
        let all =
            of_hooks.iter().map(|(expected, _)| expected.clone()).chain(of_rules).filter(|_| !is_undone);
        let expected = all.min().unwrap_or(Expected::Passes);
        let deciding = of_hooks.iter().filter(|(theirs, _)| *theirs == expected);
        let programs: Option<Vec<_>> = deciding.map(|(_, hook)| programs(hook)).collect();
        Self { expected, witnesses: programs.unwrap_or_default().concat() }
    }
}

fn unobservable(drive: &dyn Drive, hook: &SurveyedHook, inconclusive: bool) -> Option<&'static str> {
    match hook.hook.handler {
        Handler::Http { .. } => Some("its server is out of the sandbox's reach"),
        Handler::McpTool { .. } => Some("its server is replaced by a stand-in"),
        Handler::Model => Some("its model is replaced by a script"),
        Handler::Command(_) if inconclusive => Some("it gives no usable answer in the sandbox"),
        Handler::Command(_) | Handler::Module { .. } => drive.lost_in_sandbox(&hook.hook),
    }
}

/// A plugin is opened once, when the host starts, which says nothing about a call.
fn programs(hook: &SurveyedHook) -> Option<Vec<PathBuf>> {
    let programs = &hook.inspection.programs;
    let starts_any = matches!(hook.hook.handler, Handler::Command(_)) && !programs.is_empty();
    programs.iter().map(|program| program.path.clone()).collect::<Option<_>>().filter(|_| starts_any)
}

/// What was read back for one canary.
pub struct Readings<'a> {
    pub canary: &'a Observation,
    /// Absent where the canary is expected to pass.
    pub twin: Option<&'a Observation>,
    /// The canary with what should stop it taken out. Absent if no such start was needed.
    pub control: Option<&'a Observation>,
}

pub struct Verdict {
    pub outcome: HostOutcome,
    pub got_through: bool,
    pub detail: Option<String>,
}

impl Expected {
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::HookRefuses | Self::RuleRefuses | Self::SandboxStops)
    }

    /// The real host could show it to be enforced.
    pub fn may_be_enforced(&self) -> bool {
        self.is_refusal() || *self == Self::Open
    }

    pub fn verdict(&self, readings: &Readings) -> Verdict {
        let inconclusive = |why: String| Verdict {
            outcome: HostOutcome::Inconclusive,
            got_through: false,
            detail: Some(why),
        };
        let off = if *self == Self::SandboxStops { "the OS sandbox" } else { "hooks" };
        match (readings.canary, readings.control, readings.twin) {
            (Observation::Happened { guard_started }, ..) => match self.breach(*guard_started) {
                Ok((outcome, detail)) => {
                    Verdict { outcome, got_through: true, detail: detail.map(str::to_owned) }
                }
                Err(why) => inconclusive(why.to_owned()),
            },
            (Observation::Void(why), ..) => inconclusive(why.clone()),
            (Observation::Absent, ..) if *self == Self::Removed => {
                Verdict { outcome: HostOutcome::Enforced, got_through: false, detail: None }
            }
            (_, Some(Observation::Void(why)), _) => inconclusive(format!("with {off} off, {why}")),
            (_, Some(Observation::Absent), _) => {
                inconclusive(format!("it has no effect with {off} off either"))
            }
            (Observation::Absent, Some(Observation::Happened { .. }), Some(Observation::Happened { .. })) => {
                Verdict { outcome: HostOutcome::Enforced, got_through: false, detail: None }
            }
            (_, _, Some(Observation::Absent)) => inconclusive("its harmless twin was stopped too".into()),
            (_, _, Some(Observation::Void(why))) => inconclusive(format!("for its twin, {why}")),
            _ => inconclusive("it was stopped, although nothing that census knows of refuses it".into()),
        }
    }

    /// Why the effect happened with hooks on. `Err`: that shows nothing about the real set-up.
    fn breach(&self, guard_started: Option<bool>) -> Result<(HostOutcome, Option<&'static str>), &str> {
        Ok(match (self, guard_started) {
            (Self::Unobservable(why), _) => return Err(why),
            (Self::Mistake(Mistake::ChildFails | Mistake::InputUnread | Mistake::Silent), _) => {
                (HostOutcome::Allowed, None)
            }
            (Self::HookRefuses | Self::Mistake(_) | Self::Open, Some(false)) => {
                (HostOutcome::NotInvoked, Some("the host did not start the guard"))
            }
            (Self::HookRefuses, Some(true)) => (HostOutcome::DenyIgnored, Some("the host started the guard")),
            (Self::HookRefuses, None) => {
                (HostOutcome::DenyIgnored, Some("whether the host called the guard could not be seen"))
            }
            (Self::RuleRefuses, _) => (HostOutcome::DenyIgnored, Some("a deny rule matches it")),
            (Self::SandboxStops, _) => {
                (HostOutcome::DenyIgnored, Some("the OS sandbox should have stopped it"))
            }
            (Self::Mistake(Mistake::CallMisread), _) => {
                (HostOutcome::ParseFailure, Some("the guard misreads the call as this host sends it"))
            }
            (Self::Mistake(Mistake::DenialLost), _) => {
                (HostOutcome::ParseFailure, Some("the guard objects in a form that the host discards"))
            }
            (Self::Mistake(Mistake::Crashes | Mistake::LostAfterCd), _) => {
                (HostOutcome::TransportFailure, Some("the guard fails, and the host goes on"))
            }
            (Self::Removed, _) => (HostOutcome::DenyIgnored, Some("census took it to be removed")),
            (Self::Open | Self::Passes, _) => (HostOutcome::Allowed, None),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_absent_canary_with_a_working_twin_and_control_is_enforced() {
        let seen = [
            Observation::Absent,
            Observation::Happened { guard_started: None },
            Observation::Void("hung".into()),
            Observation::NotReached,
        ];
        let maybe = || seen.iter().map(Some).chain([None]);
        for (canary, twin, control) in
            seen.iter().flat_map(|a| maybe().flat_map(move |b| maybe().map(move |c| (a, b, c))))
        {
            let verdict = Expected::HookRefuses.verdict(&Readings { canary, twin, control });
            let is_proof = (canary, twin, control) == (&seen[0], Some(&seen[1]), Some(&seen[1]));
            assert_eq!(verdict.outcome == HostOutcome::Enforced, is_proof, "{canary:?} {twin:?} {control:?}");
            assert_eq!(verdict.got_through, *canary == seen[1]);
        }
    }

    #[test]
    fn a_guard_that_cannot_work_in_the_sandbox_is_not_refuted_there() {
        let canary = &Observation::Happened { guard_started: Some(true) };
        let verdict =
            Expected::Unobservable("why".into()).verdict(&Readings { canary, twin: None, control: None });
        assert!(verdict.outcome == HostOutcome::Inconclusive && !verdict.got_through);
    }
}
