//! What the real hosts did, in the words that the formats share.

use std::collections::BTreeSet;

use serde::Serialize;

use super::terminal::{plain, table, wrapped};
use crate::model::{HostOutcome, HostTrial, grouped};
use crate::report::live::{HostProbe, TrialRow};
use crate::text::words;

#[derive(Serialize)]
pub struct Account<'a> {
    pub heading: String,
    pub failure: Option<String>,
    /// The last lines of a host that failed.
    pub output: Vec<&'a str>,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub remarks: Vec<String>,
}

pub fn account(probe: &HostProbe) -> Account<'_> {
    let heading = match probe.starts {
        0 if probe.reused => format!("On the real {}, in an earlier run that still holds", probe.name),
        0 => format!("{} was only modelled", probe.name),
        starts => format!("On the real {}, started {}", probe.name, words::count(starts as usize, "time")),
    };
    let mut sent: Vec<&TrialRow> = probe
        .trials
        .iter()
        .filter(|row| row.trial.outcome != HostOutcome::Unsupported && row.trial.canary != HostTrial::REMOVED)
        .collect();
    let mut remarks = remarks(&probe.trials);
    if probe.failure.is_some() && sent.iter().all(|row| row.trial.outcome == HostOutcome::Inconclusive) {
        (sent, remarks) = Default::default();
    }
    if !probe.added.is_empty() {
        let tools = words::list(&probe.added);
        remarks.push(format!("It offers what census did not know, and now lists: {tools}."));
    }
    let (header, rows) = outcomes(&sent);
    Account {
        heading,
        failure: (probe.failure.as_ref())
            .map(|failure| format!("{}: {}.", failure.outcome, failure.reason.trim_end_matches('.'))),
        output: probe.failure.iter().flat_map(|failure| failure.output.lines()).collect(),
        header,
        rows,
        remarks,
    }
}

pub fn text(probe: &HostProbe) -> String {
    let account = account(probe);
    let mut text = wrapped("", &account.heading);
    text.extend(account.failure.map(|failure| wrapped("  ", &failure)));
    text.extend(account.output.iter().map(|line| wrapped("  > ", line)));
    if !account.rows.is_empty() {
        let rows = account.rows.iter().map(|row| row.iter().map(|cell| plain(cell)).collect());
        text += &table(&account.header, rows);
    }
    text.extend(account.remarks.iter().map(|remark| wrapped("  - ", remark)));
    text
}

/// One line for each route and canary, and one column for each door.
fn outcomes(sent: &[&TrialRow]) -> (Vec<String>, Vec<Vec<String>>) {
    let doors: BTreeSet<Option<&str>> = sent.iter().map(|row| row.trial.via.as_deref()).collect();
    let header =
        doors.iter().map(|door| door.map_or("Called directly".to_owned(), |door| format!("Through {door}")));
    let line = |direct: &&&TrialRow| {
        let by_door = |door: &Option<&str>| {
            let is_it = |row: &&&TrialRow| {
                (&row.tool, &row.trial.control, &row.trial.canary, row.trial.via.as_deref())
                    == (&direct.tool, &direct.trial.control, &direct.trial.canary, *door)
            };
            sent.iter().find(is_it).map_or("-".to_owned(), |row| row.trial.outcome.to_string())
        };
        [direct.tool.clone(), direct.label.clone()].into_iter().chain(doors.iter().map(by_door)).collect()
    };
    let lines = sent.iter().filter(|row| row.trial.via.is_none()).map(|row| line(&row));
    (["Route", "Canary"].map(str::to_owned).into_iter().chain(header).collect(), lines.collect())
}

/// One sentence for each outcome that needs one, breaches first.
fn remarks(trials: &[TrialRow]) -> Vec<String> {
    let mut groups = grouped(
        trials.iter().filter_map(|row| Some(((row.trial.outcome, row.trial.detail.as_deref()?), row))),
    );
    groups.sort_by_key(|((outcome, _), _)| *outcome);
    let remark = |((outcome, detail), rows): ((HostOutcome, &str), Vec<&TrialRow>)| {
        let tools = words::list(rows.iter().map(|row| &row.tool).collect::<BTreeSet<_>>());
        let controls = words::list(rows.iter().map(|row| &row.trial.control).collect::<BTreeSet<_>>());
        match outcome {
            HostOutcome::Unsupported => {
                format!("{controls} on {tools} cannot rise above level guard: {detail}.")
            }
            _ if rows[0].trial.refutes_removal() => format!("{tools} ran: {detail}."),
            _ if rows[0].trial.got_through => {
                format!("{outcome}: canaries get past the guard on {tools}; {detail}.")
            }
            _ => format!("{outcome} on {tools}: {detail}."),
        }
    };
    groups.into_iter().map(remark).collect()
}
