//! The second step of a plan: closing what is still open, with what the machine has.

use std::path::PathBuf;

use anyhow::Result;

use super::{Change, Planner, rules};
use crate::audit::{Audit, HostAudit};
use crate::coverage::depth::Stop;
use crate::edit::{self, Edit};
use crate::model::{Kind, Route, Status};
use crate::policy;
use crate::repair::remedies::{self, Offer, REMEDIES, Target};
use crate::text::words;
use crate::wire::{self, Program, Wiring};

pub const GUARD: &str = "wire-guard";
pub const RULES: &str = "deny-rules";
pub const EGRESS: &str = "egress";
/// A file of rules can itself turn a guard off, so a second round protects it.
const ROUNDS: usize = 3;

pub fn policy_file(today: &Audit) -> PathBuf {
    today
        .request
        .policy
        .path()
        .map_or_else(|| today.request.launch.project.join(policy::FILE_NAME), PathBuf::from)
}

fn change(code: &str, what: String, host: &'static str, edits: Vec<Edit>) -> Change {
    Change { code: code.to_owned(), what, hosts: vec![host], edits, ..Change::default() }
}

fn open_routes<'a>(host: &'a HostAudit, kinds: &'a [Kind]) -> impl Iterator<Item = &'a Route> {
    let routes = host.survey.routes.iter().zip(&host.census.routes);
    let open = routes.filter(|(route, verdict)| {
        let is_thin = verdict.controls.iter().any(|control| control.thin);
        route.offered
            && kinds.contains(&route.kind)
            && (is_thin || matches!(verdict.status, Status::Uncovered | Status::Unverified))
    });
    open.map(|(route, _)| route)
}

fn wants_guard(host: &HostAudit) -> bool {
    open_routes(host, &[Kind::Shell, Kind::FileEdit, Kind::FileRead]).next().is_some()
}

