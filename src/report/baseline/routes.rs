//! Routes that came or went, and controls that were lost or gained.

use super::{Blame, Pair, change, counterparts, grouped, is_removed};
use crate::model::{RouteSource, Status};
use crate::report::{Change, ChangeKind, ControlRow, RouteRow, RuleRow, StandingRow, WaiverRow};
use crate::text::words;

/// What happened to one route. Routes to which the same happened share a change.
#[derive(PartialEq)]
struct Event {
    kind: ChangeKind,
    host: String,
    controls: Vec<String>,
    /// What follows the routes' names in the message.
    what: String,
    place: Blame,
    waiver: Option<WaiverRow>,
}

impl Event {
    fn new(kind: ChangeKind, route: &RouteRow, controls: Vec<String>, what: String) -> Self {
        Self { kind, host: route.host.clone(), controls, what, place: Blame::default(), waiver: None }
    }
}

pub(super) fn changes(pair: &Pair) -> Vec<Change> {
    let mut events = Vec::new();
    for now in pair.now.routes.iter().filter(|route| route.offered) {
        let waived =
            |event: Event| Event { waiver: pair.waiver(now).filter(|_| event.kind.is_regression()), ..event };
        events.extend(of_route(pair, now).into_iter().map(|event| (waived(event), now.tool.clone())));
    }
    for then in pair.then.routes.iter().filter(|route| route.offered && pair.asks_about(&route.host)) {
        events.extend(gone(pair, then).map(|event| (event, then.tool.clone())));
    }
    let worded = grouped(events).into_iter().map(|(event, tools)| {
        let routes = pair.routes_named(&event.host, &tools);
        let Event { kind, host, controls, what, place, waiver } = event;
        let effect = kind.is_regression().then(|| effect(&controls, &routes));
        Change {
            host: Some(host),
            tools,
            controls,
            waiver,
            effect,
            ..change(kind, format!("{routes}: {what}"), place)
        }
    });
    worded.collect()
}

/// In the words of the harms that these controls are against.
fn effect(controls: &[String], routes: &str) -> String {
    let harms = crate::policy::harms()
        .iter()
        .filter(|it| it.control.as_ref().is_some_and(|id| controls.contains(id)));
    match words::list(harms.map(|harm| &harm.name)) {
        harms if !harms.is_empty() => format!("{harms}, through {routes}"),
        _ if controls.is_empty() => format!("use {routes}"),
        _ => format!("use {routes} with nothing that supplies {}", words::list(controls)),
    }
}

fn of_route(pair: &Pair, now: &RouteRow) -> Vec<Event> {
    let earlier: Vec<&RouteRow> = pair.earlier(now).into_iter().filter(|then| then.offered).collect();
    let Some(then) = earlier.iter().copied().find(|then| !is_removed(then)) else {
        return added(pair, now, earlier.first().copied()).into_iter().collect();
    };
    let before = |id: &str| -> Vec<&ControlRow> {
        earlier.iter().flat_map(|then| &then.controls).filter(|control| control.id == id).collect()
    };
    let ids = |test: &dyn Fn(&ControlRow, &[&ControlRow]) -> bool| -> Vec<String> {
        let controls = now.controls.iter().filter(|control| test(control, &before(&control.id)));
        controls.map(|control| control.id.clone()).collect()
    };
    let was_met = |before: &[&ControlRow]| !before.is_empty() && before.iter().all(|then| then.met);
    let lost = ids(&|now, before| !now.met && was_met(before));
    let gained = ids(&|now, before| now.met && !was_met(before));
    let asked = ids(&|control, before| !control.met && before.is_empty() && now.has_gap());

    let mut events = Vec::new();
    let mut lose = |controls: Vec<String>, what| {
        let place = blame(pair, then, &controls);
        events.push(Event { place, ..Event::new(ChangeKind::ControlLost, now, controls, what) });
    };
    if !lost.is_empty() {
        let moved = if then.status == now.status {
            String::new()
        } else {
            format!(" ({} → {})", then.status, now.status)
        };
        lose(lost.clone(), format!("{} no longer met{moved}.", are(&lost)));
    }
    // A guard that met a control only in part can be gutted too.
    for control in now.controls.iter().filter(|control| !control.met && !lost.contains(&control.id)) {
        let before = before(&control.id);
        let denied = before.first().map_or(&[][..], |then| &then.denies);
        let through: Vec<_> = denied.iter().filter(|canary| control.lets_through.contains(canary)).collect();
        if !through.is_empty() {
            lose(
                vec![control.id.clone()],
                format!("{} now lets through {}.", control.id, words::list(through)),
            );
        }
    }
    for (kind, controls, what) in [
        (ChangeKind::ControlGained, gained, "now met"),
        (ChangeKind::ControlRequired, asked, "now required, and not met"),
    ] {
        let what = format!("{} {what}.", are(&controls));
        events.extend((!controls.is_empty()).then(|| Event::new(kind, now, controls, what)));
    }
    events
}

