//! Every extension that pi is pointed at, and whether it loads.

use std::collections::HashSet;
use std::path::PathBuf;

use super::filter::{self, Filter};
use super::folder::Scanner;
use super::hints::EVENT;
use super::session::{Session, Settings};
use super::{packages, trust};
use crate::hosts::in_process::{Module, missing_file};
use crate::hosts::tables::PI;
use crate::model::{Code, Fact, Origin, Scope, Setup};
use crate::syntax::document::{Data, Node};

pub struct Found {
    pub modules: Vec<Module>,
    pub trust: Fact,
}

pub fn find(session: &Session, setup: &mut Setup) -> Found {
    let mut scanner = Scanner::new(session.machine);
    let flag = |spec: &str| Node::new(Origin::file("--extension"), Data::Text(spec.to_owned()));
    let mut modules: Vec<Module> = session
        .flags
        .values("--extension")
        .flat_map(|it| packages::from_flag(session, &mut scanner, &flag(it)))
        .collect();

    let discovery = discovery(session);
    let of_user = configured(session, &mut scanner, &[&session.user]);
    let early: Vec<Module> =
        modules.iter().chain(of_user.iter().filter(|_| discovery.is_yes())).cloned().collect();
    let trust = trust::decide(session, &early, setup);
    let mut discovered = match session.machine.exists(&session.project.folder) {
        true => {
            scanner.strays.retain(|stray| stray.scope == Scope::Flag);
            by_trust(&trust, of_user, configured(session, &mut scanner, &[&session.project, &session.user]))
        }
        false => of_user,
    };
    discovered.extend(above_start(session, &discovered));
    modules.extend(discovered.into_iter().map(|module| module.only_if(discovery.clone())));

    let mut seen = HashSet::new();
    modules.sort_by_key(|module| module.live.is_no());
    modules.retain(|module| {
        seen.insert(module.path.as_ref().and_then(|it| session.machine.real(it)).unwrap_or(key(module)))
    });
    let strays: Vec<Module> =
        scanner.strays.into_iter().filter_map(|it| it.guard(session.machine, EVENT, &modules)).collect();
    modules.extend(strays);
    setup.doubts.extend(scanner.doubts);
    for settings in session.settings(&trust) {
        match &settings.loads {
            Fact::Unknown(cause) => setup.doubts.push(cause.clone()),
            Fact::No(cause) if modules.iter().all(|module| module.live != settings.loads) => {
                setup.findings.push(cause.clone())
            }
            Fact::No(_) | Fact::Yes(_) => {}
        }
    }
    let understood = session.flags.understood();
    Found { modules: modules.into_iter().map(|module| module.only_if(understood.clone())).collect(), trust }
}

fn discovery(session: &Session) -> Fact {
    match session.flags.has("--no-extensions") {
        true => PI.cause("no-extensions").no(),
        false => Fact::yes("pi looks for extensions."),
    }
}

fn key(module: &Module) -> PathBuf {
    module.path.clone().unwrap_or_else(|| module.spec.clone().into())
}

/// The first source that names a file says whether it is on. They come back in the order in which they run.
fn configured(session: &Session, scanner: &mut Scanner, all: &[&Settings]) -> Vec<Module> {
    let mut modules = packages::listed(session, scanner, all);
    let packaged = modules.len();
    for settings in all {
        modules.extend(listed(scanner, settings));
    }
    for settings in all {
        let entries = settings.get("extensions").map_or(&[][..], Node::items);
        let filter = Filter { machine: session.machine, entries, base: &settings.folder };
        let folder = settings.folder.join("extensions");
        let files =
            if session.machine.is_dir(&folder) { scanner.files(&folder, settings.scope) } else { Vec::new() };
        modules.extend(files.iter().map(|file| {
            Module::file(file, settings.scope, "It is in one of pi's extension folders.")
                .only_if(filter.verdict(file, |_| false))
        }));
    }
    let mut modules: Vec<_> = modules.into_iter().enumerate().collect();
    // An entry in a dropped file has no say.
    modules.sort_by_key(|(_, it)| it.live.cause().is_some_and(|cause| cause.code == Code::FILE_DROPPED));
    let mut seen = HashSet::new();
    modules.retain(|(_, module)| seen.insert(key(module)));
    // The project's list and folder, then the user's, then packages.
    modules.sort_by_key(|(at, module)| (*at < packaged, module.scope != Scope::Project, *at));
    modules.into_iter().map(|(_, module)| module).collect()
}

fn listed(scanner: &mut Scanner, settings: &Settings) -> Vec<Module> {
    let (machine, entries) = (scanner.machine, settings.written("extensions"));
    let filter = Filter { machine, entries, base: &settings.folder };
    let is_path =
        |text: &&str| !filter::is_override(text) && !filter::is_glob(text) && !text.starts_with("builtin:");
    let mut modules = Vec::new();
    for (entry, text) in entries.iter().filter_map(|entry| Some((entry, entry.as_str().filter(is_path)?))) {
        let path = machine.expand(text.trim(), &settings.folder);
        if !machine.exists(&path) {
            modules.push(Module::absent(
                text,
                entry.origin(),
                settings.scope,
                missing_file(machine, &path, &PI.table.name),
            ));
        }
        modules.extend(scanner.files(&path, settings.scope).iter().map(|file| {
            let module = Module::file(file, settings.scope, "pi's settings list it.");
            Module { origin: entry.origin(), ..module }.only_if(filter.verdict(file, filter::is_glob))
        }));
    }
    modules
        .into_iter()
        .map(|module| Module { live: settings.loads.clone().and(module.live), ..module })
        .collect()
}

/// A trusted project adds extensions, and can also turn the user's off.
fn by_trust(trust: &Fact, mut untrusted: Vec<Module>, trusted: Vec<Module>) -> Vec<Module> {
    if trust.is_yes() {
        return trusted;
    }
    let is_on = |modules: &[Module], module: &Module| {
        modules.iter().any(|it| key(it) == key(module) && !it.live.is_no())
    };
    if let Fact::Unknown(_) = trust {
        for module in untrusted.iter_mut().filter(|module| module.live.is_no() == is_on(&trusted, module)) {
            module.live = trust.clone();
        }
    }
    let added: Vec<Module> =
        trusted.into_iter().filter(|it| untrusted.iter().all(|other| key(other) != key(it))).collect();
    added.into_iter().map(|module| module.only_if(trust.clone())).chain(untrusted).collect()
}

/// The extensions of a `.pi` further up the checkout, which a start here does not see.
fn above_start(session: &Session, known: &[Module]) -> Vec<Module> {
    let machine = session.machine;
    let Some(checkout) = machine.checkout(session.cwd) else { return Vec::new() };
    let above = session.cwd.ancestors().skip(1).take_while(|folder| folder.starts_with(&checkout.root));
    let mut modules = Vec::new();
    for folder in above.filter(|folder| *folder != machine.home() && machine.is_dir(&folder.join(".pi"))) {
        let settings = Settings::read(machine, folder.join(".pi"), Scope::Project);
        let cause = PI.cause_with("above-start", &[("folder", &folder.display())]);
        let found = configured(session, &mut Scanner::new(machine), &[&settings]);
        let lost = found.into_iter().filter(|module| known.iter().all(|other| key(other) != key(module)));
        modules.extend(lost.map(|module| Module { live: Fact::No(cause.clone()), ..module }));
    }
    modules
}
