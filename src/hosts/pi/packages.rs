//! The extensions that `packages` entries and `-e` bring.

use std::path::{Path, PathBuf};

use super::filter::{self, Filter};
use super::folder::{self, Scanner};
use super::session::{Session, Settings};
use crate::hosts::in_process::{Module, missing_file, name_of, not_fetched_yet, package};
use crate::hosts::tables::PI;
use crate::machine::{Machine, Step};
use crate::model::{Fact, Scope};
use crate::syntax::document::Node;
use crate::syntax::glob;

const RESOURCES: [&str; 4] = ["extensions", "skills", "prompts", "themes"];
/// How many folders deep a `**` in a manifest is followed.
const NESTING: usize = 6;

/// An entry's source, resolved.
struct Source {
    /// A package's name, without its version. Absent for a local path.
    name: Option<String>,
    /// Where it is, or would be.
    path: PathBuf,
    is_right_version: bool,
}

/// The project's entries first: one replaces the user's entry for the same package.
pub fn listed(session: &Session, scanner: &mut Scanner, all: &[&Settings]) -> Vec<Module> {
    let entries: Vec<_> = (all
        .iter()
        .flat_map(|settings| settings.written("packages").iter().map(move |it| (it, *settings))))
    .filter_map(|(entry, settings)| {
        let spec = entry.as_str().or(entry.str("source"))?;
        Some((entry, settings, spec, Source::of(session.machine, spec, &settings.folder, settings.scope)))
    })
    .collect();
    let is_delta = |entry: &Node| entry.bool("autoload") == Some(false);
    let mut modules = Vec::new();
    for (index, (entry, settings, spec, source)) in entries.iter().enumerate() {
        let same = |other: &&(_, &Settings, _, Source)| other.1.loads.is_yes() && other.3.is_same(source);
        if entries[..index].iter().filter(same).any(|(earlier, ..)| !is_delta(earlier)) {
            continue;
        }
        // A project's `autoload: false` entry only adjusts the user's copy.
        let base = entries[index + 1..].iter().find(same).filter(|_| is_delta(entry));
        let source = base.map_or(source, |(.., source)| source);
        let found = source.modules(session, scanner, spec, entry, settings.scope);
        modules.extend(found.into_iter().map(|module| module.only_if(settings.loads.clone())));
    }
    modules
}

/// One `-e` argument.
pub fn from_flag(session: &Session, scanner: &mut Scanner, entry: &Node) -> Vec<Module> {
    let Some(spec) = entry.as_str().filter(|spec| !spec.starts_with("builtin:")) else { return Vec::new() };
    Source::of(session.machine, spec, session.cwd, Scope::Flag).modules(
        session,
        scanner,
        spec,
        entry,
        Scope::Flag,
    )
}

