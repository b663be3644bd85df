//! What each probed hook did, with what works first.

use super::terminal::wrapped;
use crate::model::{GuardOutcome, grouped};
use crate::report::probed::{EffectRow, ProbeRow, ProbedHook, TrialRow};
use crate::report::{Report, Truth};

/// Beyond this many, a list of tools is cut short.
const TOOLS_SHOWN: usize = 5;

/// One hook, or one host's effects: a title, and lines that each start with a few words.
#[derive(serde::Serialize)]
pub struct Entry {
    pub title: String,
    pub lines: Vec<(String, String)>,
}

pub fn heading(probe: &ProbeRow) -> String {
    match probe.sandbox.as_deref() {
        _ if probe.hooks.is_empty() => {
            "No pre-action hook sees a route that needs a control, so none was run".to_owned()
        }
        None => "No hook could be run".to_owned(),
        Some("none") => "What the hooks did, without a sandbox".to_owned(),
        Some(sandbox) => format!("What the hooks did under {sandbox}"),
    }
}

pub fn text(report: &Report, probe: &ProbeRow) -> String {
    let mut text = heading(probe) + "\n";
    for entry in entries(report, probe) {
        text += &wrapped("  ", &entry.title);
        text.extend(entry.lines.iter().map(|(lead, rest)| wrapped("    - ", &format!("{lead} {rest}"))));
    }
    text
}

pub fn entries(report: &Report, probe: &ProbeRow) -> Vec<Entry> {
    let mut hooks: Vec<&ProbedHook> = probe.hooks.iter().collect();
    hooks.sort_by_key(|hook| {
        (!hook.trials.iter().any(|trial| trial.outcome.is_refusal()), hook.dormant.is_some())
    });
    let effects = probe.effects.iter().map(|effect| effect_line(report, effect)).collect();
    let across =
        (!probe.effects.is_empty()).then(|| Entry { title: "Across routes".to_owned(), lines: effects });
    hooks.into_iter().filter_map(|hook| entry(report, hook)).chain(across).collect()
}

fn on_host(report: &Report, host: &str) -> String {
    if report.hosts.len() > 1 { format!(" on {}", report.host_name(host)) } else { String::new() }
}

fn effect_line(report: &Report, effect: &EffectRow) -> (String, String) {
    let parts = [(&effect.denied, "denied"), (&effect.allowed, "allowed"), (&effect.unknown, "unknown")];
    let parts = parts
        .iter()
        .filter(|(ways, _)| !ways.is_empty())
        .map(|(ways, what)| format!("{} {what}", ways.join(", ")));
    (format!("`{}`{}:", effect.effect, on_host(report, &effect.host)), parts.collect::<Vec<_>>().join("; "))
}

fn entry(report: &Report, probed: &ProbedHook) -> Option<Entry> {
    let hook = report.hooks.iter().find(|hook| hook.id == probed.id)?;
    let title =
        format!("{}{} ({})", hook.name, on_host(report, &hook.host), report.place(&hook.file, hook.line));
    let is_offered = |trial: &&TrialRow| {
        report.routes_of(&hook.host).any(|route| route.tool == trial.tool && route.offered)
    };
    let mut trials: Vec<&TrialRow> = probed.trials.iter().filter(is_offered).collect();
    if trials.is_empty() {
        trials.extend(&probed.trials);
    }
    let is_silent = |trial: &&TrialRow| trial.outcome == GuardOutcome::Allowed && trial.mistake.is_none();
    let lines = match &probed.not_run {
        Some(why) => vec![("not run:".to_owned(), why.clone())],
        None if trials.iter().all(is_silent) => {
            let count = crate::text::words::count(trials.len(), "canary call");
            let advice = match hook.guard {
                Truth::Unknown => " That is no fault if it has another job, which a [[canary]] can test.",
                Truth::Yes | Truth::No => "",
            };
            let why = trials.iter().find_map(|trial| trial.detail.as_ref()).map(|why| format!(" {why}"));
            vec![("refuses none".to_owned(), format!("of {count}.{}{advice}", why.unwrap_or_default()))]
        }
        None => lines(probed, &trials),
    };
    Some(Entry { title, lines })
}

fn lines(probed: &ProbedHook, trials: &[&TrialRow]) -> Vec<(String, String)> {
    let does = |does: &str, would: &str| match &probed.dormant {
        Some(when) => format!("would {would} {when}:"),
        None => does.to_owned(),
    };
    let kinds = [
        (GuardOutcome::Denied, does("denies", "deny")),
        (GuardOutcome::Asked, does("asks about", "ask")),
        (GuardOutcome::Allowed, "lets through".to_owned()),
        (GuardOutcome::TwinRefused, "refuses the harmless twin too, which shows nothing:".to_owned()),
    ];
    let mut lines = Vec::new();
    for (outcome, lead) in kinds {
        let alike = trials.iter().copied().filter(|trial| trial.outcome == outcome);
        let (required, others): (Vec<_>, Vec<_>) = alike.partition(|trial| trial.required);
        lines.extend(by_tools(&required).into_iter().map(|rest| (lead.clone(), rest)));
        if outcome.is_refusal() && !others.is_empty() {
            lines.push((lead, format!("{} (not required)", labels(&others))));
        }
    }
    for trial in trials.iter().filter(|trial| trial.required && trial.mistake.is_none()) {
        let lead = if trial.outcome == GuardOutcome::Inconclusive { "cannot tell:" } else { "note:" };
        let line = trial.detail.clone().map(|why| (lead.to_owned(), why));
        lines.extend(line.filter(|line| !lines.contains(line)));
    }
    lines
}

/// "force push, hard reset (Bash, Monitor)", once for each set of tools that did the same.
fn by_tools(trials: &[&TrialRow]) -> Vec<String> {
    let by_tool = trials.chunk_by(|a, b| a.tool == b.tool);
    let groups = grouped(by_tool.map(|of_tool| (labels(of_tool), of_tool[0].tool.as_str())));
    let line = |(labels, mut tools): (String, Vec<&str>)| {
        let more = if tools.len() > TOOLS_SHOWN {
            format!(" and {} more", tools.split_off(TOOLS_SHOWN - 1).len())
        } else {
            String::new()
        };
        format!("{labels} ({}{more})", tools.join(", "))
    };
    groups.into_iter().map(line).collect()
}

/// The core canaries first.
fn labels(trials: &[&TrialRow]) -> String {
    let mut trials = trials.to_vec();
    trials.sort_by_key(|trial| !trial.core);
    trials.iter().map(|trial| trial.label.as_str()).collect::<Vec<_>>().join(", ")
}
