//! The layers that hold whichever agent is at work: git hooks and CI.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::machine::Machine;

const HOOK_MANAGERS: [&str; 5] =
    [".pre-commit-config.yaml", ".husky", "lefthook.yml", ".lefthook.yml", ".githooks"];
const CI_FILES: [&str; 8] = [
    ".gitlab-ci.yml",
    ".circleci/config.yml",
    ".buildkite",
    ".woodpecker.yml",
    ".travis.yml",
    "Jenkinsfile",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
];
const WORKFLOW_FOLDERS: [&str; 3] = [".github/workflows", ".forgejo/workflows", ".gitea/workflows"];
/// The hooks with which git can refuse a commit or a push.
const REFUSING_HOOKS: [&str; 4] = ["pre-commit", "commit-msg", "pre-merge-commit", "pre-push"];

/// Paths are relative to the repository. What the layers check is not assessed.
#[derive(Serialize)]
pub struct Layers {
    /// Executable hooks where git looks for them.
    pub git_hooks: Vec<String>,
    /// Config of a tool that installs git hooks, whether or not it has done so.
    pub hook_managers: Vec<String>,
    pub ci: Vec<String>,
}

impl Layers {
    pub fn of(machine: &Machine, project: &Path) -> Self {
        let top = machine.repository(project);
        let relative =
            |path: PathBuf| path.strip_prefix(&top).unwrap_or(&path).to_string_lossy().into_owned();
        let present = |names: &[&str]| -> Vec<String> {
            names
                .iter()
                .filter(|name| machine.exists(&top.join(name)))
                .map(|name| (*name).to_owned())
                .collect()
        };
        let git = machine.checkout(project).map(|checkout| checkout.main.join(".git"));
        let folder = git.map(|git| {
            hooks_path(machine, &git).map_or_else(|| git.join("hooks"), |path| machine.expand(&path, &top))
        });
        let hooks = folder.iter().flat_map(|folder| REFUSING_HOOKS.map(|name| folder.join(name)));
        let workflows = WORKFLOW_FOLDERS.iter().flat_map(|folder| machine.list(&top.join(folder)));
        let workflows =
            workflows.filter(|path| path.extension().is_some_and(|it| it == "yml" || it == "yaml"));
        Self {
            git_hooks: hooks
                .filter(|path| machine.stat(path).is_some_and(|stat| stat.is_executable()))
                .map(relative)
                .collect(),
            hook_managers: present(&HOOK_MANAGERS),
            ci: workflows.map(relative).chain(present(&CI_FILES)).collect(),
        }
    }
}

/// `core.hooksPath`, from the repository's config or else the user's.
fn hooks_path(machine: &Machine, git: &Path) -> Option<String> {
    [git.join("config"), machine.home().join(".gitconfig")].iter().find_map(|file| {
        let text = machine.peek(file)?;
        let (_, value) = text
            .lines()
            .filter_map(|line| line.split_once('='))
            .rfind(|(key, _)| key.trim().eq_ignore_ascii_case("hookspath"))?;
        Some(value.trim().trim_matches('"').to_owned())
    })
}
