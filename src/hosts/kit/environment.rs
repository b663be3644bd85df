//! How the environment that a host passes to its hooks differs from the one that it was started with.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use super::files;
use crate::machine::Machine;
use crate::model::{Handler, Setup, Source};
use crate::syntax::dotenv::Variables;

/// `tables/withheld.toml`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Withheld {
    pub copilot_cli: Vec<String>,
    pub gemini_cli: Redaction,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Redaction {
    pub kept: Vec<String>,
    pub names: Vec<String>,
    pub parts: Vec<String>,
    pub values: Vec<String>,
}

pub static WITHHELD: LazyLock<Withheld> = LazyLock::new(|| crate::tables::built_in_table!("withheld"));

/// The text of a `.env` file that the host loads. A folder of that name, such as Python's, holds nothing.
pub fn env_file(machine: &Machine, path: &Path, setup: &mut Setup) -> Option<Arc<Source>> {
    if machine.is_dir(path) {
        return None;
    }
    files::text(machine, path, setup).inspect(|_| setup.config_files.push(path.to_owned()))
}

/// Gives every command hook the variables that the host `loaded`, less those `withheld`. What is set
/// for the hook itself wins over both.
pub fn pass_on(setup: &mut Setup, loaded: &Variables, withheld: &BTreeSet<String>) {
    for hook in &mut setup.hooks {
        let Handler::Command(command) = &mut hook.handler else { continue };
        for (name, value) in loaded.iter().filter(|(name, _)| !withheld.contains(*name)) {
            command.env.entry(name.clone()).or_insert_with(|| value.clone());
        }
        command.withheld = withheld.iter().filter(|name| !command.env.contains_key(*name)).cloned().collect();
    }
}

/// Fills in `$VAR`, `${VAR}` and `${VAR:-default}`. An unset name stays as written.
pub fn expanded(text: &str, machine: &Machine) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        let (name, default, tail) = reference(after);
        let value = machine.env(name).filter(|value| !value.is_empty() || default.is_none()).or(default);
        expanded.push_str(before);
        expanded.push_str(value.unwrap_or(&rest[before.len()..rest.len() - tail.len()]));
        rest = tail;
    }
    expanded + rest
}

/// Splits what follows a `$` into the name, its default and the remaining text.
fn reference(text: &str) -> (&str, Option<&str>, &str) {
    if let Some((inside, tail)) = text.strip_prefix('{').and_then(|text| text.split_once('}')) {
        return inside
            .split_once(":-")
            .map_or((inside, None, tail), |(name, default)| (name, Some(default), tail));
    }
    let end =
        text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(text.len());
    (&text[..end], None, &text[end..])
}

/// How Claude Code and its imitators read a variable that is a switch.
pub fn is_on(value: &str) -> bool {
    matches!(&*value.trim().to_lowercase(), "1" | "true" | "yes" | "on")
}
