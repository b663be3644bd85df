//! Codex's config layers, and the settings that they add up to.

mod flags;

mod layers;
mod project;

mod startup;

use std::path::{Path, PathBuf};

pub use self::layers::{load, read_project_settings};
pub use self::project::{Project, is_project_config};
pub use self::startup::refusal;
use crate::hosts::kit::flags::Flags;
use crate::machine::{Encoding, Machine};
use crate::model::{Cause, Scope};
use crate::syntax::document::{Format, JsonDialect, Member, Node, Reading};

pub const JSON: Reading = Format::Json(JsonDialect::SERDE).encoded(Encoding::Utf8);
pub const TOML: Reading = Format::Toml.encoded(Encoding::Utf8);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tier {
    System,
    User,
    Profile,
    Project,
    Flags,
    LegacyManaged,
}

impl Tier {
    pub fn scope(self) -> Scope {
        match self {
            Self::System | Self::LegacyManaged => Scope::Managed,
            Self::User | Self::Profile => Scope::User,
            Self::Project => Scope::Project,
            Self::Flags => Scope::Flag,
        }
    }
}

pub struct Layer {
    pub tier: Tier,
    pub file: PathBuf,
    /// For a file that stops the host from starting, what a forgiving parser finds.
    pub settings: Option<Node>,
    /// Why Codex leaves the whole layer out.
    pub off: Option<Cause>,
}

impl Layer {
    /// Where its `hooks.json` and `rules` are, if this tier has them.
    pub fn folder(&self) -> Option<&Path> {
        self.file.parent().filter(|_| matches!(self.tier, Tier::System | Tier::User | Tier::Project))
    }

    pub fn member(&self, keys: &[&str]) -> Option<&Member> {
        self.settings.as_ref()?.member_at(keys)
    }
}

pub struct Config<'a> {
    pub machine: &'a Machine,
    pub flags: Flags,
    /// `$CODEX_HOME`.
    pub home: PathBuf,
    /// As Codex spells it: a symlink in `-C` is not resolved.
    pub start: PathBuf,
    pub project: Project,
    /// Lowest precedence first.
    pub layers: Vec<Layer>,
    /// Highest precedence first.
    pub requirements: Vec<Node>,
    /// Set when the file that holds approvals could not be read in full.
    pub approvals_unknown: Option<Cause>,
}

impl Config<'_> {
    pub fn in_force(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.layers.iter().filter(|layer| layer.off.is_none())
    }

    /// The entry that wins once the layers are merged.
    pub fn setting(&self, keys: &[&str]) -> Option<&Member> {
        self.in_force().rev().find_map(|layer| layer.member(keys))
    }

    pub fn requirement(&self, keys: &[&str]) -> Option<&Member> {
        self.requirements.iter().find_map(|source| source.member_at(keys))
    }

    /// The entry that turns off a feature which is on by default. `names` are its name and then
    /// its aliases. A pin in the requirements beats every layer.
    pub fn feature_off(&self, names: &[&str]) -> Option<&Member> {
        let pinned = names.iter().find_map(|name| self.requirement(&["features", name]));
        pinned
            .or_else(|| names.iter().find_map(|name| self.setting(&["features", name])))
            .filter(|switch| switch.is(false))
    }

    pub fn user_file(&self) -> PathBuf {
        self.home.join("config.toml")
    }
}

/// Codex resolves symlinks in `CODEX_HOME`, and not in the default.
pub fn user_folder(machine: &Machine) -> PathBuf {
    match machine.env_path("CODEX_HOME") {
        Some(folder) => machine.real(&folder).unwrap_or(folder),
        None => machine.home().join(".codex"),
    }
}
