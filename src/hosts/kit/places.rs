//! `[places]`: where a host keeps its files, and the variables that move them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::machine::{Machine, Os};

/// Each place is a list of paths, of which the first that applies counts. A path may start with a
/// system (`mac:`, `windows:`), and then with `~`, a `$VARIABLE` or another `{place}`.
#[derive(Default, Deserialize)]
pub struct Places(BTreeMap<String, Vec<String>>);

impl Places {
    pub fn named(&self, machine: &Machine, name: &str) -> PathBuf {
        let found = self.0[name].iter().find_map(|path| self.resolve(machine, path));
        found.expect("the last path of a place applies everywhere")
    }

    /// `None` for another system's path, and for a variable that is unset or empty.
    pub fn resolve(&self, machine: &Machine, path: &str) -> Option<PathBuf> {
        let path = match path.split_once(':') {
            Some(("mac", path)) => (machine.os() == Os::Mac).then_some(path)?,
            Some(("windows", path)) => (machine.os() == Os::Windows).then_some(path)?,
            Some(_) | None => path,
        };
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let base = match first.split_at_checked(1) {
            Some(("~", _)) => machine.home().to_owned(),
            Some(("$", variable)) => machine.env_path(variable)?,
            Some(("{", place)) => self.named(machine, place.trim_end_matches('}')),
            // Under `--root`, the root stands for the drive.
            Some(("C", ":")) if machine.is_rooted() => PathBuf::from("/"),
            Some(_) | None => return Some(path.into()),
        };
        Some(match rest.strip_prefix("../") {
            Some(sibling) => base.with_file_name(sibling),
            None if rest.is_empty() => base,
            None => base.join(rest),
        })
    }
}
