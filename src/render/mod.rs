//! Draws a report. Names no host.

pub mod dot;
mod drift;
pub mod explain;
pub mod fix;
pub mod fleet;
pub mod github;
mod groups;
mod harms;
pub mod html;
mod live;
mod map;
pub mod markdown;
pub mod matrix;
pub mod mutation;
mod notes;
pub mod onboard;
mod probed;
pub mod replay;
pub mod review;
pub mod sarif;
mod screen;
pub mod terminal;
pub mod text;
pub mod try_call;
pub mod wiring;

use std::path::Path;

/// What could steer a terminal or a CI runner is written as an escape, which JSON reads as the same text.
pub fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut text = serde_json::to_string_pretty(value)? + "\n";
    let is_hidden = |letter: char| letter >= '\x7f' && terminal::is_hidden(letter);
    if text.contains(is_hidden) {
        let escaped = |letter: char| {
            if is_hidden(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.to_string() }
        };
        text = text.chars().map(escaped).collect();
    }
    Ok(if text.contains("##") { text.replace("##", "#\\u0023") } else { text })
}

/// A path from the project or from `~`, if it lies in either.
fn short_path(path: &Path, project: &Path, home: &Path) -> String {
    let in_home = || Some(Path::new("~").join(path.strip_prefix(home).ok()?));
    let in_project = path.strip_prefix(project).ok().map(Path::to_owned);
    in_project.or_else(in_home).as_deref().unwrap_or(path).display().to_string()
}

/// Terminal text as a Markdown code block.
pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect()
}
