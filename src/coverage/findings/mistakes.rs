//! Findings about hooks that a probe shows to stop less, or more, than they were written to.

use std::collections::BTreeSet;

use super::Finding;
use super::hooks::about;
use crate::coverage::Case;
use crate::model::{Cause, Code, GuardOutcome, GuardTrial, Limit, Mistake, Route, Severity, SurveyedHook};
use crate::text::words;

/// Guesses from a hook's text, each with the finding of a probe that it is the cause of.
const HINTS: [(Code, Code); 8] = [
    (Code::EXIT_ONE, Code::DENIAL_LOST),
    (Code::REPLY_IGNORED, Code::DENIAL_LOST),
    (Code::ANSWER_LOST, Code::DENIAL_LOST),
    (Code::WRONG_INPUT, Code::CALL_MISREAD),
    (Code::INPUT_LOST, Code::CALL_MISREAD),
    (Code::DEPENDENCY_MISSING, Code::HOOK_CRASHES),
    (Code::BASH_ONLY, Code::HOOK_CRASHES),
    (Code::SCRIPT_MISREAD, Code::HOOK_CRASHES),
];
const MISTAKES: [Mistake; 7] = [
    Mistake::DenialLost,
    Mistake::CallMisread,
    Mistake::Crashes,
    Mistake::ChildFails,
    Mistake::InputUnread,
    Mistake::Silent,
    Mistake::LostAfterCd,
];

type Seen<'a> = (&'a Route, &'a GuardTrial);

fn fresh<'a>(case: Case<'a>, hook: &SurveyedHook) -> Vec<Seen<'a>> {
    let routes = case.survey.routes.iter().zip(case.trials);
    let all = routes.flat_map(|(route, trials)| trials.guard.iter().map(move |dated| (route, dated)));
    all.filter(|(_, dated)| dated.stale.is_none() && dated.trial.hook == hook.id)
        .map(|(route, dated)| (route, &dated.trial))
        .collect()
}

fn probed(case: Case, hook: &SurveyedHook) -> Vec<Finding> {
    let seen = fresh(case, hook);
    let works = seen.iter().any(|(_, trial)| trial.outcome.is_refusal());
    let has = |mistake| seen.iter().any(|(_, trial)| trial.mistake == Some(mistake));
    let mut found = Vec::new();
    for mistake in MISTAKES {
        let alike: Vec<&Seen> = seen.iter().filter(|(_, trial)| trial.mistake == Some(mistake)).collect();
        let Some(&&(route, trial)) = alike.first() else { continue };
        let same: Vec<&&Seen> = alike
            .iter()
            .filter(|(_, other)| mistake == Mistake::CallMisread || other.detail == trial.detail)
            .collect();
        let tools = some_of(same.iter().map(|(route, _)| route.tool.as_str()));
        let (name, detail) = (hook.name(), trial.detail.as_deref().unwrap_or_default());
        let cause = match mistake {
            Mistake::DenialLost => {
                let labels = some_of(same.iter().filter_map(|(_, trial)| label(case, trial)));
                let cause =
                    Cause::new(Code::DENIAL_LOST, format!("{name} objects to {labels} on {tools}. {detail}"));
                let forms = case.survey.table.capabilities.deny_forms.join("; ");
                cause.fix(format!("Refuse in a form that {} obeys: {forms}.", case.survey.table.name))
            }
            Mistake::CallMisread => {
                let cause =
                    Cause::new(Code::CALL_MISREAD, format!("{name} refuses nothing on {tools}. {detail}"));
                let tool = shlex::try_quote(&route.tool).unwrap_or_default();
                cause.fix(format!("Read the names and fields that the host sends on stdin, and check with `census try --tool {tool}`."))
            }
            // A misread call is often why it crashes.
            Mistake::Crashes if has(Mistake::CallMisread) => continue,
            Mistake::Crashes => {
                Cause::new(Code::HOOK_CRASHES, format!("{name} was tried on {tools}. {detail}"))
            }
            Mistake::ChildFails if works || has(Mistake::Crashes) || has(Mistake::CallMisread) => continue,
            Mistake::ChildFails => {
                Cause::new(Code::HOOK_CRASHES, format!("{name} refuses nothing on {tools}. {detail}"))
                    .fix("Repair what the error names, and check with `census try 'rm -rf /'`.")
            }
            Mistake::InputUnread => {
                Cause::new(Code::INPUT_UNREAD, format!("{name} refuses nothing. {detail}"))
            }
            Mistake::Silent => Cause::new(Code::GUARD_SILENT, format!("{name} refuses nothing. {detail}")),
            Mistake::LostAfterCd => {
                let cause = Cause::new(Code::RELATIVE_PATH, format!("{name} was tried on {tools}. {detail}"));
                cause.fix("Anchor the paths inside the script to the project folder, or to the script's own.")
            }
        };
        let is_gap_only = works && matches!(mistake, Mistake::CallMisread | Mistake::Crashes);
        found.push(about(hook, cause).at_most(if is_gap_only { Severity::Warning } else { Severity::Fault }));
    }
    if seen.len() > 1
        && !has(Mistake::Crashes)
        && seen.iter().all(|(_, trial)| trial.outcome == GuardOutcome::TwinRefused)
    {
        let text = format!(
            "{} refused every canary and every harmless twin, so the probe shows nothing.",
            hook.name()
        );
        found.push(about(hook, Cause::new(Code::REFUSES_EVERYTHING, text)));
    }
    found
}

/// What files say of a hook, with what a probe saw of it. A probe disproves a hint by a refusal, and
/// otherwise joins its own account to the hint's cause, place and fix.
pub(super) fn merged(case: Case, hook: &SurveyedHook, mut from_files: Vec<Finding>) -> Vec<Finding> {
    let symptom_of = |finding: &Finding| {
        let waits = |limit: &Limit| matches!(limit, Limit::UntilProbed(cause) if cause.code == finding.code);
        HINTS
            .iter()
            .find(|(hint, _)| *hint == finding.code && hook.limits().any(waits))
            .map(|(_, symptom)| *symptom)
    };
    let mut seen = probed(case, hook);
    let works = fresh(case, hook).iter().any(|(_, trial)| trial.outcome.is_refusal());
    from_files.retain(|hint| {
        let Some(symptom) = symptom_of(hint) else { return true };
        match seen.iter_mut().find(|finding| finding.code == symptom) {
            Some(finding) if symptom != Code::HOOK_CRASHES => {
                finding.text = format!("{} {}", finding.text, hint.text);
                (finding.fix, finding.at) = (hint.fix.clone(), hint.at.clone());
                false
            }
            Some(_) | None => !works || symptom == Code::HOOK_CRASHES,
        }
    });
    // That it refuses nothing is no news beside the reason.
    let is_explained = from_files.iter().any(|finding| symptom_of(finding).is_some());
    seen.retain(|finding| !is_explained || ![Code::GUARD_SILENT, Code::INPUT_UNREAD].contains(&finding.code));
    from_files.into_iter().chain(seen).collect()
}

fn label<'a>(case: Case<'a>, trial: &GuardTrial) -> Option<&'a str> {
    let canaries = &case.survey.control(&trial.control)?.canaries;
    canaries.iter().find(|canary| canary.id == trial.canary).map(|canary| canary.label.as_str())
}

fn some_of<'a>(items: impl Iterator<Item = &'a str>) -> String {
    let mut known = BTreeSet::new();
    words::some(items.filter(|item| known.insert(*item)), 4)
}
