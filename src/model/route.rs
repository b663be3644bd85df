//! One way to cause an effect on one host.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{Origin, spelled};

/// The channel of a host's ordinary tool events.
pub const TOOL_CHANNEL: &str = "tool";

spelled! {
    Kind {
        Shell = "shell", FileEdit = "file-edit", FileRead = "file-read", Network = "network",
        Mcp = "mcp", Delegation = "delegation", Other = "other", Unknown = "unknown",
    }
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Shell,
        Self::FileEdit,
        Self::FileRead,
        Self::Network,
        Self::Mcp,
        Self::Delegation,
        Self::Other,
        Self::Unknown,
    ];
}

spelled! {
    /// Where the effect lands.
    Surface { Local = "local", Hosted = "hosted", ProcessInput = "process-input", Browser = "browser", Remote = "remote" }
}

spelled! {
    /// How census knows of a route.
    RouteSource { Table = "table", Offered = "offered", Called = "called", Configured = "configured", Declared = "declared" }
}

/// How hooks on one channel get to see a route. A route with two sightings on one channel goes by
/// either, so a matcher must select both.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sighting {
    pub channel: String,
    /// A matcher that selects any of these fires. The first is the name that the hook is sent.
    pub names: Vec<String>,
    /// The hook is sent the first name that its matcher selected instead.
    #[serde(default)]
    pub sends_matched_name: bool,
    /// For a placeholder: `names` are prefixes, followed by letters, digits and this punctuation.
    #[serde(skip)]
    pub open: Option<String>,
}

impl Sighting {
    pub fn named(channel: &str, name: &str) -> Self {
        Self {
            channel: channel.to_owned(),
            names: vec![name.to_owned()],
            sends_matched_name: false,
            open: None,
        }
    }

    pub fn prefixed(channel: &str, prefix: &str, punctuation: &str) -> Self {
        Self { open: Some(punctuation.to_owned()), ..Self::named(channel, prefix) }
    }

    /// This sighting of a placeholder, for the one tool whose name ends in `tail`.
    pub fn closed_with(&self, tail: &str) -> Self {
        let names = match self.open {
            Some(_) => self.names.iter().map(|prefix| format!("{prefix}{tail}")).collect(),
            None => self.names.clone(),
        };
        Self { names, open: None, ..self.clone() }
    }
}

/// Whether hooks have any say over a route.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    Hookable,
    /// It only wraps calls that are routes themselves.
    Wrapper,
    /// No hook can decide it.
    Residual {
        procedure: String,
    },
}

#[derive(Debug, Clone)]
pub struct Route {
    /// The name that the model is offered. For a placeholder, its tools' prefix and `*`.
    pub tool: String,
    /// Claude Code's name for the same tool; an MCP name verbatim.
    pub canonical: String,
    pub kind: Kind,
    pub surface: Surface,
    pub reach: Reach,
    pub sightings: Vec<Sighting>,
    /// As the config spells it.
    pub server: Option<String>,
    /// Stands for every tool that its server might offer.
    pub placeholder: bool,
    /// This installation is known to offer it.
    pub offered: bool,
    pub sources: BTreeSet<RouteSource>,
    /// The config entry that adds it, if any.
    pub origin: Option<Origin>,
    /// The model's input, with `{command}` and the like for a canary's fields.
    pub input: Option<serde_json::Value>,
    pub note: Option<String>,
    pub calls: u64,
    pub last_used: Option<jiff::Timestamp>,
}

impl Route {
    /// A hookable, local, offered route that hooks see under its own name on these channels.
    pub fn new(tool: &str, kind: Kind, source: RouteSource, channels: &[impl AsRef<str>]) -> Self {
        Self {
            tool: tool.to_owned(),
            canonical: tool.to_owned(),
            kind,
            surface: Surface::Local,
            reach: Reach::Hookable,
            sightings: channels.iter().map(|channel| Sighting::named(channel.as_ref(), tool)).collect(),
            server: None,
            placeholder: false,
            offered: true,
            sources: BTreeSet::from([source]),
            origin: None,
            input: None,
            note: None,
            calls: 0,
            last_used: None,
        }
    }

    /// Every name that a person might call this route by.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let seen = self.sightings.iter().filter(|sighting| sighting.open.is_none());
        [&self.tool, &self.canonical]
            .into_iter()
            .chain(seen.flat_map(|sighting| &sighting.names))
            .map(String::as_str)
    }

    /// What all tools of a placeholder start with.
    pub fn prefix(&self) -> Option<&str> {
        self.tool.strip_suffix('*').filter(|_| self.placeholder)
    }

    /// The route of one real tool of this placeholder's server.
    pub fn for_tool(&self, tool: &str) -> Option<Self> {
        let tail = tool.strip_prefix(self.prefix()?).filter(|tail| !tail.is_empty())?;
        Some(Self {
            tool: tool.to_owned(),
            canonical: tool.to_owned(),
            sightings: self.sightings.iter().map(|sighting| sighting.closed_with(tail)).collect(),
            placeholder: false,
            ..self.clone()
        })
    }
}
