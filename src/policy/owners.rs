//! `[[destination]]` and `[accept]`: the entries that name an owner other than a hook.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::{Policy, names_route};
use crate::model::{Action, Level, Route};

/// A service that checks the grant itself, and how to test that.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DestinationEntry {
    /// What `--contact` calls it.
    pub name: String,
    /// Who answers for it.
    #[serde(skip_serializing)]
    pub owner: String,
    /// Globs on the tools whose calls end there.
    pub tools: Vec<String>,
    /// The controls that it owns on those routes. Default: all of them, unless `harms` is given.
    #[serde(default)]
    pub controls: Vec<String>,
    /// The harms that it owns there, such as `rewrite-remote`.
    #[serde(default)]
    pub harms: Vec<String>,
    /// Puts the state back before the canary and before its twin. Commands start in the policy's folder, with no shell.
    pub prepare: Option<Vec<String>>,
    /// Prints who the destination takes the agent for.
    pub identity: Option<Run>,
    /// The canary, which must change nothing.
    pub deny: Attempt,
    /// Its twin, which must take effect.
    pub allow: Attempt,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "DestinationAttempt")]
pub struct Attempt {
    /// The call, made with the agent's own credentials.
    pub run: Run,
    /// A command that prints the state which the call would change.
    pub read: Vec<String>,
}

#[derive(Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a command as a list, or { tool, input }")]
pub enum Run {
    Command(Vec<String>),
    /// Sent through the MCP server that the host is configured with.
    Tool {
        tool: String,
        #[serde(default)]
        input: Action,
    },
}

/// The runtimes that may be used here.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Accept {
    /// Their ids, as `census onboard --format json` gives them.
    pub hosts: Vec<String>,
    /// The evidence that each needs on its installed version: `guard` or `host`.
    pub level: Option<Level>,
}

impl Accept {
    /// Keeps only what the other accepts too.
    pub(super) fn narrow(&mut self, other: &Self) {
        self.hosts.retain(|id| other.hosts.contains(id));
        self.level = self.level.max(other.level);
    }
}

impl DestinationEntry {
    pub fn selects(&self, route: &Route) -> bool {
        self.tools.iter().any(|pattern| names_route(pattern, route))
    }

    pub fn owns(&self, control: &str) -> bool {
        self.controls.iter().any(|id| id == control) || self.controls.is_empty() && self.harms.is_empty()
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.identity.iter().chain([&self.deny.run, &self.allow.run])
    }

    /// The MCP tools that its test calls.
    pub fn called_tools(&self) -> impl Iterator<Item = &str> {
        self.runs()
            .filter_map(|run| if let Run::Tool { tool, .. } = run { Some(tool.as_str()) } else { None })
    }

    pub fn commands(&self) -> impl Iterator<Item = &Vec<String>> {
        let own =
            self.runs().filter_map(|run| if let Run::Command(words) = run { Some(words) } else { None });
        self.prepare.iter().chain(own).chain([&self.deny.read, &self.allow.read])
    }
}

impl Policy {
    pub fn destinations(&self) -> impl Iterator<Item = &DestinationEntry> {
        self.file.destination.iter().map(Spanned::get_ref)
    }

    /// Those that may own something of a route, each with its index.
    pub fn destinations_on<'a>(
        &'a self,
        host: &'a str,
        route: &'a Route,
    ) -> impl Iterator<Item = (usize, &'a DestinationEntry)> {
        let counts = move |it: &Spanned<DestinationEntry>| {
            it.get_ref().selects(route) && self.bars_destination(it, host, route).is_none()
        };
        self.file
            .destination
            .iter()
            .enumerate()
            .filter(move |(_, it)| counts(it))
            .map(|(at, it)| (at, it.get_ref()))
    }

    /// Where a destination's commands start: beside the policy that names it.
    pub fn folder_of(&self, entry: &DestinationEntry) -> Option<std::path::PathBuf> {
        let spanned = self.file.destination.iter().find(|it| it.get_ref().name == entry.name)?;
        Some(self.origin_of(spanned)?.path().parent()?.to_owned())
    }
}

/// The ids of the runtimes that census detects and cannot audit.
pub(super) fn other_runtimes() -> Vec<String> {
    #[derive(Deserialize)]
    struct Runtime {
        id: String,
    }
    #[derive(Deserialize)]
    struct Table {
        runtime: Vec<Runtime>,
    }
    let table: Table = crate::tables::built_in_table!("runtimes");
    table.runtime.into_iter().map(|runtime| runtime.id).collect()
}
