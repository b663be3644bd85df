//! The plugins that OpenClaw finds on disk.

use std::path::{Path, PathBuf};

use super::package_file;
use super::session::Session;
use crate::hosts::in_process::{Module, has_ending, name_of, package};
use crate::hosts::kit::shape::shapes;
use crate::hosts::kit::{Document, Flaw, files};
use crate::hosts::tables::OPENCLAW;
use crate::machine::{Machine, normalize};
use crate::model::{Cause, Code, Fact, Origin, Scope};
use crate::syntax::document::{self, Format, Node};

const MANIFEST: &str = "openclaw.plugin.json";
const ENDINGS: [&str; 6] = ["ts", "js", "mts", "cts", "mjs", "cjs"];

pub struct Candidate {
    /// In lower case, as the host compares ids.
    pub id: String,
    /// Its folder, or for a lone file the folder that holds it.
    pub root: PathBuf,
    pub form: Form,
    pub module: Module,
}

pub enum Form {
    Manifest(Node),
    LoneFile,
    /// Its manifest is absent or malformed, which makes the config invalid.
    Invalid(Cause),
    /// A plugin made for Claude Code, Codex or Cursor.
    Bundle,
}

impl Candidate {
    pub fn manifest(&self) -> Option<&Node> {
        if let Form::Manifest(manifest) = &self.form { Some(manifest) } else { None }
    }
}

/// Highest precedence first: load paths, installed packages, the workspace, the user's folder.
pub fn find(session: &Session) -> Vec<Candidate> {
    let (machine, state) = (session.machine, &session.places.state);
    let mut found = Vec::new();
    for written in session.config.at(&["plugins", "load", "paths"]).into_iter().flat_map(Node::strings) {
        let path = session.path(written);
        let direct = in_entry(machine, &path, Scope::User);
        found.extend(if direct.is_empty() { in_folder(machine, &path, Scope::User) } else { direct });
    }
    for project in machine.list(&state.join("npm/projects")) {
        let manifest = package::manifest(machine, &project);
        for dependency in manifest.iter().filter_map(|it| it.get("dependencies")).flat_map(Node::members) {
            let folder = project.join("node_modules").join(&dependency.key);
            let mut installed = plugin_folder(machine, &folder, Scope::User);
            installed.retain(|it| !matches!(it.form, Form::Invalid(_)));
            installed.iter_mut().for_each(|it| it.module.spec.clone_from(&dependency.key));
            found.extend(installed);
        }
        found.extend(
            plugin_folder(machine, &project, Scope::User).into_iter().filter(|it| it.manifest().is_some()),
        );
    }
    let in_workspace = |folder: &Path| {
        let mut found = in_folder(machine, &folder.join(".openclaw/extensions"), Scope::Project);
        found.retain(|it| !matches!(it.form, Form::LoneFile));
        found
    };
    let workspace = session.workspace();
    found.extend(in_workspace(&workspace));
    found.extend(in_folder(machine, &state.join("extensions"), Scope::User));
    if machine.real(&workspace).as_deref() != Some(session.project) {
        let why = OPENCLAW.cause("not-the-workspace").no();
        let lost = in_workspace(session.project).into_iter();
        found.extend(lost.map(|it| Candidate { module: it.module.only_if(why.clone()), ..it }));
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|it| {
        seen.insert(it.module.path.as_ref().and_then(|path| machine.real(path)).unwrap_or(it.root.clone()))
    });
    found
}

fn in_folder(machine: &Machine, folder: &Path, scope: Scope) -> Vec<Candidate> {
    let is_passed_by = |entry: &Path| {
        let name = name_of(entry).to_lowercase();
        let is_set_aside = name.ends_with(".bak") || name.contains(".backup-") || name.contains(".disabled");
        (OPENCLAW.lists("passed_by", &name) || is_set_aside) && machine.is_dir(entry)
    };
    machine
        .list(folder)
        .iter()
        .filter(|it| !is_passed_by(it))
        .flat_map(|it| in_entry(machine, it, scope))
        .collect()
}

fn in_entry(machine: &Machine, path: &Path, scope: Scope) -> Vec<Candidate> {
    if machine.is_dir(path) {
        return plugin_folder(machine, path, scope);
    }
    let is_script = has_ending(path, &ENDINGS) && !name_of(path).contains(".d.") && machine.exists(path);
    let Some(root) = path.parent().filter(|_| is_script) else { return Vec::new() };
    let form = if machine.exists(&root.join(MANIFEST)) { manifest(machine, root) } else { Form::LoneFile };
    vec![candidate(machine, root, path, form, &stem(path), scope)]
}

