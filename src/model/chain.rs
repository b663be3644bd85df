//! What one hook's answer can do to the others' and to the rules', and in what order a host asks.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::{Call, Hook, spelled};

spelled! {
    /// What would happen to a call. Where several things have a say, the last of these wins.
    Verdict { Runs = "runs", Unknown = "unknown", Asks = "asks", Blocked = "blocked" }
}

spelled! {
    /// A way in which one hook undoes a refusal that is not its own.
    Sway {
        /// It changes the call before a later guard or a rule sees it.
        Rewrites = "rewrites",
        /// It shows later hooks another call than the one that runs.
        Misleads = "misleads",
        /// It approves the call, so that the host skips a check or a prompt.
        Approves = "approves",
        /// Its reply makes the host discard every reply to the call.
        Spoils = "spoils",
        /// It refuses in the form that outranks the approvals before it.
        Insists = "insists",
    }
}

impl Sway {
    /// The rest of a sentence about the hook, after "may" or "was seen to".
    pub fn deed(self) -> &'static str {
        match self {
            Self::Rewrites => "rewrite the call before it is judged",
            Self::Misleads => "show later hooks another call than the one that runs",
            Self::Approves => "approve the call, which lifts the refusal",
            Self::Spoils => "answer so late or so oddly that the host discards every reply",
            Self::Insists => "outrank the approvals before it",
        }
    }
}

/// When a host asks a hook, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Turn {
    BeforeRules,
    /// With the rules, unless an earlier hook has approved the call.
    WithRules,
    /// Only for a call that is held for a person, in that person's place.
    AtPrompt,
}

/// The `[chain]` of a host's table.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChainFacts {
    /// Each way in which a hook can sway a call here, with a regex for the code that does so.
    pub signs: BTreeMap<Sway, String>,
    /// The events of [`Turn::WithRules`] and of [`Turn::AtPrompt`].
    #[serde(default)]
    pub with_rules: Vec<String>,
    #[serde(default)]
    pub at_prompt: Vec<String>,
    /// A hook's approval skips the deny rules, and the hooks that are asked with them.
    #[serde(default)]
    pub approval_skips_rules: bool,
    /// The turn in which a hook's approval undoes that turn's refusals, unless a later hook insists.
    pub last_decision_wins: Option<Turn>,
    /// Of two equal commands only the first is started, so the second cannot have that last word.
    #[serde(default)]
    pub repeats_are_skipped: bool,
    /// The modules in one config folder's plugin folders run in the file system's order.
    #[serde(default)]
    pub folders_are_unordered: bool,
    /// By tool, the input field that makes one call run in another folder.
    #[serde(default)]
    pub folder_field: BTreeMap<String, String>,
}

impl ChainFacts {
    /// False where a hook that is listed after a refusal can still undo it.
    pub fn ends_at_refusal(&self) -> bool {
        let has_last_word = self.last_decision_wins == Some(Turn::BeforeRules);
        !(has_last_word || self.folders_are_unordered || self.signs.contains_key(&Sway::Spoils))
    }

    /// The same call, made in `folder`, if its tool can be told where to run.
    pub fn in_folder(&self, call: &Call, folder: &Path) -> Option<Call> {
        let mut moved = call.clone();
        let field = self.folder_field.get(&call.tool)?.clone();
        moved.input.as_object_mut()?.insert(field, folder.to_string_lossy().into());
        Some(moved)
    }

    pub fn turn(&self, hook: &Hook) -> Turn {
        if self.at_prompt.contains(&hook.event) {
            Turn::AtPrompt
        } else if self.with_rules.contains(&hook.event) {
            Turn::WithRules
        } else {
            Turn::BeforeRules
        }
    }
}
