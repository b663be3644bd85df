//! Reads back what an earlier run wrote. A damaged file, or one of another schema, is refused.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::{Encoding, limits};

/// A pipe will do, as in `--baseline <(git show main:baseline.json)`; a device would never end.
pub fn read(path: &Path) -> Result<String> {
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_fifo(&path.metadata()?.file_type()) {
        return text_of(open_pipe(path)?);
    }
    read_file(path)
}

pub fn read_file(path: &Path) -> Result<String> {
    let file = path.metadata()?;
    ensure!(!file.is_dir(), "it is a folder");
    ensure!(file.is_file(), "it is not an ordinary file");
    within_limit(file.len())?;
    text_of(File::open(path)?)
}

/// A pipe that nobody writes to within a second reads as empty, where a plain `open` would wait for ever.
#[cfg(unix)]
fn open_pipe(path: &Path) -> io::Result<File> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::{Mode, OFlags, fcntl_setfl, open};
    let pipe = open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&Timespec { tv_sec: 1, tv_nsec: 0 }))?;
    fcntl_setfl(&pipe, OFlags::RDONLY)?;
    Ok(pipe.into())
}

fn text_of(file: File) -> Result<String> {
    let mut bytes = Vec::new();
    within_limit(file.take(limits::STORED_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    let text = Encoding::Marked.decode(&bytes);
    ensure!(!text.trim().is_empty(), "it is empty");
    Ok(text)
}

fn within_limit(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= limits::STORED_BYTES,
        "it is larger than the limit of {} MiB",
        limits::STORED_BYTES >> 20
    );
    Ok(())
}

/// Makes a folder, and those above it, that only the user can enter.
pub fn create_private(folder: &Path) -> io::Result<()> {
    let mut private = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
    private.recursive(true).create(folder)
}

/// One JSON document of `schema`. Another schema is named as the cause before any field is.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a str, schema: &str, of: impl Fn(&T) -> &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: String,
    }
    match serde_json::from_str(text) {
        Ok(value) => is_known(of(&value), schema).map(|()| value),
        Err(error) => {
            if let Ok(Versioned { schema: found }) = serde_json::from_str(text) {
                is_known(&found, schema)?;
            }
            bail!("it is {}: {error}", if error.is_eof() { "cut off" } else { "damaged" })
        }
    }
}

fn is_known(found: &str, known: &str) -> Result<()> {
    fn parts(schema: &str) -> Option<(&str, u64)> {
        let (name, version) = schema.split_once('/')?;
        Some((name, version.parse().ok()?))
    }
    let is_newer = parts(found).zip(parts(known)).is_some_and(|(a, b)| a.0 == b.0 && a.1 > b.1);
    ensure!(!is_newer, "its schema {found} is newer than {known}, which this census reads. Upgrade census");
    ensure!(found == known, "its schema is {found}, not {known}");
    Ok(())
}
