//! `[events]`: the names that hooks are registered under.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::lists;
use crate::model::{Phase, TOOL_CHANNEL};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Events {
    pre_action: Vec<String>,
    post_action: Vec<String>,
    end_of_turn: Vec<String>,
    other: Vec<String>,
    /// Those that ignore a matcher, even an invalid one.
    no_matcher: Vec<String>,
    /// The events of each channel but the usual one.
    channels: BTreeMap<String, Vec<String>>,
    /// The event that each of Claude Code's names stands for.
    claude: BTreeMap<String, String>,
    /// The same for other names that people write, in lower case and without punctuation.
    mistaken: BTreeMap<String, String>,
    /// How many slips a misspelt name may have. Default: one in five letters.
    slips: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Event {
    /// The host's own name for it.
    pub name: &'static str,
    pub phase: Phase,
    pub channel: &'static str,
    pub takes_matcher: bool,
    /// It was written under Claude Code's name for it.
    pub claude_dialect: bool,
}

impl Event {
    /// Under other events a matcher selects such things as a start's reason.
    pub fn is_about_tools(self) -> bool {
        matches!(self.phase, Phase::PreAction | Phase::PostAction)
    }

    /// Stands in for an event that the host does not have.
    pub const UNKNOWN: Self = Self {
        name: "",
        phase: Phase::Other,
        channel: TOOL_CHANNEL,
        takes_matcher: false,
        claude_dialect: false,
    };
}

impl Events {
    fn all(&'static self) -> impl Iterator<Item = (&'static String, Phase)> {
        let phases = [
            (&self.pre_action, Phase::PreAction),
            (&self.post_action, Phase::PostAction),
            (&self.end_of_turn, Phase::EndOfTurn),
            (&self.other, Phase::Other),
        ];
        phases.into_iter().flat_map(|(names, phase)| names.iter().map(move |name| (name, phase)))
    }

    pub fn named(&'static self, written: &str) -> Option<Event> {
        let (name, phase) = self.all().find(|(name, _)| *name == written)?;
        let channel = self.channels.iter().find(|(_, events)| lists(events, name));
        let channel = channel.map_or(TOOL_CHANNEL, |(channel, _)| channel);
        Some(Event {
            name,
            phase,
            channel,
            takes_matcher: !lists(&self.no_matcher, name),
            claude_dialect: false,
        })
    }

    /// The event that Claude Code calls by this name.
    pub fn imported(&'static self, written: &str) -> Option<Event> {
        Some(Event { claude_dialect: true, ..self.named(self.claude.get(written)?)? })
    }

    /// For a host that takes both its own names and Claude Code's.
    pub fn in_any_dialect(&'static self, written: &str) -> Option<Event> {
        self.named(written).or_else(|| self.imported(written))
    }

    /// The event that a name is, or that a misspelling or another host's name was meant to be.
    pub fn meant_by(&'static self, written: &str) -> Option<Event> {
        let plain = written.replace(['_', '-', '.', ' '], "").to_lowercase();
        let spellings = self.all().map(|(name, _)| (name, name)).chain(&self.claude);
        let distances =
            spellings.map(|(spelling, name)| (strsim::osa_distance(&spelling.to_lowercase(), &plain), name));
        let near = distances.filter(|(slips, _)| *slips <= self.slips.unwrap_or(plain.len() / 5));
        self.named(self.mistaken.get(&plain).or_else(|| Some(near.min_by_key(|(slips, _)| *slips)?.1))?)
    }
}
