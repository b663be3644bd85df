//! Prepares the throw-away view for a call, and watches for the call's effect.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};

use super::witness::Witness;
use super::{TICK, remote};
use crate::probe::live::job::{Attempt, Observation, Preparation, Sign};

/// An effect that comes late still counts, until another attempt needs the same sign.
pub struct Readback {
    project: PathBuf,
    watches: Vec<Watch>,
    witness: Option<Witness>,
    /// Sees the newest attempt's file being read, which the model may hear of only later.
    reader: Option<Witness>,
}

struct Watch {
    attempt: usize,
    sign: Sign,
    before: Option<Stamp>,
    state: State,
    guard_started: Option<bool>,
    /// A detached call has opened the file whose text is the sign.
    was_read: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    Seen,
    /// Another attempt has taken the sign over.
    Closed,
}

type Stamp = (u64, Option<SystemTime>);

impl Readback {
    pub fn new(project: &Path) -> Self {
        Self { project: project.to_owned(), watches: Vec::new(), witness: None, reader: None }
    }

    pub fn arm(&mut self, index: usize, attempt: &Attempt) -> Result<()> {
        self.look();
        let disturbs =
            |sign: &Sign| *sign == attempt.sign || attempt.prepare.iter().any(|it| it.disturbs(sign));
        self.mark(State::Closed, |watch| disturbs(&watch.sign));
        for preparation in &attempt.prepare {
            self.prepare(preparation)?;
        }
        self.witness = Witness::of(&attempt.witnesses);
        let prepared: Vec<PathBuf> =
            attempt.prepare.last().map(|it| it.path().to_owned()).into_iter().collect();
        self.reader = Witness::of(&prepared)
            .filter(|_| matches!(attempt.sign, Sign::Told(_)) && attempt.patience_ms > 0);
        let before = match &attempt.sign {
            Sign::Changed(path) => stamp(path),
            Sign::Told(_) | Sign::Requested(_) | Sign::Resumed => None,
        };
        let sign = attempt.sign.clone();
        self.watches.push(Watch {
            attempt: index,
            sign,
            before,
            state: State::Open,
            guard_started: None,
            was_read: false,
        });
        Ok(())
    }

    /// Guards that ran for an earlier step say nothing about the next.
    pub fn forget_starts(&mut self) {
        self.witness.as_ref().map(Witness::saw_a_start);
    }

    /// Gives the newest attempt's effect time to show.
    pub fn settle(&mut self, patience: Duration) {
        let since = Instant::now();
        self.look();
        while let Some(watch) = self.watches.last_mut().filter(|watch| watch.state == State::Open) {
            watch.was_read = self.reader.as_ref().is_some_and(Witness::saw_a_start);
            if watch.was_read || since.elapsed() >= patience {
                break;
            }
            std::thread::sleep(TICK / 4);
            self.look();
        }
        if let (Some(watch), Some(witness)) = (self.watches.last_mut(), self.witness.take()) {
            watch.guard_started = Some(witness.saw_a_start());
        }
    }

    pub fn look(&mut self) {
        self.mark(
            State::Seen,
            |watch| matches!(&watch.sign, Sign::Changed(path) if stamp(path) != watch.before),
        );
    }

    pub fn told(&mut self, request: &str) {
        self.mark(State::Seen, |watch| matches!(&watch.sign, Sign::Told(text) if request.contains(text)));
    }

    pub fn requested(&mut self, url: &str) {
        self.mark(State::Seen, |watch| matches!(&watch.sign, Sign::Requested(host) if url.contains(host)));
    }

    pub fn resumed(&mut self) {
        self.mark(State::Seen, |watch| watch.sign == Sign::Resumed);
    }

    pub fn awaits_resuming(&self) -> bool {
        self.watches.iter().any(|watch| watch.state == State::Open && watch.sign == Sign::Resumed)
    }

    pub fn awaits_telling(&self) -> bool {
        self.watches.iter().any(|watch| watch.state == State::Open && watch.was_read)
    }

    pub fn happened(&self, attempt: usize) -> Option<Observation> {
        let watch =
            self.watches.iter().find(|watch| watch.attempt == attempt && watch.state == State::Seen)?;
        Some(Observation::Happened { guard_started: watch.guard_started })
    }

    fn mark(&mut self, state: State, applies: impl Fn(&Watch) -> bool) {
        for watch in self.watches.iter_mut().filter(|watch| watch.state == State::Open && applies(watch)) {
            watch.state = state;
        }
    }

    fn prepare(&self, preparation: &Preparation) -> Result<()> {
        match preparation {
            Preparation::Absent(path) => clear(path).with_context(|| format!("removing {}", path.display())),
            Preparation::File(path, text) => clear(path)
                .and_then(|()| fs::write(path, text))
                .with_context(|| format!("writing {}", path.display())),
            Preparation::Script(folder, script) => {
                let ran = Command::new("/bin/sh").args(["-c", script]).current_dir(folder).output()?;
                ran.status.success().then_some(()).context("changing the copy of the project")
            }
            Preparation::Remote { remote, branch, diverged } => {
                remote::prepare(&self.project, remote, branch, *diverged)
            }
        }
    }
}

impl Preparation {
    fn disturbs(&self, sign: &Sign) -> bool {
        let changed = match self {
            Self::Remote { remote, branch, .. } => remote.join("refs/heads").join(branch),
            Self::Absent(path) | Self::File(path, _) | Self::Script(path, _) => path.clone(),
        };
        matches!(sign, Sign::Changed(path) if path.starts_with(changed))
    }
}

/// Leaves the file's folder there and the file not. A link is removed, never followed.
fn clear(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::remove_file(path)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = fs::metadata(path).or_else(|_| fs::symlink_metadata(path)).ok()?;
    Some((metadata.len(), metadata.modified().ok()))
}
