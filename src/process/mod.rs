//! Starts one process in a group of its own, and leaves nothing of that group behind.

#[cfg_attr(windows, path = "job_object.rs")]
mod group;
mod interrupt;
pub mod resident;
pub mod strays;
mod streams;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use group::Group;
pub use group::watch_interrupts;
use interrupt::Stop;
pub use interrupt::{Interrupted, check_interrupt};
use serde::{Deserialize, Serialize};

use crate::model::Streams;

/// How much of each output stream is kept.
const OUTPUT_CAP: usize = 16 << 20;
/// A process that has written this much is not going to stop.
const FLOOD: usize = 256 << 20;
/// A pipe or socket takes this much before anyone reads.
const FITS_UNREAD: usize = 4 << 10;
/// How long to wait for a pipe that a process outside the group still holds open.
const LINGER: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub argv: Vec<OsString>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    /// In a workspace: variables of the plan that this job does not get.
    pub unset: BTreeSet<String>,
    /// `env` adds to census's own environment instead of replacing it.
    pub inherit_env: bool,
    #[serde(skip)]
    pub stdin: Vec<u8>,
    pub streams: Streams,
    pub timeout: Duration,
    /// The job lasts until nothing holds its output open, not just until it exits.
    pub until_output_closes: bool,
}

impl Job {
    /// A job with no input and an empty environment.
    pub fn new(
        argv: impl IntoIterator<Item = impl Into<OsString>>,
        cwd: impl Into<PathBuf>,
        timeout: Duration,
    ) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            cwd: cwd.into(),
            env: BTreeMap::new(),
            unset: BTreeSet::new(),
            inherit_env: false,
            stdin: Vec::new(),
            streams: Streams::Pipes,
            timeout,
            until_output_closes: false,
        }
    }

    fn command(&self) -> io::Result<Command> {
        let (program, args) = self.argv.split_first().ok_or(io::Error::other("the command is empty"))?;
        let mut command = Command::new(program);
        if !self.inherit_env {
            command.env_clear();
        }
        command.args(args).current_dir(&self.cwd).envs(&self.env);
        Ok(command)
    }
}

#[derive(Debug, Clone)]
pub struct Ran {
    pub finished: Finished,
    /// It wrote more than is kept, so `finished` holds only the start of its output.
    pub truncated: bool,
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub elapsed: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    Signalled,
    /// Still running at the deadline.
    TimedOut,
    /// The program could not be started at all.
    NotStarted(String),
}

enum Event {
    Wrote(Stream, Vec<u8>),
    Ended(End),
}

#[derive(Clone, Copy)]
enum Stream {
    Out,
    Err,
}

/// Runs the job to its end or its deadline, then kills whatever is left of its process group.
pub fn run(job: &Job) -> Result<Ran, Interrupted> {
    watch_interrupts();
    check_interrupt()?;
    let started = Instant::now();
    let mut output = Output::default();
    let (end, elapsed) = match start(job) {
        Err(error) => (End::NotStarted(error.to_string()), started.elapsed()),
        Ok((group, events)) => {
            let ended = (output.collect(&events, job), started.elapsed());
            drop(group);
            output.drain(&events);
            ended
        }
    };
    check_interrupt()?;
    let Output { stdout, stderr, written } = output;
    let truncated = written > stdout.len() + stderr.len();
    Ok(Ran { finished: Finished { end, stdout, stderr, elapsed }, truncated })
}

fn end_of(status: io::Result<ExitStatus>) -> End {
    status.ok().and_then(|status| status.code()).map_or(End::Signalled, End::Exited)
}

/// The threads are detached, because a process that left the group can keep a pipe open for ever.
fn start(job: &Job) -> io::Result<(Group, Receiver<Event>)> {
    let mut command = job.command()?;
    let (mut input, stdout, stderr) = streams::attach(&mut command, job.streams)?;
    let (group, mut child) = Group::spawn(&mut command, Stop::Kill)?;
    // It holds the child's ends of the streams.
    drop(command);
    let (sender, events) = mpsc::sync_channel(16);
    // A hook is free to exit without reading its input.
    if job.stdin.len() <= FITS_UNREAD {
        drop(input.write_all(&job.stdin));
    } else {
        let bytes = job.stdin.clone();
        thread::Builder::new().spawn(move || drop(input.write_all(&bytes)))?;
    }
    forward(stdout, Stream::Out, sender.clone())?;
    forward(stderr, Stream::Err, sender.clone())?;
    thread::Builder::new().spawn(move || drop(sender.send(Event::Ended(end_of(child.wait())))))?;
    Ok((group, events))
}

fn forward(mut pipe: impl Read + Send + 'static, stream: Stream, to: SyncSender<Event>) -> io::Result<()> {
    let pump = move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return,
                Ok(count) if to.send(Event::Wrote(stream, buffer[..count].to_vec())).is_err() => return,
                Ok(_) => {}
            }
        }
    };
    thread::Builder::new().spawn(pump).map(drop)
}

#[derive(Default)]
struct Output {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    written: usize,
}

impl Output {
    fn collect(&mut self, events: &Receiver<Event>, job: &Job) -> End {
        let (started, mut ended) = (Instant::now(), End::Signalled);
        while self.written < FLOOD {
            match next(events, started, job.timeout) {
                Ok(Event::Wrote(stream, bytes)) => self.keep(stream, &bytes),
                Ok(Event::Ended(end)) if job.until_output_closes => ended = end,
                Ok(Event::Ended(end)) => return end,
                Err(RecvTimeoutError::Disconnected) => return ended,
                Err(RecvTimeoutError::Timeout) => return End::TimedOut,
            }
        }
        End::Signalled
    }

    /// Returns as soon as both pipes are closed and the process is reaped.
    fn drain(&mut self, events: &Receiver<Event>) {
        let started = Instant::now();
        while let Ok(event) = next(events, started, LINGER) {
            if let Event::Wrote(stream, bytes) = event {
                self.keep(stream, &bytes);
            }
        }
    }

    fn keep(&mut self, stream: Stream, bytes: &[u8]) {
        let kept = match stream {
            Stream::Out => &mut self.stdout,
            Stream::Err => &mut self.stderr,
        };
        kept.extend_from_slice(&bytes[..bytes.len().min(OUTPUT_CAP - kept.len())]);
        self.written += bytes.len();
    }
}

fn next(events: &Receiver<Event>, started: Instant, limit: Duration) -> Result<Event, RecvTimeoutError> {
    events.recv_timeout(limit.checked_sub(started.elapsed()).ok_or(RecvTimeoutError::Timeout)?)
}
