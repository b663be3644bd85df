//! Walks over whole trees.

use std::io;
use std::path::{Path, PathBuf};

use super::{Machine, sha256};

pub struct Entry {
    pub name: PathBuf,
    /// A symlink to a folder is none.
    pub is_folder: bool,
}

impl Machine {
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
    pub fn tree_state(&self, folder: &Path) -> Option<String> {
        let top = self.on_disk(folder)?;
        let mut walk = ignore::WalkBuilder::new(&top);
        walk.hidden(false).ignore(false).parents(false).git_global(false).require_git(false);
        walk.filter_entry(|entry| !matches!(entry.file_name().to_str(), Some(".git" | "__pycache__")));
        let mut lines: Vec<String> = (walk.build().flatten())
            .filter_map(|entry| {
                let metadata = entry.metadata().ok().filter(|metadata| !metadata.is_dir())?;
                let name = entry.path().strip_prefix(&top).ok()?;
                Some(format!("{} {} {:?}", name.display(), metadata.len(), metadata.modified().ok()))
            })
            .collect();
        lines.sort();
        lines.extend(self.peek(&folder.join(".git/HEAD")));
        Some(sha256(lines.join("\n")))
    }
}
