//! `census wire`: what must change in each host's files for them to hold the plan, and nothing else of ours.

mod commands;
mod drift;
mod files;
mod managed;
mod outlook;
mod plan;
mod quoting;

use std::path::PathBuf;

pub use drift::drift;
pub use managed::Bundle;
pub use outlook::outlook;
pub use plan::{Plan, Program, is_planned};

use crate::edit::Edit;
use crate::hosts::adapter::Registry;
use crate::hosts::{Host, Launch};

/// One host's share of the job.
pub struct Wiring {
    pub host: &'static dyn Host,
    pub edits: Vec<Edit>,
    pub differences: Vec<Difference>,
    /// The parts of the plan that this host has no place for.
    pub not_carried: Vec<String>,
    /// What else its user must know or do.
    pub notes: Vec<String>,
}

pub struct Difference {
    pub guard: String,
    pub how: How,
    pub file: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum How {
    Missing,
    Changed,
    Unplanned,
}

impl Wiring {
    /// The error names a file that cannot be edited safely.
    pub fn of(launch: Launch, host: &'static dyn Host, plan: &Plan) -> Result<Self, String> {
        Self::into_registry(launch.machine, host, plan, host.bridge().registry(launch))
    }

    fn into_registry(
        machine: &crate::machine::Machine,
        host: &'static dyn Host,
        plan: &Plan,
        registry: Registry,
    ) -> Result<Self, String> {
        let (guards, not_carried) = plan.on(host);
        let mut wiring =
            Self { host, edits: Vec::new(), differences: Vec::new(), not_carried, notes: Vec::new() };
        match registry {
            Registry::Commands(file) => commands::register(&mut wiring, machine, plan, &guards, &file)?,
            Registry::Files(folder) => files::register(&mut wiring, machine, plan, guards, &folder)?,
        }
        Ok(wiring)
    }

    fn edit(&mut self, edit: Edit) {
        if edit.before != edit.after {
            self.edits.push(edit);
        }
    }

    fn differs(&mut self, guard: Option<&str>, how: How, file: &std::path::Path) {
        let guard = guard.unwrap_or_default().to_owned();
        if !self.differences.iter().any(|known| known.guard == guard && known.how == how) {
            self.differences.push(Difference { guard, how, file: file.to_owned() });
        }
    }
}
