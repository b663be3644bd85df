//! Cursor: what its cases cannot hold, such as transcripts and the IDE's database.

use serde_json::{Value, json};

use crate::support::{DECLARED, Machine, PROJECT, Run};

const HOST: [&str; 2] = ["--host", "cursor"];
const STATE: &str = "~/.config/Cursor/User/globalStorage/state.vscdb";

fn importing(matcher: &str) -> Machine {
    Machine::claude(matcher)
        .json("~/.cursor/projects/home-dev-project/.workspace-trusted", &json!({"workspacePath": PROJECT}))
        .write("census.toml", DECLARED)
}

fn line(calls: &[(&str, Value)]) -> String {
    let blocks: Vec<Value> =
        calls.iter().map(|(name, input)| json!({"type": "tool_use", "name": name, "input": input})).collect();
    format!("{}\n", json!({"role": "assistant", "message": {"content": blocks}}))
}

#[test]
fn counts_calls_in_and_below_the_project() {
    let shell = line(&[("Shell", json!({}))]);
    let mcp = line(&[
        ("CallMcpTool", json!({"server": "user-notes", "toolName": "write"})),
        ("CallDynamicTool", json!({"namespace": "notes", "toolName": "write"})),
    ]);
    let file = |slug: &str, name: &str| format!("~/.cursor/projects/{slug}/agent-transcripts/a/{name}.jsonl");
    let machine = Machine::new()
        .folder("my-app")
        .write(
            &file("home-dev-project", "a"),
            format!("{shell}{mcp}{{\"type\":\"turn_ended\"}}\n{}", &shell[..70]),
        )
        .write(&file("home-dev-project", "subagents/b"), line(&[("StrReplace", json!({}))]))
        .write(&file("home-dev-project-my-app", "a"), &shell)
        .write(&file("home-dev-project-sibling", "a"), &shell);
    let expected = [("Shell", 2), ("StrReplace", 1), ("mcp__notes__write", 2)]
        .map(|(tool, calls)| (tool.to_owned(), calls));
    assert_eq!(super::counts::calls(&machine, "cursor"), expected.into());
    assert_eq!(machine.report(&HOST)["hosts"][0]["skipped_lines"], 1);
}

#[test]
fn the_ides_import_switch_is_read_without_writing() {
    for (value, status) in [("true", "COVERED"), ("false", "UNVERIFIED")] {
        let machine = importing("Bash").write(STATE, "");
        let database = rusqlite::Connection::open(machine.path(STATE)).unwrap();
        database
            .execute_batch("PRAGMA journal_mode = wal; CREATE TABLE ItemTable (key TEXT, value BLOB)")
            .unwrap();
        database
            .execute("INSERT INTO ItemTable VALUES ('cursor/thirdPartyExtensibilityEnabled', ?1)", [value])
            .unwrap();
        drop(database);
        assert_eq!(machine.report(&HOST).status("Shell"), status);
        assert_eq!(machine.path(STATE).parent().unwrap().read_dir().unwrap().count(), 1);
    }
    assert_eq!(importing("Bash").write(STATE, "no database").report(&HOST).status("Shell"), "UNVERIFIED");
}

#[test]
fn a_healthy_import_has_no_problem() {
    for matcher in
        ["Bash|Edit|Write|MultiEdit|Glob", "mcp__github__push_files", "Bash|mcp__github__push_files"]
    {
        assert_eq!(importing(matcher).report(&HOST).problems(), [""; 0], "{matcher}");
    }
    assert_eq!(importing("mcp__.*").report(&HOST).problems(), ["matcher-dead"]);
}

#[test]
fn an_imported_guard_that_tests_for_bash_is_in_doubt() {
    let guard = "#!/bin/sh\n[ \"$(jq -r .tool_name)\" = \"Bash\" ] || exit 0\necho refused >&2\nexit 2\n";
    let report = importing("Bash").script(".claude/guard.sh", guard).report(&HOST);
    assert_eq!((report.status("Shell"), report.problems()), ("UNVERIFIED", vec!["wrong-input"]));
}

#[test]
fn says_that_it_rests_on_documentation_and_reads_the_clis_version() {
    let program = "/home/dev/.local/share/cursor-agent/versions/2026.09.23-abc/cursor-agent";
    let report =
        Machine::new().script(program, "\x7fELF").symlink("~/.local/bin/cursor-agent", program).report(&HOST);
    assert_eq!(report["hosts"][0]["provenance"], "documented");
    assert_eq!(report["hosts"][0]["version"], "2026.09.23-abc");
}

#[test]
fn cursor_data_dir_moves_the_trust_markers() {
    let machine = Machine::claude("Bash");
    let project = machine.path(PROJECT).canonicalize().unwrap();
    let slug = project.to_str().unwrap()[1..].replace('/', "-");
    let machine = machine
        .json(&format!("/data/projects/{slug}/.workspace-trusted"), &json!({"workspacePath": project}));
    for (folder, live) in [("/data", "yes"), ("/elsewhere", "unknown")] {
        let mut command = machine.command();
        command
            .env("CURSOR_DATA_DIR", machine.path(folder))
            .args(["report", "--format", "json"])
            .args(HOST)
            .arg(&project);
        assert_eq!(Run::of(&mut command, &project).report()["hooks"][0]["live"]["value"], live);
    }
}
