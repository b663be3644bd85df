//! Every finding code has a test. Those that fit no other file are here.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use serde_json::json;

use crate::probe::project;
use crate::support::live::GUARD;
use crate::support::{Case, Machine, PROJECT, Report, checkout, claude_settings};

fn texts_under(folder: &str) -> Vec<String> {
    let files = walkdir::WalkDir::new(checkout().join(folder)).into_iter().map(Result::unwrap);
    let kept = files.filter(|file| file.path().extension().is_some_and(|it| it == "rs" || it == "snap"));
    kept.map(|file| fs::read_to_string(file.path()).unwrap()).collect()
}

#[test]
fn every_code_is_expected_by_a_test_or_a_case() {
    let declared = Regex::new(r#"(?m)^ +[A-Z_]+ = "([a-z-]+)", (Fault|Warning|Note)"#).unwrap();
    let tables = texts_under("src/model/codes").concat();
    let codes: Vec<&str> = declared.captures_iter(&tables).map(|it| it.get(1).unwrap().as_str()).collect();
    assert!(codes.len() > 60);

    let in_cases = Case::all().into_iter().filter_map(|mut case| case.expect.remove("findings")).flatten();
    let tests = texts_under("tests");
    let lines = tests.iter().flat_map(|text| text.lines()).filter(|line| !line.trim().starts_with("//"));
    let words = lines.flat_map(|line| line.split(|letter: char| letter != '-' && !letter.is_alphanumeric()));
    let expected: BTreeSet<String> = words.map(str::to_owned).chain(in_cases).collect();
    let untested: Vec<_> = codes.iter().filter(|code| !expected.contains(**code)).collect();
    assert!(untested.is_empty(), "no test expects {untested:?}");
}

/// The code is reported for `broken`, and not for its healthy twin.
fn assert_tells_apart(code: &str, [broken, healthy]: [&str; 2], report: impl Fn(&str) -> Report) {
    assert!(report(broken).finding(code).is_some(), "{broken} gives no {code}");
    assert_eq!(report(healthy).finding(code), None);
}

#[test]
fn a_path_that_holds_only_from_the_root() {
    assert_tells_apart("root-start-only", ["./guard.sh", "/home/dev/project/guard.sh"], |command| {
        Machine::new()
            .write("~/.codex/config.toml", format!("[projects.\"{PROJECT}\"]\ntrust_level = \"trusted\"\n"))
            .json(".codex/hooks.json", &claude_settings("Bash", command))
            .script("guard.sh", GUARD)
            .report(&["--host", "codex", "--", "--dangerously-bypass-hook-trust"])
    });
}

#[test]
fn a_plugin_that_handles_no_call() {
    assert_tells_apart("handler-absent", ["session_start", "tool_call"], |event| {
        let code = format!("export default function (pi) {{ pi.on('{event}', () => ({{block: true}})) }}");
        Machine::new().write("~/.pi/agent/extensions/guard.js", code).report(&["--host", "pi"])
    });
}

#[test]
fn a_launch_flag_that_census_does_not_know() {
    assert_tells_apart("unknown-launch-flag", ["--brand-new", "--verbose"], |flag| {
        Machine::claude("Bash").report(&["--host", "claude-code", "--", flag])
    });
}

#[test]
fn a_host_that_gives_up_before_the_adapter() {
    assert_tells_apart("adapter-outrun", ["5", "60"], |seconds| {
        let mut settings =
            claude_settings("Bash", "census hook --host claude-code --timeout 10 -- ./guard.sh");
        settings["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = seconds.parse().unwrap();
        let machine = Machine::claude("Bash").json(".claude/settings.json", &settings);
        machine
            .script("guard.sh", GUARD)
            .script("/usr/bin/census", "\x7fELF")
            .report(&["--host", "claude-code"])
    });
}

#[test]
fn a_transcript_in_which_the_hook_failed() {
    assert_tells_apart("failed-open", ["hook_non_blocking_error", "hook_success"], |kind| {
        let attachment = json!({"type": kind, "command": "\"$CLAUDE_PROJECT_DIR\"/.claude/guard.sh"});
        let row = json!({"type": "attachment", "cwd": PROJECT, "attachment": attachment});
        let machine =
            Machine::claude("Bash").write("~/.claude/projects/-home-dev-project/a.jsonl", format!("{row}\n"));
        machine.report(&["--host", "claude-code"])
    });
}

fn probed(guard: &str) -> Report {
    project(guard).run("probe", "claude-code", &["--format", "json"]).report()
}

#[test]
fn a_guard_that_reads_a_variable_in_place_of_the_event() {
    let misreading = GUARD.replace("grep", "echo \"$CLAUDE_TOOL_INPUT\" | grep");
    assert_tells_apart("call-misread", [&misreading, GUARD], probed);
}

#[test]
fn a_guard_that_fails_on_every_call() {
    assert_tells_apart(
        "hook-crashes",
        ["#!/bin/sh\ncat >/dev/null\necho broken >&2\nexit 3\n", GUARD],
        probed,
    );
}
