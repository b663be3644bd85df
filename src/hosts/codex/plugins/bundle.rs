//! The hash that pins a plugin's files.

use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::hosts::codex::config::Config;
use crate::machine::{FileKind, Machine, hex};
use crate::model::Cause;

const MAX_ENTRIES: usize = 200_000;
const MAX_BYTES: u64 = 2 << 30;

pub enum Bundle {
    Hashed(String),
    /// Codex refuses a plugin that holds this symlink or special file.
    Refused(PathBuf),
    Unreadable(Cause),
}

impl Bundle {
    pub fn read(machine: &Machine, root: &Path) -> Self {
        hash(machine, root).map_or_else(|failure| failure, Self::Hashed)
    }
}

/// Depth first, the root first, children in byte order of name.
fn hash(machine: &Machine, root: &Path) -> Result<String, Bundle> {
    let mut hasher = Sha256::new_with_prefix("codex-plugin-bundle-v1");
    let (mut pending, mut entries, mut bytes) = (vec![root.to_owned()], 0, 0);
    while let Some(path) = pending.pop() {
        let unreadable = |why: &dyn std::fmt::Display| Bundle::Unreadable(machine.unreadable(&path, why));
        if machine.is_symlink(&path) {
            return Err(Bundle::Refused(path));
        }
        let stat = machine.stat(&path).ok_or_else(|| unreadable(&"it cannot be examined"))?;
        (entries, bytes) = (entries + 1, stat.len.saturating_add(bytes));
        if entries > MAX_ENTRIES || bytes > MAX_BYTES {
            let limit =
                format!("its plugin is past the limit of {MAX_ENTRIES} files or {} GiB", MAX_BYTES >> 30);
            return Err(unreadable(&limit));
        }
        let parts: Vec<_> =
            path.iter().skip(root.iter().count()).map(|part| part.to_string_lossy()).collect();
        update_with_length(&mut hasher, &parts.join("/"));
        match stat.kind {
            FileKind::Special => return Err(Bundle::Refused(path)),
            FileKind::Folder => {
                hasher.update("directory");
                let children = machine.try_list(&path).map_err(Bundle::Unreadable)?;
                pending.extend(children.into_iter().rev().filter(|child| !is_generated(child)));
            }
            FileKind::File => {
                hasher.update("file");
                hasher.update(stat.len.to_le_bytes());
                let copied = machine.open(&path).and_then(|mut file| io::copy(&mut file, &mut hasher));
                copied.map_err(|error| unreadable(&error))?;
            }
        }
    }
    Ok(format!("sha256:{}", hex(&hasher.finalize())))
}

/// What Python leaves behind when a hook runs.
fn is_generated(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name == "__pycache__" || name == ".venv" || name.ends_with(".pyc") || name.ends_with(".egg-info")
}

/// The hash that Codex saved when it first ran a hook whose approval holds none.
pub fn first_use_hash(config: &Config, plugin: &str) -> Option<String> {
    let mut hasher = Sha256::new();
    update_with_length(&mut hasher, &config.user_file().to_string_lossy());
    update_with_length(&mut hasher, plugin);
    let file = config.home.join(".hook-trust").join(hex(&hasher.finalize()));
    // A record that cannot be read matches no hash.
    config.machine.exists(&file).then(|| config.machine.peek(&file).unwrap_or_default())
}

fn update_with_length(hasher: &mut Sha256, text: &str) {
    hasher.update((text.len() as u64).to_le_bytes());
    hasher.update(text);
}
