//! Copilot CLI: sessions, Claude Code's settings and deny flags.

use serde_json::json;

use crate::support::live::GUARD;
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

fn with_user_hook(event: &str, guard: &str, cwd: &str) -> Machine {
    let hooks = json!({"version": 1, "hooks": {event: [{"type": "command", "bash": "/home/dev/guard.sh", "cwd": cwd}]}});
    let machine = Machine::new().json("~/.copilot/hooks/guard.json", &hooks).script("~/guard.sh", guard);
    machine.write("census.toml", DECLARED)
}

fn user_hook(event: &str, guard: &str, cwd: &str) -> String {
    with_user_hook(event, guard, cwd).report(&HOST).outcome("bash")
}

#[test]
fn a_hook_cannot_start_in_a_folder_that_is_not_there() {
    let outcome = |cwd| user_hook("preToolUse", GUARD, cwd);
    assert_eq!([outcome("/home"), outcome("/nowhere")], ["COVERED", "UNCOVERED program-missing"]);
}

#[test]
fn a_script_that_refuses_only_in_claude_codes_json_needs_claude_codes_event_name() {
    let nested = "#!/bin/sh\necho '{\"hookSpecificOutput\": {\"permissionDecision\": \"deny\"}}'\n";
    let both = nested.replace("{\"hook", "{\"permissionDecision\": \"deny\", \"hook");
    assert_eq!(user_hook("preToolUse", nested, "."), "UNVERIFIED reply-ignored");
    assert_eq!([user_hook("PreToolUse", nested, "."), user_hook("preToolUse", &both, ".")], ["COVERED"; 2]);
}

#[test]
fn the_administrators_lock_stops_a_users_hook() {
    let is_covered = |lock| {
        let settings = json!({"allowManagedHooksOnly": lock});
        let machine = with_user_hook("preToolUse", GUARD, ".")
            .json("/etc/github-copilot/managed-settings.json", &settings);
        machine.report(&HOST).status("bash") == "COVERED"
    };
    assert_eq!([is_covered(false), is_covered(true)], [true, false]);
}

#[test]
fn the_users_own_switch_is_warned_of_where_it_leaves_a_hook_on() {
    let warns = |machine: Machine| {
        let report =
            machine.json("~/.copilot/settings.json", &json!({"disableAllHooks": true})).report(&HOST);
        report.finding("field-ignored").is_some()
    };
    assert!(warns(with_user_hook("preToolUse", GUARD, ".")));
    assert!(!warns(Machine::claude("Bash")), "its only hook is in an untrusted folder");
}

#[test]
fn an_unexplained_digest_casts_doubt_only_on_a_hook_whose_own_is_not_known() {
    let with_digest = |machine: Machine| {
        let report = machine
            .json("~/.copilot/settings.json", &json!({"disabledHooks": ["0".repeat(64)]}))
            .report(&HOST);
        report.outcome("bash")
    };
    assert_eq!(with_digest(with_user_hook("preToolUse", GUARD, ".")), "COVERED");
    let http =
        json!({"version": 1, "hooks": {"preToolUse": [{"type": "http", "url": "https://guard.example/"}]}});
    assert!(
        with_digest(Machine::new().json("~/.copilot/hooks/guard.json", &http)).contains("behaviour-unknown")
    );
}
