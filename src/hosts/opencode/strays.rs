//! Guards that lie where OpenCode does not look.

use std::path::Path;

use super::EVENT;
use super::config::Config;
use super::plugins::FOLDERS;
use super::session::{self, Session};
use crate::hosts::in_process::{Module, has_ending, name_of, not_loaded};
use crate::machine::Machine;
use crate::model::{Fact, Scope};

const SCRIPTS: [&str; 7] = ["ts", "js", "mjs", "cjs", "mts", "cts", "tsx"];

pub fn find(session: &Session, config: &Config, known: &[Module]) -> Vec<Module> {
    let machine = session.machine;
    let mut found = Vec::new();
    let mut look = |files: Vec<_>, entry: &Path, scope, live: Fact| {
        let guard = files.iter().find(|file: &&std::path::PathBuf| is_guard(machine, file));
        if let Some(guard) = guard.filter(|_| !known.iter().any(|module| reaches(machine, module, entry))) {
            found.push(Module { live, ..Module::file(guard, scope, "") });
        }
    };
    for (folder, layer) in config.folders() {
        for entry in FOLDERS.iter().flat_map(|name| machine.list(&folder.join(name))) {
            if machine.is_dir(&entry) {
                let text =
                    "OpenCode does not look into subfolders of a plugin folder, even for an index file.";
                let fix = "Move the file up one level, or list it under `plugin` in opencode.json.";
                look(machine.list(&entry), &entry, layer.scope, not_loaded(text, fix));
            } else if !has_ending(&entry, &["ts", "js"]) {
                let text = "OpenCode loads only `.ts` and `.js` files from a plugin folder.";
                look(vec![entry.clone()], &entry, layer.scope, not_loaded(text, "Rename the file."));
            }
        }
    }
    let managed = session::managed_folder(machine);
    for entry in FOLDERS.iter().flat_map(|name| machine.list(&managed.join(name))) {
        let text = "OpenCode does not scan the managed folder for plugins.";
        let fix = "List the file under `plugin` in the managed opencode.json.";
        look(vec![entry.clone()], &entry, Scope::Managed, not_loaded(text, fix));
    }
    found
}

fn is_guard(machine: &Machine, file: &Path) -> bool {
    let is_test = [".test.", ".spec.", ".d."].iter().any(|mark| name_of(file).contains(mark));
    has_ending(file, &SCRIPTS) && !is_test && machine.peek(file).is_some_and(|text| text.contains(EVENT))
}

/// The module is this file, lies in this folder, or seems to import from it.
fn reaches(machine: &Machine, module: &Module, entry: &Path) -> bool {
    let stem = entry.file_stem().unwrap_or_default().to_string_lossy();
    let is_inside =
        |path: &Path| machine.real(path).zip(machine.real(entry)).is_some_and(|(a, b)| a.starts_with(b));
    module.path.as_ref().is_some_and(|path| {
        is_inside(path) || machine.peek(path).is_some_and(|text| text.contains(&format!("./{stem}")))
    })
}
