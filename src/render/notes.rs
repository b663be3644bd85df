//! The sentences around the route table, shared by the formats.

use std::collections::BTreeMap;

use crate::machine::InputState;
use crate::model::{Basis, Severity, Status, distinct};
use crate::report::{FindingRow, GateResult, Report, Truth};
use crate::text::words;

pub const NO_HOST: &str = "No agent host was found: none is installed, and neither the project nor the home folder has one's files.";
pub const NO_HOST_IN_REPOSITORY: &str = "No agent host was found: the repository has no host's files.";
/// Beyond this many, a list of reasons or files is cut short.
const LISTED: usize = 6;

pub fn no_host(report: &Report) -> String {
    let none = if report.project_only { NO_HOST_IN_REPOSITORY } else { NO_HOST };
    unaudited(report).map_or_else(
        || none.to_owned(),
        |others| format!("No agent host that census can audit was found. {others}"),
    )
}

fn unaudited(report: &Report) -> Option<String> {
    let names = words::list(&report.unaudited);
    (!names.is_empty()).then(|| {
        format!("Also here, and not assessed: {names}. `census onboard` says what that leaves open.")
    })
}

/// "2 faults. Routes: 3 UNCOVERED, 1 COVERED."
pub fn verdict(report: &Report) -> String {
    let summary = &report.summary;
    let count = |severity: Severity| summary.findings.get(&severity).copied().unwrap_or(0);
    let faults = match count(Severity::Fault) {
        0 => "No fault".to_owned(),
        faults => words::count(faults, "fault"),
    };
    let warnings = Some(count(Severity::Warning))
        .filter(|count| *count > 0)
        .map(|count| format!(", {}", words::count(count, "warning")));
    let judged = summary.routes.iter().filter(|(status, _)| **status != Status::Exempt);
    let routes: Vec<String> = judged.map(|(status, count)| format!("{count} {status}")).collect();
    let routes = if routes.is_empty() { "none needs a control".to_owned() } else { routes.join(", ") };
    format!("{faults}{}. Routes: {routes}.", warnings.unwrap_or_default())
}

pub fn fix(finding: &FindingRow) -> String {
    format!("{}{}", finding.fix, if finding.fixable { " `census fix` can do that." } else { "" })
}

pub fn gate(gate: &GateResult) -> String {
    let asked = gate.fail_on.iter().map(|gate| gate.as_str()).collect::<Vec<_>>().join(", ");
    if gate.passed {
        format!("Gate ({asked}) passed.")
    } else {
        format!("Gate ({asked}) FAILED: {}.", words::list(&gate.reasons))
    }
}

pub fn folded(report: &Report) -> Option<String> {
    let exempt = report.summary.routes.get(&Status::Exempt).map(|count| words::count(*count, "exempt route"));
    let not_offered = Some(report.summary.not_offered).filter(|count| *count > 0);
    let not_offered =
        not_offered.map(|count| format!("{} not known to be offered here", words::count(count, "tool")));
    let parts: Vec<String> = exempt.into_iter().chain(not_offered).collect();
    (!parts.is_empty()).then(|| format!("Not shown: {}.", words::list(parts)))
}

/// Each distinct reason for a `?`.
pub fn doubts(report: &Report) -> Vec<String> {
    let unverified = report.routes.iter().filter(|route| {
        route.offered && route.status == Status::Unverified && report.is_in_focus(&route.host)
    });
    let controls =
        unverified.flat_map(|route| &route.controls).filter(|control| control.supplied == Truth::Unknown);
    cut_short(distinct(controls.filter_map(|control| control.reason.clone())), "more reason")
}

/// One line for each control that is required after an action or at the end of a turn.
pub fn detection(report: &Report) -> Vec<String> {
    let line = |row: &crate::report::PhaseRow| {
        let on = if report.focus().len() > 1 {
            format!(" on {}", report.host_name(&row.host))
        } else {
            String::new()
        };
        format!("Detection, {}: {} is {}{on}. {}", row.phase, row.control, row.status, row.reason)
    };
    report.phases.iter().filter(|row| report.is_in_focus(&row.host)).map(line).collect()
}

