//! On Windows a job object does a process group's work.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command};

use win32job::{ExtendedLimitInfo, Job};

use super::interrupt::Stop;

/// A running process and its descendants. Dropping it stops them, and so does census's own end.
pub struct Group {
    _job: Job,
}

impl Group {
    pub fn spawn(command: &mut Command, _: Stop) -> io::Result<(Self, Child)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let mut child = command.spawn()?;
        // One that has already ended cannot join.
        if let Err(error) = job.assign_process(child.as_raw_handle() as isize)
            && child.try_wait()?.is_none()
        {
            child.kill()?;
            return Err(error.into());
        }
        Ok((Self { _job: job }, child))
    }
}

/// Ctrl-C ends census, which closes every job.
pub fn watch_interrupts() {}
