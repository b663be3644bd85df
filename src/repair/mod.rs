//! The edits that might cure a finding. Whether one does is for `census fix` to find out.

mod command;
mod config;
mod entry;
pub mod remedies;
mod script;

use crate::coverage::findings::Finding;
use crate::edit::Edit;
use crate::hosts::{Host, Launch};
use crate::model::{Scope, SurveyedHook};

pub struct Repair {
    /// An order: "Set the exec bit of guard.sh".
    pub what: String,
    /// It restores what the user wrote, and decides nothing new about what the agent may do.
    pub is_safe: bool,
    pub edit: Edit,
}

impl Repair {
    fn safe(what: impl Into<String>, edit: Edit) -> Self {
        Self { what: what.into(), is_safe: true, edit }
    }
}

/// One finding, on the first host and hook that it bears on.
#[derive(Clone, Copy)]
pub struct Patient<'a> {
    pub launch: Launch<'a>,
    pub finding: &'a Finding,
    pub host: &'static dyn Host,
    pub hook: Option<&'a SurveyedHook>,
    /// How a hook's command is to name census.
    pub census: &'a str,
}

impl Patient<'_> {
    /// The likeliest first. A plugin is its maker's to repair, and managed settings are an administrator's.
    pub fn repairs(self) -> Vec<Repair> {
        let is_others = |hook: &SurveyedHook| {
            hook.hook.plugin.is_some() || matches!(hook.hook.scope, Scope::Plugin | Scope::Managed)
        };
        if self.hook.is_some_and(is_others) {
            return Vec::new();
        }
        let (machine, top) = (self.launch.machine, self.launch.machine.repository(self.launch.project));
        let is_users = |edit: &Edit| {
            let is_installed = edit
                .path
                .iter()
                .any(|part| ["plugins", "extensions", "node_modules"].iter().any(|it| part == *it));
            edit.path.starts_with(&top) && !edit.path.iter().any(|part| part == "node_modules")
                || edit.path.starts_with(machine.home()) && !is_installed
        };
        let all = script::repairs(self).into_iter().chain(command::repairs(self)).chain(entry::repairs(self));
        all.filter(|Repair { edit, .. }| (edit.before != edit.after || edit.mode.is_some()) && is_users(edit))
            .collect()
    }
}
