//! Skills and commands: their own hooks, and the inline shell commands that skip `PreToolUse`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::inline_shell::InlineShell;
use super::markdown;
use super::plugins::Plugin;
use super::provider::Provider;
use super::reader::Reader;
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Origin, Source};

/// How an inline command opens and closes.
const INLINE_FORMS: [(&str, &str); 2] = [("```!", "```"), ("!`", "`")];

pub fn read(reader: &mut Reader, plugins: &[(Plugin, Provider)]) -> Vec<InlineShell> {
    let mut shells = Vec::new();
    for (folder, provider) in markdown::folders(reader) {
        for (name, path) in definitions(reader, &[folder.join("skills")], &[folder.join("commands")]) {
            shells.extend(skill(reader, &name, &path, &provider));
        }
    }
    for (plugin, provider) in plugins {
        for (name, path) in
            definitions(reader, &plugin.paths("skills", "skills"), &plugin.paths("commands", "commands"))
        {
            shells.extend(skill(reader, &format!("{}:{name}", plugin.name), &path, provider));
        }
    }
    shells
}

/// Each skill's or command's name and file.
fn definitions(reader: &mut Reader, skills: &[PathBuf], commands: &[PathBuf]) -> Vec<(String, PathBuf)> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut found = Vec::new();
    for parent in skills {
        let folders = reader.list(parent).into_iter().chain([parent.clone()]);
        found.extend(folders.map(|folder| (name(&folder), folder.join("SKILL.md"))));
    }
    for parent in commands {
        for path in markdown::files(reader, parent) {
            let below = path.strip_prefix(parent).ok().filter(|below| *below != Path::new(""));
            let file =
                below.map_or_else(|| name(&path), |below| below.to_string_lossy().replace(['/', '\\'], ":"));
            found.push((file.trim_end_matches(".md").to_owned(), path));
        }
    }
    found
}

fn skill(reader: &mut Reader, name: &str, path: &Path, provider: &Provider) -> Vec<InlineShell> {
    let Some(source) = markdown::text_with(reader, path, &["\nhooks:", "!`", "```!"]) else {
        return Vec::new();
    };
    let Some(file) = markdown::frontmatter(reader, &source) else { return Vec::new() };
    let tie = CLAUDE_CODE.cause_with("skill-only", &[("name", &name)]);
    let mut provider = Provider { tie: Some(tie), ..provider.clone() };
    if reader.session.flags.has("--disable-slash-commands") {
        provider = provider.and(CLAUDE_CODE.cause("skills-off").no());
    }
    markdown::register(reader, &source, &file, &provider);
    let is_for_people = file.node.bool("disable-model-invocation") == Some(true);
    if provider.live.is_no() || is_for_people { Vec::new() } else { inline_shells(name, &source) }
}

fn inline_shells(skill: &str, source: &Arc<Source>) -> Vec<InlineShell> {
    let text = &source.text;
    let openings = INLINE_FORMS
        .iter()
        .flat_map(|(open, close)| text.match_indices(open).map(move |(at, open)| (at, open, close)));
    let shell = |(at, open, close): (usize, &str, &&str)| {
        let (command, _) = text[at + open.len()..].split_once(close)?;
        let stands_alone = text[..at].chars().next_back().is_none_or(char::is_whitespace);
        (stands_alone && !command.trim().is_empty()).then(|| InlineShell {
            skill: skill.to_owned(),
            command: command.trim().to_owned(),
            at: Origin::new(source, at..at + open.len() + command.len() + close.len()),
        })
    };
    openings.filter_map(shell).collect()
}
