//! Walks over whole trees.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Machine, limits, sha256};
use crate::model::Cause;

pub struct Entry {
    pub name: PathBuf,
    /// A symlink to a folder is none.
    pub is_folder: bool,
}

/// What a search makes of one entry of a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Take,
    /// Look inside, if it is a folder.
    Enter,
    Skip,
}

impl Step {
    pub fn take_if(is_wanted: bool) -> Self {
        if is_wanted { Self::Take } else { Self::Enter }
    }
}

#[derive(Default)]
pub struct Found {
    /// In order of path.
    pub paths: Vec<PathBuf>,
    /// The folders that may hold more.
    pub unread: Vec<Cause>,
}

/// In byte order of name.
pub struct Listing(Vec<PathBuf>);

impl Listing {
    pub fn starting_with(&self, start: &str) -> &[PathBuf] {
        fn name(path: &Path) -> &[u8] {
            path.file_name().unwrap_or_default().as_encoded_bytes()
        }
        let rest = &self.0[self.0.partition_point(|path| name(path) < start.as_bytes())..];
        &rest[..rest.partition_point(|path| name(path).starts_with(start.as_bytes()))]
    }

    pub fn named(&self, name: &str) -> Option<&PathBuf> {
        self.starting_with(name).first().filter(|path| path.file_name().is_some_and(|own| own == name))
    }
}

impl Machine {
    /// Searches `levels` of folders, of which `top` is the first. Links are followed, and each real folder
    /// is entered once, by its shortest way.
    pub fn find(&self, top: &Path, levels: usize, step: impl Fn(&Path) -> Step) -> Found {
        let (mut found, mut seen, mut level) = (Found::default(), HashSet::new(), vec![top.to_owned()]);
        for _ in 0..levels.min(limits::DEPTH) {
            // A folder goes by its own name rather than by a link's.
            level.sort_by_cached_key(|folder| self.is_symlink(folder));
            for folder in std::mem::take(&mut level) {
                if self.real(&folder).is_some_and(|real| !seen.insert(real)) {
                    self.skip(&folder, "it leads to a folder that was already searched");
                    continue;
                }
                if seen.len() > limits::FOLDERS {
                    let why = format!("it holds more than the limit of {} folders", limits::FOLDERS);
                    found.unread.push(self.unreadable(top, &why));
                    level.clear();
                    break;
                }
                for path in self.try_list(&folder).map_err(|it| found.unread.push(it)).unwrap_or_default() {
                    match step(&path) {
                        Step::Take => found.paths.push(path),
                        Step::Enter if !self.is_file(&path) => level.push(path),
                        Step::Enter | Step::Skip => {}
                    }
                }
            }
        }
        found.paths.sort();
        found
    }

    /// A folder's entries, listed once for all who ask, since each project
    /// of a run, or each hook of a project, may look for its own among thousands.
    pub fn listing(&self, folder: &Path) -> Arc<Listing> {
        self.memo(&folder.to_string_lossy(), || Listing(self.list(folder)))
    }

    /// What a folder holds, in order, without a look at each entry. Not logged.
    pub fn entries(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in std::fs::read_dir(self.on_disk(folder).ok_or(io::ErrorKind::NotFound)?)? {
            let entry = entry?;
            entries.push(Entry { name: entry.file_name().into(), is_folder: entry.file_type()?.is_dir() });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Changes when a file that git does not ignore is added, removed or written, or when another
    /// branch is checked out. It reads names, sizes and times, so it is quick on a large project.
    pub fn tree_state(&self, top: &Path) -> Option<String> {
        let on_disk = self.on_disk(top)?;
        let mut lines = Vec::new();
        let mut pending = vec![(PathBuf::new(), Vec::from_iter(self.ignored_by(top, ".git/info/exclude")))];
        while let Some((below, mut rules)) = pending.pop() {
            let folder = top.join(&below);
            rules.extend(self.ignored_by(&folder, ".gitignore"));
            for Entry { name, is_folder } in self.entries(&folder).unwrap_or_default() {
                let path = folder.join(&name);
                let ruling =
                    rules.iter().rev().map(|it| it.matched(&path, is_folder)).find(|it| !it.is_none());
                if ruling.is_some_and(|it| it.is_ignore())
                    || matches!(name.to_str(), Some(".git" | "__pycache__"))
                {
                    continue;
                }
                let name = below.join(name);
                if is_folder {
                    pending.push((name, rules.clone()));
                } else if let Ok(file) = on_disk.join(&name).symlink_metadata() {
                    lines.push(format!("{} {} {:?}", name.display(), file.len(), file.modified().ok()));
                }
            }
        }
        lines.sort();
        lines.extend(self.peek(&top.join(".git/HEAD")));
        Some(sha256(lines.join("\n")))
    }

    /// An ignore file that cannot be read ignores nothing.
    fn ignored_by(&self, folder: &Path, name: &str) -> Option<std::rc::Rc<Gitignore>> {
        let file = folder.join(name);
        let bytes = self.bytes(&file).inspect_err(|error| {
            if !super::read::is_absence(error) {
                self.unreadable(&file, error);
            }
        });
        let mut rules = GitignoreBuilder::new(folder);
        String::from_utf8_lossy(&bytes.ok()?).lines().for_each(|line| _ = rules.add_line(None, line));
        rules.build().ok().map(Into::into)
    }
}
