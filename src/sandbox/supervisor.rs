//! census's own process inside the sandbox. It starts the job and reports what cannot be seen from
//! outside: whether it started, whether a signal ended it, and whether it reached for the network.
//! It also keeps a hook's variables, such as `LD_PRELOAD`, away from the sandbox program.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use serde::{Deserialize, Serialize};

use crate::hosts::protocol::End;
use crate::process::{Job, end_of};

/// The first argument that selects this mode. The second is the folder that holds the order.
pub const ARGUMENT: &str = "--supervise-probe";
pub const ORDER: &str = "order.json";
pub const REPORT: &str = "report.json";
/// How long to wait for what a job wrote just before it ended.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub argv: Vec<OsString>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    pub timeout: Duration,
    pub until_output_closes: bool,
    /// The job has its own namespaces, so the kernel's network counters are its alone.
    pub isolated: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    #[serde(with = "EndDef")]
    pub end: End,
    pub elapsed: Duration,
    pub wanted_network: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "End")]
enum EndDef {
    Exited(i32),
    Signalled,
    TimedOut,
    NotStarted(String),
}

/// Does the supervisor's job if this process was started as one.
pub fn run_if_asked() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let folder = args.next().filter(|first| first == ARGUMENT).and_then(|_| args.next())?;
    Some(match supervise(Path::new(&folder)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("census: {error}");
            ExitCode::from(2)
        }
    })
}

fn supervise(folder: &Path) -> io::Result<()> {
    let order: Order = serde_json::from_slice(&fs::read(folder.join(ORDER))?)?;
    let job = Job { env: order.env, ..Job::new(order.argv, order.cwd, order.timeout) };
    let started = Instant::now();
    let (open_pipe, pipes) = mpsc::channel::<()>();
    let pipes_close_within = |limit| pipes.recv_timeout(limit) == Err(RecvTimeoutError::Disconnected);
    lead_group()?;
    let mut end =
        match job.command().and_then(|mut it| it.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()) {
            Err(error) => End::NotStarted(error.to_string()),
            Ok(mut child) => {
                relay(child.stdout.take(), io::stdout(), open_pipe.clone());
                relay(child.stderr.take(), io::stderr(), open_pipe.clone());
                let (sender, ended) = mpsc::channel();
                thread::spawn(move || sender.send(end_of(child.wait())));
                ended.recv_timeout(job.timeout).unwrap_or(End::TimedOut)
            }
        };
    drop(open_pipe);
    if order.until_output_closes && !pipes_close_within(job.timeout.saturating_sub(started.elapsed())) {
        end = End::TimedOut;
    }
    let elapsed = started.elapsed();
    // What the job's children would write from now on is no part of its answer.
    stop_group();
    pipes_close_within(LAST_OUTPUT);
    let report = Report { end, elapsed, wanted_network: order.isolated && had_failed_connections() };
    fs::write(folder.join(REPORT), serde_json::to_vec(&report)?)
}

/// The supervisor shares a group with the job alone, and outlives a `kill 0` from either.
#[cfg(unix)]
fn lead_group() -> io::Result<()> {
    if rustix::process::getpgrp() != rustix::process::getpid() {
        rustix::process::setpgid(None, None)?;
    }
    signal_hook::flag::register(signal_hook::consts::SIGTERM, std::sync::Arc::default()).map(drop)
}

#[cfg(unix)]
fn stop_group() {
    // What survives is killed with the group, or with the namespace, when the supervisor ends.
    let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TERM);
}

#[cfg(not(unix))]
fn lead_group() -> io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
fn stop_group() {}

/// `open` is dropped when no process holds the pipe any more.
fn relay(from: Option<impl Read + Send + 'static>, mut to: impl Write + Send + 'static, open: Sender<()>) {
    let Some(mut from) = from else { return };
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match from.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(count @ 1..) if to.write_all(&buffer[..count]).and_then(|()| to.flush()).is_ok() => {}
                Ok(_) | Err(_) => break,
            }
        }
        drop(open);
    });
}

/// A fresh network namespace counts each packet that had no route, and each closed port.
fn had_failed_connections() -> bool {
    let read = |name| fs::read_to_string(Path::new("/proc/net").join(name)).unwrap_or_default();
    let (v4, v6) = (read("snmp"), read("snmp6"));
    let rows: Vec<&str> = v4.lines().collect();
    let v4 = rows.chunks_exact(2).flat_map(|pair| pair[0].split(' ').zip(pair[1].split(' ')));
    let v6 = v6.lines().filter_map(|line| line.split_once(char::is_whitespace));
    let failures = ["OutNoRoutes", "AttemptFails", "NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts"];
    v4.chain(v6).any(|(name, count)| failures.contains(&name) && count.trim() != "0")
}
