//! `census explain`.

use serde_json::json;

use crate::support::{Machine, claude_settings};

#[test]
fn a_route_shows_its_controls_hooks_and_rules() {
    let policy = "[[guard]]\nname = 'no-wreck'\nscript = 'guard.sh'\ncontrols = ['destructive-command']\n";
    let machine = Machine::claude("Bash|Monitor")
        .write("census.toml", policy)
        .json("~/.claude/settings.json", &claude_settings("bash", "~/other.sh"))
        .json(".claude/settings.local.json", &json!({"permissions": {"deny": ["Read(./.env)"]}}))
        .script("~/other.sh", "#!/bin/sh\n");
    insta::assert_snapshot!(machine.census(&["explain", "--host", "claude-code", "--tool", "Bash"]));
}

#[test]
fn a_route_is_found_by_any_of_its_names() {
    let machine =
        Machine::claude("Bash").json(".mcp.json", &json!({"mcpServers": {"notes": {"command": "x"}}}));
    let found = |host, name| {
        machine.census(&["explain", "--host", host, "--tool", name, "--format", "json"]).json()["routes"][0]["tool"].clone()
    };
    assert_eq!(found("codex", "Bash"), "exec_command");
    assert_eq!(found("claude-code", "notes"), "mcp__notes__*");
    assert_eq!(found("claude-code", "mcp__notes__save"), "mcp__notes__*");
}

#[test]
fn a_code_needs_no_project() {
    insta::assert_snapshot!(Machine::new().plain(&["explain", "--code", "hook-unapproved"]));
}

#[test]
fn a_slip_gets_a_suggestion() {
    let machine = Machine::claude("Bash");
    let (tool, code) = (
        machine.census(&["explain", "--tool", "Wirte"]),
        machine.plain(&["explain", "--code", "async_hook"]),
    );
    assert_eq!(
        (tool.code, tool.stderr.as_str()),
        (2, "census: no route is named `Wirte`. Did you mean `Write`?\n")
    );
    assert_eq!(
        (code.code, code.stderr.as_str()),
        (2, "census: there is no finding code `async_hook`. Did you mean `async-hook`?\n")
    );
}
