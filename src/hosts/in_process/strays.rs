//! Guards that lie where their host does not look.

use std::path::{Path, PathBuf};

use super::{Module, has_ending, name_of};
use crate::machine::Machine;
use crate::model::{Fact, Scope};

const SCRIPTS: [&str; 7] = ["ts", "js", "mjs", "cjs", "mts", "cts", "tsx"];

/// A file or folder that the host passes by.
pub struct Stray {
    pub entry: PathBuf,
    pub scope: Scope,
    pub why: Fact,
}

impl Stray {
    /// The dead module, if the entry holds a handler for `event` and no known module reaches it.
    pub fn guard(self, machine: &Machine, event: &str, known: &[Module]) -> Option<Module> {
        let mut files = machine.list(&self.entry).into_iter().chain([self.entry.clone()]);
        let file = files.find(|file| is_guard(machine, file, event))?;
        let is_lost = !known.iter().any(|module| reaches(machine, module, &self.entry));
        is_lost.then(|| Module { live: self.why, ..Module::file(&file, self.scope, "") })
    }
}

fn is_guard(machine: &Machine, file: &Path, event: &str) -> bool {
    let is_test = [".test.", ".spec.", ".d."].iter().any(|mark| name_of(file).contains(mark));
    has_ending(file, &SCRIPTS) && !is_test && machine.peek(file).is_some_and(|text| text.contains(event))
}

/// The module is this file, lies in this folder, or seems to import from it.
fn reaches(machine: &Machine, module: &Module, entry: &Path) -> bool {
    let stem = entry.file_stem().unwrap_or_default().to_string_lossy();
    let real = machine.real(entry);
    module.path.as_ref().is_some_and(|path| {
        machine.real(path).zip(real.as_ref()).is_some_and(|(path, entry)| path.starts_with(entry))
            || machine.peek(path).is_some_and(|text| text.contains(&format!("./{stem}")))
    })
}