/// How people keep each residual route in check.
pub fn procedures(report: &Report) -> Vec<String> {
    let mut tools: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    for route in report.routes.iter().filter(|route| route.offered && route.status == Status::Residual) {
        tools
            .entry((&route.host, route.procedure.as_deref().unwrap_or_default()))
            .or_default()
            .push(&route.tool);
    }
    let line = |((host, procedure), tools)| {
        format!("{} ({}): {procedure}", words::list::<&str>(tools), report.host_name(host))
    };
    tools.into_iter().map(line).collect::<Vec<String>>()
}

pub fn policy(report: &Report) -> String {
    let own = report.policy.file.as_ref().map(|file| report.short_path(file));
    let theirs =
        report.policy.organisation().map(|it| format!("the organisation's {}", report.short_path(&it.file)));
    let files: Vec<String> = own.into_iter().chain(theirs).collect();
    if files.is_empty() {
        return "Policy: the defaults; there is no census.toml.".to_owned();
    }
    let is_declared = |route: &&crate::report::RouteRow| {
        route.controls.iter().any(|control| control.met && control.basis == Some(Basis::Declared))
            || (route.owner.is_some() && (route.status == Status::Residual || route.is_untested()))
    };
    let resting = match report.routes.iter().filter(|route| route.offered).filter(is_declared).count() {
        0 => "No label rests".to_owned(),
        1 => "1 label rests".to_owned(),
        labels => format!("{labels} labels rest"),
    };
    format!("Policy: {}. {resting} on its declarations.", files.join(", over "))
}

/// What was not read, or is there and does not count.
pub fn caveats(report: &Report) -> Vec<String> {
    let is_found = |file: &String| report.findings.iter().any(|finding| finding.file.as_ref() == Some(file));
    let skipped =
        report.inputs.iter().filter(|input| input.state == InputState::Skipped && !is_found(&input.file));
    let skipped = skipped.map(|input| {
        format!(
            "Skipped {}: {}.",
            report.short_path(&input.file),
            input.why.as_deref().unwrap_or("unreadable").trim_end_matches('.')
        )
    });
    let mut lines = cut_short(skipped.collect(), "more skipped file");
    lines.extend(unaudited(report));
    for host in &report.hosts {
        if host.skipped_lines > 0 {
            let count = words::count(
                usize::try_from(host.skipped_lines).unwrap_or(usize::MAX),
                "cut-off or corrupt line",
            );
            lines.push(format!("Skipped {count} in {}'s transcripts.", host.name));
        }
        lines.extend(host.os_sandbox.iter().map(|sandbox| {
            let sentence = |text: &str| text.trim_end_matches('.').to_owned();
            let (limits, off_when) = (sentence(&sandbox.limits), sentence(&sandbox.off_when));
            let standing = if sandbox.counted { "closed, and counted" } else { "configured, not counted" };
            format!("{}'s OS sandbox is {standing}. Limits: {limits}. Off: {off_when}.", host.name)
        }));
    }
    lines.extend(destinations(report));
    lines
}

/// A destination that failed its test has a finding instead.
fn destinations(report: &Report) -> Vec<String> {
    let named = |outcome| {
        let rows = report.destinations.iter().filter(|row| row.outcome == outcome);
        let names = rows.map(|row| {
            row.name.clone() + &row.identity.as_ref().map(|it| format!(" (as {it})")).unwrap_or_default()
        });
        Some(crate::text::words::some(names.collect::<std::collections::BTreeSet<_>>(), 3))
            .filter(|it| !it.is_empty())
    };
    let held = named(Some(crate::model::DestinationOutcome::Holds));
    let held = held.map(|names| format!("Destinations that held, by readback: {names}."));
    let untested = named(None)
        .map(|names| format!("Untested: {names}. Run `census probe --level destination --contact NAME`."));
    held.into_iter().chain(untested).collect()
}

/// Every host's assumptions and standing notes.
pub fn assumptions(report: &Report) -> Vec<String> {
    let of_host = report.hosts.iter().flat_map(|host| {
        host.assumptions.iter().chain(&host.notes).map(move |text| format!("{}: {text}", host.name))
    });
    of_host.collect()
}

fn cut_short(mut lines: Vec<String>, noun: &str) -> Vec<String> {
    if lines.len() > LISTED {
        let more = lines.split_off(LISTED - 1).len();
        lines.push(format!("And {}: see `--format json`.", words::count(more, noun)));
    }
    lines
}
