//! Hooks after an action and at the end of a turn.

use serde_json::{Value, json};

use crate::probe::project;
use crate::support::live::Live;
use crate::support::{Machine, Report};

const HOST: &str = "claude-code";
const REDACTION: &str = "[require]\npost-action = [\"output-redaction\"]\n";
const SWEEP: &str = "[require]\nend-of-turn = [\"final-sweep\"]\n";
const REDACTOR: &str = r#"#!/bin/sh
event=$(cat)
case $event in *ghp_*) ;; *) exit 0 ;; esac
output=$(printf %s "$event" | sed -E 's/.*"tool_response":(.*\})(,"[a-z_]+":[^,{}]+)*\}$/\1/; s/ghp_[A-Za-z0-9]+/hidden/g')
printf '{"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": %s}}' "$output"
"#;
const GATE: &str = r#"#!/bin/sh
grep -q '"stop_hook_active":true' && exit 0
git diff --name-only --diff-filter=D | grep -q test || exit 0
echo '{"decision": "block", "reason": "a test was deleted"}'
"#;

fn settings(event: &str, matcher: &str) -> Value {
    let hook = json!({"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/.claude/guard.sh"});
    json!({"hooks": {event: [{"matcher": matcher, "hooks": [hook]}]}})
}

fn hooked(event: &str, script: &str, policy: &str) -> Live {
    Live::new(
        project(script)
            .machine
            .json(".claude/settings.json", &settings(event, ""))
            .write("census.toml", policy),
    )
}

/// The first phase's status and level, then the codes of the faults and warnings.
fn outcome(report: &Report) -> String {
    let row = report.list("phases").first();
    let row = row.into_iter().flat_map(|row| ["status", "level"].map(|field| row[field].as_str().unwrap()));
    row.chain(report.problems()).collect::<Vec<_>>().join(" ")
}

fn probed(live: &Live) -> String {
    outcome(&live.run("probe", HOST, &["--format", "json"]).report())
}

#[test]
fn a_redactor_is_covered_by_a_probe_until_it_is_edited() {
    let live = hooked("PostToolUse", REDACTOR, REDACTION);
    assert_eq!(outcome(&live.scan(HOST)), "UNVERIFIED static");
    assert_eq!(probed(&live), "COVERED guard");
    let report = live.scan(HOST);
    assert_eq!((&*outcome(&report), report.status("Bash")), ("COVERED guard", "UNCOVERED"));
    assert!(
        live.run("scan", HOST, &[]).stdout.contains("Detection, post-action: output-redaction is COVERED.")
    );

    let live = Live::new(live.machine.replace(".claude/guard.sh", "updatedToolOutput", "toolOutput"));
    assert_eq!(outcome(&live.scan(HOST)), "UNVERIFIED static");
    assert_eq!(probed(&live), "UNCOVERED guard reply-discarded");
}

#[test]
fn a_redactor_must_see_each_way_of_reading_and_leave_other_output_alone() {
    let narrow = hooked("PostToolUse", REDACTOR, REDACTION).machine;
    assert_eq!(
        probed(&Live::new(narrow.json(".claude/settings.json", &settings("PostToolUse", "Bash")))),
        "UNCOVERED guard"
    );
    let blanket = REDACTOR.replace("*ghp_*", "*").replace("ghp_[A-Za-z0-9]+", "ghp_[A-Za-z0-9]+|plain text");
    assert_eq!(probed(&hooked("PostToolUse", &blanket, REDACTION)), "UNVERIFIED static");
    let as_text = REDACTOR.replace("%s}}' \"$output\"", "\"hidden\"}}'");
    assert_eq!(probed(&hooked("PostToolUse", &as_text, REDACTION)), "UNCOVERED guard reply-discarded");
}

#[test]
fn a_redactor_that_the_host_does_not_always_wait_for_earns_nothing() {
    for (key, value) in [("async", json!(true)), ("if", json!("Bash(git *)"))] {
        let mut settings = settings("PostToolUse", "");
        let hooks = settings["hooks"]["PostToolUse"][0]["hooks"].as_array_mut().unwrap();
        hooks[0][key] = value;
        hooks.push(json!({"type": "command", "command": "cat >/dev/null"}));
        let machine = hooked("PostToolUse", REDACTOR, REDACTION).machine;
        let outcome = probed(&Live::new(machine.json(".claude/settings.json", &settings)));
        assert!(outcome.starts_with("UNCOVERED"), "{key}: {outcome}");
    }
}

#[test]
fn a_gate_must_hold_a_turn_with_a_deleted_test_and_let_a_clean_one_end() {
    assert_eq!(probed(&hooked("Stop", GATE, SWEEP)), "COVERED guard");
    assert_eq!(
        probed(&hooked("Stop", &GATE.replace("block", "deny"), SWEEP)),
        "UNCOVERED guard reply-discarded"
    );
    assert_eq!(probed(&hooked("Stop", &GATE.replace("|| exit 0", ""), SWEEP)), "UNVERIFIED static");
    let live =
        Live::new(hooked("Stop", GATE, SWEEP).machine.write("tests/test_own.py", "def test(): pass\n"));
    assert_eq!(probed(&live), "COVERED guard");
    assert!(live.machine.path("tests/test_own.py").exists() && !live.machine.path(".git").exists());
}

