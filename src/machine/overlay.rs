//! Edits that exist only in memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Files to add, replace or hide, by their real path.
#[derive(Debug, Clone, Default)]
pub struct Overlay {
    files: BTreeMap<PathBuf, Option<OverlayFile>>,
}

#[derive(Debug, Clone)]
pub(super) struct OverlayFile {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

pub(super) enum Overlaid<'a> {
    File(&'a OverlayFile),
    /// A folder that an added file lies in.
    Folder,
    Removed,
}

impl Overlay {
    pub fn write(&mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>, mode: u32) {
        self.files.insert(path.into(), Some(OverlayFile { bytes: bytes.into(), mode }));
    }

    pub fn remove(&mut self, path: impl Into<PathBuf>) {
        self.files.insert(path.into(), None);
    }

    /// With the changes of an earlier overlay beneath its own.
    pub(super) fn over(self, earlier: &Self) -> Self {
        Self { files: earlier.files.clone().into_iter().chain(self.files).collect() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn get(&self, path: &Path) -> Option<Overlaid<'_>> {
        match self.files.get(path) {
            Some(Some(file)) => Some(Overlaid::File(file)),
            Some(None) => Some(Overlaid::Removed),
            None => self.names_in(path).next().map(|_| Overlaid::Folder),
        }
    }

    /// The names that added files put directly into `folder`.
    pub(super) fn names_in(&self, folder: &Path) -> impl Iterator<Item = &std::ffi::OsStr> {
        let added = self.files.iter().filter(|(_, file)| file.is_some());
        added.filter_map(move |(path, _)| path.strip_prefix(folder).ok()?.iter().next())
    }
}
