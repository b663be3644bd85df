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
        let root = start.ancestors().find(|folder| self.exists(&folder.join(".git")))?.to_owned();
        let main = self.main_checkout(&root).unwrap_or_else(|| root.clone());
        Some(Checkout { root, main })
    }

    /// The checkout that a folder lies in, or else the folder itself.
    pub fn repository(&self, start: &Path) -> PathBuf {
        self.checkout(start).map_or_else(|| start.to_owned(), |checkout| checkout.root)
    }

    /// A submodule or another clone near the top of a folder, in which git finds another root.
    pub fn nested_repository(&self, folder: &Path) -> Option<PathBuf> {
        const DEPTH: usize = 3;
        const MOST_FOLDERS: usize = 200;
        let mut level = vec![folder.to_owned()];
        for _ in 0..DEPTH {
            let is_entered = |path: &PathBuf| {
                !path.ends_with(".git")
                    && !path.ends_with("node_modules")
                    && self.is_dir(path)
                    && !self.is_symlink(path)
            };
            level = level
                .iter()
                .flat_map(|folder| self.list(folder))
                .filter(is_entered)
                .take(MOST_FOLDERS)
                .collect();
            if let Some(found) = level.iter().find(|folder| self.exists(&folder.join(".git"))) {
                return Some(found.clone());
            }
        }
        None
    }

    /// The ref that is checked out. A detached head has none.
    pub fn branch(&self, start: &Path) -> Option<String> {
        let root = self.checkout(start)?.root;
        let git_dir = self.linked_git_dir(&root).unwrap_or_else(|| root.join(".git"));
        Some(self.peek(&git_dir.join("HEAD"))?.strip_prefix("ref:")?.trim().to_owned())
    }

    fn linked_git_dir(&self, root: &Path) -> Option<PathBuf> {
        Some(normalize(&root.join(self.peek(&root.join(".git"))?.strip_prefix("gitdir:")?.trim())))
    }

    fn main_checkout(&self, root: &Path) -> Option<PathBuf> {
        let git_dir = self.linked_git_dir(root)?;
        let common = match self.peek(&git_dir.join("commondir")) {
            Some(relative) => normalize(&git_dir.join(relative.trim())),
            // A submodule's folder is under `modules`, and it is its own main checkout.
            None => git_dir.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?.to_owned(),
        };
        common.parent().filter(|_| common.ends_with(".git")).map(Path::to_owned)
    }
}
