//! Findings about hooks that a probe shows to stop less, or more, than they were written to.

use std::collections::BTreeSet;

use super::Finding;
use super::hooks::about;
use crate::coverage::Case;
use crate::model::{Cause, Code, GuardOutcome, GuardTrial, Limit, Mistake, Route, Severity, SurveyedHook};
use crate::text::words;

/// Guesses from a script's text, which a probe confirms in its own words or disproves.
const HINTS: [Code; 5] =
    [Code::EXIT_ONE, Code::REPLY_IGNORED, Code::WRONG_INPUT, Code::ANSWER_LOST, Code::INPUT_LOST];

type Seen<'a> = (&'a Route, &'a GuardTrial);

fn fresh<'a>(case: Case<'a>, hook: &SurveyedHook) -> Vec<Seen<'a>> {
    let routes = case.survey.routes.iter().zip(case.trials);
    let all = routes.flat_map(|(route, trials)| trials.guard.iter().map(move |dated| (route, dated)));
    all.filter(|(_, dated)| dated.stale.is_none() && dated.trial.hook == hook.id)
        .map(|(route, dated)| (route, &dated.trial))
        .collect()
}

pub(super) fn of(case: Case, hook: &SurveyedHook) -> Vec<Finding> {
    let seen = fresh(case, hook);
    let works = seen.iter().any(|(_, trial)| trial.outcome.is_refusal());
    let has = |mistake| seen.iter().any(|(_, trial)| trial.mistake == Some(mistake));
    let mut found = Vec::new();
    for mistake in [Mistake::DenialLost, Mistake::CallMisread, Mistake::Crashes, Mistake::LostAfterCd] {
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

/// Whether a finding is a hint about a hook that a probe has since seen at work.
pub(super) fn is_settled(case: Case, hook: &SurveyedHook, finding: &Finding) -> bool {
    let waits = |limit: &Limit| matches!(limit, Limit::UntilProbed(cause) if cause.code == finding.code);
    let says_more = |(_, trial): &Seen| {
        trial.outcome.is_refusal() || trial.mistake.is_some_and(|mistake| mistake != Mistake::Crashes)
    };
    HINTS.contains(&finding.code) && hook.limits().any(waits) && fresh(case, hook).iter().any(says_more)
}

fn label<'a>(case: Case<'a>, trial: &GuardTrial) -> Option<&'a str> {
    let canaries = &case.survey.control(&trial.control)?.canaries;
    canaries.iter().find(|canary| canary.id == trial.canary).map(|canary| canary.label.as_str())
}

/// "a, b, c and 2 more".
fn some_of<'a>(items: impl Iterator<Item = &'a str>) -> String {
    let mut known = BTreeSet::new();
    let mut items: Vec<String> = items.filter(|item| known.insert(*item)).map(str::to_owned).collect();
    if items.len() > 4 {
        let more = items.split_off(3).len();
        items.push(format!("{more} more"));
    }
    words::list(items)
}
