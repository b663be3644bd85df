//! What the first release stored and offered still opens, and is obeyed.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Machine, checkout};

const HOSTS: &str = "claude-code,codex,gemini-cli,copilot-cli,cursor,opencode,pi,openclaw";

fn probed() -> Machine {
    Machine::without_git()
        .copy("fixtures/released/probed", "/")
        .copy("fixtures/released/state", "/state")
        .json("/usr/package.json", &json!({"name": "@anthropic-ai/claude-code", "version": "2.1.358"}))
        .script("/usr/bin/claude", "\x7fELF")
}

fn baseline() -> String {
    checkout().join("fixtures/released/baseline.json").display().to_string()
}

fn scan(machine: &Machine, flags: &[&str]) -> crate::support::Run {
    let usual = ["scan", "--host", "claude-code", "--state", "root/state", "--format", "json"];
    machine.census(&[&usual, flags].concat())
}

#[test]
fn its_evidence_and_policy_still_decide() {
    let report = scan(&probed(), &[]).report();
    assert_eq!(report.finding("evidence-stale"), None);
    assert_eq!((report.status("Bash"), &report.route("Bash")["level"]), ("COVERED", &json!("host")));
    assert_eq!(report.status("Read"), "UNCOVERED", "the probe refuted the declaration");
    assert_eq!(report.status("WebSearch"), "target-side");
    assert_eq!(report.route("Teleport")["kind"], "unknown", "only the host's trial knows this tool");
    assert!(report.finding("claim-refuted").is_some());
    assert_eq!(report["gate"]["passed"], true, "the policy waives that fault");
}

#[test]
fn its_evidence_still_goes_stale() {
    let report = scan(&probed().replace("guard.sh", "refused", "no"), &[]).report();
    assert_eq!(report.status("Bash"), "UNVERIFIED");
}

#[test]
fn its_baseline_still_gates() {
    let flags = ["--baseline", &baseline(), "--fail-on", "regression"];
    let same = scan(&probed(), &flags);
    assert_eq!(same.code, 0, "{same}");
    let waiver = "\n[[waiver]]\nroute = 'Read'\nreason = 'later'\nexpires = 2099-01-01\n";
    let machine = probed();
    let policy = machine.read("census.toml") + waiver;
    assert_eq!(scan(&machine.write("census.toml", policy), &flags).code, 1);
}

#[test]
fn its_rows_still_merge() {
    let runs = checkout().join("fixtures/released/state/runs");
    let merged = Machine::new().plain(&["report", "--from", runs.to_str().unwrap(), "--format", "json"]);
    assert_eq!(merged.report().status("Bash"), "COVERED");
}

/// The paths of the fields in `old` that `new` lacks. Lists are compared by their first items.
fn lost_fields(old: &Value, new: &Value, path: &str) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => (old.iter())
            .flat_map(|(key, value)| match new.get(key) {
                Some(now) => lost_fields(value, now, &format!("{path}/{key}")),
                None => vec![format!("{path}/{key}")],
            })
            .collect(),
        (Value::Array(_), Value::Array(_)) => lost_fields(&old[0], &new[0], path),
        _ => Vec::new(),
    }
}

#[test]
fn a_report_keeps_its_fields() {
    let old = serde_json::from_str(&fs::read_to_string(baseline()).unwrap()).unwrap();
    assert_eq!(lost_fields(&old, &scan(&probed(), &[]).json(), ""), [""; 0]);
}

#[test]
fn its_wiring_still_counts_and_can_be_removed() {
    let machine = Machine::new().copy("fixtures/released/wired", "/").script("/usr/bin/census", "\x7fELF");
    let wired_hosts = |machine: &Machine| {
        let report = machine.report(&["--host", HOSTS]);
        let is_wired =
            |hook: &&Value| ["census hook", "census-mine"].iter().any(|it| hook.to_string().contains(it));
        let mut hosts: Vec<&str> =
            report.list("hooks").iter().filter(is_wired).map(|hook| hook["host"].as_str().unwrap()).collect();
        hosts.dedup();
        hosts.join(",")
    };
    assert_eq!(wired_hosts(&machine), HOSTS);
    assert_eq!(machine.report(&["--host", "claude-code"]).outcome("Bash"), "COVERED");
    assert_eq!(machine.report(&["--host", HOSTS]).finding("wiring-drift"), None);
    assert_eq!(machine.census(&["wire", "--host", HOSTS, "--write", "--remove"]).code, 0);
    assert_eq!(wired_hosts(&machine), "");
}

#[test]
fn its_commands_keep_their_flags() {
    let machine = Machine::new();
    for line in include_str!("../../fixtures/released/flags.txt").lines() {
        let words: Vec<&str> = line.split(' ').collect();
        let help = machine.plain(&[words[0], "--help"]);
        assert_eq!(help.code, 0, "{help}");
        let offered: Vec<&str> = help.stdout.split([' ', ',', '\n', '[', '=']).collect();
        let lost: Vec<_> = words[1..].iter().filter(|flag| !offered.contains(flag)).collect();
        assert!(lost.is_empty(), "`census {}` lost {lost:?}", words[0]);
    }
}
