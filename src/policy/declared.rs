//! Which `[[guard]]` entries are about a hook.

use std::path::Path;

use super::Policy;
use super::file::GuardEntry;
use crate::model::{Program, Supply};
use crate::syntax::glob;

/// Whether a glob fits a path's file name or, if it has a `/`, the path's end.
pub fn names_file(pattern: &str, path: &Path) -> bool {
    let text = path.to_string_lossy().replace('\\', "/");
    if pattern.contains('/') {
        glob::matches(pattern, &text)
            || glob::matches(&format!("*/{}", pattern.trim_start_matches("./")), &text)
    } else {
        glob::matches(pattern, text.rsplit('/').next().unwrap_or_default())
    }
}

impl Policy {
    /// The entries, by index, that are about one program of a hook with this command. An entry
    /// with both `script` and `command` needs both to fit. One with neither is about what `is_planned` accepts.
    pub fn declarations(
        &self,
        command: &str,
        program: Option<&Program>,
        is_planned: impl Fn(&GuardEntry) -> bool,
    ) -> Vec<(usize, &GuardEntry)> {
        let is_script = |pattern: &String| {
            program.is_some_and(|program| {
                glob::matches(pattern, &program.name)
                    || program.path.as_ref().is_some_and(|path| names_file(pattern, path))
            })
        };
        let entries = self.guards().zip(&self.command_patterns).enumerate();
        entries
            .filter(|(_, (entry, _))| entry.controls.is_some() && entry.script.iter().all(is_script))
            .filter(|(_, (entry, _))| entry.script.is_some() || entry.command.is_some() || is_planned(entry))
            .filter(|(_, (_, pattern))| {
                pattern.iter().all(|pattern| pattern.is_match(command).unwrap_or(false))
            })
            .map(|(index, (entry, _))| (index, entry))
            .collect()
    }
}

impl GuardEntry {
    pub fn supply(&self) -> Option<Supply> {
        let controls = self.controls.clone().filter(|controls| !controls.is_empty())?;
        Some(Supply { controls, tools: self.tools.clone(), kinds: self.kinds.clone(), doubt: None })
    }
}
