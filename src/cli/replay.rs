//! `census replay`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use rayon::prelude::*;

use super::Exit;
use super::consent::{Consent, Running, scratch_folder};
use super::context::Context;
use super::options::{Format, Output, Target};
use super::progress::Progress;
use crate::audit::{Audit, Request};
use crate::edit::{self, Edit};
use crate::hosts::Launch;
use crate::model::SurveyedHook;
use crate::render;
use crate::replay::{self, Distinct, Fate, PastWork, Replayed};

const PATIENCE: Duration = Duration::from_secs(20);
/// How many past calls `census fix` puts to the hooks.
const FOR_A_PLAN: usize = 100;

#[derive(Args)]
pub struct ReplayArgs {
    /// Show only the calls that the guards of this git revision decide differently
    #[arg(long, value_name = "REF", conflicts_with = "root")]
    against: Option<String>,
    /// Put at most this many calls to the hooks, newest first. Rules judge all; with 0, nothing is run
    #[arg(long, value_name = "CALLS", default_value_t = 500)]
    limit: usize,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

/// One version of the guards, and the edits that make it of today's files.
type Side<'a> = (&'a Audit<'a>, &'a [Edit]);

/// How the past calls get to the hooks.
struct Hearing<'a> {
    running: &'a Running,
    context: &'a Context<'a>,
    limit: usize,
    /// Absent where it has yet to be asked for.
    consent: Option<&'a Consent>,
}

pub fn run(args: &ReplayArgs) -> Result<Exit> {
    args.running.refuse_destination()?;
    ensure!(!args.running.asks_host(), "no past call is ever made again, so there is no --level host");
    let context = args.target.context()?;
    ensure!(!context.hosts.is_empty(), "no agent host was found; name one with --host");
    let (today, past) = context.request().run_with_past();
    let calls = replay::distinct(past);
    let limit = if context.machine.why_nothing_runs().is_some() { 0 } else { args.limit };
    let hearing = Hearing { running: &args.running, context: &context, limit, consent: None };
    let mut result = match &args.against {
        Some(revision) => {
            let [now, then] = hearing.compare(&today, &replay::revision::edits(&today, revision)?, &calls)?;
            Replayed::of(&today, &calls, &now, Some(&then))
        }
        None => {
            let [now] = hearing.judge([(&today, &[])], &calls)?;
            Replayed::of(&today, &calls, &now, None)
        }
    };
    result.against.clone_from(&args.against);
    if args.output.format != Format::Text {
        result.drop_arguments();
    }
    let result = today.secrets().result(result);
    args.output.emit_text(&result, |it| render::replay::text(it, today.request.launch, limit))?;
    Ok(Exit::Done)
}

/// What a plan's edits would have refused. Without consent, only rules are asked.
pub fn past_work(
    running: &Running,
    context: &Context,
    edits: &[Edit],
    consent: Option<&Consent>,
) -> Result<Option<PastWork>> {
    let (today, past) = context.request().run_with_past();
    let mut calls = replay::distinct(past);
    calls.retain(|call| call.completed > 0);
    if calls.is_empty() || edits.is_empty() {
        return Ok(None);
    }
    let hearing = Hearing { running, context, limit: consent.map_or(0, |_| FOR_A_PLAN), consent };
    Ok(Some(PastWork::of(&today, &calls, &hearing.compare(&today, edits, &calls)?)))
}

impl Hearing<'_> {
    /// Each call's fate today, and with these edits made.
    fn compare(&self, today: &Audit, edits: &[Edit], calls: &[Distinct]) -> Result<[Vec<Fate>; 2]> {
        let machine = edit::preview(today.request.launch.machine, edits);
        let launch = Launch { machine: &machine, ..today.request.launch };
        let edited = Request { launch, ..today.request }.run_after(today);
        self.judge([(today, &[]), (&edited, edits)], calls)
    }

    fn judge<const N: usize>(&self, sides: [Side; N], calls: &[Distinct]) -> Result<[Vec<Fate>; N]> {
        let mut fates = sides.map(|_| Vec::new());
        for ((audit, _), fates) in sides.iter().zip(&mut fates) {
            *fates = calls.par_iter().map(|call| call.by_rules(audit)).collect::<Result<_, _>>()?;
        }
        let newest = (0..calls.len()).filter(|at| fates.iter().any(|fates| fates[*at].awaits_hooks));
        let newest: Vec<usize> = newest.take(self.limit).collect();
        if newest.is_empty() {
            return Ok(fates);
        }
        let hooks = sides.map(|(audit, _)| {
            let mut hooks: Vec<&SurveyedHook> =
                newest.iter().flat_map(|at| calls[*at].hooks_to_run(audit)).collect();
            hooks.sort_by_key(|hook| &hook.id);
            hooks.dedup_by_key(|hook| hook.id.clone());
            hooks
        });
        let asked;
        let consent = match self.consent {
            Some(given) => given,
            None => {
                asked = self.running.consent(self.context, &hooks.concat(), &[])?;
                &asked
            }
        };
        let (progress, patience) = (Progress::of(newest.len() * N)?, self.running.patience(PATIENCE));
        for (((audit, edits), hooks), fates) in sides.iter().zip(&hooks).zip(&mut fates) {
            let folder = scratch_folder("census-try-")?;
            let workspace =
                consent.rehearsal(self.context, audit.request.launch, hooks, folder.path(), edits)?;
            let hear = |(at, fate): (usize, &mut Fate)| {
                *fate = calls[at].by_hooks(audit, &workspace, patience)?;
                progress.step("past calls");
                anyhow::Ok(())
            };
            let due = fates
                .iter_mut()
                .enumerate()
                .filter(|(at, it)| it.awaits_hooks && newest.binary_search(at).is_ok());
            due.par_bridge().try_for_each(hear)?;
        }
        Ok(fates)
    }
}
