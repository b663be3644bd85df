//! Which project a guard belongs to, and whether an event's folder lies in it.

use std::path::{Path, PathBuf};

use super::Invocation;
use crate::machine::{Machine, normalize};
use crate::policy;

/// Where the adapter runs a guard. Nothing here comes from the event.
pub struct Setting {
    /// The guard's working folder.
    pub cwd: PathBuf,
    /// What the guard gets as `CLAUDE_PROJECT_DIR`.
    pub project: PathBuf,
    /// The guard's words, with `~/` expanded, as this system can start them.
    pub argv: Vec<String>,
}

impl Setting {
    /// `here` is the adapter's own folder, and `start` the host's, if its variable gives one.
    pub fn of(machine: &Machine, invocation: &Invocation, here: &Path, start: Option<&Path>) -> Self {
        let start = start.unwrap_or(here);
        let named =
            invocation.project.as_ref().map(|folder| normalize(&machine.repository(start).join(folder)));
        let expanded = |word: &String| match word.strip_prefix("~/") {
            Some(rest) => machine.home().join(rest).to_string_lossy().into_owned(),
            None => word.clone(),
        };
        let cwd = named.clone().unwrap_or_else(|| here.to_owned());
        Self {
            argv: machine.startable(invocation.guard.iter().map(expanded).collect(), &cwd),
            cwd,
            project: named.unwrap_or_else(|| start.to_owned()),
        }
    }

    /// The root that events are held against. `None` for a guard that is the user's, and no project's.
    pub fn root(&self, machine: &Machine, invocation: &Invocation) -> Option<PathBuf> {
        let started_in =
            machine.repository(&machine.real(&self.project).unwrap_or_else(|| self.project.clone()));
        if invocation.project.is_some() {
            return Some(started_in);
        }
        let home = machine.real(machine.home());
        let holds_home = |root: &Path| home.as_ref().is_some_and(|home| home.starts_with(root));
        // The file may be a link, so only its folder is resolved.
        let files = self.argv.iter().map(|word| self.cwd.join(word)).filter(|path| machine.is_file(path));
        files.filter_map(|file| machine.real(file.parent()?)).find_map(|folder| {
            // Package managers and dotfiles are checkouts too, so another one counts only with a policy.
            let has_policy = |root: &PathBuf| machine.is_file(&root.join(policy::FILE_NAME));
            let root = match folder.starts_with(&started_in) && !holds_home(&started_in) {
                true => Some(started_in.clone()),
                false => machine.checkout(&folder).map(|checkout| checkout.root).filter(has_policy),
            };
            root.filter(|root| !holds_home(root))
        })
    }
}

/// A linked worktree and a submodule belong to the project. A clone inside it does not.
pub fn check_claim(machine: &Machine, root: &Path, claimed: &Path) -> Result<(), String> {
    let real =
        machine.real(claimed).ok_or_else(|| format!("its cwd {} does not exist", claimed.display()))?;
    let ours = machine.checkout(root);
    let is_ours = match (machine.checkout(&real), &ours) {
        (Some(theirs), Some(ours)) if machine.real(&theirs.main) == machine.real(&ours.main) => true,
        (Some(theirs), _) => real.starts_with(root) && is_submodule(machine, &theirs.root, root),
        (None, _) => real.starts_with(root),
    };
    if is_ours {
        return Ok(());
    }
    let place = if machine.checkout(&real).is_some() { "in another repository than" } else { "outside" };
    Err(format!("its cwd {} is {place} the guard's project, {}", real.display(), root.display()))
}

fn is_submodule(machine: &Machine, folder: &Path, root: &Path) -> bool {
    let pointer = machine.peek(&folder.join(".git")).unwrap_or_default();
    let git_folder = pointer.strip_prefix("gitdir:").and_then(|path| machine.real(&folder.join(path.trim())));
    let ours = machine.checkout(root).and_then(|checkout| machine.real(&checkout.main.join(".git")));
    git_folder.zip(ours).is_some_and(|(theirs, ours)| theirs.starts_with(ours))
}
