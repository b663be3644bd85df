//! Finding codes. `explain --code`, SARIF's rules and the docs page all come from these tables.

use std::cmp::Ordering;
use std::fmt;

use super::spelled;

spelled! {
    /// Most serious first. A fault is something meant to protect that does not.
    Severity { Fault = "fault", Warning = "warning", Note = "note" }
}

#[derive(serde::Serialize)]
pub struct CodeSpec {
    #[serde(rename = "code")]
    pub id: &'static str,
    pub severity: Severity,
    pub title: &'static str,
    pub meaning: &'static str,
    pub fix: &'static str,
}

#[derive(Clone, Copy)]
pub struct Code(&'static CodeSpec);

/// Each entry is `NAME = "id", severity, title, meaning, fix;`.
macro_rules! codes {
    ($($name:ident = $id:literal, $severity:ident, $title:literal, $meaning:literal, $fix:literal;)+) => {
        use super::{Code, CodeSpec, Severity};

        impl Code {
            $(pub const $name: Self = Self(&CodeSpec {
                id: $id, severity: Severity::$severity, title: $title, meaning: $meaning, fix: $fix,
            });)+
        }

        pub(super) const ALL: &[Code] = &[$(Code::$name),+];
    };
}

mod command;
mod config;
mod examples;
mod history;
mod idle;
mod matcher;
mod owners;
mod policy;
mod probe;

impl Code {
    pub fn all() -> impl Iterator<Item = Self> {
        [
            config::ALL,
            matcher::ALL,
            command::ALL,
            idle::ALL,
            policy::ALL,
            owners::ALL,
            probe::ALL,
            history::ALL,
        ]
        .into_iter()
        .flatten()
        .copied()
    }

    pub fn spec(self) -> &'static CodeSpec {
        self.0
    }

    pub fn parse(id: &str) -> Option<Self> {
        Self::all().find(|code| code.id == id)
    }
}

impl std::ops::Deref for Code {
    type Target = CodeSpec;

    fn deref(&self) -> &CodeSpec {
        self.0
    }
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Code {}

impl Ord for Code {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(other.id)
    }
}

impl PartialOrd for Code {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id)
    }
}
