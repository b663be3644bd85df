//! Which files pi takes from a folder of extensions.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::hosts::in_process::strays::Stray;
use crate::hosts::in_process::{has_ending, name_of, package};
use crate::hosts::kit::files;
use crate::hosts::tables::PI;
use crate::machine::{Machine, Read, normalize};
use crate::model::{Cause, Fact, Scope};
use crate::syntax::document::Node;

/// Lists folders, and remembers what pi passes by in them.
pub struct Scanner<'a> {
    pub machine: &'a Machine,
    pub strays: Vec<Stray>,
    pub doubts: Vec<Cause>,
}

impl<'a> Scanner<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self { machine, strays: Vec::new(), doubts: Vec::new() }
    }

    /// A file itself, or what a folder gives.
    pub fn files(&mut self, path: &Path, scope: Scope) -> Vec<PathBuf> {
        if !self.machine.is_dir(path) {
            return self.machine.exists(path).then(|| path.to_owned()).into_iter().collect();
        }
        let entries = self.machine.try_list(path).unwrap_or_else(|cause| {
            self.doubts.push(cause);
            Vec::new()
        });
        let own = entry_points(self.machine, path);
        let hidden = self.ignore_rules(path);
        let mut files = own.clone();
        for entry in entries.into_iter().filter(|entry| name_of(entry) != "node_modules") {
            match self.take(&entry, own.first(), &hidden) {
                Ok(taken) => files.extend(taken),
                Err(why) => self.strays.push(Stray { entry, scope, why }),
            }
        }
        files
    }

    fn take(&self, entry: &Path, index: Option<&PathBuf>, hidden: &Gitignore) -> Result<Vec<PathBuf>, Fact> {
        let is_dir = self.machine.is_dir(entry);
        let files = match is_dir {
            true => entry_points(self.machine, entry),
            false if has_ending(entry, &["ts", "js"]) && self.machine.exists(entry) => vec![entry.to_owned()],
            false => Vec::new(),
        };
        let cause = match index {
            Some(index) => PI.cause_with("beside-entry-point", &[("name", &name_of(index))]),
            None if name_of(entry).starts_with('.') => PI.cause("dot-name"),
            None if hidden.matched(name_of(entry), is_dir).is_ignore() => PI.cause("ignored-file"),
            None if !files.is_empty() => return Ok(files),
            None if is_dir => PI.cause("no-index"),
            None => PI.cause("wrong-ending"),
        };
        Err(cause.no())
    }

    fn ignore_rules(&mut self, folder: &Path) -> Gitignore {
        let mut rules = GitignoreBuilder::new("");
        _ = rules.case_insensitive(true);
        for name in PI.list("ignore_files") {
            match self.machine.read(&folder.join(name)) {
                Read::Text(source) => source.text.lines().for_each(|line| _ = rules.add_line(None, line)),
                Read::Unreadable(cause) => self.doubts.push(cause),
                Read::Absent => {}
            }
        }
        rules.build().unwrap_or_else(|_| Gitignore::empty())
    }
}

/// A manifest's list of one kind of resource. pi ignores a list that holds anything but strings.
pub fn declared<'a>(manifest: &'a Node, resource: &str) -> Option<&'a Node> {
    manifest
        .at(&["pi", resource])
        .filter(|list| list.is_list() && list.strings().count() == list.items().len())
}

/// What a folder's manifest lists, else its index file.
pub fn entry_points(machine: &Machine, folder: &Path) -> Vec<PathBuf> {
    let manifest = package::manifest(machine, folder);
    let listed = manifest.iter().filter_map(|it| declared(it, "extensions")).flat_map(Node::strings);
    let present = listed.map(|name| normalize(&folder.join(name))).filter(|path| machine.exists(path));
    let files: Vec<PathBuf> = present.map(|path| index(machine, &path).unwrap_or(path)).collect();
    if files.is_empty() { index(machine, folder).into_iter().collect() } else { files }
}

fn index(machine: &Machine, folder: &Path) -> Option<PathBuf> {
    files::first(machine, folder, &["index.ts", "index.js"])
}
