//! The files of a view: a bounded copy, with the large folders lent from the real disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::conceal::Lack;
use super::secrets::Secrets;
use crate::machine::{limits, normalize};

/// A folder up to this size is copied whole.
const SMALL_FOLDER: Size = Size { entries: 150, bytes: 2 << 20 };
/// What opening one folder may cost, however large it is.
const BUDGET: Size = Size { entries: 600, bytes: 12 << 20 };
const LARGE_FILE: u64 = 8 << 20;
/// Each mount slows every start of the sandbox.
const LENT_FILES: usize = 32;

/// These are opened whatever their size, so that git can write.
const ALWAYS_OPENED: [&str; 3] = [".git", ".git/refs", ".git/objects"];

#[derive(Debug, Clone, Copy)]
pub struct Size {
    entries: u64,
    bytes: u64,
}

impl Size {
    fn minus(self, other: Self) -> Option<Self> {
        Some(Self {
            entries: self.entries.checked_sub(other.entries)?,
            bytes: self.bytes.checked_sub(other.bytes)?,
        })
    }
}

/// Where the files at and below a path come from, unless a deeper entry says otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Copy,
    /// The real files, read-only.
    System,
    /// The real files of a writable root. Writes vanish where there are overlays, and fail elsewhere.
    Lent,
}

pub struct Tree {
    /// The view's `/`.
    pub root: PathBuf,
    pub sources: BTreeMap<PathBuf, Source>,
    pub secrets: Secrets,
    /// The files that have a stand-in.
    pub withheld: BTreeMap<PathBuf, Lack>,
    /// The folders that have a tripwire, by its number.
    pub fenced: Vec<PathBuf>,
    /// The copied symlinks, and where each points.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Each real git object store, and where the view shows it.
    pub object_stores: Vec<(PathBuf, PathBuf)>,
    /// Files of very wide folders that could be neither copied nor lent.
    pub left_out: Vec<PathBuf>,
    /// Absolute symlinks are to point into the copy, because it is not mounted at `/`.
    relocated: bool,
    opened: BTreeSet<PathBuf>,
    budget: Size,
    lent_files: usize,
}

impl Tree {
    pub fn new(root: PathBuf, secrets: Secrets, relocated: bool) -> io::Result<Self> {
        fs::create_dir_all(&root)?;
        Ok(Self {
            root,
            sources: BTreeMap::from([(PathBuf::from("/"), Source::Copy)]),
            secrets,
            withheld: BTreeMap::new(),
            fenced: Vec::new(),
            links: Vec::new(),
            object_stores: Vec::new(),
            left_out: Vec::new(),
            relocated,
            opened: BTreeSet::new(),
            budget: BUDGET,
            lent_files: 0,
        })
    }

    /// Where the copy keeps `path`, which must be resolved.
    pub fn stored(&self, path: &Path) -> PathBuf {
        let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
        names.fold(self.root.clone(), |stored, name| stored.join(name))
    }

    pub fn source_of(&self, path: &Path) -> Source {
        path.ancestors().find_map(|folder| self.sources.get(folder).copied()).unwrap_or(Source::Copy)
    }

    /// Whether the view shows this real path, or has settled that it will not.
    pub fn has(&self, path: &Path) -> bool {
        let is_opened = |path: &Path| self.opened.contains(path);
        self.source_of(path) != Source::Copy || is_opened(path) || path.parent().is_some_and(is_opened)
    }

    /// Where census finds what the view shows at `path`, which must be resolved.
    pub fn on_disk(&self, path: &Path) -> PathBuf {
        if self.source_of(path) == Source::Copy || self.secrets.is_private(path) {
            self.stored(path)
        } else {
            path.to_owned()
        }
    }

