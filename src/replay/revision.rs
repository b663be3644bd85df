//! The guards as a git revision has them, as edits to today's files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::audit::{Audit, Request};
use crate::edit::{self, Edit};
use crate::hosts::Launch;
use crate::inspect::command::guard_files;
use crate::process::{self, End, Finished, Job};

/// A config names a script, which names a helper, which names a list.
const ROUNDS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(60);

struct Git {
    program: PathBuf,
    top: PathBuf,
}

/// A file's mode and object.
type Tree = BTreeMap<PathBuf, (u32, String)>;

/// Only the checkout's hook config and guard files change. A file that git ignores stays as it is.
pub fn edits(today: &Audit, revision: &str) -> Result<Vec<Edit>> {
    let Launch { machine, project, .. } = today.request.launch;
    let git = Git {
        program: machine.own_program("git").context("--against needs git on PATH")?,
        top: machine.checkout(project).context("--against needs a git checkout")?.root,
    };
    let tree = git.tree(revision)?;
    // A config that has been deleted since is named by nothing that is left.
    let is_lost_config = |file: &&PathBuf| {
        let is_hidden = |path: &Path| path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        (file.strip_prefix(&git.top).is_ok_and(is_hidden) || file.parent() == Some(project))
            && !machine.exists(file)
    };
    let mut wanted: BTreeSet<PathBuf> =
        tree.keys().filter(is_lost_config).cloned().chain(files_of(today)).collect();
    let (mut edits, mut seen) = (Vec::new(), BTreeSet::new());
    for _ in 0..ROUNDS {
        let known = edits.len();
        for file in wanted.into_iter().filter(|file| file.starts_with(&git.top) && seen.insert(file.clone()))
        {
            let Ok(before) = edit::current_text(machine, &file) else { continue };
            let now = machine.stat(&file).map_or(0, |stat| stat.mode);
            let (after, mode) = match tree.get(&file) {
                Some((mode, object)) => {
                    match String::from_utf8(git.run(["cat-file", "blob", object])?.stdout) {
                        Ok(text) => (Some(text), Some((now, *mode))),
                        Err(_) => continue,
                    }
                }
                None if machine.is_symlink(&file) || git.ignores(&file)? => continue,
                None => (None, None),
            };
            if before != after || mode.is_some_and(|(now, then)| (now ^ then) & 0o100 != 0) {
                edits.push(Edit { path: file, before, after, mode });
            }
        }
        if edits.len() == known {
            break;
        }
        let machine = edit::preview(machine, &edits);
        let launch = Launch { machine: &machine, ..today.request.launch };
        wanted = files_of(&Request { launch, ..today.request }.run_after(today));
    }
    Ok(edits)
}

fn files_of(audit: &Audit) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for survey in audit.hosts.iter().map(|host| &host.survey) {
        files.extend(survey.setup.config_files.iter().cloned());
        for hook in &survey.hooks {
            let programs = hook.inspection.programs.iter().filter_map(|program| program.path.as_ref());
            let read =
                guard_files(audit.request.launch, hook).files.iter().chain(&hook.identity.config_files);
            files.extend(programs.chain(read).cloned().chain([hook.hook.origin.path().to_owned()]));
        }
    }
    files
}

impl Git {
    /// These commands apply no filter and start no hook, whatever the checkout's own config says.
    fn run<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<Finished> {
        let words = ["-c", "core.fsmonitor=false"].into_iter().chain(arguments).map(Into::into);
        let argv: Vec<std::ffi::OsString> = [self.program.clone().into()].into_iter().chain(words).collect();
        let env = [("GIT_NO_LAZY_FETCH".to_owned(), "1".to_owned())].into();
        let ran = process::run(&Job { env, inherit_env: true, ..Job::new(argv, &self.top, PATIENCE) })?;
        let complaint = String::from_utf8_lossy(&ran.finished.stderr);
        ensure!(matches!(ran.finished.end, End::Exited(0 | 1)), "git failed: {}", complaint.trim());
        ensure!(!ran.truncated, "git wrote more than census keeps");
        Ok(ran.finished)
    }

    fn tree(&self, revision: &str) -> Result<Tree> {
        let listed = self.run(["ls-tree", "-r", "-z", "--end-of-options", revision]);
        let listed = listed.with_context(|| format!("cannot read the revision `{revision}`"))?.stdout;
        let entry = |entry: &str| {
            let (facts, name) = entry.split_once('\t')?;
            let (mode, object) = facts.strip_prefix("100")?.split_once(" blob ")?;
            Some((self.top.join(name), (u32::from_str_radix(mode, 8).ok()?, object.to_owned())))
        };
        Ok(String::from_utf8_lossy(&listed).split('\0').filter_map(entry).collect())
    }

    /// git refuses to say for a file in a submodule, which then stays as it is too.
    fn ignores(&self, file: &Path) -> Result<bool> {
        let asked = self.run(["check-ignore", "-q", "--", &*file.to_string_lossy()]);
        process::check_interrupt()?;
        Ok(!asked.is_ok_and(|finished| finished.end == End::Exited(1)))
    }
}
