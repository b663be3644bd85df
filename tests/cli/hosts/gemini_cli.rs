//! Gemini CLI: chats, trust and policy rules.

use serde_json::json;

use crate::support::live::GUARD;
use crate::support::{DECLARED, HOME, Machine, PROJECT, Run};

const HOST: [&str; 2] = ["--host", "gemini-cli"];
const POLICY: &str = r#"[[rule]]
toolName = "run_shell_command"
commandPrefix = ["git push --force", "rm -rf"]
decision = "deny"
priority = 100
"#;

fn trusted() -> Machine {
    Machine::new().json("~/.gemini/trustedFolders.json", &json!({PROJECT: "TRUST_FOLDER"}))
}

#[test]
fn counts_each_call_once() {
    super::counts::assert_recorded("gemini-cli", &["calls"]);
}

#[test]
fn an_untrusted_folder_turns_off_the_users_own_hook() {
    let hooks =
        json!({"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "/home/dev/guard.sh"}]}]}});
    let machine = trusted()
        .json("~/.gemini/settings.json", &hooks)
        .script("~/guard.sh", "#!/bin/sh\ngrep -q CANARY || exit 0\necho refused >&2\nexit 2\n")
        .write("census.toml", DECLARED);
    let report = machine.report(&HOST);
    assert_eq!((report.status("run_shell_command"), report.problems()), ("COVERED", vec![]));
    let report = machine.remove("~/.gemini/trustedFolders.json").report(&HOST);
    assert_eq!(
        (report.status("run_shell_command"), report.problems()),
        ("UNCOVERED", vec!["folder-untrusted"])
    );
}

#[test]
fn trust_rests_on_an_assumption_only_when_an_ide_may_connect() {
    let assumes_no_ide = |enabled| {
        let machine = trusted().json("~/.gemini/settings.json", &json!({"ide": {"enabled": enabled}}));
        machine.report(&HOST)["hosts"][0]["assumptions"].to_string().contains("No connected IDE")
    };
    assert_eq!((assumes_no_ide(true), assumes_no_ide(false)), (true, false));
}

#[test]
fn a_projects_allow_undoes_the_users_deny() {
    let machine = trusted()
        .write("~/.gemini/policies/team.toml", POLICY)
        .write("census.toml", "[require]\nshell = [\"destructive-command\"]\n");
    let report = machine.report(&HOST);
    assert_eq!((report.status("run_shell_command"), report.problems()), ("COVERED", vec![]));
    let report = machine
        .json(".gemini/settings.json", &json!({"tools": {"allowed": ["run_shell_command"]}}))
        .report(&HOST);
    assert_eq!((report.status("run_shell_command"), report.problems()), ("UNCOVERED", vec!["rule-dead"]));
}

#[test]
fn the_built_in_refusal_of_env_earns_nothing_and_an_ignore_file_does() {
    assert_eq!(trusted().report(&HOST).status("read_file"), "UNCOVERED");
    let report = trusted().write(".geminiignore", ".env\n").report(&HOST);
    assert_eq!((report.status("read_file"), report.status("write_file")), ("COVERED", "UNCOVERED"));
}

fn in_project(matcher: &str) -> Machine {
    let hook = json!({"type": "command", "command": "$GEMINI_PROJECT_DIR/guard.sh"});
    trusted()
        .json(
            ".gemini/settings.json",
            &json!({"hooks": {"BeforeTool": [{"matcher": matcher, "hooks": [hook]}]}}),
        )
        .script("guard.sh", "#!/bin/sh\ngrep -q CANARY || exit 0\necho refused >&2\nexit 2\n")
}

#[test]
fn the_project_variable_is_no_personal_path() {
    let report = in_project("*").report(&["--host", "gemini-cli", "--project-only"]);
    assert_eq!(report.problems(), [""; 0]);
}

#[test]
fn the_advice_for_a_missed_search_names_its_alias() {
    let report = in_project("read_file|glob|list_directory|grep_search").report(&HOST);
    assert_eq!(report.problems(), [""; 0]);
    let fix = report.finding("matcher-misses").unwrap()["fix"].as_str().unwrap();
    assert!(fix.contains("list_directory|grep_search|search_file_content`"), "{fix}");
}

fn with_user_guard() -> Machine {
    let hooks =
        json!({"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "$HOME/guard.sh"}]}]}});
    let machine = Machine::new().json("~/.gemini/settings.json", &hooks).script("~/guard.sh", GUARD);
    machine.write("census.toml", DECLARED)
}

#[test]
fn the_longest_entry_that_covers_the_folder_decides_its_trust() {
    let status = |entries| {
        let machine = with_user_guard().json("~/.gemini/trustedFolders.json", &entries);
        machine.report(&HOST).status("run_shell_command").to_owned()
    };
    assert_eq!(status(json!({"/home": "DO_NOT_TRUST", PROJECT: "TRUST_FOLDER"})), "COVERED");
    assert_eq!(status(json!({"/home": "TRUST_FOLDER", PROJECT: "DO_NOT_TRUST"})), "UNCOVERED");
    assert_eq!(status(json!({"/home/dev/elsewhere": "TRUST_FOLDER"})), "UNCOVERED");
}

#[test]
fn restricted_mode_beats_every_other_source_of_trust() {
    let machine = with_user_guard();
    let status = |restricted| {
        let mut command = machine.command();
        command.env("HOME", machine.path(HOME)).env("PATH", "/usr/bin:/bin");
        command.env("GEMINI_CLI_TRUST_WORKSPACE", "true").env("GEMINI_RESTRICTED_MODE", restricted);
        command.arg("report").arg(machine.path(PROJECT)).args(HOST).args(["--format", "json"]);
        Run::of(&mut command, &machine.root()).report().status("run_shell_command").to_owned()
    };
    assert_eq!([status("false"), status("true")], ["COVERED", "UNCOVERED"]);
}
