//! The first screen: what the agent can still do, why, and the step that closes most.

use super::terminal::{WIDTH, fit, plain, table, wrapped};
use super::{groups, harms, notes, text};
use crate::model::{HostOutcome, Provenance, Severity, Status, distinct, grouped, sorted_distinct};
use crate::report::{FindingRow, HostRow, Report, RouteRow, Truth};
use crate::text::words;

/// Findings are told in full while the screen stays this short.
const LINES: usize = 45;
/// Where findings need the room.
const HARMS_SHOWN: usize = 7;
const PLACES_SHOWN: usize = 5;
const TOOLS_SHOWN: usize = 4;

pub fn report(report: &Report) -> String {
    let has_findings = report.findings_in_focus().any(|it| it.severity != Severity::Note);
    let harms = open_harms(report, if has_findings { HARMS_SHOWN } else { usize::MAX });
    let above =
        [Some(heading(report)), report.drift.as_ref().map(|it| super::drift::text(report, it)), Some(harms)];
    let below = [Some(routes(report) + &footing(report)), Some(text::closing(report))];
    let used: usize = above.iter().chain(&below).flatten().map(|block| block.lines().count() + 1).sum();
    let found = findings(report, LINES.saturating_sub(used));
    above.into_iter().chain([found]).chain(below).flatten().collect::<Vec<_>>().join("\n")
}

pub fn heading(report: &Report) -> String {
    let named = |host: &HostRow| {
        host.version.as_ref().map_or(host.name.clone(), |version| format!("{} {version}", host.name))
    };
    let hosts = words::list(report.focus().into_iter().map(named));
    let mode = if report.project_only { " Only the repository was read." } else { "" };
    wrapped(
        "",
        &format!("census of {}, on {hosts} with prompts off. {}{mode}", report.name(), harms::basis(report)),
    )
}

pub fn open_harms(report: &Report, most: usize) -> String {
    let account = harms::account(report);
    let open: Vec<&harms::Line> =
        account.lines.iter().filter(|line| !line.open.is_empty()).take(most).collect();
    let columns: Vec<String> = match account.hosts.as_slice() {
        [_] => vec!["stopped".to_owned()],
        hosts => hosts.iter().map(|name| name.split(' ').next().unwrap_or(name).to_owned()).collect(),
    };
    let names = open.iter().map(|line| line.name.len() + 2).max().unwrap_or(0);
    let room = WIDTH
        .saturating_sub(names + 2 + columns.iter().map(|name| name.len().max(6) + 2).sum::<usize>())
        .max(12);
    let row = |line: &&harms::Line| {
        let mut examples = line.ran.iter().chain(line.open).map(|call| plain(call));
        let first = fit(&examples.next().unwrap_or_default(), room);
        let both = examples
            .next()
            .map(|second| format!("{first}; {second}"))
            .filter(|both| both.chars().count() <= room);
        [line.name.to_owned()]
            .into_iter()
            .chain(line.stopped.clone())
            .chain([both.unwrap_or(first)])
            .collect()
    };
    let mut text = wrapped("", &account.headline);
    if !open.is_empty() {
        let header =
            [String::new()].into_iter().chain(columns).chain(["gets through, for example".to_owned()]);
        text += &table(header, open.iter().map(row));
    }
    text + &account.everyday.map(|line| wrapped("", &line)).unwrap_or_default()
}