    /// Follows symlinks as a program in the view would, so that none leads census to a real file.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let (mut rest, mut resolved, mut links) = (path.to_owned(), PathBuf::new(), 0);
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { return Ok(resolved) };
            resolved = normalize(&resolved.join(part));
            rest = parts.as_path().to_owned();
            let Ok(target) = fs::read_link(self.on_disk(&resolved)) else { continue };
            links += 1;
            if links > limits::SYMLINKS {
                return Err(io::Error::other("too many levels of symbolic links"));
            }
            resolved.pop();
            rest = target
                .strip_prefix(&self.root)
                .map_or(target.clone(), |inner| Path::new("/").join(inner))
                .join(rest);
        }
    }

    pub fn add_writable(&mut self, folder: &Path) -> io::Result<()> {
        let Some(folder) = self.add_way_to(folder)? else { return Ok(()) };
        self.budget = BUDGET;
        self.open(&folder)?;
        for name in ALWAYS_OPENED {
            if let Some(inner) = self.add_way_to(&folder.join(name))? {
                self.budget = BUDGET;
                self.open(&inner)?;
            }
        }
        Ok(())
    }

    /// Shows a path: read-only, unless `is_copied` says of its real path that it gets a copy if it is small.
    pub fn add_readable(&mut self, path: &Path, is_copied: impl Fn(&Path) -> bool) -> io::Result<()> {
        let Some(path) = self.add_way_to(path)?.filter(|path| !self.has(path)) else { return Ok(()) };
        let Some(metadata) = path.metadata().ok().filter(|it| it.is_dir() || it.is_file()) else {
            return Ok(());
        };
        if !is_copied(&path) {
            self.sources.insert(path, Source::System);
            return Ok(());
        }
        self.budget = BUDGET;
        fs::create_dir_all(self.stored(path.parent().unwrap_or(&path)))?;
        if metadata.is_dir() { self.add_folder(&path) } else { self.add_file(&path, &metadata) }
    }

    /// Repeats the symlinks on the way to `path`. Returns its real path, if it may be shown.
    fn add_way_to(&mut self, path: &Path) -> io::Result<Option<PathBuf>> {
        let Some(real) = path.canonicalize().ok().filter(|real| !self.secrets.is_private(real)) else {
            return Ok(None);
        };
        if real != path {
            for link in path.ancestors().filter(|step| step.is_symlink()) {
                let (Some(parent), Some(name)) = (link.parent(), link.file_name()) else { continue };
                let at = parent.canonicalize()?.join(name);
                if self.source_of(&at) == Source::Copy && self.stored(&at).symlink_metadata().is_err() {
                    self.make_folder(at.parent().unwrap_or(&at))?;
                    self.link(&at, &link.canonicalize()?)?;
                }
            }
        }
        Ok(Some(real))
    }

    fn make_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(self.stored(&self.resolve(folder)?))
    }

    /// Opens the lent folder that `path` is in, with a fresh budget.
    pub fn take_over(&mut self, path: &Path) -> io::Result<()> {
        self.budget = BUDGET;
        match path.ancestors().find(|folder| self.on_disk(folder).is_dir()) {
            Some(folder) if self.source_of(folder) != Source::Copy && !self.secrets.is_private(folder) => {
                self.open(folder)
            }
            Some(_) | None => Ok(()),
        }
    }

    /// Copies a lent folder or file in full.
    pub fn copy_all(&mut self, path: &Path) -> io::Result<()> {
        self.budget = Size { entries: u64::MAX, bytes: u64::MAX };
        while let Some((lent, _)) =
            self.sources.iter().find(|(lent, source)| lent.starts_with(path) && **source != Source::Copy)
        {
            let lent = lent.clone();
            self.sources.remove(&lent);
            match lent.metadata() {
                Ok(metadata) if metadata.is_file() => self.copy_file(&lent, &metadata)?,
                Ok(_) => self.open(&lent)?,
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Makes a real folder part of the copy. Its small entries are copied, and the others lent.
    pub fn open(&mut self, folder: &Path) -> io::Result<()> {
        if !folder.is_dir() || !self.opened.insert(folder.to_owned()) {
            return Ok(());
        }
        self.sources.remove(folder);
        // A folder above it may yet be lent.
        if !folder.parent().is_some_and(|parent| self.opened.contains(parent)) {
            self.sources.insert(folder.to_owned(), Source::Copy);
        }
        fs::create_dir_all(self.stored(folder))?;
        // Git can add objects to an empty store that borrows the real one.
        if folder.ends_with(".git/objects") {
            return self.borrow_objects(folder);
        }
        for (path, metadata) in entries(folder) {
            if self.opened.contains(&path) {
                continue;
            }
            // From here on the copy shows it, stand-in or not.
            self.sources.remove(&path);
            if self.secrets.is_private(&path) {
                continue;
            }
            if metadata.is_dir() {
                self.add_folder(&path)?;
            } else if metadata.is_symlink() {
                self.copy_link(&path)?;
            } else if metadata.is_file() {
                self.add_file(&path, &metadata)?;
            }
        }
        Ok(())
    }

    fn borrow_objects(&mut self, store: &Path) -> io::Result<()> {
        let lent = if self.relocated {
            store.to_owned()
        } else {
            let alias = Path::new("/run/census/objects").join(self.object_stores.len().to_string());
            self.object_stores.push((store.to_owned(), alias.clone()));
            alias
        };
        let info = self.stored(store).join("info");
        fs::create_dir_all(&info)?;
        fs::write(info.join("alternates"), format!("{}\n", lent.display()))
    }

    fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        if size_if_small(folder).is_some_and(|size| self.budget.minus(size).is_some()) {
            self.budget.entries = self.budget.entries.saturating_sub(1);
            return self.open(folder);
        }
        self.sources.insert(folder.to_owned(), Source::Lent);
        fs::create_dir_all(self.stored(folder))
    }

    fn add_file(&mut self, file: &Path, metadata: &fs::Metadata) -> io::Result<()> {
        if self.conceal(file, self.secrets.treatment(file))? {
            return Ok(());
        }
        let left = self
            .budget
            .minus(Size { entries: 1, bytes: metadata.len() })
            .filter(|_| metadata.len() <= LARGE_FILE);
        if left.is_some() || file.ends_with(".git/index") {
            self.budget = left.unwrap_or(self.budget);
            return self.copy_file(file, metadata);
        }
        self.lent_files += 1;
        if self.lent_files <= LENT_FILES {
            self.sources.insert(file.to_owned(), Source::System);
        } else {
            self.left_out.push(file.to_owned());
        }
        Ok(())
    }

    /// A file that census cannot read is one that the hook could not read either.
    pub fn copy_file(&mut self, file: &Path, metadata: &fs::Metadata) -> io::Result<()> {
        let Ok(mut original) = fs::File::open(file) else { return Ok(()) };
        self.sources.remove(file);
        super::sweep::remove_all(&self.stored(file))?;
        let mut copy = fs::File::create(self.stored(file))?;
        io::copy(&mut original, &mut copy)?;
        copy.set_modified(metadata.modified()?)?;
        copy.set_permissions(metadata.permissions())
    }

    fn copy_link(&mut self, link: &Path) -> io::Result<()> {
        let Ok(target) = fs::read_link(link) else { return Ok(()) };
        if self.stored(link).symlink_metadata().is_ok() {
            return Ok(());
        }
        self.links.push((link.to_owned(), normalize(&link.with_file_name(&target))));
        self.link(link, &target)
    }

    fn link(&self, at: &Path, target: &Path) -> io::Result<()> {
        let target =
            if self.relocated && target.has_root() { self.stored(target) } else { target.to_owned() };
        symlink(&target, &self.stored(at))
    }
}

/// Small files first, then dot folders, which is where guards and their rules are.
fn entries(folder: &Path) -> Vec<(PathBuf, fs::Metadata)> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> =
        listed.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
    entries.sort_by_cached_key(|(path, metadata)| {
        (metadata.is_dir(), if metadata.is_dir() { 0 } else { metadata.len() }, path.clone())
    });
    entries
}

/// Stops counting as soon as the folder is known to be large.
pub fn size_if_small(folder: &Path) -> Option<Size> {
    let left =
        walkdir::WalkDir::new(folder).into_iter().flatten().try_fold(SMALL_FOLDER, |left, entry| {
            let bytes = if entry.file_type().is_file() { entry.metadata().ok()?.len() } else { 0 };
            left.minus(Size { entries: 1, bytes })
        })?;
    SMALL_FOLDER.minus(left)
}

#[cfg(unix)]
pub fn symlink(target: &Path, at: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, at)
}

#[cfg(not(unix))]
pub fn symlink(target: &Path, at: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_dir() { symlink_dir(target, at) } else { symlink_file(target, at) }
}
