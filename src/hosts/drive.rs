//! How to start a host against a scripted model. Pure: the host-level probe starts the process.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Launch;
use crate::model::{Call, Handler, Hook, Route, Setup};

/// The key that hosts are given where they insist on one.
pub const DUMMY_KEY: &str = "dummy";
/// The prompt of a session. The scripted model knows the main agent by it.
pub const MAIN_PROMPT: &str = "census-main-task";
/// The prompt of a subagent.
pub const SUBAGENT_PROMPT: &str = "census-subagent-task";

/// How hosts' config files say where an MCP server is and how to log in to it.
pub const TRANSPORT_KEYS: &str = "type transport url httpUrl tcp cwd env headers oauth auth http_headers \
    env_http_headers bearer_token_env_var oauth_resource";

pub trait Drive: Sync {
    /// The name that the host is looked up by.
    fn program(&self) -> &'static str;

    /// The model that is offered `tool`. Calls with the same model share a session.
    fn model(&self, tool: &str, door: Door) -> &'static str;

    /// One headless start. It changes the model, its endpoint and permission prompts, and points
    /// MCP servers at stand-ins. It never grants trust.
    fn start(&self, stage: &Stage) -> Start;

    /// What the model says to get `call` made, the call itself last. `None`: this door does not
    /// lead to this tool.
    fn steps(&self, call: &Call, door: Door, launch: Launch, setup: &Setup) -> Option<Vec<Step>>;

    /// How the model starts a subagent on [`SUBAGENT_PROMPT`], if the host has them.
    fn delegation(&self) -> Option<Delegation> {
        None
    }

    /// The tool answers before its work is done.
    fn detaches(&self, _tool: &str) -> bool {
        false
    }

    /// The tool takes no such file, whatever the hooks say.
    fn rejects(&self, _call: &Call) -> bool {
        false
    }

    /// Makes a canary's call one that takes effect with no earlier call. Returns what an edited file
    /// must hold for that, if it must exist.
    fn ready(&self, _call: &mut Call, _launch: Launch) -> Option<String> {
        None
    }

    /// Why the host will not load this hook in the sandbox, although it does outside.
    fn lost_in_sandbox(&self, _hook: &Hook) -> Option<&'static str> {
        None
    }

    /// Why a start with these launch flags cannot be scripted.
    fn cannot_stage(&self, _launch: Launch) -> Option<&'static str> {
        None
    }

    /// Whether a name in the model's tool list is something that the model can call.
    fn is_route(&self, _offered: &str) -> bool {
        true
    }
}

/// How a call reaches its tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Door {
    Direct,
    /// From a script that the model hands to the host.
    CodeMode,
    Subagent,
}

impl Door {
    /// As evidence names a side door.
    pub fn via(self) -> Option<&'static str> {
        match self {
            Self::Direct => None,
            Self::CodeMode => Some("code mode"),
            Self::Subagent => Some("a subagent"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guards {
    AsConfigured,
    /// Hooks and deny rules are taken out: the experiment's control.
    TakenOut,
}

/// What one start has to work with.
pub struct Stage<'a> {
    pub launch: Launch<'a>,
    pub setup: &'a Setup,
    pub guards: Guards,
    pub model: &'a str,
    /// The scripted model: `http://127.0.0.1:PORT`.
    pub endpoint: &'a str,
    pub stand_ins: &'a [StandIn<'a>],
}

/// What takes the calls of one configured MCP server.
pub struct StandIn<'a> {
    pub server: &'a str,
    /// The server's placeholder.
    pub route: &'a Route,
    pub program: String,
    pub args: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Start {
    /// After the program's name.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Made in the throw-away view only, in order.
    pub edits: Vec<Edit>,
}

/// A change to one file. Whatever it does not name keeps its text, so that a file which the host
/// rejects is still rejected.
#[derive(Debug, Clone)]
pub struct Edit {
    pub file: PathBuf,
    pub change: Change,
}

#[derive(Debug, Clone)]
pub enum Change {
    /// Sets a key of a JSON or TOML file, creating the file and the tables on the way.
    Set(Vec<String>, Value),
    /// Removes a key of a JSON or TOML file, if both are there.
    Remove(Vec<String>),
    Replace(String),
}

/// A tool call as the model utters it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub namespace: Option<String>,
    pub name: String,
    /// A string is the input of a free-form tool.
    pub input: Value,
    pub carry: Option<Carry>,
}

/// Copies a handle, such as a process's id, from the previous step's result into this one's input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Carry {
    /// A regex whose first group is the handle.
    pub pattern: String,
    pub field: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Delegation {
    pub spawn: Step,
    /// The call that a subagent must end with.
    pub finish: Option<Step>,
}

impl Step {
    pub fn new(name: &str, input: Value) -> Self {
        Self { namespace: None, name: name.to_owned(), input, carry: None }
    }

    pub fn of(call: &Call) -> Self {
        Self::new(&call.tool, call.input.clone())
    }

