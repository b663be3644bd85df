//! The built-in tables and `census.toml`.

mod check;
mod controls;
mod declared;
mod file;
mod harms;
mod obligation;
mod organisation;
mod owners;
mod phases;

use std::path::Path;
use std::sync::{Arc, LazyLock};

pub use check::PolicyError;
pub use controls::harmless_action;
pub use declared::names_file;
pub use file::{Gate, GuardEntry, HandedTo, PolicyFile, RouteEntry, WaiverEntry};
pub use harms::{Targets, harms, spellings};
pub use obligation::{Obligation, names_route};
pub use organisation::system_file;
pub use owners::{Accept, Attempt, DestinationEntry, Run};
pub use phases::{Subject, sample_canary, staging};
use toml::Spanned;

use crate::machine::{Encoding, Machine, Read};
use crate::model::{Control, Kind, Origin, Source};

pub const FILE_NAME: &str = "census.toml";
const EVIDENCE_DAYS: u16 = 30;
/// The regressions that belong to no route's gap. A waiver names one of them as its `code`.
pub const WAIVABLE_CHANGES: [&str; 4] = ["canary-lost", "rule-removed", "observer-vanished", "sandbox-lost"];

pub struct Policy {
    /// Absent when there is no file, and only the defaults apply.
    source: Option<Arc<Source>>,
    file: PolicyFile,
    controls: Vec<Control>,
    /// Each `[[guard]]`'s `command`, compiled.
    command_patterns: Vec<Option<fancy_regex::Regex>>,
    /// Its entries are among those of `file`.
    organisation: Option<organisation::Organisation>,
}

impl Policy {
    pub fn defaults() -> Self {
        let controls = controls::built_in().to_vec();
        Self {
            source: None,
            file: PolicyFile::default(),
            controls,
            command_patterns: Vec::new(),
            organisation: None,
        }
    }

    /// The nearest `census.toml` from the project up to its checkout's root.
    pub fn of_project(machine: &Machine, project: &Path) -> Result<Self, PolicyError> {
        let top = machine.repository(project);
        let paths = project
            .ancestors()
            .take_while(|folder| folder.starts_with(&top))
            .map(|folder| folder.join(FILE_NAME));
        match paths.map(|path| Self::read(machine, &path)).find_map(Result::transpose) {
            Some(policy) => policy,
            None => Ok(Self::defaults()),
        }
    }

    /// `None` when there is no such file.
    pub fn read(machine: &Machine, path: &Path) -> Result<Option<Self>, PolicyError> {
        let refuse = |problem: String| Err(PolicyError { at: Origin::file(path), problem });
        match machine.read_as(path, Encoding::Marked) {
            Read::Text(source) => Self::parse(source).map(Some),
            Read::Unreadable(cause) => refuse(cause.text),
            // Falling back on the defaults would drop what the project requires.
            Read::Absent if machine.is_symlink(path) => {
                refuse("it is a symlink to nothing that census can see.".into())
            }
            Read::Absent => Ok(None),
        }
    }

    pub fn parse(source: Arc<Source>) -> Result<Self, PolicyError> {
        let file: PolicyFile =
            toml::from_str(&source.text).map_err(|error| PolicyError::of_toml(&source, &error))?;
        let controls = controls::with_own(&file);
        let hosts: Vec<&str> = crate::hosts::ALL.iter().map(|host| host.id()).collect();
        check::check(&source, &file, &check::Known { controls: &controls, hosts: &hosts })?;
        let compile = |entry: &Spanned<GuardEntry>| {
            entry.get_ref().command.as_deref().map(fancy_regex::Regex::new).transpose().map_err(|error| {
                PolicyError {
                    at: Origin::new(&source, entry.span()),
                    problem: format!("`command` is not a regex: {error}."),
                }
            })
        };
        let command_patterns = file.guard.iter().map(compile).collect::<Result<_, _>>()?;
        Ok(Self { source: Some(source), file, controls, command_patterns, organisation: None })
    }

    pub fn path(&self) -> Option<&Path> {
        self.source.as_ref().map(|source| source.path.as_path())
    }

    pub fn source(&self) -> Option<&Arc<Source>> {
        self.source.as_ref()
    }

    /// The entries as written, with their places.
    pub fn file(&self) -> &PolicyFile {
        &self.file
    }

    pub fn origin_of<T>(&self, entry: &Spanned<T>) -> Option<Origin> {
        let span = entry.span();
        match self.organisation.as_ref().filter(|_| self.is_organisations(entry)) {
            Some(it) => Some(Origin::new(&it.source, span.start - it.offset..span.end - it.offset)),
            None => self.source.as_ref().map(|source| Origin::new(source, span)),
        }
    }

    pub fn controls(&self) -> &[Control] {
        &self.controls
    }

    pub fn control(&self, id: &str) -> Option<&Control> {
        self.controls.iter().find(|control| control.id == id)
    }

    pub fn required_of(&self, kind: Kind) -> &[String] {
        static DEFAULTS: LazyLock<PolicyFile> = LazyLock::new(|| {
            toml::from_str(include_str!("../../tables/policy.toml")).expect("a built-in table is valid")
        });
        let line = self.file.require.get(&kind.into()).or_else(|| DEFAULTS.require.get(&kind.into()));
        line.expect("the built-in policy has a line for every kind").get_ref()
    }

    pub fn guards(&self) -> impl Iterator<Item = &GuardEntry> {
        self.file.guard.iter().map(Spanned::get_ref)
    }

    pub fn routes(&self) -> impl DoubleEndedIterator<Item = &RouteEntry> {
        self.file.route.iter().map(Spanned::get_ref)
    }

    pub fn evidence_lifetime(&self) -> jiff::SignedDuration {
        jiff::SignedDuration::from_hours(24 * i64::from(self.file.evidence_days.unwrap_or(EVIDENCE_DAYS)))
    }
}
