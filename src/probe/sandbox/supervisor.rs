//! census's own process inside the sandbox. It starts the job and reports what cannot be seen from
//! outside: whether it started, whether a signal ended it, and whether it reached for the network.
//! It also keeps a hook's variables, such as `LD_PRELOAD`, away from the sandbox program.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use serde::{Deserialize, Serialize};

use crate::hosts::wire::End;
use crate::probe::process::{Job, end_of};

/// The first argument that selects this mode. The second is the folder that holds the order.
pub const ARGUMENT: &str = "--supervise-probe";
pub const ORDER: &str = "order.json";
pub const REPORT: &str = "report.json";
/// How long the children of a job that has ended may go on writing to its output.
const LATE_OUTPUT: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub argv: Vec<OsString>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    pub timeout: Duration,
    /// The job has its own namespaces, so the kernel's network counters are its alone.
    pub isolated: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    #[serde(with = "EndDef")]
    pub end: End,
    pub elapsed: Duration,
    pub output_held: bool,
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
    let (open_pipe, pipes_closed) = mpsc::channel::<()>();
    let end = match start(&job, order.isolated) {
        Err(error) => End::NotStarted(error.to_string()),
        Ok(mut child) => {
            relay(child.stdout.take(), io::stdout(), open_pipe.clone());
            relay(child.stderr.take(), io::stderr(), open_pipe.clone());
            let (sender, ended) = mpsc::channel();
            thread::spawn(move || sender.send(end_of(child.wait())));
            ended.recv_timeout(job.timeout).unwrap_or(End::TimedOut)
        }
    };
    let elapsed = started.elapsed();
    drop(open_pipe);
    let output_held =
        end != End::TimedOut && pipes_closed.recv_timeout(LATE_OUTPUT) == Err(RecvTimeoutError::Timeout);
    let report =
        Report { end, elapsed, output_held, wanted_network: order.isolated && had_failed_connections() };
    fs::write(folder.join(REPORT), serde_json::to_vec(&report)?)
}

fn start(job: &Job, isolated: bool) -> io::Result<Child> {
    let mut command = job.command()?;
    // `kill 0` must not reach the supervisor. Without a namespace, the group is what ends the job.
    #[cfg(unix)]
    if isolated {
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
    }
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

/// `open` is dropped when no process holds the pipe any more.
fn relay(from: Option<impl Read + Send + 'static>, mut to: impl Write + Send + 'static, open: Sender<()>) {
    let Some(mut from) = from else { return };
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if to.write_all(&buffer[..count]).and_then(|()| to.flush()).is_err() {
                break;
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
