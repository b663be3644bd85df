//! Files that hold hooks or rules, and that the host does not read when started here.

use std::path::PathBuf;

use super::provider::Provider;
use super::reader::Reader;
use super::session::{JSON, Session};
use super::settings;
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Cause, Fact, Origin, Scope};
use crate::syntax::document::{self, Node};

pub fn read(reader: &mut Reader) {
    let session = reader.session;
    let machine = session.machine;
    let loaded = settings::files(session);
    for (scope, path, cause) in candidates(session) {
        if loaded.iter().any(|(_, file)| *file == path) {
            continue;
        }
        let Some(node) = document::peek(machine, &path, JSON) else { continue };
        // It may be a copy, or the source, of a file that is loaded.
        if reader.registrations.iter().any(|known| known.hook.origin.path() == path)
            || is_repeated(&node, reader)
        {
            continue;
        }
        report(reader, &node, scope, cause);
        machine.skip(&path, "Claude Code does not load it from this start folder");
    }
    if let Some(state) = &session.state {
        report(reader, state, Scope::User, CLAUDE_CODE.cause("state-file"));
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

fn candidates(session: &Session) -> Vec<(Scope, PathBuf, Cause)> {
    let home = session.machine.home();
    let mut found = Vec::new();
    for folder in session.folders().skip(1).filter(|folder| session.checkout.is_some() && *folder != home) {
        let cause = CLAUDE_CODE.cause_with("above-start", &[("folder", &folder.display())]);
        found.push((Scope::Project, folder.join(".claude/settings.json"), cause.clone()));
        found.push((Scope::Local, folder.join(".claude/settings.local.json"), cause));
    }
    for name in [".claude/hooks.json", ".claude/hooks/hooks.json"] {
        found.push((Scope::Project, session.start.join(name), CLAUDE_CODE.cause("hooks-json")));
    }
    let of_user =
        |name| CLAUDE_CODE.cause_with(name, &[("file", &session.config.join("settings.json").display())]);
    found.push((Scope::User, session.config.join("settings.local.json"), of_user("local-in-home")));
    found.push((Scope::User, home.join(".claude/settings.json"), of_user("config-moved")));
    for folder in session.flags.values("--add-dir") {
        let path = session.machine.expand(folder, session.start).join(".claude/settings.json");
        found.push((Scope::Flag, path, CLAUDE_CODE.cause("added-folder")));
    }
    found
}
