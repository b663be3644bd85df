//! Which plugins load.

mod contents;
mod locate;
mod needs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::contents::Plugin;
use self::locate::{Located, Standing, Store};
use super::provider::{PluginRoot, Provider};
use super::reader::Reader;
use super::settings::{Settings, as_text};
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Fact, Origin, Scope};
use crate::syntax::document::{Member, Node};

/// What stands for the marketplace in the id of a plugin that has none.
const SKILLS_FOLDER: &str = "skills-dir";
const FROM_FLAG: &str = "inline";
const BUILT_IN: &str = "builtin";

/// Registers their hooks, and returns those that load or may load.
pub fn read(reader: &mut Reader, settings: &Settings) -> Vec<(Plugin, Provider)> {
    let mut plugins = from_marketplaces(reader, settings);
    let session = reader.session;
    let mut folders: Vec<(PathBuf, &str, Fact)> = Vec::new();
    let own = session.start.join(".claude");
    let in_project =
        (own != session.config).then(|| (own, session.reads("project").and(session.trusted("this plugin"))));
    for (parent, live) in [(session.config.clone(), session.reads("user"))].into_iter().chain(in_project) {
        let found = with_manifest(reader, &parent.join("skills"));
        folders.extend(found.into_iter().map(|folder| (folder, SKILLS_FOLDER, live.clone())));
    }
    for path in session.flags.values("--plugin-dir") {
        let live = Fact::yes("Claude Code loads it from `--plugin-dir`.");
        let found = from_flag(reader, session.machine.expand(path, session.start));
        folders.extend(found.into_iter().map(|folder| (folder, FROM_FLAG, live.clone())));
    }
    for (folder, market, live) in folders {
        let plugin = Plugin::open(reader, &folder, None);
        let id = format!("{}@{market}", plugin.name);
        let switch = enabled(settings, &id).map(|(_, switch)| switch).filter(|switch| !switch.is(true));
        let live = switch.map(turned_off).into_iter().fold(live, Fact::and);
        plugins.push((plugin, provider(settings, id, folder, false, live)));
    }
    needs::apply(session.machine, &mut plugins);
    plugins.into_iter().filter_map(|(plugin, provider)| plugin.register(reader, provider)).collect()
}

fn with_manifest(reader: &mut Reader, parent: &Path) -> Vec<PathBuf> {
    let mut folders = reader.list(parent);
    folders.retain(|folder| reader.session.machine.exists(&folder.join(contents::MANIFEST)));
    folders
}

/// One plugin, or a folder of them.
fn from_flag(reader: &mut Reader, path: PathBuf) -> Vec<PathBuf> {
    let machine = reader.session.machine;
    if machine.is_file(&path) {
        reader.setup.doubts.push(machine.unreadable(&path, &"it is a packed plugin"));
        return Vec::new();
    }
    let children = if machine.exists(&path.join(contents::MANIFEST)) {
        Vec::new()
    } else {
        with_manifest(reader, &path)
    };
    if children.is_empty() { vec![path] } else { children }
}

fn provider(settings: &Settings, id: String, folder: PathBuf, managed: bool, live: Fact) -> Provider {
    // A project's own files cannot set a plugin's options.
    let configs = settings.certain().all("pluginConfigs");
    let configs = configs.filter(|(scope, _)| !matches!(scope, Scope::Project | Scope::Local));
    let mut options = BTreeMap::new();
    for option in
        configs.filter_map(|(_, configs)| configs.value.at(&[&id, "options"])).flat_map(Node::members)
    {
        options.entry(option.key.clone()).or_insert_with(|| as_text(&option.value));
    }
    Provider {
        plugin: Some(PluginRoot { id, folder, managed, options }),
        ..Provider::new(Scope::Plugin, live)
    }
}

/// The strongest layer's entry for a plugin.
fn enabled<'a>(settings: &'a Settings, id: &str) -> Option<(Scope, &'a Member)> {
    settings
        .possible()
        .all("enabledPlugins")
        .find_map(|(scope, plugins)| Some((scope, plugins.value.member(id)?)))
}

fn turned_off(switch: &Member) -> Fact {
    CLAUDE_CODE.cause_with("plugin-off", &[("id", &switch.key)]).at(switch.origin()).no()
}

