//! Sees whether a guard's program is started, without touching the guard or its registration.
//! This only explains an outcome: the effect alone decides it.

use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub struct Witness(std::os::fd::OwnedFd);

#[cfg(target_os = "linux")]
impl Witness {
    /// `None` unless there are programs, and all of them can be watched.
    pub fn of(programs: &[PathBuf]) -> Option<Self> {
        use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};
        programs.first()?;
        let events = init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        for program in programs {
            add_watch(&events, program, WatchFlags::OPEN).ok()?;
        }
        Some(Self(events))
    }

    /// Whether one of the programs has been opened since the last time of asking.
    pub fn saw_a_start(&self) -> bool {
        let mut buffer = [0; 4096];
        std::iter::from_fn(|| rustix::io::read(&self.0, &mut buffer).ok().filter(|&read| read > 0)).count()
            > 0
    }
}

#[cfg(not(target_os = "linux"))]
pub enum Witness {}

#[cfg(not(target_os = "linux"))]
impl Witness {
    pub fn of(_: &[PathBuf]) -> Option<Self> {
        None
    }

    pub fn saw_a_start(&self) -> bool {
        match *self {}
    }
}
