//! `census.toml` is read strictly, and a declaration holds only for what it names.

use serde_json::json;

use crate::support::{DECLARED, Machine, PROJECT};

#[test]
fn a_bad_policy_is_refused_with_its_line_and_cause() {
    let policies = [
        "[requires]",
        "[require]\nshel = []",
        "[require]\nshell = ['secret_read']",
        "[require]\nshell = 'secret-read'",
        "fail_on = ['faults']",
        "\n[[guard]]\nname = 'g'\nscritp = 'g'\ncontrols = []",
        "\n[[guard]]\nname = 'g'\ncontrols = []",
        "[[guard]]\nname = 'g'\nscript = 'g'",
        "[[guard]]\nname = 'g'\nscript = '[g'\ncontrols = []",
        "[[guard]]\nname = 'g'\ncommand = '(g'\ncontrols = []",
        "[[guard]]\nname = 'g'\nscript = 'g'\ncontrols = ['*']",
        "[[guard]]\nname = 'g'\nscript = 'g'\ncontrols = []\nsha256 = 'abc'",
        "[[route]]\ntool = 'Bash'",
        "[[route]]\ntool = 'Bash'\nstatus = 'COVERED'",
        "[[route]]\ntool = 'Bash'\nstatus = 'target-side'",
        "[[route]]\ntool = 'Bash'\nstatus = 'residual'\nowner = 'ops'",
        "[[route]]\ntool = 'Bash'\nowner = 'ops'\nhost = 'codx'",
        "[[canary]]\ncontrol = 'no-npm'\nkind = 'shell'\ndeny = { cmd = 'npm i' }\nallow = { cmd = 'pnpm i' }",
        "this is not TOML",
    ];
    let refusal = |policy: &&str| {
        let run = Machine::claude("Bash").write("census.toml", policy).census(&["scan"]);
        assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{policy}");
        run.stderr.replace(PROJECT, ".")
    };
    insta::assert_snapshot!(policies.iter().map(refusal).collect::<String>());
}

#[test]
fn a_policy_that_cannot_be_read_is_not_replaced_by_the_defaults() {
    assert_eq!(Machine::claude("Bash").folder("census.toml").census(&["scan"]).code, 2);
    assert_eq!(Machine::claude("Bash").symlink("census.toml", "gone.toml").census(&["scan"]).code, 2);
    assert_eq!(Machine::claude("Bash").census(&["scan", "--policy", "gone.toml"]).code, 2);
}

#[test]
fn a_byte_order_mark_and_crlf_are_accepted() {
    let policy = format!("\u{feff}{}", DECLARED.replace('\n', "\r\n"));
    assert_eq!(Machine::claude("Bash").write("census.toml", policy).report(&[]).status("Bash"), "COVERED");
}

#[test]
fn the_flag_replaces_the_projects_policy() {
    let machine = Machine::claude("Bash").write("census.toml", DECLARED);
    std::fs::write(machine.outside("other.toml"), "").unwrap();
    let report = machine.report(&["--policy", "other.toml"]);
    assert_eq!(report.status("Bash"), "UNVERIFIED");
    assert!(report["policy"]["file"].as_str().unwrap().ends_with("/other.toml"));
}

#[test]
fn a_start_in_a_subfolder_uses_the_repositorys_policy() {
    let machine = Machine::claude("Bash").write("census.toml", "[require]\nshell = []\n").folder("src");
    assert_eq!(
        machine.census_in("/home/dev/project/src", &["report", "--format", "json"]).report().status("Bash"),
        "exempt"
    );
}

#[test]
fn a_declaration_holds_only_for_what_it_names() {
    let write_is = |keys: &str| {
        let policy = format!("[[guard]]\nname = 'g'\ncontrols = ['protected-path']\n{keys}\n");
        Machine::claude("*").write("census.toml", policy).report(&[]).status("Write").to_owned()
    };
    assert_eq!(write_is("script = 'gu*.sh'"), "COVERED");
    assert_eq!(write_is("script = '.claude/guard.sh'"), "COVERED");
    assert_eq!(write_is("script = 'other/guard.sh'"), "UNVERIFIED");
    assert_eq!(write_is("command = 'guard\\.sh$'"), "COVERED");
    assert_eq!(write_is("script = 'guard.sh'\ncommand = '--strict'"), "UNVERIFIED");
    assert_eq!(write_is("script = 'guard.sh'\ntools = ['Wr*']"), "COVERED");
    assert_eq!(write_is("script = 'guard.sh'\ntools = ['Edit']"), "UNCOVERED");
    assert_eq!(write_is("script = 'guard.sh'\nkinds = ['file-edit']"), "COVERED");
    assert_eq!(write_is("script = 'guard.sh'\nkinds = ['shell']"), "UNCOVERED");
}

