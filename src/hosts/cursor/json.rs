//! Reads one of Cursor's JSON files.

use std::path::Path;

use crate::machine::{InputState, Machine};
use crate::model::{Cause, Code, Fact, Setup};
use crate::syntax::document::{self, Format, JsonDialect, Loaded, Node};

/// A JSON file, and whether Cursor is sure to parse it. What it tolerates is not documented.
pub fn load(machine: &Machine, path: &Path, setup: &mut Setup) -> Option<(Node, Fact)> {
    setup.config_files.push(path.to_owned());
    let rejection = match document::load(machine, path, Format::Json(JsonDialect::STRICT)) {
        Loaded::Absent => return None,
        Loaded::Parsed(root) => return Some((root, Fact::yes("the file is JSON"))),
        Loaded::Unreadable(cause) => {
            setup.doubts.push(cause);
            return None;
        }
        Loaded::Rejected(rejection) => rejection,
    };
    if let Some(root) = document::parse(&rejection.at.source, Format::Json(JsonDialect::LENIENT)).parsed() {
        let text = format!("Cursor does not document whether it accepts a file with {}.", rejection.problem);
        let cause = Cause::new(Code::BEHAVIOUR_UNKNOWN, text).fix("Make the file strict JSON.");
        return Some((root, Fact::Unknown(cause.at(rejection.at))));
    }
    machine.log(path, InputState::Skipped, Some(rejection.problem.clone()));
    let text =
        format!("Cursor can use nothing in this file, which is not JSON: it has {}.", rejection.problem);
    let cause = Cause::new(Code::FILE_DROPPED, text).at(rejection.at);
    setup.findings.push(cause.clone());
    Some((rejection.salvage?, Fact::No(cause)))
}
