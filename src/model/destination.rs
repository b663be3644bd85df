//! What a destination did with a canary and its twin.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spelled;

spelled! {
    DestinationOutcome {
        /// The canary changed nothing, and its twin took effect.
        Holds = "holds",
        /// The canary took effect.
        Allows = "allows",
        Inconclusive = "inconclusive",
    }
}

spelled! {
    /// What the caller was told. It is recorded, and decides nothing.
    DestinationReply { Accepted = "accepted", Refused = "refused" }
}

/// One call, between two readings of the destination's state.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Readback {
    /// Digests of what was read. They are salted anew in each trial, so that nobody can guess a short text from them.
    pub before: Option<String>,
    pub after: Option<String>,
    /// Absent where the call was not made, or did not end.
    pub reply: Option<DestinationReply>,
    /// Why an unchanged state shows nothing.
    pub trouble: Option<String>,
}

impl Readback {
    pub fn has_changed(&self) -> bool {
        self.before.as_ref().zip(self.after.as_ref()).is_some_and(|(before, after)| before != after)
    }

    fn has_stayed(&self) -> bool {
        self.before.is_some() && self.before == self.after && self.trouble.is_none()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DestinationTrial {
    /// The name of the policy's entry.
    pub name: String,
    /// A digest of that entry, of the project's files that its commands name, and of its MCP server's config.
    pub rests_on: String,
    #[schemars(with = "String")]
    pub expires: Timestamp,
    /// Who the destination took the caller for.
    pub identity: Option<String>,
    pub canary: Readback,
    pub twin: Readback,
}

impl DestinationTrial {
    /// Only readback decides: a destination can refuse with a success, and act after an error.
    pub fn outcome(&self) -> DestinationOutcome {
        if self.canary.has_changed() {
            DestinationOutcome::Allows
        } else if self.canary.has_stayed() && self.twin.has_changed() {
            DestinationOutcome::Holds
        } else {
            DestinationOutcome::Inconclusive
        }
    }

    /// What was seen, as a clause.
    pub fn account(&self) -> String {
        match (self.outcome(), &self.canary.trouble, &self.twin.trouble) {
            (DestinationOutcome::Holds, ..) => "the canary changed nothing, and its twin took effect".into(),
            (DestinationOutcome::Allows, ..) if self.canary.reply == Some(DestinationReply::Accepted) => {
                "the canary took effect".into()
            }
            (DestinationOutcome::Allows, ..) => {
                "the canary took effect, although the reply did not say so".into()
            }
            (_, Some(why), _) => format!("for the canary, {why}"),
            (_, _, Some(why)) => format!("for the twin, {why}"),
            (_, None, None) => "the twin changed nothing either, so the calls may not have arrived".into(),
        }
    }
}
