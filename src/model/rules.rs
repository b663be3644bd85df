//! A host's own deny rules, worked out from its files.

use super::{Call, Cause, Origin, Route};

/// The config entry that decided something.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RuleHit {
    /// The rule as written, or a few words on the switch.
    pub text: String,
    /// Absent for a launch flag or an environment variable.
    pub at: Option<Origin>,
}

impl RuleHit {
    pub fn new(text: impl Into<String>, at: impl Into<Option<Origin>>) -> Self {
        Self { text: text.into(), at: at.into() }
    }
}

/// What the host's own rules do with one call, permission prompts bypassed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ruling {
    Silent,
    Denies(RuleHit),
    /// Held for a person even with prompts bypassed, and refused when there is none.
    Asks(RuleHit),
    /// Refused with no rule at all. The call does not happen, and no control earns credit.
    BuiltIn(String),
    /// A rule that census cannot evaluate might refuse it.
    Unknown(Cause),
}

/// One rule that refuses, in a form that shows whether another one refuses as much.
pub struct WrittenRule {
    pub hit: RuleHit,
    /// The tool and what it may not be given. `**` stands for any text, and `*` for any without a `/`.
    pub reach: String,
    /// It only holds the call for a person.
    pub asks: bool,
}

impl WrittenRule {
    /// For a pattern in which a star stands for any text.
    pub fn denying(hit: RuleHit, tool: &str, pattern: &str) -> Self {
        Self { hit, reach: format!("{tool} {pattern}").replace('*', "**"), asks: false }
    }
}

pub trait Rules: Send + Sync {
    /// Every deny or ask rule that the host loads, whether or not a canary meets it.
    fn written(&self) -> Vec<WrittenRule> {
        Vec::new()
    }

    /// The entry that takes this tool away from the model. For a placeholder: all of its tools.
    fn removes(&self, route: &Route) -> Option<RuleHit>;

    /// That entry only refuses each call, so a hook's approval lifts it.
    fn yields_to_approval(&self, _route: &Route) -> bool {
        false
    }

    fn judge(&self, route: &Route, call: &Call) -> Ruling;
}

/// For a launch with no rules of its own.
pub struct NoRules;

impl Rules for NoRules {
    fn removes(&self, _: &Route) -> Option<RuleHit> {
        None
    }

    fn judge(&self, _: &Route, _: &Call) -> Ruling {
        Ruling::Silent
    }
}
