//! `Read(path)` and `Edit(path)`: gitignore patterns under an anchor, without regard to case.

use crate::syntax::glob;
use std::path::{Component, Path};

/// The folders that a rule's path can be relative to.
#[derive(Clone, Copy)]
pub struct Anchors<'a> {
    pub start: &'a Path,
    pub home: &'a Path,
    /// What a single leading `/` stands for in this rule's file.
    pub slash: &'a Path,
}

pub struct PathPattern {
    /// It starts with `!`, and takes a path back out.
    pub negated: bool,
    anchor: Vec<String>,
    parts: Vec<String>,
    folders_only: bool,
}

/// A path's names, in lower case.
pub fn names(path: &Path) -> Vec<String> {
    let name = |part| match part {
        Component::Normal(name) => Some(name.to_string_lossy().to_lowercase()),
        // The host writes `C:\x` as `/c/x`.
        Component::Prefix(drive) => {
            Some(drive.as_os_str().to_string_lossy().trim_matches(['\\', '?', ':']).to_lowercase())
        }
        Component::RootDir | Component::CurDir | Component::ParentDir => None,
    };
    path.components().filter_map(name).collect()
}

impl PathPattern {
    pub fn new(spec: &str, anchors: Anchors) -> Self {
        let (negated, spec) = spec.strip_prefix('!').map_or((false, spec), |rest| (true, rest));
        let (anchor, pattern) = match spec.as_bytes() {
            [b'/', b'/', ..] => (Path::new("/"), &spec[1..]),
            [b'~', b'/', ..] => (anchors.home, &spec[1..]),
            [b'/', ..] => (anchors.slash, spec),
            _ => (anchors.start, spec.strip_prefix("./").unwrap_or(spec)),
        };
        let pattern = match pattern.strip_suffix("/**") {
            Some("") => "*",
            stem => stem.unwrap_or(pattern),
        };
        let any_depth = (!pattern.trim_end_matches('/').contains('/')).then_some("**");
        let parts = any_depth.into_iter().chain(pattern.split('/')).filter(|part| !part.is_empty());
        Self {
            negated,
            anchor: names(anchor),
            parts: parts.map(str::to_lowercase).collect(),
            folders_only: pattern.ends_with('/'),
        }
    }

    fn fits(&self, path: &[String], is_folder: bool) -> bool {
        let below = path.strip_prefix(&self.anchor[..]).filter(|below| !below.is_empty());
        (is_folder || !self.folders_only)
            && below.is_some_and(|below| {
                glob::sequence_matches(
                    &self.parts,
                    below,
                    |part| part == "**",
                    |part, name| name_fits(part, name),
                )
            })
    }
}

/// The entry of one list that denies `path`. The last match decides, and a denied folder stays denied.
pub fn denying<T: Copy>(list: &[(PathPattern, T)], path: &[String]) -> Option<T> {
    (1..=path.len()).find_map(|depth| {
        let (pattern, entry) =
            list.iter().rev().find(|(pattern, _)| pattern.fits(&path[..depth], depth < path.len()))?;
        (!pattern.negated).then_some(*entry)
    })
}

/// Braces are plain text here, and so is a bracket that nothing closes.
fn name_fits(part: &str, name: &str) -> bool {
    let escaped = part.replace('{', r"\{").replace('}', r"\}");
    glob::matches(&if part.contains(']') { escaped } else { escaped.replace('[', r"\[") }, name)
}
