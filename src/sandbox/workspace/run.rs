//! Runs one command in a workspace.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{MutexGuard, PoisonError};

use anyhow::Context;

use super::tree::{Source, Tree};
use super::{Watch, Withheld, Workspace, remove_all};
use crate::hosts::protocol::Finished;
use crate::process::{self, Job};
use crate::sandbox::environment::STAND_IN;
use crate::sandbox::supervisor::{Observed, Supervisor};
use crate::sandbox::{Sandbox, bubblewrap, seatbelt, tripwires};

#[derive(Debug, Clone)]
pub struct Outcome {
    pub finished: Finished,
    /// `finished` holds only the start of its output.
    pub truncated: bool,
    /// It tried to connect to something that the sandbox does not have. Known under bubblewrap only.
    pub wanted_network: bool,
    /// What it may have missed, so that it could go otherwise outside.
    pub withheld: BTreeSet<Withheld>,
}

impl Workspace {
    /// Runs a command that may start any of the plan's hooks, with the plan's environment plus the
    /// job's. Under bubblewrap it shares its processes and its loopback with no other. An error
    /// means an interruption, or that the sandbox failed.
    pub fn run(&self, job: &Job) -> anyhow::Result<Outcome> {
        self.run_watched(job, None)
    }

    /// A name in the view for one command's own files.
    pub fn fresh_folder(&self) -> PathBuf {
        self.scratch().join(format!("job-{}", self.jobs.fetch_add(1, Ordering::Relaxed)))
    }

    /// As [`Self::run`], for the hook with this `command`, and with files that exist in a
    /// [`Self::fresh_folder`] while it runs.
    pub fn run_hook(
        &self,
        job: &Job,
        command: &str,
        folder: &Path,
        files: &[(String, String)],
    ) -> anyhow::Result<Outcome> {
        let stored = self.tree.stored(&self.tree.resolve(folder)?);
        fs::create_dir_all(stored.parent().unwrap_or(&stored))?;
        fs::create_dir(&stored)?;
        for (name, text) in files {
            let file = stored.join(name);
            fs::create_dir_all(file.parent().unwrap_or(&stored))?;
            fs::write(file, self.relocate(text))?;
        }
        let outcome = self.run_watched(job, Some(command));
        let _ = self.tree.resolve(folder).and_then(|folder| remove_all(&self.tree.stored(&folder)));
        outcome
    }

    fn run_watched(&self, job: &Job, command: Option<&str>) -> anyhow::Result<Outcome> {
        let mut job = self.relocated(job);
        let mut replaced = Vec::new();
        for (name, value) in job.env.iter_mut().filter(|(name, value)| self.is_withheld(name, value)) {
            STAND_IN.clone_into(value);
            replaced.push(name.clone());
        }
        let once = || {
            let before = self.with_watch(Watch::now)?;
            let observed = self.run_in_free_sandbox(&job)?;
            anyhow::Ok((
                observed,
                self.missed_in(command, &self.with_watch(|watch| watch.opened_since(before))?),
            ))
        };
        let shared = self.turn.read().unwrap_or_else(PoisonError::into_inner);
        let (mut observed, mut withheld) = once()?;
        drop(shared);
        // The kernel does not say who opened a file, and it may have been another hook.
        if !withheld.is_empty() && command.is_some() && self.tree.secrets.readers.len() > 1 {
            let _alone = self.turn.write().unwrap_or_else(PoisonError::into_inner);
            (observed, withheld) = once()?;
        }
        let Observed { finished, truncated, wanted_network, tripped } = observed;
        let entered = tripped.into_iter().filter_map(|number| self.tree.fenced.get(number));
        withheld.extend(entered.cloned().map(Withheld::Unforeseen));
        withheld.extend(self.named_variables(command, &replaced));
        Ok(Outcome { finished, truncated, wanted_network, withheld })
    }

    fn is_withheld(&self, name: &str, value: &str) -> bool {
        match self.plan.env.get(name) {
            Some(own) if own == value => self.secret_variables.contains(name),
            Some(_) | None => self.tree.secrets.withholds(name, value),
        }
    }

    fn with_watch<T>(&self, look: impl FnOnce(&mut Watch) -> T) -> anyhow::Result<T> {
        let mut slot = self.watch.lock().unwrap_or_else(PoisonError::into_inner);
        let stand_ins =
            || self.tree.withheld.keys().map(|file| (file.clone(), self.tree.stored(file))).collect();
        let watch = slot.take().map_or_else(|| Watch::of(stand_ins()), Ok);
        Ok(look(slot.insert(watch.context("cannot watch the files that the sandbox withholds")?)))
    }

    /// A sandbox serves one command at a time, so there are as many as there are commands at once.
    fn run_in_free_sandbox(&self, job: &Job) -> anyhow::Result<Observed> {
        let free = self.idle().pop();
        let mut supervisor = free.map_or_else(|| self.start_sandbox(), Ok)?;
        let observed = supervisor.run(job)?;
        self.idle().push(supervisor);
        Ok(observed)
    }

    pub(super) fn idle(&self) -> MutexGuard<'_, Vec<Supervisor>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// census's own binary, as commands in the view can start it.
    pub fn census(&self) -> anyhow::Result<PathBuf> {
        if self.sandbox.keeps_paths() { Ok(self.scratch().join("census")) } else { own_binary() }
    }

