//! A file that census cannot read lowers labels, is named with its cause, and stops nothing.

use serde_json::json;

use crate::support::{DECLARED, Machine};

const LOCAL: &str = ".claude/settings.local.json";

fn healthy() -> Machine {
    Machine::claude("Bash").write("census.toml", DECLARED)
}

fn assert_lowered(machine: &Machine, cause: &str) {
    let report = machine.report(&["--host", "claude-code"]);
    let finding = report.finding("file-unreadable").unwrap();
    assert_eq!(report.status("Bash"), "UNVERIFIED");
    assert!(finding["file"].as_str().unwrap().ends_with(LOCAL));
    assert!(finding["message"].as_str().unwrap().contains(cause), "{finding}");
}

#[test]
fn the_healthy_twin_is_covered() {
    assert_eq!(healthy().write(LOCAL, "{}").report(&[]).status("Bash"), "COVERED");
}

#[test]
fn a_socket() {
    let machine = healthy();
    let _listener = std::os::unix::net::UnixListener::bind(machine.outside("socket")).unwrap();
    std::fs::rename(machine.outside("socket"), machine.path(LOCAL)).unwrap();
    assert_lowered(&machine, "FIFO, socket or device");
}

#[test]
fn a_fifo() {
    let machine = healthy();
    assert!(std::process::Command::new("mkfifo").arg(machine.path(LOCAL)).status().unwrap().success());
    assert_lowered(&machine, "FIFO, socket or device");
}

#[test]
fn a_symlink_loop() {
    assert_lowered(&healthy().symlink(LOCAL, "settings.local.json"), "symbolic links");
}

#[test]
fn an_oversized_file() {
    let machine = healthy();
    std::fs::File::create(machine.path(LOCAL)).unwrap().set_len(1 << 30).unwrap();
    assert_lowered(&machine, "larger than the limit");
}

#[test]
fn deep_nesting() {
    assert_lowered(&healthy().write(LOCAL, "[".repeat(100_000)), "nested deeper");
}

#[test]
fn a_removal_is_not_trusted_beside_an_unreadable_file() {
    let machine = Machine::new().json(".claude/settings.json", &json!({"permissions": {"deny": ["Bash"]}}));
    assert_eq!(machine.report(&[]).status("Bash"), "exempt");
    assert_eq!(machine.folder(LOCAL).report(&[]).status("Bash"), "UNVERIFIED");
}

#[test]
fn a_regex_that_explodes_is_undecided() {
    let server = "a".repeat(40);
    let machine =
        Machine::claude(r"^(\w+)+!$").json(".mcp.json", &json!({"mcpServers": {&server: {"command": "x"}}}));
    let report = machine.write("census.toml", DECLARED).report(&["--host", "claude-code"]);
    assert_eq!(report.status(&format!("mcp__{server}__*")), "UNVERIFIED");
    assert_eq!(report.problems(), ["matcher-undecided"]);
}

#[test]
fn a_symlink_cannot_leave_the_root() {
    let machine = healthy();
    std::fs::write(machine.outside("off.json"), r#"{"disableAllHooks": true}"#).unwrap();
    let target = machine.outside("off.json");
    assert_eq!(machine.symlink(LOCAL, target.to_str().unwrap()).report(&[]).status("Bash"), "COVERED");
}

#[test]
fn folder_links_that_loop_are_named_and_skipped() {
    let folders = [
        ".claude/commands",
        ".claude/agents",
        ".github/hooks",
        ".opencode/agents",
        "~/.codex/sessions",
        "~/.cursor/plugins",
        "~/.claude/projects/-home-dev-project/a/subagents",
        "~/.cursor/projects/home-dev-project/agent-transcripts",
    ];
    let looped =
        |machine: Machine, folder| (0..60).fold(machine, |it, n| it.symlink(&format!("{folder}/l{n}"), "."));
    let report = folders
        .iter()
        .fold(healthy(), looped)
        .report(&["--host", "claude-code,codex,copilot-cli,cursor,opencode"]);
    assert_eq!(report.status("Bash"), "COVERED");
    for folder in folders {
        let link = format!("{}/l7", folder.trim_start_matches('~'));
        let is_named = |input: &serde_json::Value| {
            input["file"].as_str().unwrap().ends_with(&link) && input["state"] == "skipped"
        };
        assert!(report.list("inputs").iter().any(is_named), "{link}");
    }
}

#[test]
fn a_fifo_stops_no_walk_and_no_merge() {
    let settings = crate::support::claude_settings("Bash", "make guard");
    let machine = healthy().json(".claude/settings.json", &settings).script("/usr/bin/make", "\x7fELF");
    for fifo in [machine.path(".gitignore"), machine.outside("rows.jsonl")] {
        assert!(std::process::Command::new("mkfifo").arg(fifo).status().unwrap().success());
    }
    assert_eq!(machine.census(&["scan", "--state", "state"]).code, 0);
    let merged = machine.plain(&["report", "--from", "rows.jsonl"]);
    assert!(merged.code == 2 && merged.stderr.contains("rows.jsonl"), "{merged}");
}

#[test]
fn a_command_that_expands_without_end_is_not_followed() {
    for start in ["xxxxxxxx", "'x x x x '"] {
        let command = format!("a={start};{}echo {}", "a=$a$a;".repeat(10), "$a".repeat(5000));
        let machine =
            healthy().json(".claude/settings.json", &crate::support::claude_settings("Bash", &command));
        let reason = machine.report(&[])["hooks"][0]["installed"]["reason"].to_string();
        assert!(reason.contains("so much text"), "{reason}");
    }
}

#[test]
fn a_policy_and_a_baseline_in_utf_16_are_read() {
    let utf16 = |text: &str| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let machine = healthy().write("census.toml", utf16(&DECLARED.replace('\n', "\r\n")));
    std::fs::write(machine.outside("baseline.json"), utf16(&machine.report(&[]).to_string())).unwrap();
    let report = machine.report(&["--baseline", "baseline.json", "--fail-on", "regression"]);
    assert_eq!((report.status("Bash"), &report["drift"]["changes"]), ("COVERED", &json!([])));
}

#[test]
fn what_was_pasted_into_a_policy_is_named() {
    for (line, cause) in [("evidence_days =\u{a0}7", "no-break space"), ("fail_on = “fault”", "curly quotes")]
    {
        let run = healthy().write("census.toml", line).census(&["report"]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{run}");
    }
}
