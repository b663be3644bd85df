//! One start of the host: its settings files, folder trust and variables.

use std::path::{Path, PathBuf};

use crate::hosts::Launch;
use crate::hosts::kit::environment::{env_file, is_on};
use crate::hosts::kit::flags::Flags;
use crate::hosts::kit::{Document, Layer, Layers, files, folders, layers};
use crate::hosts::tables::QWEN_CODE;
use crate::machine::Machine;
use crate::model::{Fact, Scope, Setup};
use crate::syntax::document::{Format, JsonDialect, Member};
use crate::syntax::dotenv::{self, Variables};

pub const JSON: Format = Format::Json(JsonDialect { comments: true, ..JsonDialect::WITH_BOM });

pub struct Session<'a> {
    pub launch: Launch<'a>,
    pub flags: Flags,
    /// `~/.qwen`, or what replaces it.
    pub user: PathBuf,
    pub settings: Layers,
    pub trust: Fact,
    /// What `.env` files and the `env` setting add to the environment.
    pub variables: Variables,
    /// No in the bare and safe modes, which go without hooks and without the settings' rules.
    pub customised: Fact,
}

/// The home folder's own `.env` files can move it.
pub fn user_folder(machine: &Machine) -> PathBuf {
    let texts =
        [".qwen/.env", ".env"].into_iter().filter_map(|name| machine.peek(&machine.home().join(name)));
    let in_files = texts.filter_map(|text| dotenv::as_node(&text).remove("QWEN_HOME"));
    let moved =
        machine.env("QWEN_HOME").map(str::to_owned).into_iter().chain(in_files).find(|it| !it.is_empty());
    machine.expand(moved.as_deref().unwrap_or("~/.qwen"), machine.home())
}

impl<'a> Session<'a> {
    pub fn start(launch: Launch<'a>, setup: &mut Setup) -> Self {
        let Launch { machine, project, args } = launch;
        let (flags, user) = (QWEN_CODE.flags(args), user_folder(machine));
        let place = |name| QWEN_CODE.place(machine, name);
        let mut layers = Vec::from_iter(layer(machine, place("system_defaults"), Scope::Managed, setup));
        layers.extend(layer(machine, user.join("settings.json"), Scope::User, setup));
        let below_system = layers.len();
        layers.extend(layer(machine, place("system_settings"), Scope::Managed, setup));
        let mut settings = Layers(layers);
        let trust = trust(launch, &user, &settings, setup);
        if machine.real(machine.home()).as_deref() != Some(project) {
            let own = layer(machine, project.join(".qwen/settings.json"), Scope::Project, setup);
            let own = own.map(|own| Layer { loaded: own.loaded.and(trust.clone()), ..own });
            settings.0.splice(below_system..below_system, own);
            settings.0.extend(layers::above_start(&QWEN_CODE, launch, ".qwen"));
            settings.0.extend(layers::near_misses(
                &QWEN_CODE,
                machine,
                &project.join(".qwen"),
                Scope::Project,
            ));
        }
        let mut variables = env_files(launch, &user, &trust, setup);
        for member in settings.each(&["env"]).into_iter().rev().flat_map(|env| env.value.members()) {
            let value = member.value.as_str().filter(|_| !variables.contains_key(&member.key));
            variables.extend(value.map(|value| (member.key.clone(), value.to_owned())));
        }
        variables.retain(|name, _| machine.env(name).is_none_or(str::is_empty));
        let customised = customised(&machine.with_variables(&variables), &flags);
        Self { launch, flags, user, settings, trust, variables, customised }
    }
}

/// The host empties a project's file that it cannot parse, and goes on. Any other flaw stops it.
fn layer(machine: &Machine, path: PathBuf, scope: Scope, setup: &mut Setup) -> Option<Layer> {
    let file = files::load(machine, &path, JSON, setup);
    setup.config_files.push(path);
    let is_emptied = scope == Scope::Project && file.as_ref()?.flaw.is_some();
    let Document { node: root, flaw } = file?.object();
    let loaded = match flaw {
        None => Fact::yes("Qwen Code loads this file."),
        Some(flaw) if is_emptied => {
            flaw.dropped(&QWEN_CODE, machine, "the whole file, and empties it on disk,").no()
        }
        Some(flaw) => flaw.fatal(&QWEN_CODE).unknown(),
    };
    if is_emptied { &mut setup.findings } else { &mut setup.doubts }.extend(loaded.cause().cloned());
    Some(Layer { scope, root, loaded })
}

fn trust(launch: Launch, user: &Path, settings: &Layers, setup: &mut Setup) -> Fact {
    let machine = launch.machine;
    let is_off = |switch: &Member| switch.is(false) || switch.value.is_null();
    if settings.last(&["security", "folderTrust", "enabled"]).is_none_or(is_off) || machine.project_only() {
        return Fact::yes("Folder trust is off, so every folder is trusted.");
    }
    setup.assumptions.push("No connected IDE overrides Qwen Code's trust in the folder.".to_owned());
    let path = machine.env_path("QWEN_CODE_TRUSTED_FOLDERS_PATH").unwrap_or(user.join("trustedFolders.json"));
    let store = layer(machine, path, Scope::User, setup);
    match folders::trust_entry(launch, store.as_ref().map_or(&[], |store| store.root.members())) {
        Some(entry) if matches!(entry.value.as_str(), Some("TRUST_FOLDER" | "TRUST_PARENT")) => {
            Fact::yes("The folder is trusted.")
        }
        entry => QWEN_CODE.cause("untrusted").at(entry.map(Member::origin)).no(),
    }
}

/// The nearest file at or above a trusted start folder, then the user's. The first to set a name wins.
fn env_files(
    Launch { machine, project, .. }: Launch,
    user: &Path,
    trust: &Fact,
    setup: &mut Setup,
) -> Variables {
    let home = machine.home();
    let mut folders = project.ancestors().take_while(|folder| *folder != home && !trust.is_no());
    let nearest = folders.find_map(|folder| files::first(machine, folder, &[".qwen/.env", ".env"]));
    let paths = nearest.into_iter().chain([user.join(".env"), home.join(".qwen/.env"), home.join(".env")]);
    paths
        .rev()
        .filter_map(|path| env_file(machine, &path, setup))
        .flat_map(|it| dotenv::as_node(&it.text))
        .collect()
}

fn customised(machine: &Machine, flags: &Flags) -> Fact {
    let flag = ["--bare", "--safe-mode"].into_iter().find(|flag| flags.has(flag));
    let mut variables = ["QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"].into_iter();
    let Some(switch) = flag.or_else(|| variables.find(|name| machine.env(name).is_some_and(is_on))) else {
        return flags.understood();
    };
    QWEN_CODE.cause_with("reduced-mode", &[("switch", &switch)]).no()
}