/// One cause is one entry, with all its places. A fault in a guard comes before one in anything else.
fn findings(report: &Report, mut room: usize) -> Option<String> {
    let shown =
        report.findings_in_focus().filter(|it| it.severity != Severity::Note || it.code == "evidence-stale");
    let mut causes = grouped(shown.map(|it| ((&it.code, it.severity, it.waiver.is_some()), it)));
    let is_bystander =
        |id: &String| report.hooks.iter().any(|hook| hook.id == *id && hook.guard == Truth::No);
    let spares_guards = |like: &[&FindingRow]| {
        like.iter().all(|it| !it.hooks.is_empty() && it.hooks.iter().all(is_bystander))
    };
    causes.sort_by_key(|(_, like)| (like[0].waiver.is_some(), like[0].severity, spares_guards(like)));
    let (mut text, mut rest) = (String::new(), Vec::new());
    for (_, like) in &causes {
        let entry = cause(report, like, causes.len() == 1);
        // The rest need a line or two of their own.
        match room.checked_sub(entry.lines().count()).filter(|left| rest.is_empty() && *left > 2) {
            None if !text.is_empty() => rest.push(format!("{}[{}]", like[0].severity, like[0].code)),
            left => (text, room) = (text + &entry, left.unwrap_or(0)),
        }
    }
    text.extend(
        (!rest.is_empty())
            .then(|| wrapped("", &format!("`census report` also has {}.", words::some(rest, 6)))),
    );
    Some(text).filter(|text| !text.is_empty())
}

fn cause(report: &Report, like: &[&FindingRow], has_room: bool) -> String {
    let first = like[0];
    let mut places: Vec<String> = Vec::new();
    for (index, one) in like.iter().enumerate() {
        let Some(file) = &one.file else { continue };
        let is_same_file = index > 0 && like[index - 1].file == one.file;
        let place = one
            .line
            .filter(|_| is_same_file)
            .map_or_else(|| report.place(file, one.line), |line| format!(":{line}"));
        places.extend((!is_same_file || like[index - 1].line != one.line).then_some(place));
    }
    let fixable = like.iter().filter(|it| it.fixable).count();
    let hosts =
        words::list(first.hosts.iter().filter(|id| report.is_in_focus(id)).map(|id| report.host_name(id)));
    let on = if report.focus().len() > 1 && like.iter().all(|it| it.hosts == first.hosts) && !hosts.is_empty()
    {
        format!(" on {hosts}")
    } else {
        String::new()
    };
    let repair = match fixable {
        0 => String::new(),
        all if all == like.len() => "   `census fix` repairs this".to_owned(),
        some => format!("   `census fix` repairs {some} of {}", like.len()),
    };
    let mut text = wrapped(&format!("{}[{}] ", first.severity, first.code), &format!("{}{on}", first.title));
    text.extend(
        (!places.is_empty()).then(|| wrapped("  --> ", &(words::some(places, PLACES_SHOWN) + &repair))),
    );
    text.extend(
        first
            .excerpt
            .as_ref()
            .filter(|_| has_room)
            .map(|shown| text::excerpt(shown, first.line.unwrap_or(1))),
    );
    text += &wrapped("  ", &first.message);
    text.extend((fixable < like.len() || has_room).then(|| wrapped("  fix: ", &first.fix)));
    text.extend(
        first.waiver.iter().map(|it| wrapped("  waived: ", &format!("until {}. {}", it.expires, it.reason))),
    );
    text
}

fn routes(report: &Report) -> String {
    let focus = report.focus();
    let several = focus.len() > 1;
    let mut rows: Vec<Vec<String>> = Vec::new();
    for host in &focus {
        let shown =
            report.routes_of(&host.id).filter(|route| route.offered && route.status != Status::Exempt);
        // Beside other hosts, routes share a row unless they differ in what they have.
        let groups = grouped(shown.map(|route| ((route.status, marks(&[route], several)), route)));
        rows.extend(groups.iter().enumerate().map(|(index, (_, like))| {
            let shown = if several { TOOLS_SHOWN - 2 } else { TOOLS_SHOWN - 1 };
            let more = like
                .len()
                .checked_sub(shown)
                .filter(|more| *more > 0)
                .map(|more| format!(" +{more}"))
                .unwrap_or_default();
            let names: Vec<&str> = like.iter().take(shown).map(|route| route.tool.as_str()).collect();
            let names = fit(&plain(&names.join(", ")), 30 - more.len()) + &more;
            let cells =
                [several.then(|| if index == 0 { host.id.clone() } else { String::new() }), Some(names)];
            cells
                .into_iter()
                .flatten()
                .chain([like[0].status.to_string(), plain(&marks(like, false))])
                .collect()
        }));
    }
    let header = several.then_some("host").into_iter().chain(["route", "status", "✓ met  ? unknown  ✗ open"]);
    // Before a probe, the headline has said why there is doubt.
    let is_probed = report.harms.iter().all(|row| row.unprobed == 0 || !report.is_in_focus(&row.host));
    let is_news = |doubt: &String| is_probed && !report.findings.iter().any(|it| doubt.contains(&it.message));
    let doubts = notes::doubts(report).into_iter().filter(is_news).take(2).map(|doubt| wrapped("? ", &doubt));
    (!rows.is_empty()).then(|| table(header, rows)).into_iter().chain(doubts).collect()
}

