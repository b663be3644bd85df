//! The pipeline: read each host, then judge what was read.

mod acceptance;
mod deeds;
mod detect;
mod hooks;
#[cfg(test)]
#[cfg(unix)]
mod judging;
mod near_misses;
mod organisation;
mod routes;
mod targets;
mod waivers;

use std::path::Path;

pub use detect::Detector;
use jiff::Timestamp;
use rayon::prelude::*;
pub use waivers::Waivers;

use crate::coverage::findings::{self, Finding};
use crate::coverage::{self, Case, Census};
use crate::evidence::{Boundaries, Boundary, Saved, Terms};
use crate::hosts::{self, Host, Launch};
use crate::inspect::harm::Recogniser;
use crate::model::{
    Deed, Hook, HostSurvey, HostTable, Inspection, Level, Places, Route, RouteTrials, Setup, Sieve,
    SurveyedHook, Usage,
};
use crate::policy::Policy;

/// The steps before judging, as values, so that `census mutate` can swap one.
#[derive(Clone, Copy)]
pub struct Steps {
    pub read: fn(&dyn Host, Launch) -> Setup,
    pub inspect: fn(Launch, &HostTable, &Hook) -> Inspection,
    /// From the routes that the config adds, the transcripts and the policy.
    pub routes: fn(&dyn Host, Vec<Route>, &Usage, &Policy) -> Vec<Route>,
    /// What changed between a saved boundary and today's, for evidence of a level.
    pub staleness: fn(&Boundary, &Boundary, Level, Timestamp) -> Option<String>,
    pub judge: coverage::Steps,
}

impl Steps {
    pub const REAL: Self = Self {
        read: |host, launch| host.read(launch),
        inspect: crate::inspect::command::inspect,
        routes: routes::assemble,
        staleness: Boundary::changes,
        judge: coverage::Steps::REAL,
    };
}

/// What to audit.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub launch: Launch<'a>,
    pub hosts: &'a [&'static dyn Host],
    pub policy: &'a Policy,
    /// Transcripts count from here.
    pub since: Option<Timestamp>,
    /// What earlier probes of this project observed.
    pub saved: &'a Saved,
    pub now: Timestamp,
    pub steps: &'a Steps,
}

pub struct Audit<'a> {
    pub request: Request<'a>,
    pub hosts: Vec<HostAudit>,
    pub findings: Vec<Finding>,
    pub waivers: Waivers<'a>,
}

pub struct HostAudit {
    pub host: &'static dyn Host,
    /// The project has its files or its sessions, or the user has given it hooks of its own.
    pub in_use: bool,
    pub survey: HostSurvey,
    /// One for each of the survey's routes.
    pub trials: Vec<RouteTrials>,
    pub census: Census,
    /// The harmful calls that real sessions made, newest first.
    pub deeds: Vec<Deed>,
    pub later: crate::model::LaterTrials,
    pub phases: Vec<coverage::phases::PhaseVerdict>,
}

impl HostAudit {
    /// The first of these hosts that a finding is about, with the first of its hooks that it bears on.
    pub fn behind<'a>(hosts: &'a [Self], finding: &Finding) -> Option<(&'a Self, Option<&'a SurveyedHook>)> {
        let host = hosts.iter().find(|audit| finding.hosts.contains(&audit.host.id()))?;
        Some((host, host.survey.hooks.iter().find(|hook| finding.hooks.contains(&hook.id))))
    }
}

impl Audit<'_> {
    /// What no result of this audit may show.
    pub fn secrets(&self) -> crate::text::redact::Secrets {
        let Launch { machine, project, args } = self.request.launch;
        let hooks = self.hosts.iter().flat_map(|host| &host.survey.hooks);
        let mut secrets = machine.secrets(project, hooks.map(|one| &one.hook.handler));
        secrets.add_command(&args.join(" "));
        secrets
    }
}

impl<'a> From<&Request<'a>> for Terms<'a> {
    fn from(&Request { launch, policy, now, steps, .. }: &Request<'a>) -> Self {
        Self { launch, policy, now, judge: &steps.judge, staleness: steps.staleness }
    }
}

impl<'a> Request<'a> {
    pub fn places(&self, table: &'static HostTable) -> Places<'a> {
        Places {
            project: self.launch.project,
            home: self.launch.machine.home(),
            hook_config: &table.hook_config,
        }
    }

    pub fn run(self) -> Audit<'a> {
        self.run_with(&|host| self.usage(host))
    }

    /// As [`Self::run`], and with every past call of each host, in one reading of the transcripts.
    pub fn run_with_past(self) -> (Audit<'a>, Vec<Vec<crate::model::PastCall>>) {
        let mut audit =
            self.run_with(&|host| host.usage(self.launch, Sieve { since: self.since, keeps: &|_, _| true }));
        let past = audit.hosts.iter_mut().map(|host| std::mem::take(&mut host.survey.usage.past)).collect();
        (audit, past)
    }

