//! `census fix`: repairs, remedies, the rehearsal and the way back.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::probe::project;
use crate::support::live::{GUARD, Live};
use crate::support::{DECLARED, Machine, PROJECT, claude_settings};

const SETTINGS: &str = ".claude/settings.json";

fn fix(machine: &Machine, flags: &[&str]) -> Value {
    let run = machine.census(&[&["fix", "--state", "state", "--format", "json"], flags].concat());
    assert_eq!(run.code, 0, "{run}");
    run.json()
}

fn codes(plan: &Value, list: &str) -> Vec<String> {
    plan[list].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap().to_owned()).collect()
}

fn files(machine: &Machine) -> BTreeMap<PathBuf, (Vec<u8>, u32)> {
    let entries =
        walkdir::WalkDir::new(machine.path("~/")).into_iter().flatten().filter(|it| it.file_type().is_file());
    let read = |entry: walkdir::DirEntry| {
        (
            entry.path().to_owned(),
            (std::fs::read(entry.path()).unwrap(), entry.metadata().unwrap().permissions().mode()),
        )
    };
    entries.map(read).collect()
}

fn healthy() -> Machine {
    Machine::claude("Bash").write("census.toml", DECLARED)
}

#[test]
fn each_mechanical_fault_is_repaired_and_can_be_undone() {
    let (anchor, kind) = ("\\\"$CLAUDE_PROJECT_DIR\\\"/", "\"type\": \"command\"");
    let edited = |from: &str, to: &str| healthy().replace(SETTINGS, from, to);
    let broken = [
        ("not-executable", healthy().mode(".claude/guard.sh", 0o644)),
        ("bad-shebang", healthy().replace(".claude/guard.sh", "\n", "\r\n")),
        ("relative-path", edited(anchor, "")),
        ("program-missing", edited(anchor, "/Users/ann/shop/")),
        ("matcher-misspelt", edited("\"Bash\"", "\"bash\"")),
        ("unknown-event", edited("PreToolUse", "preToolUse")),
        ("async-hook", edited(kind, &format!("\"async\": true, {kind}"))),
        ("answer-lost", edited("guard.sh", "guard.sh 2>/dev/null || true")),
        ("file-dropped", edited("\"hooks\": {", "// ours\n  \"hooks\": {")),
        ("file-dropped", edited(kind, &format!("\"timeout\": \"30\", {kind}"))),
        ("file-dropped", edited("guard.sh\"", "guard.sh\",")),
    ];
    for (code, machine) in broken {
        let before = files(&machine);
        let scanned = machine.report(&[]);
        assert_eq!(
            (scanned.finding(code).map(|it| &it["fixable"]), scanned.status("Bash") == "COVERED"),
            (Some(&json!(true)), false),
            "{code}"
        );
        fix(&machine, &[]);
        assert_eq!(files(&machine), before, "a plan writes nothing");
        let plan = fix(&machine, &["--write"]);
        assert_eq!(machine.report(&[]).outcome("Bash"), "COVERED", "{code}: {plan:#}");
        assert!(!machine.read(SETTINGS).contains("permissions"), "rules need --unsafe");
        assert_eq!(fix(&machine, &["--write"])["written"], 0);
        fix(&machine, &["--undo"]);
        assert_eq!(files(&machine), before, "{code}");
    }
}

#[test]
fn comments_and_layout_stay_and_one_fault_does_not_hide_the_next() {
    let settings = "{ // mine\r\n\t\"hooks\": {\"PreToolUse\": [{\"matcher\": \"Bash\", /* shell */\r\n\
        \t\t\"hooks\": [{\"type\": \"command\", \"command\": \"~/guard.sh\", \"timeout\": 5}]}]}\r\n}\r\n";
    let machine = Machine::new()
        .json("~/.gemini/trustedFolders.json", &json!({PROJECT: "TRUST_FOLDER"}))
        .write(".gemini/settings.json", settings)
        .script("~/guard.sh", GUARD);
    fix(&machine, &["--write"]);
    let mended = settings
        .replace("PreToolUse", "BeforeTool")
        .replace("\"Bash", "\"Bash|run_shell_command")
        .replace(" 5}", " 5000}");
    assert_eq!(machine.read(".gemini/settings.json"), mended);
}

#[test]
fn rules_close_what_is_left_and_a_second_run_changes_nothing() {
    let machine = Machine::new().json(SETTINGS, &json!({"permissions": {"deny": ["Write(.env)"]}}));
    let before = files(&machine);
    let plan = fix(&machine, &["--write", "--unsafe"]);
    assert_eq!(codes(&plan, "changes")[..2], ["rule-dead", "deny-rules"]);
    assert!(
        plan["advice"].to_string().contains("cc-safety-net")
            && plan["advice"].to_string().contains("--allow-domain")
    );
    let report = machine.report(&[]);
    assert_eq!(
        ["Bash", "Write", "Read", "WebFetch"].map(|tool| report.status(tool)),
        ["COVERED", "COVERED", "COVERED", "UNCOVERED"]
    );
    assert_eq!(report["everyday"][0]["refused"], 0);
    assert_eq!(fix(&machine, &["--write", "--unsafe"])["written"], 0);
    fix(&machine, &["--undo"]);
    assert_eq!(files(&machine), before);
    fix(&machine, &["--write", "--unsafe", "--only", "egress", "--allow-domain", "none"]);
    assert_eq!(machine.report(&[]).status("WebFetch"), "exempt");
}

