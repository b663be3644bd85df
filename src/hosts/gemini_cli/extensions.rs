//! Extensions, and the switches that turn them off.

use std::path::{Path, PathBuf};

use super::places;
use super::session::Session;
use crate::hosts::kit::environment::env_file;
use crate::hosts::kit::folders;
use crate::hosts::kit::shape::shapes;
use crate::hosts::kit::{Document, Flaw, files, name_of};
use crate::hosts::tables::GEMINI_CLI;
use crate::machine::Machine;
use crate::model::{Fact, Origin, Setup};
use crate::syntax::document::{Format, JsonDialect, Node};
use crate::syntax::dotenv::{self, Variables};

const STRICT: Format = Format::Json(JsonDialect::STRICT);
const MANIFEST: &str = "gemini-extension.json";

pub struct Extension {
    pub name: String,
    /// Where its files are: elsewhere, for a linked one.
    pub folder: PathBuf,
    pub manifest: Option<Node>,
    pub active: Fact,
    /// Its own `.env` file, and over that the project's.
    pub values: Variables,
}

pub fn load(session: &Session, setup: &mut Setup) -> Vec<Extension> {
    let (machine, project) = (session.launch.machine, session.launch.project);
    let home = GEMINI_CLI.place(machine, "user").join("extensions");
    let folders = files::list(machine, &home, setup);
    let mut extensions: Vec<Extension> = folders
        .iter()
        .filter(|folder| machine.is_dir(folder))
        .map(|folder| read(session, folder, setup))
        .collect();
    refuse_duplicates(&extensions, setup);
    if !extensions.is_empty() {
        let enablement = enablement(machine, home.join("extension-enablement.json"), setup);
        for extension in &mut extensions {
            let enabled = enabled(session, &extension.name, enablement.as_ref());
            extension.active = extension.active.clone().and(enabled);
        }
    }
    if !places::is_home(machine, project) {
        extensions.extend(machine.list(&project.join(".gemini/extensions")).into_iter().map(in_project));
    }
    extensions
}

impl Extension {
    /// The settings that its manifest declares and that have a value. Its hooks get them as variables.
    pub fn hook_variables(&self) -> impl Iterator<Item = (String, String)> {
        declared_settings(self.manifest.as_ref()).iter().filter_map(|setting| {
            let name = setting.str("envVar")?;
            Some((name.to_owned(), self.values.get(name)?.clone()))
        })
    }

    /// Its `hooks/hooks.json`, and whether the host accepts that file.
    pub fn hooks(&self, machine: &Machine, setup: &mut Setup) -> Option<(Node, Fact)> {
        let path = self.folder.join("hooks/hooks.json");
        let loaded = files::try_load(machine, &path, STRICT);
        let Document { node, flaw } =
            if self.active.is_no() { loaded.ok()? } else { files::or_doubt(loaded, setup) }?;
        if let Some(flaw) = flaw {
            let cause = flaw.dropped(&GEMINI_CLI, machine, "an extension's hooks file");
            setup.findings.extend((node.members().is_empty() && !self.active.is_no()).then(|| cause.clone()));
            return Some((node, cause.no()));
        }
        let misfit =
            self.hook_variables().next().and_then(|_| shapes!("gemini-cli").misfit("ConfiguredHooks", &node));
        let lost =
            misfit.map(|it| GEMINI_CLI.cause("extension-hook-malformed").fix(it.sentence()).at(it.at).no());
        Some((node, lost.unwrap_or_else(|| Fact::yes("Gemini CLI loads this extension"))))
    }
}

fn in_project(folder: PathBuf) -> Extension {
    let active = GEMINI_CLI.cause("extension-in-project").at(Origin::file(&folder)).no();
    Extension { name: name_of(&folder).to_owned(), folder, manifest: None, active, values: Variables::new() }
}

