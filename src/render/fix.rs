//! What `census fix` would change, and what that is worth.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::markdown::{fenced, prose};
use super::terminal::wrapped;
use super::wiring::{FilePart, file_part};
use crate::fix::{Plan, Score};
use crate::hosts::{self, Launch};
use crate::replay::PastWork;
use crate::text::words;

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(title = "census.fix/1")]
pub struct Document {
    schema: String,
    /// The hooks were run on a copy that held each change.
    rehearsed: bool,
    /// Why not, if not.
    unrehearsed: Option<String>,
    /// How many files were written.
    pub written: usize,
    changes: Vec<ChangeRow>,
    dropped: Vec<DroppedRow>,
    proof: Vec<ProofRow>,
    /// What the whole plan would have refused of past sessions. Absent where they hold no call.
    #[serde(default)]
    pub past_work: Option<PastWork>,
    /// What is left for the user to do or decide.
    pub advice: Vec<String>,
    pub next: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ChangeRow {
    /// A finding's code, or `wire-guard`, `deny-rules`, `egress`, `sandbox` or `undo`.
    code: String,
    what: String,
    /// `--write` applies it without `--unsafe`.
    safe: bool,
    applied: bool,
    hosts: Vec<String>,
    closes: Vec<String>,
    /// What a person must approve afterwards.
    approvals: Vec<String>,
    files: Vec<FilePart>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct DroppedRow {
    code: String,
    what: String,
    why: String,
}

/// One host today, and after every change of the plan.
#[derive(Serialize, Deserialize, JsonSchema)]
struct ProofRow {
    host: String,
    before: Score,
    after: Score,
}

impl Document {
    /// `is_applied` is asked with whether a change is safe.
    pub fn of(
        launch: Launch,
        plan: &Plan,
        unrehearsed: Option<String>,
        is_applied: impl Fn(bool) -> bool,
    ) -> Self {
        let changes = plan.changes.iter().map(|change| ChangeRow {
            code: change.code.clone(),
            what: change.what.clone(),
            safe: change.is_safe,
            applied: is_applied(change.is_safe),
            hosts: change.hosts.iter().map(|id| (*id).to_owned()).collect(),
            closes: change.closes.clone(),
            approvals: change.approvals.clone(),
            files: change.edits.iter().map(|edit| file_part(launch, edit)).collect(),
        });
        let dropped = plan.dropped.iter().map(|it| DroppedRow {
            code: it.code.clone(),
            what: it.what.clone(),
            why: it.why.clone(),
        });
        Self {
            schema: "census.fix/1".to_owned(),
            rehearsed: unrehearsed.is_none(),
            unrehearsed,
            written: 0,
            changes: changes.collect(),
            dropped: dropped.collect(),
            proof: plan
                .scores
                .iter()
                .map(|(id, before, after)| ProofRow {
                    host: (*id).to_owned(),
                    before: *before,
                    after: *after,
                })
                .collect(),
            past_work: None,
            advice: plan.advice.clone(),
            next: String::new(),
        }
    }

    fn sentences(&self) -> Vec<String> {
        let left_out = self.dropped.iter().map(|it| format!("Left out: {} {}", it.what, it.why));
        let proof =
            self.proof.iter().filter(|_| !self.changes.is_empty()).map(|ProofRow { host, before, after }| {
                let everyday = match after.everyday_refused.saturating_sub(before.everyday_refused) {
                    0 => "no new everyday call".to_owned(),
                    more => words::count(more, "more everyday call"),
                };
                let name = hosts::by_id(host).map_or(host, |host| &host.table().name);
                let total =
                    if after.tried == before.tried { String::new() } else { format!(" of {}", after.tried) };
                format!(
                    "{name} stops {} of {} harmful calls today, and {}{total} after; it refuses {everyday}.",
                    before.stopped, before.tried, after.stopped
                )
            });
        let caveat = self.unrehearsed.iter().filter(|_| !self.proof.is_empty() && !self.changes.is_empty());
        let caveat = caveat.map(|why| {
            format!("This plan is unrehearsed, so those figures leave out what hooks would do: {why}.")
        });
        let past = self.past_work.iter().map(|PastWork { completed, refused, harmful, left_out }| {
            let rest = (*left_out > 0).then(|| format!(" {left_out} were not put to the hooks."));
            format!(
                "Of {} that ran in past sessions, the plan would have refused {refused} more: {harmful} harmful and {} other.{}",
                words::count(*completed, "distinct call"),
                refused - harmful,
                rest.unwrap_or_default()
            )
        });
        left_out.chain(proof).chain(past).chain(caveat).chain(self.advice.iter().cloned()).collect()
    }
}

impl ChangeRow {
    fn lead(&self) -> String {
        format!("{}[{}] ", if self.safe { "safe" } else { "unsafe" }, self.code)
    }

    fn remarks(&self) -> impl Iterator<Item = (&'static str, &String)> {
        self.closes.iter().map(|it| ("closes", it)).chain(self.approvals.iter().map(|it| ("approve", it)))
    }
}

pub fn text(document: &Document) -> String {
    let change = |change: &ChangeRow| {
        let remarks: String =
            change.remarks().map(|(label, text)| wrapped(&format!("  {label}: "), text)).collect();
        let diffs: String = change.files.iter().map(|file| &*file.diff).collect();
        format!("{}{remarks}{diffs}\n", wrapped(&change.lead(), &change.what))
    };
    let sentences = document.sentences().into_iter().chain([document.next.clone()]);
    document.changes.iter().map(change).chain(sentences.map(|sentence| wrapped("", &sentence))).collect()
}

pub fn markdown(document: &Document) -> String {
    let change = |change: &ChangeRow| {
        let remarks: String =
            change.remarks().map(|(label, text)| format!("- {label}: {}\n", prose(text))).collect();
        let diffs: String = change.files.iter().map(|file| fenced("diff", &file.diff)).collect();
        format!("## {}\n\n{remarks}\n{diffs}\n", prose(&(change.lead() + &change.what)))
    };
    let sentences =
        document.sentences().into_iter().chain([document.next.clone()]).map(|it| prose(&it) + "\n\n");
    ["# The plan\n\n".to_owned()]
        .into_iter()
        .chain(document.changes.iter().map(change))
        .chain(sentences)
        .collect()
}
