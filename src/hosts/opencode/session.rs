//! Where one start of the host looks, and the switches that it was given.

use std::path::{Path, PathBuf};

use crate::hosts::Launch;
use crate::hosts::kit::flags::Flags;
use crate::hosts::tables::OPENCODE;
use crate::machine::Machine;
use crate::model::Fact;

pub struct Session<'a> {
    pub machine: &'a Machine,
    pub flags: Flags,
    pub cwd: PathBuf,
    /// The git worktree's root. Outside git, the file system's.
    pub root: PathBuf,
}

impl<'a> Session<'a> {
    pub fn of(Launch { machine, project, args }: Launch<'a>) -> Self {
        let flags = OPENCODE.flags(args);
        let positional = flags.words.first().filter(|word| !OPENCODE.lists("subcommands", word));
        let positional = positional.map(|it| machine.expand(it, project)).filter(|it| machine.is_dir(it));
        let moved = flags.value("--dir").map(|folder| machine.expand(folder, project)).or(positional);
        let cwd = moved.map_or_else(|| project.to_owned(), |folder| machine.real(&folder).unwrap_or(folder));
        let top = || cwd.ancestors().last().unwrap_or(&cwd).to_owned();
        let root = machine.checkout(&cwd).map_or_else(top, |checkout| checkout.root);
        Self { machine, flags, cwd, root }
    }

    pub fn is_set(&self, variable: &str) -> bool {
        self.machine.env(variable).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }

    /// From the start folder up to the root.
    pub fn project_folders(&self) -> Vec<&Path> {
        self.cwd.ancestors().take_while(|folder| folder.starts_with(&self.root)).collect()
    }

    pub fn loads_project(&self) -> Fact {
        match self.is_set("OPENCODE_DISABLE_PROJECT_CONFIG") {
            true => OPENCODE.cause("project-off").no(),
            false => Fact::yes("OpenCode loads a project's files with no trust step."),
        }
    }

    pub fn loads_plugins(&self) -> Fact {
        let off = |switch: &str| OPENCODE.cause_with("pure", &[("switch", &switch)]).no();
        if self.flags.has("--attach") || self.flags.words.first().is_some_and(|word| word == "attach") {
            OPENCODE.cause("attached").unknown()
        } else if self.flags.has("--pure") {
            off("`--pure`")
        } else if self.is_set("OPENCODE_PURE") {
            off("OPENCODE_PURE")
        } else {
            self.flags.understood()
        }
    }
}