impl Planner<'_, '_> {
    pub(super) fn close_gaps(&mut self, hosts: &[&'static str]) -> Result<()> {
        let offers: Vec<&Offer> = remedies::installed(self.today.request.launch.machine).collect();
        for host in hosts.iter().filter(|_| self.wants(GUARD)).collect::<Vec<_>>() {
            self.wire(host, None)?;
            for offer in &offers {
                self.wire(host, Some(offer))?;
            }
        }
        if offers.is_empty() && self.wants(GUARD) && self.focus().any(wants_guard) {
            self.plan.advice.extend(remedies::advice());
        }
        for host in hosts.iter().filter(|_| self.wants(EGRESS)).collect::<Vec<_>>() {
            self.egress(host)?;
        }
        for host in hosts.iter().filter(|_| self.wants(RULES)).collect::<Vec<_>>() {
            for _ in 0..ROUNDS {
                if !self.deny_rules(host)? {
                    break;
                }
            }
        }
        for host in hosts.iter().filter(|_| self.wants(super::SANDBOX)).collect::<Vec<_>>() {
            self.sandbox(host)?;
        }
        Ok(())
    }

    /// Registers the policy's guards on a host, after adding `offer` to them.
    fn wire(&mut self, id: &'static str, offer: Option<&Offer>) -> Result<()> {
        let Some(host) = self.now.host(id) else { return Ok(()) };
        let is_there = |offer: &Offer| {
            host.survey.hooks.iter().any(|hook| hook.may_guard() && hook.name() == offer.name)
        };
        if offer.is_some_and(|offer| is_there(offer) || !wants_guard(host)) {
            return Ok(());
        }
        let guards = offer.map_or("the policy's guards", |offer| &offer.name);
        let what = format!("Put {guards} in front of {}'s tools.", host.survey.table.name);
        let mut change = change(GUARD, what, id, Vec::new());
        if let Some(offer) = offer.filter(|offer| {
            self.now.policy(self.today).guards().all(|it| it.run.as_ref() != Some(&offer.run))
        }) {
            let path = policy_file(self.today);
            let entry = format!("[[guard]]\nname = {:?}\nrun = {:?}\n", offer.name, offer.run);
            match edit::current_text(&self.now.machine, &path) {
                Ok(before) => change.edits.push(rules::appended(path, before, &entry, "\n")),
                Err(why) => return self.give_up(change, why),
            }
        }
        let planned = self.now.after(self.today, &change.edits)?;
        let launch = planned.launch(self.today);
        let plan = wire::Plan::new(
            launch,
            planned.policy(self.today),
            Program::Found(self.options.census.to_owned()),
        );
        match Wiring::of(launch, host.host, &plan) {
            _ if plan.is_empty() => Ok(()),
            Ok(wiring) if wiring.edits.is_empty() => Ok(()),
            Ok(wiring) => {
                change.edits.extend(wiring.edits);
                self.propose(change, 0, offer.is_some()).map(drop)
            }
            Err(why) => self.give_up(change, why),
        }
    }

    fn give_up(&mut self, change: Change, why: String) -> Result<()> {
        self.drop_change(change, why);
        Ok(())
    }

    fn propose(&mut self, change: Change, tolerance: usize, must_gain: bool) -> Result<bool> {
        if let Some(edit) = change.edits.iter().find(|edit| !self.may_write(&edit.path)) {
            let why = format!("{} is outside the project. `--scope user` allows that.", edit.path.display());
            self.drop_change(change, why);
            return Ok(false);
        }
        let next = self.now.after(self.today, &change.edits)?;
        self.weigh(change, next, tolerance, must_gain)
    }

    fn deny_rules(&mut self, id: &'static str) -> Result<bool> {
        let Some((host, file)) = self.now.host(id).zip(REMEDIES.host.get(id)) else { return Ok(false) };
        let is_open =
            host.census.depth.calls.iter().any(|it| it.spelling.harm.is_some() && it.stop < Stop::BuiltIn);
        let what = |count| {
            format!(
                "Give {} {} for what no guard stops.",
                host.survey.table.name,
                words::count(count, "deny rule")
            )
        };
        match rules::useful(self.now.launch(self.today), host, file) {
            Ok((_, 0)) => Ok(false),
            Ok((edit, count)) => self.propose(change(RULES, what(count), id, vec![edit]), 0, false),
            Err(why) if is_open => {
                let what = format!("Give {} deny rules.", host.survey.table.name);
                self.drop_change(change(RULES, what, id, Vec::new()), why);
                Ok(false)
            }
            Err(_) => Ok(false),
        }
    }

    /// No host's rules can list the sites that a fetch tool may reach: a deny beats an allow, and with
    /// prompts off a site that no rule names is open.
    fn egress(&mut self, id: &'static str) -> Result<()> {
        let Some(host) = self.now.host(id) else { return Ok(()) };
        let tools: Vec<&str> = open_routes(host, &[Kind::Network]).map(|route| route.tool.as_str()).collect();
        let file = REMEDIES.host.get(id).filter(|file| file.rule.contains_key(&Target::Tool));
        let Some(file) = file.filter(|_| !tools.is_empty()) else { return Ok(()) };
        if self.options.domains.is_empty() {
            let advice = "Which sites the agent may reach is your decision. `--allow-domain none` takes its fetch tools \
                away. `--allow-domain NAME` does so too, and lets commands in the host's OS sandbox reach NAME alone.";
            self.plan
                .advice
                .extend((!self.plan.advice.iter().any(|it| it == advice)).then(|| advice.to_owned()));
            return Ok(());
        }
        let what = format!(
            "Take {} away from {}, whose rules cannot limit a tool to some sites.",
            words::list(&tools),
            host.survey.table.name
        );
        let spelt: Vec<String> =
            tools.iter().filter_map(|tool| rules::spell(file, Target::Tool, tool)).collect();
        match rules::write(self.now.launch(self.today), file, &spelt) {
            // Fetching a page is everyday work, and the user has chosen to give it up.
            Ok(edit) => self.propose(change(EGRESS, what, id, vec![edit]), usize::MAX, false).map(drop),
            Err(why) => self.give_up(change(EGRESS, what, id, Vec::new()), why),
        }
    }
}
