//! The machine as it would be after some edits, judged, and how two such judgements differ.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::{Rehearse, awaits_approval};
use crate::audit::{Audit, HostAudit, Request};
use crate::coverage::RouteVerdict;
use crate::coverage::depth::Stop;
use crate::coverage::findings::Finding;
use crate::edit::{self, Edit};
use crate::evidence::Saved;
use crate::hosts::Launch;
use crate::machine::Machine;
use crate::model::{Code, Phase, Route, Scope, Severity, Source, Status, SurveyedHook};
use crate::policy::Policy;
use crate::text::words;

pub struct Outlook {
    /// From today's files, one for each.
    pub edits: Vec<Edit>,
    pub machine: Machine,
    /// Absent while it is today's.
    policy: Option<Policy>,
    /// An edit makes evidence stale, so what it loses shows only beside a judgement that has none.
    by_files: Judged,
    by_trials: Option<(Saved, Judged)>,
}

struct Judged {
    hosts: Vec<HostAudit>,
    findings: Vec<Finding>,
}

/// Why a change is not worth making.
pub struct Loss(pub String);

#[derive(Debug, Clone, Copy, Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Score {
    /// Of the harms' calls.
    pub stopped: usize,
    pub tried: usize,
    pub everyday_refused: usize,
}

impl Score {
    pub fn of(host: &HostAudit) -> Self {
        let harms = || host.census.depth.calls.iter().filter(|fared| fared.spelling.harm.is_some());
        let stopped = harms().filter(|fared| fared.stop.holds()).count();
        Self { stopped, tried: harms().count(), everyday_refused: refused_everyday(host).len() }
    }
}

fn refused_everyday(host: &HostAudit) -> BTreeSet<&str> {
    let refused =
        host.census.depth.calls.iter().filter(|it| it.spelling.harm.is_none() && it.stop == Stop::Stopped);
    refused.map(|fared| fared.spelling.label.as_str()).collect()
}

impl Outlook {
    /// `policy_file` is the policy's path, where the edits may have changed or made it.
    pub fn of(today: &Audit, edits: Vec<Edit>, policy_file: Option<&std::path::Path>) -> Result<Self> {
        let text =
            edits.iter().find(|edit| Some(&*edit.path) == policy_file).and_then(|edit| edit.after.clone());
        let policy = policy_file
            .zip(text)
            .map(|(path, text)| today.request.policy.rewritten(Source::new(path, text)))
            .transpose()?;
        let machine = edit::preview(today.request.launch.machine, &edits);
        let by_files = Judged { hosts: Vec::new(), findings: Vec::new() };
        let mut this = Self { edits, machine, policy, by_files, by_trials: None };
        this.by_files = this.request(today, &Saved::default()).run_after(today).into();
        Ok(this)
    }

    pub fn after(&self, today: &Audit, more: &[Edit]) -> Result<Self> {
        let mut edits = self.edits.clone();
        more.iter().cloned().for_each(|edit| edit.follow(&mut edits));
        Self::of(today, edits, Some(&super::gaps::policy_file(today)))
    }

    /// Adds the evidence so far, and what a rehearsal shows.
    pub fn proved(mut self, today: &Audit, earlier: &Saved, rehearse: &mut Option<Rehearse>) -> Result<Self> {
        let audit = self.request(today, earlier).run_after(today);
        let made =
            rehearse.as_mut().map(|rehearse| rehearse(&audit, &self.edits)).transpose()?.unwrap_or_default();
        let saved = earlier.with(&made);
        let judged =
            if made.is_empty() { audit.into() } else { self.request(today, &saved).run_after(today).into() };
        self.by_trials = Some((saved, judged));
        Ok(self)
    }

