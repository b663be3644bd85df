//! The state of the shell on one way through a command line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::inspect::command::language::Dialect;

/// What a variable or a stream holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Text(String),
    /// The call, as the host sent it.
    Event,
    Unknown,
}

impl Value {
    pub const EMPTY: Self = Self::Text(String::new());

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Event | Self::Unknown => None,
        }
    }

    pub fn append(&mut self, more: Self) {
        *self = match (std::mem::replace(self, Self::Unknown), more) {
            (Self::Text(text), Self::Text(more)) => Self::Text(text + &more),
            (Self::Text(text), Self::Event) | (Self::Event, Self::Text(text)) if text.trim().is_empty() => {
                Self::Event
            }
            _ => Self::Unknown,
        };
    }
}

/// One argument after expansion.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    pub value: Value,
    /// The word that it came from, as written.
    pub written: String,
    /// It holds the project's path, unquoted.
    pub unquoted_root: bool,
    /// A variable in it that is not set.
    pub unset: Option<String>,
    /// It holds a value from the environment, which no report may show.
    pub private: bool,
}

impl Field {
    pub fn literal(text: &str) -> Self {
        Self { value: Value::Text(text.to_owned()), ..Self::empty(text) }
    }

    pub fn empty(written: &str) -> Self {
        Self {
            value: Value::EMPTY,
            written: written.to_owned(),
            unquoted_root: false,
            unset: None,
            private: false,
        }
    }

    /// Its value, or the word as written when that is not known.
    pub fn text(&self) -> &str {
        self.value.text().unwrap_or(&self.written)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sink {
    HostOut,
    HostErr,
    /// A pipe or a substitution.
    Captured,
    File,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Streams {
    pub out: Sink,
    pub err: Sink,
}

/// What the command line itself, apart from its programs, prints for the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Printed {
    Nothing,
    Remark,
    PossibleDecision,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Allows,
    /// With exit 2.
    Denies,
    /// It cannot start, or its download fails.
    Fails,
}

/// What a subshell changes only for itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scope {
    pub dialect: Dialect,
    pub cwd: Option<PathBuf>,
    pub variables: BTreeMap<String, Value>,
    pub exported: BTreeSet<String>,
    /// A profile or a sourced file may have changed `PATH` and other variables.
    pub profile_read: bool,
    pub errexit: bool,
    pub nounset: bool,
    pub pipefail: bool,
    pub exited: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct World {
    pub scope: Scope,
    pub input: Value,
    pub captured: Value,
    /// Absent: success or exit 1.
    pub status: Option<u8>,
    pub printed: Printed,
    /// A step failed that files cannot show to succeed. That is a mishap, and no refusal.
    pub stumbled: bool,
    /// Folders that the command has made.
    pub made: BTreeSet<PathBuf>,
    /// Each program so far, by its place in the trace's list.
    pub ran: Vec<(usize, Outcome)>,
}

impl World {
    pub fn with_status(self, status: u8) -> Self {
        Self { status: Some(status), ..self }
    }

    pub fn with_test(self, holds: Option<bool>) -> Self {
        Self { status: holds.map(|holds| u8::from(!holds)), ..self }
    }

    /// The way on which the last step fails.
    pub fn stumble(&self) -> Self {
        Self { stumbled: true, status: Some(1), ..self.clone() }
    }

    /// One world for each status that it may have.
    pub fn decided(self) -> Vec<Self> {
        match self.status {
            Some(_) => vec![self],
            None => vec![self.clone().with_status(0), self.with_status(1)],
        }
    }

    pub fn succeeded(&self) -> bool {
        self.status == Some(0)
    }

    pub fn take_input(&mut self) -> Value {
        std::mem::replace(&mut self.input, Value::EMPTY)
    }

    pub fn print(&mut self, value: Value, sink: Sink) {
        match sink {
            Sink::Captured => self.captured.append(value),
            Sink::HostOut => self.printed = self.printed.max(weigh(&value)),
            Sink::HostErr | Sink::File => {}
        }
    }

    pub fn outcome(&self, run: usize) -> Option<Outcome> {
        self.ran.iter().find(|(index, _)| *index == run).map(|(_, outcome)| *outcome)
    }
}

fn weigh(value: &Value) -> Printed {
    const DECISIONS: [&str; 6] = ["deny", "block", "\"ask\"", "false", "\\u", "%"];
    match value {
        Value::Text(text) if text.trim().is_empty() => Printed::Nothing,
        Value::Text(text) if !text.contains('{') || !DECISIONS.iter().any(|word| text.contains(word)) => {
            Printed::Remark
        }
        Value::Event => Printed::Remark,
        Value::Text(_) | Value::Unknown => Printed::PossibleDecision,
    }
}
