//! Resolves paths, and asks about them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::overlay::Overlaid;
use super::{Machine, Os, limits};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    /// A FIFO, socket or device.
    Special,
}

#[derive(Debug, Clone, Copy)]
pub struct Stat {
    pub kind: FileKind,
    pub len: u64,
    /// Permission bits. Where the system has none, every file counts as executable.
    pub mode: u32,
    pub owner: u32,
    pub modified: Option<SystemTime>,
}

impl Stat {
    pub fn is_executable(&self) -> bool {
        self.kind == FileKind::File && self.mode & 0o111 != 0
    }

    fn of(metadata: &fs::Metadata) -> Self {
        #[cfg(unix)]
        let (mode, owner) = {
            use std::os::unix::fs::MetadataExt;
            (metadata.mode() & 0o7777, metadata.uid())
        };
        #[cfg(not(unix))]
        let (mode, owner) = (0o755, 0);
        let kind = match (metadata.is_file(), metadata.is_dir()) {
            (true, _) => FileKind::File,
            (_, true) => FileKind::Folder,
            _ => FileKind::Special,
        };
        Self { kind, len: metadata.len(), mode, owner, modified: metadata.modified().ok() }
    }
}

/// Removes `.` and `..` by text alone, as JavaScript's `path.resolve` does.
pub fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(clean.pop()),
            other => clean.push(other),
        }
    }
    clean
}

impl Machine {
    /// The path with every symlink resolved. `None` when there is no such file.
    pub fn real(&self, path: &Path) -> Option<PathBuf> {
        self.resolve(path).ok()
    }

    /// The path with the symlinks resolved in the part of it that exists.
    pub fn partly_real(&self, path: &Path) -> Option<PathBuf> {
        let real =
            |part: &Path| Some(self.real(part)?.join(path.strip_prefix(part).ok()?).components().collect());
        path.ancestors().find_map(real)
    }

    /// Where census's own process finds this file, for a library that opens files by itself.
    pub fn on_disk(&self, path: &Path) -> Option<PathBuf> {
        Some(self.below_root(&self.real(path)?))
    }

    /// Follows symlinks.
    pub fn stat(&self, path: &Path) -> Option<Stat> {
        self.try_stat(path).ok()
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.stat(path).is_some()
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.stat(path).is_some_and(|stat| stat.kind == FileKind::File)
    }

    pub fn is_dir(&self, path: &Path) -> bool {
        self.stat(path).is_some_and(|stat| stat.kind == FileKind::Folder)
    }

    /// Whether the last part of the path is a symlink, dangling or not.
    pub fn is_symlink(&self, path: &Path) -> bool {
        let folder = path.parent().and_then(|parent| self.real(parent));
        folder
            .zip(path.file_name())
            .is_some_and(|(folder, name)| self.below_root(&folder.join(name)).is_symlink())
    }

    /// A folder's entries, in byte order of name. Empty when it is absent; an unreadable one is
    /// logged. Use [`Self::try_list`] where an unreadable folder must lower a label.
    pub fn list(&self, folder: &Path) -> Vec<PathBuf> {
        self.try_list(folder).unwrap_or_default()
    }

    pub fn try_list(&self, folder: &Path) -> Result<Vec<PathBuf>, crate::model::Cause> {
        match self.names_in(folder) {
            Ok(names) => Ok(names.into_iter().map(|name| folder.join(name)).collect()),
            Err(error) if super::read::is_absence(&error) => Ok(Vec::new()),
            Err(error) => Err(self.unreadable(folder, &error)),
        }
    }

    fn names_in(&self, folder: &Path) -> io::Result<BTreeSet<OsString>> {
        let real = self.resolve(folder)?;
        let mut names: BTreeSet<OsString> = self.overlay.names_in(&real).map(OsString::from).collect();
        match fs::read_dir(self.below_root(&real)) {
            Ok(entries) => names.extend(entries.flatten().map(|entry| entry.file_name())),
            Err(error) if names.is_empty() => return Err(error),
            Err(_) => {}
        }
        if !self.overlay.is_empty() {
            names.retain(|name| !matches!(self.overlay.get(&real.join(name)), Some(Overlaid::Removed)));
        }
        Ok(names)
    }

