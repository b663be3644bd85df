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
