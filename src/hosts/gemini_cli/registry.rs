//! Gathers hooks from every source, and applies the switches that reach across files.

use std::collections::HashMap;

use super::extensions::Extension;
use super::hooks::{Entry, Reader};
use super::session::Session;
use super::{settings, variables};
use crate::model::{Cause, Code, Fact, Handler, Hook, Limit, Pattern, Phase, Scope, Setup};
use crate::syntax::dotenv::Variables;

/// Switches of older versions and other hosts, and what works today.
const DEAD_SWITCHES: [(&[&str], &str); 4] = [
    (&["hooks", "enabled"], "hooksConfig.enabled"),
    (&["hooks", "disabled"], "hooksConfig.disabled"),
    (&["tools", "enableHooks"], "hooksConfig.enabled"),
    (&["disableAllHooks"], "hooksConfig.enabled"),
];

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
        entry.hook.live = entry.hook.live.clone().and(switches);
    }
    break_events(&mut entries);
    share_between_twins(&mut entries);
    setup.hooks.extend(entries.into_iter().map(|entry| entry.hook));
    setup.findings.extend(dead_switches(session));
}

fn from_settings(session: &Session) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for layer in session.settings.layers() {
        let wiping =
            layer.root.member("hooks").filter(|hooks| layer.loaded.is_yes() && !hooks.value.is_map());
        if let Some(hooks) = wiping {
            let text = "`hooks` is no object here, so it replaces the hooks of every earlier settings file.";
            let cause =
                Cause::new(Code::HOOKS_DISABLED, text).fix("Make it an object of events.").at(hooks.origin());
            entries.iter_mut().for_each(|entry| rule_out(entry, &cause));
        }
        let loaded = layer.loaded.clone().and(session.trust.session.clone());
        entries.extend(
            Reader { launch: session.launch, scope: layer.scope, extension: None, loaded }
                .entries(&layer.root),
        );
    }
    entries
}

fn rule_out(entry: &mut Entry, cause: &Cause) {
    entry.hook.live = entry.hook.live.clone().and(Fact::No(cause.clone()));
}

fn hooks_enabled(session: &Session) -> Fact {
    let Some(switch) = session.settings.last(&["hooksConfig", "enabled"]) else {
        return Fact::yes("hooks are on by default");
    };
    match settings::boolean(&switch.value) {
        Some(true) => Fact::yes("hooks are switched on"),
        Some(false) => Fact::No(
            Cause::new(
                Code::HOOKS_DISABLED,
                "This turns off every Gemini CLI hook, from any file or extension.",
            )
            .fix("Remove `hooksConfig.enabled`, or set it to true.")
            .at(switch.origin()),
        ),
        None => Fact::Unknown(
            Cause::new(Code::BEHAVIOUR_UNKNOWN, "`hooksConfig.enabled` is no boolean, so hooks may be off.")
                .fix("Set it to true.")
                .at(switch.origin()),
        ),
    }
}

fn not_disabled(session: &Session, entry: &Entry) -> Fact {
    let known_as = entry.name.as_ref().unwrap_or(&entry.command);
    let names_it = |text: &str| variables::in_settings(text, session.launch.machine) == *known_as;
    let disabled = session.settings.union(&["hooksConfig", "disabled"]);
    match disabled.into_iter().find(|item| item.as_str().is_some_and(names_it)) {
        None => Fact::yes("no file disables it"),
        Some(item) => Fact::No(
            Cause::new(
                Code::HOOK_DISABLED,
                "`hooksConfig.disabled` names this hook, so Gemini CLI never runs it.",
            )
            .fix("Remove it from the list.")
            .at(item.origin()),
        ),
    }
}

fn entry_point(session: &Session, entry: &Entry) -> Fact {
    if session.flags.has("--acp") && matches!(entry.hook.phase, Phase::PreAction | Phase::PostAction) {
        let text = "Under `--acp`, the main agent's tool calls do not go through hooks.";
        return Fact::No(Cause::new(Code::HOOKS_DISABLED, text).fix("Start Gemini CLI without `--acp`."));
    }
    Fact::yes("this entry point runs hooks")
}

fn break_events(entries: &mut [Entry]) {
    let mut broken = HashMap::new();
    for hook in
        entries.iter().filter(|entry| entry.breaks_event && !entry.hook.live.is_no()).map(|entry| &entry.hook)
    {
        let text = format!(
            "This matcher is no string. Gemini CLI fails on it, and runs no {} hook at all.",
            hook.event
        );
        let cause =
            Cause::new(Code::MATCHER_INVALID, text).fix("Write one string, with names joined by `|`.");
        broken.entry(hook.event.clone()).or_insert(Cause { at: hook.matcher.origin.clone(), ..cause });
    }
    for entry in entries {
        if let Some(cause) = broken.get(&entry.hook.event) {
            rule_out(entry, cause);
        }
    }
}

/// Of matching hooks with one name and command only the first runs, with its own time-out and variables.
fn share_between_twins(entries: &mut [Entry]) {
    let mut seen: HashMap<_, Vec<Hook>> = HashMap::new();
    for Entry { hook, name, command, .. } in entries.iter_mut().filter(|entry| !entry.hook.live.is_no()) {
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
            let text = "Where both match, Gemini CLI runs this earlier entry of the same command in place of \
                        the later one, and its variables differ.";
            let cause = Cause::new(Code::HOOK_NARROWED, text).fix("Give each entry a `name` of its own.");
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
        || crate::hosts::tables::GEMINI_CLI
            .table
            .tools
            .iter()
            .any(|tool| both.matches(&tool.name).matched_all())
}

/// Only those that read as turning something off: a leftover `true` misleads nobody.
fn dead_switches(session: &Session) -> Vec<Cause> {
    let mut causes = Vec::new();
    for (keys, current) in DEAD_SWITCHES {
        let harmless = Some(keys != ["disableAllHooks"]);
        let found = session.settings.each(keys).into_iter();
        for switch in found.filter(|switch| switch.value.as_bool() != harmless) {
            let text = format!("Gemini CLI ignores `{}`: the hooks run all the same.", keys.join("."));
            causes.push(
                Cause::new(Code::FIELD_IGNORED, text)
                    .fix(format!("Remove it; the switch is `{current}`."))
                    .at(switch.origin()),
            );
        }
    }
    causes
}
