//! What a hook's command line starts, and what its wrappers do to the answer.

use std::path::PathBuf;

use crate::hosts::Launch;
use crate::model::{Cause, Code, Fact, Hook, HostTable, Inspection};

pub fn inspect(_launch: Launch, _host: &HostTable, _hook: &Hook) -> Inspection {
    let installed = Fact::Unknown(Cause::new(Code::NOT_INSPECTABLE, "census does not follow this command."));
    Inspection { installed, programs: Vec::new(), inert: false, limits: Vec::new(), warnings: Vec::new() }
}

/// The files that decide what a hook answers.
pub struct GuardFiles {
    /// Its programs, and what they import, source or read.
    pub files: Vec<PathBuf>,
    /// False when it may depend on project files that could not be named.
    pub complete: bool,
}

pub fn guard_files(_launch: Launch, _hook: &Hook, inspection: &Inspection) -> GuardFiles {
    GuardFiles {
        files: inspection.programs.iter().filter_map(|program| program.path.clone()).collect(),
        complete: false,
    }
}
