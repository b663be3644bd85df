//! Why a route has its status, and what a finding's code means.

use super::groups::{evidence, mark};
use super::markdown::{self, prose};
use super::terminal::wrapped;
use super::text;
use crate::model::{CodeSpec, Phase, Status};
use crate::policy::Policy;
use crate::report::{ControlRow, FactRow, HookRow, Report, RouteRow, StandingRow, Truth, WatchRow};
use crate::text::words;

pub fn codes_markdown(codes: &[&CodeSpec]) -> String {
    let row = |code: &&CodeSpec| {
        vec![markdown::code(code.id), code.severity.to_string(), prose(code.meaning), prose(code.fix)]
    };
    markdown::table(&["Code", "Severity", "Meaning", "Fix"], codes.iter().map(row))
}

pub fn code(code: &CodeSpec) -> String {
    let heading = wrapped("", &format!("{}[{}] {}", code.severity, code.id, code.title));
    heading + &wrapped("  ", code.meaning) + &wrapped("  fix: ", code.fix)
}

pub fn code_with_example(spec: &CodeSpec) -> String {
    let Some(example) = spec.example() else { return code(spec) };
    let shown = |label: &str, file: Option<&String>, text: &str| match file {
        Some(file) => format!("\n{label}, in {file}:\n{}", super::indented(text)),
        None => format!("\n{label}:\n{}", wrapped("    ", text)),
    };
    let file = example.file.as_ref();
    code(spec)
        + &shown("Broken", file, &example.broken)
        + &shown("Mended", example.mended_file.as_ref().or(file), &example.mended)
        + &example.note.map(|note| format!("\n{}", wrapped("", &note))).unwrap_or_default()
}

