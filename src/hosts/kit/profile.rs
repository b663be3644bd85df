//! One `tables/hosts/<id>.toml`, parsed on first use.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::Deserialize;

use super::adapter::Dialect;
use super::drive::Recipe;
use super::events::Events;
use super::flags::{Flags, Grammar};
use super::install::Install;
use super::places::Places;
use crate::machine::Machine;
use crate::model::{HostTable, Kind, Route, RouteSource};
use crate::syntax::glob;

pub struct Profile {
    pub id: &'static str,
    text: &'static str,
    sections: OnceLock<Sections>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sections {
    pub install: Install,
    #[serde(default)]
    pub places: Places,
    flags: Grammar,
    #[serde(default)]
    pub events: Events,
    pub drive: Recipe,
    pub adapter: Dialect,
    /// The kind of a tool that the table does not list, by a glob of its name.
    #[serde(default)]
    unlisted: BTreeMap<String, Kind>,
    /// What the judge and the reports see: the tools and the capabilities.
    #[serde(flatten)]
    pub table: HostTable,
}

/// Ties a host's code to its table, from which the other traits take their defaults.
pub trait Described: Sync {
    fn profile(&self) -> &'static Profile;
}

impl Profile {
    pub const fn new(id: &'static str, text: &'static str) -> Self {
        Self { id, text, sections: OnceLock::new() }
    }

    pub fn flags(&'static self, args: &[String]) -> Flags {
        self.flags.parse(&self.table.name, args)
    }

    pub fn unlisted_route(&self, tool: &str, source: RouteSource) -> Route {
        let is_mcp = self.table.mcp_prefix.as_ref().is_some_and(|prefix| tool.starts_with(prefix));
        let by_name =
            self.unlisted.iter().find(|(names, _)| glob::matches(names, tool)).map(|(_, kind)| *kind);
        let kind = by_name.unwrap_or(if is_mcp { Kind::Mcp } else { Kind::Unknown });
        Route::new(tool, kind, source, &self.table.channels)
    }

    /// Where the entry `name` of `[places]` is on this machine.
    pub fn place(&self, machine: &Machine, name: &str) -> PathBuf {
        self.places.named(machine, name)
    }
}

impl std::ops::Deref for Profile {
    type Target = Sections;

    fn deref(&self) -> &Sections {
        self.sections.get_or_init(|| toml::from_str(self.text).expect("a built-in table is valid"))
    }
}
