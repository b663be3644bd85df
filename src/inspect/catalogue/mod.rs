//! Known guards and non-guards, from `tables/guards.toml`.

mod recognise;
mod switches;
mod table;

use crate::hosts::Launch;
use crate::model::{
    Basis, Cause, Code, Hook, HostTable, Identity, Inspection, Phase, Program, Purpose, Supply, distinct,
};
use switches::Tripped;
use table::{Effect, Mode, Product, admits};

/// One program of one hook, on one host.
#[derive(Clone, Copy)]
struct Use<'a> {
    launch: Launch<'a>,
    host: &'a HostTable,
    hook: &'a Hook,
    program: &'a Program,
}

/// What one of a hook's programs is. `program` is absent for a hook that starts none.
pub fn identify(
    launch: Launch,
    host: &HostTable,
    hook: &Hook,
    inspection: &Inspection,
    program: Option<&Program>,
) -> Identity {
    let Some(program) = program else { return Identity::unknown() };
    let used = Use { launch, host, hook, program };
    let Some(product) = recognise::product(used) else { return Identity::unknown() };
    let mut identity = used.identify(product);
    identity.sways = identity.purpose.name().map(|_| product.sways.clone());
    // What an observer is set to cannot open a route, and a guard that cannot start has a fault already.
    if hook.phase != Phase::PreAction || inspection.installed.is_no() {
        identity.findings.clear();
    }
    identity
}

impl Use<'_> {
    fn identify(self, product: &Product) -> Identity {
        let (name, program) = (&product.name, &self.program.name);
        let copy = recognise::is_project_file(self, product).then(|| {
            unconfirmed(format!(
                "{program} is a file of the project, and its name alone does not make it {name}."
            ))
        });
        if let Some(cause) = copy.clone().filter(|_| !product.installs_in_project) {
            return Identity { findings: vec![cause], ..Identity::unknown() };
        }
        let started = || {
            product.modes.iter().filter(|mode| mode.is_started_by(recognise::name(self), &self.program.args))
        };
        let for_host = || started().filter(|mode| admits(&mode.hosts, &self.host.id));
        match for_host().find(|mode| admits(&mode.events, &self.hook.event)) {
            Some(mode) => self.in_mode(product, mode, copy),
            None if for_host().next().is_none() && started().next().is_some() => {
                self.supplying_nothing(product, "expects another host's calls, and lets these pass")
            }
            None => {
                let why = format!("The catalogue does not know {name} with these arguments on this event.");
                Identity {
                    findings: vec![unconfirmed(why.clone())],
                    purpose: Purpose::Opaque { name: name.clone(), why },
                    ..Identity::unknown()
                }
            }
        }
    }

    fn in_mode(self, product: &Product, mode: &Mode, copy: Option<Cause>) -> Identity {
        let name = &product.name;
        if let Some(job) = &mode.job {
            return self.supplying_nothing(product, &format!("{job}, and judges no call beforehand"));
        }
        let (tripped, config_files) = switches::check(self, product);
        let mut findings = distinct(tripped.iter().map(|switch| switch.cause.clone()));
        findings.extend(mode.mistaken.iter().map(|what| self.wrong_mode(product, what)));

        let is_off = tripped.iter().any(|switch| switch.effect == Effect::Off && switch.controls.is_empty());
        let purpose = match &mode.opaque {
            Some(why) if !is_off => Purpose::Opaque { name: name.clone(), why: why.clone() },
            Some(_) | None => supplying(name.clone(), supplies(product, mode, copy.as_ref(), &tripped)),
        };
        let evidence = match (mode.evidence.unwrap_or(product.evidence), &product.version) {
            (evidence, Some(version)) => format!("{evidence}, version {version}"),
            (evidence, None) => evidence.to_string(),
        };
        Identity { purpose, findings, config_files, evidence: Some(evidence), sways: None }
    }

    fn supplying_nothing(self, product: &Product, what: &str) -> Identity {
        let purpose = supplying(product.name.clone(), Vec::new());
        Identity { purpose, findings: vec![self.wrong_mode(product, what)], ..Identity::unknown() }
    }

    fn wrong_mode(self, product: &Product, what: &str) -> Cause {
        let (name, host) = (&product.name, &self.host.name);
        let own =
            product.modes.iter().find(|mode| mode.hosts.contains(&self.host.id) && mode.mistaken.is_none());
        let args = own.and_then(|mode| mode.args.first()).filter(|args| !args.is_empty());
        let text = format!("On {host}, {name} as started here {what}.");
        let is_imported =
            self.host.id != "claude-code" && self.hook.origin.path().iter().any(|part| part == ".claude");
        let (code, fix) = match (is_imported, args) {
            (true, _) => (Code::GUARD_ABSTAINS, format!("Register a guard in {host}'s own file too.")),
            (false, Some(args)) => (Code::WRONG_MODE, format!("Give it the arguments `{args}`.")),
            (false, None) => (Code::WRONG_MODE, format!("Use a guard or script made for {host}.")),
        };
        Cause::new(code, text).fix(fix)
    }
}

/// One supply for each control, since a switch may touch only some.
fn supplies(product: &Product, mode: &Mode, copy: Option<&Cause>, tripped: &[Tripped]) -> Vec<Supply> {
    let offers =
        mode.supplies.iter().flat_map(|offer| offer.controls.iter().map(move |control| (offer, control)));
    offers
        .filter_map(|(offer, control)| {
            let touching = || tripped.iter().filter(|switch| admits(switch.controls, control));
            let unmeasured = offer.doubt.as_ref().or(mode.doubt.as_ref());
            let doubt =
                touching().next().map(|switch| switch.cause.clone()).or_else(|| copy.cloned()).or_else(
                    || {
                        unmeasured.map(|why| {
                            unconfirmed(format!("Files cannot show what {} refuses: {why}.", product.name))
                        })
                    },
                );
            touching().all(|switch| switch.effect != Effect::Off).then(|| Supply {
                controls: vec![control.clone()],
                tools: offer.tools.clone(),
                kinds: offer.kinds.clone(),
                doubt,
            })
        })
        .collect()
}

fn supplying(name: String, supplies: Vec<Supply>) -> Purpose {
    Purpose::Known { name, basis: Basis::Catalogue, supplies }
}

fn unconfirmed(text: String) -> Cause {
    Cause::new(Code::PRODUCT_UNCONFIRMED, text)
}
