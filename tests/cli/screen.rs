//! The first screen stays short, and leads with what matters.

use serde_json::json;

use crate::support::{Machine, claude_settings};

fn with_every_host(machine: Machine) -> Machine {
    let programs = [
        "claude",
        "codex",
        "gemini",
        "copilot",
        "cursor-agent",
        "opencode",
        "pi",
        "openclaw",
        "qwen",
        "cline",
    ];
    programs.iter().fold(machine, |machine, name| machine.script(&format!("/usr/bin/{name}"), "\x7fELF"))
}

#[test]
fn an_unprotected_project_with_every_host_takes_thirty_lines_at_most() {
    let machine = with_every_host(Machine::new());
    let screen = machine.census(&["scan"]).stdout;
    assert!(screen.lines().count() <= 30 && screen.contains("not used in this project"), "{screen}");
    assert!(machine.report(&[]).list("hosts").len() > 5, "JSON keeps every host");
}

#[test]
fn many_faults_take_forty_five_lines_at_most_and_one_cause_is_one_entry() {
    let mut settings = claude_settings("bash", "./gone.sh");
    let groups = settings["hooks"]["PreToolUse"].as_array_mut().unwrap();
    for (matcher, command) in
        [("Edit", "a.sh"), ("Read", "b.sh"), ("Bash", "c.sh"), ("Bash(", "a.sh"), ("Write", "d.sh")]
    {
        groups.push(json!({"matcher": matcher, "hooks": [{"type": "command", "command": format!("./{command}"), "timeout": 9000}]}));
    }
    settings["permissions"] = json!({"deny": ["Write(.env)", "Bash(rm -rf)"]});
    let machine = with_every_host(Machine::claude("Bash")).json(".claude/settings.json", &settings);
    let machine =
        ["a.sh", "b.sh", "c.sh"].iter().fold(machine, |it, name| it.script(name, "#!/bin/sh\ncat\nexit 2\n"));
    let screen = machine.write("d.sh", "#!/bin/sh\nexit 2\n").census(&["scan"]).stdout;
    assert!(screen.lines().count() <= 45, "{screen}");
    assert_eq!(screen.matches("[relative-path]").count(), 1);
    insta::assert_snapshot!(screen);
}

#[test]
fn the_next_step_is_never_the_command_just_run() {
    let live = crate::probe::project("#!/bin/sh\ncat >/dev/null\nkill -9 $$\n");
    assert!(live.scan("claude-code")["next"].as_str().unwrap().contains("`census check"));
    let next = live.run("probe", "claude-code", &["--format", "json"]).json()["next"].to_string();
    assert!(!next.contains("census check") && !next.contains("census probe"), "{next}");
}

#[test]
fn a_route_that_is_handed_over_shows_its_owner_in_the_map() {
    let policy = "[[route]]\ntool = 'Web*'\nstatus = 'target-side'\nowner = 'the proxy team'\n";
    let page = Machine::claude("Bash")
        .write("census.toml", policy)
        .census(&["report", "--format", "markdown"])
        .stdout;
    assert!(page.contains("| `egress` | the proxy team |"), "{page}");
}

#[test]
fn the_next_step_for_an_open_network_is_to_decide_on_the_web() {
    let policy = "[require]\nshell = []\nfile-edit = []\nfile-read = []\n";
    let report = Machine::new().write("census.toml", policy).report(&["--host", "claude-code"]);
    let next = report["next"].as_str().unwrap();
    assert!(next.contains("needs the web") && next.contains("--allow-domain none"), "{next}");
}