    /// Keeps only the harmful calls, so that memory does not grow with the transcripts.
    fn usage(&self, host: &dyn Host) -> Usage {
        let recogniser = Recogniser::new(host, self.launch);
        host.usage(
            self.launch,
            Sieve { since: self.since, keeps: &|tool, input| !recogniser.harms(tool, input).is_empty() },
        )
    }

    /// Audits again without reading the transcripts a second time.
    pub fn run_after(self, earlier: &Audit) -> Audit<'a> {
        self.run_with(&|host| match earlier.hosts.iter().find(|audited| audited.host.id() == host.id()) {
            Some(audited) => audited.survey.usage.clone(),
            None => self.usage(host),
        })
    }

    fn run_with(self, usage: &(dyn Fn(&dyn Host) -> Usage + Sync)) -> Audit<'a> {
        let (hosts, found): (Vec<_>, Vec<_>) =
            self.hosts.par_iter().map(|host| self.audit(*host, usage(*host))).unzip();
        let mut found: Vec<Finding> = found.into_iter().flatten().collect();
        found.extend(near_misses::find(self.launch, &hosts));
        found.extend(acceptance::findings(&self, &hosts));
        let judged: Vec<_> = hosts.iter().map(|host| (&host.survey, &host.census)).collect();
        if !judged.is_empty() {
            found.extend(findings::unused_policy(self.policy, &judged));
            found.extend(findings::agent_can_edit(self.policy, &judged, &|path| self.agent_can_write(path)));
        }
        let waivers = Waivers::new(self.policy, self.now);
        found.extend(waivers.findings(&found, &hosts));
        organisation::amend(&self, &hosts, &mut found);
        Audit { request: self, findings: findings::merged(found), hosts, waivers }
    }

    fn audit(&self, host: &'static dyn Host, usage: Usage) -> (HostAudit, Vec<Finding>) {
        let survey = self.survey(host, usage);
        let trials = self.saved.trials(&Boundaries::new(self, &survey));
        let case = Case {
            survey: &survey,
            policy: self.policy,
            trials: &trials,
            places: self.places(survey.table),
            steps: &self.steps.judge,
        };
        let mut census = coverage::judge(case);
        let deeds = deeds::find(self, &Recogniser::new(host, self.launch), &survey, &trials, &census);
        let mut found = findings::of_host(case, &census, &canonical_name);
        found.extend(coverage::breach::weigh(case, &mut census, &deeds));
        let later = self.saved.later(&Boundaries::new(self, &survey));
        let phases = coverage::phases::judge(case, &census, &later);
        found.extend(coverage::phases::findings(case, &later));
        let drift = crate::wire::drift(self.launch, host, self.policy, &survey.hooks);
        found.extend(drift.into_iter().map(|cause| Finding { hosts: vec![host.id()], ..cause.into() }));
        let in_use = Detector::new(self.launch.machine, self.launch.project).is_in_use(host, &survey);
        (HostAudit { host, in_use, survey, trials, census, deeds, later, phases }, found)
    }

    fn survey(&self, host: &'static dyn Host, mut usage: Usage) -> HostSurvey {
        let (launch, table) = (self.launch, host.table());
        let mut setup = (self.steps.read)(host, launch);
        usage.found.extend(self.saved.offered(host.id()));
        let hooks = hooks::survey(self, host, std::mem::take(&mut setup.hooks), &usage);
        let targets = targets::find(self, table, &setup, &hooks);
        HostSurvey {
            table,
            controls: targets::controls(self, table, &targets),
            spellings: crate::policy::spellings(&targets),
            version: host.version(launch.machine),
            hooks,
            routes: (self.steps.routes)(host, std::mem::take(&mut setup.routes), &usage, self.policy),
            setup,
            usage,
        }
    }

    /// The agent runs as the user, who can replace anything in the project or the home folder.
    fn agent_can_write(&self, path: &Path) -> bool {
        let Launch { machine, project, .. } = self.launch;
        let top = machine.repository(project);
        machine.exists(path) && (path.starts_with(top) || path.starts_with(machine.home()))
    }
}

/// Claude Code's name for what any host calls by this name.
fn canonical_name(name: &str) -> Option<String> {
    hosts::ALL.iter().map(|host| host.table()).find_map(|table| {
        let name = table.legacy_names.get(name).map_or(name, String::as_str);
        let goes_by = |tool: &&crate::model::ToolEntry| {
            tool.name == name
                || tool.seen.iter().flatten().any(|seen| seen.names.iter().any(|seen| seen == name))
        };
        let tool = table.tools.iter().find(goes_by)?;
        Some(tool.canonical.clone().unwrap_or_else(|| tool.name.clone()))
    })
}
