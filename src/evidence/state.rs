//! The state folder: `runs/<time>-<verb>-<project>-<random>/evidence.jsonl`.

use std::collections::HashSet;
use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::saved::says_something;
use super::{Boundary, Observation, Observed, SCHEMA, Saved};
use crate::edit::{Staged, Undo};
use crate::machine::{sha256, stored};
use crate::model::spelled;
use crate::process::{check_interrupt, watch_interrupts};
use crate::text::redact::Redacted;

const EVIDENCE: &str = "evidence.jsonl";
/// Beside a probe's rows, their number, so that a loss of whole lines shows.
const COUNT: &str = "rows";
/// For each project and verb. A probe's run also stays for as long as it has the last word on a canary.
const RUNS_KEPT: usize = 20;
/// A run without rows that is older than this was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

spelled! {
    /// Only a probe's rows are read back.
    Verb { Scan = "scan", Probe = "probe", Mutate = "mutate" }
}

/// One project's part of a state folder.
pub struct State {
    runs: PathBuf,
    key: String,
}

/// A run's folder. It is removed unless its rows get saved.
pub struct Run<'a> {
    state: &'a State,
    verb: Verb,
    folder: tempfile::TempDir,
}

impl State {
    pub fn new(folder: &Path, project: &Path) -> Self {
        Self { runs: folder.join("runs"), key: key(project) }
    }

    /// Where the runs are kept.
    pub fn runs(&self) -> &Path {
        &self.runs
    }

    /// Where a command notes how to take back its edits.
    pub fn undo(&self, command: &str) -> Undo {
        Undo::new(self.runs.with_file_name("undo").join(format!("{command}-{}", self.key)))
    }

    /// A project's own folder below the user's state folder.
    pub fn default_folder(state_home: &Path, project: &Path) -> PathBuf {
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name
            .chars()
            .filter(|letter| letter.is_ascii_alphanumeric() || "-_".contains(*letter))
            .take(40)
            .collect();
        state_home.join("census/projects").join(format!("{name}-{}", key(project)))
    }

    pub fn begin(&self, verb: Verb) -> Result<Run<'_>> {
        // Ctrl-C must unwind from here on, or it would strand the folder.
        watch_interrupts();
        let name = format!("{}{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ"), self.infix(verb));
        let folder = stored::create_private(&self.runs)
            .and_then(|()| tempfile::Builder::new().prefix(&name).tempdir_in(&self.runs))
            .with_context(|| format!("cannot save evidence in {}", self.runs.display()))?;
        Ok(Run { state: self, verb, folder })
    }

    /// What is damaged or cannot be listed is refused, since passing over it could drop a refutation.
    pub fn load(&self) -> Result<Saved> {
        let runs = self.newest_first(Verb::Probe);
        let runs =
            runs.with_context(|| format!("cannot list the saved evidence in {}", self.runs.display()))?;
        let runs = runs.iter().map(|run| observations(run));
        Ok(Saved::new(runs.collect::<Result<Vec<_>>>()?.concat()))
    }

    fn infix(&self, verb: Verb) -> String {
        format!("-{verb}-{}-", self.key)
    }

    fn newest_first(&self, verb: Verb) -> io::Result<Vec<PathBuf>> {
        let infix = self.infix(verb);
        let entries = match fs::read_dir(&self.runs) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Vec::new()
            }
            entries => entries?.collect::<io::Result<_>>()?,
        };
        let ours = entries.iter().filter(|entry| entry.file_name().to_string_lossy().contains(&infix));
        let mut runs: Vec<PathBuf> = ours.map(fs::DirEntry::path).collect();
        runs.sort_by(|a, b| b.cmp(a));
        Ok(runs)
    }

    /// Best effort: a run that another process is writing or removing is left alone.
    fn prune(&self, verb: Verb) {
        let runs = self.newest_first(verb).unwrap_or_default();
        if runs.len() <= RUNS_KEPT {
            return;
        }
        let mut answered = HashSet::new();
        for (age, run) in runs.iter().enumerate() {
            let has_last_word = verb == Verb::Probe && has_last_word(run, &mut answered);
            let is_abandoned = || {
                run.metadata()
                    .and_then(|folder| folder.modified())
                    .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
            };
            if age >= RUNS_KEPT && !has_last_word && (run.join(EVIDENCE).exists() || is_abandoned()) {
                // The count goes first, so that no reader takes the rows for lost.
                drop(fs::remove_file(run.join(COUNT)));
                drop(fs::remove_dir_all(run));
            }
        }
    }
}

