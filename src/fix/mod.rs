//! `census fix`: tries each repair and remedy on a preview of the machine, and keeps those that help.

mod gaps;
mod outlook;
mod repairs;
mod rules;
mod sandbox;

use std::path::Path;

use anyhow::Result;
pub use outlook::Score;
use outlook::{Loss, Outlook};
pub use sandbox::SANDBOX;

use crate::audit::{Audit, HostAudit};
use crate::edit::Edit;
use crate::evidence::Observation;
use crate::model::{Code, SurveyedHook};

/// What `--only` calls the changes that close gaps, beside the codes of findings.
pub const GAP_CODES: [&str; 4] = [gaps::GUARD, gaps::RULES, gaps::EGRESS, SANDBOX];

const WIRINGS_REHEARSED: usize = 2;

pub struct Options<'a> {
    /// The codes to work on. Empty: all.
    pub only: &'a [String],
    /// Files in the home folder may change too.
    pub in_home: bool,
    pub domains: &'a [String],
    /// The user has named the hosts, so each counts as in use.
    pub hosts_named: bool,
    /// How a hook's command is to name census.
    pub census: &'a str,
}

/// Probes an audit's hooks in a view that holds these edits.
pub type Rehearse<'a> = &'a mut dyn FnMut(&Audit, &[Edit]) -> Result<Vec<Observation>>;

#[derive(Default)]
pub struct Change {
    pub code: String,
    pub what: String,
    pub is_safe: bool,
    pub hosts: Vec<&'static str>,
    /// From the files as the changes before it leave them.
    pub edits: Vec<Edit>,
    pub closes: Vec<String>,
    /// The approvals that must be given afterwards.
    pub approvals: Vec<String>,
}

pub struct Dropped {
    pub code: String,
    pub what: String,
    pub why: String,
}

#[derive(Default)]
pub struct Plan {
    /// The safe ones first, so that they can be written alone.
    pub changes: Vec<Change>,
    pub dropped: Vec<Dropped>,
    /// What is left for the user to do or decide.
    pub advice: Vec<String>,
    /// For each host: today, and after every change.
    pub scores: Vec<(&'static str, Score, Score)>,
    /// The pre-action hooks that a rehearsal of it would run.
    pub hooks: Vec<SurveyedHook>,
}

impl Plan {
    /// One edit for each file.
    pub fn edits(&self, with_unsafe: bool) -> Vec<Edit> {
        let mut all = Vec::new();
        let chosen = self.changes.iter().filter(|change| change.is_safe || with_unsafe);
        chosen.flat_map(|change| change.edits.clone()).for_each(|edit| edit.follow(&mut all));
        all
    }
}

struct Planner<'a, 'r> {
    today: &'a Audit<'a>,
    options: &'a Options<'a>,
    rehearse: Option<Rehearse<'r>>,
    /// After the changes so far.
    now: Outlook,
    plan: Plan,
}

pub fn plan(today: &Audit, options: &Options, mut rehearse: Option<Rehearse>) -> Result<Plan> {
    let now = Outlook::of(today, Vec::new(), None)?.proved(today, today.request.saved, &mut rehearse)?;
    let plan = Plan { hooks: now.hooks(), ..Plan::default() };
    let mut planner = Planner { today, options, rehearse, now, plan };
    let before: Vec<(&str, Score)> = planner.focus().map(|host| (host.host.id(), Score::of(host))).collect();
    planner.repair(true)?;
    planner.repair(false)?;
    planner.close_gaps(&before.iter().map(|(id, _)| *id).collect::<Vec<_>>())?;
    let Planner { now, mut plan, .. } = planner;
    plan.scores =
        before.into_iter().filter_map(|(id, before)| Some((id, before, Score::of(now.host(id)?)))).collect();
    plan.hooks.extend(now.hooks());
    Ok(plan)
}

impl Planner<'_, '_> {
    /// The hosts whose gaps are closed: those in use, or else those that the user has set up, or else all.
    fn focus(&self) -> impl Iterator<Item = &HostAudit> {
        let machine = self.today.request.launch.machine;
        let rank = move |host: &HostAudit| match self.options.hosts_named || host.in_use {
            true => 2,
            false => u8::from(host.host.signs(machine).iter().any(|sign| machine.exists(sign))),
        };
        let best = self.now.hosts().iter().map(rank).max();
        self.now.hosts().iter().filter(move |host| Some(rank(host)) == best)
    }

    fn wants(&self, code: &str) -> bool {
        self.options.only.is_empty() || self.options.only.iter().any(|only| only == code)
    }

    fn may_write(&self, path: &Path) -> bool {
        let launch = self.today.request.launch;
        let real = launch.machine.real(path).unwrap_or_else(|| path.to_owned());
        real.starts_with(launch.machine.repository(launch.project))
            || self.options.in_home && path.starts_with(launch.machine.home())
    }

    fn drop_change(&mut self, change: Change, why: String) {
        if !self.plan.dropped.iter().any(|known| (&known.what, &known.why) == (&change.what, &why)) {
            self.plan.dropped.push(Dropped { code: change.code, what: change.what, why });
        }
    }

    /// Whether running the hooks again could show what files and the earlier rehearsals do not. Rules
    /// are judged from files unless a hook can undo them, and one guard answers alike behind every adapter.
    fn can_show_more(&self, change: &Change) -> bool {
        let wired = self.plan.changes.iter().filter(|earlier| earlier.code == gaps::GUARD).count();
        match change.code.as_str() {
            gaps::RULES | gaps::EGRESS => self.now.hooks().iter().any(|hook| !hook.may_sway.is_empty()),
            gaps::GUARD => wired < WIRINGS_REHEARSED,
            _ => true,
        }
    }

    /// Takes a change, which leads to `next`, unless files or a rehearsal show a loss by it.
    /// `tolerance` is how many more everyday calls it may refuse.
    fn weigh(
        &mut self,
        mut change: Change,
        next: Outlook,
        tolerance: usize,
        must_gain: bool,
    ) -> Result<bool> {
        if let Some(Loss(why)) = self.now.loss_in_files(&next, change.is_safe) {
            self.drop_change(change, why);
            return Ok(false);
        }
        let mut unasked = None;
        let rehearse = if self.can_show_more(&change) { &mut self.rehearse } else { &mut unasked };
        let is_rehearsed = rehearse.is_some();
        let next = next.proved(self.today, self.now.saved(), rehearse)?;
        let gains = self.now.gains(&next);
        change.approvals = self.now.approvals_needed(&next);
        let is_shown = is_rehearsed && change.approvals.is_empty();
        let is_idle = must_gain && is_shown && gains.is_empty();
        let loss = self.now.loss_in_trials(&next, tolerance, is_rehearsed);
        if let Some(Loss(why)) = loss.or(is_idle.then(|| Loss("It stops nothing more.".to_owned()))) {
            self.drop_change(change, why);
            return Ok(false);
        }
        change.closes.extend(gains);
        change.is_safe &= self.plan.changes.iter().all(|earlier| earlier.is_safe);
        self.plan.changes.push(change);
        self.now = next;
        Ok(true)
    }
}

/// Findings that a person's approval ends, and that census never ends for them.
fn awaits_approval(code: Code) -> bool {
    [Code::HOOK_UNAPPROVED, Code::FOLDER_UNTRUSTED, Code::START_DEPENDENT].contains(&code)
}
