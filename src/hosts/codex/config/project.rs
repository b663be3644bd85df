//! Where a project's config is, and whether Codex trusts it.

use std::path::{Path, PathBuf};

use super::Config;
use crate::hosts::tables::CODEX;
use crate::machine::{Checkout, Machine, Os};
use crate::model::Cause;
use crate::syntax::document::Member;

pub struct Project {
    pub root: PathBuf,
    checkout: Option<Checkout>,
}

impl Project {
    /// A project with no root marker.
    pub(super) fn at(start: &Path) -> Self {
        Self { root: start.to_owned(), checkout: None }
    }

    pub(super) fn find(config: &Config) -> Self {
        let machine = config.machine;
        let markers: Vec<&str> = match config.setting(&["project_root_markers"]) {
            Some(markers) => markers.value.strings().collect(),
            None => vec![".git"],
        };
        let is_root = |folder: &&Path| markers.iter().any(|marker| has_marker(machine, folder, marker));
        Self {
            root: config.start.ancestors().find(is_root).unwrap_or(&config.start).to_owned(),
            checkout: machine.checkout(&config.start).filter(|checkout| !machine.hides(&checkout.main)),
        }
    }

    /// The folders from the root down to the start folder.
    pub fn folders<'c>(&self, config: &'c Config) -> Vec<&'c Path> {
        let mut folders: Vec<&Path> =
            config.start.ancestors().take_while(|folder| folder.starts_with(&self.root)).collect();
        folders.reverse();
        folders
    }

    /// Those of them that hold a layer.
    pub(super) fn config_folders<'c>(&self, config: &'c Config) -> Vec<&'c Path> {
        let mut folders = self.folders(config);
        folders.retain(|folder| is_project_config(config, &folder.join(".codex")));
        folders
    }

    /// In a linked worktree, the same path in the main checkout, which is where hooks come from.
    pub fn in_main_checkout(&self, path: &Path) -> Option<PathBuf> {
        let checkout = self.checkout.as_ref().filter(|checkout| checkout.main != checkout.root)?;
        Some(checkout.main.join(path.strip_prefix(&checkout.root).ok()?))
    }

    /// Why Codex leaves out the `.codex` in `folder`.
    pub fn distrust(&self, config: &Config, folder: &Path) -> Option<Cause> {
        let main = self.checkout.as_ref().map(|checkout| checkout.main.as_path());
        let mut candidates = [folder, &self.root].into_iter().chain(main);
        match candidates.find_map(|candidate| trust_level(config, candidate)) {
            Some(level) if level.value.as_str() == Some("trusted") => None,
            Some(level) => Some(CODEX.cause("marked-untrusted").at(level.origin())),
            None if config.flags.has("--trust") || config.machine.project_only() => None,
            None => Some(self.never_trusted(config)),
        }
    }

    fn never_trusted(&self, config: &Config) -> Cause {
        let entries = config.in_force().filter_map(|layer| layer.member(&["projects"]));
        let near_miss = (entries.flat_map(|projects| projects.value.members()))
            .filter(|entry| self.root.starts_with(&entry.key))
            .max_by_key(|entry| entry.key.len());
        let hint = match near_miss {
            Some(entry) if self.root == Path::new(&entry.key) => {
                format!(" The entry for `{}` does not count: the path must be spelt exactly.", entry.key)
            }
            Some(entry) => format!(" Trust in the parent folder `{}` does not count.", entry.key),
            None => String::new(),
        };
        CODEX.cause_with("never-trusted", &[("hint", &hint), ("root", &self.root.display())])
    }
}

/// Whether this `.codex` exists and is not the user's own.
pub fn is_project_config(config: &Config, folder: &Path) -> bool {
    config.machine.is_dir(folder) && config.machine.real(folder) != config.machine.real(&config.home)
}

/// A `.git` folder counts only with a `HEAD`.
fn has_marker(machine: &Machine, folder: &Path, marker: &str) -> bool {
    let path = folder.join(marker);
    machine.exists(&if marker == ".git" && machine.is_dir(&path) { path.join("HEAD") } else { path })
}

/// The real path is looked up first. Keys are compared as text, so a trailing slash misses.
fn trust_level<'c>(config: &'c Config, folder: &Path) -> Option<&'c Member> {
    let ignore_case = config.machine.os() == Os::Windows;
    let mut spellings = config.machine.real(folder).into_iter().chain([folder.to_owned()]);
    spellings.find_map(|path| {
        let path = path.to_string_lossy();
        let path = path.strip_prefix(r"\\?\").unwrap_or(&path);
        (config.in_force().rev().filter_map(|layer| layer.member(&["projects"])))
            .flat_map(|projects| projects.value.members())
            .filter(|entry| entry.key == path || (ignore_case && entry.key.eq_ignore_ascii_case(path)))
            .find_map(|entry| entry.value.member("trust_level"))
    })
}
