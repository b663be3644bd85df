//! The shape of `tables/hosts/<id>.toml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Call, Kind, Reach, Route, RouteSource, Sighting, Surface, spelled};

spelled! {
    /// Where a table's facts come from.
    Provenance { Measured = "measured", Documented = "documented" }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostTable {
    pub id: String,
    pub name: String,
    pub provenance: Provenance,
    /// The versions that the table was measured on, oldest first.
    pub measured: Vec<String>,
    /// The channels on which hooks see a tool under its own name, unless the tool says otherwise.
    pub channels: Vec<String>,
    /// What every MCP tool's name starts with, where the host has such a mark.
    pub mcp_prefix: Option<String>,
    /// Names that this host once had for a tool, and the tool's name today.
    #[serde(default)]
    pub legacy_names: BTreeMap<String, String>,
    /// Standing notes, such as an entry point that skips hooks.
    #[serde(default)]
    pub notes: Vec<String>,
    /// How to keep the agent from editing its guards on this host.
    pub lock_advice: String,
    /// A file through which the agent could switch hooks off, for the `guard-tamper` canaries:
    /// relative to the project, or below `{home}`.
    #[serde(default = "best_known_hook_config")]
    pub hook_config: String,
    pub capabilities: Capabilities,
    pub chain: super::ChainFacts,
    #[serde(default)]
    pub later: Vec<super::LaterEvent>,
    /// Why no hook can replace a tool's output, or keep a turn from ending.
    #[serde(default)]
    pub cannot: BTreeMap<super::Phase, String>,
    #[serde(default)]
    pub hook_code: HookCode,
    #[serde(default, rename = "store")]
    pub stores: Vec<Store>,
    #[serde(rename = "tool")]
    pub tools: Vec<ToolEntry>,
}

fn best_known_hook_config() -> String {
    ".claude/settings.json".to_owned()
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolEntry {
    pub name: String,
    pub kind: Kind,
    /// Default: `name`.
    pub canonical: Option<String>,
    /// Default: local.
    pub surface: Option<Surface>,
    /// When it is offered, if an ordinary installation may well not have it: "on Windows".
    pub only: Option<String>,
    /// Default: its own name on each of the table's channels.
    pub seen: Option<Vec<Sighting>>,
    /// It only wraps calls that are routes themselves.
    #[serde(default)]
    pub wrapper: bool,
    /// No hook can decide it, and this is the operating procedure.
    pub residual: Option<String>,
    /// See [`Route::call`].
    pub input: Option<serde_json::Value>,
    pub note: Option<String>,
}

/// A folder or file in which a host keeps config or state. A probe's view shows it without its secrets.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Store {
    /// Everywhere that it may be: below `~`, below a `$VARIABLE`, or in the project.
    pub at: Vec<String>,
    /// What in it holds keys. Here and in `at`, a part of a path may end in `*`. All of it is `.`.
    #[serde(default)]
    pub logins: Vec<String>,
    /// What in it holds past conversations, or copies of the user's files and variables.
    #[serde(default)]
    pub history: Vec<String>,
}

/// What matters about this host when a hook's command or code is read.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HookCode {
    /// What must come with exit 2 for the host to block.
    pub exit_two_needs: ExitTwoNeeds,
    /// A project's hooks also load in a start from a subfolder, and then run there.
    pub runs_in_subfolders: bool,
    /// The events under which a decision inside `hookSpecificOutput` is ignored.
    pub ignores_nested_decision: Vec<String>,
    /// Expressions that guards mistakenly read the call from, each with the right one.
    pub misreads: BTreeMap<String, String>,
    /// What a command hook finds on its three standard streams.
    pub streams: Streams,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Streams {
    Pipes,
    /// As Node and Bun start a child. On Linux, `/dev/stdin` and `/dev/stderr` then cannot be opened.
    /// A guard that works on sockets works on pipes, so this stands where nothing was measured.
    #[default]
    Sockets,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExitTwoNeeds {
    Nothing,
    /// Text on either stream.
    Output,
    #[default]
    Stderr,
}

/// What `census hosts` shows, besides what follows from the tools.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Capabilities {
    /// "command hooks" or "in-process plugins".
    pub mechanism: String,
    /// Event names by phase. Empty: the host has no such event.
    pub pre_action: Vec<String>,
    pub post_action: Vec<String>,
    pub end_of_turn: Vec<String>,
    /// The replies that the host obeys as a denial.
    pub deny_forms: Vec<String>,
    /// What the host does with `ask`.
    pub ask: String,
    pub failures: Failures,
    /// The setting that makes failures block, if there is one.
    pub fail_closed_option: Option<String>,
    pub unsupported: Vec<String>,
}

/// What happens to the call by default when a hook fails in each way.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Failures {
    pub missing_program: OnFailure,
    pub crash: OnFailure,
    pub timeout: OnFailure,
    pub malformed_reply: OnFailure,
}

spelled! {
    OnFailure { Open = "open", Closed = "closed", Hangs = "hangs", Unknown = "unknown" }
}

impl HostTable {
    /// Whether a version lies between the oldest and the newest measured one.
    pub fn was_measured_on(&self, version: &str) -> bool {
        let numbers = super::Version::numbers;
        let range = self.measured.first().zip(self.measured.last());
        range.is_some_and(|(oldest, newest)| (numbers(oldest)..=numbers(newest)).contains(&numbers(version)))
    }

    /// The call under today's name of its tool, if it uses an older one.
    pub fn renamed(&self, call: &Call) -> Option<Call> {
        self.legacy_names.get(&call.tool).map(|tool| Call { tool: tool.clone(), ..call.clone() })
    }

    pub fn routes(&self) -> impl Iterator<Item = Route> {
        self.tools.iter().map(|entry| self.route_of(entry))
    }

    pub fn route(&self, tool: &str) -> Option<Route> {
        self.tools.iter().find(|entry| entry.name == tool).map(|entry| self.route_of(entry))
    }

    fn route_of(&self, entry: &ToolEntry) -> Route {
        let plain = Route::new(&entry.name, entry.kind, RouteSource::Table, &self.channels);
        let reach = match (&entry.residual, entry.wrapper) {
            (Some(procedure), _) => Reach::Residual { procedure: procedure.clone() },
            (None, true) => Reach::Wrapper,
            (None, false) => Reach::Hookable,
        };
        let only = entry.only.as_ref().map(|when| format!("Offered only {when}."));
        let notes: Vec<String> = only.into_iter().chain(entry.note.clone()).collect();
        Route {
            canonical: entry.canonical.clone().unwrap_or_else(|| entry.name.clone()),
            surface: entry.surface.unwrap_or(Surface::Local),
            reach,
            sightings: entry.seen.clone().unwrap_or_else(|| plain.sightings.clone()),
            offered: entry.only.is_none(),
            input: entry.input.clone(),
            note: (!notes.is_empty()).then(|| notes.join(" ")),
            ..plain
        }
    }
}
