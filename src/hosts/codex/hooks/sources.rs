//! The places that declare hooks, and whether Codex loads each.

use std::path::Path;

use crate::hosts::codex::config::{Config, JSON, Layer, Tier, read_project_settings};
use crate::hosts::codex::declared::declarations;
use crate::hosts::codex::plugins::{Plugin, relative_path};
use crate::hosts::codex::schema;
use crate::hosts::kit::{Document, files};
use crate::hosts::tables::CODEX;
use crate::model::{Cause, Origin, Scope, Setup};
use crate::syntax::document::Node;

/// One table of events.
pub struct Source<'a> {
    /// How approvals name it.
    pub name: String,
    pub scope: Scope,
    pub plugin: Option<&'a Plugin>,
    pub events: Node,
    /// Why Codex does not load it.
    pub off: Option<Cause>,
}

pub fn all<'a>(config: &Config, plugins: &'a [Plugin], setup: &mut Setup) -> Vec<Source<'a>> {
    let mut finder = Finder { config, setup, found: Vec::new() };
    if let Some(hooks) = config.requirement(&["hooks"]) {
        finder.inline(&hooks.value, Scope::Managed, None);
    }
    for layer in &config.layers {
        finder.layer(layer);
    }
    for plugin in plugins {
        finder.plugin(plugin);
    }
    finder.found
}

struct Finder<'a, 'f> {
    config: &'f Config<'f>,
    setup: &'f mut Setup,
    found: Vec<Source<'a>>,
}

impl<'a> Finder<'a, '_> {
    fn layer(&mut self, layer: &Layer) {
        let (scope, off) = (layer.tier.scope(), layer.off.as_ref());
        let in_main =
            self.config.project.in_main_checkout(&layer.file).filter(|_| layer.tier == Tier::Project);
        let file = in_main.as_ref().unwrap_or(&layer.file);
        if layer.folder().is_some() {
            let path = file.with_file_name("hooks.json");
            self.file(&path, path.to_string_lossy().into_owned(), scope, None, off);
        }
        let settings = match &in_main {
            Some(file) => self.main_checkout_settings(file, off.is_none()),
            None => layer.settings.clone(),
        };
        if let Some(events) = settings.as_ref().and_then(|settings| settings.get("hooks")) {
            self.inline(events, scope, off);
        }
    }

    fn main_checkout_settings(&mut self, file: &Path, is_loaded: bool) -> Option<Node> {
        let (settings, doubt) = read_project_settings(self.config.machine, file);
        self.setup.doubts.extend(doubt.filter(|_| is_loaded));
        settings
    }

    fn inline(&mut self, events: &Node, scope: Scope, off: Option<&Cause>) {
        let name = events.origin().path().to_string_lossy().into_owned();
        self.found.push(Source { name, scope, plugin: None, events: events.clone(), off: off.cloned() });
    }

    fn file(
        &mut self,
        path: &Path,
        name: String,
        scope: Scope,
        plugin: Option<&'a Plugin>,
        off: Option<&Cause>,
    ) {
        let machine = self.config.machine;
        self.setup.config_files.push(path.to_owned());
        let Document { node, flaw } = match files::try_load(machine, path, JSON) {
            Ok(None) => return,
            Err(cause) if off.is_some() => return self.setup.findings.push(cause),
            Err(cause) => return self.setup.doubts.push(cause),
            Ok(Some(file)) => file.object().checked(schema::hooks_file),
        };
        let dropped = flaw.map(|flaw| flaw.dropped(&CODEX, machine, "the whole file, with its hooks,"));
        let events = Some(node.get("hooks").cloned().unwrap_or(node));
        match events.filter(|events| !declarations(events).is_empty()) {
            // The broken file comes first: trusting the folder would not bring its hooks to life.
            Some(events) => {
                self.found.push(Source { name, scope, plugin, events, off: dropped.or(off.cloned()) })
            }
            None => self.setup.findings.extend(dropped),
        }
    }

    /// A manifest's `hooks` replaces the default file, unless Codex can make nothing of it.
    fn plugin(&mut self, plugin: &'a Plugin) {
        let entries = plugin.manifest.as_ref().and_then(|manifest| manifest.get("hooks"));
        let entries = entries.map_or(&[][..], Node::one_or_many);
        let paths: Vec<&str> = entries.iter().filter_map(relative_path).collect();
        let is_inline =
            !entries.is_empty() && entries.iter().all(|entry| schema::hooks_file(entry).is_none());
        if is_inline {
            self.found.extend(entries.iter().enumerate().filter_map(|(index, entry)| {
                let name = format!("{}:plugin.json#hooks[{index}]", plugin.id);
                let (events, off) = (entry.get("hooks")?.clone(), plugin.off.clone());
                Some(Source { name, scope: Scope::Plugin, plugin: Some(plugin), events, off })
            }));
            return;
        }
        let usable = !paths.is_empty() && entries.iter().all(|entry| entry.as_str().is_some());
        if !usable && plugin.off.is_none() {
            self.setup.findings.extend(entries.first().map(|entry| unusable_entry(entry.origin())));
        }
        for path in if usable { paths } else { vec!["hooks/hooks.json"] } {
            let name = format!("{}:{path}", plugin.id);
            self.file(&plugin.root.join(path), name, Scope::Plugin, Some(plugin), plugin.off.as_ref());
        }
    }
}

fn unusable_entry(at: Origin) -> Cause {
    CODEX.cause("unusable-hooks-entry").at(at)
}