    pub(super) fn try_stat(&self, path: &Path) -> io::Result<Stat> {
        if self.is_plain() {
            return fs::metadata(path).map(|metadata| Stat::of(&metadata));
        }
        let real = self.resolve(path)?;
        let on_disk = || fs::metadata(self.below_root(&real)).map(|metadata| Stat::of(&metadata));
        let made_up = |kind, len, mode| Stat { kind, len, mode, owner: u32::MAX, modified: None };
        match self.overlay.get(&real) {
            Some(Overlaid::File(file)) => Ok(made_up(FileKind::File, file.bytes.len() as u64, file.mode)),
            Some(Overlaid::Folder) => on_disk().or(Ok(made_up(FileKind::Folder, 0, 0o755))),
            Some(Overlaid::Removed) => Err(io::ErrorKind::NotFound.into()),
            None => on_disk(),
        }
    }

    /// The kernel can resolve paths for us.
    pub(super) fn is_plain(&self) -> bool {
        self.root.is_none() && self.confined_to.is_none() && self.overlay.is_empty()
    }

    pub(super) fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let hidden = || io::Error::from(io::ErrorKind::NotFound);
        if self.hides(path) {
            return Err(hidden());
        }
        // Only the system knows what `..` after a file comes to, or how a name's case is spelt elsewhere.
        let is_simple = || {
            Os::HERE == Os::Linux
                && path.has_root()
                && !path.components().any(|part| part == Component::ParentDir)
        };
        let real = if self.root.is_none() && self.overlay.is_empty() && !is_simple() {
            dunce::canonicalize(path)?
        } else {
            self.walk(path)?
        };
        if self.hides(&real) { Err(hidden()) } else { Ok(real) }
    }

    /// Resolves one part at a time, so that an absolute symlink or a `..` cannot leave the root.
    fn walk(&self, path: &Path) -> io::Result<PathBuf> {
        let parts = |path: &Path| -> Vec<OsString> {
            let kept =
                path.components().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
            kept.rev().map(|part| part.as_os_str().to_owned()).collect()
        };
        let (mut pending, mut real, mut links) = (parts(path), self.top_of(path), 0);
        while let Some(part) = pending.pop() {
            if part == ".." {
                real.pop();
                continue;
            }
            real.push(part);
            match self.overlay.get(&real) {
                Some(Overlaid::Removed) => return Err(io::ErrorKind::NotFound.into()),
                Some(Overlaid::File(_) | Overlaid::Folder) => continue,
                None if !self.is_link(&real)? => continue,
                None => {}
            }
            links += 1;
            if links > limits::SYMLINKS {
                return Err(io::Error::other("too many levels of symbolic links"));
            }
            let target = fs::read_link(self.below_root(&real))?;
            real.pop();
            if target.has_root() {
                real = self.top_of(&target);
            }
            pending.extend(parts(&target));
        }
        Ok(real)
    }

    /// The root folder of the path's drive. Under `--root`, the root stands for every drive.
    fn top_of(&self, path: &Path) -> PathBuf {
        match dunce::simplified(path).components().next().filter(|_| self.root.is_none()) {
            Some(drive @ Component::Prefix(_)) => Path::new(&drive).join(std::path::MAIN_SEPARATOR_STR),
            Some(_) | None => PathBuf::from("/"),
        }
    }

    fn is_link(&self, path: &Path) -> io::Result<bool> {
        if self.folders.read().is_ok_and(|folders| folders.contains(path.as_os_str())) {
            return Ok(false);
        }
        let metadata = fs::symlink_metadata(self.below_root(path))?;
        if metadata.is_dir()
            && let Ok(mut folders) = self.folders.write()
        {
            folders.insert(path.into());
        }
        Ok(metadata.is_symlink())
    }

    pub(super) fn below_root(&self, real: &Path) -> PathBuf {
        match &self.root {
            Some(root) => root.join(real.strip_prefix("/").unwrap_or(real)),
            None => real.to_owned(),
        }
    }
}
