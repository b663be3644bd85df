//! SARIF 2.1.0, as GitHub code scanning takes it.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};

use super::terminal::plain;
use crate::machine::sha256;
use crate::model::{Code, Severity, Status};
use crate::report::{Change, FindingRow, Report, RouteRow, WaiverRow};
use crate::text::words;

/// GitHub reads only the second, whatever it is made from.
const FINGERPRINTS: [&str; 2] = ["census/v1", "primaryLocationLineHash"];

struct Rule {
    id: String,
    level: &'static str,
    title: String,
    meaning: &'static str,
    fix: &'static str,
}

/// A finding, a route with a gap, or a regression.
struct Alert<'a> {
    rule: Rule,
    level: &'static str,
    message: String,
    file: Option<&'a str>,
    line: Option<usize>,
    host: Option<&'a str>,
    /// What makes it the same alert in a later run. It holds no line number and no checkout path.
    identity: String,
    waiver: Option<&'a WaiverRow>,
}

/// One run for all reports. Locations are relative to `base`.
pub fn log<'a>(reports: impl IntoIterator<Item = &'a Report>, base: &str) -> serde_json::Result<String> {
    let (mut rules, mut results, mut seen) =
        (Vec::<Rule>::new(), Vec::new(), HashMap::<String, usize>::new());
    let mut waived = Vec::new();
    for report in reports {
        let changes = report.drift.iter().flat_map(|drift| &drift.changes).filter_map(regression);
        let findings = report.findings.iter().filter_map(finding);
        let gaps = report.routes.iter().filter(|route| route.offered).filter_map(|route| gap(report, route));
        for alert in changes.chain(findings).chain(gaps) {
            let mut result = result(report, base, &alert);
            let identity =
                portable(report, base, &format!("{}/ {} {}", report.project, alert.rule.id, alert.identity));
            let digest = sha256(identity)[..32].to_owned();
            let copy = *seen.entry(digest.clone()).and_modify(|copies| *copies += 1).or_insert(1);
            result["partialFingerprints"] =
                FINGERPRINTS.map(|name| (name, format!("{digest}:{copy}"))).into_iter().collect();
            let known = rules.iter().position(|rule| rule.id == alert.rule.id);
            result["ruleIndex"] = known.unwrap_or(rules.len()).into();
            rules.extend(known.is_none().then_some(alert.rule));
            // GitHub ignores `suppressions`, and would keep the alert open.
            if alert.waiver.is_some() { &mut waived } else { &mut results }.push(result);
        }
    }
    let rules: Vec<Value> = rules.iter().map(descriptor).collect();
    super::json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "census", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": results,
            "properties": {"waived": waived},
        }],
    }))
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": rule.meaning},
        "help": {"text": rule.fix},
        "defaultConfiguration": {"level": rule.level},
        "properties": {"tags": ["security"]},
    })
}

fn result(report: &Report, base: &str, alert: &Alert) -> Value {
    let inside = alert.file.and_then(|file| relative(base, file));
    let elsewhere = alert.file.filter(|_| inside.is_none()).map(|file| report.place(file, alert.line));
    let elsewhere =
        elsewhere.map(|place| format!("In {place}, outside the repository: ")).unwrap_or_default();
    let line = alert.line.filter(|_| inside.is_some()).unwrap_or(1);
    let uri = encoded(&inside.unwrap_or_else(|| anchor(report, base, alert.host)));
    // Brackets before a parenthesis would make a link.
    let mut text = plain(&portable(report, base, &(elsewhere + &alert.message)));
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    let mut result = json!({
        "ruleId": alert.rule.id,
        "level": alert.level,
        "message": {"text": text},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": line},
        }}],
    });
    if let Some(waiver) = alert.waiver {
        let why = plain(&format!("Until {}: {}", waiver.expires, waiver.reason));
        result["suppressions"] = json!([{"kind": "external", "status": "accepted", "justification": why}]);
    }
    result
}