impl Source {
    fn of(machine: &Machine, spec: &str, base: &Path, scope: Scope) -> Self {
        let spec = spec.trim();
        if let Some((name, range)) = spec.strip_prefix("npm:").map(package::split_spec) {
            let managed = base.join("npm/node_modules").join(name);
            let path = match scope == Scope::User && !machine.exists(&managed) {
                true => installed_globally(machine, name).unwrap_or(managed),
                false => managed,
            };
            let fits = || package::satisfies(package::manifest(machine, &path)?.str("version")?, range?);
            return Self { name: Some(name.to_owned()), is_right_version: fits() != Some(false), path };
        }
        match repository(spec) {
            Some(name) => {
                Self { path: base.join("git").join(&name), name: Some(name), is_right_version: true }
            }
            None => Self { name: None, path: machine.expand(spec, base), is_right_version: true },
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        self.name == other.name && (self.name.is_some() || self.path == other.path)
    }

    fn modules(
        &self,
        session: &Session,
        scanner: &mut Scanner,
        spec: &str,
        entry: &Node,
        scope: Scope,
    ) -> Vec<Module> {
        let machine = session.machine;
        if !machine.exists(&self.path) || !self.is_right_version {
            let installed = match self.name {
                None => missing_file(machine, &self.path, &PI.table.name),
                Some(_) if session.is_offline() => PI.cause("offline").no(),
                Some(_) => not_fetched_yet(machine, &PI.table.name),
            };
            return vec![Module {
                plugin: self.name.clone(),
                ..Module::absent(spec, entry.origin(), scope, installed)
            }];
        }
        let patterns = entry.get("extensions");
        let filter = Filter { machine, entries: patterns.map_or(&[], Node::items), base: &self.path };
        let module = |file: PathBuf| {
            let is_on = match patterns {
                _ if file == self.path => Fact::yes("A filter does not apply to a lone file."),
                _ if entry.bool("autoload") == Some(false) => filter.last_word(&file)?,
                Some(list) if list.items().is_empty() => filter::switched_off(list),
                Some(_) | None => filter.verdict(&file, |_| true),
            };
            let module = Module::file(&file, scope, "pi is told to load its package.").only_if(is_on);
            let spec = if spec.starts_with("npm:") { spec.to_owned() } else { module.spec };
            Some(Module { origin: entry.origin(), plugin: self.name.clone(), spec, ..module })
        };
        self.files(scanner, scope, entry.is_map()).into_iter().filter_map(module).collect()
    }

    /// What the manifest lists, else the `extensions` folder.
    fn files(&self, scanner: &mut Scanner, scope: Scope, is_filtered: bool) -> Vec<PathBuf> {
        let (machine, root) = (scanner.machine, &self.path);
        if !machine.is_dir(root) {
            return vec![root.clone()];
        }
        let manifest = package::manifest(machine, root);
        let declared = |resource| manifest.as_ref().and_then(|it| folder::declared(it, resource));
        match declared("extensions") {
            Some(list) => {
                let named = list.strings().filter(|entry| !filter::is_override(entry));
                let paths: Vec<PathBuf> = named.flat_map(|entry| expanded(machine, root, entry)).collect();
                let filter = Filter { machine, entries: list.items(), base: root };
                let files = paths.iter().flat_map(|path| scanner.files(path, scope));
                files.filter(|file| filter.verdict(file, |_| false).is_yes()).collect()
            }
            None if !is_filtered && RESOURCES.into_iter().any(|it| declared(it).is_some()) => Vec::new(),
            None if is_filtered
                || self.name.is_some()
                || RESOURCES.iter().any(|it| machine.exists(&root.join(it))) =>
            {
                scanner.files(&root.join("extensions"), scope)
            }
            None => folder::entry_points(machine, root),
        }
    }
}

/// `host/owner/name` from the spellings of a git source, without its ref.
fn repository(spec: &str) -> Option<String> {
    let rest = spec.strip_prefix("git:").filter(|rest| !rest.starts_with("//"));
    let url = rest.unwrap_or(spec);
    let rest =
        url.split_once("://").filter(|(scheme, _)| *scheme != "file").map(|(_, rest)| rest).or(rest)?;
    let rest = rest.split_once('@').filter(|(user, _)| !user.contains('/')).map_or(rest, |(_, rest)| rest);
    Some(rest.split(['@', '#']).next()?.trim_end_matches(".git").replacen(':', "/", 1))
}

/// Older releases installed packages with `npm -g`, which puts them beside pi.
fn installed_globally(machine: &Machine, name: &str) -> Option<PathBuf> {
    let manifest = PI.install.npm_version(machine)?.from;
    Some(manifest.ancestors().nth(3)?.join(name)).filter(|path| machine.exists(path))
}

fn expanded(machine: &Machine, root: &Path, entry: &str) -> Vec<PathBuf> {
    if !filter::is_glob(entry) {
        return vec![crate::machine::normalize(&root.join(entry))];
    }
    let children = |folders: &[PathBuf], pattern: &str| -> Vec<PathBuf> {
        let all = folders.iter().flat_map(|folder| machine.list(folder));
        all.filter(|path| !name_of(path).starts_with('.') && glob::path_matches(pattern, name_of(path)))
            .collect()
    };
    entry.split('/').filter(|part| !matches!(*part, "" | ".")).fold(vec![root.to_owned()], |paths, part| {
        match part {
            "**" => {
                let is_open =
                    |path: &Path| !name_of(path).starts_with('.') && name_of(path) != "node_modules";
                // The search takes nothing, and notes each entry that it passes.
                let passed = std::cell::RefCell::new(paths.clone());
                let step = |path: &Path| {
                    passed.borrow_mut().extend(is_open(path).then(|| path.to_owned()));
                    if is_open(path) { Step::Enter } else { Step::Skip }
                };
                paths.iter().for_each(|top| drop(machine.find(top, NESTING - 1, step)));
                passed.into_inner()
            }
            _ => children(&paths, part),
        }
    })
}
