//! Hook files: those the host loads, and those in places where it does not look.

use std::cmp::Reverse;
use std::path::Path;

use super::hooks::{Provider, Reader, shape_flaw};
use super::session::{LENIENT_JSON, STRICT_JSON};
use crate::hosts::kit::{Document, Flaw, files};
use crate::hosts::tables::COPILOT_CLI;
use crate::machine::{InputState, Machine, Os, Step};
use crate::model::{Cause, Code, Fact, Origin, Phase, Scope};
use crate::syntax::document::{self, Node};

/// What one invalid entry takes with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BadEntry {
    DropsEntry,
    DropsFile,
}

/// Why the host refuses an administrator's file, if it does.
pub fn ownership_fault(machine: &Machine, path: &Path) -> Option<Cause> {
    let stat = machine.stat(path).filter(|_| machine.os() != Os::Windows)?;
    (stat.owner != 0 || stat.mode & 0o022 != 0).then(|| {
        machine.log(path, InputState::Skipped, Some("it is not root's alone".to_owned()));
        COPILOT_CLI.cause("not-roots").at(Origin::file(path))
    })
}

/// The administrator's files and the user's, whose hooks run first.
pub fn read(reader: &mut Reader) {
    let session = reader.session;
    let policies =
        files::list(session.machine, &COPILOT_CLI.place(session.machine, "policies"), &mut reader.setup);
    for path in policies.into_iter().filter(|path| is_hook_file(path)) {
        let live = ownership_fault(session.machine, &path).map_or_else(
            || Fact::yes("By the host's documentation, a policy file that root owns always loads."),
            Fact::No,
        );
        read_file(reader, &path, &Provider::new(Scope::Managed, live), BadEntry::DropsEntry);
    }
    let user = Provider::new(Scope::User, Fact::yes("The user's hooks load in every folder."));
    read_folder(reader, &session.config.join("hooks"), &user);
}

/// Subfolders are included. The host takes one level at a time, each from its last name to its first.
pub fn read_folder(reader: &mut Reader, folder: &Path, provider: &Provider) {
    let machine = reader.session.machine;
    let mut found =
        machine.find(folder, usize::MAX, |path| match is_hidden(path) || path.ends_with("node_modules") {
            true => Step::Skip,
            false => Step::take_if(is_hook_file(path) && !machine.is_dir(path)),
        });
    reader.setup.doubts.extend(found.unread);
    found.paths.sort_by_cached_key(|path| (path.components().count(), Reverse(path.clone())));
    for path in found.paths {
        read_file(reader, &path, provider, BadEntry::DropsEntry);
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_hook_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json") && !is_hidden(path)
}

pub fn read_file(reader: &mut Reader, path: &Path, provider: &Provider, bad_entry: BadEntry) {
    let Some(Document { node, flaw }) = reader.load(path, STRICT_JSON) else { return };
    let hooks = node.get("hooks").or(has_events(&node).then_some(&node));
    // Nothing at all is left of a file that is too broken to salvage.
    if hooks.is_none() && node.origin().span.is_some() {
        // A guard's own data, kept beside its script.
        reader.session.machine.log(path, InputState::Skipped, Some("it holds no hooks".to_owned()));
        return;
    }
    let flaw = flaw
        .or_else(|| file_flaw(&node))
        .or_else(|| reader.entry_flaw(hooks.filter(|_| bad_entry == BadEntry::DropsFile)?));
    match (flaw, hooks) {
        (Some(flaw), _) => reader.drop_file(flaw, hooks, provider),
        (None, Some(hooks)) => reader.register_file(&node, hooks, provider),
        (None, None) => {}
    }
}

fn has_events(node: &Node) -> bool {
    node.members().iter().any(|member| COPILOT_CLI.events.in_any_dialect(&member.key).is_some())
}

fn file_flaw(file: &Node) -> Option<Flaw> {
    if let Some(version) = file.member("version").filter(|version| version.value.as_number() != Some(1.0)) {
        return Some(
            Flaw::new("a `version` other than 1", version.origin())
                .fix("Write `\"version\": 1`, or leave it out."),
        );
    }
    if file.get("hooks").is_none() {
        let at = file.members().first().map_or_else(|| file.origin(), |member| member.key_origin.clone());
        return Some(
            Flaw::new("events outside a `hooks` object", at).fix("Wrap the events in `\"hooks\": { … }`."),
        );
    }
    shape_flaw(file)
}

/// Hooks that their author may well believe to be running.
pub fn read_misplaced(reader: &mut Reader) {
    let session = reader.session;
    let machine = session.machine;
    let not_loaded = |scope, text: &str, fix: &str| {
        Provider::new(scope, Cause::new(Code::FILE_NOT_LOADED, text).fix(fix).no())
    };
    if let Some(hooks) = session.state.as_ref().and_then(|state| state.get("hooks")) {
        let text = "Copilot CLI does not run hooks that are in `config.json`.";
        reader.register(hooks, &not_loaded(Scope::User, text, "Move them to a file in `~/.copilot/hooks/`."));
    }
    // With a guard of its own, nobody is counting on those that belong elsewhere.
    let is_guarded = reader
        .registrations
        .iter()
        .any(|found| found.hook.phase == Phase::PreAction && !found.hook.live.is_no());
    if is_guarded {
        return;
    }
    if session.cwd != session.root {
        let text = "Copilot CLI reads `.github/hooks` at the git root only, wherever it is started.";
        let provider = not_loaded(Scope::Project, text, "Move the file to `.github/hooks/` at the git root.");
        for path in machine.list(&session.cwd.join(".github/hooks")).iter().filter(|path| is_hook_file(path))
        {
            read_unloaded(reader, path, &provider);
        }
    }
    if session.root != machine.home() {
        let text = "Copilot CLI reads a project's `.claude/settings.json`, but never the user's.";
        let provider =
            not_loaded(Scope::User, text, "Register the guard in a file in `~/.copilot/hooks/` as well.");
        read_unloaded(
            reader,
            &machine.home().join(".claude/settings.json"),
            &Provider { claude_file: true, ..provider },
        );
    }
}

/// Only pre-action hooks: the others would not have guarded anything.
fn read_unloaded(reader: &mut Reader, path: &Path, provider: &Provider) {
    let file = document::load(reader.session.machine, path, LENIENT_JSON).parsed();
    let Some(hooks) = file.as_ref().and_then(|file| file.get("hooks")) else { return };
    let before = reader.registrations.len();
    reader.register(hooks, provider);
    let added = reader.registrations.split_off(before);
    reader.registrations.extend(added.into_iter().filter(|found| found.hook.phase == Phase::PreAction));
}
