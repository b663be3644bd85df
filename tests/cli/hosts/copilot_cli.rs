//! Copilot CLI: sessions, Claude Code's settings and deny flags.

use serde_json::json;

use crate::support::{DECLARED, Machine, PROJECT};

const HOST: [&str; 2] = ["--host", "copilot-cli"];

#[test]
fn counts_denied_and_subagent_calls() {
    super::counts::assert_recorded("copilot-cli", &["calls"]);
}

#[test]
fn an_empty_matcher_holds_in_claude_code_and_drops_the_file_here() {
    let with = |matcher| {
        Machine::claude(matcher)
            .json("~/.copilot/config.json", &json!({"trustedFolders": [PROJECT]}))
            .write("census.toml", DECLARED)
    };
    let report = with("*").report(&HOST);
    assert_eq!((report.status("bash"), report.problems()), ("COVERED", vec![]));
    let report = with("").report(&HOST);
    assert_eq!((report.status("bash"), report.problems()), ("UNCOVERED", vec!["file-dropped"]));
    assert_eq!(with("").report(&["--host", "claude-code"]).status("Bash"), "COVERED");
}

#[test]
fn deny_rules_hold_as_flags_and_not_in_settings() {
    let machine = Machine::new().write("census.toml", "[require]\nshell = [\"destructive-command\"]\n");
    let flags = ["--host", "copilot-cli", "--", "--deny-tool=shell(git push)", "--deny-tool=shell(rm)"];
    assert_eq!(machine.report(&flags).status("bash"), "COVERED");
    let settings = json!({"permissions": {"deny": ["shell(git push)", "shell(rm)"]}});
    let report = machine.json("~/.copilot/settings.json", &settings).report(&HOST);
    assert_eq!((report.status("bash"), report.problems()), ("UNCOVERED", vec!["rule-dead"]));
}

fn user_hook(event: &str, guard: &str, cwd: &str) -> String {
    let hooks = json!({"version": 1, "hooks": {event: [{"type": "command", "bash": "/home/dev/guard.sh", "cwd": cwd}]}});
    let machine = Machine::new().json("~/.copilot/hooks/guard.json", &hooks).script("~/guard.sh", guard);
    machine.write("census.toml", DECLARED).report(&HOST).outcome("bash")
}

#[test]
fn a_hook_cannot_start_in_a_folder_that_is_not_there() {
    let outcome = |cwd| user_hook("preToolUse", crate::support::live::GUARD, cwd);
    assert_eq!([outcome("/home"), outcome("/nowhere")], ["COVERED", "UNCOVERED program-missing"]);
}

#[test]
fn a_script_that_refuses_only_in_claude_codes_json_needs_claude_codes_event_name() {
    let nested = "#!/bin/sh\necho '{\"hookSpecificOutput\": {\"permissionDecision\": \"deny\"}}'\n";
    let both = nested.replace("{\"hook", "{\"permissionDecision\": \"deny\", \"hook");
    assert_eq!(user_hook("preToolUse", nested, "."), "UNVERIFIED reply-ignored");
    assert_eq!([user_hook("PreToolUse", nested, "."), user_hook("preToolUse", &both, ".")], ["COVERED"; 2]);
}
