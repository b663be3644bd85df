//! Guards that lie where OpenCode does not look.

use std::path::Path;

use super::config::Config;
use super::hints::EVENT;
use super::plugins::FOLDERS;
use super::session::Session;
use crate::hosts::in_process::strays::Stray;
use crate::hosts::in_process::{Module, has_ending, not_loaded};
use crate::hosts::tables::OPENCODE;
use crate::model::Scope;

pub fn find(session: &Session, config: &Config, known: &[Module]) -> Vec<Module> {
    let machine = session.machine;
    let entries = |folder: &Path| FOLDERS.map(|name| machine.list(&folder.join(name))).into_iter().flatten();
    let mut strays = Vec::new();
    for (folder, layer) in config.folders() {
        for entry in entries(folder) {
            let why = if machine.is_dir(&entry) {
                not_loaded(
                    "OpenCode does not look into subfolders of a plugin folder, even for an index file.",
                    "Move the file up one level, or list it under `plugin` in opencode.json.",
                )
            } else if !has_ending(&entry, &["ts", "js"]) {
                not_loaded(
                    "OpenCode loads only `.ts` and `.js` files from a plugin folder.",
                    "Rename the file.",
                )
            } else {
                continue;
            };
            strays.push(Stray { entry, scope: layer.scope, why });
        }
    }
    for entry in entries(&OPENCODE.place(machine, "managed")) {
        let why = not_loaded(
            "OpenCode does not scan the managed folder for plugins.",
            "List the file under `plugin` in the managed opencode.json.",
        );
        strays.push(Stray { entry, scope: Scope::Managed, why });
    }
    strays.into_iter().filter_map(|stray| stray.guard(machine, EVENT, known)).collect()
}