    pub(super) fn overlays_work(&mut self) -> anyhow::Result<bool> {
        if !self.sandbox.keeps_paths() || !self.tree.sources.values().any(|source| *source == Source::Lent) {
            return Ok(false);
        }
        self.overlays = true;
        let trial = self.start_sandbox();
        process::check_interrupt()?;
        Ok(trial.map(|supervisor| self.idle().push(supervisor)).is_ok())
    }

    /// The job as the view's paths and variables make it.
    fn relocated(&self, job: &Job) -> Job {
        let temporary =
            [("TMPDIR".to_owned(), self.inside(Path::new("/tmp")).to_string_lossy().into_owned())];
        let inherited = self.plan.env.iter().filter(|(name, _)| !job.unset.contains(*name));
        let env = inherited.chain(&job.env).map(|(name, value)| (name.clone(), self.relocate(value)));
        let relocated =
            |word: &OsString| word.to_str().map_or(word.clone(), |text| self.relocate(text).into());
        Job {
            argv: job.argv.iter().map(relocated).collect(),
            cwd: self.inside(&job.cwd),
            unset: job.unset.clone(),
            env: env.chain(temporary.into_iter().filter(|_| !self.sandbox.keeps_paths())).collect(),
            stdin: str::from_utf8(&job.stdin)
                .map_or_else(|_| job.stdin.clone(), |text| self.relocate(text).into_bytes()),
            ..*job
        }
    }

    fn start_sandbox(&self) -> anyhow::Result<Supervisor> {
        let command = Supervisor::command(
            &self.census()?,
            self.sandbox.keeps_paths().then_some(self.tree.fenced.len()),
        );
        let argv: Vec<OsString> = match &self.sandbox {
            Sandbox::Bubblewrap(program) => self.mounts(program)?.finish(command),
            Sandbox::Seatbelt => {
                let Tree { sources, secrets, withheld, root, .. } = &self.tree;
                let access = seatbelt::Access {
                    home: self.plan.home.canonicalize().unwrap_or_else(|_| self.plan.home.clone()),
                    lent: sources.keys().map(PathBuf::as_path).collect(),
                    hidden: secrets.places().chain(withheld.keys()).map(PathBuf::as_path).collect(),
                    revealed: secrets.revealed_paths.iter().map(PathBuf::as_path).collect(),
                    copy: root.clone(),
                };
                seatbelt::prefix(&access).into_iter().chain(command).collect()
            }
            Sandbox::Unconfined => command.into(),
        };
        Supervisor::start(argv, &self.folder)
    }

    fn mounts(&self, program: &bubblewrap::Bubblewrap) -> anyhow::Result<bubblewrap::Line> {
        let mut line = bubblewrap::Line::new(program);
        if self.plan.for_host && is_root() {
            line.as_ordinary_user();
        }
        for (path, source) in &self.tree.sources {
            match source {
                Source::Copy => line.mount("--bind", &self.copy_to_mount(path)?, path),
                Source::Lent if self.overlays => line.overlay(path),
                Source::Lent | Source::System => line.mount("--ro-bind-try", path, path),
            }
        }
        for (store, alias) in &self.tree.object_stores {
            line.mount("--ro-bind-try", store, alias);
        }
        line.empty_folder(Path::new(tripwires::FOLDER));
        line.mount("--ro-bind", &own_binary()?, &self.census()?);
        Ok(line)
    }

    /// An earlier command could have put a symlink here, to have a real folder mounted writable.
    fn copy_to_mount(&self, path: &Path) -> anyhow::Result<PathBuf> {
        let stored = self.tree.stored(path);
        anyhow::ensure!(
            stored.canonicalize()? == stored,
            "a command replaced {} in the workspace",
            path.display()
        );
        Ok(stored)
    }

    /// The name that commands in the view use for a real path.
    fn inside(&self, path: &Path) -> PathBuf {
        if self.sandbox.keeps_paths() { path.to_owned() } else { self.tree.stored(path) }
    }

    /// Points each mention of a copied folder at its copy, where the view is not at the real paths.
    fn relocate(&self, text: &str) -> String {
        if self.sandbox.keeps_paths() {
            return text.to_owned();
        }
        let folders =
            self.plan.writable.iter().map(PathBuf::as_path).chain([&self.plan.home, self.scratch()]);
        let folders: Vec<&str> = folders.filter_map(Path::to_str).filter(|folder| folder.len() > 1).collect();
        let in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let mut moved = String::new();
        for (at, c) in text.char_indices() {
            let names = |folder: &&str| {
                text[at..].strip_prefix(folder).is_some_and(|rest| !rest.starts_with(in_name))
            };
            if c == '/' && !text[..at].ends_with(in_name) && folders.iter().any(names) {
                moved.push_str(&self.tree.root.to_string_lossy());
            }
            moved.push(c);
        }
        moved
    }
}

fn own_binary() -> anyhow::Result<PathBuf> {
    std::env::current_exe().context("census cannot find its own binary")
}

#[cfg(unix)]
pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[cfg(not(unix))]
pub fn is_root() -> bool {
    false
}
