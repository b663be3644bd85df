//! What keeps a probed program away from the network and from the user's files.

mod bubblewrap;
pub mod commit;
mod environment;
mod seatbelt;
pub mod supervisor;
mod tripwires;
pub mod workspace;

use crate::hosts::protocol::{End, Finished};
use crate::machine::{Machine, Os};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sandbox {
    /// The view is mounted at the real paths, and has a loopback of its own.
    Bubblewrap(bubblewrap::Bubblewrap),
    /// macOS: the view is a copy at other paths, and there is no network at all.
    Seatbelt,
    /// `--no-sandbox`: the same copy, and nothing that holds a program to it.
    Unconfined,
}

impl Sandbox {
    /// A sandbox that was seen to work here, or why there is none. `project` may not supply it.
    pub fn detect(machine: &Machine, project: &std::path::Path) -> Result<Self, String> {
        match machine.os() {
            Os::Linux => bubblewrap::find(machine, project).map(Self::Bubblewrap),
            Os::Mac => seatbelt::check().map(|()| Self::Seatbelt),
            Os::Windows => Err("census has no sandbox for Windows".to_owned()),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Seatbelt => "sandbox-exec",
            Self::Unconfined => "none",
        }
    }

    /// Why a host cannot start its own sandbox inside this one. Each needs to mount a new `/proc`.
    pub fn cannot_nest(&self) -> Option<&'static str> {
        match self {
            _ if workspace::is_root() => {
                Some("the host's OS sandbox cannot start inside a probe that root runs")
            }
            Self::Bubblewrap(program) if program.has_own_proc() => None,
            _ => Some("the host's OS sandbox cannot start inside census's own here"),
        }
    }

    /// Programs find the view's files at their real paths, as a host's trust records need.
    pub fn keeps_paths(&self) -> bool {
        matches!(self, Self::Bubblewrap(_))
    }
}

/// Why a sandbox program failed, in its own first line if it wrote one.
pub(super) fn complaint(finished: &Finished) -> String {
    let stderr = String::from_utf8_lossy(&finished.stderr);
    match (&finished.end, stderr.lines().find(|line| !line.trim().is_empty())) {
        (End::NotStarted(why), _) => why.clone(),
        (End::TimedOut, _) => "it did not answer".to_owned(),
        (End::Exited(_) | End::Signalled, Some(line)) => line.trim().to_owned(),
        (End::Exited(code), None) => format!("it exited with {code}"),
        (End::Signalled, None) => "it was killed".to_owned(),
    }
}
