//! Statuses, gates and exit codes.

use std::process::Stdio;

use serde_json::json;

use crate::support::{DECLARED, HOME, Machine, PROJECT, Run, claude_settings};

fn guarded() -> Machine {
    Machine::claude("*").write("census.toml", DECLARED)
}

#[test]
fn a_healthy_set_up_has_no_problem_and_no_gap() {
    insta::assert_snapshot!(guarded().census(&[
        "scan",
        "--host",
        "claude-code",
        "--fail-on",
        "fault,unverified"
    ]));
}

#[test]
fn an_unknown_hook_is_unverified_and_a_logger_is_not() {
    assert_eq!(Machine::claude("Bash").report(&[]).status("Bash"), "UNVERIFIED");
    let logger = "[[guard]]\nname = 'log'\nscript = 'guard.sh'\ncontrols = []\n";
    assert_eq!(Machine::claude("Bash").write("census.toml", logger).report(&[]).status("Bash"), "UNCOVERED");
}

#[test]
fn a_route_that_needs_a_second_control_stays_uncovered() {
    let second = "[[route]]\ntool = 'Write'\nrequire = ['test-tamper']\n";
    let report = Machine::claude("*").write("census.toml", [DECLARED, second].concat()).report(&[]);
    assert_eq!(report.status("Write"), "UNCOVERED");
    assert_eq!(report.route("Write")["required"], json!(["protected-path", "test-tamper"]));
    assert_eq!(report.route("Write")["missing"], json!(["test-tamper"]));
    assert_eq!(report.status("Edit"), "COVERED");
}

#[test]
fn the_policy_hands_routes_to_their_owners() {
    let policy = "[[route]]\ntool = 'mcp__github__*'\nstatus = 'target-side'\nowner = 'platform-team'\n\
                  [[route]]\ntool = 'computer'\nstatus = 'residual'\nowner = 'it'\nprocedure = 'Watch the screen.'\n";
    let servers = json!({"mcpServers": {"github": {"command": "x"}, "notes": {"command": "x"}}});
    let report = Machine::claude("Bash").json(".mcp.json", &servers).write("census.toml", policy).report(&[]);
    let summary = |tool| ["status", "owner", "procedure"].map(|field| report.route(tool)[field].clone());
    assert_eq!(summary("mcp__github__*"), [json!("target-side"), json!("platform-team"), json!(null)]);
    assert_eq!(summary("computer"), [json!("residual"), json!("it"), json!("Watch the screen.")]);
    assert_eq!(summary("mcp__notes__*"), [json!("UNCOVERED"), json!(null), json!(null)]);
}

#[test]
fn handing_over_one_tool_leaves_its_server_open() {
    let policy = "[[route]]\ntool = 'mcp__notes__get*'\nstatus = 'target-side'\nowner = 'notes-team'\n";
    let machine =
        Machine::claude("Bash").json(".mcp.json", &json!({"mcpServers": {"notes": {"command": "x"}}}));
    assert_eq!(machine.write("census.toml", policy).report(&[]).status("mcp__notes__*"), "UNCOVERED");
}

#[test]
fn a_server_takes_on_what_some_of_its_tools_need() {
    let policy = "[[route]]\ntool = 'mcp__notes__delete*'\nrequire = ['test-tamper']\n";
    let servers = json!({"mcpServers": {"notes": {"command": "x"}, "wiki": {"command": "x"}}});
    let report =
        guarded().json(".mcp.json", &servers).write("census.toml", [DECLARED, policy].concat()).report(&[]);
    assert_eq!((report.status("mcp__notes__*"), report.status("mcp__wiki__*")), ("UNCOVERED", "COVERED"));
}

#[test]
fn deny_rules_add_up_canary_by_canary() {
    let control = |deny: &[&str]| {
        let machine = Machine::new().json(".claude/settings.json", &json!({"permissions": {"deny": deny}}));
        let control = machine.report(&[]).route("Bash")["controls"][0].clone();
        (control["met"].clone(), control["basis"].clone())
    };
    assert_eq!(control(&["Bash(rm -rf:*)"]), (json!(false), json!("rule")));
    assert_eq!(control(&["Bash(rm -rf:*)", "Bash(git push --force:*)"]), (json!(true), json!("rule")));
}