fn plugin_folder(machine: &Machine, root: &Path, scope: Scope) -> Vec<Candidate> {
    let (package, is_accepted) = package_file::read(machine, root);
    let listed = |key| package.as_ref()?.at(&["openclaw", key]).filter(|list| !list.items().is_empty());
    let files: Vec<PathBuf> = match listed("runtimeExtensions").or(listed("extensions")) {
        Some(list) => list.strings().map(|name| normalize(&root.join(name))).collect(),
        None if OPENCLAW.list("bundle_marks").iter().any(|mark| machine.exists(&root.join(mark))) => {
            return bundle(machine, root, scope);
        }
        None => Vec::from_iter(files::first(machine, root, OPENCLAW.list("index_files"))),
    };
    // Without a package.json that it can read, the host falls back on an index file.
    let is_index = matches!(&files[..], [file] if OPENCLAW.list("index_files").iter().any(|name| root.join(name) == *file));
    let is_accepted = match is_accepted {
        Fact::No(cause) if is_index && cause.code == Code::FILE_DROPPED => {
            Fact::yes("Its index file is its entry.")
        }
        fact => fact,
    };
    let name = package.as_ref().and_then(|it| it.str("name")?.rsplit('/').next()).unwrap_or(name_of(root));
    let each = |file: &PathBuf| {
        let mut found = candidate(machine, root, file, manifest(machine, root), name, scope);
        found.module = found.module.only_if(is_accepted.clone());
        if files.len() > 1 {
            Candidate { id: format!("{}/{}", found.id, stem(file)), ..found }
        } else {
            found
        }
    };
    files.iter().map(each).collect()
}

fn candidate(machine: &Machine, root: &Path, file: &Path, form: Form, name: &str, scope: Scope) -> Candidate {
    let declared = if let Form::Manifest(manifest) = &form { manifest.str("id") } else { None };
    let id = declared.unwrap_or(name).trim().to_lowercase();
    let mut module =
        Module { plugin: Some(id.clone()), ..Module::file(file, scope, "OpenClaw finds the plugin.") };
    if !machine.exists(file) {
        module.installed = OPENCLAW.cause("entry-missing").no();
    }
    Candidate { id, root: root.to_owned(), form, module: module.only_if(is_safe(machine, root, file)) }
}

fn manifest(machine: &Machine, root: &Path) -> Form {
    let path = root.join(MANIFEST);
    let invalid = |flaw: Flaw| {
        let flaw = flaw.fix(format!("Give the plugin an {MANIFEST} with `id` and `configSchema`."));
        Form::Invalid(flaw.fatal(&OPENCLAW))
    };
    let loaded = files::try_load(machine, &path, Format::Json5);
    match loaded.map(|file| Some(file?.checked(|it| shapes!("openclaw").flaw("Manifest", it)))) {
        Ok(Some(Document { node, flaw })) => flaw.map_or(Form::Manifest(node), invalid),
        Ok(None) => invalid(Flaw::new(format!("a plugin whose {MANIFEST} is missing"), Origin::file(root))),
        Err(cause) => Form::Invalid(cause),
    }
}

fn is_safe(machine: &Machine, root: &Path, file: &Path) -> Fact {
    let is_open = |path: &&Path| machine.stat(path).is_some_and(|stat| stat.mode & 0o002 != 0);
    let escapes =
        machine.real(file).zip(machine.real(root)).is_some_and(|(file, root)| !file.starts_with(root));
    match [file, root].into_iter().find(is_open) {
        Some(path) => OPENCLAW.cause_with("world-writable", &[("path", &path.display())]).no(),
        None if escapes => OPENCLAW.cause("entry-escapes").no(),
        None => Fact::yes("The plugin's files pass OpenClaw's checks."),
    }
}

fn bundle(machine: &Machine, root: &Path, scope: Scope) -> Vec<Candidate> {
    let manifest = OPENCLAW.list("bundle_marks").iter().find_map(|mark| {
        document::load(machine, &root.join(mark).join("plugin.json"), Format::Json5).parsed()
    });
    let id = manifest.as_ref().and_then(|it| it.str("name")).unwrap_or(name_of(root)).to_lowercase();
    let hooks = files::first(machine, root, OPENCLAW.list("bundle_hooks"));
    let live = OPENCLAW.cause("bundle-hooks").no();
    let module = Module {
        plugin: Some(id.clone()),
        path: hooks.clone(),
        live,
        ..Module::file(hooks.as_deref().unwrap_or(root), scope, "")
    };
    vec![Candidate { id, root: root.to_owned(), form: Form::Bundle, module }]
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}
