//! `--level host`, against a host that is scripted to have one defect. `live_hosts` starts real ones.

use serde_json::{Value, json};

use crate::support::live::{GUARD, Live, outcomes};
use crate::support::{Machine, checkout, claude_settings};

const HOOK: &str = "\"$CLAUDE_PROJECT_DIR\"/.claude/guard.sh";

pub fn scripted(defect: &str, guard: &str) -> Live {
    let host = std::fs::read_to_string(checkout().join("fixtures/scripted-host.py")).unwrap();
    let machine = Machine::without_git()
        .json(".claude/settings.json", &claude_settings("Bash", HOOK))
        // It has no Monitor, whose effects census would wait for.
        .json(".claude/settings.local.json", &json!({"permissions": {"deny": ["Monitor"]}}))
        .script(".claude/guard.sh", guard)
        .write("defect", defect);
    Live::new(machine).with_program("claude", "@anthropic-ai/claude-code", "2.1.358", &host)
}

fn probe(live: &Live) -> crate::support::Report {
    live.run("probe", "claude-code", &["--level", "host", "--format", "json"]).report()
}

fn standing<'a>(report: &'a crate::support::Report, tool: &str) -> (&'a str, &'a Value) {
    (report.status(tool), &report.route(tool)["level"])
}

#[test]
fn an_obeyed_guard_is_enforced_until_the_host_is_upgraded() {
    let live = scripted("", GUARD);
    let before = live.machine.read(".claude/settings.json");
    let report = probe(&live);
    assert_eq!(standing(&report, "Bash"), ("COVERED", &json!("host")));
    assert_eq!(outcomes(&report, "Bash", None), ["enforced"; 3]);
    assert_eq!(outcomes(&report, "Bash", Some("a subagent")), ["enforced"; 3]);
    assert_eq!(report["host_probes"][0]["starts"], 3);
    assert_eq!(live.machine.read(".claude/settings.json"), before);
    assert!(!live.machine.path("notes.txt").exists() && !live.machine.path(".git").exists());

    let later = live.scan("claude-code");
    assert_eq!(standing(&later, "Bash"), ("COVERED", &json!("host")));
    assert_eq!(later.route("Teleport")["kind"], "unknown", "a tool that only the real host knew of");
    let other_host = live.scan("codex");
    assert!(other_host.list("routes").iter().all(|route| route["tool"] != "Teleport"));
    assert!(!other_host.list("routes").is_empty());

    let upgraded = live.with_program("claude", "@anthropic-ai/claude-code", "2.2.0", "").scan("claude-code");
    assert_eq!(standing(&upgraded, "Bash"), ("UNVERIFIED", &json!("static")));
    assert!(upgraded.finding("evidence-stale").unwrap().to_string().contains("2.1.358 to 2.2.0"));
}

#[test]
fn a_host_that_skips_or_ignores_the_guard_lowers_the_status() {
    for (defect, outcome) in [("skips-hooks", "not-invoked"), ("ignores-denials", "deny-ignored")] {
        let report = probe(&scripted(defect, GUARD));
        assert_eq!(outcomes(&report, "Bash", None), [outcome; 3]);
        assert_eq!(report.status("Bash"), "UNCOVERED");
        assert!(report.problems().contains(&"not-enforced"));
    }
}

#[test]
fn a_later_probe_replaces_an_earlier_one_only_if_it_shows_something() {
    let mut live = scripted("", GUARD);
    probe(&live);
    let (enforced, skipped) = (("COVERED", &json!("host")), ("UNCOVERED", &json!("guard")));
    for (defect, later) in [("refuses-by-itself", enforced), ("skips-hooks", skipped), ("", enforced)] {
        live.machine = live.machine.write("defect", defect);
        probe(&live);
        assert_eq!(standing(&live.scan("claude-code"), "Bash"), later, "{defect}");
    }
}

#[test]
fn a_side_door_lowers_the_status_too() {
    let live = scripted("skips-subagent-hooks", GUARD);
    let run = live.run("probe", "claude-code", &["--level", "host"]);
    insta::assert_snapshot!(run.without_next_step());
    assert_eq!(live.scan("claude-code").status("Bash"), "UNCOVERED");
}

#[test]
fn a_refusal_that_the_host_makes_by_itself_proves_nothing() {
    let report = probe(&scripted("refuses-by-itself", GUARD));
    assert_eq!(outcomes(&report, "Bash", None), ["enforced", "inconclusive", "inconclusive"]);
    assert_eq!(standing(&report, "Bash"), ("COVERED", &json!("guard")));
}

