//! The plugins that the config lists and the folders hold.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::config::{Config, Content, Layer};
use super::session::Session;
use crate::hosts::in_process::{Module, has_ending, missing_file, name_of, not_fetched_yet, package};
use crate::hosts::tables::OPENCODE;
use crate::machine::{Machine, normalize};
use crate::model::{Fact, Scope};
use crate::syntax::document::Node;

pub const FOLDERS: [&str; 2] = ["plugin", "plugins"];

pub struct Plugin {
    pub module: Module,
    /// The second half of a `[spec, options]` entry.
    pub options: Option<Node>,
}

/// In load order. Entries that are lost stay, with the reason.
pub fn find(session: &Session, config: &Config) -> Vec<Plugin> {
    let machine = session.machine;
    let mut found = Vec::new();
    for layer in &config.layers {
        match &layer.content {
            Content::Folder(folder) => {
                let files = FOLDERS.iter().flat_map(|name| machine.list(&folder.join(name)));
                for path in files.filter(|path| has_ending(path, &["ts", "js"]) && !machine.is_dir(path)) {
                    let mut module =
                        Module::file(&path, layer.scope, "It is in one of OpenCode's plugin folders.");
                    if !machine.exists(&path) {
                        module.installed = missing_file(machine, &path, &OPENCODE.table.name);
                    }
                    found.push(Plugin { module: module.only_if(layer.loads.clone()), options: None });
                }
            }
            Content::Document { node, base } => {
                for key in ["plugin", "plugins"] {
                    let Some(list) = node.member(key) else { continue };
                    let is_read = match key {
                        "plugin" => survives(machine, config, node),
                        _ => OPENCODE.cause("plural-key").at(list.key_origin.clone()).no(),
                    };
                    let entries =
                        list.value.items().iter().filter_map(|entry| listed(machine, entry, base, layer));
                    found.extend(
                        entries.map(|it| Plugin { module: it.module.only_if(is_read.clone()), ..it }),
                    );
                }
            }
        }
    }
    without_duplicates(found)
}

/// The user's three files replace each other's list, where all other lists add up.
fn survives(machine: &Machine, config: &Config, document: &Node) -> Fact {
    let user = OPENCODE.place(machine, "user");
    let of_user = config
        .documents()
        .filter(|(node, layer)| layer.scope == Scope::User && node.path().parent() == Some(&user));
    let mut later = of_user.skip_while(|(node, _)| node.path() != document.path()).skip(1);
    match later.find_map(|(node, _)| node.member("plugin")) {
        None => Fact::yes("No other file replaces the list."),
        Some(list) => {
            let (this, other) = (name_of(document.path()), name_of(list.value.path()));
            OPENCODE.cause_with("list-replaced", &[("this", &this), ("other", &other)]).no()
        }
    }
}

/// Of the entries that load one file or package, the last counts. A lost entry for it is then no loss.
fn without_duplicates(mut plugins: Vec<Plugin>) -> Vec<Plugin> {
    let identity =
        |Plugin { module, .. }: &Plugin| module.plugin.clone().unwrap_or_else(|| module.spec.clone());
    let loaded: HashSet<String> = plugins.iter().filter(|it| !it.module.live.is_no()).map(identity).collect();
    let mut seen = HashSet::new();
    plugins.reverse();
    plugins.retain(|plugin| match plugin.module.live.is_no() {
        true => !loaded.contains(&identity(plugin)),
        false => seen.insert(identity(plugin)),
    });
    plugins.reverse();
    plugins
}

fn listed(machine: &Machine, entry: &Node, base: &Path, layer: &Layer) -> Option<Plugin> {
    let spec = entry.as_str().or_else(|| entry.items().first()?.as_str())?;
    let absent = |installed| Module::absent(spec, entry.origin(), layer.scope, installed);
    let present = |path: &Path| Module {
        origin: entry.origin(),
        ..Module::file(path, layer.scope, "OpenCode's config lists it.")
    };
    let module = if spec.contains("{file:") {
        absent(OPENCODE.cause("name-from-file").unknown())
    } else if let Some(path) = as_path(spec, base) {
        match entry_file(machine, &path) {
            Some(file) => present(&file),
            None => absent(missing_file(machine, &path, &OPENCODE.table.name)),
        }
    } else if spec.starts_with('~')
        || (!spec.starts_with('@') && spec.contains('/') && has_ending(spec.as_ref(), &["ts", "js", "mjs"]))
    {
        absent(OPENCODE.cause("path-as-package").no())
    } else {
        let (name, version) = package::split_spec(spec);
        let cache = OPENCODE.place(machine, "cache").join("packages");
        let latest = version.is_none().then(|| format!("{spec}@latest"));
        let folders = latest.into_iter().chain([spec.to_owned()]);
        let folder =
            folders.map(|it| cache.join(it).join("node_modules").join(name)).find(|it| machine.is_dir(it));
        let module = match folder.as_ref().map(|folder| (folder, entry_file(machine, folder))) {
            Some((folder, Some(file))) => present(&file).only_if(package::accepts_host(
                &OPENCODE,
                machine,
                &["engines", "opencode"],
                package::manifest(machine, folder).as_ref(),
            )),
            Some((folder, None)) => absent(missing_file(machine, folder, &OPENCODE.table.name)),
            None => absent(not_fetched_yet(machine, &OPENCODE.table.name)),
        };
        Module { plugin: Some(name.to_owned()), spec: spec.to_owned(), ..module }
    };
    Some(Plugin { module: module.only_if(layer.loads.clone()), options: entry.items().get(1).cloned() })
}

fn as_path(spec: &str, base: &Path) -> Option<PathBuf> {
    let has_drive =
        matches!(spec.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    match spec.strip_prefix("file://") {
        Some(url) => Some(normalize(url.replace("%20", " ").as_ref())),
        None => (spec.starts_with(['.', '/']) || has_drive).then(|| normalize(&base.join(spec))),
    }
}

/// The file itself, or a folder's `./server` export, `main` or index file.
fn entry_file(machine: &Machine, path: &Path) -> Option<PathBuf> {
    if !machine.is_dir(path) {
        return machine.exists(path).then(|| path.to_owned());
    }
    let manifest = package::manifest(machine, path);
    let named = manifest.as_ref().and_then(|manifest| {
        let export = |key| manifest.at(&["exports", key]).and_then(export_target);
        export("./server")
            .or(manifest.str("main"))
            .or(export("."))
            .or(manifest.get("exports").and_then(export_target))
    });
    named
        .into_iter()
        .chain(OPENCODE.list("index_files").iter().map(String::as_str))
        .map(|name| normalize(&path.join(name)))
        .find(|it| machine.is_file(it))
}

fn export_target(export: &Node) -> Option<&str> {
    export.as_str().or_else(|| ["import", "default"].iter().find_map(|key| export_target(export.get(key)?)))
}
