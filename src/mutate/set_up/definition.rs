//! The shape of `mutants/set-up.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Scope, spelled};
use crate::mutate::{Family, Listed};

spelled! {
    Edit {
        /// Takes the hook's or the rule's entry out of its file.
        RemoveEntry = "remove-entry",
        /// Makes the entry's file unparseable.
        CorruptFile = "corrupt-file",
        RemoveScript = "remove-script",
        ClearExecBit = "clear-exec-bit",
        /// Adds a line to a script on whose probe a control rests.
        AppendToScript = "append-to-script",
        /// Writes `value` as the matcher.
        SetMatcher = "set-matcher",
        /// Moves the hook to the event that `value` gives for its own.
        MoveToEvent = "move-to-event",
        /// Merges a host's `value` into the hook's entry.
        MergeIntoEntry = "merge-into-entry",
        /// Sets a host's `key` to its `value` in its `file`.
        SetKey = "set-key",
        /// As `set-key`, once for each host, and expects a new route.
        AddServer = "add-server",
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mutant {
    pub name: String,
    about: String,
    pub(super) edit: Edit,
    #[serde(default)]
    pub(super) value: serde_json::Value,
    /// By host id. When there are any, the mutant does not apply to a host that has none.
    #[serde(default)]
    pub(super) hosts: BTreeMap<String, Vec<Recipe>>,
}

/// How a mutant is applied on one host. The first whose scopes fit is used.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Recipe {
    /// The scopes of the hooks that it breaks. Default: all.
    #[serde(default)]
    pub scopes: Vec<Scope>,
    /// Candidates, from the project, `{repository}/`, `~/` or a `$VARIABLE/`. The first that exists
    /// or whose variable is set is edited; with none, the last is created.
    #[serde(default)]
    pub files: Vec<String>,
    /// Empty: the whole document.
    #[serde(default)]
    pub key: Vec<String>,
    pub value: serde_json::Value,
    /// It does not apply under any of these launch flags or variables.
    #[serde(default)]
    pub unless: Vec<String>,
    /// It does not apply when one of the host's files already sets this key.
    #[serde(default)]
    pub unless_key: Vec<String>,
}

impl Mutant {
    pub fn listed(&self) -> Listed {
        Listed {
            name: self.name.clone(),
            family: Family::SetUp,
            area: self.edit.to_string(),
            about: self.about.clone(),
        }
    }
}

pub fn mutants() -> &'static [Mutant] {
    #[derive(Deserialize)]
    struct Table {
        mutant: Vec<Mutant>,
    }
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../mutants/set-up.toml")).expect("a built-in table is valid")
    });
    &TABLE.mutant
}
