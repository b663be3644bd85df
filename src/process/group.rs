//! Process groups, and Ctrl-C, which the terminal no longer delivers to them.

use std::collections::BTreeMap;
use std::io;
use std::process::{Child, Command};
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::interrupt::{INTERRUPTED, Stop, check_interrupt};

static RUNNING: Mutex<BTreeMap<u32, Stop>> = Mutex::new(BTreeMap::new());

/// A running process and its descendants. Dropping it stops them.
pub struct Group(u32, Stop);

impl Group {
    pub fn spawn(command: &mut Command, how: Stop) -> io::Result<(Self, Child)> {
        std::os::unix::process::CommandExt::process_group(command, 0);
        let child = command.spawn()?;
        running().insert(child.id(), how);
        // The signal may have come before the group was on the list.
        if check_interrupt().is_err() {
            stop(child.id(), how);
        }
        Ok((Self(child.id(), how), child))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        stop(self.0, self.1);
        running().remove(&self.0);
    }
}

fn running() -> MutexGuard<'static, BTreeMap<u32, Stop>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on a signal to stop kills every group and lets census unwind. A second one ends census.
pub fn watch_interrupts() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    static WATCHING: std::sync::Once = std::sync::Once::new();
    WATCHING.call_once(|| {
        let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]) else { return };
        std::thread::spawn(move || {
            for signal in signals.forever() {
                let again = INTERRUPTED.swap(true, Ordering::SeqCst);
                running().iter().for_each(|(leader, how)| stop(*leader, *how));
                if again {
                    std::process::exit(128 + signal);
                }
            }
        });
    });
}

fn stop(leader: u32, how: Stop) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(pid) = i32::try_from(leader).ok().and_then(Pid::from_raw) {
        let signal = match how {
            Stop::Kill => Signal::KILL,
            Stop::Ask => Signal::TERM,
        };
        // The usual failure is that the group is already empty.
        let _ = kill_process_group(pid, signal);
    }
}
