//! Reads files, refusing those that could hang or flood a scan.

use std::io::{self, Read as _};
use std::path::Path;
use std::sync::Arc;

use super::overlay::Overlaid;
use super::{Encoding, FileKind, InputState, Machine, limits};
use crate::model::{Cause, Code, Origin, Source};

pub enum Read {
    Absent,
    Text(Arc<Source>),
    /// It is there, and census cannot say what is in it.
    Unreadable(Cause),
}

pub(super) fn is_absence(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidInput
    )
}

impl Machine {
    /// Reads a config file or script as Node does, and logs it as an input.
    pub fn read(&self, path: &Path) -> Read {
        self.read_as(path, Encoding::Utf8Lossy)
    }

    pub fn read_as(&self, path: &Path, encoding: Encoding) -> Read {
        self.logged(path, self.bytes(path).map(|bytes| encoding.decode(&bytes)))
    }

    pub(super) fn logged(&self, path: &Path, text: io::Result<String>) -> Read {
        match text {
            Ok(text) => {
                self.log(path, InputState::Read, None);
                Read::Text(Source::new(path, text))
            }
            Err(error) if is_absence(&error) => Read::Absent,
            Err(error) => Read::Unreadable(self.unreadable(path, &error)),
        }
    }

    /// A file's text where its absence proves nothing, such as a version file. Not logged.
    pub fn peek(&self, path: &Path) -> Option<String> {
        String::from_utf8(self.bytes(path).ok()?).ok()
    }

    /// A whole file, up to the size limit. Not logged.
    pub fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let stat = self.try_stat(path)?;
        let len = stat.len;
        let too_large =
            || io::Error::other(format!("it is larger than the limit of {} MiB", limits::FILE_BYTES >> 20));
        if len > limits::FILE_BYTES {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(usize::try_from(len).unwrap_or(0) + 1);
        let read = self.open_as(path, stat.kind)?.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if read as u64 > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
    }

    /// Opens an ordinary file of any size. Not logged.
    pub fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + Send>> {
        self.open_as(path, self.try_stat(path)?.kind)
    }

    fn open_as(&self, path: &Path, kind: FileKind) -> io::Result<Box<dyn io::Read + Send>> {
        match kind {
            FileKind::File => {}
            FileKind::Folder => return Err(io::Error::other("it is a folder")),
            FileKind::Special => return Err(io::Error::other("it is a FIFO, socket or device")),
        }
        if self.is_plain() {
            return Ok(Box::new(std::fs::File::open(path)?));
        }
        let real = self.resolve(path)?;
        Ok(match self.overlay.get(&real) {
            Some(Overlaid::File(file)) => Box::new(io::Cursor::new(file.bytes.clone())),
            _ => Box::new(std::fs::File::open(self.below_root(&real))?),
        })
    }

    /// Logs a file as skipped, and words the cause.
    pub fn unreadable(&self, path: &Path, error: &dyn std::fmt::Display) -> Cause {
        let error = error.to_string();
        let why = error.split(" (os error").next().unwrap_or_default();
        let mut letters = why.chars();
        let why: String = letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect();
        self.skip(path, &why);
        Cause::new(Code::FILE_UNREADABLE, format!("census cannot read it: {why}.")).at(Origin::file(path))
    }
}
