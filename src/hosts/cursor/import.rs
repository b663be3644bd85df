//! The hooks that Cursor imports from Claude Code's settings and plugins.

use rusqlite::Connection;

use super::entry::{Entry, Place};
use super::json;
use super::session::{Session, undocumented};
use super::{files, plugins};
use crate::hosts::kit::sqlite;
use crate::hosts::tables::CURSOR;
use crate::model::{Cause, Code, Fact, Hook, Origin, Phase, Scope, Setup};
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
        let reported = undocumented(
            "That Cursor imports Claude Code's plugins is reported, and not documented.",
            "Register the guard in .cursor/hooks.json.",
        );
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
        let imports = switched_on(session).and(not_disabled(&settings));
        setup
            .hooks
            .extend(hooks.into_iter().map(|hook| Hook { live: hook.live.and(imports.clone()), ..hook }));
    }
}

/// What Cursor drops is left out in silence: it was written for Claude Code, and is judged there.
fn hooks_in(place: &Place, root: &Node) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for listed in root.get("hooks").map_or(&[][..], Node::members) {
        let Some(event) = CURSOR.events.imported(&listed.key) else { continue };
        for group in listed.value.items() {
            let rewritten = match group
                .str("matcher")
                .filter(|_| matches!(event.phase, Phase::PreAction | Phase::PostAction))
            {
                Some(matcher) => match rewrite(matcher) {
                    None => continue,
                    regex => regex,
                },
                None => None,
            };
            let handlers = group.get("hooks").map_or(&[][..], Node::items);
            hooks.extend(handlers.iter().filter(|handler| files::runnable(handler).is_yes()).map(
                |handler| {
                    place.hook(Entry {
                        event_name: &listed.key,
                        event,
                        handler,
                        matcher: group.get("matcher"),
                        rewritten: rewritten.clone(),
                        fails_closed: false,
                        accepted: unimported_field(handler)
                            .filter(|_| event.phase == Phase::PreAction)
                            .map_or_else(|| Fact::yes("Cursor imports it"), Fact::Unknown),
                    })
                },
            ));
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

/// A field that changes how Claude Code runs the hook, and that the import's documentation omits.
fn unimported_field(handler: &Node) -> Option<Cause> {
    let field = ["if", "async", "args"]
        .iter()
        .filter_map(|key| handler.member(key))
        .find(|field| field.value.as_bool() != Some(false))?;
    let text = format!("Cursor does not document what its import does with `{}`.", field.key);
    Some(
        Cause::new(Code::BEHAVIOUR_UNKNOWN, text)
            .fix("Register the guard in .cursor/hooks.json.")
            .at(field.origin()),
    )
}

/// `settings` are in order of precedence.
fn not_disabled(settings: &[Node]) -> Fact {
    let switch = settings.iter().find_map(|file| file.member("disableAllHooks"));
    match switch.filter(|switch| switch.value.as_bool() == Some(true)) {
        None => Fact::yes("Claude Code's hooks are not switched off"),
        Some(switch) => {
            let cause = Cause::new(
                Code::BEHAVIOUR_UNKNOWN,
                "Whether Cursor's import honours `disableAllHooks` is not known.",
            );
            Fact::Unknown(cause.fix("Remove the switch.").at(switch.origin()))
        }
    }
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
        Ok(true) => {
            let text = "The IDE has third-party imports off, so only the CLI runs Claude Code's hooks.";
            let fix = "Turn on Settings > Agents > Third-Party Imports, or register the guard in .cursor/hooks.json.";
            Fact::Unknown(Cause::new(Code::START_DEPENDENT, text).fix(fix).at(Origin::file(state)))
        }
        Err(cause) => Fact::Unknown(cause),
    }
}
