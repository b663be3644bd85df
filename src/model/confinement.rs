//! A host's own OS sandbox, where census models what it stops.

use std::path::PathBuf;

use super::{Action, Cause, Origin};

/// What a sandbox lets the commands inside it read, write and reach.
pub trait Walls: Send + Sync {
    fn confines(&self, tool: &str) -> bool;

    /// Whether all that this action sets out to do fails in the sandbox. Its placeholders have been
    /// filled in. An action that census cannot take apart is not stopped.
    fn stops(&self, tool: &str, action: &Action) -> bool;
}

/// A sandbox that is on in the launch being audited.
pub struct Confinement {
    /// The entry that turns it on. Absent where it is the host's default.
    pub at: Option<Origin>,
    pub walls: Box<dyn Walls>,
    /// The ways out that the config leaves open. With any of them, it counts for nothing.
    pub openings: Vec<Cause>,
    /// The files that can turn it off, which the tools that it does not confine must not write.
    pub switches: Vec<PathBuf>,
    /// The fields by which a shell call asks to run outside it.
    pub opt_out: Action,
}
