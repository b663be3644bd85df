//! Skills, commands and agents: Markdown files, of which few have anything to do with hooks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::provider::Provider;
use super::reader::Reader;
use crate::hosts::kit::Document;
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::{InputState, Step};
use crate::model::{Fact, Scope, Source};
use crate::syntax::document::Format;

/// How many folders deep commands and agents are sought.
const DEPTH: usize = 4;

/// The `.claude` folders that can hold such files, strongest first.
pub fn folders(reader: &Reader) -> Vec<(PathBuf, Provider)> {
    let session = reader.session;
    let managed = CLAUDE_CODE.place(session.machine, "managed").join(".claude");
    let mut found = vec![(
        managed,
        Provider::new(Scope::Managed, Fact::yes("Claude Code loads it from the managed folder.")),
    )];
    let in_project = session.project_folders().into_iter().filter(|folder| *folder != session.config);
    found.extend(in_project.map(|folder| (folder, Provider::new(Scope::Project, session.reads("project")))));
    found.push((session.config.clone(), Provider::new(Scope::User, session.reads("user"))));
    found
}

/// The Markdown file that `path` is, or those below it.
pub fn files(reader: &mut Reader, path: &Path) -> Vec<PathBuf> {
    let is_markdown = |path: &Path| path.extension().is_some_and(|extension| extension == "md");
    if is_markdown(path) {
        return vec![path.to_owned()];
    }
    let found = reader.session.machine.find(path, DEPTH, |path| Step::take_if(is_markdown(path)));
    reader.setup.doubts.extend(found.unread);
    found.paths
}

/// The text of a file that holds one of `marks`. Others are not logged as inputs.
pub fn text_with(reader: &mut Reader, path: &Path, marks: &[&str]) -> Option<Arc<Source>> {
    let machine = reader.session.machine;
    let Some(text) = machine.peek(path) else {
        return crate::hosts::kit::files::text(machine, path, &mut reader.setup);
    };
    marks.iter().any(|mark| text.contains(mark)).then(|| {
        machine.log(path, InputState::Read, None);
        Source::new(path, text)
    })
}

/// When the YAML is invalid, the host tries again with the top-level values quoted.
pub fn frontmatter(reader: &mut Reader, source: &Arc<Source>) -> Option<Document> {
    let first = reader.parse(source, Format::Frontmatter)?;
    if first.flaw.is_none() {
        return Some(first);
    }
    let defused: String = source.text.split_inclusive('\n').map(defuse).collect();
    let second = reader.parse(&Source::new(&source.path, defused), Format::Frontmatter);
    Some(second.filter(|second| second.flaw.is_none()).unwrap_or(first))
}

/// Makes a top-level value plain text of the same length, so that offsets still hold.
fn defuse(line: &str) -> String {
    let is_key =
        |key: &str| key.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte)) && key != "-";
    match line
        .split_once(": ")
        .filter(|(key, value)| is_key(key) && !value.trim_start().starts_with(['|', '>']))
    {
        Some((key, value))
            if value.contains(": ") || value.contains(|letter| "{}[]*&#!%@`".contains(letter)) =>
        {
            format!("{key}: {}", value.replace(|letter: char| letter.is_ascii_punctuation(), "_"))
        }
        Some(_) | None => line.to_owned(),
    }
}

/// Registers the `hooks` of a skill's or agent's front matter.
pub fn register(reader: &mut Reader, source: &Source, file: &Document, provider: &Provider) {
    let hooks = file.node.member("hooks");
    let flaw = file.flaw.clone().filter(|_| source.text.contains("\nhooks:"));
    let flaw = flaw.or_else(|| super::schema::hooks_flaw(&hooks?.value));
    let provider = reader.unless_flawed(provider, flaw, "the hooks in this front matter");
    if let Some(hooks) = hooks {
        reader.register_member(hooks, &provider);
    }
}