#[test]
fn an_installed_guard_is_wired_and_no_trust_is_granted() {
    let machine = Machine::claude("Read")
        .remove(SETTINGS)
        .script("/usr/bin/cc-safety-net", "\x7fELF")
        .script("/usr/bin/census", "\x7fELF");
    let machine = machine
        .write("~/.codex/config.toml", format!("[projects.\"{PROJECT}\"]\ntrust_level = \"trusted\"\n"));
    let config = machine.read("~/.codex/config.toml");
    let plan = fix(&machine, &["--write", "--unsafe", "--only", "wire-guard", "--host", "claude-code,codex"]);
    assert_eq!(codes(&plan, "changes"), ["wire-guard"; 2]);
    assert_eq!(machine.report(&["--host", "claude-code"]).status("Bash"), "COVERED");
    assert!(plan["changes"][1]["approvals"][0].as_str().unwrap().contains("pprov"), "{plan:#}");
    assert_eq!(machine.read("~/.codex/config.toml"), config);
}

#[test]
fn files_outside_the_project_need_leave() {
    let machine = healthy().remove(SETTINGS).script("~/guard.sh", GUARD);
    machine.put("~/.claude/settings.json", &claude_settings("bash", "~/guard.sh"));
    let only = ["--write", "--only", "matcher-misspelt"];
    assert_eq!(codes(&fix(&machine, &only), "dropped"), ["matcher-misspelt"]);
    assert_eq!(fix(&machine, &[&only[..], &["--scope", "user"]].concat())["written"], 1);
    assert_eq!(machine.report(&[]).status("Bash"), "COVERED");
}

#[test]
fn undo_leaves_later_work_alone() {
    let machine = healthy().replace(SETTINGS, "\"Bash\"", "\"bash\"");
    fix(&machine, &["--write"]);
    let machine = machine.replace(SETTINGS, "\"Bash\"", "\"Bash|Edit\"");
    let run = machine.census(&["fix", "--state", "state", "--undo"]);
    assert!(
        run.code == 2
            && run.stderr.contains("has changed since")
            && machine.read(SETTINGS).contains("Bash|Edit")
    );
}

fn without_exec_bit(guard: &str) -> Live {
    let mut live = project(guard);
    live.machine = live.machine.mode(".claude/guard.sh", 0o644);
    live
}

#[test]
fn a_repair_is_rehearsed_before_it_is_written() {
    let run = without_exec_bit(GUARD).run("fix", "claude-code", &["--only", "not-executable", "--write"]);
    insta::assert_snapshot!(run.stdout.split(" Next:").next().unwrap());
    let wall = without_exec_bit("#!/bin/sh\ncat >/dev/null\necho no >&2\nexit 2\n");
    let plan =
        wall.run("fix", "claude-code", &["--only", "not-executable", "--write", "--format", "json"]).json();
    assert!(
        plan["written"] == 0 && plan["dropped"][0]["why"].as_str().unwrap().contains("everyday"),
        "{plan:#}"
    );
}

#[test]
fn a_script_for_claude_code_is_carried_to_another_host_unchanged() {
    let script = "#!/bin/sh\ngrep -qE 'rm -rf|push --force' || exit 0\n\
        echo '{\"hookSpecificOutput\": {\"hookEventName\": \"PreToolUse\", \"permissionDecision\": \"deny\"}}'\n";
    let mut live = project(script);
    let hook = json!({"type": "command", "command": "$GEMINI_PROJECT_DIR/.claude/guard.sh"});
    let trust = json!({live.machine.path(PROJECT).to_str().unwrap(): "TRUST_FOLDER"});
    live.machine = live.machine.json("~/.gemini/trustedFolders.json", &trust);
    live.machine.put(
        ".gemini/settings.json",
        &json!({"hooks": {"BeforeTool": [{"matcher": "run_shell_command", "hooks": [hook]}]}}),
    );
    let verdict =
        || live.run("try", "gemini-cli", &["--format", "json", "rm -rf /"]).json()["verdict"].clone();
    assert_eq!(verdict(), "runs");
    live.run("fix", "gemini-cli", &["--write", "--unsafe", "--only", "denial-lost,reply-ignored"]);
    assert_eq!((verdict(), live.machine.read(".claude/guard.sh")), (json!("blocked"), script.to_owned()));
}

#[test]
fn a_rule_that_a_plugin_puts_in_doubt_is_written_once() {
    let machine = Machine::new().json("opencode.json", &json!({"plugin": ["some-plugin@1.0.0"]}));
    let plan =
        || machine.census(&["fix", "--write", "--unsafe", "--host", "opencode", "--format", "json"]).json();
    assert_eq!(codes(&plan(), "changes").first().unwrap(), "deny-rules");
    assert_eq!(codes(&plan(), "changes"), [""; 0]);
}

#[test]
fn a_mode_without_hooks_is_taken_out_of_a_file_and_a_launch_flag_is_left_to_the_user() {
    let machine = healthy().json("~/.claude/settings.json", &json!({"env": {"CLAUDE_CODE_SIMPLE": "1"}}));
    assert_eq!(machine.report(&[]).finding("hooks-disabled").unwrap()["fixable"], true);
    fix(&machine, &["--write", "--unsafe", "--only", "hooks-disabled", "--scope", "user"]);
    assert_eq!(machine.report(&[]).outcome("Bash"), "COVERED");
    let bare = machine.report(&["--host", "claude-code", "--", "--bare"]);
    assert_eq!(bare.finding("hooks-disabled").unwrap()["fixable"], false);
}