/// The controls of like routes. `only_met` leaves out those that are not.
fn marks(like: &[&RouteRow], only_met: bool) -> String {
    let route = like[0];
    let thin = |it: &crate::report::ControlRow| {
        if it.thin { format!("{} (thin: {}/{})", it.id, it.stopped, it.spellings) } else { it.id.clone() }
    };
    let controls = || like.iter().flat_map(|route| &route.controls);
    let with = |truth| {
        let ids = distinct(controls().filter(|it| it.supplied == truth).map(thin));
        (!ids.is_empty() && (truth == Truth::Yes || !only_met))
            .then(|| format!("{} {}", groups::mark(truth), ids.join(", ")))
    };
    let parts = match route.status {
        Status::Residual | Status::TargetSide => return groups::lines(route).join("; "),
        Status::Covered if !route.is_thin() => {
            let by = sorted_distinct(controls().flat_map(|it| &it.by));
            let how = if route.level == crate::model::Level::Host { ", enforced" } else { "" };
            let is_claim = controls().any(|it| it.basis == Some(crate::model::Basis::Declared));
            vec![format!("✓ by {}{how}{}", words::some(by, 3), if is_claim { ", as declared" } else { "" })]
        }
        _ => [Truth::Yes, Truth::Unknown, Truth::No].into_iter().filter_map(with).collect(),
    };
    parts
        .into_iter()
        .chain(route.waiver.iter().map(|it| format!("waived until {}", it.expires)))
        .collect::<Vec<_>>()
        .join("  ")
}

/// Only what is particular to this run.
fn footing(report: &Report) -> String {
    let mut lines = Vec::new();
    for probe in report.host_probes.iter().filter(|probe| report.is_in_focus(&probe.host)) {
        let how = |outcome| {
            if outcome == HostOutcome::Unsupported { "was only modelled" } else { "showed nothing" }
        };
        lines.extend(
            probe.failure.iter().map(|it| {
                format!("{} {}: {}.", probe.name, how(it.outcome), it.reason.trim_end_matches('.'))
            }),
        );
        lines.extend(
            probe.failure.iter().filter_map(|it| it.output.lines().last()).map(|line| format!("> {line}")),
        );
    }
    let documented = report.focus().into_iter().filter(|host| host.provenance == Provenance::Documented);
    lines.extend(documented.map(|host| format!("{} is judged from its documentation.", host.name)));
    lines.extend(notes::detection(report));
    lines.extend(unused(report));
    lines.extend(report.policy.layers.first().map(|_| notes::policy(report)));
    lines.extend(notes::caveats(report));
    lines.iter().map(|line| wrapped("", line)).collect()
}

pub fn unused(report: &Report) -> Option<String> {
    let others: Vec<&str> =
        report.hosts.iter().filter(|host| !report.is_in_focus(&host.id)).map(|host| &*host.name).collect();
    let faults = report.findings.iter().filter(|it| it.fails()).count()
        - report.findings_in_focus().filter(|it| it.fails()).count();
    let faults = if faults > 0 {
        format!(" `--host ID` shows {} there.", words::count(faults, "fault"))
    } else {
        String::new()
    };
    (!others.is_empty())
        .then(|| format!("Also here, and not used in this project: {}.{faults}", words::some(others, 5)))
}