impl Run<'_> {
    /// Where the run materializes what it needs.
    pub fn workspaces(&self) -> PathBuf {
        self.folder.path().join("workspaces")
    }

    /// All rows appear at once, or none. Returns the file.
    pub fn save(self, rows: impl IntoIterator<Item = Redacted>) -> Result<PathBuf> {
        let path = self.folder.path().join(EVIDENCE);
        let write = || -> io::Result<()> {
            let (mut out, mut count) = (BufWriter::with_capacity(256 << 10, Staged::new(&path)?), 0);
            for row in rows {
                writeln!(out, "{row}")?;
                count += 1;
            }
            check_interrupt().map_err(io::Error::other)?;
            let file = out.into_inner().map_err(|error| error.into_error())?;
            // Nothing builds on a scan's rows, so they are not worth a wait for the disk.
            if self.verb != Verb::Probe {
                return file.commit();
            }
            file.sync()?;
            file.commit()?;
            Staged::holding(&path.with_file_name(COUNT), &format!("{count}\n"))?.commit()
        };
        write().with_context(|| format!("cannot save evidence in {}", self.state.runs.display()))?;
        drop(self.folder.keep());
        self.state.prune(self.verb);
        Ok(path)
    }
}

fn key(project: &Path) -> String {
    sha256(project.as_os_str().as_encoded_bytes())[..12].to_owned()
}

/// Whether a run says something that no newer one has answered.
fn has_last_word(run: &Path, answered: &mut HashSet<String>) -> bool {
    let Ok(observations) = observations(run) else { return true };
    let mut is_needed = false;
    for Observation { host, tool, observed, .. } in observations {
        let guard =
            observed.guard.iter().map(|trial| format!("{} {} {}", trial.hook, trial.control, trial.canary));
        let on_host = observed.host.iter().filter(|trial| says_something(trial));
        let on_host = on_host.map(|trial| format!("{:?} {} {}", trial.via, trial.control, trial.canary));
        let destinations = observed.destinations.iter().map(|it| format!("{} {}", it.name, it.outcome()));
        let later = observed.phases.iter().map(|it| format!("{} {} {}", it.control, it.level, it.outcome));
        let later = later.chain(observed.samples.iter().map(|sample| sample.hook.clone()));
        for question in
            guard.chain(on_host).chain(destinations).chain(later).chain(observed.offered.then(String::new))
        {
            is_needed |= answered.insert(format!("{host} {tool} {question}"));
        }
    }
    is_needed
}

fn observations(run: &Path) -> Result<Vec<Observation>> {
    #[derive(Deserialize)]
    struct Line {
        schema: String,
        host: String,
        tool: String,
        time: Option<jiff::Timestamp>,
        observed: Option<Observed>,
        validity: Boundary,
    }
    let (path, count) = (run.join(EVIDENCE), run.join(COUNT));
    let parse = |(index, line): (usize, &str)| {
        stored::parse(line, SCHEMA, |row: &Line| &row.schema).with_context(|| format!("line {}", index + 1))
    };
    let is_there = |file: &Path| !file.symlink_metadata().is_err_and(|it| it.kind() == ErrorKind::NotFound);
    let read = || -> Result<Vec<Observation>> {
        // The count is written last, and the first release wrote none.
        let is_counted = is_there(&count);
        if !is_there(&path) {
            ensure!(!(is_counted && is_there(&count)), "it is gone");
            return Ok(Vec::new());
        }
        let rows: Vec<Line> =
            stored::read_file(&path)?.lines().enumerate().map(parse).collect::<Result<_>>()?;
        if is_counted {
            let saved = stored::read_file(&count).and_then(|text| Ok(text.trim().parse::<usize>()?));
            let saved = saved.context("the count of its rows is damaged")?;
            ensure!(rows.len() == saved, "it holds {} rows, and {saved} were saved", rows.len());
        }
        let seen = |Line { host, tool, time, observed, validity, .. }| {
            Some(Observation { host, tool, at: time, observed: observed?, validity })
        };
        Ok(rows.into_iter().filter_map(seen).collect())
    };
    read().with_context(|| {
        format!("cannot use the saved evidence in {} (remove its folder, and probe again)", path.display())
    })
}
