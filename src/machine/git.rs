//! Finds a git checkout from its files, without running git.

use std::path::{Path, PathBuf};

use super::{Machine, normalize};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkout {
    /// The nearest folder with a `.git`.
    pub root: PathBuf,
    /// The main checkout. It differs from `root` in a linked worktree.
    pub main: PathBuf,
}

impl Machine {
    pub fn checkout(&self, start: &Path) -> Option<Checkout> {
        let find = || {
            let root = start.ancestors().find(|folder| self.exists(&folder.join(".git")))?.to_owned();
            let main = self.main_checkout(&root).unwrap_or_else(|| root.clone());
            Some(Checkout { root, main })
        };
        start.to_str().map_or_else(find, |key| Option::clone(&self.memo(key, find)))
    }

    /// The checkout that a folder lies in, or else the folder itself.
    pub fn repository(&self, start: &Path) -> PathBuf {
        self.checkout(start).map_or_else(|| start.to_owned(), |checkout| checkout.root)
    }

    fn main_checkout(&self, root: &Path) -> Option<PathBuf> {
        let pointer = self.peek(&root.join(".git"))?;
        let git_dir = normalize(&root.join(pointer.strip_prefix("gitdir:")?.trim()));
        let common = match self.peek(&git_dir.join("commondir")) {
            Some(relative) => normalize(&git_dir.join(relative.trim())),
            // A submodule's folder is under `modules`, and it is its own main checkout.
            None => git_dir.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?.to_owned(),
        };
        common.parent().filter(|_| common.ends_with(".git")).map(Path::to_owned)
    }
}
