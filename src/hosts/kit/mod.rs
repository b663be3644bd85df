//! What hosts have in common. Each file reads one section of a host's table, or does one job that
//! several hosts share. Nothing here names a host.

pub mod adapter;
pub mod drive;
pub mod entries;
pub mod environment;
pub mod events;
pub mod files;
pub mod flags;
mod flaw;
pub mod folders;
pub mod hook_folder;
pub mod install;
pub mod later;
pub mod layers;
pub mod managed;
pub mod matchers;
pub mod mcp;
pub mod mcp_server;
mod notation;
pub mod patch;
mod pitfalls;
mod places;
mod profile;
pub mod protocol;
pub mod reply;
pub mod shape;
pub mod sqlite;
pub mod timeout;
mod touches;
pub mod transcript;
pub mod walls;

use std::path::Path;

pub use entries::Entry;
pub use files::Document;
pub use flaw::Flaw;
pub use layers::{Layer, Layers};
pub use profile::{Described, Profile};
use serde_json::Value;

use crate::machine::Machine;

/// One start of a host: the worst ordinary one, with permission prompts bypassed.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub machine: &'a Machine,
    /// The start folder, symlinks resolved.
    pub project: &'a Path,
    /// The host's own launch flags.
    pub args: &'a [String],
}

/// Whether a list from a table holds this name.
pub fn lists(list: &[String], name: &str) -> bool {
    list.iter().any(|listed| listed == name)
}

/// A template from a table, with `fill` applied to each of its strings.
fn filled(template: &Value, fill: &dyn Fn(&str) -> Value) -> Value {
    match template {
        Value::String(text) => fill(text),
        Value::Array(items) => items.iter().map(|item| filled(item, fill)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| (key.clone(), filled(member, fill))).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => template.clone(),
    }
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
