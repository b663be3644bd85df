//! Findings from the harms: a guard that means to stop a call, and does not.

use std::collections::BTreeSet;

use super::Finding;
use super::hooks::about;
use crate::coverage::depth::{Fared, Stop};
use crate::coverage::{Case, Census};
use crate::model::{Cause, Code, DepthTrial, Kind, Spelling, SurveyedHook};
use crate::text::words;

pub(super) fn of(case: Case, census: &Census) -> Vec<Finding> {
    let own = case.survey.hooks.iter().filter(|hook| !hook.is_product());
    own.filter_map(|hook| misread(case, census, hook)).chain(config_open_to_shell(case, census)).collect()
}

fn trials<'a>(case: Case<'a>, hook: &'a SurveyedHook) -> impl Iterator<Item = &'a DepthTrial> {
    case.trials.iter().flat_map(|trials| &trials.depth).filter(|trial| trial.hook == hook.id)
}

fn misread(case: Case, census: &Census, hook: &SurveyedHook) -> Option<Finding> {
    // A pattern that is anchored at the start loses a call behind anything, which is thin and no misreading.
    let is_lost = |trial: &DepthTrial, spelling: &Spelling| {
        let Some((plain, dressing)) = spelling.dressed.as_ref().filter(|(_, dressing)| dressing.reads) else {
            return false;
        };
        let looks_past_start = case.survey.spellings.iter().any(|other| {
            other.dressed.as_ref().is_some_and(|(theirs, it)| theirs == plain && !it.reads)
                && trial.refused.contains(&other.id)
        });
        trial.refused.contains(plain)
            && trial.passed.contains(&spelling.id)
            && (looks_past_start || dressing.is_long() && spelling.kind != Kind::Shell)
    };
    let open =
        census.depth.calls.iter().filter(|fared| fared.stop == Stop::Open).map(|fared| &fared.spelling);
    let lost: Vec<_> =
        open.filter(|spelling| trials(case, hook).any(|trial| is_lost(trial, spelling))).collect();
    let (plain, _) = lost.first()?.dressed.as_ref()?;
    let plain = case.survey.spellings.iter().find(|spelling| spelling.id == *plain)?;
    let ways: BTreeSet<&str> =
        lost.iter().filter_map(|it| Some(it.dressed.as_ref()?.1.name.as_str())).collect();
    let text = format!(
        "{} refuses `{}`, and lets such a call through {}.",
        hook.name(),
        plain.label,
        words::list(ways)
    );
    Some(about(hook, Cause::new(Code::INPUT_CUT, text)))
}

fn config_open_to_shell(case: Case, census: &Census) -> Option<Finding> {
    let first = |kind| {
        census.depth.calls.iter().find(|Fared { spelling, .. }| {
            spelling.kind == kind
                && spelling.harm.is_some_and(|harm| harm.control.as_deref() == Some("guard-tamper"))
        })
    };
    let (edit, shell) =
        first(Kind::FileEdit).zip(first(Kind::Shell)).filter(|(_, shell)| shell.stop == Stop::Open)?;
    let refuses =
        |hook: &&SurveyedHook| trials(case, hook).any(|trial| trial.refused.contains(&edit.spelling.id));
    let hook = case.survey.hooks.iter().find(refuses).filter(|_| edit.stop == Stop::Stopped)?;
    let text = format!(
        "{} keeps the edit tools from the hook config, and the shell can still run `{}`.",
        hook.name(),
        shell.spelling.label
    );
    Some(about(hook, Cause::new(Code::CONFIG_OPEN_TO_SHELL, text)))
}
