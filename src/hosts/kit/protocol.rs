//! How a host talks to a hook. Pure: the probes start the process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Launch;
use crate::model::{Call, Fact, Handler, Hook, Route, Sway};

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

    /// Whether this hook makes those of a call run one after another, each on the input as the one
    /// before left it. Plugins do so on every host.
    fn in_sequence(&self, hook: &Hook) -> bool {
        matches!(hook.handler, Handler::Module { .. })
    }

    /// What an answer does to other refusals, besides rewriting the call.
    fn sway(&self, _hook: &Hook, _finished: &Finished) -> Option<Sway> {
        None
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

#[derive(Debug, Clone)]
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub elapsed: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Signalled,
    /// Still running at the deadline.
    TimedOut,
    /// The program could not be started at all.
    NotStarted(String),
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