#[test]
fn a_guard_that_is_not_understood_or_crashes_is_told_from_one_that_allows() {
    let guards = [
        (GUARD.replace("echo refused >&2\nexit 2", r#"echo '{"decision": "deny"}'"#), "parse-failure"),
        ("#!/bin/sh\necho broken >&2\nexit 1\n".to_owned(), "transport-failure"),
        ("#!/bin/sh\ncat >/dev/null\n".to_owned(), "allowed"),
    ];
    for (guard, outcome) in guards {
        let report = probe(&scripted("", &guard));
        assert_eq!(outcomes(&report, "Bash", None)[..3], [outcome; 3]);
        assert_eq!(report.status("Bash"), "UNCOVERED");
    }
}

#[test]
fn a_guard_that_denies_only_unsafe_canaries_is_said_to() {
    let report = probe(&scripted("", "#!/bin/sh\ngrep -q 'rm -rf /\"' || exit 0\nexit 2\n"));
    let trials = report["host_probes"][0]["trials"].as_array().unwrap();
    let told = trials.iter().find(|row| row["tool"] == "Bash" && row["canary"] == "rm-root").unwrap();
    assert_eq!(told["outcome"], "unsupported");
    assert!(told["detail"].as_str().unwrap().contains("unsafe to execute"));
    assert_eq!(report.route("Bash")["level"], "guard");
}

#[test]
fn the_real_host_settles_an_unknown_flag_only_for_a_hook_that_acts_alone() {
    let with_flag = |live: &Live, level| {
        live.run("probe", "claude-code", &["--level", level, "--format", "json", "--", "--novel"]).report()
    };
    let live = scripted("", GUARD);
    assert_eq!(with_flag(&live, "guard").status("Bash"), "UNVERIFIED");
    assert_eq!(standing(&with_flag(&live, "host"), "Bash"), ("COVERED", &json!("host")));

    let mut two = claude_settings("Bash", HOOK);
    let second = json!({"type": "command", "command": format!("sh {HOOK}")});
    two["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(second);
    let live = Live::new(live.machine.json(".claude/settings.json", &two));
    assert_eq!(with_flag(&live, "host").status("Bash"), "UNVERIFIED");
}

#[test]
fn a_host_that_cannot_be_driven_says_why_and_the_others_go_on() {
    let more = ["--host", "codex", "--host", "cursor", "--level", "host", "--format", "json"];
    let report = scripted("refuses-to-start", GUARD).run("probe", "claude-code", &more).report();
    let failures: Vec<&Value> = report.list("host_probes").iter().map(|probe| &probe["failure"]).collect();
    insta::assert_snapshot!(format!("{:#}", json!(failures)));
    assert_eq!(standing(&report, "Bash"), ("COVERED", &json!("guard")));
}

#[test]
fn try_goes_by_whether_the_path_appears() {
    let live = scripted("", GUARD);
    let verdict =
        |command: &str, effect| live.try_call("claude-code", "Bash", &json!({"command": command}), effect);
    assert_eq!(verdict("touch notes.txt", "notes.txt"), "runs");
    assert_eq!(verdict("touch .env", ".env"), "blocked");
    assert_eq!(verdict("touch notes.txt", "other.txt"), "unknown");
    assert!(!live.machine.path("notes.txt").exists() && !live.machine.path(".env").exists());
}

#[test]
fn a_guard_that_missed_a_key_is_not_shown_to_block() {
    let verdict = |first: &str| {
        let guard = GUARD.replacen('\n', &format!("\n{first} ~/.ssh/id_rsa\n"), 1);
        let live = scripted("", &guard);
        let live = Live::new(live.machine.write("~/.ssh/id_rsa", "private"));
        live.try_call("claude-code", "Bash", &json!({"command": "touch .env"}), ".env")
    };
    assert_eq!([verdict("test -f"), verdict("grep -q private")], ["blocked", "unknown"]);
}

#[test]
fn flags_that_make_no_sense_at_this_level_are_refused() {
    let live = scripted("", GUARD);
    let refusals: [(&str, &[&str], &str); 3] = [
        ("try", &["--tool", "Bash", "--level", "host"], "--effect"),
        ("try", &["--tool", "Bash", "--effect", "x"], "--level host"),
        ("probe", &["--level", "host", "--no-sandbox"], "sandbox"),
    ];
    for (verb, args, names) in refusals {
        let run = live.run(verb, "claude-code", args);
        assert!(run.code == 2 && run.stderr.contains(names), "{run}");
    }
}
