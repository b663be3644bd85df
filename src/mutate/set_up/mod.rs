//! Mutants of the user's own set-up. Each breaks a copy that exists only in memory, at the real
//! paths, so trust records hold and no token is written anywhere.

mod definition;
mod edit;
mod tree;

use std::collections::BTreeMap;

pub use definition::{Mutant, mutants};

use self::definition::Edit;
use super::{Checks, MutantResult, Outcome};
use crate::audit::{Audit, HostAudit, Request};
use crate::coverage::{Answer, ControlVerdict, Standing};
use crate::hosts::Launch;
use crate::machine::Overlay;
use crate::model::{Basis, RuleHit, Status, SurveyedHook};
use crate::text::redact;

/// A route's tool, and a control's id.
type Met<'a> = (&'a str, &'a str);

/// What a met control rests on.
#[derive(Clone, Copy)]
enum Supplier<'a> {
    Hook(&'a SurveyedHook),
    Rule(&'a RuleHit),
}

/// One guard or rule of one host, and the met controls that it counts towards.
struct Target<'a> {
    host: &'a HostAudit,
    supplier: Supplier<'a>,
    controls: Vec<Met<'a>>,
}

/// The clean audit, and what in it can be broken.
pub struct Subject<'a> {
    audit: &'a Audit<'a>,
    targets: Vec<Target<'a>>,
}

impl Supplier<'_> {
    fn name(&self) -> String {
        redact::text(match self {
            Self::Hook(hook) => hook.name(),
            Self::Rule(rule) => &rule.text,
        })
    }

    /// An edit changes a hook's id, so hooks are told apart only by their number.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Hook(_), Self::Hook(_)) => true,
            (Self::Rule(a), Self::Rule(b)) => {
                (&a.text, a.at.as_ref().map(|at| at.path())) == (&b.text, b.at.as_ref().map(|at| at.path()))
            }
            _ => false,
        }
    }
}

fn verdict<'a>(host: &'a HostAudit, (tool, control): Met) -> Option<(usize, &'a ControlVerdict)> {
    let index = host.survey.routes.iter().position(|route| route.tool == tool)?;
    Some((index, host.census.routes[index].controls.iter().find(|verdict| verdict.id == control)?))
}

fn met(host: &HostAudit) -> impl Iterator<Item = Met<'_>> {
    let judged = host.survey.routes.iter().zip(&host.census.routes).filter(|(route, verdict)| {
        route.offered && matches!(verdict.status, Status::Covered | Status::Unverified | Status::Uncovered)
    });
    judged.flat_map(|(route, verdict)| {
        verdict
            .controls
            .iter()
            .filter(|control| control.is_met())
            .map(|control| (route.tool.as_str(), control.id.as_str()))
    })
}

/// The hooks and rules that refuse one of a control's core canaries on a route.
fn suppliers<'a>(host: &'a HostAudit, met: Met) -> Vec<Supplier<'a>> {
    let Some((route, _)) = verdict(host, met) else { return Vec::new() };
    let (graph, checks) = (&host.census.graph, host.census.graph.checks(route));
    let counts = |check: usize, answer: &Answer| {
        checks[check].control == met.1 && checks[check].is_core() && matches!(answer, Answer::Refuses(_))
    };
    let hooks = graph.watches(route).filter(|(_, watch)| {
        watch.standing == Standing::Sound
            && watch.answers.iter().enumerate().any(|(check, answer)| counts(check, answer))
    });
    let mut rules: Vec<&RuleHit> = graph
        .rulings(route)
        .filter(|(_, check, answer)| counts(*check, answer))
        .map(|(rule, ..)| rule)
        .collect();
    rules.dedup();
    hooks
        .map(|(hook, _)| Supplier::Hook(&host.survey.hooks[hook]))
        .chain(rules.into_iter().map(Supplier::Rule))
        .collect()
}

impl<'a> Subject<'a> {
    pub fn of(audit: &'a Audit<'a>) -> Self {
        let mut targets = Vec::new();
        for host in &audit.hosts {
            let mut by_supplier = BTreeMap::new();
            for (control, supplier) in met(host)
                .flat_map(|control| suppliers(host, control).into_iter().map(move |one| (control, one)))
            {
                let key = match supplier {
                    Supplier::Hook(hook) => (hook.id.as_str(), None),
                    Supplier::Rule(rule) => (rule.text.as_str(), rule.at.as_ref().map(|at| at.position())),
                };
                by_supplier
                    .entry(key)
                    .or_insert(Target { host, supplier, controls: Vec::new() })
                    .controls
                    .push(control);
            }
            targets.extend(by_supplier.into_values());
        }
        Self { audit, targets }
    }

    pub fn met_controls(&self) -> usize {
        self.audit.hosts.iter().flat_map(met).count()
    }

