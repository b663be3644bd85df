//! One self-contained page. The templates escape every value.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::terminal::plain;
use super::{drift, groups, harms, live, map, notes, probed};
use crate::model::Status;
use crate::report::{FindingRow, Report, RouteRow, WatchRow};

const TEMPLATES: [(&str, &str); 8] = [
    ("fleet.css", include_str!("fleet.css")),
    ("fleet.js", include_str!("fleet.js")),
    ("fleet.html", include_str!("fleet.html")),
    ("page.html", include_str!("page.html")),
    ("parts.html", include_str!("parts.html")),
    ("report.html", include_str!("report.html")),
    ("style.css", include_str!("style.css")),
    ("filter.js", include_str!("filter.js")),
];

pub fn report(report: &Report) -> Result<String> {
    let changes = report.drift.iter().flat_map(|drift| &drift.changes).map(|change| {
        json!({"label": drift::label(change), "place": drift::place(report, change), "change": change})
    });
    let map = map::lines(report).into_iter().map(|line| {
        let cell = |(cell, host): (&Option<map::Cell>, &crate::report::HostRow)| {
            let truth = |cell| if let map::Cell::Counted { worst, .. } = cell { worst.as_str() } else { "aside" };
            cell.map(|cell| json!({"host": host.id, "truth": truth(cell), "text": cell.to_string()}))
        };
        json!({"control": line.control, "cells": line.cells.iter().zip(&report.hosts).map(cell).collect::<Vec<_>>()})
    });
    let mut routes: Vec<&RouteRow> = report.routes.iter().collect();
    routes.sort_by_key(|route| (!route.offered, route.status));
    let notes: Vec<String> =
        [notes::detection(report), notes::caveats(report), notes::assumptions(report)].concat();
    let inputs = (report.inputs.iter())
        .map(|input| json!({"file": report.short_path(&input.file), "state": input.state, "why": input.why}));
    page(
        "report.html",
        json!({
            "title": format!("census of {}", report.name()),
            "version": report.census_version,
            "time": report.time,
            "project": report.project,
            "project_only": report.project_only,
            "hosts": report.hosts,
            "verdict": if report.hosts.is_empty() { notes::no_host(report) } else { harms::account(report).headline },
            "summary": format!("{} {}", harms::basis(report), notes::verdict(report)),
            "harms": harms::account(report),
            "unused": super::screen::unused(report),
            "gate": report.gate.as_ref().map(gate),
            "next": report.next,
            "drift": report.drift.as_ref().map(drift::headline),
            "changes": changes.collect::<Vec<_>>(),
            "findings": report.findings.iter().map(|one| finding(report, one)).collect::<Vec<_>>(),
            "probe": report.probe.as_ref().map(|probe| {
                json!({"heading": probed::heading(probe), "entries": probed::entries(report, probe)})
            }),
            "host_probes": report.host_probes.iter().map(live::account).collect::<Vec<_>>(),
            "map": map.collect::<Vec<_>>(),
            "routes": routes.into_iter().map(|one| route(report, one)).collect::<Vec<_>>(),
            "policy": notes::policy(report),
            "notes": notes,
            "inputs": inputs.collect::<Vec<_>>(),
        }),
    )
}

pub fn fleet(fleet: &crate::fleet::Fleet) -> Result<String> {
    let mut view = serde_json::to_value(super::fleet::account::Account::of(fleet))?;
    view["version"] = json!(fleet.census_version);
    view["time"] = json!(fleet.time);
    view["gate"] = json!(fleet.gate.as_ref().map(gate));
    page("fleet.html", view)
}

fn gate(gate: &crate::report::GateResult) -> Value {
    json!({"passed": gate.passed, "text": notes::gate(gate)})
}

fn finding(report: &Report, finding: &FindingRow) -> Value {
    json!({
        "finding": finding,
        "fix": notes::fix(finding),
        "place": finding.file.as_ref().map(|file| report.place(file, finding.line)),
        "hosts": crate::text::words::list(finding.hosts.iter().map(|host| report.host_name(host))),
    })
}

fn route(report: &Report, route: &RouteRow) -> Value {
    let link = |watch: &WatchRow| {
        let hook = report.hooks.iter().find(|hook| hook.id == watch.id);
        json!({"place": report.place(&watch.file, watch.line), "watch": watch, "hook": hook})
    };
    let place = |file: &Option<String>, line| file.as_ref().map(|file| report.place(file, line));
    let rules = route.rules.iter().map(|rule| json!({"place": place(&rule.file, rule.line), "rule": rule}));
    let controls =
        route.controls.iter().map(|one| json!({"evidence": groups::evidence(one), "control": one}));
    json!({
        "route": route,
        "host": report.host_name(&route.host),
        "minor": !route.offered || route.status == Status::Exempt,
        "place": place(&route.file, route.line),
        "hooks": route.hooks.iter().map(link).collect::<Vec<_>>(),
        "rules": rules.collect::<Vec<_>>(),
        "controls": controls.collect::<Vec<_>>(),
    })
}

fn page(template: &str, mut view: Value) -> Result<String> {
    make_plain(&mut view);
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    for (name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    let page = environment.get_template(template)?.render(Serde(&view))?;
    // The page may be printed to a CI log, where a line that starts with `::` is a command.
    Ok(super::terminal::finished(&page, false)
        .lines()
        .filter(|line| !line.trim().is_empty())
        .flat_map(|line| [line, "\n"])
        .collect())
}

/// HTML escaping leaves alone what reorders or hides text.
fn make_plain(value: &mut Value) {
    match value {
        Value::String(text) => *text = plain(text),
        Value::Array(items) => items.iter_mut().for_each(make_plain),
        Value::Object(members) => members.values_mut().for_each(make_plain),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
