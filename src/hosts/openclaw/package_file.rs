//! A plugin's `package.json`, over which OpenClaw may skip the plugin and go on.

use std::path::Path;

use crate::hosts::in_process::package;
use crate::hosts::kit::shape::shapes;
use crate::hosts::tables::OPENCLAW;
use crate::machine::Machine;
use crate::model::{Cause, Code, Fact};
use crate::syntax::document::{self, Format, JsonDialect, Loaded, Node};

/// What can be made out of the file, and whether the host accepts it.
pub fn read(machine: &Machine, root: &Path) -> (Option<Node>, Fact) {
    match document::load(machine, &root.join("package.json"), Format::Json(JsonDialect::STRICT)) {
        Loaded::Absent => (None, Fact::yes("The plugin has no package.json.")),
        Loaded::Unreadable(cause) => (None, Fact::Unknown(cause)),
        Loaded::Rejected(rejection) => {
            let text = format!(
                "OpenClaw ignores a package.json with {}, and so never finds the plugin's entry.",
                rejection.problem
            );
            (rejection.salvage, Fact::No(Cause::new(Code::FILE_DROPPED, text).at(rejection.at)))
        }
        Loaded::Parsed(package) => {
            let fact = match shapes!("openclaw").misfit("Package", &package) {
                Some(misfit) => {
                    let text =
                        format!("OpenClaw skips the plugin over its package.json: {}", misfit.sentence());
                    Fact::No(Cause::new(Code::PLUGIN_NOT_LOADED, text).at(misfit.at))
                }
                None => accepts_host(machine, &package, ["compat", "pluginApi"]).and(accepts_host(
                    machine,
                    &package,
                    ["install", "minHostVersion"],
                )),
            };
            (Some(package), fact)
        }
    }
}

fn accepts_host(machine: &Machine, manifest: &Node, [table, key]: [&str; 2]) -> Fact {
    let range = manifest.at(&["openclaw", table, key]);
    package::accepts_host(&OPENCLAW, machine, &format!("openclaw.{table}.{key}"), range)
}
