//! Managed settings: the files, and the sources that can replace them.

use std::path::PathBuf;

use super::provider::Provider;
use super::reader::{Layer, Reader};
use super::schema;
use super::session::{JSON, SETTINGS};
use crate::hosts::kit::Document;
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::{Hive, Machine, Os, Read};
use crate::model::{Code, Fact, Origin, Scope};
use crate::syntax::document::Node;

const DOMAIN: &str = "com.anthropic.claudecode";
const REGISTRY_KEY: &str = r"SOFTWARE\Policies\ClaudeCode";

/// Strongest first. The first source that is present replaces the others, unless it asks for a merge.
pub fn read(reader: &mut Reader) -> Vec<Layer> {
    let machine = reader.session.machine;
    reader.setup.assumptions.push(assumption(machine));
    let cached = reader.load(&reader.session.config.join("remote-settings.json"), JSON);
    let cached = cached.filter(|cache| cache.flaw.is_none() && !cache.node.members().is_empty());

    let mut layers = Vec::new();
    let mut live = Fact::yes("Claude Code loads it from managed settings.");
    if let Some(cache) = cached {
        live.require(replaces(&cache.node, "server-replaces"));
        let own = unsure(&cache.node, "server-cache");
        layers.push(layer(reader, cache, own));
    }
    let profiles = machine.profiles(DOMAIN);
    let in_registry = |hive| machine.read_registry(hive, REGISTRY_KEY, "Settings");
    for source in profiles.iter().map(|path| machine.read_profile(path)).chain([in_registry(Hive::Machine)]) {
        let Some(settings) = from_device(reader, source) else { continue };
        let below = replaces(&settings.node, "device-replaces");
        layers.push(layer(reader, settings, live.clone()));
        live.require(below);
    }
    reader.setup.config_files.extend(profiles);
    for path in files(reader) {
        if let Some(file) = reader.load(&path, SETTINGS) {
            layers.push(layer(reader, file, live.clone()));
        }
        reader.setup.config_files.push(path);
    }
    if let Some(settings) = from_device(reader, in_registry(Hive::User)) {
        live.require(layers.first().map(|above| unsure(&above.node, "user-registry")));
        layers.push(layer(reader, settings, live));
    }
    layers
}

/// The order of the sources is known from documentation only.
fn unsure(source: &Node, cause: &str) -> Fact {
    CLAUDE_CODE.cause(cause).at(Origin::file(source.path())).unknown()
}

fn replaces(source: &Node, cause: &str) -> Option<Fact> {
    (source.str("managedSourcesBehavior") != Some("merge")).then(|| unsure(source, cause))
}

fn from_device(reader: &mut Reader, source: Read) -> Option<Document> {
    match source {
        Read::Absent => None,
        Read::Text(text) => {
            reader.parse(&text, JSON).filter(|it| it.flaw.is_some() || !it.node.members().is_empty())
        }
        Read::Unreadable(cause) => {
            reader.setup.doubts.push(cause);
            None
        }
    }
}

fn files(reader: &mut Reader) -> Vec<PathBuf> {
    let folder = CLAUDE_CODE.place(reader.session.machine, "managed");
    let is_read = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".json") && !name.starts_with('.')
    };
    let drop_ins = reader.list(&folder.join("managed-settings.d")).into_iter().filter(is_read);
    drop_ins.rev().chain([folder.join("managed-settings.json")]).collect()
}

fn layer(reader: &mut Reader, Document { node, flaw }: Document, mut live: Fact) -> Layer {
    if let Some(flaw) = flaw.or_else(|| schema::guard_flaw(&node)) {
        let cause = flaw.cause(
            Code::HOST_REFUSES_TO_START,
            "Claude Code exits at start because of {flaw} in its managed settings.",
        );
        reader.setup.doubts.push(cause.clone());
        live = Fact::Unknown(cause);
    } else if let Some(flaw) = schema::shapes().flaw("Settings", &node) {
        let text = "Claude Code does not take {flaw} as written. The rest of this managed file loads.";
        reader.setup.findings.push(flaw.cause(Code::FIELD_IGNORED, text));
    }
    reader.setup.doubts.extend(CLAUDE_CODE.pitfalls("managed", &node));
    reader.register_file(&node, &Provider::new(Scope::Managed, live.clone()));
    Layer { scope: Scope::Managed, node, live }
}

fn assumption(machine: &Machine) -> String {
    let is_unread = machine.os() == Os::Windows && !machine.has_registry();
    let device = if is_unread { format!(r" or the registry (HKLM\{REGISTRY_KEY})") } else { String::new() };
    format!(
        "No settings or connectors reach Claude Code from the account's server{device}, beyond what is on disk."
    )
}
