//! One `tables/hosts/<id>.toml` and its `tables/causes/<id>.toml`, each parsed on first use.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::Deserialize;

use super::adapter::Dialect;
use super::drive::Recipe;
use super::events::{Event, Events};
use super::flags::{Flags, Grammar};
use super::install::Install;
use super::pitfalls::Mistakes;
use super::places::Places;
use crate::machine::Machine;
use crate::model::{Cause, Code, Fact, HostTable, Kind, Route, RouteSource};
use crate::syntax::document::{Member, Node};
use crate::syntax::glob;

pub struct Profile {
    pub id: &'static str,
    text: &'static str,
    sections: OnceLock<Sections>,
    mistakes_text: &'static str,
    mistakes: OnceLock<Mistakes>,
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
    /// Names that the host's own code knows.
    #[serde(default)]
    lists: BTreeMap<String, Vec<String>>,
    pub drive: Recipe,
    pub adapter: Dialect,
    /// Absent for a host with no settings that only an administrator can change.
    pub managed: Option<super::managed::Managed>,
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
    pub const fn new(id: &'static str, text: &'static str, mistakes_text: &'static str) -> Self {
        Self { id, text, sections: OnceLock::new(), mistakes_text, mistakes: OnceLock::new() }
    }

    fn mistakes(&self) -> &Mistakes {
        self.mistakes.get_or_init(|| toml::from_str(self.mistakes_text).expect("a built-in table is valid"))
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

    /// The event that a key is or was meant to be, and whether the host has it.
    pub fn event(&'static self, listed: &Member) -> (Event, Fact) {
        if let Some(event) = self.events.named(&listed.key) {
            return (event, Fact::yes("The host has this event."));
        }
        let meant = self.events.meant_by(&listed.key);
        let text =
            format!("{} has no `{}` event, and never runs the hooks under it.", self.table.name, listed.key);
        let fix = meant.map(|event| format!("Write `{}`.", event.name));
        let cause = Cause { fix, ..Cause::new(Code::UNKNOWN_EVENT, text).at(listed.key_origin.clone()) };
        (meant.unwrap_or(Event::UNKNOWN), cause.no())
    }

    /// What `node` holds of one group of `[[pitfalls]]`.
    pub fn pitfalls<'a>(&'a self, group: &str, node: &'a Node) -> impl Iterator<Item = Cause> + use<'a> {
        self.mistakes().pitfalls[group].iter().flat_map(|pitfall| pitfall.found_in(node))
    }

    /// An entry of `[causes]`.
    pub fn cause(&self, name: &str) -> Cause {
        self.cause_with(name, &[])
    }

    /// The same, with a value for each of its slots.
    pub fn cause_with(&self, name: &str, slots: &[(&str, &dyn Display)]) -> Cause {
        self.mistakes().causes[name].cause(slots)
    }

    /// An entry of `[lists]`.
    pub fn list(&self, name: &str) -> &[String] {
        &self.lists[name]
    }

    /// The entries of `[lists]` whose names start with `prefix`, each under the rest of its name.
    pub fn lists_under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a [String])> {
        self.lists.iter().filter_map(move |(name, list)| Some((name.strip_prefix(prefix)?, &list[..])))
    }

    pub fn lists(&self, list: &str, name: &str) -> bool {
        super::lists(self.list(list), name)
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
