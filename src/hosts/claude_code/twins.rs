//! Equal commands that a call selects run once, with the options of the last registration.

use super::handler;
use super::provider::Registration;
use super::session::Session;
use crate::hosts::kit::matchers::may_select;
use crate::model::{Cause, Code, Fact, FailureMode, Hook, Limit, Pattern, Phase, Scope};

pub fn apply(registrations: &mut [Registration], session: &Session) {
    let mut by_command = std::collections::HashMap::<_, Vec<usize>>::new();
    for (index, registration) in registrations.iter().enumerate() {
        if let Some(identity) = identity(registration) {
            by_command.entry(identity).or_default().push(index);
        }
    }
    for mut twins in by_command.into_values() {
        // Settings files are read strongest first, and the host puts the strongest last.
        let file_of = |index: usize| registrations[index].entry.path();
        if registrations[twins[0]].provider.plugin.is_none() {
            twins = twins.chunk_by(|a, b| file_of(*a) == file_of(*b)).rev().flatten().copied().collect();
        }
        let is_weak = |twin: &Registration| {
            !handler::awaited(&twin.entry, session).is_yes() || handler::too_short(&twin.entry).is_some()
        };
        let has_closed = twins.iter().any(|twin| registrations[*twin].hook.on_failure == FailureMode::Closed);
        for (place, &later) in twins.iter().enumerate() {
            if is_weak(&registrations[later]) || has_closed {
                for &earlier in &twins[..place] {
                    if let Ok([earlier, later]) = registrations.get_disjoint_mut([earlier, later]) {
                        inherit(&mut earlier.hook, later, session);
                    }
                }
            }
        }
    }
}

/// What makes two registrations one. A managed hook has no twin.
fn identity(Registration { hook, provider, entry, .. }: &Registration) -> Option<String> {
    let counts = hook.phase == Phase::PreAction
        && hook.scope != Scope::Managed
        && !provider.live.is_no()
        && provider.tie.is_none();
    let command = entry.str("command").filter(|_| counts)?;
    let plugin = provider.plugin.as_ref().map(|plugin| &plugin.folder);
    let args = entry.get("args").map(|args| args.strings().collect::<Vec<_>>());
    let (shell, condition) = (entry.str("shell").unwrap_or("bash"), entry.str("if").unwrap_or_default());
    Some(format!("{:?}", (&hook.event, plugin, command, args, shell, condition)))
}

fn inherit(hook: &mut Hook, later: &Registration, session: &Session) {
    let (ours, theirs) = (&hook.matcher, &later.hook.matcher);
    let (always, ever) = match (&ours.pattern, &theirs.pattern) {
        (_, Pattern::All) => (true, true),
        (Pattern::Names(names), other) => (
            names.iter().all(|name| may_select(other, name)),
            names.iter().any(|name| may_select(other, name)),
        ),
        (own, Pattern::Names(names)) => (false, names.iter().any(|name| may_select(own, name))),
        (_, other) => (ours.text == theirs.text, !matches!(other, Pattern::Never(_))),
    };
    if !ever {
        return;
    }
    if later.hook.on_failure == FailureMode::Open {
        hook.on_failure = FailureMode::Open;
    }
    hook.timeout = hook.timeout.min(later.hook.timeout);
    let explained = |cause: Cause| Cause {
        text: format!("Equal commands run once, with the options of the last. {}", cause.text),
        fix: Some("Remove this second registration, or give both the same options.".to_owned()),
        ..cause
    };
    let lowered = match handler::awaited(&later.entry, session) {
        Fact::Yes(_) => None,
        Fact::No(cause) if always => Some(Fact::No(explained(cause))),
        Fact::Unknown(cause) if always => Some(Fact::Unknown(explained(cause))),
        Fact::No(cause) | Fact::Unknown(cause) => {
            Some(Fact::Unknown(explained(Cause { code: Code::HOOK_NARROWED, ..cause })))
        }
    };
    hook.live.require(lowered);
    hook.limits.extend(handler::too_short(&later.entry).map(explained).map(Limit::Standing));
}
