//! The hooks that Cursor imports from Claude Code's settings and plugins.

use rusqlite::Connection;

use super::entry::Place;
use super::json;
use super::session::Session;
use super::{files, plugins};
use crate::hosts::kit::{Entry, entries, sqlite};
use crate::hosts::tables::CURSOR;
use crate::model::{Fact, Hook, Origin, Phase, Scope, Setup};
use crate::syntax::document::Node;

const SWITCH_QUERY: &str = "SELECT count(*) FROM ItemTable WHERE CAST(value AS TEXT) IN ('false', '\"false\"') \
    AND key IN ('cursor/thirdPartyExtensibilityEnabled', 'thirdPartyExtensibilityEnabled')";

pub fn read(session: &Session, setup: &mut Setup) {
    let (launch, machine) = (session.launch, session.launch.machine);
    let (project, user) = (launch.project.join(".claude"), machine.home().join(".claude"));
    let sources = [
        (project.join("settings.local.json"), Scope::Local, session.trusted.clone()),
        (project.join("settings.json"), Scope::Project, session.trusted.clone()),
        (user.join("settings.json"), Scope::User, Fact::yes("Cursor imports this file")),
    ];
    let (mut settings, mut hooks) = (Vec::new(), Vec::new());
    for (path, scope, trusted) in
        sources.into_iter().filter(|(_, scope, _)| *scope != Scope::Project || project != user)
    {
        let Some((root, parsed)) = json::load(machine, &path, setup) else { continue };
        hooks.extend(hooks_in(
            &Place { launch, scope, plugin: None, cwd: None, loaded: parsed.and(trusted) },
            &root,
        ));
        settings.push(root);
    }
    for plugin in plugins::of_claude(machine, &settings) {
        let Some((root, parsed)) = plugin.part("hooks", "hooks/hooks.json", machine, setup) else { continue };
        let reported = CURSOR.cause("imported-plugin").unknown();
        let place = Place {
            launch,
            scope: Scope::Plugin,
            plugin: Some(&plugin),
            cwd: None,
            loaded: parsed.and(reported),
        };
        hooks.extend(hooks_in(&place, &root));
    }
    if !hooks.is_empty() {
        let mut imports = switched_on(session);
        let deciding = settings.iter().find(|file| file.get("disableAllHooks").is_some());
        imports.require(
            deciding.and_then(|file| CURSOR.pitfalls("imported_switch", file).next()).map(Fact::Unknown),
        );
        setup
            .hooks
            .extend(hooks.into_iter().map(|hook| Hook { live: hook.live.and(imports.clone()), ..hook }));
    }
}

/// What Cursor drops is left out in silence: it was written for Claude Code, and is judged there.
fn hooks_in(place: &Place, root: &Node) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for listed in root.members_of("hooks") {
        let Some(event) = CURSOR.events.imported(&listed.key) else { continue };
        let is_kept = |entry: &Entry| {
            listed.value.is_list()
                && entry.group.get("hooks").is_some_and(Node::is_list)
                && files::handler_flaw(entry.node).is_none()
        };
        for entry in entries::under(listed).filter(is_kept) {
            let written = entry.matcher_text();
            let regex = written
                .and_then(|text| if event.is_about_tools() { rewrite(text) } else { Some(text.to_owned()) });
            let doubt = CURSOR
                .pitfalls("imported_hook", entry.node)
                .next()
                .filter(|_| event.phase == Phase::PreAction);
            let accepted = doubt.map_or_else(|| Fact::yes("Cursor imports it"), Fact::Unknown);
            hooks.extend(
                (regex.is_some() || written.is_none())
                    .then(|| place.hook(entry, event, regex.as_deref(), accepted)),
            );
        }
    }
    hooks
}

/// Claude Code's matcher in Cursor's names. `None` when no piece is left.
fn rewrite(matcher: &str) -> Option<String> {
    let piece = |name: &str| match (name, name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"))) {
        ("Glob", _) => None,
        ("Bash", _) => Some("Shell".to_owned()),
        ("Edit", _) => Some("Write".to_owned()),
        (_, Some((_, tool))) => Some(format!("MCP:{tool}")),
        (_, None) => Some(name.to_owned()),
    };
    let pieces: Vec<String> = matcher.split('|').filter_map(piece).collect();
    (!pieces.is_empty()).then(|| pieces.join("|"))
}

/// The IDE has a switch for imports. The CLI has none.
fn switched_on(session: &Session) -> Fact {
    let machine = session.launch.machine;
    let state = CURSOR.place(machine, "ide_state");
    if session.is_cli || !machine.exists(&state) {
        return Fact::yes("imports are on by default");
    }
    let switches = |database: &Connection| database.query_row(SWITCH_QUERY, [], |row| row.get::<_, i64>(0));
    match sqlite::read(machine, &state, switches).map(|switches| switches > 0) {
        Ok(false) => Fact::yes("the IDE has imports on"),
        Ok(true) => CURSOR.cause("imports-off").at(Origin::file(state)).unknown(),
        Err(cause) => Fact::Unknown(cause),
    }
}
