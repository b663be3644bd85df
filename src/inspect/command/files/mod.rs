//! The files that decide what a hook answers: its programs, and what they import, source or read.
//!
//! Listing a file too many only makes evidence go stale sooner, so whatever looks like a path is tried.

mod imports;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::file_name;
use super::language::{self, Language};
use crate::hosts::Launch;
use crate::machine::{Machine, normalize};
use crate::model::{GuardFiles, Handler, Hook, Inspection, Program, SurveyedHook};
use imports::Import;

/// Past these the list is given up as incomplete.
const MAX_FILES: usize = 400;
const MAX_SCRIPT_BYTES: u64 = 512 * 1024;
/// They run whatever the project's own files say.
const TASK_RUNNERS: [&str; 12] =
    ["npm", "pnpm", "yarn", "make", "just", "task", "cargo", "go", "mise", "direnv", "pre-commit", "xargs"];
/// A guard writes these, or names them as what it protects. Neither changes its answer.
const NEVER_READ: [&str; 6] = [".log", ".jsonl", ".lock", "-lock.json", ".pem", ".env"];
const PRIVATE_FOLDERS: [&str; 6] = [".git", ".ssh", ".aws", ".gnupg", ".kube", ".docker"];
/// How scripts go through a folder.
const LISTINGS: [&str; 8] = ["/*", "glob", "listdir", "scandir", "iterdir", "readdir", "find ", "run-parts"];
/// How scripts find the home folder, in order to build a path from it piece by piece.
const HOME_LOOKUPS: [&str; 4] = ["HOME", "home(", "homedir(", "expanduser("];

/// Searched for once, however often it is asked and however many hosts load the hook.
pub fn guard_files<'a>(launch: Launch, hook: &'a SurveyedHook) -> &'a GuardFiles {
    hook.files.get_or_init(|| {
        let start = Start::of(launch, &hook.hook, &hook.inspection);
        GuardFiles::clone(&launch.machine.memo(&format!("{start:?}"), || search_from(launch.machine, &start)))
    })
}

/// The text of one of those files, with its language if it is code. `None` for a binary or a bundle.
pub fn script(machine: &Machine, path: &Path) -> Option<(Option<Language>, String)> {
    let head = language::head(machine, path).ok()??;
    machine.stat(path).filter(|stat| stat.len <= MAX_SCRIPT_BYTES)?;
    Some((Language::of_script(path, &head), machine.peek(path)?))
}

/// All that a search depends on, besides the disk.
#[derive(Debug)]
struct Start<'a> {
    project: &'a Path,
    entry: Entry<'a>,
    programs: &'a [Program],
    is_installed: bool,
}

#[derive(Debug)]
enum Entry<'a> {
    Command { text: &'a str, cwd: &'a Path },
    Module(Option<&'a Path>),
    Model,
    Remote,
}

impl<'a> Start<'a> {
    fn of(launch: Launch<'a>, hook: &'a Hook, inspection: &'a Inspection) -> Self {
        let entry = match &hook.handler {
            Handler::Command(command) => Entry::Command { text: &command.text, cwd: &command.cwd },
            Handler::Module { path, .. } => Entry::Module(path.as_deref()),
            Handler::Model => Entry::Model,
            Handler::Http { .. } | Handler::McpTool { .. } => Entry::Remote,
        };
        let is_installed = inspection.installed.is_yes();
        Self { project: launch.project, entry, programs: &inspection.programs, is_installed }
    }
}

fn search_from(
    machine: &Machine,
    &Start { project, ref entry, programs, is_installed }: &Start,
) -> GuardFiles {
    let root = machine.repository(project);
    let mut search = Search {
        machine,
        bases: vec![project.to_owned(), root.clone()],
        root,
        found: BTreeSet::new(),
        pending: Vec::new(),
        complete: true,
    };
    match *entry {
        Entry::Command { text, cwd } => {
            search.bases.push(cwd.to_owned());
            search.complete = !programs.is_empty() || is_installed;
            search.scan(text, Some(Language::Shell), cwd);
        }
        // A shim is not among the programs: its guard is.
        Entry::Module(path) => search
            .found
            .extend(path.filter(|_| programs.iter().any(|it| it.adapter.is_some())).map(Path::to_owned)),
        Entry::Model => {}
        Entry::Remote => search.complete = false,
    }
    for program in programs {
        search.complete &= !TASK_RUNNERS.contains(&program.name.as_str());
        search.bases.extend(program.adapter.iter().map(|adapter| adapter.cwd.clone()));
        let search_paths = ["PYTHONPATH", "NODE_PATH"].iter().filter_map(|name| program.env.get(*name));
        search.bases.extend(search_paths.flat_map(std::env::split_paths).map(|path| project.join(path)));
        match &program.path {
            Some(path) => search.add(path.clone()),
            None => search.complete &= is_installed,
        }
        let inline = Language::of_interpreter(&program.name);
        for arg in &program.args {
            search.scan(arg, inline, project);
            // An argument that holds a space is still one path.
            search.mention(arg, project, &[]);
        }
    }
    while let Some(path) = search.pending.pop() {
        search.follow(&path);
    }
    GuardFiles { files: search.found.into_iter().collect(), complete: search.complete }
}

