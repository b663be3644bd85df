//! Hooks in places where Codex does not look on this start.

use std::path::{Path, PathBuf};

use super::sources::Source;
use crate::hosts::codex::config::{Config, is_project_config};
use crate::hosts::codex::declared::declarations;
use crate::hosts::kit::Document;
use crate::machine::InputState;
use crate::model::{self, Cause, Code, Scope};
use crate::syntax::document::{self, Format, JsonDialect};

const LAYER_FILES: [&str; 2] = ["hooks.json", "config.toml"];
const LOOKALIKES: [&str; 4] = ["hooks/hooks.json", "hooks.toml", "settings.json", "requirements.toml"];

struct Stray {
    file: PathBuf,
    scope: Scope,
    why: Cause,
}

pub fn all<'a>(config: &Config) -> Vec<Source<'a>> {
    let mut strays = lookalikes(config);
    strays.extend(displaced_user_files(config));
    strays.extend(other_profiles(config));
    strays.extend(worktree_files(config));
    strays.extend(above_the_root(config));
    strays.into_iter().filter_map(|stray| read(config, stray)).collect()
}

fn read<'a>(config: &Config, Stray { file, scope, why }: Stray) -> Option<Source<'a>> {
    let is_toml = file.extension().is_some_and(|ending| ending == "toml");
    let format = if is_toml { Format::Toml } else { Format::Json(JsonDialect::LENIENT) };
    let root = Document::of(document::parse(&model::Source::new(&file, config.machine.peek(&file)?), format))
        .ok()??
        .node;
    let events = root.get("hooks").filter(|events| !declarations(events).is_empty())?.clone();
    config.machine.log(
        &file,
        InputState::Skipped,
        Some("Codex loads no hooks from it on this start".to_owned()),
    );
    Some(Source { name: file.to_string_lossy().into_owned(), scope, plugin: None, events, off: Some(why) })
}

fn in_folder(folder: &Path, names: &[&str], scope: Scope, text: &str, fix: &str) -> Vec<Stray> {
    let why = Cause::new(Code::FILE_NOT_LOADED, text).fix(fix);
    names.iter().map(|name| Stray { file: folder.join(name), scope, why: why.clone() }).collect()
}

fn lookalikes(config: &Config) -> Vec<Stray> {
    let folders = config.layers.iter().filter_map(|layer| Some((layer.folder()?, layer.tier.scope())));
    (folders.filter(|(_, scope)| *scope != Scope::Managed))
        .flat_map(|(folder, scope)| {
            let text = "In this folder Codex reads hooks only from `hooks.json` and `config.toml`.";
            let fix = format!("Move the hooks to {}.", folder.join("hooks.json").display());
            in_folder(folder, &LOOKALIKES, scope, text, &fix)
        })
        .collect()
}

fn displaced_user_files(config: &Config) -> Vec<Stray> {
    let default = config.machine.home().join(".codex");
    let is_a_layer = config.layers.iter().any(|layer| layer.folder() == Some(&default));
    if !is_a_layer && is_project_config(config, &default) {
        let text = "`CODEX_HOME` points elsewhere, so Codex does not read this folder.";
        in_folder(
            &default,
            &LAYER_FILES,
            Scope::User,
            text,
            "Unset `CODEX_HOME`, or register the hook there.",
        )
    } else if config.flags.has("--ignore-user-config") {
        let text = "With `--ignore-user-config`, Codex does not read this file.";
        in_folder(&config.home, &["config.toml"], Scope::User, text, "Leave the flag out.")
    } else {
        Vec::new()
    }
}

fn other_profiles(config: &Config) -> Vec<Stray> {
    let profile = |file: PathBuf| {
        let name = file.file_name()?.to_str()?.strip_suffix(".config.toml")?;
        let text = format!("Codex reads this profile only when it is started with `-p {name}`.");
        let fix =
            format!("Move the hook to `config.toml`, or audit that start: add `--host codex -- -p {name}`.");
        let why = Cause::new(Code::START_DEPENDENT, text).fix(fix);
        config.layers.iter().all(|layer| layer.file != file).then_some(Stray {
            file,
            scope: Scope::User,
            why,
        })
    };
    config.machine.list(&config.home).into_iter().filter_map(profile).collect()
}

fn worktree_files(config: &Config) -> Vec<Stray> {
    let own_folders = config.project.folders(config).into_iter().map(|folder| folder.join(".codex"));
    own_folders
        .filter_map(|own| Some((config.project.in_main_checkout(&own)?, own)))
        .flat_map(|(main, own)| {
            if config.machine.is_dir(&own) {
                let text = "In a linked worktree Codex takes hooks from the main checkout, and ignores these.";
                let fix = format!("Register the hook in {}.", main.display());
                in_folder(&own, &LAYER_FILES, Scope::Project, text, &fix)
            } else {
                let text = "In a linked worktree Codex loads the main checkout's hooks only if the worktree has a `.codex` folder too.";
                in_folder(&main, &LAYER_FILES, Scope::Project, text, &format!("Create {}.", own.display()))
            }
        })
        .collect()
}

fn above_the_root(config: &Config) -> Vec<Stray> {
    let root = &config.project.root;
    let text = format!("Codex takes {} as the project's root, and looks no higher.", root.display());
    let fix = "Start Codex in the folder that holds this `.codex`, or register the hook in the project.";
    let main = config.project.in_main_checkout(root);
    (root.ancestors().skip(1))
        .filter(|folder| *folder != config.machine.home() && Some(*folder) != main.as_deref())
        .map(|folder| folder.join(".codex"))
        .filter(|folder| is_project_config(config, folder))
        .flat_map(|folder| in_folder(&folder, &LAYER_FILES, Scope::Project, &text, fix))
        .collect()
}