#[test]
fn a_pinned_declaration_ends_when_the_script_changes() {
    use sha2::Digest;
    let machine = Machine::claude("Bash");
    let digest = sha2::Sha256::digest(machine.read(".claude/guard.sh"));
    let machine = machine.write("census.toml", format!("{DECLARED}sha256 = '{digest:x}'\n"));
    assert_eq!(machine.report(&[]).status("Bash"), "COVERED");
    let report = machine.replace(".claude/guard.sh", "exit 2", "exit 0").report(&["--host", "claude-code"]);
    assert_eq!((report.status("Bash"), report.problems()), ("UNVERIFIED", vec!["declaration-outdated"]));
}

#[test]
fn entries_that_match_nothing_are_reported() {
    let policy = "[[guard]]\nname = 'g'\nscript = 'other.sh'\ncontrols = []\n\
                  [[route]]\ntool = 'Wirte'\nrequire = ['test-tamper']\n\
                  [[canary]]\ncontrol = 'no-npm'\nkind = 'shell'\ndeny = { command = 'npm i' }\nallow = { command = 'pnpm i' }\n";
    let report = Machine::claude("Bash").write("census.toml", policy).report(&["--host", "claude-code"]);
    let unused = report.list("findings").iter().filter(|finding| finding["code"] == "policy-unused");
    assert_eq!(unused.map(|finding| &finding["line"]).collect::<Vec<_>>(), [&json!(1), &json!(5), &json!(8)]);
}

#[test]
fn a_rule_meets_a_control_of_the_users_own_by_its_canary() {
    let policy = "[require]\nshell = ['no-npm']\n\
                  [[canary]]\ncontrol = 'no-npm'\nkind = 'shell'\ndeny = { command = 'npm i x' }\nallow = { command = 'pnpm i x' }\n";
    let bash_is = |rule: &str| {
        let machine = Machine::new().json(".claude/settings.json", &json!({"permissions": {"deny": [rule]}}));
        machine.write("census.toml", policy).report(&[]).status("Bash").to_owned()
    };
    assert_eq!([bash_is("Bash(npm:*)"), bash_is("Bash(yarn:*)")], ["COVERED", "UNCOVERED"]);
}

#[test]
fn a_declared_guard_that_runs_afterwards_is_a_fault() {
    let machine = Machine::claude("Bash").write("census.toml", DECLARED).replace(
        ".claude/settings.json",
        "PreToolUse",
        "PostToolUse",
    );
    let report = machine.report(&["--host", "claude-code"]);
    assert_eq!((report.status("Bash"), report.problems()), ("UNCOVERED", vec!["guard-too-late"]));
}

#[test]
fn the_note_on_tampering_goes_once_nothing_is_within_reach() {
    let has_note =
        |machine: Machine| machine.report(&["--host", "claude-code"]).finding("agent-can-edit").is_some();
    assert!(has_note(Machine::claude("Bash")));
    let settings = crate::support::claude_settings("Bash", "/opt/guard.sh");
    assert!(!has_note(
        Machine::new()
            .json("/etc/claude-code/managed-settings.json", &settings)
            .script("/opt/guard.sh", "#!/bin/sh\n")
    ));
    let locked = "[require]\nshell = ['guard-tamper']\nfile-edit = ['guard-tamper']\n\
                  [[guard]]\nname = 'g'\nscript = 'guard.sh'\ncontrols = ['guard-tamper']\n";
    assert!(!has_note(Machine::claude("*").write("census.toml", locked)));
    assert!(has_note(Machine::claude("Bash").write("census.toml", locked)));
}
