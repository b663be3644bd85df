//! What a claim about a guard is worth behind the adapter.

use super::calls;
use crate::hosts::ClaudeCode;
use crate::hosts::adapter::usual_event;
use crate::model::{Adapter, FailureMode, Hook, HostTable, Identity, Purpose, Route, Supply};
use crate::syntax::glob;

/// The registration as its guard experiences it.
pub fn as_claudes(hook: &Hook) -> Hook {
    let event = usual_event(&ClaudeCode, hook.phase).unwrap_or(&hook.event).to_owned();
    Hook { event, on_failure: FailureMode::Closed, ..hook.clone() }
}

/// Turns what the catalogue says about a guard on Claude Code into what holds on `host`.
pub fn carried(mut identity: Identity, adapter: &Adapter, host: &HostTable) -> Identity {
    if let Purpose::Known { supplies, .. } = &mut identity.purpose {
        let carry = |supply| in_hosts_names(within_kinds(supply, Some(adapter))?, host);
        *supplies = std::mem::take(supplies).into_iter().filter_map(carry).collect();
    }
    identity
}

/// `None` when the adapter asks the guard about none of the claim's kinds.
pub fn within_kinds(mut supply: Supply, adapter: Option<&Adapter>) -> Option<Supply> {
    let Some(asked) = adapter.map(|adapter| &adapter.kinds).filter(|kinds| !kinds.is_empty()) else {
        return Some(supply);
    };
    let is_claimed = |kind: &_| supply.kinds.is_empty() || supply.kinds.contains(kind);
    supply.kinds = asked.iter().copied().filter(is_claimed).collect();
    (!supply.kinds.is_empty()).then_some(supply)
}

fn in_hosts_names(supply: Supply, host: &HostTable) -> Option<Supply> {
    if supply.tools.is_empty() || supply.tools.iter().any(|pattern| pattern == "*") {
        return Some(supply);
    }
    let is_listed = |name: &&str| supply.tools.iter().any(|pattern| glob::matches(pattern, name));
    let (judged, others): (Vec<Route>, Vec<Route>) =
        host.routes().partition(|route| calls::names_for_guard(route).iter().all(is_listed));
    let sent_as = |routes: Vec<Route>| -> Vec<String> {
        routes
            .into_iter()
            .flat_map(|route| route.sightings)
            .filter_map(|seen| seen.names.into_iter().next())
            .collect()
    };
    let (mut tools, ambiguous) = (sent_as(judged), sent_as(others));
    tools.retain(|name| !ambiguous.contains(name));
    // MCP names reach the guard as they are.
    tools.extend(supply.tools.iter().filter(|pattern| pattern.starts_with("mcp")).cloned());
    (!tools.is_empty()).then_some(Supply { tools, ..supply })
}
