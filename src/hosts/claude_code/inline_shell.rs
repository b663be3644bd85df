//! A command that a skill's text runs when the skill is invoked.

use crate::model::{Call, Origin};

/// The route of inline shell commands.
pub const SHELL_ROUTE: &str = "Skill:shell";

/// A command that runs when the model invokes a skill.
#[derive(Clone)]
pub struct InlineShell {
    pub skill: String,
    pub command: String,
    pub at: Origin,
}

impl InlineShell {
    pub fn run_by<'a>(all: &'a [Self], call: &'a Call) -> impl Iterator<Item = &'a str> {
        let skill = call.input["skill"]
            .as_str()
            .filter(|_| call.tool == "Skill")
            .map(|name| name.trim_start_matches('/'));
        all.iter().filter(move |shell| Some(&*shell.skill) == skill).map(|shell| &*shell.command)
    }
}
