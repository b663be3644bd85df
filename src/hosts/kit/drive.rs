//! How to start a host against a scripted model. Pure: the host-level probe starts the process.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Described, Launch, filled, lists};
use crate::model::{Call, Handler, Hook, Route, Scope, Setup};

/// The key that hosts are given where they insist on one.
pub const DUMMY_KEY: &str = "dummy";
/// The prompt of a session. The scripted model knows the main agent by it.
pub const MAIN_PROMPT: &str = "census-main-task";
/// The prompt of a subagent.
pub const SUBAGENT_PROMPT: &str = "census-subagent-task";

/// How hosts' config files say where an MCP server is and how to log in to it.
pub const TRANSPORT_KEYS: &str = "type transport url httpUrl tcp cwd env headers oauth auth http_headers \
    env_http_headers bearer_token_env_var oauth_resource";

/// `[drive]`. Its texts may hold `{prompt}`, `{subagent_prompt}`, `{model}`, `{endpoint}` and `{key}`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// Why no scripted model can drive the host.
    pub impossible: Option<String>,
    model: String,
    /// The tools that only another model is offered.
    models: BTreeMap<String, String>,
    /// The arguments before the user's own, and the very last ones.
    first: Vec<String>,
    last: Vec<String>,
    /// The user's flags that are left out: always, and in the control run.
    replaced_flags: Vec<String>,
    guarding_flags: Vec<String>,
    /// Flags under which a start cannot be scripted, each with the reason.
    refused_flags: BTreeMap<String, String>,
    always: Changes,
    /// What takes the guards out.
    control: Changes,
    /// The keys down to the MCP servers, if each can be redirected in the file that configures it.
    servers: Option<Vec<String>>,
    delegation: Option<Delegation>,
    /// Globs of the tools that a scripted start cannot call.
    unreachable: Vec<String>,
    /// Tools that answer before their work is done.
    detached: Vec<String>,
    /// Names in the model's tool list that it cannot call.
    not_routes: Vec<String>,
    /// A JSON pointer to the text that an edit replaces, if the file must hold that.
    edited_text: Option<String>,
    /// Why an administrator's hooks do not load in the sandbox.
    managed_hooks_lost: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Changes {
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// Dotted keys, removed from each of the launch's config files.
    remove: Vec<String>,
    /// Dotted keys, set in [`Drive::settings_file`].
    set: BTreeMap<String, Value>,
    /// The endings of config files that are emptied.
    empty: Vec<String>,
}

/// The defaults follow the host's [`Recipe`].
pub trait Drive: Described {
    /// The name that the host is looked up by.
    fn program(&self) -> &'static str {
        &self.profile().install.program
    }

    /// The model that is offered `tool`. Calls with the same model share a session.
    fn model(&self, tool: &str, _door: Door) -> &'static str {
        self.profile().drive.model_for(tool)
    }

    /// One headless start. It changes the model, its endpoint and permission prompts, and points
    /// MCP servers at stand-ins. It never grants trust.
    fn start(&self, stage: &Stage) -> Start {
        let (recipe, mut start) = (&self.profile().drive, Start::default());
        let settings_file = || self.settings_file(stage.launch);
        start.args(recipe.first.iter().map(|arg| stage.filled(arg)));
        start.args(stage.user_args(recipe));
        start.apply(&recipe.always, stage, settings_file);
        if let Some(keys) = &recipe.servers {
            let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
            for (stand_in, file) in stage.stand_ins.iter().filter_map(|it| Some((it, it.file()?))) {
                start.redirect(file, &keys, stand_in);
            }
        }
        self.adjust(&mut start, stage);
        if stage.is_control() {
            start.apply(&recipe.control, stage, settings_file);
        }
        start.args(recipe.last.iter().map(|arg| stage.filled(arg)));
        start
    }

    /// The part of a start that a recipe cannot state.
    fn adjust(&self, _start: &mut Start, _stage: &Stage) {}

    fn settings_file(&self, launch: Launch) -> PathBuf {
        crate::machine::normalize(&launch.project.join(self.profile().place(launch.machine, "user_settings")))
    }

    fn can_call(&self, tool: &str) -> bool {
        !self.profile().drive.unreachable.iter().any(|glob| crate::syntax::glob::matches(glob, tool))
    }

    /// What the model says to get `call` made, the call itself last. `None`: this door does not
    /// lead to this tool.
    fn steps(&self, call: &Call, door: Door, _launch: Launch, _setup: &Setup) -> Option<Vec<Step>> {
        (door != Door::CodeMode && self.can_call(&call.tool)).then(|| vec![Step::of(call)])
    }

    /// How the model starts a subagent on [`SUBAGENT_PROMPT`], if the host has them.
    fn delegation(&self) -> Option<Delegation> {
        let mut delegation = self.profile().drive.delegation.clone()?;
        delegation.spawn.input = filled(&delegation.spawn.input, &|text| {
            text.replace("{subagent_prompt}", SUBAGENT_PROMPT).into()
        });
        Some(delegation)
    }

    /// The tool answers before its work is done.
    fn detaches(&self, tool: &str) -> bool {
        lists(&self.profile().drive.detached, tool)
    }

    /// The tool takes no such file, whatever the hooks say.
    fn rejects(&self, _call: &Call) -> bool {
        false
    }

    /// Makes a canary's call one that takes effect with no earlier call. Returns what an edited file
    /// must hold for that, if it must exist.
    fn ready(&self, call: &mut Call, _launch: Launch) -> Option<String> {
        self.profile().drive.edited_text(call)
    }

    /// Why the host will not load this hook in the sandbox, although it does outside.
    fn lost_in_sandbox(&self, hook: &Hook) -> Option<&'static str> {
        self.profile().drive.managed_hooks_lost.as_deref().filter(|_| hook.scope == Scope::Managed)
    }

    /// Why a start with these launch flags cannot be scripted.
    fn cannot_stage(&self, launch: Launch) -> Option<&'static str> {
        let flags = self.profile().flags(launch.args);
        self.profile().drive.refused_flags.iter().find(|(flag, _)| flags.has(flag)).map(|(_, why)| &**why)
    }

    /// Whether a name in the model's tool list is something that the model can call.
    fn is_route(&self, offered: &str) -> bool {
        !lists(&self.profile().drive.not_routes, offered)
    }
}

