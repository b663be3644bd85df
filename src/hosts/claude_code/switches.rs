//! What turns a registered hook off, once all settings are known.

use std::collections::BTreeMap;

use super::provider::{Provider, Registration};
use super::rules::wildcard;
use super::session::Session;
use super::settings::{Settings, View};

use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Cause, Fact, FailureMode, Handler, Hook, Limit, Scope, Start};
use crate::syntax::document::Member;
use crate::text::secret::is_secret;

pub const SHELL_PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";

pub fn apply(registrations: &mut [Registration], session: &Session, settings: &Settings, servers: &[String]) {
    let mut variables = settings.certain().variables(session);
    variables.retain(|name, value| !is_secret(name, value));
    for Registration { hook, provider, .. } in registrations {
        let [certain, possible] = [settings.certain(), settings.possible()]
            .map(|view| off(view, session, provider).or_else(|| unlisted_url(view, hook)));
        let switched = match (certain, possible) {
            (Some(cause), Some(_)) => Some(Fact::No(cause)),
            (Some(cause), None) | (None, Some(cause)) => Some(Fact::Unknown(cause)),
            (None, None) => None,
        };
        let facts = [switched, absent_server(hook, servers), Some(session.flags.understood())];
        hook.live = facts.into_iter().flatten().fold(hook.live.clone(), Fact::and);
        add_environment(hook, &variables, session, settings);
    }
}

fn off(view: View, session: &Session, provider: &Provider) -> Option<Cause> {
    let is_managed =
        provider.scope == Scope::Managed || provider.plugin.as_ref().is_some_and(|plugin| plugin.managed);
    // A project's `false` does not undo the user's `true`.
    let decides = |(scope, switch): &(Scope, &Member)| {
        switch.value.as_bool().is_some_and(|on| on || *scope != Scope::Project)
    };
    let disabled = view.all("disableAllHooks").find(decides).filter(|(_, switch)| switch.is(true));
    match disabled {
        Some((Scope::Managed, switch)) => {
            return Some(CLAUDE_CODE.cause("all-off-managed").at(switch.origin()));
        }
        _ if is_managed => return None,
        Some((scope, switch)) => {
            return Some(CLAUDE_CODE.cause_with("all-off", &[("scope", &scope)]).at(switch.origin()));
        }
        None => {}
    }
    if let Some(lock) = view.lock("allowManagedHooksOnly") {
        return Some(CLAUDE_CODE.cause("managed-hooks-only").at(lock.origin()));
    }
    if let Some(lock) = view.plugins_only("hooks").filter(|_| provider.plugin.is_none()) {
        return Some(CLAUDE_CODE.cause("plugin-hooks-only").at(lock.origin()));
    }
    let mode = view.bare(session).or_else(|| view.safe_mode(session))?;
    Some(CLAUDE_CODE.cause_with("reduced-mode", &[("switch", &mode.text)]).at(mode.at))
}

fn unlisted_url(view: View, hook: &Hook) -> Option<Cause> {
    let Handler::Http { url } = &hook.handler else { return None };
    let lists = || view.all("allowedHttpHookUrls").map(|(_, list)| list).filter(|list| list.value.is_list());
    let is_listed = lists().flat_map(|list| list.value.strings()).any(|pattern| wildcard(pattern, url));
    let list = lists().next().filter(|_| !is_listed)?;
    Some(CLAUDE_CODE.cause("unlisted-url").at(list.key_origin.clone()))
}

fn absent_server(hook: &Hook, servers: &[String]) -> Option<Fact> {
    let Handler::McpTool { server, .. } = &hook.handler else { return None };
    let cause = CLAUDE_CODE.cause_with("server-absent", &[("server", &server)]);
    // An account's connectors are in no file, and a hook that fails closed still has an effect.
    let is_unsettled = server.starts_with("claude.ai") || hook.on_failure == FailureMode::Closed;
    (!servers.contains(server)).then_some(if is_unsettled { Fact::Unknown(cause) } else { Fact::No(cause) })
}

fn add_environment(
    hook: &mut Hook,
    variables: &BTreeMap<String, String>,
    session: &Session,
    settings: &Settings,
) {
    let Handler::Command(command) = &mut hook.handler else { return };
    for (name, value) in variables {
        command.env.entry(name.clone()).or_insert_with(|| value.clone());
    }
    let prefix = variables.get(SHELL_PREFIX).map(String::as_str).or(session.machine.env(SHELL_PREFIX));
    if let (Some(prefix), Start::Shell { .. }) = (prefix.filter(|prefix| !prefix.is_empty()), &command.start)
    {
        command.env.insert(SHELL_PREFIX.to_owned(), prefix.to_owned());
        let at = settings.certain().variable(session, SHELL_PREFIX).map(Member::origin);
        hook.limits.push(Limit::UntilProbed(CLAUDE_CODE.cause("shell-prefix").at(at)));
    }
}
