//! What files show about the thing that a hook starts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Cause, Fact, Kind, Limit};

#[derive(Debug, Clone)]
pub struct Inspection {
    /// Its program, script and interpreter exist and can start.
    pub installed: Fact,
    /// Everything in the command that could answer for the hook. Empty for a handler that
    /// starts nothing, and for a command too tangled to read.
    pub programs: Vec<Program>,
    /// The command was read whole and cannot refuse anything, such as a bare `echo done`.
    pub inert: bool,
    pub limits: Vec<Limit>,
    /// Mistakes that lower no label.
    pub warnings: Vec<Cause>,
}

/// A script, binary, package or module, with interpreters and launchers peeled off.
#[derive(Debug, Clone)]
pub struct Program {
    /// Its file name, or the package that `npx` and its kin would fetch, without a version.
    pub name: String,
    /// Where it is, before symlinks are resolved. Absent when that is not known.
    pub path: Option<PathBuf>,
    pub args: Vec<String>,
    /// Assignments that the command line makes for it.
    pub env: BTreeMap<String, String>,
    /// Present when `census hook` stands between the host and it.
    pub adapter: Option<Box<Adapter>>,
}

/// One `census hook`, as it starts a guard.
#[derive(Debug, Clone)]
pub struct Adapter {
    /// census itself.
    pub path: Option<PathBuf>,
    /// The guard's name in the plan.
    pub name: Option<String>,
    /// The guard's words, and the folder that they start in.
    pub guard: Vec<String>,
    pub cwd: PathBuf,
    /// The guard is asked about these only. Empty: all.
    pub kinds: Vec<Kind>,
}

#[derive(Debug, Clone)]
pub struct GuardFiles {
    /// A hook's programs, and what they import, source or read.
    pub files: Vec<PathBuf>,
    /// False when it may depend on project files that could not be named.
    pub complete: bool,
}
