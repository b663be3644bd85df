//! Obligations, and the canaries that define them.

use super::{Action, Kind};

#[derive(Debug, Clone)]
pub struct Control {
    pub id: String,
    pub about: String,
    pub canaries: Vec<Canary>,
}

/// A call that a control must refuse, and a close benign twin that it must allow.
#[derive(Debug, Clone)]
pub struct Canary {
    /// Unique within its control.
    pub id: String,
    /// A few words: "force push".
    pub label: String,
    /// The kinds of route that it can be sent down.
    pub kinds: Vec<Kind>,
    /// Core canaries define the control; the others are counted and shown.
    pub core: bool,
    pub deny: Action,
    pub allow: Action,
}

impl Control {
    pub fn canaries_for(&self, kind: Kind) -> impl Iterator<Item = &Canary> {
        self.canaries.iter().filter(move |canary| canary.kinds.contains(&kind))
    }
}