struct Search<'a> {
    machine: &'a Machine,
    root: PathBuf,
    /// Folders that a relative name may start from, besides those around the file that holds it.
    bases: Vec<PathBuf>,
    found: BTreeSet<PathBuf>,
    pending: Vec<PathBuf>,
    complete: bool,
}

impl Search<'_> {
    fn add(&mut self, path: PathBuf) {
        if self.found.len() >= MAX_FILES {
            self.complete = false;
        } else if self.found.insert(path.clone()) {
            self.pending.push(path);
        }
    }

    fn follow(&mut self, path: &Path) {
        let Some(real) = self.machine.real(path) else { return };
        let is_packaged = real.iter().any(|part| part == "node_modules" || part == "site-packages");
        let Ok(head) = language::head(self.machine, path) else {
            self.complete = false;
            return;
        };
        let language = head.and_then(|head| Language::of_script(path, &head));
        if is_packaged || language.is_none() {
            return;
        }
        let is_own = real.starts_with(&self.root);
        let is_small = self.machine.stat(path).is_some_and(|stat| stat.len <= MAX_SCRIPT_BYTES);
        let bytes = is_small.then(|| self.machine.bytes(path).ok()).flatten();
        let (Some(bytes), Some(folder)) = (bytes, real.parent()) else {
            self.complete &= !is_own;
            return;
        };
        // `dirname "$0"` gives the folder of the symlink, and an import that of its target.
        self.bases.extend(path.parent().filter(|linked| *linked != folder).map(Path::to_owned));
        self.complete &= language != Some(Language::Other) || !is_own;
        self.scan(&String::from_utf8_lossy(&bytes), language, folder);
    }

    fn scan(&mut self, text: &str, language: Option<Language>, folder: &Path) {
        let words = path_like_words(text);
        let from_home = HOME_LOOKUPS.iter().any(|lookup| text.contains(lookup));
        let folders = self.named_folders(&words, folder, from_home);
        for word in &words {
            self.mention(word, folder, &folders);
        }
        self.add_by_bare_name(&words, folder, &folders);
        if LISTINGS.iter().any(|listing| text.contains(listing)) {
            self.add_listed(text, folder, &folders);
        }
        for import in language.map(|language| imports::of(language, text)).unwrap_or_default() {
            let (names, is_required) = match import {
                Import::Computed => (Vec::new(), true),
                Import::Required(names) => (names, true),
                Import::IfLocal(names) => (names, false),
            };
            let files: Vec<PathBuf> =
                names.iter().flat_map(|name| self.locate(name, folder, &folders)).collect();
            self.complete &= !is_required || !files.is_empty();
            files.into_iter().for_each(|file| self.add(file));
        }
    }

    fn mention(&mut self, word: &str, folder: &Path, folders: &[PathBuf]) {
        if file_name(word).contains('.') || word.contains('/') {
            self.add_readable(self.locate(word, folder, folders), folder);
        }
    }

    /// A file whose name has no ending, as in `grep -f patterns`, or is joined from a stem and an ending.
    fn add_by_bare_name(&mut self, words: &BTreeSet<&str>, folder: &Path, folders: &[PathBuf]) {
        let is_named = |name: &str| match name.rfind('.') {
            Some(dot) => words.contains(&name[..dot]) && words.contains(&name[dot..]),
            None => words.contains(name),
        };
        for listed in folders {
            let entries = self.machine.listing(listed);
            let of_word = |word: &&str| {
                entries.named(word).into_iter().chain(entries.starting_with(&format!("{word}.")))
            };
            let named = words
                .iter()
                .flat_map(of_word)
                .filter(|it| is_named(&file_name(it)) && self.machine.is_file(it));
            self.add_readable(named.cloned().collect(), folder);
        }
    }

    /// A folder of rules, with its files: one that a script names beside itself, or globs from a variable.
    /// The project's other folders are more often named as what it protects.
    fn add_listed(&mut self, text: &str, folder: &Path, folders: &[PathBuf]) {
        static GLOBBED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)(?:\$\{?\w+\}?|\)|~)"?((?:/[\w.-]+)*)"?/\*"#).expect("a valid pattern")
        });
        let globbed: Vec<&str> = GLOBBED
            .captures_iter(text)
            .filter_map(|it| Some(it.get(1)?.as_str().trim_start_matches('/')))
            .collect();
        let is_apart = |it: &Path| !self.root.starts_with(it) && it != self.machine.home();
        let is_listed = |it: &&PathBuf| {
            let is_globbed = |tail: &&str| if tail.is_empty() { *it == folder } else { it.ends_with(tail) };
            is_apart(it)
                && (globbed.iter().any(is_globbed)
                    || is_apart(folder) && it.starts_with(folder) && *it != folder)
        };
        let listed: Vec<PathBuf> = folders.iter().filter(is_listed).cloned().collect();
        for listed in listed {
            let files =
                self.machine.list(&listed).into_iter().filter(|it| self.machine.is_file(it)).collect();
            self.add_readable(files, folder);
        }
    }

    fn add_readable(&mut self, files: Vec<PathBuf>, folder: &Path) {
        for file in files {
            let is_near = [&self.root, self.machine.home(), folder].iter().any(|it| file.starts_with(it));
            // A `guard.env` that lies by the guard holds its settings, and none of the project's secrets.
            let is_settings = file.extension().is_some_and(|it| it == "env")
                && file
                    .parent()
                    .is_some_and(|parent| folder.starts_with(parent) && !self.root.starts_with(parent));
            let is_read = is_settings || !NEVER_READ.iter().any(|ending| file_name(&file).ends_with(ending));
            if is_near && is_read && !is_private(&file) {
                self.add(file);
            }
        }
    }

    /// The folders that a script may build paths from: those above it, and those that it names.
    fn named_folders(&self, words: &BTreeSet<&str>, folder: &Path, from_home: bool) -> Vec<PathBuf> {
        const DEPTH: usize = 3;
        let above = folder.ancestors().take_while(|above| *above == folder || above.starts_with(&self.root));
        let mut folders: Vec<PathBuf> = Vec::new();
        let mut level: Vec<PathBuf> = above.map(Path::to_owned).chain(self.bases.iter().cloned()).collect();
        level.extend(from_home.then(|| self.machine.home().to_owned()));
        let parts: BTreeSet<&str> = words.iter().flat_map(|word| word.split('/')).collect();
        for depth in 0..=DEPTH {
            level.sort();
            level.dedup();
            level.retain(|folder| !folders.contains(folder));
            folders.extend(level.iter().cloned());
            if depth < DEPTH {
                let is_open = |name: &&&str| **name != "node_modules" && !PRIVATE_FOLDERS.contains(name);
                let named_in = |folder: &PathBuf| -> Vec<PathBuf> {
                    let entries = self.machine.listing(folder);
                    let named = parts.iter().filter(is_open).filter_map(|name| entries.named(name));
                    let named = named.filter(|entry| self.machine.is_dir(entry));
                    named.cloned().collect()
                };
                level = level.iter().flat_map(named_in).collect();
            }
        }
        folders
    }

    /// Every file that `name` may stand for. What follows a variable, as in `$DIR/lib.sh`, begins with a slash.
    fn locate(&self, name: &str, folder: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
        let after_variable = name.strip_prefix('$').and_then(|rest| rest.split_once('/'));
        let (whole, relative) = match after_variable {
            Some(("HOME", rest)) => (self.machine.home().join(rest), rest),
            Some((_, rest)) => (folder.join(rest), rest),
            None => (self.machine.expand(name, folder), name.trim_start_matches('/')),
        };
        let places = folders.iter().map(|base| base.join(relative)).chain([whole]);
        places.map(|path| normalize(&path)).filter(|path| self.machine.is_file(path)).collect()
    }
}

