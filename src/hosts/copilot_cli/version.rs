//! The installed version: npm's package, or a newer copy that the launcher has downloaded.

use std::path::PathBuf;

use crate::hosts::tables::COPILOT_CLI;
use crate::machine::Machine;
use crate::model::Version;

pub fn installed(machine: &Machine) -> Option<Version> {
    let platforms = caches(machine).flat_map(|cache| machine.list(&cache.join("pkg")));
    let copies = platforms.flat_map(|platform| machine.list(&platform)).filter_map(|from| {
        let number = from.file_name()?.to_str()?.to_owned();
        (Version::numbers(&number).len() >= 3).then_some(Version { number, from })
    });
    copies
        .chain(COPILOT_CLI.install.npm_version(machine))
        .max_by_key(|version| Version::numbers(&version.number))
}

fn caches(machine: &Machine) -> impl Iterator<Item = PathBuf> {
    let moved =
        ["COPILOT_PKG_CACHE_HOME", "COPILOT_CACHE_HOME", "COPILOT_HOME"].map(|name| machine.env_path(name));
    let system = ["XDG_CACHE_HOME", "LOCALAPPDATA"].map(|name| Some(machine.env_path(name)?.join("copilot")));
    let usual = [".cache/copilot", "Library/Caches/copilot", "AppData/Local/copilot", ".copilot"];
    moved.into_iter().chain(system).flatten().chain(usual.map(|folder| machine.home().join(folder)))
}
