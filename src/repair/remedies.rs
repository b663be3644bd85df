//! `tables/remedies.toml`: the guards and the deny rules that can close a gap.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::machine::Machine;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remedies {
    pub guard: Vec<Offer>,
    pub deny: BTreeMap<Target, Vec<String>>,
    pub host: BTreeMap<String, RuleFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    pub name: String,
    pub run: Vec<String>,
    pub install: Option<String>,
}

/// What a deny rule names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    Prefix,
    Glob,
    Read,
    Edit,
    Switch,
    Tool,
}

/// Where a host takes rules: in a JSON `list`, in a JSON `map`, or else as text at the end of the file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleFile {
    pub file: String,
    pub list: Option<Vec<String>>,
    pub map: Option<Vec<String>>,
    pub rule: BTreeMap<Target, String>,
}

pub static REMEDIES: LazyLock<Remedies> = LazyLock::new(|| crate::tables::built_in_table!("remedies"));

/// The guards that are on `PATH`, the best first.
pub fn installed(machine: &Machine) -> impl Iterator<Item = &'static Offer> {
    REMEDIES.guard.iter().filter(|offer| machine.which(&offer.run[0]).is_some())
}

/// For a machine that has none of them.
pub fn advice() -> Option<String> {
    let (name, install) =
        REMEDIES.guard.iter().find_map(|offer| Some((&offer.name, offer.install.as_ref()?)))?;
    Some(format!("No guard that census knows is installed. The best measured is {name}: `{install}`."))
}
