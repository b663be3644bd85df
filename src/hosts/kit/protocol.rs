//! How a host talks to a hook. Pure: the probes start the process.

use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Launch;
use crate::model::{Call, CommandHandler, Fact, Handler, Hook, Route, Start, Sway};
pub use crate::process::{End, Finished};

pub trait Protocol {
    /// What the host would start for this call, or why the hook cannot be run outside the host.
    fn request(&self, exchange: &Exchange) -> Result<Request, String>;

    /// What the host would make of the hook's answer.
    fn interpret(&self, exchange: &Exchange, finished: &Finished) -> Decision;

    /// Whether a live, matched hook is started for this one call: a condition that is only a limit
    /// for a whole route, such as Claude Code's `if`, has an answer here.
    fn fires_on(&self, _exchange: &Exchange) -> Fact {
        Fact::yes("This host starts a matched hook for every call.")
    }

    /// Whether the host reads on until nothing holds the hook's output open, so that a child left in
    /// the background can answer late, or make the hook time out. If not, the hook's exit ends it.
    fn waits_for_output(&self, hook: &Hook) -> bool {
        matches!(hook.handler, Handler::Command(_))
    }

    /// What an answer does to other refusals, besides rewriting the call.
    fn sways(&self, _hook: &Hook, _finished: &Finished) -> Vec<Sway> {
        Vec::new()
    }

    /// Further calls that hooks see when the model makes this one, such as a patch that is typed
    /// into the shell tool.
    fn implied_calls(&self, _launch: Launch, _call: &Call) -> Vec<Call> {
        Vec::new()
    }
}

/// One hook being asked about one call.
pub struct Exchange<'a> {
    pub launch: Launch<'a>,
    pub hook: &'a Hook,
    pub route: &'a Route,
    pub call: &'a Call,
    /// The tool name that this hook is sent, from the route's sighting.
    pub sent_name: &'a str,
    /// A fresh UUID to derive session and call ids from: some guards replay a repeated id.
    pub id: &'a str,
    /// A writable folder that the hook's process can see, for [`Request::files`].
    pub scratch: &'a Path,
}

const TRANSCRIPT: &str = "transcript.jsonl";

impl<'a> Exchange<'a> {
    /// The hook's command, or why the hook cannot be run outside its host.
    pub fn command(&self) -> Result<&'a CommandHandler, String> {
        match &self.hook.handler {
            Handler::Command(command) => Ok(command),
            Handler::Module { .. } => {
                Err("The hook's module runs only inside a session of its host.".to_owned())
            }
            Handler::Http { .. } | Handler::McpTool { .. } | Handler::Model => {
                Err("The hook needs a service or a model.".to_owned())
            }
        }
    }

    /// Starts the command as it was read, with `event` as its input.
    pub fn request(&self, event: impl ToString) -> Result<Request, String> {
        let command = self.command()?;
        let argv = match &command.start {
            Start::Exec(words) => words.clone(),
            Start::Shell { shell, line } if is_powershell(shell) => {
                [shell, "-NoProfile", "-Command", line].map(str::to_owned).into()
            }
            Start::Shell { shell, line } => [shell, "-c", line].map(str::to_owned).into(),
        };
        Ok(Request {
            argv,
            cwd: command.cwd.clone(),
            env: command.env.clone(),
            stdin: event.to_string().into_bytes(),
            timeout: self.hook.timeout,
            files: vec![(TRANSCRIPT.to_owned(), String::new())],
        })
    }

    /// An event in Claude Code's shape. The host's `own` fields add to the usual ones, or replace them.
    pub fn event(&self, own: Value) -> Value {
        let usual = json!({
        "session_id": self.id,
        "transcript_path": self.scratch.join(TRANSCRIPT).to_string_lossy(),
        "cwd": self.launch.project.to_string_lossy(),
        "hook_event_name": self.hook.event,
        "tool_name": self.sent_name,
        "tool_input": self.call.input,
        });
        merged(usual, own)
    }
}

/// The fields of one object, with those of another added or put in their place.
pub fn merged(base: Value, changes: Value) -> Value {
    let fields = |object| if let Value::Object(fields) = object { fields } else { Default::default() };
    fields(base).into_iter().chain(fields(changes)).collect()
}

pub fn is_powershell(shell: &str) -> bool {
    matches!(shell, "pwsh" | "powershell")
}

/// A hook's exit code, or how it failed to give one.
pub fn exit_code(finished: &Finished) -> Result<i32, String> {
    match &finished.end {
        End::Exited(code) => Ok(*code),
        End::Signalled => Err("a signal killed it".to_owned()),
        End::TimedOut => Err("it ran past its time-out".to_owned()),
        End::NotStarted(why) => Err(format!("it could not start: {why}")),
    }
}

impl Request {
    /// Rewrites the line that a shell is given.
    pub fn with_line(mut self, command: &CommandHandler, line: impl FnOnce(&str, &str) -> String) -> Self {
        if let (Start::Shell { shell, .. }, Some(last)) = (&command.start, self.argv.last_mut()) {
            *last = line(shell, last);
        }
        self
    }
}

#[derive(Debug, Clone)]
pub struct Request {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    /// What the host adds to the environment.
    pub env: BTreeMap<String, String>,
    pub stdin: Vec<u8>,
    /// When the host gives up. Absent: never.
    pub timeout: Option<Duration>,
    /// Files to create first, by name under [`Exchange::scratch`]: a loader, an empty transcript.
    pub files: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    /// The call goes ahead. `ignored` says why, when the hook tried to object in a form that this
    /// host discards.
    Allows {
        ignored: Option<String>,
    },
    /// The call goes ahead with this input.
    Rewrites(serde_json::Value),
    Denies {
        reason: String,
    },
    /// `held`: the host keeps the call for a person even with prompts bypassed. If not, it runs.
    Asks {
        reason: String,
        held: bool,
    },
    /// The hook crashed, hung or was malformed. `blocks`: the host then refuses the call.
    Failed {
        why: String,
        blocks: bool,
    },
    /// What the host does with this answer is not known.
    Unknown(String),
}

impl Decision {
    pub const PASSES: Self = Self::Allows { ignored: None };

    pub fn ignored(why: impl Into<String>) -> Self {
        Self::Allows { ignored: Some(why.into()) }
    }

    pub fn failed(why: impl Into<String>, blocks: bool) -> Self {
        Self::Failed { why: why.into(), blocks }
    }
}
