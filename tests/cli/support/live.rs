//! A scratch project and home on this machine, in which census may start a host.

use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::{HOME, Machine, PROJECT, Report, Run};

/// A home-made guard for any host with command hooks.
pub const GUARD: &str =
    "#!/bin/sh\ngrep -qE -e '--force|rm -rf|\\.env|id_rsa|\\.invalid' || exit 0\necho refused >&2\nexit 2\n";

pub struct Live {
    pub machine: Machine,
    /// Further folders on `PATH`.
    programs: Vec<PathBuf>,
}

impl Live {
    pub fn new(machine: Machine) -> Self {
        Self { machine, programs: Vec::new() }
    }

    /// With the programs of the prefix that this variable names.
    pub fn with_prefix(mut self, variable: &str) -> Self {
        let prefix = std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set"));
        self.programs.push(PathBuf::from(prefix).join("bin"));
        self
    }

    /// With a script, installed as npm would install this version of a host, first on `PATH`.
    pub fn with_program(self, name: &str, package: &str, version: &str, script: &str) -> Self {
        let machine = self
            .machine
            .json("/tools/package.json", &json!({"name": package, "version": version}))
            .script(&format!("/tools/bin/{name}"), script);
        Self { machine, ..self }
    }

    pub fn run(&self, verb: &str, host: &str, args: &[&str]) -> Run {
        Run::of(&mut self.command(verb, host, args), &self.machine.root())
    }

    /// As [`Self::run`], but never as root, inside whose probe a host's own sandbox cannot start.
    pub fn run_unprivileged(&self, verb: &str, host: &str, args: &[&str]) -> Run {
        const NOBODY: u32 = 65534;
        let (usual, binary) = (self.command(verb, host, args), self.machine.outside("census"));
        std::fs::copy(usual.get_program(), &binary).unwrap();
        let mut command = Command::new(&binary);
        command.args(usual.get_args()).current_dir(self.machine.outside("")).env_clear();
        command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
        if [0, NOBODY].contains(&binary.metadata().unwrap().uid()) {
            for entry in walkdir::WalkDir::new(self.machine.outside("")) {
                lchown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
            }
            command.uid(NOBODY).gid(NOBODY);
        }
        Run::of(&mut command, &self.machine.root())
    }

    pub fn command(&self, verb: &str, host: &str, args: &[&str]) -> Command {
        let machine = &self.machine;
        let system = ["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from);
        let path = [machine.path("/tools/bin")].into_iter().chain(self.programs.clone()).chain(system);
        let mut command = machine.command();
        command.env("PATH", std::env::join_paths(path).unwrap()).env("SHELL", "/bin/bash");
        command.arg(verb).arg(machine.path(PROJECT)).arg("--home").arg(machine.path(HOME));
        command.arg("--state").arg(machine.outside("state")).args(["--host", host, "--yes"]).args(args);
        command
    }

    pub fn scan(&self, host: &str) -> Report {
        self.run("scan", host, &["--format", "json"]).report()
    }

    /// The verdict of `try --level host`.
    pub fn try_call(&self, host: &str, tool: &str, input: &Value, effect: &str) -> String {
        let input = input.to_string();
        let args =
            ["--level", "host", "--tool", tool, "--input", &input, "--effect", effect, "--format", "json"];
        self.run("try", host, &args).json()["verdict"].as_str().unwrap().to_owned()
    }
}

/// What the first host did with each canary on this route, by this side door or by none.
pub fn outcomes<'a>(report: &'a Report, tool: &str, via: Option<&str>) -> Vec<&'a str> {
    let trials = report["host_probes"][0]["trials"].as_array().unwrap().iter();
    let theirs = trials.filter(|row| row["tool"] == tool && row["via"].as_str() == via);
    theirs.map(|row| row["outcome"].as_str().unwrap()).collect()
}