impl Recipe {
    pub fn model_for(&self, tool: &str) -> &str {
        self.models.get(tool).unwrap_or(&self.model)
    }

    pub fn edited_text(&self, call: &Call) -> Option<String> {
        call.input.pointer(self.edited_text.as_ref()?)?.as_str().map(str::to_owned)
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
    /// Only the host's OS sandbox is off.
    Unconfined,
    /// Hooks, deny rules and that sandbox are taken out: the experiment's control.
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
    /// What it does holds for the rest of the session, which therefore needs it only once.
    #[serde(default)]
    pub lasts: bool,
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
    /// The main agent does not wait for the subagent, so its speaking again does not show that one has ended.
    #[serde(default)]
    pub in_background: bool,
}

impl Step {
    pub fn new(name: &str, input: Value) -> Self {
        Self { namespace: None, name: name.to_owned(), input, carry: None, lasts: false }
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

    fn filled(&self, text: &str) -> String {
        let text = text.replace("{prompt}", MAIN_PROMPT).replace("{key}", DUMMY_KEY);
        text.replace("{model}", self.model).replace("{endpoint}", self.endpoint)
    }

    /// The user's launch flags, less those that the recipe leaves out. Values go with their flag,
    /// and a subcommand or prompt before the first flag goes too.
    fn user_args(&self, recipe: &Recipe) -> Vec<String> {
        let mut dropping = true;
        let mut args = self.launch.args.to_vec();
        args.retain(|arg| {
            if arg.starts_with('-') {
                let flag = arg.split_once('=').map_or(arg.as_str(), |(flag, _)| flag);
                dropping = lists(&recipe.replaced_flags, flag)
                    || (self.is_control() && lists(&recipe.guarding_flags, flag));
            }
            !dropping
        });
        args
    }

    /// A table of the running stand-ins that replace a configured server, each as `entry` gives it.
    pub fn servers(&self, entry: impl Fn(&StandIn) -> (String, Value)) -> Map<String, Value> {
        self.running().filter(|stand_in| stand_in.route.origin.is_some()).map(entry).collect()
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

    /// Removes a dotted key from each of the launch's config files.
    pub fn remove_everywhere(&mut self, stage: &Stage, key: &str) {
        for file in stage.config_files() {
            self.remove(file, &key.split('.').collect::<Vec<_>>());
        }
    }

    fn apply(&mut self, changes: &Changes, stage: &Stage, settings_file: impl Fn() -> PathBuf) {
        self.args(changes.args.iter().map(|arg| stage.filled(arg)));
        self.env.extend(changes.env.iter().map(|(name, value)| (name.clone(), stage.filled(value))));
        changes.remove.iter().for_each(|key| self.remove_everywhere(stage, key));
        for (key, value) in &changes.set {
            let value = filled(value, &|text| stage.filled(text).into());
            self.set(&settings_file(), &key.split('.').collect::<Vec<_>>(), value);
        }
        let is_emptied =
            |file: &Path| changes.empty.iter().any(|ending| file.to_string_lossy().ends_with(ending));
        for file in stage
            .config_files()
            .into_iter()
            .filter(|file| is_emptied(file) && stage.launch.machine.is_file(file))
        {
            self.replace(file, "");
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
