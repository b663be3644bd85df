//! What a project's transcripts show. Names and counts, and the calls that a [`super::Sieve`] keeps.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

#[derive(Debug, Clone, Default)]
pub struct Usage {
    /// By the name that the model is offered.
    pub tools: BTreeMap<String, ToolUse>,
    /// Tools in a complete list of what was offered. Such a list replaces a server's placeholder.
    pub offered: BTreeSet<String>,
    /// Tools that were offered, from a list that may be partial, such as a tool search.
    pub found: BTreeSet<String>,
    /// By the hook's command as the config spells it.
    pub hooks: BTreeMap<String, HookRecord>,
    pub past: Vec<super::PastCall>,
    pub sessions: u64,
    /// Cut-off or corrupt lines.
    pub skipped_lines: u64,
    /// The host version of the newest session.
    pub version: Option<(Timestamp, String)>,
}

#[derive(Debug, Clone, Default)]
pub struct ToolUse {
    /// Nested and denied calls included.
    pub calls: u64,
    /// Of those, made from inside a code-mode script.
    pub nested: u64,
    /// Of those, refused by a hook.
    pub denied: u64,
    /// Of those, answered with "no such tool". A tool with no other calls is no route.
    pub unavailable: u64,
    pub last: Option<Timestamp>,
}

#[derive(Debug, Clone, Default)]
pub struct HookRecord {
    pub ran: u64,
    pub denied: u64,
    pub failed_open: u64,
    pub last: Option<Timestamp>,
}

impl Usage {
    /// Counts one call, and returns the tool's record for further detail.
    pub fn called(&mut self, tool: &str, at: Option<Timestamp>) -> &mut ToolUse {
        let record = self.tools.entry(tool.to_owned()).or_default();
        record.calls += 1;
        record.last = record.last.max(at);
        record
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (name, theirs) in other.tools {
            let ours = self.tools.entry(name).or_default();
            ours.calls += theirs.calls;
            ours.nested += theirs.nested;
            ours.denied += theirs.denied;
            ours.unavailable += theirs.unavailable;
            ours.last = ours.last.max(theirs.last);
        }
        for (command, theirs) in other.hooks {
            let ours = self.hooks.entry(command).or_default();
            ours.ran += theirs.ran;
            ours.denied += theirs.denied;
            ours.failed_open += theirs.failed_open;
            ours.last = ours.last.max(theirs.last);
        }
        self.past.extend(other.past);
        self.offered.extend(other.offered);
        self.found.extend(other.found);
        self.sessions += other.sessions;
        self.skipped_lines += other.skipped_lines;
        self.version = self.version.max(other.version);
        self
    }
}
