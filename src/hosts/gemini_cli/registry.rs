//! Gathers hooks from every source, and applies the switches that reach across files.

use std::collections::HashMap;

use super::extensions::Extension;
use super::hooks::{Reader, Registration};
use super::session::Session;
use super::settings;
use crate::hosts::kit::environment::expanded;
use crate::hosts::tables::GEMINI_CLI;
use crate::model::{Fact, Handler, Hook, Limit, Pattern, Phase, Scope, Setup};
use crate::syntax::dotenv::Variables;

pub fn register(session: &Session, extensions: &[Extension], setup: &mut Setup) {
    let mut entries = from_settings(session);
    for extension in extensions {
        let Some((file, accepted)) = extension.hooks(session.launch.machine, setup) else { continue };
        let loaded = accepted.and(extension.active.clone());
        let reader =
            Reader { launch: session.launch, scope: Scope::Plugin, extension: Some(extension), loaded };
        entries.extend(reader.entries(&file));
    }
    let everywhere = hooks_enabled(session).and(session.flags.understood());
    for entry in &mut entries {
        let switches = everywhere.clone().and(not_disabled(session, entry)).and(entry_point(session, entry));
        entry.hook.live.require(switches);
    }
    break_events(&mut entries);
    share_between_twins(&mut entries);
    setup.hooks.extend(entries.into_iter().map(|entry| entry.hook));
    setup.findings.extend(session.settings.loaded().flat_map(|file| GEMINI_CLI.pitfalls("settings", file)));
}

fn from_settings(session: &Session) -> Vec<Registration> {
    let mut entries: Vec<Registration> = Vec::new();
    for layer in session.settings.0.iter() {
        let wiping =
            layer.root.member("hooks").filter(|hooks| layer.loaded.is_yes() && !hooks.value.is_map());
        if let Some(hooks) = wiping {
            let cause = GEMINI_CLI.cause("hooks-wiped").at(hooks.origin());
            entries.iter_mut().for_each(|entry| entry.hook.live.require(cause.clone().no()));
        }
        let loaded = layer.loaded.clone().and(session.trust.session.clone());
        entries.extend(
            Reader { launch: session.launch, scope: layer.scope, extension: None, loaded }
                .entries(&layer.root),
        );
    }
    entries
}

fn hooks_enabled(session: &Session) -> Fact {
    let Some(switch) = session.settings.last(&["hooksConfig", "enabled"]) else {
        return Fact::yes("hooks are on by default");
    };
    match settings::boolean(&switch.value) {
        Some(true) => Fact::yes("hooks are switched on"),
        Some(false) => GEMINI_CLI.cause("hooks-off").at(switch.origin()).no(),
        None => GEMINI_CLI.cause("odd-switch").at(switch.origin()).unknown(),
    }
}

fn not_disabled(session: &Session, entry: &Registration) -> Fact {
    let known_as = entry.name.as_ref().unwrap_or(&entry.command);
    let names_it = |text: &str| expanded(text, session.launch.machine) == *known_as;
    let disabled = session.settings.union(&["hooksConfig", "disabled"]);
    match disabled.into_iter().find(|item| item.as_str().is_some_and(names_it)) {
        None => Fact::yes("no file disables it"),
        Some(item) => GEMINI_CLI.cause("named-disabled").at(item.origin()).no(),
    }
}

fn entry_point(session: &Session, entry: &Registration) -> Fact {
    if session.flags.has("--acp") && matches!(entry.hook.phase, Phase::PreAction | Phase::PostAction) {
        return GEMINI_CLI.cause("acp").no();
    }
    Fact::yes("this entry point runs hooks")
}

fn break_events(entries: &mut [Registration]) {
    let mut broken = HashMap::new();
    for hook in
        entries.iter().filter(|entry| entry.breaks_event && !entry.hook.live.is_no()).map(|entry| &entry.hook)
    {
        let cause = GEMINI_CLI.cause_with("matcher-throws", &[("event", &hook.event)]);
        broken.entry(hook.event.clone()).or_insert(cause.at(hook.matcher.origin.clone()));
    }
    for entry in entries {
        entry.hook.live.require(broken.get(&entry.hook.event).cloned().map(Fact::No));
    }
}

/// Of matching hooks with one name and command only the first runs, with its own time-out and variables.
fn share_between_twins(entries: &mut [Registration]) {
    let mut seen: HashMap<_, Vec<Hook>> = HashMap::new();
    for Registration { hook, name, command, .. } in
        entries.iter_mut().filter(|entry| !entry.hook.live.is_no())
    {
        let key = (hook.event.clone(), format!("{}:{command}", name.as_deref().unwrap_or_default()));
        let earlier = seen.entry(key).or_default();
        let hides_it = |first: &&Hook| {
            matches!(first.matcher.pattern, Pattern::All) || first.matcher.text == hook.matcher.text
        };
        if let Some(first) = earlier.iter().find(hides_it) {
            hook.timeout = first.timeout;
            if hook.limits.is_empty() {
                hook.limits.clone_from(&first.limits);
            }
            if let (Handler::Command(own), Handler::Command(used)) = (&mut hook.handler, &first.handler) {
                own.env.clone_from(&used.env);
            }
            continue;
        }
        let differs = |first: &&Hook| !first.limits.is_empty() || variables_of(first) != variables_of(hook);
        if let Some(first) = earlier.iter().filter(differs).find(|first| overlap(first, hook)) {
            let cause = GEMINI_CLI.cause("twin-differs");
            let limit = first.limits.first().cloned();
            hook.limits.push(limit.unwrap_or(Limit::Standing(cause.at(first.origin.clone()))));
        }
        earlier.push(hook.clone());
    }
}

fn variables_of(hook: &Hook) -> Option<&Variables> {
    if let Handler::Command(command) = &hook.handler { Some(&command.env) } else { None }
}

/// Whether one tool may be selected by both. MCP tools have no list, so naming them is enough.
fn overlap(one: &Hook, other: &Hook) -> bool {
    let sources = match [&one.matcher.pattern, &other.matcher.pattern] {
        [Pattern::Never(_), _] | [_, Pattern::Never(_)] => return false,
        [Pattern::Regex { source: one, .. }, Pattern::Regex { source: other, .. }] => [one, other],
        _ => return true,
    };
    let Ok(both) = regex::RegexSet::new(sources) else { return true };
    sources.iter().all(|source| source.contains("mcp"))
        || GEMINI_CLI.table.tools.iter().any(|tool| both.matches(&tool.name).matched_all())
}
