//! Finds the projects under a folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Unread;
use crate::hosts;
use crate::machine::Machine;

/// Other people's code, and build output. Hidden folders are skipped too.
const VENDORED: [&str; 13] = [
    "node_modules",
    "bower_components",
    "vendor",
    "vendored",
    "third_party",
    "third-party",
    "site-packages",
    "venv",
    "Pods",
    "target",
    "dist",
    "build",
    "__pycache__",
];

/// In order of their paths, with the folders that could not be listed. A project is a checkout, or
/// a folder with a policy or a host's files. Symlinks are not followed.
pub fn projects_under(machine: &Machine, top: &Path) -> Vec<Result<PathBuf, Unread>> {
    let of_hosts = hosts::ALL.iter().flat_map(|host| &host.profile().install.in_project).map(String::as_str);
    let markers: BTreeSet<&str> = of_hosts.chain([crate::policy::FILE_NAME]).collect();
    Search { machine, markers, home: machine.real(machine.home()) }.below(top, false)
}

struct Search<'a> {
    machine: &'a Machine,
    markers: BTreeSet<&'static str>,
    /// Its hosts' files are the user's, and make no project of it.
    home: Option<PathBuf>,
}

impl Search<'_> {
    fn below(&self, folder: &Path, in_project: bool) -> Vec<Result<PathBuf, Unread>> {
        let entries = match self.machine.entries(folder) {
            Ok(entries) => entries,
            Err(error) => {
                return vec![Err(Unread { path: folder.display().to_string(), why: error.to_string() })];
            }
        };
        let has = |marker: &&str| {
            entries.iter().any(|entry| Path::new(marker).starts_with(&entry.name))
                && (!marker.contains('/') || self.machine.exists(&folder.join(marker)))
        };
        let is_project =
            self.home.as_deref() != Some(folder) && (has(&".git") || self.markers.iter().any(has));
        let in_project = in_project || is_project;
        let is_searched = |name: &Path| match name.to_str() {
            Some(name) if name.starts_with('.') => false,
            // Outside any project, a checkout may well be called `build`.
            Some(name) if VENDORED.contains(&name) => {
                !in_project && self.machine.exists(&folder.join(name).join(".git"))
            }
            _ => true,
        };
        let deeper: Vec<_> = (entries.par_iter())
            .filter(|entry| entry.is_folder && is_searched(&entry.name))
            .flat_map_iter(|entry| self.below(&folder.join(&entry.name), in_project))
            .collect();
        is_project.then(|| Ok(folder.to_owned())).into_iter().chain(deeper).collect()
    }
}
