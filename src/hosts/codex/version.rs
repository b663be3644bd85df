//! The installed version, and how Codex orders versions.

use std::cmp::Ordering;

use crate::hosts::tables::CODEX;
use crate::machine::Machine;
use crate::model::Version;

pub fn installed(machine: &Machine) -> Option<Version> {
    CODEX.install.npm_version(machine).or_else(|| standalone(machine))
}

/// A native build keeps its manifest one level above `bin`.
fn standalone(machine: &Machine) -> Option<Version> {
    let program = machine.real(&machine.which("codex")?)?;
    let from = program.parent()?.parent()?.join("codex-package.json");
    let manifest: serde_json::Value = serde_json::from_str(&machine.peek(&from)?).ok()?;
    Some(Version { number: manifest.get("version")?.as_str()?.to_owned(), from })
}

/// By semantic version where both are one, and else by text.
pub fn compare(left: &str, right: &str) -> Ordering {
    match (semver::Version::parse(left), semver::Version::parse(right)) {
        (Ok(left), Ok(right)) => left.cmp(&right),
        _ => left.cmp(right),
    }
}
