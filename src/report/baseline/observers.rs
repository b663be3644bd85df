//! Hooks after an action or at the end of a turn. They cover no route, and may still redact or hold a turn.

use super::{Pair, change, counterparts, is_removed};
use crate::model::{Phase, Status};
use crate::report::{Change, ChangeKind, HookRow, RouteRow, Truth};

pub(super) fn changes(pair: &Pair) -> Vec<Change> {
    let observers = pair.then.hooks.iter().filter(|hook| {
        matches!(hook.phase, Phase::PostAction | Phase::EndOfTurn)
            && hook.guard != Truth::No
            && runs(hook)
            && pair.asks_about(&hook.host)
    });
    observers.filter_map(|hook| vanished(pair, hook)).collect()
}

fn runs(hook: &HookRow) -> bool {
    hook.live.value != Truth::No && hook.installed.value != Truth::No
}

fn vanished(pair: &Pair, then: &HookRow) -> Option<Change> {
    let mut heirs = pair.successors(then);
    heirs.retain(|now| runs(now) && now.event == then.event);
    let sees = |route: &RouteRow, id: &str| route.hooks.iter().any(|watch| watch.id == id);
    let is_lost = |route: &&RouteRow| {
        let is_unseen = |now: &&RouteRow| {
            let matters = !is_removed(now) && (heirs.is_empty() || now.status != Status::Exempt);
            matters && !heirs.iter().any(|heir| sees(now, &heir.id))
        };
        route.offered && sees(route, &then.id) && counterparts(pair.now, route).iter().any(is_unseen)
    };
    let tools: Vec<String> =
        pair.then.routes_of(&then.host).filter(is_lost).map(|it| it.tool.clone()).collect();
    let never_ran = then.phase == Phase::PostAction && then.matched.value == Truth::No;
    if never_ran || (tools.is_empty() && !heirs.is_empty()) {
        return None;
    }
    let (name, host) = (&then.name, pair.host_name(&then.host));
    let (when, effect) = match (then.phase, tools.is_empty()) {
        (Phase::EndOfTurn, _) => (
            format!("at the end of a turn on {host}"),
            format!("end its turn on {host} with no check by `{name}`"),
        ),
        (_, is_empty) => {
            let routes =
                if is_empty { format!("tools on {host}") } else { pair.routes_named(&then.host, &tools) };
            (format!("after {routes}"), format!("read the output of {routes} before `{name}` has seen it"))
        }
    };
    let change =
        change(ChangeKind::ObserverVanished, format!("`{name}` no longer runs {when}."), pair.blame(then));
    Some(Change { host: Some(then.host.clone()), tools, effect: Some(effect), ..change })
}
