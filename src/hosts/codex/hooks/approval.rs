//! Per-hook trust: the rows under `[hooks.state]`.

use std::collections::HashMap;

use super::sources::Source;
use crate::hosts::codex::config::{Config, Tier};
use crate::hosts::codex::declared::Declared;
use crate::hosts::codex::events;
use crate::hosts::kit::events::Event;
use crate::hosts::tables::CODEX;
use crate::model::{Cause, Fact, Scope};
use crate::syntax::document::{Member, Node};

pub struct Approvals<'c> {
    config: &'c Config<'c>,
    /// By key, lowest precedence first. Rows merge field by field.
    rows: HashMap<&'c str, Vec<(Tier, &'c Node)>>,
    /// The keys that each hash was approved under.
    keys_of_hash: HashMap<&'c str, Vec<&'c str>>,
}

fn counts(tier: Tier) -> bool {
    matches!(tier, Tier::User | Tier::Profile | Tier::Flags)
}

pub fn key(source: &Source, declared: &Declared, event: Event) -> String {
    let handler_index = declared.entry.index.unwrap_or_default();
    format!("{}:{}:{}:{handler_index}", source.name, events::key(event), declared.entry.group_index)
}

impl<'c> Approvals<'c> {
    pub fn read(config: &'c Config<'c>) -> Self {
        let mut approvals = Self { config, rows: HashMap::new(), keys_of_hash: HashMap::new() };
        for layer in &config.layers {
            for row in layer.member(&["hooks", "state"]).map_or(&[][..], |state| state.value.members()) {
                approvals.rows.entry(row.key.trim()).or_default().push((layer.tier, &row.value));
                if let Some(hash) = row.value.str("trusted_hash").filter(|_| counts(layer.tier)) {
                    approvals.keys_of_hash.entry(hash).or_default().push(&row.key);
                }
            }
        }
        approvals
    }

    pub fn field(&self, key: &str, name: &str) -> Option<&'c Member> {
        let rows = self.rows.get(key)?.iter().rev();
        rows.filter(|(tier, _)| counts(*tier)).find_map(|(_, row)| row.member(name))
    }

    /// Whether the stored state lets the handler with this key and hash run.
    pub fn allow(&self, scope: Scope, key: &str, hash: &str) -> Fact {
        if scope == Scope::Managed {
            return Fact::yes("managed hooks need no approval");
        }
        if let Some(switch) = self.field(key, "enabled").filter(|entry| entry.is(false)) {
            return CODEX.cause("state-row-off").at(switch.origin()).no();
        }
        let stored = self.field(key, "trusted_hash").and_then(|entry| entry.value.as_str());
        if stored == Some(hash) {
            Fact::yes("approved, and unchanged since")
        } else if self.config.flags.has("--dangerously-bypass-hook-trust") {
            Fact::yes("started with --dangerously-bypass-hook-trust")
        } else if self.config.machine.project_only() {
            Fact::yes("assumed to get approved")
        } else if let Some(cause) = &self.config.approvals_unknown {
            Fact::Unknown(cause.clone())
        } else {
            Fact::No(self.unapproved(key, hash, stored.is_some()))
        }
    }

    fn unapproved(&self, key: &str, hash: &str, has_row: bool) -> Cause {
        if self.config.flags.has("--ignore-user-config") {
            return CODEX.cause("approvals-ignored");
        }
        let file_of = |key: &str| key.rsplitn(3, ':').last().map(str::to_owned);
        let has_moved =
            (self.keys_of_hash.get(hash).into_iter().flatten()).any(|other| file_of(other) == file_of(key));
        if has_moved {
            CODEX.cause("approval-moved")
        } else if has_row {
            CODEX.cause("approval-stale")
        } else if self.rows.get(key).is_some_and(|rows| rows.iter().any(|(tier, _)| !counts(*tier))) {
            CODEX.cause("approval-misplaced")
        } else {
            CODEX.cause("never-approved")
        }
    }
}
