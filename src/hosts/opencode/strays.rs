//! Guards that lie where OpenCode does not look.

use std::path::Path;

use super::config::Config;
use super::hints::EVENT;
use super::plugins::FOLDERS;
use super::session::Session;
use crate::hosts::in_process::strays::Stray;
use crate::hosts::in_process::{Module, has_ending};
use crate::hosts::tables::OPENCODE;
use crate::model::Scope;

pub fn find(session: &Session, config: &Config, known: &[Module]) -> Vec<Module> {
    let machine = session.machine;
    let entries = |folder: &Path| FOLDERS.map(|name| machine.list(&folder.join(name))).into_iter().flatten();
    let mut strays = Vec::new();
    for (folder, layer) in config.folders() {
        for entry in entries(folder) {
            let why = if machine.is_dir(&entry) {
                OPENCODE.cause("in-subfolder").no()
            } else if !has_ending(&entry, &["ts", "js"]) {
                OPENCODE.cause("wrong-ending").no()
            } else {
                continue;
            };
            strays.push(Stray { entry, scope: layer.scope, why });
        }
    }
    for entry in entries(&OPENCODE.place(machine, "managed")) {
        let why = OPENCODE.cause("in-managed-folder").no();
        strays.push(Stray { entry, scope: Scope::Managed, why });
    }
    strays.into_iter().filter_map(|stray| stray.guard(machine, EVENT, known)).collect()
}
