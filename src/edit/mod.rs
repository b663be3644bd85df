//! Changes to files: worked out in memory, shown as a diff, written atomically, and undone.

mod apply;
mod atomic;
mod json_file;
mod undo;

use std::path::{Path, PathBuf};

pub use apply::apply;
pub use atomic::{Staged, set_mode, write_output};
pub use json_file::{JsonFile, input};
use similar::TextDiff;
pub use undo::Undo;

use crate::machine::{Machine, Overlay};
use crate::text::redact;

/// A file's text before and after. Absent: there is no such file.
#[derive(Clone)]
pub struct Edit {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    /// Its permissions before and after, where they change.
    pub mode: Option<(u32, u32)>,
}

impl Edit {
    pub fn new(path: impl Into<PathBuf>, before: Option<String>, after: Option<String>) -> Self {
        Self { path: path.into(), before, after, mode: None }
    }

    /// Adds this to earlier edits, so that there is one for each file.
    pub fn follow(self, earlier: &mut Vec<Self>) {
        match earlier.iter_mut().find(|edit| edit.path == self.path) {
            Some(edit) => (edit.after, edit.mode) = (self.after, edit.mode.or(self.mode)),
            None => earlier.push(self),
        }
    }

    /// A unified diff, under the name `shown`. Each text is redacted whole, since a secret's name may
    /// stand on a line that the diff leaves out.
    pub fn diff(&self, shown: &str) -> String {
        let sides = [&self.before, &self.after];
        let [old, new] = sides.map(|text| if text.is_some() { shown } else { "/dev/null" });
        let [before, after] = sides.map(|text| redact::file(text.as_deref().unwrap_or_default()));
        let mode = self.mode.map(|(old, new)| format!("mode of {shown}: {old:o} -> {new:o}\n"));
        mode.unwrap_or_default()
            + &TextDiff::from_lines(&before, &after).unified_diff().header(old, new).to_string()
    }
}

/// The machine as it would be after these edits. No disk is touched.
pub fn preview<'a>(machine: &Machine, edits: impl IntoIterator<Item = &'a Edit>) -> Machine {
    let mut overlay = Overlay::default();
    for edit in edits {
        let path = machine.real(&edit.path).unwrap_or_else(|| edit.path.clone());
        let mode = edit.mode.map(|(_, mode)| mode).or_else(|| Some(machine.stat(&path)?.mode));
        match &edit.after {
            Some(text) => overlay.write(path, text.clone(), mode.unwrap_or(0o644)),
            None => overlay.remove(path),
        }
    }
    machine.with_overlay(overlay)
}

/// Strict about the encoding, since the text is written back.
pub fn current_text(machine: &Machine, path: &Path) -> Result<Option<String>, String> {
    if !machine.exists(path) && !machine.is_symlink(path) {
        return Ok(None);
    }
    let bytes = machine.bytes(path).map_err(|error| format!("{} cannot be read: {error}", path.display()))?;
    let refuse = |_| format!("{} cannot be edited until it is saved as UTF-8", path.display());
    String::from_utf8(bytes).map(Some).map_err(refuse)
}
