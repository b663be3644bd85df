//! Installed plugins.

mod bundle;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::bundle::Bundle;
use super::config::{Config, JSON};
use super::schema;
use super::version;
use crate::hosts::kit::{Document, entries, files};
use crate::hosts::tables::CODEX;
use crate::model::{Cause, Fact, Setup};
use crate::syntax::document::Node;

pub struct Plugin {
    /// `NAME@MARKET`.
    pub id: String,
    /// The folder of the version in use.
    pub root: PathBuf,
    pub manifest: Option<Node>,
    /// Why Codex does not load it.
    pub off: Option<Cause>,
    bundle: OnceCell<Bundle>,
}

/// Every plugin in the cache, enabled or not.
pub fn installed(config: &Config, setup: &mut Setup) -> Vec<Plugin> {
    let mut folders = |parent: &Path| -> Vec<(String, PathBuf)> {
        let entries = files::list(config.machine, parent, setup);
        let named =
            entries.into_iter().filter_map(|path| Some((path.file_name()?.to_str()?.to_owned(), path)));
        named.filter(|(_, path)| config.machine.is_dir(path)).collect()
    };
    let mut roots = Vec::new();
    for (market, folder) in folders(&config.home.join("plugins/cache")) {
        for (name, folder) in folders(&folder) {
            let versions = folders(&folder).into_iter().filter(|(_, root)| !config.machine.is_symlink(root));
            let in_use = versions.max_by(|(left, _), (right, _)| {
                (left == "local").cmp(&(right == "local")).then_with(|| version::compare(left, right))
            });
            roots.extend(in_use.map(|(_, root)| (format!("{name}@{market}"), root)));
        }
    }
    roots.into_iter().map(|(id, root)| Plugin::read(config, id, root, setup)).collect()
}

/// A manifest's path without its `./`. Codex ignores one that lacks it or leaves the plugin.
pub fn relative_path(entry: &Node) -> Option<&str> {
    let path = entry.as_str()?.strip_prefix("./")?;
    (!path.is_empty() && !path.starts_with('/') && path.split('/').all(|part| part != "..")).then_some(path)
}

impl Plugin {
    fn read(config: &Config, id: String, root: PathBuf, setup: &mut Setup) -> Self {
        let switched_off = switched_off(config, &id);
        let broken = |problem: &str| CODEX.cause_with("plugin-broken", &[("id", &id), ("problem", &problem)]);
        let path = files::first(config.machine, &root, CODEX.list("manifests"));
        let (manifest, flaw) = match path
            .map_or(Ok(None), |path| files::try_load(config.machine, &path, JSON))
        {
            Ok(None) => (None, Some(broken("it has no manifest"))),
            Ok(Some(file)) => {
                let Document { node, flaw } = file.object();
                let flaw = flaw.or_else(|| schema::manifest(&node));
                (Some(node), flaw.map(|flaw| broken(&format!("its manifest has {}", flaw.what)).at(flaw.at)))
            }
            Err(cause) => {
                setup.doubts.extend(switched_off.is_none().then(|| cause.clone()));
                (None, Some(cause))
            }
        };
        Self { off: switched_off.or(flaw), id, root, manifest, bundle: OnceCell::new() }
    }

    /// Set for its hooks, and replaced in their command lines.
    pub fn variables(&self, config: &Config) -> BTreeMap<String, String> {
        let data = config.home.join("plugins/data").join(self.id.replacen('@', "-", 1));
        let root = ["PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"].map(|name| (name, &self.root));
        entries::folders(
            ["PLUGIN_DATA", "CLAUDE_PLUGIN_DATA"].map(|name| (name, &data)).into_iter().chain(root),
        )
    }

    /// Whether the plugin's files are those that were approved. `outcome` says what a failure of
    /// the hook does to the call.
    pub fn is_unchanged(&self, config: &Config, approved: Option<&str>, outcome: &str) -> Fact {
        let current = match self.bundle.get_or_init(|| Bundle::read(config.machine, &self.root)) {
            Bundle::Hashed(hash) => hash,
            Bundle::Unreadable(cause) => return Fact::Unknown(cause.clone()),
            Bundle::Refused(path) => {
                return CODEX
                    .cause_with("plugin-special-file", &[("path", &path.display()), ("outcome", &outcome)])
                    .no();
            }
        };
        match approved.map(str::to_owned).or_else(|| bundle::first_use_hash(config, &self.id)) {
            Some(approved) if approved.trim() != current => {
                CODEX.cause_with("plugin-changed", &[("id", &self.id), ("outcome", &outcome)]).no()
            }
            Some(_) => Fact::yes("the plugin's files are as approved"),
            None => Fact::yes("the plugin's files are accepted on first use"),
        }
    }
}

fn switched_off(config: &Config, id: &str) -> Option<Cause> {
    if let Some(switch) = config.feature_off(&["plugins"]) {
        return Some(CODEX.cause("plugins-off").at(switch.origin()));
    }
    if config.setting(&["plugins", id]).is_none() {
        return Some(CODEX.cause_with("plugin-unlisted", &[("id", &id)]));
    }
    let switch = config.setting(&["plugins", id, "enabled"]).filter(|entry| entry.is(false))?;
    Some(CODEX.cause_with("plugin-off", &[("id", &id)]).at(switch.origin()))
}
