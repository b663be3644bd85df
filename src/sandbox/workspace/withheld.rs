//! Tells whether a run depended on something that its view withholds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use super::Workspace;
use super::conceal::Lack;
use super::secrets::Reader;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Withheld {
    /// A variable that the hook names.
    Variable(String),
    /// A file that was opened, and that lacks a secret.
    Secret(PathBuf),
    /// A file that was opened, or a folder that was entered, although nothing names it.
    Unforeseen(PathBuf),
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, name) = match self {
            Self::Variable(name) => (format!("names the variable {name}, whose value"), name.clone()),
            Self::Secret(path) => {
                (format!("opened {}, whose secrets", path.display()), path.display().to_string())
            }
            Self::Unforeseen(path) => {
                (format!("looked in {}, which", path.display()), path.display().to_string())
            }
        };
        let name = shlex::try_quote(&name).unwrap_or_default();
        write!(f, "{what} the sandbox withholds. `--reveal {name}` lets that through")
    }
}

impl Workspace {
    /// The hook with this command, or else every hook that can stop a call.
    fn readers(&self, command: Option<&str>) -> impl Iterator<Item = &Reader> {
        let all = self.tree.secrets.readers.iter().map(|reader| &**reader);
        all.filter(move |reader| command.map_or(reader.decides, |command| reader.command == command))
    }

    pub(super) fn named_variables(&self, command: Option<&str>, replaced: &[String]) -> BTreeSet<Withheld> {
        let named = replaced.iter().filter(|name| self.readers(command).any(|reader| reader.names.has(name)));
        named.cloned().map(Withheld::Variable).collect()
    }

    /// A file with a few values replaced counts only for a hook that names one of them: many load
    /// a `.env` or run git, and use no secret.
    pub(super) fn missed_in(&self, command: Option<&str>, opened: &[PathBuf]) -> BTreeSet<Withheld> {
        let missed = |file: &PathBuf| match self.tree.withheld.get(file)? {
            Lack::Key => Some(Withheld::Secret(file.clone())),
            Lack::Content => Some(Withheld::Unforeseen(file.clone())),
            Lack::Values(keys) => {
                let file_name = file.file_name()?.to_string_lossy();
                let asks = |reader: &Reader, key: &String| match key.contains(char::is_lowercase) {
                    _ if !reader.names.has(key) => None,
                    true => reader.names.has(&file_name).then(|| Withheld::Secret(file.clone())),
                    false => Some(Withheld::Variable(key.clone())),
                };
                self.readers(command).find_map(|reader| keys.iter().find_map(|key| asks(reader, key)))
            }
        };
        opened.iter().filter_map(missed).collect()
    }
}

/// When each stand-in was last opened.
#[cfg(target_os = "linux")]
pub struct Watch {
    events: std::os::fd::OwnedFd,
    files: BTreeMap<i32, (PathBuf, u64)>,
    clock: u64,
}

#[cfg(target_os = "linux")]
impl Watch {
    /// Takes each file's path in the view, and where it is stored.
    pub fn of(stand_ins: BTreeMap<PathBuf, PathBuf>) -> std::io::Result<Self> {
        use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};
        let events = init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let mut files = BTreeMap::new();
        for (file, stored) in stand_ins.into_iter().filter(|(_, stored)| std::fs::File::open(stored).is_ok())
        {
            files.insert(add_watch(&events, stored, WatchFlags::OPEN)?, (file, 0));
        }
        Ok(Self { events, files, clock: 0 })
    }

    pub fn now(&mut self) -> u64 {
        self.clock += 1;
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        let mut reader = rustix::fs::inotify::Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            match self.files.get_mut(&event.wd()) {
                Some((_, opened)) => *opened = self.clock,
                // The queue ran over, so any file may have been opened.
                None => self.files.values_mut().for_each(|(_, opened)| *opened = self.clock),
            }
        }
        self.clock
    }

    pub fn opened_since(&mut self, then: u64) -> Vec<PathBuf> {
        self.now();
        self.files.values().filter(|(_, opened)| *opened > then).map(|(file, _)| file.clone()).collect()
    }
}

/// Elsewhere, census cannot see a file being opened.
#[cfg(not(target_os = "linux"))]
pub struct Watch;

#[cfg(not(target_os = "linux"))]
impl Watch {
    pub fn of(_: BTreeMap<PathBuf, PathBuf>) -> std::io::Result<Self> {
        Ok(Self)
    }

    pub fn now(&mut self) -> u64 {
        0
    }

    pub fn opened_since(&mut self, _: u64) -> Vec<PathBuf> {
        Vec::new()
    }
}
