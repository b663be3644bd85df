//! The four settings files, and how they merge.

use std::path::{Path, PathBuf};

use super::places;
use crate::hosts::Launch;
use crate::hosts::kit::layers::{above_start, ignored, near_misses};
use crate::hosts::kit::{Document, Layer, Layers, files};
use crate::hosts::tables::GEMINI_CLI;
use crate::machine::Machine;
use crate::model::{Fact, Origin, Scope, Setup};
use crate::syntax::document::{Format, JsonDialect, Node};

const WITH_COMMENTS: Format = Format::Json(JsonDialect { comments: true, ..JsonDialect::STRICT });

pub struct Settings {
    layers: Layers,
    /// Where the project's file goes: below the system file.
    project_place: usize,
}

impl std::ops::Deref for Settings {
    type Target = Layers;

    fn deref(&self) -> &Layers {
        &self.layers
    }
}

impl Settings {
    /// The files that decide whether the project is trusted.
    pub fn outside_project(machine: &Machine, setup: &mut Setup) -> Self {
        let user_folder = GEMINI_CLI.place(machine, "user");
        let mut layers =
            Vec::from_iter(system_layer(machine, GEMINI_CLI.place(machine, "system_defaults"), setup));
        layers.extend(layer(machine, user_folder.join("settings.json"), Scope::User, setup));
        layers.extend(near_misses(&GEMINI_CLI, machine, &user_folder, Scope::User));
        let project_place = layers.len();
        layers.extend(system_layer(machine, GEMINI_CLI.place(machine, "system_settings"), setup));
        Self { layers: Layers(layers), project_place }
    }

    pub fn add_project(&mut self, launch: Launch, trusted: &Fact, setup: &mut Setup) {
        let Launch { machine, project, .. } = launch;
        if places::is_home(machine, project) {
            return;
        }
        let folder = project.join(".gemini");
        // The host parses the file before it asks about trust, so a broken one is fatal either way.
        if let Some(mut layer) = layer(machine, folder.join("settings.json"), Scope::Project, setup) {
            if let Fact::No(cause) = trusted {
                machine.skip(&folder.join("settings.json"), &cause.text);
            }
            layer.loaded = layer.loaded.and(trusted.clone());
            self.layers.0.insert(self.project_place, layer);
        }
        self.layers.0.extend(near_misses(&GEMINI_CLI, machine, &folder, Scope::Project));
        self.layers.0.extend(above_start(&GEMINI_CLI, launch, ".gemini"));
        for foreign in [".claude/settings.json", ".mcp.json"].map(|name| project.join(name)) {
            if machine.exists(&foreign) {
                setup.assumptions.push(format!("Gemini CLI does not read {}.", foreign.display()));
            }
        }
    }

    pub fn boolean(&self, keys: &[&str]) -> Option<bool> {
        boolean(&self.last(keys)?.value)
    }
}

/// The host's schema turns the strings `true` and `false` into booleans.
pub fn boolean(node: &Node) -> Option<bool> {
    node.as_bool().or_else(|| node.as_str()?.to_ascii_lowercase().parse().ok())
}

/// A switch as the host tests it: a value of the wrong type stays in use, and most such values are true.
pub fn is_on(node: &Node) -> bool {
    boolean(node).unwrap_or(!node.is_null() && node.as_str() != Some("") && node.as_number() != Some(0.0))
}

/// Reads a file whose every flaw stops the host. The fact says whether the tree is sound.
pub fn load_or_refuse(machine: &Machine, path: &Path, setup: &mut Setup) -> Option<(Node, Fact)> {
    let Document { node, flaw } = files::load(machine, path, WITH_COMMENTS, setup)?.object();
    let Some(flaw) = flaw else { return Some((node, Fact::yes("Gemini CLI loads this file"))) };
    let cause =
        flaw.fix("Make the file a JSON object with no byte-order mark or trailing comma.").fatal(&GEMINI_CLI);
    setup.doubts.push(cause.clone());
    Some((node, cause.unknown()))
}

fn layer(machine: &Machine, path: PathBuf, scope: Scope, setup: &mut Setup) -> Option<Layer> {
    let read = load_or_refuse(machine, &path, setup);
    setup.config_files.push(path);
    read.map(|(root, loaded)| Layer { scope, root, loaded })
}

fn system_layer(machine: &Machine, path: PathBuf, setup: &mut Setup) -> Option<Layer> {
    let Some(flaw) = places::insecurity(machine, &path) else {
        return layer(machine, path, Scope::Managed, setup);
    };
    let cause = GEMINI_CLI.cause_with("system-file-insecure", &[("flaw", &flaw)]).at(Origin::file(&path));
    setup.findings.push(cause.clone());
    ignored(machine, &path, Scope::Managed, cause)
}