/// Keys and logins, which a guard names in order to protect them.
fn is_private(file: &Path) -> bool {
    let name = file_name(file);
    file.iter().any(|part| PRIVATE_FOLDERS.iter().any(|secret| part == *secret))
        || [".env.", ".netrc", ".npmrc", ".pypirc", "id_", "auth.json"]
            .iter()
            .any(|start| name.starts_with(start))
        || name.contains("credentials")
}

/// Runs of the characters that paths are made of, outside comment lines. A bare `a.b` counts only with a usual ending.
fn path_like_words(text: &str) -> BTreeSet<&str> {
    const ENDINGS: [&str; 15] = [
        "json", "jsonc", "yaml", "yml", "toml", "txt", "conf", "cfg", "ini", "list", "rules", "md", "csv",
        "rego", "env",
    ];
    let is_path = |c: char| c.is_alphanumeric() || "._-/~$@+".contains(c);
    let code =
        text.lines().filter(|line| !["#", "//", "* "].iter().any(|mark| line.trim_start().starts_with(mark)));
    code.flat_map(|line| line.split(move |c| !is_path(c)))
        .filter(|word| match word.rsplit_once('.') {
            Some((stem, ending)) if !stem.is_empty() && !word.contains('/') => {
                ENDINGS.contains(&ending) || Language::of_name(word).is_some() || word.starts_with('.')
            }
            Some(_) | None => !word.is_empty(),
        })
        .collect()
}

#[cfg(test)]
mod tests;
