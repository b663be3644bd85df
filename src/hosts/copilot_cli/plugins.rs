//! Plugins: installed, enabled from a directory marketplace, or passed with `--plugin-dir`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::files::{BadEntry, read_file};
use super::hooks::{Provider, Reader};
use super::session::{LENIENT_JSON, STRICT_JSON, Session};
use super::settings::Settings;
use crate::hosts::kit::files;
use crate::hosts::tables::COPILOT_CLI;
use crate::machine::{Machine, normalize};
use crate::model::{Cause, Code, Fact, Origin, Scope};
use crate::syntax::document::{self, Member, Node};

pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
    pub manifest: Option<Node>,
    pub live: Fact,
}

pub fn read(reader: &mut Reader, settings: &Settings) -> Vec<Plugin> {
    let session = reader.session;
    let mut folders = BTreeSet::new();
    // The first mention of a folder decides, and the hooks of those from flags run last.
    let mut plugins: Vec<Plugin> =
        from_flags(session).filter(|it| folders.insert(it.folder.clone())).collect();
    let flagged = plugins.len();
    let found =
        from_marketplaces(session, settings).chain(installed(session, settings)).chain(unlisted(session));
    plugins.extend(found.filter(|it| folders.insert(it.folder.clone())));
    for plugin in plugins[flagged..].iter().chain(&plugins[..flagged]) {
        read_hooks(reader, plugin);
    }
    plugins
}

impl Plugin {
    fn new(machine: &Machine, name: Option<&str>, folder: PathBuf, live: Fact) -> Self {
        let manifest = files::first(machine, &folder, COPILOT_CLI.list("manifests"))
            .and_then(|path| document::load(machine, &path, STRICT_JSON).parsed());
        let name = name.or_else(|| manifest.as_ref()?.str("name")).map(str::to_owned);
        let name =
            name.unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into_owned());
        Self { name, folder, manifest, live }
    }

    pub fn field(&self, key: &str) -> Option<&Node> {
        self.manifest.as_ref()?.get(key)
    }
}

fn not_loaded(text: &str, fix: &str, at: Origin) -> Fact {
    Cause::new(Code::PLUGIN_NOT_LOADED, text).fix(fix).at(at).no()
}

fn switched(switch: &Member) -> Fact {
    match switch.value.as_bool() {
        Some(true) => Fact::yes("The plugin is enabled."),
        Some(false) | None => not_loaded(
            "The plugin is turned off, so Copilot CLI runs none of its hooks.",
            "Set this to `true`.",
            switch.origin(),
        ),
    }
}

fn from_flags(session: &Session) -> impl Iterator<Item = Plugin> {
    session.flags.values("--plugin-dir").map(|folder| {
        let folder = session.machine.expand(folder, &session.cwd);
        let live = match files::first(session.machine, &folder, COPILOT_CLI.list("manifests")) {
            Some(_) => Fact::yes("`--plugin-dir` loads the plugin."),
            None => not_loaded(
                "Copilot CLI ignores a `--plugin-dir` with no manifest.",
                "Add a `plugin.json` with its name.",
                Origin::file(&folder),
            ),
        };
        Plugin::new(session.machine, None, folder, live)
    })
}

/// Nothing is copied from a directory marketplace: settings name the plugin, and its index the folder.
fn from_marketplaces(session: &Session, settings: &Settings) -> impl Iterator<Item = Plugin> {
    let machine = session.machine;
    let named = settings.layers().filter_map(|layer| layer.get("enabledPlugins")).flat_map(Node::members);
    named.filter_map(move |member| {
        let (name, market) = member.key.rsplit_once('@')?;
        let source = settings.entry("extraKnownMarketplaces", market)?.value.get("source")?;
        let market = machine
            .expand(source.str("path").filter(|_| source.str("source") == Some("directory"))?, &session.root);
        let index = document::load(
            machine,
            &files::first(machine, &market, COPILOT_CLI.list("marketplaces"))?,
            LENIENT_JSON,
        )
        .parsed()?;
        let listed = index.get("plugins")?.items().iter().find(|plugin| plugin.str("name") == Some(name))?;
        let base = index.at(&["metadata", "pluginRoot"]).and_then(Node::as_str).unwrap_or(".");
        let folder = normalize(&market.join(base).join(listed.str("source")?));
        Some(Plugin::new(
            machine,
            Some(name),
            folder,
            switched(settings.entry("enabledPlugins", &member.key)?),
        ))
    })
}

fn installed(session: &Session, settings: &Settings) -> impl Iterator<Item = Plugin> {
    let records =
        session.state.iter().filter_map(|state| state.get("installedPlugins")).flat_map(Node::items);
    records.filter_map(|record| {
        let (name, market) = (record.str("name")?, record.str("marketplace").unwrap_or_default());
        // For a direct install, settings can turn it on and not off.
        let in_settings = match market {
            "" => settings.entry("enabledPlugins", name).filter(|switch| switch.is(true)),
            market => settings.entry("enabledPlugins", &format!("{name}@{market}")),
        };
        let unsure = COPILOT_CLI.cause("no-enabled-field").at(record.origin());
        let live = in_settings.or(record.member("enabled")).map_or(unsure.unknown(), switched);
        let usual =
            session.config.join("installed-plugins").join(if market.is_empty() { "_direct" } else { market });
        let folder = record
            .str("cache_path")
            .map_or(usual.join(name), |it| session.machine.expand(it, &session.config));
        Some(Plugin::new(session.machine, Some(name), folder, live))
    })
}

fn unlisted(session: &Session) -> impl Iterator<Item = Plugin> {
    session.machine.list(&session.config.join("installed-plugins/_direct")).into_iter().map(|folder| {
        let text = "`config.json` does not list this plugin as installed, so Copilot CLI does not load it.";
        let live = not_loaded(text, "Install it with `copilot plugin install`.", Origin::file(&folder));
        Plugin::new(session.machine, None, folder, live)
    })
}

/// The manifest's `hooks`, a path or the events themselves, replaces the usual files.
fn read_hooks(reader: &mut Reader, plugin: &Plugin) {
    let provider = Provider {
        plugin: Some((plugin.name.clone(), plugin.folder.clone())),
        ..Provider::new(Scope::Plugin, plugin.live.clone())
    };
    let path = match plugin.field("hooks") {
        Some(hooks) if hooks.is_map() => return read_inline(reader, hooks, &provider),
        Some(named) => named.as_str().map(|path| normalize(&plugin.folder.join(path))),
        None => files::first(reader.session.machine, &plugin.folder, COPILOT_CLI.list("hook_files")),
    };
    if let Some(path) = path {
        read_file(reader, &path, &provider, BadEntry::DropsFile);
    }
}

fn read_inline(reader: &mut Reader, hooks: &Node, provider: &Provider) {
    if let Some(wrapper) = hooks.member("hooks") {
        let cause = COPILOT_CLI.cause("wrapped-twice").at(wrapper.origin());
        return reader.register(&wrapper.value, &provider.and(Fact::No(cause)));
    }
    match reader.entry_flaw(hooks) {
        Some(flaw) => reader.drop_file(flaw, Some(hooks), provider),
        None => reader.register(hooks, provider),
    }
}
