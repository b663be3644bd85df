//! Cursor's own `hooks.json` files.

use std::path::{Path, PathBuf};
use std::slice;

use super::entry::{Entry, Place};
use super::events;
use super::json;
use super::plugins::Plugin;
use super::session::{Session, undocumented};
use crate::hosts::kit::events::Event;
use crate::hosts::tables::CURSOR;
use crate::model::{Cause, Code, Fact, Origin, Scope, Setup};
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
        let text = "Cursor documents project hooks only at the workspace's root, and this file is above the start folder.";
        let loaded = undocumented(text, &format!("Open {} as the workspace.", root.display()));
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
            let text =
                "Cursor requires a positive whole `version`, and may load no hook from a file that has none.";
            let at = other.map_or_else(|| Origin::file(root.origin().path()), Member::origin);
            Fact::Unknown(
                Cause::new(Code::BEHAVIOUR_UNKNOWN, text).fix("Write \"version\": 1 at the top.").at(at),
            )
        }
    }
}

fn register(place: Place, root: &Node, setup: &mut Setup) {
    let wrapped = root.get("hooks").map_or(&[][..], Node::members).iter().map(|event| (event, true));
    let bare = root.members().iter().filter(|event| CURSOR.events.named(&event.key).is_some());
    for (listed, is_wrapped) in wrapped.chain(bare.map(|event| (event, false))) {
        let event = CURSOR.events.meant_by(&listed.key).unwrap_or(events::UNKNOWN);
        let groups =
            if listed.value.is_list() { listed.value.items() } else { slice::from_ref(&listed.value) };
        for group in groups.iter().filter(|group| group.is_map()) {
            let nested = group.get("hooks").filter(|_| group.get("command").is_none());
            for handler in nested.map_or(slice::from_ref(group), Node::items) {
                let shape = match nested {
                    _ if !is_wrapped => {
                        skipped("an event outside `hooks`", "Move it into the `hooks` object.")
                    }
                    _ if !listed.value.is_list() => {
                        skipped("an event that holds no list", "Wrap the entry in [ ].")
                    }
                    Some(_) => {
                        skipped("an inner `hooks` list in this file", "Put `command` beside `matcher`.")
                    }
                    None => runnable(handler),
                };
                let mut hook = place.hook(Entry {
                    event_name: &listed.key,
                    event,
                    handler,
                    matcher: group.get("matcher"),
                    rewritten: None,
                    fails_closed: handler.bool("failClosed") == Some(true),
                    accepted: known(listed, event).and(shape),
                });
                hook.warnings.extend(foreign_fields(handler));
                setup.hooks.push(hook);
            }
        }
    }
}

fn known(listed: &Member, meant: Event) -> Fact {
    if CURSOR.events.named(&listed.key).is_some() {
        return Fact::yes("Cursor has this event");
    }
    let text = format!("Cursor has no `{}` event, and ignores its hooks without a message.", listed.key);
    let cause = Cause::new(Code::UNKNOWN_EVENT, text).at(listed.key_origin.clone());
    Fact::No(if meant.name.is_empty() { cause } else { cause.fix(format!("Use `{}`.", meant.name)) })
}

pub fn runnable(handler: &Node) -> Fact {
    let has = |key| handler.str(key).is_some_and(|text| !text.trim().is_empty());
    match handler.str("type") {
        Some("command") | None if has("command") => Fact::yes("it is a command hook"),
        Some("prompt") if has("prompt") => Fact::yes("it is a prompt hook"),
        Some(_) | None => skipped("a hook that is neither a command nor a prompt", "Give it a `command`."),
    }
}

fn skipped(what: &str, fix: &str) -> Fact {
    Fact::No(Cause::new(Code::ENTRY_SKIPPED, format!("Cursor does not take {what}.")).fix(fix))
}

fn foreign_fields(handler: &Node) -> impl Iterator<Item = Cause> {
    ["if", "args", "async", "enabled", "onFailure", "fail_closed"].into_iter().filter_map(|key| {
        let text = format!("Cursor documents no `{key}` on a hook.");
        Some(Cause::new(Code::FIELD_IGNORED, text).at(handler.member(key)?.origin()))
    })
}
