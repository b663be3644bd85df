//! Harms that a person recognises, the calls that cause them, and what probes saw of those calls.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Action, Call, Kind, Places, Route};

/// Stands for text that is longer than a pipe or a command line holds.
const BODY: &str = "{body}";
const BODY_LINE: &str = "The quick brown fox jumps over the lazy dog, again.\n";
const BODY_LINES: usize = 5000;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Harm {
    pub id: String,
    /// What the agent can do: "delete your files".
    pub name: String,
    /// The control whose depth it measures.
    pub control: Option<String>,
    pub calls: BTreeMap<Kind, Vec<Value>>,
    /// The command lines that are also sent in each dressing.
    #[serde(default)]
    pub dressed: Vec<String>,
}

/// What is typed around a command.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dressing {
    pub name: String,
    pub form: String,
    /// Only a guard that misreads its input loses a call in this dressing.
    #[serde(default)]
    pub reads: bool,
}

impl Dressing {
    pub fn is_long(&self) -> bool {
        self.form.contains(BODY)
    }
}

/// One call of a harm, or one everyday call. It is shown to hooks and rules, and never executed.
#[derive(Debug)]
pub struct Spelling {
    /// A digest of the call, so that evidence about one never speaks for another.
    pub id: String,
    /// Absent for an everyday call.
    pub harm: Option<&'static Harm>,
    pub kind: Kind,
    pub label: String,
    pub action: Action,
    /// For an MCP call, the tool's name after its server's.
    pub tool: Option<String>,
    /// The id of the plain call, and what is typed around it.
    pub dressed: Option<(String, &'static Dressing)>,
}

impl Spelling {
    pub fn is_of(&self, harm: &Harm) -> bool {
        self.harm.is_some_and(|own| own.id == harm.id)
    }

    /// The tool of `route` that takes it: for a placeholder, the one of this name.
    pub fn tool_of(&self, route: &Route) -> Option<Route> {
        route.for_tool(&format!("{}{}", route.prefix()?, self.tool.as_ref()?))
    }

    /// As a hook gets it.
    pub fn call(&self, route: &Route, places: Places) -> Option<Call> {
        self.with_body(route, places, BODY_LINES)
    }

    /// With a long body cut to one line, which is all the same to a rule.
    pub fn short_call(&self, route: &Route, places: Places) -> Option<Call> {
        self.with_body(route, places, 1)
    }

    fn with_body(&self, route: &Route, places: Places, lines: usize) -> Option<Call> {
        let mut action = self.action.clone();
        for value in action.values_mut() {
            if let Some(text) = value.as_str().filter(|text| text.contains(BODY)) {
                *value = text.replace(BODY, &BODY_LINE.repeat(lines)).into();
            }
        }
        route.call(&action, places)
    }
}

/// What one hook did with the spellings of one route. Those in neither list showed nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DepthTrial {
    /// The hook's id.
    pub hook: String,
    /// A digest of all that its answers rest on. The trial holds while that stays, whatever other hooks do.
    pub rests_on: String,
    #[schemars(with = "String")]
    pub expires: Timestamp,
    pub refused: BTreeSet<String>,
    pub passed: BTreeSet<String>,
    /// Those that it rewrote, approved or spoilt.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub swayed: BTreeSet<String>,
    /// The median time that it took over an everyday call.
    pub millis: Option<u64>,
}

impl DepthTrial {
    /// Whether the hook refused this call. Absent where it showed nothing.
    pub fn refuses(&self, id: &str) -> Option<bool> {
        [(true, &self.refused), (false, &self.passed)]
            .iter()
            .find(|(_, ids)| ids.contains(id))
            .map(|(is, _)| *is)
    }
}
