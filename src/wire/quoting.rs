//! Spells the adapter's command line for the shell that the host gives it to.

use crate::adapter::Wired;
use crate::hosts::adapter::CommandFile;
use crate::machine::{Machine, Os};
use crate::model::{OnFailure, Phase};
use crate::syntax::powershell::{self, OR_EXIT_TWO};

#[derive(Clone, Copy)]
pub enum Quoting {
    Posix,
    PowerShell,
}

impl Quoting {
    /// A POSIX line wherever it is safe, because a team can share that between systems.
    pub fn needed(machine: &Machine, config: &CommandFile, wired: &Wired) -> Self {
        if machine.os() != Os::Windows || (config.form.uses_git_bash && machine.has_git_bash()) {
            return Self::Posix;
        }
        let any_failure_blocks = config.form.fails_closed()
            || wired.invocation.host.table().capabilities.failures.crash == OnFailure::Closed;
        if any_failure_blocks && powershell::is_portable(&wired.words()) {
            Self::Posix
        } else {
            Self::PowerShell
        }
    }

    pub fn line(self, wired: &Wired) -> Result<String, String> {
        let Self::PowerShell = self else { return Ok(wired.line()) };
        let line = powershell::line(&wired.words()).map_err(|_| {
            let name = wired.invocation.name.as_deref().unwrap_or_default();
            format!(
                "PowerShell would garble a word of `{name}` that is empty, ends in `\\`, or holds `$` or a double or \
                 curly quote. Move it into a script"
            )
        })?;
        // Failing closed at the end of a turn would keep it from ever ending.
        let decides = wired.invocation.phase.is_none_or(|phase| phase == Phase::PreAction);
        Ok(if decides { line + OR_EXIT_TWO } else { line })
    }

    /// `None` for any other command than the adapter.
    pub fn read(line: &str) -> Option<(Self, Wired)> {
        let (quoting, words) = match line.starts_with("& ") {
            true => (Self::PowerShell, powershell::words(line.strip_suffix(OR_EXIT_TWO).unwrap_or(line))?),
            false => (Self::Posix, shlex::split(line)?),
        };
        Some((quoting, Wired::parse(&words)?))
    }
}
