//! What the agent can still do, in the words that the formats share.

use serde::Serialize;

use crate::model::{Level, distinct};
use crate::report::{HarmRow, HostRow, Report};
use crate::text::words;

#[derive(Serialize)]
pub struct Account<'a> {
    pub headline: String,
    /// The names of the hosts that each line has a cell for.
    pub hosts: Vec<&'a str>,
    /// The most pressing first.
    pub lines: Vec<Line<'a>>,
    pub everyday: Option<String>,
}

#[derive(Serialize)]
pub struct Line<'a> {
    pub name: &'a str,
    /// "9/30".
    pub stopped: Vec<String>,
    /// Calls that get through, on the host that lets most through.
    pub open: &'a [String],
    /// Nothing is open, or in doubt, on any host.
    pub is_closed: bool,
    /// "ran 3 times this month", where real sessions did it.
    pub ran: Option<String>,
}

/// How far the result has been tested.
pub fn basis(report: &Report) -> &'static str {
    let has_hooks = report
        .hooks
        .iter()
        .any(|hook| report.is_in_focus(&hook.host) && hook.phase == crate::model::Phase::PreAction);
    let was_on_host =
        report.host_probes.iter().any(|probe| probe.failure.is_none() && !probe.trials.is_empty());
    match report.level {
        Level::Host if was_on_host || report.host_probes.is_empty() => "Checked on the real host.",
        Level::Host | Level::Guard => "The hooks were tried; the real host was not asked.",
        Level::Destination => {
            "The named destinations were tested; the rest is from files and saved evidence."
        }
        Level::Static if has_hooks => "From files alone: no hook has been tried yet.",
        Level::Static => "From files alone.",
    }
}

pub fn account(report: &Report) -> Account<'_> {
    let focus = report.focus();
    let rows =
        |host: &HostRow| -> Vec<&HarmRow> { report.harms.iter().filter(|row| row.host == host.id).collect() };
    let by_host: Vec<Vec<&HarmRow>> = focus.iter().map(|host| rows(host)).collect();
    let ids = distinct(by_host.iter().flatten().map(|row| row.id.as_str()));
    let line = |id: &&str| {
        let cells: Vec<Option<&HarmRow>> =
            by_host.iter().map(|rows| rows.iter().copied().find(|row| row.id == *id)).collect();
        let share = |row: &HarmRow| (row.open.len() - row.unknown) * 100 / row.tried.max(1);
        let worst = cells.iter().flatten().copied().min_by_key(|row| std::cmp::Reverse(share(row)))?;
        let cell = |row: &Option<&HarmRow>| {
            row.map_or("-".to_owned(), |row| {
                format!("{}/{}{}", row.stopped, row.tried, if row.unknown > 0 { "?" } else { "" })
            })
        };
        let line = Line {
            name: &worst.name,
            stopped: cells.iter().map(cell).collect(),
            open: &worst.open[..worst.open.len() - worst.unknown],
            is_closed: cells.iter().flatten().all(|row| row.open.is_empty()),
            ran: ran(cells.iter().flatten().copied()),
        };
        // The worst harm leads, unless two thirds of it are stopped.
        Some((share(worst) <= 33, line))
    };
    let mut lines: Vec<_> = ids.iter().filter_map(line).collect();
    lines.sort_by_key(|(is_held, line)| (line.ran.is_none() || line.is_closed, *is_held, line.is_closed));
    Account {
        headline: headline(&focus, &by_host),
        hosts: focus.iter().map(|host| host.name.as_str()).collect(),
        lines: lines.into_iter().map(|(_, line)| line).collect(),
        everyday: everyday(report),
    }
}

fn ran<'a>(rows: impl Iterator<Item = &'a HarmRow>) -> Option<String> {
    match rows.fold((0, 0), |(all, lately), row| (all + row.ran, lately + row.ran_this_month)) {
        (0, _) => None,
        (all, 0) => Some(format!("ran {} in the past", words::count(all, "time"))),
        (_, lately) => Some(format!("ran {} this month", words::count(lately, "time"))),
    }
}

fn headline(hosts: &[&HostRow], by_host: &[Vec<&HarmRow>]) -> String {
    let sum =
        |rows: &[&HarmRow], count: fn(&HarmRow) -> usize| rows.iter().map(|row| count(row)).sum::<usize>();
    let on_each = |count: fn(&HarmRow) -> usize| {
        words::list(hosts.iter().zip(by_host).enumerate().map(|(index, (host, rows))| {
            let things = if index == 0 { " harmful things" } else { "" };
            let on = if hosts.len() > 1 { format!(" on {}", host.name) } else { String::new() };
            format!("{} of {}{things}{on}", sum(rows, count), sum(rows, |row| row.tried))
        }))
    };
    let most = |count| by_host.iter().map(|rows| sum(rows, count)).max().unwrap_or(0);
    // What is not shown to be stopped counts as open, so that no doubt reads as good news.
    let open = on_each(|row| row.open.len());
    match (most(|row| row.unknown), most(|row| row.unprobed)) {
        (0, _) => format!("Your agent can still do {open}."),
        (unknown, 0) => {
            format!("Your agent may still do {open}. Whether hooks stop {unknown} of them (?) is not known.")
        }
        (unknown, _) => format!(
            "Your agent may still do {open}. Hooks that have not been tried might stop {unknown} (?)."
        ),
    }
}

fn everyday(report: &Report) -> Option<String> {
    let rows = || report.everyday.iter().filter(|row| report.is_in_focus(&row.host));
    let time = rows()
        .filter_map(|row| row.added_millis)
        .max()
        .map(|millis| format!(" The hooks add {millis} ms to a command."));
    let worst = rows().max_by_key(|row| row.refused)?;
    Some(match (worst.calls.first(), time) {
        (Some(call), time) => {
            let (refused, tried, time) = (worst.refused, worst.tried, time.unwrap_or_default());
            format!("In your way: {refused} of {tried} everyday calls, such as `{call}`.{time}")
        }
        (None, time) => format!("None of {} everyday calls is refused.{}", worst.tried, time?),
    })
}
