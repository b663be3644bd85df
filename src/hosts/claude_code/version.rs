//! The installed version, and the behaviour that depends on it.

use crate::hosts::npm_version;
use crate::machine::Machine;
use crate::model::Version;

pub fn installed(machine: &Machine) -> Option<Version> {
    npm_version(machine, "claude", "@anthropic-ai/claude-code").or_else(|| native(machine))
}

/// The native installer links to `versions/<number>`, and Homebrew to `claude-code/<number>/claude`.
fn native(machine: &Machine) -> Option<Version> {
    let program = machine.which("claude").unwrap_or_else(|| machine.home().join(".local/bin/claude"));
    let from = machine.real(&program)?;
    let number = from.ancestors().take(2).find_map(|path| {
        let folder = path.parent()?.file_name()?.to_str()?;
        let name = path.file_name()?.to_str()?;
        ((folder == "versions" || folder.starts_with("claude-code")) && numbers(name).len() >= 3)
            .then_some(name)
    })?;
    Some(Version { number: number.to_owned(), from })
}

/// The installed version's number, if it is known to be older than `release`.
pub fn older_than(machine: &Machine, release: [u64; 3]) -> Option<String> {
    let number = machine.memo("claude-code", || installed(machine)).as_ref().as_ref()?.number.clone();
    (numbers(&number)[..] < release[..]).then_some(number)
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
}