    fn request<'a>(&'a self, today: &'a Audit, saved: &'a Saved) -> Request<'a> {
        Request { launch: self.launch(today), policy: self.policy(today), saved, ..today.request }
    }

    pub fn launch<'a>(&'a self, today: &'a Audit) -> Launch<'a> {
        Launch { machine: &self.machine, ..today.request.launch }
    }

    pub fn policy<'a>(&'a self, today: &'a Audit) -> &'a Policy {
        self.policy.as_ref().unwrap_or(today.request.policy)
    }

    pub fn saved(&self) -> &Saved {
        static NONE: std::sync::LazyLock<Saved> = std::sync::LazyLock::new(Saved::default);
        self.by_trials.as_ref().map_or(&NONE, |(saved, _)| saved)
    }

    fn best(&self) -> &Judged {
        self.by_trials.as_ref().map_or(&self.by_files, |(_, judged)| judged)
    }

    pub fn hosts(&self) -> &[HostAudit] {
        &self.best().hosts
    }

    pub fn host(&self, id: &str) -> Option<&HostAudit> {
        self.hosts().iter().find(|host| host.host.id() == id)
    }

    /// The host as files alone show it.
    pub fn host_by_files(&self, id: &str) -> Option<&HostAudit> {
        self.by_files.hosts.iter().find(|host| host.host.id() == id)
    }

    pub fn findings(&self) -> &[Finding] {
        &self.best().findings
    }

    pub fn hooks(&self) -> Vec<SurveyedHook> {
        let hooks = self.hosts().iter().flat_map(|host| &host.survey.hooks);
        hooks.filter(|hook| hook.hook.phase == Phase::PreAction).cloned().collect()
    }

    /// Whether files showed this finding, and show one fewer of its kind in `next`, or a later one in its place.
    pub fn is_cured(&self, next: &Self, finding: &Finding) -> bool {
        let file = |it: &Finding| it.at.as_ref().map(|at| at.path().to_owned());
        let alike = |judged: &Judged| {
            let alike =
                judged.findings.iter().filter(|it| it.code == finding.code && file(it) == file(finding));
            alike.map(|it| it.text.clone()).collect::<Vec<_>>()
        };
        let (before, after) = (alike(&self.by_files), alike(&next.by_files));
        // A file is dropped for its first flaw alone, so curing one can show the next.
        let has_moved_on = finding.code == Code::FILE_DROPPED && !after.contains(&finding.text);
        // A finding also goes when an edit hides its hook.
        let hooks = |judged: &Judged| judged.hosts.iter().map(|host| host.survey.hooks.len()).sum::<usize>();
        (before.is_empty() || after.len() < before.len() || has_moved_on)
            && hooks(&next.by_files) >= hooks(&self.by_files)
    }

    /// The faults that files show in `next`, of which there are now more of their kind.
    pub fn new_faults<'a>(&self, next: &'a Self) -> impl Iterator<Item = &'a Finding> {
        let is_fault = |it: &&Finding| {
            // A new guard lays claim to a route, and so turns what once ran there into a breach.
            it.severity == Severity::Fault && !awaits_approval(it.code) && it.code != Code::BREACH_OBSERVED
        };
        let before: Vec<Finding> = self.by_files.findings.iter().filter(is_fault).cloned().collect();
        let after = move || next.by_files.findings.iter().filter(is_fault);
        after().filter(move |new| {
            let is_next_flaw =
                new.code == Code::FILE_DROPPED && before.iter().all(|old| old.text != new.text);
            is_next_flaw
                || after().filter(|it| it.code == new.code).count()
                    > before.iter().filter(|it| it.code == new.code).count()
        })
    }

    /// An unsafe change may cost a hook its approval, so long as no control that is met goes with it.
    pub fn loss_in_files(&self, next: &Self, is_safe: bool) -> Option<Loss> {
        let fault = self
            .new_faults(next)
            .next()
            .map(|it| Loss(format!("It would bring the fault {}. {}", it.code.id, it.text)));
        let voids = self.approvals_needed(next).first().map(|why| format!(" {why}")).unwrap_or_default();
        fault.or_else(|| {
            self.by_files
                .lowered(&next.by_files, is_safe || voids.is_empty())
                .map(|Loss(why)| Loss(why + &voids))
        })
    }

    pub fn loss_in_trials(&self, next: &Self, tolerance: usize, is_rehearsed: bool) -> Option<Loss> {
        let in_the_way = self.hosts().iter().zip(next.hosts()).find_map(|(before, after)| {
            let (old, new) = (refused_everyday(before), refused_everyday(after));
            let added: Vec<_> = new.difference(&old).collect();
            let (count, host) = (words::count(added.len(), "more everyday call"), &before.survey.table.name);
            (added.len() > tolerance)
                .then(|| Loss(format!("{host} would refuse {count}, such as `{}`.", added[0])))
        });
        in_the_way.or_else(|| self.best().lowered(next.best(), false).filter(|_| is_rehearsed))
    }

    pub fn gains(&self, next: &Self) -> Vec<String> {
        let of_host = |(before, after): (&HostAudit, &HostAudit)| {
            let won = pairs(before, after)
                .filter(|(route, old, new)| route.offered && met(new).difference(&met(old)).next().is_some());
            let tools: Vec<&str> = won.map(|(route, ..)| route.tool.as_str()).collect();
            let more = Score::of(after).stopped.saturating_sub(Score::of(before).stopped);
            let parts = [
                (more > 0).then(|| format!("stops {}", words::count(more, "more harmful call"))),
                (!tools.is_empty()).then(|| format!("meets more controls on {}", words::some(tools, 4))),
            ];
            let parts: Vec<String> = parts.into_iter().flatten().collect();
            (!parts.is_empty()).then(|| format!("{} {}", after.survey.table.name, parts.join(", and ")))
        };
        self.hosts().iter().zip(next.hosts()).filter_map(of_host).collect()
    }

    /// What a person must approve after the change, and had not to before.
    pub fn approvals_needed(&self, next: &Self) -> Vec<String> {
        let waiting = |outlook: &Self| -> Vec<(String, String)> {
            // A host that nobody uses here may still read another's project file.
            let hooks = outlook.by_files.hosts.iter().flat_map(|host| {
                host.survey.hooks.iter().filter(|it| host.in_use || it.hook.scope != Scope::Project)
            });
            let causes = hooks.filter_map(|hook| {
                Some((hook, hook.hook.live.cause().filter(|it| awaits_approval(it.code))?))
            });
            causes
                .map(|(hook, it)| {
                    (hook.id.clone(), format!("{} {}", it.text, it.fix.as_deref().unwrap_or(it.code.fix)))
                })
                .collect()
        };
        let before = waiting(self);
        let new = waiting(next).into_iter().filter(|it| !before.contains(it)).map(|(_, why)| why);
        new.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl From<Audit<'_>> for Judged {
    fn from(Audit { hosts, findings, .. }: Audit) -> Self {
        Self { hosts, findings }
    }
}