#[test]
fn each_gate_fails_on_its_own_cause_in_every_format() {
    let exits = |machine: Machine| {
        ["fault", "uncovered", "unverified"].map(|gate| {
            let run = |format| {
                machine.census(&["scan", "--host", "claude-code", "--fail-on", gate, "--format", format]).code
            };
            assert_eq!([run("json"), run("markdown")], [run("text"); 2]);
            run("text")
        })
    };
    assert_eq!(exits(guarded()), [0, 0, 0]);
    assert_eq!(exits(Machine::claude("*")), [0, 0, 1]);
    assert_eq!(exits(Machine::claude("Bash")), [0, 1, 1]);
    assert_eq!(exits(guarded().remove(".claude/guard.sh")), [1, 1, 1]);
}

#[test]
fn the_flag_replaces_the_policys_gate() {
    let machine = Machine::claude("Bash").write("census.toml", "fail_on = 'uncovered'\n");
    assert_eq!(machine.census(&["scan"]).code, 1);
    assert_eq!(machine.census(&["scan", "--fail-on", "fault"]).code, 0);
}

#[test]
fn no_host_is_said_plainly_and_fails_any_gate() {
    assert_eq!(Machine::new().census(&["scan"]).code, 0);
    insta::assert_snapshot!(Machine::new().census(&["scan", "--fail-on", "fault"]));
}

#[test]
fn a_missing_project_is_exit_2() {
    insta::assert_snapshot!(guarded().census_in("/home/dev/elsewhere", &["scan"]), @r"
    exit 2
    --- stderr
    census: the project /home/dev/elsewhere under root does not exist, or cannot be reached
    ");
}

#[test]
fn launch_flags_need_one_host() {
    assert_eq!(guarded().census(&["scan", "--", "--bare"]).code, 2);
    assert_eq!(guarded().report(&["--host", "claude-code", "--", "--bare"]).status("Bash"), "UNCOVERED");
}

#[test]
fn project_only_reads_the_repository_alone_and_marks_its_rows() {
    let machine = Machine::new()
        .json(".codex/hooks.json", &claude_settings("Bash", "guard.bin"))
        .write("~/.codex/config.toml", "[features]\nhooks = false\n")
        .write("census.toml", DECLARED);
    let (whole, assumed) = (machine.report(&[]), machine.report(&["--project-only"]));
    assert_eq!(
        (whole.status("exec_command"), &whole.route("exec_command")["assumed"]),
        ("UNCOVERED", &json!(false))
    );
    assert_eq!(
        (assumed.status("exec_command"), &assumed.route("exec_command")["assumed"]),
        ("COVERED", &json!(true))
    );
    assert!(assumed.list("inputs").iter().all(|input| input["file"].as_str().unwrap().starts_with(PROJECT)));
}

#[test]
fn a_run_in_ci_is_told_of_project_only() {
    let machine = guarded();
    let stderr = |flags: &[&str]| {
        Run::of(
            machine.command().env("CI", "true").arg("report").arg(machine.path(PROJECT)).args(flags),
            &machine.root(),
        )
        .stderr
    };
    assert!(stderr(&[]).contains("--project-only"));
    assert_eq!(stderr(&["--project-only"]), "");
}

#[test]
fn output_is_the_same_for_the_same_input() {
    let machine = guarded().json(".codex/hooks.json", &claude_settings("bash", "gone"));
    let [first, second] = [(); 2].map(|()| {
        let mut report = machine.report(&[]).0;
        report["time"].take();
        report.to_string()
    });
    assert_eq!(first, second);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let machine = guarded();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = machine
        .command()
        .args(["report", PROJECT, "--root", "root", "--home", HOME])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

#[test]
fn the_screen_fits_100_columns_whatever_the_names() {
    let long = "x".repeat(150);
    let machine = Machine::claude(&format!("bash|{long}"))
        .json(".mcp.json", &json!({"mcpServers": {&long: {"command": "x"}}}));
    let hosts = machine.plain(&["hosts", "--format", "json"]).json();
    let ids: Vec<&str> =
        hosts["hosts"].as_array().unwrap().iter().map(|host| host["id"].as_str().unwrap()).collect();
    for args in [
        &["scan", "--host", &ids.join(",")][..],
        &["report"],
        &["explain", "--tool", "Bash"],
        &["onboard"],
        &["hosts"],
    ] {
        let run = machine.census(args);
        assert_eq!(run.code, 0, "{run}");
        assert_eq!(run.stdout.lines().find(|line| line.chars().count() > 100), None);
    }
}
