//! The one way that census writes a file: beside its place first, and then into it in one step.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::process::{check_interrupt, watch_interrupts};

const PREFIX: &str = ".census-";
const SUFFIX: &str = ".partial";

/// A file's new content, not yet in its place. Dropping it leaves nothing behind.
pub struct Staged {
    file: NamedTempFile,
    target: PathBuf,
}

impl Staged {
    /// An empty file that takes the mode and owner of the one that it is to replace. It waits in the
    /// nearest folder that exists, so that a failure leaves no new folder either.
    pub fn new(target: &Path) -> io::Result<Self> {
        // Ctrl-C must unwind from here on, or it would strand the file.
        watch_interrupts();
        let target = std::path::absolute(target)?;
        let folder = target.ancestors().skip(1).find(|it| it.is_dir()).ok_or(ErrorKind::NotFound)?;
        sweep(folder);
        let present = fs::metadata(&target).ok();
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        if present.is_none() {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let file = builder.prefix(PREFIX).suffix(SUFFIX).tempfile_in(folder).map_err(|it| it.kind())?;
        // Where the file system has no locks, nothing is swept either.
        drop(file.as_file().lock());
        if let Some(present) = present {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, and only root has the need.
                drop(fchown(file.as_file(), Some(present.uid()), Some(present.gid())));
            }
            file.as_file().set_permissions(present.permissions())?;
        }
        Ok(Self { file, target })
    }

    /// With all of its content on disk.
    pub fn holding(target: &Path, text: &str) -> io::Result<Self> {
        let mut staged = Self::new(target)?;
        staged.write_all(text.as_bytes())?;
        staged.sync()?;
        Ok(staged)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.as_file().sync_all()
    }

    pub fn commit(self) -> io::Result<()> {
        self.file.persist(&self.target).map(drop).map_err(|failure| failure.error)
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        check_interrupt().map_err(io::Error::other)?;
        self.file.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Removes what a killed census left. A living one locks its file before it writes to it.
fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_abandoned =
            entry.file_name().to_str().is_some_and(|it| it.starts_with(PREFIX) && it.ends_with(SUFFIX))
                && entry.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
                && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok());
        if is_abandoned {
            drop(fs::remove_file(entry.path()));
        }
    }
}

/// Writes where the user asked. A link is written through. What cannot be replaced is written into:
/// a device, a pipe, a mounted file, or a file in a folder that is not the user's.
pub fn write_output(path: &Path, text: &str) -> io::Result<()> {
    let is_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|it| path.starts_with(it));
    if is_stream || (path.symlink_metadata().is_ok() && !path.is_file()) {
        return fs::write(path, text);
    }
    let target = if path.is_file() {
        // A rename would pass over a file's being read-only.
        File::options().write(true).open(path)?;
        dunce::canonicalize(path)?
    } else {
        path.to_owned()
    };
    match Staged::holding(&target, text).and_then(Staged::commit) {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy
            ) =>
        {
            fs::write(path, text)
        }
        written => written,
    }
}

/// Does nothing on a system without such permissions.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    return fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    {
        let _ = (path, mode);
        Ok(())
    }
}
