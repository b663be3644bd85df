//! Managed settings: the files, and the sources that can replace them.

use std::path::{Path, PathBuf};

use super::provider::Provider;
use super::reader::{Layer, Reader};
use super::schema;
use super::session::{JSON, SETTINGS};
use crate::hosts::kit::Document;
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::Os;
use crate::model::{Cause, Code, Fact, Origin, Scope};

const PROFILES: &str = "/Library/Managed Preferences";
const PROFILE: &str = "com.anthropic.claudecode.plist";

/// Strongest first.
pub fn read(reader: &mut Reader) -> Vec<Layer> {
    let machine = reader.session.machine;
    reader.setup.assumptions.push(assumption(machine.os()));
    let cached = reader.load(&reader.session.config.join("remote-settings.json"), JSON);
    let cached = cached.filter(|cache| cache.flaw.is_none() && !cache.node.members().is_empty());
    // The device's own profile, and the one for this user.
    let users = [Some("".as_ref()), machine.home().file_name(), machine.env("USER").map(AsRef::as_ref)];
    let mut profiles = users.into_iter().flatten().map(|user| Path::new(PROFILES).join(user).join(PROFILE));
    if let Some(profile) = profiles.find(|profile| machine.os() == Os::Mac && machine.exists(profile)) {
        reader.setup.doubts.push(CLAUDE_CODE.cause("device-profile").at(Origin::file(profile)));
    }

    let mut layers = Vec::new();
    let mut files_live = Fact::yes("Claude Code loads it from managed settings.");
    if let Some(cache) = cached {
        let unsure = |text: &str| {
            Cause::new(Code::BEHAVIOUR_UNKNOWN, text).at(Origin::file(cache.node.path())).unknown()
        };
        if cache.node.str("managedSourcesBehavior") != Some("merge") {
            files_live =
                unsure("Server-managed settings replace the managed files while this account is signed in.");
        }
        let live = unsure(
            "This is a cache of server-managed settings, which hold only while this account is signed in.",
        );
        layers.push(layer(reader, cache, live));
    }
    for path in files(reader) {
        if let Some(file) = reader.load(&path, SETTINGS) {
            layers.push(layer(reader, file, files_live.clone()));
        }
        reader.setup.config_files.push(path);
    }
    layers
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

fn assumption(os: Os) -> String {
    let device = match os {
        Os::Linux => "",
        Os::Mac => " or an MDM profile",
        Os::Windows => r" or the registry (HKLM\SOFTWARE\Policies\ClaudeCode)",
    };
    format!(
        "No settings or connectors reach Claude Code from the account's server{device}, beyond what is on disk."
    )
}