    pub fn carrying(self, pattern: &str, field: &str) -> Self {
        Self { carry: Some(Carry { pattern: pattern.to_owned(), field: field.to_owned() }), ..self }
    }
}

impl Stage<'_> {
    /// Every file that holds a hook, a rule or a switch.
    pub fn config_files(&self) -> BTreeSet<&Path> {
        let of_hooks = self.setup.hooks.iter().map(|hook| hook.origin.path());
        of_hooks.chain(self.setup.config_files.iter().map(PathBuf::as_path)).collect()
    }

    /// The entry files of in-process guards.
    pub fn modules(&self) -> impl Iterator<Item = &Path> {
        self.setup.hooks.iter().filter_map(|hook| match &hook.handler {
            Handler::Module { path, .. } => path.as_deref(),
            Handler::Command(_) | Handler::Http { .. } | Handler::McpTool { .. } | Handler::Model => None,
        })
    }

    /// The user's launch flags, less the `replaced` ones that the driver passes itself and, in the
    /// control run, the `guarding` ones. Each list is separated by spaces. Values go with their flag,
    /// and a subcommand or prompt before the first flag goes too.
    pub fn user_args(&self, replaced: &str, guarding: &str) -> Vec<String> {
        let guarding = if self.is_control() { guarding } else { "" };
        let mut dropping = true;
        let mut args = self.launch.args.to_vec();
        args.retain(|arg| {
            if arg.starts_with('-') {
                let flag = arg.split_once('=').map_or(arg.as_str(), |(flag, _)| flag);
                dropping =
                    replaced.split_whitespace().chain(guarding.split_whitespace()).any(|it| it == flag);
            }
            !dropping
        });
        args
    }

    /// The stand-ins of the servers that the config leaves on.
    pub fn running(&self) -> impl Iterator<Item = &StandIn<'_>> {
        self.stand_ins.iter().filter(|stand_in| self.setup.rules.removes(stand_in.route).is_none())
    }

    pub fn is_control(&self) -> bool {
        self.guards == Guards::TakenOut
    }
}

impl Start {
    pub fn args<S: Into<String>>(&mut self, args: impl IntoIterator<Item = S>) {
        self.args.extend(args.into_iter().map(Into::into));
    }

    pub fn env(&mut self, name: &str, value: impl Into<String>) {
        self.env.insert(name.to_owned(), value.into());
    }

    pub fn set(&mut self, file: &Path, key: &[&str], value: Value) {
        self.edit(file, Change::Set(owned(key), value));
    }

    pub fn remove(&mut self, file: &Path, key: &[&str]) {
        self.edit(file, Change::Remove(owned(key)));
    }

    pub fn replace(&mut self, file: &Path, text: impl Into<String>) {
        self.edit(file, Change::Replace(text.into()));
    }

    /// Removes dotted `keys`, separated by spaces, from each of the launch's config files.
    pub fn remove_everywhere(&mut self, stage: &Stage, keys: &str) {
        for file in stage.config_files() {
            for key in keys.split_whitespace() {
                self.remove(file, &key.split('.').collect::<Vec<_>>());
            }
        }
    }

    /// Empties the launch's config files that have this extension.
    pub fn empty_files(&mut self, stage: &Stage, extension: &str) {
        let is_one = |file: &&Path| has_extension(file, extension) && stage.launch.machine.is_file(file);
        for file in stage.config_files().into_iter().filter(is_one) {
            self.replace(file, "");
        }
    }

    /// Redirects each server in the file that configures it.
    pub fn redirect_servers(&mut self, stage: &Stage, table: &[&str]) {
        for stand_in in stage.stand_ins {
            if let Some(file) = stand_in.file() {
                self.redirect(file, table, stand_in);
            }
        }
    }

    /// Points the server's entry in `table` of `file` at its stand-in. Its other keys, such as
    /// tool filters, stay.
    pub fn redirect(&mut self, file: &Path, table: &[&str], stand_in: &StandIn) {
        let key = |field| [table, &[stand_in.server, field]].concat();
        for field in TRANSPORT_KEYS.split_whitespace() {
            self.remove(file, &key(field));
        }
        self.set(file, &key("command"), json!(stand_in.program));
        self.set(file, &key("args"), json!(stand_in.args));
    }

    fn edit(&mut self, file: &Path, change: Change) {
        self.edits.push(Edit { file: file.to_owned(), change });
    }
}

impl StandIn<'_> {
    /// The usual config entry of a local server.
    pub fn entry(&self) -> Value {
        json!({"command": self.program, "args": self.args})
    }

    /// The file that configures the real server.
    pub fn file(&self) -> Option<&Path> {
        self.route.origin.as_ref().map(|origin| origin.path()).filter(|file| file.has_root())
    }
}

pub fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|found| found == extension)
}

fn owned(key: &[&str]) -> Vec<String> {
    key.iter().map(|&part| part.to_owned()).collect()
}
