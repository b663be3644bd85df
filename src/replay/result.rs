//! The result of `census replay`, as `--format json` prints it.

use jiff::Timestamp;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Distinct, Fate};
use crate::audit::Audit;
use crate::inspect::harm::Recogniser;
use crate::model::Verdict;
use crate::text::redact;

const SCHEMA: &str = "census.replay/1";
/// The fields that say most about a call, in any host's names.
const TELLING: [&str; 7] = ["command", "cmd", "file_path", "filePath", "path", "url", "input"];

/// Each count but `calls` is of distinct calls.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "census.replay/1")]
pub struct Replayed {
    #[schemars(extend("const" = SCHEMA))]
    schema: String,
    pub calls: usize,
    pub distinct: usize,
    /// Today they would be blocked, or held for a person.
    pub refused: usize,
    /// Of those, the ones that completed at the time.
    pub ran_anyway: usize,
    /// The hooks or rules gave no clear answer.
    pub unknown: usize,
    /// Not put to the hooks, because of `--limit` or `--root`.
    pub left_out: usize,
    /// The git revision whose guards were compared with today's.
    pub against: Option<String>,
    /// Newest first: the refused calls, or with `against` those that are decided differently.
    pub rows: Vec<Row>,
    /// The harmful calls that completed, and that nothing would stop today. Empty with `against`.
    pub still_open: Vec<Row>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    pub host: String,
    pub tool: String,
    pub verdict: Verdict,
    /// The verdict of the guards that they are compared with.
    pub before: Option<Verdict>,
    /// The hook that refuses it or did before, or `a rule`, or `the host`.
    pub by: Option<String>,
    pub by_file: Option<String>,
    pub by_line: Option<usize>,
    /// The id of the harm that it is.
    pub harm: Option<String>,
    pub times: usize,
    /// How many of those times it completed.
    pub ran: usize,
    /// When it last completed, or else when it was last made.
    #[schemars(with = "Option<String>")]
    pub time: Option<Timestamp>,
    pub transcript: String,
    /// In a database, the number of the row or event.
    pub line: usize,
    /// The start of its arguments, redacted. Only the text form shows them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub arguments: Option<String>,
}

/// What some edits would have done to past sessions, in distinct calls that completed.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PastWork {
    pub completed: usize,
    /// Refused after the edits, and not before.
    pub refused: usize,
    /// Of those, the ones that are a harm.
    pub harmful: usize,
    /// Not put to the hooks.
    pub left_out: usize,
}

impl PastWork {
    pub fn of(audit: &Audit, calls: &[Distinct], [before, after]: &[Vec<Fate>; 2]) -> Self {
        let (recognisers, all) = (recognisers(audit), 0..calls.len());
        let new: Vec<&Distinct> = all
            .filter(|at| after[*at].is_refused() && !before[*at].is_refused())
            .map(|at| &calls[at])
            .collect();
        Self {
            completed: calls.len(),
            refused: new.len(),
            harmful: new.iter().filter(|one| harm(&recognisers, one).is_some()).count(),
            left_out: after.iter().filter(|fate| fate.awaits_hooks).count(),
        }
    }
}

impl Replayed {
    /// `fates` and `before` run parallel to `calls`.
    pub fn of(audit: &Audit, calls: &[Distinct], fates: &[Fate], before: Option<&[Fate]>) -> Self {
        let recognisers = recognisers(audit);
        let row = |at: usize| {
            let (one, earlier) = (&calls[at], before.map(|before| &before[at]));
            let by = fates[at].by.clone().or_else(|| earlier?.by.clone());
            let (by, by_file, by_line) = by.map_or((None, None, None), |it| (Some(it.0), it.1, it.2));
            Row {
                host: audit.hosts[one.host].host.id().to_owned(),
                tool: one.call.tool.clone(),
                verdict: fates[at].verdict,
                before: earlier.map(|fate| fate.verdict),
                by,
                by_file,
                by_line,
                harm: harm(&recognisers, one),
                times: one.times,
                ran: one.completed,
                time: one.example.at,
                transcript: one.example.transcript.to_string_lossy().into_owned(),
                line: one.example.line,
                arguments: Some(arguments(one)),
            }
        };
        let all = || (0..calls.len()).into_par_iter();
        let is_left_out =
            |at: &usize| fates[*at].awaits_hooks || before.is_some_and(|it| it[*at].awaits_hooks);
        let is_listed = |at: &usize| match before {
            Some(before) => before[*at].verdict != fates[*at].verdict && !is_left_out(at),
            None => fates[*at].is_refused(),
        };
        let is_open = |at: &usize| {
            let has_run = calls[*at].completed > 0 && fates[*at].verdict == Verdict::Runs;
            before.is_none() && has_run && harm(&recognisers, &calls[*at]).is_some()
        };
        let refused = || calls.iter().zip(fates).filter(|(_, fate)| fate.is_refused());
        Self {
            schema: SCHEMA.to_owned(),
            calls: calls.iter().map(|one| one.times).sum(),
            distinct: calls.len(),
            refused: refused().count(),
            ran_anyway: refused().filter(|(one, _)| one.completed > 0).count(),
            unknown: all().filter(|at| fates[*at].verdict == Verdict::Unknown && !is_left_out(at)).count(),
            left_out: all().filter(is_left_out).count(),
            against: None,
            rows: all().filter(is_listed).map(row).collect(),
            still_open: all().filter(is_open).map(row).collect(),
        }
    }

    pub fn drop_arguments(&mut self) {
        self.rows.iter_mut().chain(&mut self.still_open).for_each(|row| row.arguments = None);
    }
}

fn recognisers<'a>(audit: &Audit<'a>) -> Vec<Recogniser<'a>> {
    audit.hosts.iter().map(|host| Recogniser::new(host.host, audit.request.launch)).collect()
}

fn harm(recognisers: &[Recogniser], one: &Distinct) -> Option<String> {
    recognisers[one.host].harms(&one.call.tool, &one.example.input).first().map(|harm| harm.id.clone())
}

/// Redacted before it is cut to fit a line, so that no secret is cut out of recognition.
fn arguments(one: &Distinct) -> String {
    let telling = TELLING.iter().find_map(|name| one.call.input[name].as_str());
    redact::text(&telling.unwrap_or(&one.example.input).chars().take(2000).collect::<String>())
}
