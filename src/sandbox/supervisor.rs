//! census's own process inside a sandbox. It runs one job after another, and reports what cannot be
//! seen from outside: whether a job started, whether a signal ended it, and what it reached for.
//! It also keeps a hook's variables, such as `LD_PRELOAD`, away from the sandbox program.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::tripwires::Tripwires;
use crate::hosts::protocol::{End, Finished};
use crate::process::resident::{Resident, read_message, write_messages};
use crate::process::{self, Job, Ran, check_interrupt};

/// The first argument that selects this mode.
const ARGUMENT: &str = "--supervise-probe";
/// The supervisor keeps the job's deadline. This is for a sandbox that hangs.
const ALLOWANCE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone)]
pub struct Observed {
    pub finished: Finished,
    /// `finished` holds only the start of its output.
    pub truncated: bool,
    /// It tried to connect to something that the sandbox does not have. Known under bubblewrap only.
    pub wanted_network: bool,
    /// The numbers of the tripwires that it touched.
    pub tripped: Vec<usize>,
}

/// The job's two streams follow it.
#[derive(Serialize, Deserialize)]
struct Report {
    end: End,
    elapsed: Duration,
    truncated: bool,
    wanted_network: bool,
    tripped: Vec<usize>,
}

/// A running supervisor, from outside. After an error it is of no more use.
pub struct Supervisor(Resident);

impl Supervisor {
    /// It has `tripwires`, if only none, where it has namespaces of its own.
    pub fn command(census: &Path, tripwires: Option<usize>) -> [OsString; 3] {
        [
            census.into(),
            ARGUMENT.into(),
            tripwires.map_or("shared".to_owned(), |count| count.to_string()).into(),
        ]
    }

    /// `argv` ends in [`Self::command`]. Returns once the sandbox stands.
    pub fn start(argv: Vec<OsString>, cwd: &Path) -> Result<Self> {
        let started = Resident::start(Job::new(argv, cwd, ALLOWANCE)).map(Self).map_err(failure)?;
        started.hear(ALLOWANCE).map(|_| started)
    }

    pub fn run(&mut self, job: &Job) -> Result<Observed> {
        self.0.tell(&[&serde_json::to_vec(job)?, &job.stdin]);
        let Report { end, elapsed, truncated, wanted_network, tripped } =
            serde_json::from_slice(&self.hear(job.timeout.saturating_add(ALLOWANCE))?)?;
        let finished =
            Finished { end, elapsed, stdout: self.hear(ALLOWANCE)?, stderr: self.hear(ALLOWANCE)? };
        Ok(Observed { finished, truncated, wanted_network, tripped })
    }

    fn hear(&self, limit: Duration) -> Result<Vec<u8>> {
        let message = self.0.hear(limit);
        check_interrupt()?;
        message.map_err(failure)
    }
}

fn failure(why: String) -> anyhow::Error {
    anyhow!("the sandbox failed: {why}")
}

/// Does the supervisor's job if this process was started as one.
pub fn run_if_asked() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let mode = args.next().filter(|first| first == ARGUMENT).and_then(|_| args.next())?;
    Some(match serve(mode.to_str().and_then(|count| count.parse().ok())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("census: {error}");
            ExitCode::from(2)
        }
    })
}

fn serve(tripwires: Option<usize>) -> Result<()> {
    let isolated = tripwires.is_some();
    let (mut orders, mut reports) = (io::stdin().lock(), io::stdout().lock());
    if isolated {
        namespace::claim()?;
    }
    let tripwires = Tripwires::lay(tripwires.unwrap_or(0))?;
    write_messages(&mut reports, &[b"ready"])?;
    let mut failures = 0;
    while let Ok(order) = read_message(&mut orders) {
        let job = Job { stdin: read_message(&mut orders)?, ..serde_json::from_slice(&order)? };
        let Ran { finished: Finished { end, elapsed, stdout, stderr }, truncated } = process::run(&job)?;
        let earlier_failures = failures;
        if isolated {
            namespace::end_others();
            failures = failed_connections();
        }
        let report = Report {
            end,
            elapsed,
            truncated,
            wanted_network: failures > earlier_failures,
            tripped: tripwires.tripped(),
        };
        write_messages(&mut reports, &[&serde_json::to_vec(&report)?, &stdout, &stderr])?;
    }
    Ok(())
}

#[cfg(target_os = "linux")]
mod namespace {
    use rustix::process::{
        DumpableBehavior, Pid, Signal, getpid, getppid, kill_process_group, set_dumpable_behavior,
    };

    /// Makes sure that the processes in sight are the sandbox's own, and keeps jobs from opening
    /// the supervisor's memory and streams.
    pub fn claim() -> anyhow::Result<()> {
        let is_first = getpid().as_raw_nonzero().get() == 2 && getppid() == Some(Pid::INIT);
        anyhow::ensure!(is_first, "the sandbox has no process namespace of its own");
        Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
    }

    /// Ends what a job left outside its group. To `kill`, group 1 is all but init and the caller.
    pub fn end_others() {
        // The usual failure is that there is none.
        let _ = kill_process_group(Pid::INIT, Signal::KILL);
    }
}

#[cfg(not(target_os = "linux"))]
mod namespace {
    pub fn claim() -> anyhow::Result<()> {
        anyhow::bail!("this system has no namespaces")
    }

    pub fn end_others() {}
}

/// A network namespace counts each packet that had no route, and each closed port.
fn failed_connections() -> u64 {
    let read = |name| fs::read_to_string(Path::new("/proc/net").join(name)).unwrap_or_default();
    let (v4, v6) = (read("snmp"), read("snmp6"));
    let rows: Vec<&str> = v4.lines().collect();
    let v4 = rows.chunks_exact(2).flat_map(|pair| pair[0].split(' ').zip(pair[1].split(' ')));
    let v6 = v6.lines().filter_map(|line| line.split_once(char::is_whitespace));
    let failures = ["OutNoRoutes", "AttemptFails", "NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts"];
    let counts = v4.chain(v6).filter(|(name, _)| failures.contains(name));
    counts.filter_map(|(_, count)| count.trim().parse::<u64>().ok()).sum()
}
