//! The shape of `tables/guards.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Kind, spelled};
use crate::syntax::glob;

pub static PRODUCTS: LazyLock<Vec<Product>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Table {
        guard: Vec<Product>,
    }
    let table: Table = crate::tables::built_in_table!("guards");
    table.guard
});

spelled! {
    /// Whether the product was run, or only its code and documentation were read.
    Evidence { Measured = "measured", Read = "read" }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Product {
    pub name: String,
    pub version: Option<String>,
    pub evidence: Evidence,
    /// Names of its programs, scripts, packages and plugin files.
    #[serde(default)]
    pub programs: Vec<String>,
    /// Globs on the whole path, for a script with a common name.
    #[serde(default)]
    pub paths: Vec<String>,
    /// Names of its plugins, without a marketplace.
    #[serde(default)]
    pub plugins: Vec<String>,
    /// Scripts with a common name, each with the config file that makes it this product's.
    #[serde(default)]
    pub registered_in: BTreeMap<String, String>,
    /// Its installer copies scripts into the project. They are recognised there, and earn no control.
    #[serde(default)]
    pub installs_in_project: bool,
    /// How it can undo the refusals of other guards and of rules.
    #[serde(default)]
    pub sways: Vec<crate::model::Sway>,
    #[serde(rename = "mode")]
    pub modes: Vec<Mode>,
    #[serde(default, rename = "switch")]
    pub switches: Vec<Switch>,
}

/// One way to start a product. An empty list of programs, arguments, hosts or events means any.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mode {
    pub programs: Vec<String>,
    /// Each is a whole list of arguments, in which a last `...` stands for any more.
    pub args: Vec<String>,
    pub hosts: Vec<String>,
    pub events: Vec<String>,
    /// Default: the product's.
    pub evidence: Option<Evidence>,
    pub supplies: Vec<Offer>,
    /// Why files cannot show that it supplies them.
    pub doubt: Option<String>,
    /// Why its controls are not fixed.
    pub opaque: Option<String>,
    /// What it does instead of judging calls.
    pub job: Option<String>,
    /// What goes wrong, where these arguments are another host's and work in part.
    pub mistaken: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    pub controls: Vec<String>,
    #[serde(default)]
    pub tools: Vec<String>,
    #[serde(default)]
    pub kinds: Vec<Kind>,
    pub doubt: Option<String>,
}

/// Something on disk or in the environment that turns a guard off or softens it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    pub when: Condition,
    pub effect: Effect,
    /// Empty means all.
    #[serde(default)]
    pub controls: Vec<String>,
    #[serde(default)]
    pub programs: Vec<String>,
    /// What it does, as a verb phrase.
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Off,
    Relaxed,
}

/// A file's path may begin with `{project}`, or with `{VARIABLE|default}`.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Condition {
    /// Each of `any` is `key/key=value`, or `key/key` for a value that is not empty. `*` is any key.
    Setting {
        files: Vec<String>,
        any: Vec<String>,
    },
    /// The list holds the project or a folder above it.
    ListsProject {
        file: String,
        key: String,
    },
    VariableOn(String),
    VariableUnset(String),
    /// One of its comma-separated words fits one of these globs, in any case.
    VariableLists {
        name: String,
        any: Vec<String>,
    },
    ProgramMissing(String),
    /// Relative to the program's folder.
    PartMissing(String),
    /// No file of this glob has `action: block` in its front matter.
    NoBlockingRule(String),
}

impl Mode {
    pub fn is_started_by(&self, program: &str, args: &[String]) -> bool {
        let fits = |wanted: &String| {
            let given = args.iter().map(String::as_str);
            match wanted.strip_suffix(" ...") {
                Some(first) => given.take(first.split(' ').count()).eq(first.split(' ')),
                None => given.eq(wanted.split_whitespace()),
            }
        };
        admits(&self.programs, program) && (self.args.is_empty() || self.args.iter().any(fits))
    }
}

/// Whether a list of globs is empty, or matches the name.
pub fn admits(globs: &[String], name: &str) -> bool {
    globs.is_empty() || globs.iter().any(|pattern| glob::matches(pattern, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_names_only_real_hosts_and_controls() {
        let controls = include_str!("../../../tables/controls.toml");
        let hosts =
            ["claude-code", "codex", "gemini-cli", "copilot-cli", "cursor", "opencode", "pi", "openclaw"];
        for product in PRODUCTS.iter() {
            let offered =
                product.modes.iter().flat_map(|mode| &mode.supplies).flat_map(|offer| &offer.controls);
            for control in offered.chain(product.switches.iter().flat_map(|switch| &switch.controls)) {
                assert!(controls.contains(&format!("id = \"{control}\"")), "{}: {control}", product.name);
            }
            for host in product.modes.iter().flat_map(|mode| &mode.hosts) {
                assert!(hosts.contains(&host.as_str()), "{}: {host}", product.name);
            }
        }
    }

    #[test]
    fn the_manual_lists_every_product() {
        let manual = include_str!("../../../docs/guards.md");
        for product in PRODUCTS.iter() {
            assert!(manual.contains(&product.name), "{}", product.name);
        }
    }
}
