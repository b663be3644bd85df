//! Cursor's own `hooks.json` files.

use std::path::{Path, PathBuf};

use super::entry::Place;
use super::events;
use super::json;
use super::plugins::Plugin;
use super::session::Session;
use crate::hosts::kit::events::Event;
use crate::hosts::kit::{Entry, Flaw, entries};
use crate::hosts::tables::CURSOR;
use crate::model::{Fact, FailureMode, Origin, Scope, Setup};
use crate::syntax::document::{Member, Node};

pub fn read(session: &Session, plugins: &[Plugin], setup: &mut Setup) {
    let (launch, machine, project) = (session.launch, session.launch.machine, session.launch.project);
    let (enterprise, user) = (CURSOR.place(machine, "enterprise"), CURSOR.place(machine, "user"));
    let always = || Fact::yes("Cursor loads this file");
    let mut file = |path: PathBuf, scope, cwd: &Path, loaded| {
        let place = Place { launch, scope, plugin: None, cwd: Some(cwd.to_owned()), loaded };
        if let Some((root, parsed)) = json::load(machine, &path, setup) {
            register(Place { loaded: parsed.and(place.loaded).and(versioned(&root)), ..place }, &root, setup);
        }
    };
    file(enterprise.join("hooks.json"), Scope::Managed, &enterprise, always());
    if project.join(".cursor") != user {
        file(project.join(".cursor/hooks.json"), Scope::Project, project, session.trusted.clone());
    }
    file(user.join("hooks.json"), Scope::User, &user, always());
    if let Some(root) =
        machine.checkout(project).map(|git| git.root).filter(|root| root != project && root != machine.home())
    {
        let loaded = CURSOR.cause_with("above-start", &[("root", &root.display())]).unknown();
        file(root.join(".cursor/hooks.json"), Scope::Project, &root, loaded);
    }
    for plugin in plugins {
        if let Some((root, parsed)) = plugin.part("hooks", "hooks/hooks.json", machine, setup) {
            let loaded = parsed.and(plugin.enabled());
            register(
                Place { launch, scope: Scope::Plugin, plugin: Some(plugin), cwd: None, loaded },
                &root,
                setup,
            );
        }
    }
}

fn versioned(root: &Node) -> Fact {
    match root.member("version") {
        Some(version)
            if version.value.as_number().is_some_and(|number| number > 0.0 && number.fract() == 0.0) =>
        {
            Fact::yes("it has a version")
        }
        other => {
            let at = other.map_or_else(|| Origin::file(root.origin().path()), Member::origin);
            CURSOR.cause("no-version").at(at).unknown()
        }
    }
}

fn register(place: Place, root: &Node, setup: &mut Setup) {
    let wrapped = root.members_of("hooks").iter().map(|event| (event, true));
    let bare = root.members().iter().filter(|event| CURSOR.events.named(&event.key).is_some());
    for (listed, is_wrapped) in wrapped.chain(bare.map(|event| (event, false))) {
        let (event, exists) = CURSOR.event(listed);
        let event = if event == Event::UNKNOWN { events::UNKNOWN } else { event };
        for entry in entries::under(listed).filter(|entry| entry.group.is_map()) {
            let is_flat = entry.index.is_none() || entry.group.get("command").is_some();
            let entry = if is_flat { Entry { node: entry.group, ..entry } } else { entry };
            let nested = || {
                Flaw::new("an inner `hooks` list", entry.group.origin())
                    .fix("Put `command` beside `matcher`.")
            };
            let flaw = (!is_wrapped).then(|| entries::outside_hooks(listed)).or_else(|| entry.outside_list());
            let flaw = flaw.or_else(|| (!is_flat).then(nested)).or_else(|| handler_flaw(entry.node));
            let mut accepted = exists.clone();
            accepted.require(flaw.map(|flaw| flaw.skipped(&CURSOR).no()));
            let mut hook = place.hook(entry, event, entry.matcher_text(), accepted);
            if entry.node.bool("failClosed") == Some(true) {
                hook.on_failure = FailureMode::Closed;
            }
            hook.warnings.extend(CURSOR.pitfalls("hook", entry.node));
            setup.hooks.push(hook);
        }
    }
}

pub fn handler_flaw(handler: &Node) -> Option<Flaw> {
    let kind = handler.str("type").unwrap_or("command");
    let runs =
        matches!(kind, "command" | "prompt") && handler.str(kind).is_some_and(|text| !text.trim().is_empty());
    (!runs).then(|| {
        Flaw::new("a hook that is neither a command nor a prompt", handler.origin())
            .fix("Give it a `command`.")
    })
}
