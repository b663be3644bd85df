//! Which runtimes are in use here. Markers choose what is audited and never change a status.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::hosts::{self, Host};
use crate::machine::Machine;
use crate::model::{HostSurvey, SurveyedHook};

/// A runtime with no adapter.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runtime {
    pub id: String,
    pub name: String,
    markers: Vec<String>,
    /// Where its own pre-action hooks go.
    pub hooks: Option<String>,
    pub note: Option<String>,
    /// A convention that many runtimes read, and not a runtime.
    #[serde(default)]
    pub advice_only: bool,
}

/// Looks for markers from one start folder.
pub struct Detector<'a> {
    machine: &'a Machine,
    /// The start folder, then its checkout's root if that is another.
    folders: Vec<PathBuf>,
}

impl<'a> Detector<'a> {
    pub fn new(machine: &'a Machine, project: &Path) -> Self {
        let mut folders = vec![project.to_owned(), machine.repository(project)];
        folders.dedup();
        Self { machine, folders }
    }

    pub fn hosts(&self) -> Vec<&'static dyn Host> {
        hosts::ALL.iter().copied().filter(|host| self.signs_of(*host).next().is_some()).collect()
    }

    /// A host's files in the project and elsewhere, then its programs. A broken or foreign symlink
    /// counts, because the host would follow it and the audit must say what it finds there.
    pub fn signs_of(&self, host: &dyn Host) -> impl Iterator<Item = PathBuf> {
        let markers = &host.profile().install;
        let in_project = markers
            .in_project
            .iter()
            .flat_map(|name| self.folders.iter().map(move |folder| folder.join(name)));
        let files = in_project
            .chain(host.signs(self.machine))
            .filter(|path| self.machine.exists(path) || self.machine.is_symlink(path));
        files.chain(markers.programs.iter().filter_map(|program| self.machine.which(program)))
    }

    /// Hooks that a host only imports from another's files are no sign of its use.
    pub fn is_in_use(&self, host: &dyn Host, survey: &HostSurvey) -> bool {
        let is_used = |sign: PathBuf| {
            let holds = |hook: &SurveyedHook| hook.hook.origin.path().starts_with(&sign);
            self.folders.iter().any(|folder| sign.starts_with(folder)) || survey.hooks.iter().any(holds)
        };
        survey.usage.sessions > 0 || self.signs_of(host).any(is_used)
    }

    /// Each with the markers that were found.
    pub fn other_runtimes(&self) -> Vec<(&'static Runtime, Vec<PathBuf>)> {
        #[derive(Deserialize)]
        struct Table {
            runtime: Vec<Runtime>,
        }
        static TABLE: LazyLock<Table> = LazyLock::new(|| crate::tables::built_in_table!("runtimes"));
        let found = |runtime: &Runtime| {
            runtime.markers.iter().filter_map(|marker| self.marker(marker)).collect::<Vec<_>>()
        };
        TABLE
            .runtime
            .iter()
            .map(|runtime| (runtime, found(runtime)))
            .filter(|(_, found)| !found.is_empty())
            .collect()
    }

    /// A project's marker is a claim, and one that resolves outside the repository is not about it.
    fn marker(&self, marker: &str) -> Option<PathBuf> {
        if let Some(rest) = marker.strip_prefix("~/") {
            return Some(self.machine.home().join(rest)).filter(|path| self.machine.exists(path));
        }
        let repository = self.folders.last()?;
        let is_ours = |path: &PathBuf| {
            self.machine.exists(path)
                && self.machine.real(path).is_some_and(|real| real.starts_with(repository))
        };
        self.folders.iter().map(|folder| folder.join(marker)).find(is_ours)
    }
}
