//! Findings about one hook's own facts.

use super::Finding;
use crate::model::{Basis, Cause, Code, HostSurvey, Pattern, Phase, Purpose, Severity, SurveyedHook};
use crate::policy::Policy;
use crate::text::words;

/// A finding about a hook, shown at the hook unless its cause lies elsewhere.
pub fn about(hook: &SurveyedHook, cause: Cause) -> Finding {
    let at = cause.at.clone().unwrap_or_else(|| hook.anchor().clone());
    // With these, what the hook was meant for cannot be read from its event.
    let hides_intent =
        [Code::UNKNOWN_EVENT, Code::FILE_DROPPED, Code::GUARD_OFF, Code::WRONG_MODE, Code::GUARD_TOO_LATE];
    let loudest = if hook.may_guard() || hides_intent.contains(&cause.code) {
        Severity::Fault
    } else {
        Severity::Warning
    };
    Finding { hooks: vec![hook.id.clone()], ..cause.at(at).into() }.at_most(loudest)
}

pub(super) fn of(hook: &SurveyedHook, survey: &HostSurvey, policy: &Policy) -> Vec<Finding> {
    let facts = [&hook.hook.live, &hook.inspection.installed];
    let of_matcher = match &hook.hook.matcher.pattern {
        Pattern::Never(cause) | Pattern::Unknown(cause) => {
            Some(Cause { at: cause.at.clone().or_else(|| hook.hook.matcher.origin.clone()), ..cause.clone() })
        }
        _ => None,
    };
    let mut causes: Vec<Cause> = of_matcher.into_iter().collect();
    if hook.may_guard() {
        causes.extend(facts.iter().filter_map(|fact| fact.cause()).cloned());
        causes.extend(hook.limits().map(|limit| limit.cause()).chain(hook.warnings()).cloned());
        causes.extend(failed_open(hook));
    } else {
        // How well an observer could block is of no interest. That it never runs still is.
        let stops_it = |cause: &&Cause| cause.code.severity == Severity::Fault;
        causes.extend(
            facts
                .iter()
                .filter(|fact| fact.is_no())
                .filter_map(|fact| fact.cause())
                .filter(stops_it)
                .cloned(),
        );
        // So is why something that was meant to refuse cannot.
        let explains = |cause: &&Cause| stops_it(cause) || cause.code == Code::GUARD_ABSTAINS;
        causes.extend(hook.identity.findings.iter().filter(explains).cloned());
        let limits = hook.limits().map(|limit| limit.cause()).filter(|_| hook.inspection.inert);
        causes.extend(limits.filter(|cause| cause.code == Code::EXIT_ONE).cloned());
        causes.extend(hook.hook.warnings.iter().filter(|cause| cause.code == Code::TIMEOUT_UNIT).cloned());
        causes.extend(too_late(hook, survey, policy));
    }
    causes.into_iter().map(|cause| about(hook, cause)).collect()
}

fn failed_open(hook: &SurveyedHook) -> Option<Cause> {
    let times = usize::try_from(hook.record.as_ref()?.failed_open).ok().filter(|times| *times > 0)?;
    let text =
        format!("It failed in a real session, and {} went ahead unchecked.", words::count(times, "call"));
    Some(Cause::new(Code::FAILED_OPEN, text))
}

fn too_late(hook: &SurveyedHook, survey: &HostSurvey, policy: &Policy) -> Option<Cause> {
    let Purpose::Known { name, basis: Basis::Declared, supplies } = &hook.identity.purpose else {
        return None;
    };
    let runs_earlier = |other: &SurveyedHook| other.hook.phase == Phase::PreAction && other.name() == name;
    let must_prevent = supplies.iter().flat_map(|supply| &supply.controls).any(|id| policy.is_preventive(id));
    if !must_prevent || hook.hook.phase != Phase::PostAction || survey.hooks.iter().any(runs_earlier) {
        return None;
    }
    let text = format!(
        "{} calls `{name}` under `{}`, when the action has already happened.",
        survey.table.name, hook.hook.event
    );
    let cause = Cause::new(Code::GUARD_TOO_LATE, text);
    Some(match survey.table.capabilities.pre_action.first() {
        Some(event) => cause.fix(format!("Register it under `{event}`.")),
        None => cause,
    })
}