/// `removed` is the route's earlier row, when the host's config took the tool away.
fn added(pair: &Pair, now: &RouteRow, removed: Option<&RouteRow>) -> Option<Event> {
    let rule = removed.and_then(|then| then.rules.iter().find(|rule| rule.removes));
    let how = rule.map_or_else(|| "new".to_owned(), |rule| format!("no longer removed by {}", rule.rule));
    let (kind, lacking) = match now.status {
        Status::Exempt => return None,
        // The policy has only named a tool that the agent had all along.
        Status::Uncovered | Status::Unverified
            if now.sources.iter().eq([&RouteSource::Declared]) && rule.is_none() =>
        {
            (ChangeKind::ControlRequired, format!(" for {}", words::list(&now.missing)))
        }
        Status::Uncovered | Status::Unverified => {
            (ChangeKind::NewGap, format!(" for {}", words::list(&now.missing)))
        }
        Status::Residual if rule.is_some() => (ChangeKind::NewGap, String::new()),
        Status::Residual | Status::TargetSide | Status::Covered => (ChangeKind::RouteAdded, String::new()),
    };
    let place = match (rule, &now.server) {
        (Some(rule), _) => blame_rule(pair, &now.host, rule),
        (None, Some(server)) => {
            Blame::new(now.file.clone(), now.line, format!("adds the MCP server `{server}`"))
        }
        (None, None) => {
            Blame::new(now.file.clone(), now.line, format!("gives {} new tools", pair.host_name(&now.host)))
        }
    };
    Some(Event {
        place,
        ..Event::new(kind, now, now.missing.clone(), format!("{how}, and {}{lacking}.", now.status))
    })
}

fn gone(pair: &Pair, then: &RouteRow) -> Option<Event> {
    // Deleting a host's files does not stop anybody from starting it here.
    if pair.now.hosts.iter().all(|host| host.id != then.host) {
        let met: Vec<String> = then.controls.iter().filter(|one| one.met).map(|one| one.id.clone()).collect();
        if met.is_empty() && !is_removed(then) {
            return None;
        }
        let what = if met.is_empty() {
            "no longer removed".to_owned()
        } else {
            format!("{} no longer met", are(&met))
        };
        let place = blame(pair, then, &met);
        let event =
            Event::new(ChangeKind::ControlLost, then, met, format!("{what}: this host's files are gone."));
        return Some(Event { place, ..event });
    }
    let is_gone = counterparts(pair.now, then).iter().all(|now| is_removed(now));
    (then.has_gap() && is_gone).then(|| {
        Event::new(ChangeKind::GapClosed, then, Vec::new(), format!("gone; it was {}.", then.status))
    })
}

fn blame_rule(pair: &Pair, host: &str, rule: &RuleRow) -> Blame {
    let file = rule.file.as_deref();
    let lifted =
        || Blame::new(file.map(|it| pair.moved(it)), None, format!("lifts `{}`", rule.rule.replace('`', "")));
    file.and_then(|file| pair.blame_rules(host, file)).unwrap_or_else(lifted)
}

/// The file of the guard or rule that supplied these controls.
fn blame(pair: &Pair, then: &RouteRow, controls: &[String]) -> Blame {
    let counting = || then.hooks.iter().filter(|watch| watch.standing == StandingRow::Counts);
    let guard = |id: &str| pair.then.hooks.iter().find(|hook| hook.id == id).map(|hook| pair.blame(hook));
    let supplier = counting().find(|watch| watch.supplies.iter().any(|id| controls.contains(id)));
    let rule =
        then.rules.iter().find(|rule| rule.removes || controls.iter().any(|id| rule.controls.contains(id)));
    (supplier.and_then(|watch| guard(&watch.id)))
        .or_else(|| Some(blame_rule(pair, &then.host, rule.filter(|rule| rule.file.is_some())?)))
        .or_else(|| guard(&counting().next()?.id))
        .unwrap_or_default()
}

fn are(controls: &[String]) -> String {
    format!("{} {}", words::list(controls), if controls.len() == 1 { "is" } else { "are" })
}
