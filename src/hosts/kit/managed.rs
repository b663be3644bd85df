//! `[managed]`: where an administrator registers a guard for every project, and what holds it on.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::adapter::Fields;

/// By file name, the keys that it must have.
pub type Switches = BTreeMap<String, Fields>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Managed {
    /// The entry of `[places]` that is the folder. The names below lie in it.
    pub place: String,
    /// The file of hooks, or the folder of plugins.
    pub registry: String,
    /// For plugins that load only when they are named: the file, and the key of its list.
    pub listed_in: Option<[String; 2]>,
    /// They keep a project or a user from turning hooks off.
    #[serde(default)]
    pub hold: Switches,
    /// They turn off every hook that is not managed.
    #[serde(default)]
    pub only: Switches,
    /// What can still turn the guard off.
    pub caveat: Option<String>,
}
