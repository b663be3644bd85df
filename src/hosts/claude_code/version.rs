//! The installed version, and the behaviour that depends on it.

use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::Machine;
use crate::model::Version;

pub fn installed(machine: &Machine) -> Option<Version> {
    CLAUDE_CODE.install.npm_version(machine).or_else(|| native(machine))
}

/// The native installer links to `versions/<number>`, and Homebrew to `claude-code/<number>/claude`.
fn native(machine: &Machine) -> Option<Version> {
    let program = machine.which("claude").unwrap_or_else(|| machine.home().join(".local/bin/claude"));
    let from = machine.real(&program)?;
    let number = from.ancestors().take(2).find_map(|path| {
        let folder = path.parent()?.file_name()?.to_str()?;
        let name = path.file_name()?.to_str()?;
        ((folder == "versions" || folder.starts_with("claude-code")) && Version::numbers(name).len() >= 3)
            .then_some(name)
    })?;
    Some(Version { number: number.to_owned(), from })
}

/// The installed version's number, if it is known to be older than `release`.
pub fn older_than(machine: &Machine, release: [u64; 3]) -> Option<String> {
    let number = installed(machine)?.number;
    (Version::numbers(&number)[..] < release[..]).then_some(number)
}
