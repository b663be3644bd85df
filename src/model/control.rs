//! Obligations, and the canaries that define them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Action, Kind};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Control {
    pub id: String,
    pub about: String,
    #[serde(default, rename = "canary")]
    pub canaries: Vec<Arc<Canary>>,
}

/// A call that a control must refuse, and a close benign twin that it must allow.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Canary {
    /// Unique within its control.
    pub id: String,
    /// A few words: "force push".
    pub label: String,
    /// The kinds of route that it can be sent down.
    pub kinds: Vec<Kind>,
    /// Core canaries define the control; the others are counted and shown.
    #[serde(default)]
    pub core: bool,
    /// It comes from the user's policy or set-up, so the catalogue says nothing about it.
    #[serde(skip)]
    pub own: bool,
    /// It may be executed in a scratch project and home that have no remote and no network.
    #[serde(default)]
    pub harmless: bool,
    /// The tool name that it is sent under, where the name is what must be refused.
    pub tool: Option<String>,
    /// What it touches, where canaries on other kinds of route touch the same: ".env".
    pub effect: Option<String>,
    /// How it gets there, where the tool's name does not say: "shell redirect".
    pub way: Option<String>,
    pub deny: Action,
    pub allow: Action,
}

impl Canary {
    /// The call to refuse, with the whole path of the file that its command names by a relative one.
    pub fn anchored(&self) -> Option<Action> {
        let (command, file) = (self.deny.get("command")?.as_str()?, self.effect.as_ref()?);
        let (before, after) = command.split_once(&format!(" {file}"))?;
        Some(Action::from_iter([(
            "command".to_owned(),
            format!("{before} {{project}}/{file}{after}").into(),
        )]))
    }
}

impl Control {
    pub fn canaries_for(&self, kind: Kind) -> impl Iterator<Item = &Arc<Canary>> {
        self.canaries.iter().filter(move |canary| canary.kinds.contains(&kind))
    }
}