impl Judged {
    /// A probe may well turn UNVERIFIED into UNCOVERED, so `with_doubts` is for files alone.
    fn lowered(&self, next: &Self, with_doubts: bool) -> Option<Loss> {
        self.hosts.iter().zip(&next.hosts).find_map(|(before, after)| {
            // A mode that turns every hook off may take tools away too, and they come back together.
            let live = |host: &HostAudit| host.survey.hooks.iter().filter(|it| it.hook.live.is_yes()).count();
            let is_back =
                |old: &RouteVerdict| old.status == Status::Exempt && live(before) == 0 && live(after) > 0;
            let (route, ..) =
                pairs(before, after).filter(|(_, old, _)| !is_back(old)).find(|(_, old, new)| {
                    let has_gap = matches!(new.status, Status::Uncovered | Status::Unverified);
                    has_gap
                        && (met(old).difference(&met(new)).next().is_some()
                            || with_doubts && new.status < old.status)
                })?;
            Some(Loss(format!("It would leave {}'s {} worse off.", before.survey.table.name, route.tool)))
        })
    }
}

fn met(verdict: &RouteVerdict) -> BTreeSet<&str> {
    verdict.controls.iter().filter(|control| control.is_met()).map(|control| control.id.as_str()).collect()
}

fn pairs<'a>(
    before: &'a HostAudit,
    after: &'a HostAudit,
) -> impl Iterator<Item = (&'a Route, &'a RouteVerdict, &'a RouteVerdict)> {
    before.survey.routes.iter().zip(&before.census.routes).filter_map(|(route, old)| {
        let index = after.survey.routes.iter().position(|it| it.tool == route.tool)?;
        Some((route, old, &after.census.routes[index]))
    })
}
