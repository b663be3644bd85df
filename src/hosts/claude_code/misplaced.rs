//! Files that hold hooks or rules, and that the host does not read when started here.

use std::path::PathBuf;

use super::provider::Provider;
use super::reader::Reader;
use super::session::{JSON, Session};
use super::settings;
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::InputState;
use crate::model::{Cause, Code, Fact, Origin, Scope, Source};
use crate::syntax::document::{self, Loaded, Node};

pub fn read(reader: &mut Reader) {
    let session = reader.session;
    let machine = session.machine;
    let loaded = settings::files(session);
    for (scope, path, why, fix) in candidates(session) {
        if loaded.iter().any(|(_, file)| *file == path) {
            continue;
        }
        let node = match machine.peek(&path).map(|text| document::parse(&Source::new(&path, text), JSON)) {
            Some(Loaded::Parsed(node)) => node,
            Some(Loaded::Absent | Loaded::Rejected(_) | Loaded::Unreadable(_)) | None => continue,
        };
        // It may be a copy, or the source, of a file that is loaded.
        if reader.registrations.iter().any(|known| known.hook.origin.path() == path)
            || is_repeated(&node, reader)
        {
            continue;
        }
        let cause = Cause::new(Code::FILE_NOT_LOADED, why).fix(fix);
        report(reader, &node, scope, cause);
        machine.log(
            &path,
            InputState::Skipped,
            Some("Claude Code does not load it from this start folder".to_owned()),
        );
    }
    if let Some(state) = &session.state {
        let cause = CLAUDE_CODE.cause("state-file");
        report(reader, state, Scope::User, cause.fix("Move them to ~/.claude/settings.json."));
    }
}

fn report(reader: &mut Reader, file: &Node, scope: Scope, cause: Cause) {
    let rules = file.get("permissions").and_then(|permissions| permissions.member("deny"));
    let rules = rules.filter(|rules| !rules.value.items().is_empty());
    let at = file
        .member("hooks")
        .or(rules)
        .map_or_else(|| Origin::file(file.path()), |member| member.key_origin.clone());
    let cause = cause.at(at);
    reader.setup.findings.extend(rules.map(|_| cause.clone()));
    reader.register_file(file, &Provider::new(scope, Fact::No(cause)));
}

/// Whether the host gets the same hooks and rules from a file that it does load.
fn is_repeated(file: &Node, reader: &Reader) -> bool {
    let machine = reader.session.machine;
    let content = |node: &Node| {
        [node.get("hooks"), node.at(&["permissions", "deny"])].map(|part| part.map(Node::to_json))
    };
    let own = content(file);
    settings::files(reader.session)
        .iter()
        .filter_map(|(_, path)| document::load(machine, path, JSON).parsed())
        .any(|other| own.iter().zip(content(&other)).all(|(own, other)| own.is_none() || *own == other))
}

fn candidates(session: &Session) -> Vec<(Scope, PathBuf, &'static str, String)> {
    let home = session.machine.home();
    let mut found = Vec::new();
    for folder in session.folders().skip(1).filter(|folder| session.checkout.is_some() && *folder != home) {
        let why = "Claude Code reads this file only when it is started in the folder that holds it.";
        let fix = format!("Start Claude Code in {}, or move the entries to user settings.", folder.display());
        found.push((Scope::Project, folder.join(".claude/settings.json"), why, fix.clone()));
        found.push((Scope::Local, folder.join(".claude/settings.local.json"), why, fix));
    }
    for name in [".claude/hooks.json", ".claude/hooks/hooks.json"] {
        let why = "Outside a plugin, Claude Code reads no hooks.json.";
        found.push((
            Scope::Project,
            session.start.join(name),
            why,
            "Move `hooks` to .claude/settings.json.".to_owned(),
        ));
    }
    let fix = format!("Move the entries to {}.", session.config.join("settings.json").display());
    let why = "Claude Code reads this file only when it is started in the home folder.";
    found.push((Scope::User, session.config.join("settings.local.json"), why, fix.clone()));
    let why = "With `CLAUDE_CONFIG_DIR` set, Claude Code does not read ~/.claude.";
    found.push((Scope::User, home.join(".claude/settings.json"), why, fix));
    for folder in session.flags.values("--add-dir") {
        let path = session.machine.expand(folder, session.start).join(".claude/settings.json");
        let why = "Claude Code reads no hooks or rules from an `--add-dir` folder.";
        found.push((Scope::Flag, path, why, "Pass the file with `--settings`.".to_owned()));
    }
    found
}
