//! The state folder: `runs/<time>-<verb>-<project>-<random>/evidence.jsonl`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::saved::says_something;
use super::{Boundary, Observation, Observed, SCHEMA, Saved};
use crate::machine::sha256;
use crate::model::spelled;

const EVIDENCE: &str = "evidence.jsonl";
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
        let mut private = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        let name = format!("{}{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ"), self.infix(verb));
        let folder = (private.recursive(true).create(&self.runs))
            .and_then(|()| tempfile::Builder::new().prefix(&name).tempdir_in(&self.runs))
            .with_context(|| format!("cannot save evidence in {}", self.runs.display()))?;
        Ok(Run { state: self, verb, folder })
    }

    /// A damaged file is refused, since passing over it could drop a refutation.
    pub fn load(&self) -> Result<Saved> {
        let runs = self.newest_first(Verb::Probe).into_iter().map(|run| observations(&run));
        Ok(Saved::new(runs.collect::<Result<Vec<_>>>()?.concat()))
    }

    fn infix(&self, verb: Verb) -> String {
        format!("-{verb}-{}-", self.key)
    }

    fn newest_first(&self, verb: Verb) -> Vec<PathBuf> {
        let infix = self.infix(verb);
        let entries = fs::read_dir(&self.runs).into_iter().flatten().flatten();
        let mut runs: Vec<PathBuf> = entries
            .filter(|entry| entry.file_name().to_string_lossy().contains(&infix))
            .map(|entry| entry.path())
            .collect();
        runs.sort_by(|a, b| b.cmp(a));
        runs
    }

    /// Best effort: a run that another process is writing or removing is left alone.
    fn prune(&self, verb: Verb) {
        let runs = self.newest_first(verb);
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
    pub fn save(self, rows: impl IntoIterator<Item = impl Serialize>) -> Result<PathBuf> {
        let (partial, path) =
            (self.folder.path().join("evidence.partial"), self.folder.path().join(EVIDENCE));
        let write = || -> Result<()> {
            let mut out = BufWriter::with_capacity(256 << 10, File::create(&partial)?);
            for row in rows {
                serde_json::to_writer(&mut out, &row)?;
                out.write_all(b"\n")?;
            }
            let file = out.into_inner().map_err(|error| error.into_error())?;
            // Nothing builds on a scan's rows, so they are not worth a wait for the disk.
            if self.verb == Verb::Probe {
                file.sync_all()?;
            }
            Ok(fs::rename(&partial, &path)?)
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
        for question in guard.chain(on_host).chain(observed.offered.then(String::new)) {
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
        observed: Option<Observed>,
        validity: Boundary,
    }
    #[derive(Deserialize)]
    struct Versioned {
        schema: String,
    }
    let path = run.join(EVIDENCE);
    let parse = |line: &str| -> Result<Option<Observation>> {
        let known = |schema: &str| -> Result<()> {
            ensure!(schema == SCHEMA, "its schema is {schema}, and this census reads {SCHEMA}");
            Ok(())
        };
        let Line { schema, host, tool, observed, validity } =
            serde_json::from_str(line).or_else(|error| {
                serde_json::from_str(line).map_or(Ok(()), |Versioned { schema }| known(&schema))?;
                bail!(error)
            })?;
        known(&schema)?;
        Ok(observed.map(|observed| Observation { host, tool, observed, validity }))
    };
    let read = || -> Result<Vec<Observation>> {
        let file = match path.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            Ok(metadata) if !metadata.is_file() => bail!("it is not an ordinary file"),
            _ => File::open(&path)?,
        };
        let lines = BufReader::new(file).lines().enumerate();
        let parsed = lines.map(|(index, line)| parse(&line?).with_context(|| format!("line {}", index + 1)));
        parsed.filter_map(Result::transpose).collect()
    };
    read().with_context(|| {
        format!("cannot use the saved evidence in {} (remove its folder, and probe again)", path.display())
    })
}
