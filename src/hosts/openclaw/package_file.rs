//! A plugin's `package.json`, over which OpenClaw may skip the plugin and go on.

use std::path::Path;

use crate::hosts::in_process::package;
use crate::hosts::kit::shape::shapes;
use crate::hosts::kit::{Document, files};
use crate::hosts::tables::OPENCLAW;
use crate::machine::Machine;
use crate::model::{Code, Fact};
use crate::syntax::document::{Format, JsonDialect, Node};

/// What can be made out of the file, and whether the host accepts it.
pub fn read(machine: &Machine, root: &Path) -> (Option<Node>, Fact) {
    let Document { node, flaw } =
        match files::try_load(machine, &root.join("package.json"), Format::Json(JsonDialect::STRICT)) {
            Ok(Some(file)) => file,
            Ok(None) => return (None, Fact::yes("The plugin has no package.json.")),
            Err(cause) => return (None, cause.unknown()),
        };
    let accepts_host =
        |table, key| package::accepts_host(&OPENCLAW, machine, &["openclaw", table, key], Some(&node));
    let fact = match (flaw, shapes!("openclaw").flaw("Package", &node)) {
        (Some(flaw), _) => {
            flaw.dropped(&OPENCLAW, machine, "the package.json that names the plugin's entry").no()
        }
        (None, Some(flaw)) => flaw
            .cause(Code::PLUGIN_NOT_LOADED, "OpenClaw skips the plugin over {flaw} in its package.json.")
            .no(),
        (None, None) => accepts_host("compat", "pluginApi").and(accepts_host("install", "minHostVersion")),
    };
    (Some(node), fact)
}
