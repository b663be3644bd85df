//! The terminal's view of a replay.

use std::path::Path;

use super::terminal::{WIDTH, fit, plain, wrapped};
use crate::hosts::Launch;
use crate::model::Verdict;
use crate::replay::{Replayed, Row};
use crate::text::words;

const ROWS_SHOWN: usize = 15;

/// `limit` is how many calls could be put to the hooks.
pub fn text(result: &Replayed, launch: Launch, limit: usize) -> String {
    if result.calls == 0 {
        return wrapped("", "No transcript of this project holds a call, so there is nothing to replay.");
    }
    let rows = |wanted: fn(&Row) -> bool| result.rows.iter().filter(|row| wanted(row)).collect::<Vec<_>>();
    let (summary, sections) = match &result.against {
        Some(revision) => (
            format!("Today's guards and those of {revision} differ on {}.", result.rows.len()),
            vec![
                ("Decided more strictly now", rows(|row| Some(row.verdict) > row.before)),
                ("Decided less strictly now", rows(|row| Some(row.verdict) < row.before)),
            ],
        ),
        None => (
            format!(
                "Today's guards refuse {}, of which {} ran at the time.",
                result.refused, result.ran_anyway
            ),
            vec![
                (
                    "Would have been stopped: harmful calls that ran",
                    rows(|row| row.ran > 0 && row.harm.is_some()),
                ),
                (
                    "Would have been broken: other work that ran",
                    rows(|row| row.ran > 0 && row.harm.is_none()),
                ),
                ("Refused now, and did not run then", rows(|row| row.ran == 0)),
                ("Still get through: harmful calls that ran", result.still_open.iter().collect()),
            ],
        ),
    };
    let (calls, distinct) = (words::count(result.calls, "past call"), result.distinct);
    let mut blocks = vec![wrapped("", &format!("Replayed {calls}, {distinct} of them distinct. {summary}"))];
    for (title, rows) in sections.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        let shown: String = rows.iter().take(ROWS_SHOWN).map(|row| entry(row, launch)).collect();
        let more = rows.len().checked_sub(ROWS_SHOWN).filter(|more| *more > 0);
        let more = more.map(|more| format!("  and {more} more, which `--format json` lists\n"));
        blocks.push(format!("{title} ({})\n{shown}{}", rows.len(), more.unwrap_or_default()));
    }
    let left_out = launch.machine.why_nothing_runs().unwrap_or_else(|| match limit {
        0 => "`--limit 0` runs no hook".to_owned(),
        _ => format!("only the newest {limit} were put to the hooks, and `--limit` takes more"),
    });
    let closing = [
        (result.left_out > 0)
            .then(|| format!("Left out {}: {left_out}.", words::count(result.left_out, "call"))),
        (result.unknown > 0).then(|| {
            format!(
                "The fate of {} is not known. `census try` says why.",
                words::count(result.unknown, "call")
            )
        }),
        Some("No past call was run.".to_owned()),
    ];
    blocks.push(closing.into_iter().flatten().map(|line| wrapped("", &line)).collect());
    blocks.join("\n")
}

fn entry(row: &Row, launch: Launch) -> String {
    let place = |file: &str, line: Option<usize>| {
        let file = Path::new(file);
        let in_home = || Some(Path::new("~").join(file.strip_prefix(launch.machine.home()).ok()?));
        let short = file.strip_prefix(launch.project).ok().map(Path::to_owned).or_else(in_home);
        format!(
            "{}{}",
            short.as_deref().unwrap_or(file).display(),
            line.map(|it| format!(":{it}")).unwrap_or_default()
        )
    };
    let call = format!("{}  {}", row.tool, row.arguments.as_deref().unwrap_or_default());
    let by = row.by.as_ref().map(|by| {
        let at = row.by_file.as_ref().map(|file| format!(" ({})", place(file, row.by_line)));
        format!(
            "{} {by}{}",
            if row.verdict == Verdict::Runs { "no longer by" } else { "by" },
            at.unwrap_or_default()
        )
    });
    let facts = [
        row.before.map(|before| format!("was `{before}`")),
        by,
        Some(format!("ran {} of {}", row.ran, words::count(row.times, "time"))),
        row.time.map(|time| format!("last on {}", time.strftime("%F"))),
    ];
    let indent = " ".repeat(11);
    // A path stays on one line, so that a terminal can open it.
    format!(
        "  {:<9}{}\n{}{indent}{}\n",
        row.verdict,
        fit(&plain(call.trim_end()), WIDTH - indent.len()),
        wrapped(&indent, &facts.into_iter().flatten().collect::<Vec<_>>().join(", ")),
        plain(&place(&row.transcript, Some(row.line))),
    )
}
