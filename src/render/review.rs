//! A comparison with a baseline, for a reviewer who has never used census. One edit is one item.

use super::markdown::{Page, code, prose};
use super::terminal::wrapped;
use crate::model::{Level, distinct, grouped};
use crate::policy::Gate;
use crate::report::{Change, ChangeKind, GateResult, Report};
use crate::text::words;

/// An item lists this many things that the agent can do.
const EFFECTS_SHOWN: usize = 8;

/// One edit, with all that follows from it.
pub(super) struct Item<'a> {
    /// A whole sentence.
    pub title: String,
    pub file: Option<&'a str>,
    pub line: Option<usize>,
    pub effects: Vec<String>,
    pub details: Vec<String>,
    pub fix: String,
    /// It is among what fails the gate, or would with the usual one.
    pub fails: bool,
}

pub(super) fn items(report: &Report) -> Vec<Item<'_>> {
    let all = report.drift.iter().flat_map(|drift| drift.failing().chain(&drift.new_faults));
    let groups = grouped(all.map(|change| ((&change.edit, &change.file), change)));
    groups.iter().map(|(_, group)| item(report.gate.as_ref(), group)).collect()
}

fn item<'a>(gate: Option<&GateResult>, changes: &[&'a Change]) -> Item<'a> {
    let first = changes[0];
    let of = |kind| changes.iter().copied().filter(move |change| change.kind == kind);
    // A call that now gets through says more than the name of the control that it belongs to.
    let is_told_better = |change: &Change| match change.kind {
        ChangeKind::ControlLost => of(ChangeKind::CanaryLost).any(|it| it.host == change.host),
        _ => false,
    };
    let effects = changes.iter().filter(|it| !is_told_better(it)).filter_map(|it| it.effect.clone());
    let details = changes.iter().filter(|it| it.effect.is_none()).map(|it| it.message.clone());
    let is_gated = |change: &&Change| {
        gate.is_none_or(|gate| match change.kind {
            ChangeKind::NewFault => gate.asks(Gate::NewFault) || gate.asks(Gate::Fault),
            _ => gate.asks(Gate::Regression),
        })
    };
    let mut effects = distinct(effects);
    if effects.len() > EFFECTS_SHOWN {
        let more = effects.split_off(EFFECTS_SHOWN - 1).len();
        effects.push(format!("do {more} more things, which `--format json` lists"));
    }
    Item {
        title: match &first.edit {
            Some(edit) => format!("This change {edit}."),
            None => format!("With this change, {}.", first.kind.title()),
        },
        file: first.file.as_deref(),
        line: first.line,
        effects,
        details: distinct(details),
        fix: of(ChangeKind::NewFault).next().unwrap_or(first).fix.clone().unwrap_or_default(),
        fails: changes.iter().any(is_gated),
    }
}

/// What fails the gate although the change did not bring it about.
pub(super) fn standing(report: &Report) -> Vec<String> {
    let Some(gate) = &report.gate else { return Vec::new() };
    let is_new =
        |message: &String| report.drift.iter().flat_map(|it| &it.new_faults).any(|it| it.message == *message);
    let faults =
        report.findings.iter().filter(|it| gate.asks(Gate::Fault) && it.fails() && !is_new(&it.message));
    let faults = faults.map(|fault| {
        let place = fault.file.as_ref().map(|file| format!("In `{}`: ", report.place(file, fault.line)));
        format!("{}{} {}", place.unwrap_or_default(), fault.message, fault.fix)
    });
    let gaps = report.hosts.iter().filter_map(|host| {
        let routes = report.routes_of(&host.id).filter(|route| route.offered && route.waiver.is_none());
        let failing = routes.filter(|route| gate.fails_on_route((route.status, route.is_thin())));
        let tools = words::some(failing.map(|route| &route.tool), 8);
        (!tools.is_empty()).then(|| {
            format!(
                "{tools} on {} are not guarded as well as the policy asks. `census fix` offers a way.",
                host.name
            )
        })
    });
    faults.chain(gaps).collect()
}

/// Changes that do not fail, and that a reviewer should still see.
fn remarks(report: &Report) -> Vec<String> {
    let remark = |change: &Change| match (&change.waiver, change.kind) {
        _ if change.accepted => Some(format!("Approved: {}", change.message)),
        (Some(waiver), _) => {
            Some(format!("Waived until {} ({}): {}", waiver.expires, waiver.reason, change.message))
        }
        (None, ChangeKind::GuardEdited) if report.level > Level::Static => None,
        (None, _) => (!change.regression).then(|| change.message.clone()),
    };
    distinct(report.drift.iter().flat_map(|drift| &drift.changes).filter_map(remark))
}

pub(super) fn verdict(report: &Report, items: &[Item]) -> String {
    let failed = report.gate.as_ref().map(|gate| !gate.passed);
    let said = match (items.len(), failed) {
        (0, Some(true)) if report.hosts.is_empty() => "this repository has no agent's files.".to_owned(),
        (0, Some(true)) => {
            "this change weakens nothing, but the policy does not allow what was already open.".to_owned()
        }
        (0, _) if report.hosts.is_empty() => "this repository has no agent's files.".to_owned(),
        (0, _) => "this change does not weaken the guards on AI coding agents.".to_owned(),
        (1, _) => "this change weakens the guards on AI coding agents.".to_owned(),
        (edits, _) => format!("this change weakens the guards on AI coding agents in {edits} ways."),
    };
    let lead = match failed {
        Some(true) => "census failed",
        Some(false) => "census passed",
        None => "census",
    };
    format!("{lead}: {said}")
}

const STANDING: &str = "Already so before this change";

pub fn markdown(report: &Report) -> String {
    let items = items(report);
    let mut page = Page::untitled(&verdict(report, &items));
    for item in &items {
        let place = item.file.map(|file| format!("- **Where:** {}\n", code(&report.place(file, item.line))));
        let details = item.details.iter().map(|detail| format!("- {}\n", prose(detail)));
        let effects = match &item.effects[..] {
            [] => None,
            [only] => Some(format!("- **The agent can now** {}.\n", prose(only))),
            all => {
                let lines: String = all.iter().map(|effect| format!("  - {}\n", prose(effect))).collect();
                Some(format!("- **The agent can now:**\n{lines}"))
            }
        };
        let fix = format!("- **Fix:** {}\n", prose(&item.fix));
        page.list(
            item.title.trim_end_matches('.'),
            place.into_iter().chain(details).chain(effects).chain([fix]),
        );
    }
    let bullet = |line: String| format!("- {}\n", prose(&line));
    page.list(STANDING, standing(report).into_iter().map(bullet));
    page.folded_list("Other changes", remarks(report).into_iter().map(bullet));
    page.finish()
}

pub fn text(report: &Report) -> String {
    let items = items(report);
    let mut blocks = vec![wrapped("", &verdict(report, &items))];
    for item in &items {
        let mut block = wrapped("", &item.title);
        block.extend(item.file.map(|file| wrapped("  --> ", &report.place(file, item.line))));
        block.extend(item.details.iter().map(|detail| wrapped("  ", detail)));
        block.extend((!item.effects.is_empty()).then_some("  The agent can now:\n"));
        block.extend(item.effects.iter().map(|effect| wrapped("  - ", effect)));
        blocks.push(block + &wrapped("  fix: ", &item.fix));
    }
    for (heading, lines) in [(STANDING, standing(report)), ("Other changes", remarks(report))] {
        let lines: String = lines.iter().map(|line| wrapped("- ", line)).collect();
        blocks.extend((!lines.is_empty()).then(|| format!("{heading}\n{lines}")));
    }
    blocks.join("\n")
}