/// Each plugin that some file enables, with whether that holds. One that nobody enables is no loss.
fn wanted(settings: &Settings) -> Vec<(&Member, bool, Fact)> {
    let loaded = settings.possible().iter().map(|layer| (&layer.node, layer.live.clone()));
    let lost = settings.lost.iter().map(|(node, cause)| (node, Fact::No(cause.clone())));
    let mut wanted: Vec<(&Member, bool, Fact)> = Vec::new();
    for (file, live) in loaded.chain(lost) {
        for switch in file.members_of("enabledPlugins") {
            if !switch.is(true) || wanted.iter().any(|(known, ..)| known.key == switch.key) {
                continue;
            }
            wanted.push(match enabled(settings, &switch.key) {
                Some((_, strongest)) if !strongest.is(true) => (switch, false, turned_off(strongest)),
                strongest => (switch, matches!(strongest, Some((Scope::Managed, _))), live.clone()),
            });
        }
    }
    wanted.retain(|(switch, ..)| {
        !matches!(switch.key.rsplit('@').next(), Some(SKILLS_FOLDER | FROM_FLAG | BUILT_IN))
    });
    wanted
}

fn from_marketplaces(reader: &mut Reader, settings: &Settings) -> Vec<(Plugin, Provider)> {
    let wanted = wanted(settings);
    if wanted.is_empty() {
        return Vec::new();
    }
    if reader.session.machine.project_only() {
        let assumed = "The plugins that the project enables are outside it, and their hooks are not counted.";
        reader.setup.assumptions.push(assumed.to_owned());
        return Vec::new();
    }
    let stores = Store::all(reader, settings.possible());
    let (mut plugins, mut missing) = (Vec::new(), Vec::new());
    for (switch, managed, live) in wanted {
        let id = &switch.key;
        let mut lists = settings.possible().all("enabledPlugins");
        let by_user = lists.any(|(scope, list)| {
            matches!(scope, Scope::User | Scope::Managed)
                && list.value.member(id).is_some_and(|it| it.is(true))
        });
        let found = stores.iter().map(|store| store.locate(reader, id, by_user));
        let best =
            found.min_by_key(|found| (!matches!(found.standing, Standing::Loads), found.folder.is_none()));
        let Some(Located { folder, listing, standing }) = best else { continue };
        let live = live.and(standing_fact(&standing, id, switch.origin()));
        let Some(folder) = folder else {
            // Without its files, nothing says that it is a guard.
            missing.push(id.as_str());
            continue;
        };
        let live = forbidden(settings, &stores, id).into_iter().fold(live, Fact::and);
        let mut plugin = Plugin::open(reader, &folder, listing);
        id.rsplit_once('@').map_or(id.as_str(), |(name, _)| name).clone_into(&mut plugin.name);
        plugins.push((plugin, provider(settings, id.clone(), folder, managed, live)));
    }
    if !missing.is_empty() {
        let assumed = format!(
            "These plugins are enabled and not installed, so they add nothing: {}.",
            missing.join(", ")
        );
        reader.setup.assumptions.push(assumed);
    }
    plugins
}

fn standing_fact(standing: &Standing, id: &str, at: Origin) -> Fact {
    match standing {
        Standing::Loads => Fact::yes("The plugin is installed and enabled."),
        Standing::Uncached => CLAUDE_CODE.cause_with("plugin-uncached", &[("id", &id)]).at(at).unknown(),
        Standing::Absent(why) => {
            CLAUDE_CODE.cause_with("plugin-absent", &[("id", &id), ("why", &why)]).at(at).no()
        }
    }
}

/// Managed lists of marketplaces. They may hold patterns, so only an equal entry settles anything.
fn forbidden(settings: &Settings, stores: &[Store], id: &str) -> Option<Fact> {
    let source = stores.iter().find_map(|store| store.marketplace_source(id.rsplit('@').next()?))?.to_json();
    let list = |key| settings.possible().managed(key).filter(|list| list.value.is_list());
    let holds = |list: &Member| list.value.items().iter().any(|entry| entry.to_json() == source);
    let has_patterns = |list: &Member| {
        list.value
            .items()
            .iter()
            .any(|entry| entry.str("source").is_some_and(|kind| kind.ends_with("Pattern")))
    };
    let unlisted = list("strictKnownMarketplaces").filter(|list| !holds(list));
    let list = unlisted.or(list("blockedMarketplaces").filter(|list| holds(list) || has_patterns(list)))?;
    let cause = CLAUDE_CODE
        .cause_with("marketplace-barred", &[("key", &list.key), ("id", &id)])
        .at(list.key_origin.clone());
    Some(if has_patterns(list) { Fact::Unknown(cause) } else { Fact::No(cause) })
}
