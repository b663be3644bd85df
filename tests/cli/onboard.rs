//! `census onboard` and `census hosts`.

use serde_json::json;

use crate::support::{Machine, claude_settings};

fn mixed() -> Machine {
    let observer = claude_settings("Bash", "~/log.sh").to_string().replace("PreToolUse", "PostToolUse");
    Machine::claude("Bash")
        .write("/etc/codex/hooks.json", observer)
        .script("~/log.sh", "#!/bin/sh\n")
        .folder("~/.gemini")
        .folder(".windsurf")
        .write("AGENTS.md", "")
        .write(".pre-commit-config.yaml", "")
        .write(".github/workflows/test.yml", "")
}

#[test]
fn each_runtime_is_told_what_it_gets() {
    insta::assert_snapshot!(mixed().census(&["onboard"]));
}

#[test]
fn only_an_executable_git_hook_where_git_looks_counts() {
    let hooks = |machine: Machine| {
        machine.census(&["onboard", "--format", "json"]).json()["neutral_layers"]["git_hooks"].clone()
    };
    assert_eq!(hooks(Machine::new().write(".git/hooks/pre-commit", "")), json!([]));
    assert_eq!(hooks(Machine::new().script(".git/hooks/pre-commit", "")), json!([".git/hooks/pre-commit"]));
    let moved = Machine::new().script(".git/hooks/pre-commit", "").script("hooks/pre-push", "");
    assert_eq!(hooks(moved.write(".git/config", "[core]\n\thooksPath = hooks\n")), json!(["hooks/pre-push"]));
}

#[test]
fn the_starter_policy_claims_nothing_until_it_is_uncommented() {
    let machine = Machine::claude("Bash");
    assert_eq!(machine.census(&["onboard", "--write"]).code, 0);
    assert_eq!(machine.report(&[]).status("Bash"), "UNVERIFIED");
    let starter = machine.read("census.toml");
    let is_setting = |line: &&str| line.starts_with("# [") || line.contains(" = ");
    let uncommented: String =
        starter.lines().filter(is_setting).map(|line| format!("{}\n", &line[2..])).collect();
    let report = machine
        .write("census.toml", uncommented)
        .census(&["report", "--format", "json", "--host", "claude-code"])
        .report();
    assert_eq!((report.status("Bash"), report.problems()), ("UNCOVERED", vec![]));
}

#[test]
fn write_never_overwrites() {
    let machine = Machine::claude("Bash").write("census.toml", "# mine\n");
    let run = machine.census(&["onboard", "--write"]);
    assert!(run.stderr.contains("already exists"), "{run}");
    assert_eq!(machine.read("census.toml"), "# mine\n");
}

#[test]
fn scan_names_a_runtime_that_it_cannot_audit_and_changes_no_status() {
    let (plain, marked) =
        (Machine::claude("Bash"), Machine::claude("Bash").folder(".kiro").write("AGENTS.md", ""));
    assert!(marked.census(&["scan"]).stdout.contains("not assessed: Kiro."));
    assert_eq!(plain.report(&[])["routes"], marked.report(&[])["routes"]);
}

#[test]
fn a_marker_that_leads_out_of_the_repository_is_not_believed() {
    let unaudited = |target| {
        Machine::claude("Bash").folder("/srv/kiro").folder("kiro").symlink(".kiro", target).report(&[])["unaudited"].clone()
    };
    assert_eq!((unaudited("kiro"), unaudited("/srv/kiro")), (json!(["Kiro"]), json!([])));
}

#[test]
fn hosts_flags_a_version_outside_the_measured_range() {
    let row = |version: &str| {
        let machine = Machine::new()
            .script("/usr/lib/node_modules/@openai/codex/bin/codex.js", "#!/usr/bin/env node\n")
            .json(
                "/usr/lib/node_modules/@openai/codex/package.json",
                &json!({"name": "@openai/codex", "version": version}),
            )
            .symlink("/usr/bin/codex", "../lib/node_modules/@openai/codex/bin/codex.js");
        let host =
            machine.census(&["hosts", "--host", "codex", "--format", "json"]).json()["hosts"][0].clone();
        (
            host["installed"].clone(),
            host["in_measured_range"].clone(),
            machine.report(&[]).finding("version-unmeasured").is_some(),
        )
    };
    assert_eq!(row("0.177.3"), (json!("0.177.3"), json!(true), false));
    assert_eq!(row("0.180.0"), (json!("0.180.0"), json!(false), true));
}