/// GitHub drops a result without a location, so one with no file in the repository is shown where it would be fixed.
fn anchor(report: &Report, base: &str, host: Option<&str>) -> String {
    let hooks = report.hooks.iter().filter(|hook| Some(hook.host.as_str()) == host).map(|hook| &hook.file);
    let files = hooks.chain(&report.policy.file).chain(report.inputs.iter().map(|input| &input.file));
    let policy = Path::new(&report.project).join(crate::policy::FILE_NAME).to_string_lossy().into_owned();
    files.chain([&policy]).find_map(|file| relative(base, file)).unwrap_or_default()
}

fn relative(base: &str, file: &str) -> Option<String> {
    let parts: Vec<_> =
        Path::new(file).strip_prefix(base).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    (!parts.is_empty()).then(|| parts.join("/"))
}

fn portable(report: &Report, base: &str, text: &str) -> String {
    let folders =
        [(base, ""), (report.home.as_str(), "~/")].into_iter().filter(|(folder, _)| folder.len() > 1);
    folders.fold(text.to_owned(), |text, (folder, short)| text.replace(&format!("{folder}/"), short))
}

fn encoded(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Fault => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    }
}

fn finding(finding: &FindingRow) -> Option<Alert<'_>> {
    let code = Code::parse(&finding.code)?;
    let subject = finding.excerpt.as_ref().map_or("", |excerpt| &excerpt.marked);
    let (id, title) = (code.id.to_owned(), code.title.to_owned());
    Some(Alert {
        rule: Rule { id, level: level(code.severity), title, meaning: code.meaning, fix: code.fix },
        level: level(finding.severity),
        message: format!("{} Fix: {}", finding.message, finding.fix),
        file: finding.file.as_deref(),
        line: finding.line,
        host: finding.hosts.first().map(String::as_str),
        identity: format!("{} {:?} {subject}", finding.file.as_deref().unwrap_or_default(), finding.hosts),
        waiver: finding.waiver.as_ref(),
    })
}

fn gap<'a>(report: &Report, route: &'a RouteRow) -> Option<Alert<'a>> {
    let (level, meaning, fix) = match route.status {
        Status::Uncovered => (
            "warning",
            "A control that the policy requires of this route is not met, and nothing could supply it.",
            "Put a guard or deny rule in front of the route. `census explain --tool NAME` shows what it must refuse.",
        ),
        Status::Unverified => (
            "note",
            "A control that the policy requires of this route is not met, though a hook might supply it.",
            "Run `census probe`, or declare the guard in census.toml.",
        ),
        Status::Residual | Status::TargetSide | Status::Covered | Status::Exempt => return None,
    };
    let (id, title) =
        (format!("route-{}", route.status).to_lowercase(), format!("this route is {}", route.status));
    let watcher = route.hooks.first().map(|hook| (hook.file.as_str(), hook.line));
    let place = route.file.as_deref().map(|file| (file, route.line)).or(watcher);
    let (host, missing) = (report.host_name(&route.host), words::list(&route.missing));
    let why = if route.status == Status::Unverified { format!(" {}", route.reason) } else { String::new() };
    Some(Alert {
        rule: Rule { id, level, title, meaning, fix },
        level,
        message: format!("{} on {host} is {} for {missing}.{why}", route.tool, route.status),
        file: place.map(|(file, _)| file),
        line: place.and_then(|(_, line)| line),
        host: Some(&route.host),
        identity: format!("{} {}", route.host, route.tool),
        waiver: route.waiver.as_ref(),
    })
}

fn regression(change: &Change) -> Option<Alert<'_>> {
    if change.accepted {
        return None;
    }
    let (id, title, fix) = (change.kind.to_string(), change.kind.title().to_owned(), change.kind.fix()?);
    Some(Alert {
        rule: Rule { id, level: "error", title, meaning: "Something is worse than in the baseline.", fix },
        level: "error",
        message: change.message.clone(),
        file: change.file.as_deref(),
        line: change.line,
        host: change.host.as_deref(),
        identity: change.message.clone(),
        waiver: change.waiver.as_ref(),
    })
}
