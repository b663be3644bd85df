//! One hook registration, as one host sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use super::{Cause, Fact, Limit, Origin, spelled};

spelled! {
    /// Whose file holds a registration.
    Scope {
        Managed = "managed", User = "user", Project = "project", Local = "local",
        Plugin = "plugin", Flag = "flag",
    }
}

spelled! {
    /// When a hook runs. Only a pre-action hook can cover a route.
    Phase { PreAction = "pre-action", PostAction = "post-action", EndOfTurn = "end-of-turn", Other = "other" }
}

spelled! {
    /// What the host does with the call when a hook fails.
    FailureMode {
        Open = "open",
        Closed = "closed",
        /// Some failures block and others do not; the host's table says which.
        Mixed = "mixed",
    }
}

#[derive(Debug, Clone)]
pub struct Hook {
    /// The handler's entry, or the plugin's file.
    pub origin: Origin,
    pub scope: Scope,
    /// The plugin, extension or package that brought it, as the host names it.
    pub plugin: Option<String>,
    /// As the file spells it.
    pub event: String,
    pub phase: Phase,
    /// Which of a route's [`super::Sighting`]s the matcher is tried on.
    pub channel: String,
    pub matcher: Matcher,
    pub handler: Handler,
    pub on_failure: FailureMode,
    /// How long the host waits, its default included. Absent: for ever, or not known.
    pub timeout: Option<Duration>,
    /// The host asks it after the hooks before it, about the call as they left it. One such command
    /// puts all the hooks of a call in sequence.
    pub in_sequence: bool,
    /// The host, started here, loads it, trusts it and would act on its answer.
    pub live: Fact,
    pub limits: Vec<Limit>,
    /// Mistakes that lower no label, such as a time-out in the wrong unit.
    pub warnings: Vec<Cause>,
}

#[derive(Debug, Clone)]
pub struct Matcher {
    /// As written. Absent when the registration has none.
    pub text: Option<String>,
    pub origin: Option<Origin>,
    pub pattern: Pattern,
}

impl Matcher {
    /// A matcher that nobody wrote: the host's default, or a plugin's code.
    pub fn implied(pattern: Pattern) -> Self {
        Self { text: None, origin: None, pattern }
    }
}

/// A matcher after the host's grammar has been applied to its text.
#[derive(Debug, Clone)]
pub enum Pattern {
    All,
    /// Selects nothing, such as a malformed regex.
    Never(Cause),
    /// Exact, case-sensitive names.
    Names(Vec<String>),
    /// An unanchored search. A host that anchors wraps the source in `^(?:…)$` itself.
    Regex {
        source: String,
        dialect: Dialect,
    },
    /// A plugin decides in code, so only its purpose says which tools it looks at.
    Code,
    /// The host's behaviour with this matcher is not known.
    Unknown(Cause),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    JavaScript,
    Rust,
}

#[derive(Debug, Clone)]
pub enum Handler {
    Command(CommandHandler),
    /// Code that the host loads into its own process.
    Module {
        /// The entry file. Absent for a package that is not on disk.
        path: Option<PathBuf>,
        /// How the config names it: a path or a package.
        spec: String,
        /// The host's reader knows its own resolution rules, so it says whether this is there.
        installed: Fact,
    },
    Http {
        url: String,
    },
    McpTool {
        server: String,
        tool: String,
    },
    /// A model judges the call.
    Model,
}

#[derive(Debug, Clone)]
pub struct CommandHandler {
    /// As written in the config.
    pub text: String,
    /// The command's own text in the config, for excerpts.
    pub origin: Origin,
    /// What is started, after the host's own textual substitutions.
    pub start: Start,
    /// The folder that it first runs in.
    pub cwd: PathBuf,
    /// The agent can move that folder, with `cd`.
    pub cwd_moves: bool,
    /// What the host adds to its own environment for this hook.
    pub env: BTreeMap<String, String>,
    /// Variables that the host was started with, and does not pass on to this hook.
    pub withheld: BTreeSet<String>,
    /// The host makes a script executable by itself before it runs this command.
    pub host_sets_exec_bit: bool,
}

#[derive(Debug, Clone)]
pub enum Start {
    /// `shell -c line`, where `shell` is a path or a name such as `/bin/sh`, `bash` or `pwsh`.
    Shell { shell: String, line: String },
    /// No shell: the program, then its arguments.
    Exec(Vec<String>),
}

impl CommandHandler {
    /// Runs in `cwd` whatever the agent does, with the host's own environment.
    pub fn new(text: impl Into<String>, origin: Origin, start: Start, cwd: impl Into<PathBuf>) -> Self {
        let (text, cwd, (env, withheld)) = (text.into(), cwd.into(), Default::default());
        Self { text, origin, start, cwd, cwd_moves: false, env, withheld, host_sets_exec_bit: false }
    }
}

impl Start {
    pub fn shell(shell: &str, line: impl Into<String>) -> Self {
        Self::Shell { shell: shell.to_owned(), line: line.into() }
    }
}

impl Handler {
    pub fn withheld(&self) -> BTreeSet<String> {
        if let Self::Command(command) = self { command.withheld.clone() } else { BTreeSet::new() }
    }

    /// What a person would recognise it by. Not redacted.
    pub fn text(&self) -> String {
        match self {
            Self::Command(command) => command.text.clone(),
            Self::Module { spec, .. } => spec.clone(),
            Self::Http { url } => url.clone(),
            Self::McpTool { server, tool } => format!("MCP tool {tool} of {server}"),
            Self::Model => "a model's judgement".to_owned(),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Command(_) => "command",
            Self::Module { .. } => "module",
            Self::Http { .. } => "http",
            Self::McpTool { .. } => "mcp_tool",
            Self::Model => "model",
        }
    }
}

impl Hook {
    /// Takes the reason why the host does not wait for the hook, if there is one. A guard is then dead,
    /// whereas a later hook, such as a formatter, still does its work.
    pub fn require_awaited(&mut self, unheard: Option<Cause>) {
        match self.phase {
            Phase::PreAction => self.live.require(unheard.map(Fact::No)),
            Phase::PostAction | Phase::EndOfTurn | Phase::Other => {
                self.limits.extend(unheard.map(Limit::Standing))
            }
        }
    }
}
