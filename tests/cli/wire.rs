//! `census wire`: one plan, written into each host's config.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::live::GUARD;
use crate::support::{Machine, Run};

pub const PLAN: &str = "[[guard]]\nname = \"mine\"\nrun = [\"./guard.sh\"]\n";
const ALL: &str = "claude-code,codex,gemini-cli,copilot-cli,cursor,opencode,pi,openclaw";
const GEMINI: &str = "{\n  // mine\n  \"theme\": \"dark\"\n}\n";

fn planned() -> Machine {
    let machine = Machine::claude("Read").script("guard.sh", GUARD).script("/usr/bin/census", "\x7fELF");
    machine.write("census.toml", PLAN).write(".gemini/settings.json", GEMINI)
}

fn wire(machine: &Machine, hosts: &str, flags: &[&str]) -> Run {
    machine.census(&[&["wire", "--host", hosts], flags].concat())
}

fn files(machine: &Machine) -> BTreeMap<PathBuf, String> {
    let entries =
        walkdir::WalkDir::new(machine.root()).into_iter().flatten().filter(|it| it.file_type().is_file());
    entries.map(|it| (it.path().to_owned(), std::fs::read_to_string(it.path()).unwrap())).collect()
}

#[test]
fn without_write_it_shows_the_diff_and_what_is_left_to_do() {
    let machine = planned();
    let before = files(&machine);
    insta::assert_snapshot!(wire(&machine, "claude-code,codex,gemini-cli,copilot-cli,cursor", &[]));
    assert_eq!(files(&machine), before);
}

#[test]
fn writing_twice_changes_nothing_and_removing_restores_every_byte() {
    let machine = planned();
    let before = files(&machine);
    assert_eq!(wire(&machine, ALL, &["--write"]).code, 0);
    let wired = files(&machine);
    assert!(wired.len() > before.len() + 5 && machine.read(".gemini/settings.json").contains("// mine"));
    wire(&machine, ALL, &["--write"]);
    assert_eq!(files(&machine), wired);
    wire(&machine, ALL, &["--write", "--remove"]);
    assert_eq!(files(&machine), before);
}

#[test]
fn a_file_that_cannot_be_parsed_stops_every_write() {
    let machine = planned().write(".codex/hooks.json", "{");
    let before = files(&machine);
    let run = wire(&machine, ALL, &["--write"]);
    assert!(run.code == 2 && run.stderr.contains(".codex/hooks.json"), "{run}");
    assert_eq!(files(&machine), before);
}

#[test]
fn other_codex_hooks_keep_their_positions() {
    let theirs = |name| json!({"matcher": "Bash", "hooks": [{"type": "command", "command": name}]});
    let machine = planned().json(".codex/hooks.json", &json!({"hooks": {"PreToolUse": [theirs("first")]}}));
    let read = || serde_json::from_str::<Value>(&machine.read(".codex/hooks.json")).unwrap();
    wire(&machine, "codex", &["--write"]);
    let mut hooks = read();
    hooks["hooks"]["PreToolUse"].as_array_mut().unwrap().push(theirs("last"));
    machine.put(".codex/hooks.json", &hooks);
    wire(&machine, "codex", &["--write", "--remove"]);
    let groups = &read()["hooks"]["PreToolUse"];
    assert_eq!(
        [&groups[0], &groups[1]["hooks"], &groups[2]],
        [&theirs("first"), &json!([]), &theirs("last")]
    );
}

#[test]
fn a_wired_guard_earns_only_what_the_guard_behind_it_does() {
    let machine = planned();
    wire(&machine, ALL, &["--write"]);
    let shell = |machine: &Machine| machine.report(&["--host", "claude-code"]).outcome("Bash");
    assert_eq!(shell(&machine), "UNVERIFIED");
    assert_eq!(machine.report(&["--host", "codex"]).status("exec_command"), "UNCOVERED", "it granted trust");
    let controls = "controls = [\"destructive-command\", \"protected-path\", \"secret-read\"]\n";
    let machine = machine.write("census.toml", format!("{PLAN}{controls}"));
    assert_eq!(shell(&machine), "COVERED");
    assert_eq!(shell(&machine.remove("guard.sh")), "UNCOVERED program-missing");
}

#[test]
fn config_that_leaves_the_plan_is_reported() {
    let machine = planned();
    let drifts = |machine: &Machine| machine.report(&["--host", ALL]).finding("wiring-drift").is_some();
    assert!(drifts(&machine));
    wire(&machine, ALL, &["--write"]);
    assert!(!drifts(&machine));
    assert!(drifts(&machine.replace(".gemini/settings.json", "./guard.sh", "./other.sh")));
}