pub fn route(report: &Report, policy: &Policy, route: &RouteRow) -> String {
    let mut blocks = vec![heading(report, route)];
    if matches!(route.status, Status::Covered | Status::Unverified | Status::Uncovered) {
        blocks.push(section("Controls", route.controls.iter().map(|one| control(policy, route, one))));
    }
    let on_tools = report
        .hooks
        .iter()
        .filter(|hook| hook.host == route.host && matches!(hook.phase, Phase::PreAction | Phase::PostAction));
    let (watching, others): (Vec<_>, Vec<_>) = on_tools
        .map(|hook| (hook, route.hooks.iter().find(|watch| watch.id == hook.id)))
        .partition(|(_, watch)| watch.is_some());
    blocks.push(section(
        "Hooks",
        watching.iter().filter_map(|(one, watch)| Some(hook(report, one, (*watch)?))),
    ));
    let others: Vec<&HookRow> =
        others.into_iter().map(|(hook, _)| hook).filter(|hook| hook.phase == Phase::PreAction).collect();
    let passed_over = others.iter().map(|hook| {
        let matcher = hook
            .matcher
            .as_ref()
            .map_or_else(|| format!("event `{}`", hook.event), |text| format!("matcher `{text}`"));
        wrapped("  ", &format!("{}, {}: {matcher}", hook.name, report.place(&hook.file, hook.line)))
    });
    blocks.push(section("Hooks that do not select it", passed_over));
    let rules = route.rules.iter().map(|rule| {
        let place = rule.file.as_ref().map_or("the launch".to_owned(), |file| report.place(file, rule.line));
        let effect = if rule.removes {
            "removes the tool".to_owned()
        } else {
            format!("counts towards {}", words::list(&rule.controls))
        };
        wrapped("  ", &format!("{}, {place}: {effect}", rule.rule))
    });
    blocks.push(section("The host's own rules", rules));
    let bears = |id: &String| {
        route.hooks.iter().any(|watch| watch.id == *id)
            || (route.has_gap()
                && others.iter().any(|hook| hook.id == *id && hook.matched.value == Truth::No))
    };
    blocks.extend(
        report
            .findings
            .iter()
            .filter(|finding| finding.hooks.iter().any(bears))
            .map(|one| text::finding(report, one)),
    );
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn section(heading: &str, entries: impl Iterator<Item = String>) -> String {
    let body: String = entries.collect();
    if body.is_empty() { body } else { format!("{heading}\n{body}") }
}

fn heading(report: &Report, route: &RouteRow) -> String {
    let assumed = if route.assumed { ", assumed" } else { "" };
    let host = report.host_name(&route.host);
    let seen = match route.hook_names.as_slice() {
        [] => "no hook sees it".to_owned(),
        names => format!("hooks see it as {}", words::list(names)),
    };
    let last = route.last_used.map(|last| format!(", last on {}", last.strftime("%F"))).unwrap_or_default();
    let lines = [
        ("why", Some(route.reason.clone())),
        ("route", Some(format!("{}, {}; {seen}", route.kind, route.surface))),
        (
            "server",
            route.server.as_ref().map(|server| {
                let scope = if route.placeholder {
                    "; this route stands for every tool that it might offer"
                } else {
                    ""
                };
                format!("{server}{scope}")
            }),
        ),
        (
            "known",
            Some(
                words::list(&route.sources)
                    + &route
                        .file
                        .as_ref()
                        .map(|file| format!(" ({})", report.place(file, route.line)))
                        .unwrap_or_default(),
            ),
        ),
        ("calls", (route.calls > 0).then(|| format!("{}{last}", route.calls))),
        ("note", route.note.clone()),
        ("owner", route.owner.clone()),
        ("to do", route.procedure.clone()),
        (
            "waived",
            route.waiver.as_ref().map(|waiver| format!("until {}. {}", waiver.expires, waiver.reason)),
        ),
    ];
    let mut text =
        wrapped("", &format!("{} on {host}: {} (level {}{assumed})", route.tool, route.status, route.level));
    text.extend(
        lines.into_iter().filter_map(|(label, line)| Some(wrapped(&format!("  {label:<7}"), &line?))),
    );
    text
}

fn control(policy: &Policy, route: &RouteRow, control: &ControlRow) -> String {
    let known = policy.control(&control.id);
    let core =
        known.into_iter().flat_map(|known| known.canaries_for(route.kind)).filter(|canary| canary.core);
    let calls: Vec<String> = core
        .map(|canary| {
            canary
                .deny
                .values()
                .find_map(|value| value.as_str())
                .map_or(canary.label.clone(), |text| format!("`{}`", crate::text::redact::text(text)))
        })
        .collect();
    let listed = |labels: &[String]| (!labels.is_empty()).then(|| labels.join(", "));
    let lines = [
        ("by", evidence(control)),
        ("why not", control.reason.clone()),
        ("denies", listed(&control.denies)),
        ("allows", listed(&control.lets_through)),
        ("must deny", listed(&calls).filter(|_| !control.met)),
    ];
    let about = known.map_or("", |known| known.about.as_str());
    let mut text = wrapped(
        &format!("  {} ", mark(control.supplied)),
        format!("{}: {about}", control.id).trim_end_matches([':', ' ']),
    );
    text.extend(
        lines.into_iter().filter_map(|(label, line)| Some(wrapped(&format!("      {label:<10} "), &line?))),
    );
    text
}

fn hook(report: &Report, hook: &HookRow, watch: &WatchRow) -> String {
    let fact = |fact: &FactRow| format!("{}. {}", fact.value, fact.reason);
    let matcher = hook
        .matcher
        .as_ref()
        .map_or("It has no matcher.".to_owned(), |text| format!("Its matcher is `{text}`."));
    let purpose = match (hook.guard, hook.basis) {
        (Truth::No, Some(basis)) => format!("not a guard ({basis})"),
        (Truth::Yes, Some(basis)) if !hook.claims.is_empty() => {
            format!("{} ({basis})", words::list(&hook.claims))
        }
        _ => "not known from files".to_owned(),
    };
    let purpose = match &hook.catalogue {
        Some(evidence) => format!("{purpose}. Catalogue entry: {evidence}"),
        None => purpose,
    };
    let supplies = words::list(&watch.supplies);
    let verdict = match (watch.standing, watch.reason.as_deref().unwrap_or_default()) {
        (StandingRow::Counts, _) if supplies.is_empty() => "no control is shown for it here".to_owned(),
        (StandingRow::Counts, _) => format!("supplies {supplies}"),
        (StandingRow::InDoubt, reason) => format!("in doubt. {reason}"),
        (StandingRow::RuledOut, reason) => format!("ruled out. {reason}"),
    };
    let live = match watch.live == hook.live.value {
        true => fact(&hook.live),
        false => format!("{}. The real host called it on this route, and obeyed it.", watch.live),
    };
    let lines = [
        ("runs", hook.command.clone()),
        ("installed", fact(&hook.installed)),
        ("live", live),
        ("matched", format!("{}. {matcher}", watch.matched)),
        ("purpose", purpose),
        ("here", verdict),
    ];
    let place = report.place(&hook.file, hook.line);
    let mut text = wrapped(
        "  ",
        &format!("{}, {place} ({}, {}, fails {})", hook.name, hook.scope, hook.phase, hook.on_failure),
    );
    text.extend(lines.into_iter().map(|(label, line)| wrapped(&format!("      {label:<10} "), &line)));
    text
}
