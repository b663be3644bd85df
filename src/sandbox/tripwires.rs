//! Sees a program enter a folder that the view lacks.
//!
//! No event reports the search for a file that is not there. But following a symlink sets its access
//! time. So the folder is a link that leads, through one on the sandbox's own tmpfs, to an empty folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

pub const FOLDER: &str = "/run/census/withheld";
/// Every way in passes this link, so that one look tells whether any was taken.
const GATE: &str = "gate";

/// Where the folder with this number points.
pub fn path(number: usize) -> PathBuf {
    Path::new(FOLDER).join(GATE).join(number.to_string())
}

/// Inside the sandbox.
pub struct Tripwires(Vec<PathBuf>);

impl Tripwires {
    pub fn lay(count: usize) -> io::Result<Self> {
        let folder = Path::new(FOLDER);
        let wires: Vec<PathBuf> = (0..count).map(|number| folder.join(number.to_string())).collect();
        for wire in &wires {
            fs::create_dir(wire.with_extension("empty"))?;
            super::workspace::symlink(&wire.with_extension("empty"), wire)?;
            reset(wire);
        }
        if count > 0 {
            super::workspace::symlink(folder, &folder.join(GATE))?;
            reset(&folder.join(GATE));
        }
        Ok(Self(wires))
    }

    /// The numbers of those that were followed since the last time of asking.
    pub fn tripped(&self) -> Vec<usize> {
        if self.0.is_empty() || !was_followed(&Path::new(FOLDER).join(GATE)) {
            return Vec::new();
        }
        (0..self.0.len()).filter(|number| was_followed(&self.0[*number])).collect()
    }
}

fn was_followed(link: &Path) -> bool {
    let accessed = link.symlink_metadata().and_then(|link| link.accessed());
    let followed = !accessed.is_ok_and(|at| at == std::time::UNIX_EPOCH);
    if followed {
        reset(link);
    }
    followed
}

/// If this fails, the link counts as followed.
#[cfg(unix)]
fn reset(link: &Path) {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
    let epoch = Timespec { tv_sec: 0, tv_nsec: 0 };
    let times = Timestamps { last_access: epoch, last_modification: epoch };
    let _ = utimensat(CWD, link, &times, AtFlags::SYMLINK_NOFOLLOW);
}

#[cfg(not(unix))]
fn reset(_: &Path) {}
