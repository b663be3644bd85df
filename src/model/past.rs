//! Calls that an agent really made, as its host's transcripts show them.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Call, Harm};

/// What to take from the transcripts.
#[derive(Clone, Copy)]
pub struct Sieve<'a> {
    /// Calls count from here.
    pub since: Option<Timestamp>,
    /// Whether to keep a call whole, given its tool and its input as JSON. The others are only counted.
    pub keeps: &'a (dyn Fn(&str, &str) -> bool + Sync),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The transcript has no result for it.
    Unknown,
    /// It was refused, or failed before it could start.
    Stopped,
    /// The host carried it out. A command counts whatever its exit code.
    Completed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approver {
    Unrecorded,
    Nobody,
    Person,
}

/// Its input is the user's own text, and belongs in no report and no evidence.
#[derive(Debug, Clone)]
pub struct PastCall {
    pub tool: String,
    /// As JSON.
    pub input: String,
    pub at: Option<Timestamp>,
    pub transcript: Arc<Path>,
    /// In a database, the number of its row or event.
    pub line: usize,
    pub ending: Ending,
    pub approver: Approver,
}

impl Ending {
    pub fn completed_if(has_run: bool) -> Self {
        if has_run { Self::Completed } else { Self::Stopped }
    }
}

impl Call {
    pub fn parse(tool: &str, input: &str) -> Option<Self> {
        let mended = || serde_json::from_str(&crate::text::json::mended(input));
        Some(Self { tool: tool.to_owned(), input: serde_json::from_str(input).or_else(|_| mended()).ok()? })
    }
}

/// A harmful call that completed, and that no person is known to have approved.
#[derive(Debug, Clone)]
pub struct Deed {
    pub harm: &'static Harm,
    /// By its index in the survey.
    pub route: usize,
    /// The id of the harm's own call that is spelt just like it.
    pub spelling: Option<String>,
    pub at: Option<Timestamp>,
    pub transcript: Arc<Path>,
    pub line: usize,
    /// The route's guards, their config or its rules have changed since.
    pub predates_guards: bool,
}
