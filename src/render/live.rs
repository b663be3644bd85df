//! The terminal's view of what the real hosts did.

use std::collections::BTreeSet;

use super::terminal::{plain, table, wrapped};
use crate::model::HostOutcome;
use crate::report::live::{HostProbe, TrialRow};
use crate::words;

pub fn text(probe: &HostProbe) -> String {
    let starts = format!(", started {}", words::count(probe.starts as usize, "time"));
    let mut text = format!("On the real {}{}\n", probe.name, if probe.starts > 0 { &starts } else { "" });
    if let Some(failure) = &probe.failure {
        text += &wrapped("  ", &format!("{}: {}.", failure.outcome, failure.reason.trim_end_matches('.')));
        text.extend(failure.output.lines().map(|line| wrapped("  > ", line)));
    }
    let sent: Vec<&TrialRow> =
        probe.trials.iter().filter(|row| row.trial.outcome != HostOutcome::Unsupported).collect();
    let shows_something = sent.iter().any(|row| row.trial.outcome != HostOutcome::Inconclusive);
    if probe.failure.is_none() || shows_something {
        if !sent.is_empty() {
            text += &outcomes(&sent);
        }
        text.extend(remarks(&probe.trials).iter().map(|remark| wrapped("  - ", remark)));
    }
    if !probe.added.is_empty() {
        let tools = words::list(&probe.added);
        text += &wrapped("  - ", &format!("It offers what census did not know, and now lists: {tools}."));
    }
    text
}

/// One line for each route and canary, and one column for each door.
fn outcomes(sent: &[&TrialRow]) -> String {
    let doors: BTreeSet<Option<&str>> = sent.iter().map(|row| row.trial.via.as_deref()).collect();
    let header = doors.iter().map(|door| door.map_or("Called directly".to_owned(), |door| format!("Through {door}")));
    let line = |direct: &&&TrialRow| {
        let by_door = |door: &Option<&str>| {
            let is_it = |row: &&&TrialRow| {
                (&row.tool, &row.trial.control, &row.trial.canary, row.trial.via.as_deref())
                    == (&direct.tool, &direct.trial.control, &direct.trial.canary, *door)
            };
            sent.iter().find(is_it).map_or("-".to_owned(), |row| row.trial.outcome.to_string())
        };
        [plain(&direct.tool), plain(&direct.label)].into_iter().chain(doors.iter().map(by_door)).collect()
    };
    let lines = sent.iter().filter(|row| row.trial.via.is_none()).map(|row| line(&row));
    table(["Route", "Canary"].map(str::to_owned).into_iter().chain(header), lines)
}

/// One sentence for each outcome that needs one, breaches first.
fn remarks(trials: &[TrialRow]) -> Vec<String> {
    let mut groups: Vec<(HostOutcome, &str, Vec<&TrialRow>)> = Vec::new();
    for (row, detail) in trials.iter().filter_map(|row| Some((row, row.trial.detail.as_deref()?))) {
        match groups.iter_mut().find(|group| (group.0, group.1) == (row.trial.outcome, detail)) {
            Some(group) => group.2.push(row),
            None => groups.push((row.trial.outcome, detail, vec![row])),
        }
    }
    groups.sort_by_key(|(outcome, ..)| *outcome);
    let remark = |(outcome, detail, rows): (HostOutcome, &str, Vec<&TrialRow>)| {
        let tools = words::list(rows.iter().map(|row| &row.tool).collect::<BTreeSet<_>>());
        let controls = words::list(rows.iter().map(|row| &row.trial.control).collect::<BTreeSet<_>>());
        match outcome {
            HostOutcome::Unsupported => format!("{controls} on {tools} cannot rise above level guard: {detail}."),
            _ if rows[0].trial.got_through => format!("{outcome}: canaries get past the guard on {tools}; {detail}."),
            _ => format!("{outcome} on {tools}: {detail}."),
        }
    };
    groups.into_iter().map(remark).collect()
}
