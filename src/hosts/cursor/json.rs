//! Reads one of Cursor's JSON files.

use std::path::Path;

use crate::hosts::kit::{Document, files};
use crate::hosts::tables::CURSOR;
use crate::machine::Machine;
use crate::model::{Code, Fact, Setup};
use crate::syntax::document::{self, Format, JsonDialect, Node};

/// A JSON file, and whether Cursor is sure to parse it. What it tolerates is not documented.
pub fn load(machine: &Machine, path: &Path, setup: &mut Setup) -> Option<(Node, Fact)> {
    setup.config_files.push(path.to_owned());
    let Document { node, flaw } = files::load(machine, path, Format::Json(JsonDialect::STRICT), setup)?;
    let Some(flaw) = flaw else { return Some((node, Fact::yes("the file is JSON"))) };
    if let Some(root) = document::load(machine, path, Format::Json(JsonDialect::LENIENT)).parsed() {
        let text = "Cursor does not document whether it accepts a file with {flaw}.";
        return Some((root, flaw.cause(Code::BEHAVIOUR_UNKNOWN, text).unknown()));
    }
    let cause = flaw.dropped(&CURSOR, machine, "the whole file");
    setup.findings.push(cause.clone());
    Some((node, cause.no()))
}
