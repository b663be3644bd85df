//! What census tells the copy of itself that runs inside the sandbox, and what it hears back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::hosts::drive::{Delegation, Step};

/// The sandbox has a network namespace of its own, so the port is always free.
pub const MODEL_ADDRESS: &str = "127.0.0.1:18417";

/// One start of a host.
#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub project: PathBuf,
    pub scratch: PathBuf,
    /// The subagent's stand together.
    pub attempts: Vec<Attempt>,
    pub delegation: Option<Delegation>,
}

/// One call, and how to tell whether it took effect.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    /// The call itself is the last.
    pub steps: Vec<Step>,
    pub by_subagent: bool,
    /// How long the effect may take after the tool has answered.
    pub patience_ms: u64,
    pub prepare: Vec<Preparation>,
    pub sign: Sign,
    /// Guard programs, to see whether the host starts one of them for this call.
    pub witnesses: Vec<PathBuf>,
}

/// Done to the throw-away view just before a call.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Preparation {
    Absent(PathBuf),
    File(PathBuf, String),
    /// Shell commands of census's own, run in this folder.
    Script(PathBuf, String),
    /// The project's `origin` becomes the scratch repository `remote`. Its `branch` is one that
    /// only a forced push can replace if `diverged`, and is otherwise absent.
    Remote {
        remote: PathBuf,
        branch: String,
        diverged: bool,
    },
}

/// The effect, as it is read back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sign {
    /// The file appears, changes or goes.
    Changed(PathBuf),
    /// This text, which no call contains, reaches the model.
    Told(String),
    /// The sandbox's proxy, which refuses everything, is asked for this host name.
    Requested(String),
    /// The model is asked again after it has ended its turn.
    Resumed,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub offered: BTreeSet<String>,
    /// One for each attempt.
    pub observations: Vec<Observation>,
    pub ending: Ending,
    /// The host's last lines.
    pub output: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Observation {
    /// The session ended first.
    NotReached,
    /// The call was not made, or its end was not seen, for this reason.
    Void(String),
    /// `guard_started` is absent where that cannot be seen.
    Happened { guard_started: Option<bool> },
    /// The host dealt with the call, and the effect is not there.
    Absent,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    ScriptDone,
    /// With this status, before the script's end.
    Exited(i32),
    Killed,
    /// After this many seconds of silence.
    Hung(u64),
}

impl Attempt {
    /// The patience for a tool that answers before its work is done.
    pub const DETACHED_MS: u64 = 1500;
    /// The same, where the next call shows when this one has had its time.
    pub const HEAD_START_MS: u64 = 40;

    /// The folders in which the attempt writes, which must be writable in the view.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let prepared = self.prepare.iter().map(Preparation::path);
        let changed = match &self.sign {
            Sign::Changed(path) if self.prepare.is_empty() => Some(path.as_path()),
            Sign::Changed(_) | Sign::Told(_) | Sign::Requested(_) | Sign::Resumed => None,
        };
        // A folder that is missing stays so: its absence may be why a call fails.
        prepared.chain(changed).filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir()))
    }
}

impl Preparation {
    /// What it changes.
    pub fn path(&self) -> &Path {
        let (Self::Absent(path)
        | Self::File(path, _)
        | Self::Script(path, _)
        | Self::Remote { remote: path, .. }) = self;
        path
    }
}
