//! Two files that decide by the start folder: `trustedFolders.json` and `extension-enablement.json`.

use std::path::Path;

use super::Launch;
use crate::machine::normalize;
use crate::syntax::document::{Member, Node};

/// The longest key wins, and on a tie the first.
pub fn trust_entry<'a>(launch: Launch, entries: &'a [Member]) -> Option<&'a Member> {
    entries
        .iter()
        .rev()
        .filter(|entry| covers(launch, entry))
        .max_by_key(|entry| entry.key.trim_end_matches('/').len())
}

fn covers(launch: Launch, entry: &Member) -> bool {
    let key = normalize(&launch.project.join(&entry.key));
    let folder: &Path = match entry.value.as_str() {
        Some("TRUST_PARENT") => key.parent().unwrap_or(&key),
        Some(_) | None => &key,
    };
    launch.project.starts_with(launch.machine.real(folder).as_deref().unwrap_or(folder))
}

/// The last of an extension's `overrides` that selects the folder, if that one turns it off.
pub fn disabling_rule<'a>(enablement: &'a Node, extension: &str, folder: &Path) -> Option<&'a Node> {
    let folder = format!("{}/", folder.to_string_lossy().trim_end_matches('/'));
    let applies = |text: &str| selects(text.strip_prefix('!').unwrap_or(text), &folder);
    let last = enablement
        .get(extension)?
        .items_of("overrides")
        .iter()
        .rfind(|rule| rule.as_str().is_some_and(applies))?;
    last.as_str()?.starts_with('!').then_some(last)
}

/// `*` is any text, and takes a `/` before it along.
fn selects(pattern: &str, folder: &str) -> bool {
    let source = regex::escape(pattern).replace("/\\*", "(/.*)?").replace("\\*", ".*");
    regex::Regex::new(&format!("^{source}$")).is_ok_and(|regex| regex.is_match(folder))
}
