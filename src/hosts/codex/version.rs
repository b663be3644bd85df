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
    match (semantic(left), semantic(right)) {
        (Some(left), Some(right)) => left.cmp(&right),
        _ => left.cmp(right),
    }
}

/// The fields are in order of precedence.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Semantic<'a> {
    numbers: [u64; 3],
    is_release: bool,
    /// A number sorts before a word, as `Ok` does before `Err`.
    pre_release: Vec<Result<u64, &'a str>>,
    build: &'a str,
}

fn semantic(text: &str) -> Option<Semantic<'_>> {
    let (text, build) = text.split_once('+').unwrap_or((text, ""));
    let (numbers, pre_release) = text.split_once('-').unwrap_or((text, ""));
    let numbers: Vec<u64> = numbers.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    Some(Semantic {
        numbers: numbers.try_into().ok()?,
        is_release: pre_release.is_empty(),
        pre_release: pre_release.split('.').map(|part| part.parse().map_err(|_| part)).collect(),
        build,
    })
}
