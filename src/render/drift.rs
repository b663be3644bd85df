//! What changed since the baseline, in the words that the formats share.

use super::terminal::wrapped;
use crate::report::{Change, Drift, Report};
use crate::text::words;

/// "Since the baseline of 2026-12-01: 2 regressions and 1 other change."
pub fn headline(drift: &Drift) -> String {
    let failing = drift.failing().count();
    let accepted = drift.changes.iter().filter(|change| change.accepted).count();
    let waived = drift.changes.iter().filter(|change| change.regression).count() - failing - accepted;
    let other = drift.changes.iter().filter(|change| !change.regression).count();
    let counts = [
        Some(if failing == 0 { "no regression".to_owned() } else { words::count(failing, "regression") }),
        (!drift.new_faults.is_empty()).then(|| words::count(drift.new_faults.len(), "new fault")),
        (accepted > 0).then(|| format!("{accepted} accepted")),
        (waived > 0).then(|| format!("{waived} waived")),
        (other > 0).then(|| words::count(other, "other change")),
    ];
    let what = if drift.changes.is_empty() && drift.new_faults.is_empty() {
        "no change".to_owned()
    } else {
        words::list(counts.into_iter().flatten())
    };
    format!("Since the baseline of {}: {what}.", drift.baseline_time.strftime("%F"))
}

pub fn label(change: &Change) -> &'static str {
    match (change.regression, &change.waiver) {
        _ if change.accepted => "accepted",
        (true, None) => "regression",
        (true, Some(_)) => "waived",
        (false, _) => "change",
    }
}

pub fn place(report: &Report, change: &Change) -> Option<String> {
    change.file.as_ref().map(|file| report.place(file, change.line))
}

pub fn text(report: &Report, drift: &Drift) -> String {
    let mut text = wrapped("", &headline(drift));
    for change in &drift.changes {
        text += &wrapped(&format!("{}[{}] ", label(change), change.kind), change.kind.title());
        text.extend(place(report, change).map(|place| wrapped("  --> ", &place)));
        text += &wrapped("  ", &change.message);
        let waiver =
            change.waiver.iter().map(|waiver| format!("until {}. {}", waiver.expires, waiver.reason));
        text.extend(waiver.map(|waiver| wrapped("  waived: ", &waiver)));
    }
    text
}