fn read(session: &Session, installed: &Path, setup: &mut Setup) -> Extension {
    let machine = session.launch.machine;
    let (folder, record) = folders::extension_folder(session.launch, installed, "gemini", setup);
    let path = folder.join(MANIFEST);
    let loaded = files::try_load(machine, &path, STRICT);
    let (manifest, valid) = match loaded
        .map(|file| Some(file?.checked(|it| shapes!("gemini-cli").flaw("Manifest", it))))
    {
        Ok(None) => (None, GEMINI_CLI.cause("extension-no-manifest").at(Origin::file(&folder)).no()),
        Ok(Some(Document { flaw: Some(flaw), .. })) => {
            (None, GEMINI_CLI.cause_with("extension-bad-manifest", &[("flaw", &flaw.what)]).at(flaw.at).no())
        }
        Ok(Some(file)) => (Some(file.node), Fact::yes("the extension is installed")),
        Err(cause) => {
            setup.doubts.push(cause.clone());
            (None, cause.unknown())
        }
    };
    let name = manifest
        .as_ref()
        .and_then(|root| root.str("name"))
        .map_or_else(|| name_of(installed).to_owned(), str::to_owned);
    if declared_settings(manifest.as_ref()).iter().any(|setting| setting.bool("sensitive") == Some(true)) {
        setup.assumptions.push(format!("No setting of {name} in the keychain changes what its hooks do."));
    }
    let values = values(session, &installed.with_file_name(&name), setup);
    Extension { name, folder, manifest, active: valid.and(permitted(session, record.as_ref())), values }
}

fn declared_settings(manifest: Option<&Node>) -> &[Node] {
    manifest.and_then(|manifest| manifest.get("settings")).map_or(&[], Node::items)
}

/// `storage` is the folder that bears the extension's name, wherever its files are.
fn values(session: &Session, storage: &Path, setup: &mut Setup) -> Variables {
    let switch = session.settings.last(&["experimental", "extensionConfig"]);
    if switch.is_some_and(|switch| !super::settings::is_on(&switch.value)) {
        return Variables::new();
    }
    let project = (!session.trust.session.is_no()).then_some(session.launch.project);
    let folders = [storage].into_iter().chain(project);
    let files = folders.filter_map(|folder| env_file(session.launch.machine, &folder.join(".env"), setup));
    files.flat_map(|file| dotenv::as_node(&file.text)).collect()
}

/// The settings that restrict where an extension may come from.
fn permitted(session: &Session, record: Option<&Node>) -> Fact {
    let settings = &session.settings;
    let allowed =
        settings.last(&["security", "allowedExtensions"]).filter(|list| !list.value.items().is_empty());
    if let Some(allowed) = allowed {
        let fits = |source: &str| {
            allowed
                .value
                .strings()
                .any(|pattern| regex::Regex::new(pattern).is_ok_and(|regex| regex.is_match(source)))
        };
        if record.and_then(|record| record.str("source")).is_some_and(fits) {
            return Fact::yes("security.allowedExtensions lists its source");
        }
        return GEMINI_CLI.cause("extension-unlisted").at(allowed.origin()).no();
    }
    let is_remote = matches!(record.and_then(|record| record.str("type")), Some("git" | "github-release"));
    match settings.last(&["security", "blockGitExtensions"]) {
        Some(block) if is_remote && super::settings::boolean(&block.value) == Some(true) => {
            GEMINI_CLI.cause("extension-from-git").at(block.origin()).no()
        }
        Some(_) | None => Fact::yes("no setting restricts extensions"),
    }
}

fn refuse_duplicates(extensions: &[Extension], setup: &mut Setup) {
    let mut names = std::collections::BTreeSet::new();
    let loaded = extensions.iter().filter(|extension| extension.active.is_yes());
    for name in loaded.filter_map(|extension| extension.manifest.as_ref()?.member("name")) {
        if !names.insert(name.value.as_str()) {
            let cause =
                Flaw::new("the name of another installed extension", name.origin()).fatal(&GEMINI_CLI);
            setup.doubts.push(cause.fix("Remove one of the two extensions."));
        }
    }
}

/// The host ignores the whole file when any entry is malformed.
fn enablement(machine: &Machine, path: PathBuf, setup: &mut Setup) -> Option<Node> {
    let file = files::load(machine, &path, STRICT, setup);
    setup.config_files.push(path);
    let file = file?.checked(|root| shapes!("gemini-cli").flaw("Enablement", root));
    file.flaw.is_none().then_some(file.node)
}

fn enabled(session: &Session, name: &str, enablement: Option<&Node>) -> Fact {
    folders::switched(&GEMINI_CLI, &session.flags, enablement, name, session.launch.project)
        .unwrap_or_else(|| Fact::yes("the extension is enabled"))
}