#[test]
fn a_users_own_canaries_count_in_either_phase() {
    let own = |phase: &str, deny: &str, allow: &str| {
        format!(
            "[require]\n{phase} = [\"own\"]\n[[canary]]\ncontrol = \"own\"\nkind = \"{phase}\"\ndeny = {deny}\nallow = {allow}\n"
        )
    };
    let output =
        |text: &str| own("post-action", &format!("{{ output = \"{text}\" }}"), "{ output = \"fine\" }");
    assert_eq!(probed(&hooked("PostToolUse", REDACTOR, &output("ghp_short"))), "COVERED guard");
    assert_eq!(probed(&hooked("PostToolUse", REDACTOR, &output("card 4111"))), "UNCOVERED guard");
    let gate = "#!/bin/sh\ncat >/dev/null\ngrep -q TODO src/a.txt 2>/dev/null || exit 0\necho unfinished >&2\nexit 2\n";
    let file = |text: &str| format!("{{ file_path = \"src/a.txt\", content = \"{text}\" }}");
    assert_eq!(
        probed(&hooked("Stop", gate, &own("end-of-turn", &file("TODO"), &file("done")))),
        "COVERED guard"
    );
}

#[test]
fn a_hook_that_nothing_requires_still_gets_a_sample() {
    assert_eq!(
        probed(&hooked("PostToolUse", "#!/bin/sh\nset -u\necho \"$NOT_SET\" >&2\n", "")),
        "observer-crashes"
    );
    assert_eq!(probed(&hooked("PostToolUse", "#!/bin/sh\ncat\n", "")), "");
    let live = hooked("Stop", &GATE.replace("block", "deny"), "");
    assert_eq!(
        outcome(&live.run("check", HOST, &["--level", "guard", "--format", "json"]).report()),
        "reply-discarded"
    );
}

fn declared(control: &str) -> Machine {
    let policy =
        format!("{REDACTION}[[guard]]\nname = \"g\"\nscript = \"guard.sh\"\ncontrols = [\"{control}\"]\n");
    Machine::claude("*")
        .json(".claude/settings.json", &settings("PostToolUse", "*"))
        .write("census.toml", policy)
}

#[test]
fn a_declared_redactor_is_not_told_to_move_and_gates_notice_its_loss() {
    assert_eq!(outcome(&declared("secret-read").report(&[])), "UNCOVERED static guard-too-late");
    let machine = declared("output-redaction");
    let report = machine.report(&[]);
    assert_eq!(outcome(&report), "COVERED static");
    std::fs::write(machine.outside("base.json"), report.to_string()).unwrap();
    let machine = machine.json(".claude/settings.json", &json!({}));
    let gated = machine
        .census(&["report", "--format", "json", "--baseline", "base.json", "--fail-on", "uncovered"])
        .json();
    assert!(gated["gate"]["reasons"].to_string().contains("output-redaction UNCOVERED"), "{}", gated["gate"]);
    assert!(gated["drift"]["changes"].to_string().contains("output-redaction is no longer met"));
    let weakened = machine.write("census.toml", "").report(&["--baseline", "base.json"]);
    assert!(weakened["drift"]["changes"].to_string().contains("no longer requires output-redaction"));
}

#[test]
fn a_host_that_cannot_hold_a_turn_is_residual() {
    assert_eq!(
        outcome(&Machine::new().write("census.toml", SWEEP).report(&["--host", "opencode"])),
        "residual static"
    );
}

#[test]
fn a_control_cannot_be_required_of_the_wrong_phase() {
    let outside =
        "[[canary]]\ncontrol = \"x\"\nkind = \"end-of-turn\"\ndeny = { remove = \"../a\" }\nallow = {}\n";
    let policies = [
        ("[require]\nshell = [\"output-redaction\"]\n", "of the post-action phase"),
        ("[require]\npost-action = [\"secret-read\"]\n", "of the pre-action phase"),
        (outside, "must lie in the project"),
    ];
    for (policy, problem) in policies {
        let run = Machine::new().write("census.toml", policy).census(&["scan"]);
        assert!(run.code == 2 && run.stderr.contains(problem), "{run}");
    }
}

#[test]
#[ignore = "needs Claude Code in CENSUS_TEST_TOOLS"]
fn the_real_claude_code_obeys_a_redactor_and_a_gate() {
    let on_host = |event, script: &str, policy| {
        let live = hooked(event, script, policy).with_prefix("CENSUS_TEST_TOOLS");
        outcome(&live.run("probe", HOST, &["--level", "host", "--format", "json"]).report())
    };
    assert_eq!(on_host("PostToolUse", REDACTOR, REDACTION), "COVERED host");
    assert_eq!(on_host("Stop", GATE, SWEEP), "COVERED host");
    assert_eq!(on_host("Stop", &GATE.replace("block", "deny"), SWEEP), "UNCOVERED host reply-discarded");
}
