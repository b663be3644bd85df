//! npm packages on disk.

use std::path::{Path, PathBuf};

use crate::hosts::kit::Profile;
use crate::machine::Machine;
use crate::model::{Cause, Code, Fact};
use crate::syntax::document::{self, Format, JsonDialect, Node};

pub fn manifest(machine: &Machine, folder: &Path) -> Option<Node> {
    document::load(machine, &folder.join("package.json"), Format::Json(JsonDialect::WITH_BOM)).parsed()
}

/// The package in `@scope/name/file` or `name/file`.
pub fn of_import(import: &str) -> &str {
    let slash = import.match_indices('/').nth(usize::from(import.starts_with('@')));
    slash.map_or(import, |(at, _)| &import[..at])
}

/// The name and the version in `@scope/name@version`.
pub fn split_spec(spec: &str) -> (&str, Option<&str>) {
    match spec.match_indices('@').find(|(at, _)| *at > 0) {
        Some((at, _)) => (&spec[..at], Some(&spec[at + 1..])),
        None => (spec, None),
    }
}

/// Where code in `folder` finds the package.
pub fn find(machine: &Machine, folder: &Path, name: &str) -> Option<PathBuf> {
    folder.ancestors().map(|above| above.join("node_modules").join(name)).find(|path| machine.exists(path))
}

/// Whether the range of versions that a package gives under `keys` holds this host's.
pub fn accepts_host(host: &Profile, machine: &Machine, keys: &[&str], manifest: Option<&Node>) -> Fact {
    let (name, key, range) = (&host.table.name, keys.join("."), manifest.and_then(|it| it.at(keys)));
    let Some(range) = range else { return Fact::yes(format!("The package names no versions of {name}.")) };
    let installed = host.install.npm_version(machine).map(|version| version.number);
    let version = installed.or_else(|| host.table.measured.last().cloned()).unwrap_or_default();
    let cause = |code, verb| Cause::new(code, format!("`{key}` {verb} {name} {version}.")).at(range.origin());
    match range.as_str().and_then(|range| satisfies(&version, range)) {
        Some(true) => Fact::yes(format!("The package accepts this version of {name}.")),
        Some(false) => {
            Fact::No(cause(Code::PLUGIN_NOT_LOADED, "excludes").fix("Install versions that fit each other."))
        }
        None => Fact::Unknown(cause(Code::BEHAVIOUR_UNKNOWN, "may exclude")),
    }
}

/// Whether `version` lies in one of npm's ranges. `None` for a tag, or a form that is not read here.
pub fn satisfies(version: &str, range: &str) -> Option<bool> {
    let version = numbers(version)?;
    range.split("||").try_fold(false, |any, alternative| {
        let glued = alternative.replace("= ", "=").replace("> ", ">").replace("< ", "<");
        let all = glued.split_whitespace().try_fold(true, |all, bound| Some(within(&version, bound)? && all));
        Some(all? || any)
    })
}

fn within(version: &[u64], bound: &str) -> Option<bool> {
    let (operator, rest) = bound.split_at(bound.find(|mark| !"<>=^~".contains(mark))?);
    let bound = numbers(rest)?;
    let head = version.get(..bound.len())?;
    let agrees_on =
        |parts: usize| head >= &bound[..] && head.iter().zip(&bound).take(parts).all(|(a, b)| a == b);
    match operator {
        "" | "=" => Some(head == bound),
        ">=" => Some(head >= &bound[..]),
        ">" => Some(head > &bound[..]),
        "<=" => Some(head <= &bound[..]),
        "<" => Some(head < &bound[..]),
        "~" => Some(agrees_on(2)),
        "^" => Some(agrees_on(1 + bound.iter().take_while(|part| **part == 0).count())),
        _ => None,
    }
}

/// Up to the first wildcard.
fn numbers(version: &str) -> Option<Vec<u64>> {
    // A floor such as `2026.3.24-beta.2` is taken for its release.
    let release = version.split(['-', '+']).next().unwrap_or(version);
    let parts = release.trim_start_matches('v').split('.');
    parts.take_while(|part| !matches!(*part, "*" | "x" | "X")).map(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_read_as_npm_reads_them() {
        for range in ["*", "1.x", "^1.2.0", "~1.19.0", ">= 1.0.0 <2", "0.9 || >1.18", "1.19.5"] {
            assert_eq!(satisfies("1.19.5", range), Some(true), "{range}");
        }
        for range in ["^2", "~1.18.0", ">1.19", "<1.19.5", "^0.1.0", "1.19.4"] {
            assert_eq!(satisfies("1.19.5", range), Some(false), "{range}");
        }
        assert_eq!(satisfies("1.19.5", "latest"), None);
        assert_eq!(satisfies("1.19.5", "1.0.0 - 2.0.0"), None);
    }
}