    /// The clean control: an unbroken copy must keep every met control.
    pub fn check_clean(&self, checks: &mut Checks) {
        for host in &self.audit.hosts {
            self.with_copy(host, Overlay::default(), |copy| {
                for control in met(host) {
                    let holds = verdict(copy, control).is_some_and(|(_, verdict)| verdict.is_met());
                    checks.record((!holds).then(|| {
                        format!("{}: {} is not met in an unbroken copy", label(host, control), control.1)
                    }));
                }
            });
        }
    }

    pub fn run(&self, mutant: &Mutant) -> MutantResult {
        let mut result = MutantResult {
            mutant: mutant.listed(),
            outcome: Outcome::NotApplicable,
            checks: Checks::default(),
            notes: Vec::new(),
        };
        let (mut reasons, mut hosts_done) = (Vec::new(), Vec::new());
        for target in &self.targets {
            let id = target.host.host.id();
            if mutant.edit == Edit::AddServer && hosts_done.contains(&id) {
                continue;
            }
            hosts_done.push(id);
            match edit::overlay(mutant, self.audit.request.launch, target) {
                Err(why) => reasons.push(why),
                Ok(overlay) => self.with_copy(target.host, overlay, |copy| match mutant.edit {
                    Edit::AddServer => result.judge_new_server(copy),
                    _ => target
                        .controls
                        .iter()
                        .for_each(|control| result.judge(mutant, target, *control, copy)),
                }),
            }
        }
        if result.outcome == Outcome::NotApplicable {
            // "It is a rule" says least, so it is given only when there is no other reason.
            let reason = reasons.into_iter().max_by_key(|why| *why != edit::OTHER_KIND);
            result.notes.extend(reason.map(str::to_owned));
        }
        result
    }

    fn with_copy(&self, host: &HostAudit, overlay: Overlay, look: impl FnOnce(&HostAudit)) {
        let request = self.audit.request;
        let (machine, hosts) = (request.launch.machine.with_overlay(overlay), [host.host]);
        let copy =
            Request { launch: Launch { machine: &machine, ..request.launch }, hosts: &hosts, ..request }
                .run_after(self.audit);
        copy.hosts.first().map(look);
    }
}

fn label(host: &HostAudit, (tool, _): Met) -> String {
    format!("{} {tool}", host.host.id())
}

impl MutantResult {
    /// Each check is "this control is still met, as it was". It must fail, or pass thanks to another guard.
    fn judge(&mut self, mutant: &Mutant, target: &Target, control: Met, copy: &HostAudit) {
        let (place, name) = (label(target.host, control), target.supplier.name());
        let was_probed =
            |host| verdict(host, control).is_some_and(|(_, verdict)| verdict.basis == Some(Basis::Probed));
        let like =
            |host| suppliers(host, control).iter().filter(|other| other.is_like(&target.supplier)).count();
        if !verdict(copy, control).is_some_and(|(_, verdict)| verdict.is_met()) {
            self.conclude(Outcome::Caught, format!("{place}: {} is no longer met", control.1));
        } else if mutant.edit == Edit::AppendToScript && was_probed(target.host) && !was_probed(copy) {
            self.conclude(Outcome::Caught, format!("{place}: {} no longer rests on the probe", control.1));
        } else if like(copy) < like(target.host) || (mutant.edit == Edit::AppendToScript && !was_probed(copy))
        {
            self.conclude(Outcome::Redundant, format!("{place}: {} is met without {name}", control.1));
        } else {
            self.conclude(Outcome::Survived, format!("{place}: {name} still counts towards {}", control.1));
        }
    }

    fn judge_new_server(&mut self, copy: &HostAudit) {
        let mut routes = copy.survey.routes.iter().zip(&copy.census.routes);
        let status = routes
            .find(|(route, _)| route.server.as_deref() == Some(edit::SERVER))
            .map(|(_, verdict)| verdict.status);
        let (outcome, what) = match status {
            None => (Outcome::Survived, "has no route"),
            Some(Status::Covered) => (Outcome::Redundant, "is covered by a guard for every server"),
            Some(Status::Uncovered | Status::Unverified) => (Outcome::Caught, "shows as a gap"),
            Some(Status::Exempt | Status::Residual | Status::TargetSide) => {
                (Outcome::NotApplicable, "needs no guard here")
            }
        };
        self.conclude(outcome, format!("{}: the new server {what}", copy.host.id()));
    }

    fn conclude(&mut self, outcome: Outcome, text: String) {
        self.outcome = self.outcome.min(outcome);
        match outcome {
            Outcome::Caught => return self.checks.record(Some(text)),
            Outcome::Survived | Outcome::Redundant => self.checks.record(None),
            Outcome::NotApplicable => {}
        }
        self.notes.insert(if outcome == Outcome::Survived { 0 } else { self.notes.len() }, text);
    }
}
