//! Plugins: Cursor's own, and those of Claude Code that it imports.

use std::path::{Path, PathBuf};

use super::json;
use crate::hosts::tables::CURSOR;
use crate::machine::{Machine, Step};
use crate::model::{Fact, Setup};
use crate::syntax::document::{self, Format, JsonDialect, Node};

const MANIFEST: &str = ".cursor-plugin/plugin.json";
/// `cache/MARKET/NAME/VERSION`.
const FOLDER_DEPTH: usize = 4;

pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    manifest: Option<Node>,
}

fn json(machine: &Machine, path: &Path) -> Option<Node> {
    document::load(machine, path, Format::Json(JsonDialect::LENIENT)).parsed()
}

/// Every folder under `~/.cursor/plugins` that has a manifest.
pub fn installed(machine: &Machine) -> Vec<Plugin> {
    let plugin = |root: PathBuf| {
        let manifest = json(machine, &root.join(MANIFEST));
        let folder = root.file_name().unwrap_or_default().to_string_lossy();
        let name = manifest.as_ref().and_then(|manifest| manifest.str("name")).unwrap_or(&folder).to_owned();
        Plugin { name, root, manifest }
    };
    let step = |root: &Path| Step::take_if(machine.exists(&root.join(MANIFEST)));
    let found = machine.find(&CURSOR.place(machine, "user").join("plugins"), FOLDER_DEPTH, step);
    found.paths.into_iter().map(plugin).collect()
}

/// Those that Claude Code's `settings`, in order of precedence, enable.
pub fn of_claude(machine: &Machine, settings: &[Node]) -> Vec<Plugin> {
    let registry = json(machine, &machine.home().join(".claude/plugins/installed_plugins.json"));
    let listed = registry.as_ref().and_then(|root| root.get("plugins")).map_or(&[][..], Node::members);
    let is_enabled =
        |id: &str| settings.iter().find_map(|file| file.get("enabledPlugins")?.bool(id)) == Some(true);
    (listed.iter().filter(|entry| is_enabled(&entry.key)))
        .filter_map(|entry| {
            let root = PathBuf::from(entry.value.items().first().unwrap_or(&entry.value).str("installPath")?);
            let manifest = json(machine, &root.join(".claude-plugin/plugin.json"));
            Some(Plugin { name: entry.key.clone(), root, manifest })
        })
        .collect()
}

impl Plugin {
    pub fn enabled(&self) -> Fact {
        CURSOR.cause_with("plugin-state", &[("name", &self.name)]).unknown()
    }

    /// An object with the member `key`: from the manifest, the file that it names, or the usual file.
    pub fn part(&self, key: &str, usual: &str, machine: &Machine, setup: &mut Setup) -> Option<(Node, Fact)> {
        let entry = self.manifest.as_ref().and_then(|manifest| manifest.get(key));
        match entry.filter(|entry| entry.is_map()) {
            Some(inline) => {
                let holder = if inline.get(key).is_some() { inline } else { self.manifest.as_ref()? };
                Some((holder.clone(), Fact::yes("the manifest holds it")))
            }
            None => {
                json::load(machine, &self.root.join(entry.and_then(Node::as_str).unwrap_or(usual)), setup)
            }
        }
    }
}
