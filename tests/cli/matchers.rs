//! What a matcher's author is told.

use serde_json::json;

use crate::support::{DECLARED, Machine, claude_settings};

fn told(host: &str, machine: &Machine, matcher: &str) -> String {
    let report = machine.report(&["--host", host, "--project-only"]);
    let findings = report
        .list("findings")
        .iter()
        .filter(|finding| finding["code"].as_str().unwrap().starts_with("matcher-"));
    let text = |finding: &serde_json::Value, field: &str| finding[field].as_str().unwrap().to_owned();
    let lines = findings.map(|one| {
        format!(
            "  {}[{}] {}\n    {}\n",
            text(one, "severity"),
            text(one, "code"),
            text(one, "message"),
            text(one, "fix")
        )
    });
    format!("{matcher}\n{}", lines.collect::<String>())
}

#[test]
fn on_claude_code() {
    let matchers = [
        "Bash",
        "Edit|Write",
        "bash|Monitor",
        "Bassh|Monitor",
        "Bash|Monitor|exec_command",
        "run_shell_command|Monitor",
        "Bash(rm *)",
        "Edit|Write|MultiEdit|NotebookEdit",
        "Read|frobnicate",
        "Frobnicate",
        "^Frob.*$",
        "(?i)read",
        "mcp__",
        "mcp__notes",
        "mcp__notes__save",
        "mcp__Notes__save",
        "mcp__elsewhere__.*",
        "mcp__notes__(?!list).*",
    ];
    let of = |matcher: &&str| {
        let machine =
            Machine::claude(matcher).json(".mcp.json", &json!({"mcpServers": {"notes": {"command": "x"}}}));
        told("claude-code", &machine, matcher)
    };
    insta::assert_snapshot!(matchers.iter().map(of).collect::<String>());
}

#[test]
fn on_codex() {
    let of = |matcher: &&str| {
        told("codex", &Machine::new().json(".codex/hooks.json", &claude_settings(matcher, "guard")), matcher)
    };
    insta::assert_snapshot!(
        ["Bash", "exec_command", "shell", "Edit|Write", "Bash, Edit", "^(?!Edit)"]
            .iter()
            .map(of)
            .collect::<String>()
    );
}

#[test]
fn following_the_fix_adds_no_finding() {
    let codes = |matcher| {
        let report =
            Machine::claude(matcher).write("census.toml", DECLARED).report(&["--host", "claude-code"]);
        report
            .list("findings")
            .iter()
            .map(|finding| finding["code"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(codes("edit|Write"), ["matcher-misspelt", "agent-can-edit", "matcher-misses"]);
    assert_eq!(codes("Edit|Write"), ["agent-can-edit", "matcher-misses"]);
    assert_eq!(codes("Edit|Write|NotebookEdit"), ["agent-can-edit"]);
}
