//! Hooks in places where Codex does not look on this start.

use std::path::{Path, PathBuf};

use super::sources::Source;
use crate::hosts::codex::config::{Config, is_project_config};
use crate::hosts::codex::declared::declarations;
use crate::hosts::kit::Document;
use crate::hosts::tables::CODEX;
use crate::model::{self, Cause, Scope};
use crate::syntax::document::{self, Format, JsonDialect};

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
    config.machine.skip(&file, "Codex loads no hooks from it on this start");
    Some(Source { name: file.to_string_lossy().into_owned(), scope, plugin: None, events, off: Some(why) })
}

/// The files of one of the table's lists.
fn in_folder(folder: &Path, list: &str, scope: Scope, why: Cause) -> Vec<Stray> {
    CODEX.list(list).iter().map(|name| Stray { file: folder.join(name), scope, why: why.clone() }).collect()
}

fn lookalikes(config: &Config) -> Vec<Stray> {
    let folders = config.layers.iter().filter_map(|layer| Some((layer.folder()?, layer.tier.scope())));
    (folders.filter(|(_, scope)| *scope != Scope::Managed))
        .flat_map(|(folder, scope)| {
            let why = CODEX.cause_with("lookalike", &[("file", &folder.join("hooks.json").display())]);
            in_folder(folder, "lookalikes", scope, why)
        })
        .collect()
}

fn displaced_user_files(config: &Config) -> Vec<Stray> {
    let default = config.machine.home().join(".codex");
    let is_a_layer = config.layers.iter().any(|layer| layer.folder() == Some(&default));
    if !is_a_layer && is_project_config(config, &default) {
        in_folder(&default, "layer_files", Scope::User, CODEX.cause("home-moved"))
    } else if config.flags.has("--ignore-user-config") {
        vec![Stray { file: config.user_file(), scope: Scope::User, why: CODEX.cause("user-config-ignored") }]
    } else {
        Vec::new()
    }
}

fn other_profiles(config: &Config) -> Vec<Stray> {
    let profile = |file: PathBuf| {
        let name = file.file_name()?.to_str()?.strip_suffix(".config.toml")?;
        let why = CODEX.cause_with("other-profile", &[("name", &name)]);
        let is_unused = config.layers.iter().all(|layer| layer.file != file);
        is_unused.then_some(Stray { file, scope: Scope::User, why })
    };
    config.machine.list(&config.home).into_iter().filter_map(profile).collect()
}

fn worktree_files(config: &Config) -> Vec<Stray> {
    let own_folders = config.project.folders(config).into_iter().map(|folder| folder.join(".codex"));
    own_folders
        .filter_map(|own| Some((config.project.in_main_checkout(&own)?, own)))
        .flat_map(|(main, own)| {
            if config.machine.is_dir(&own) {
                let why = CODEX.cause_with("worktree-ignored", &[("main", &main.display())]);
                in_folder(&own, "layer_files", Scope::Project, why)
            } else {
                let why = CODEX.cause_with("worktree-lacks-folder", &[("own", &own.display())]);
                in_folder(&main, "layer_files", Scope::Project, why)
            }
        })
        .collect()
}

fn above_the_root(config: &Config) -> Vec<Stray> {
    let root = &config.project.root;
    let why = CODEX.cause_with("above-root", &[("root", &root.display())]);
    let main = config.project.in_main_checkout(root);
    (root.ancestors().skip(1))
        .filter(|folder| *folder != config.machine.home() && Some(*folder) != main.as_deref())
        .map(|folder| folder.join(".codex"))
        .filter(|folder| is_project_config(config, folder))
        .flat_map(|folder| in_folder(&folder, "layer_files", Scope::Project, why.clone()))
        .collect()
}
