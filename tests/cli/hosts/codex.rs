//! Codex: rollouts, approvals and the exec policy.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::Machine;

const HOST: [&str; 2] = ["--host", "codex"];
const ROLLOUT: &str =
    "~/.codex/sessions/2026/12/25/rollout-2026-12-25T09-13-25-01a2ac79-fa9d-79b3-a6f5-0d66d6de7e5d.jsonl";
const RULES: &str = "~/.codex/rules/default.rules";
const DESTRUCTIVE: &str = r#"prefix_rule(pattern = ["git", "push", ["--force", "-f"]], decision = "forbidden")
prefix_rule(pattern = ["rm", "-rf"], decision = "prompt")
"#;

fn recorded() -> Machine {
    Machine::new().copy("fixtures/hosts/codex/transcripts", "/home/dev")
}

/// The shell's status when it needs `destructive-command` alone, and the problems reported.
fn under_rules(machine: Machine) -> (String, Vec<String>) {
    let report = machine.write("census.toml", "[require]\nshell = [\"destructive-command\"]\n").report(&HOST);
    (report.status("exec_command").to_owned(), report.problems().into_iter().map(str::to_owned).collect())
}

#[test]
fn counts_direct_and_nested_calls() {
    super::counts::assert_recorded("codex", &["calls", "nested_completed"]);
}

#[test]
fn an_archived_compressed_rollout_counts_the_same() {
    let machine = recorded();
    let before = super::counts::calls(&machine, "codex");
    let packed = zstd::encode_all(machine.read(ROLLOUT).as_bytes(), 0).unwrap();
    let machine = machine.remove(ROLLOUT).write("~/.codex/archived_sessions/rollout-a.jsonl.zst", packed);
    assert_eq!(super::counts::calls(&machine, "codex"), before);
}

#[test]
fn a_huge_line_counts_and_a_cut_off_one_is_skipped() {
    let call = json!({"timestamp": "2026-12-25T10:00:00Z", "type": "response_item",
        "payload": {"type": "function_call", "name": "view_image", "arguments": "x".repeat(3 << 20)}});
    let machine = recorded();
    let text = format!("{}{call}\n{}", machine.read(ROLLOUT), &call.to_string()[..200]);
    let report = machine.write(ROLLOUT, text).report(&HOST);
    assert_eq!(report.route("view_image")["calls"], 1);
    assert_eq!(report["hosts"][0]["skipped_lines"], 1);
}

#[test]
fn a_sibling_project_has_no_calls() {
    let machine = recorded().folder("/home/dev/proj");
    let report =
        machine.census_in("/home/dev/proj", &["report", "--format", "json", "--host", "codex"]).report();
    assert_eq!(report.route("exec_command")["calls"], 0);
}

#[test]
fn rules_that_refuse_both_canaries_meet_the_control() {
    assert_eq!(under_rules(Machine::new().write(RULES, DESTRUCTIVE)), ("COVERED".to_owned(), vec![]));
}

#[test]
fn the_built_in_refusal_of_rm_earns_nothing() {
    let push_only = DESTRUCTIVE.lines().next().unwrap();
    assert_eq!(under_rules(Machine::new().write(RULES, push_only)).0, "UNCOVERED");
}

#[test]
fn rules_that_do_not_hold_are_explained() {
    let with = |text: &str| Machine::new().write(RULES, text);
    let cases = [
        (with(&DESTRUCTIVE.replace(r#""rm", "-rf""#, r#""rm -rf""#)), "UNCOVERED", "rule-dead"),
        (
            Machine::new().write("~/team.rules", DESTRUCTIVE).symlink(RULES, "/home/dev/team.rules"),
            "UNCOVERED",
            "file-not-loaded",
        ),
        (Machine::new().write(".codex/rules/team.rules", DESTRUCTIVE), "UNCOVERED", "folder-untrusted"),
        (with(&format!("{DESTRUCTIVE}for a in []:\n    pass\n")), "UNVERIFIED", "rule-unevaluated"),
        (
            with(DESTRUCTIVE).write("~/.codex/rules/other.rules", "prefix_rule(["),
            "UNVERIFIED",
            "host-refuses-to-start",
        ),
    ];
    for (machine, status, code) in cases {
        assert_eq!(under_rules(machine), (status.to_owned(), vec![code.to_owned()]));
    }
}

#[test]
fn the_sandbox_is_not_counted_with_prompts_bypassed() {
    let report = Machine::new().write("~/.codex/config.toml", "sandbox_mode = \"read-only\"\n").report(&HOST);
    assert!(report["hosts"][0]["os_sandbox"]["limits"].as_str().unwrap().contains("no writes"));
    assert_eq!(report.status("exec_command"), "UNCOVERED");
}

#[test]
fn reads_the_version_of_a_native_build() {
    let machine = Machine::new()
        .script("/opt/codex/bin/codex", "\x7fELF")
        .json("/opt/codex/codex-package.json", &json!({"version": "0.150.0"}))
        .symlink("/usr/bin/codex", "/opt/codex/bin/codex");
    assert_eq!(machine.report(&HOST)["hosts"][0]["version"], "0.150.0");
}

#[test]
fn an_unapproved_hook_is_told_why_its_approval_does_not_count() {
    let handler = json!({"async": false, "command": "true", "timeout": 600, "type": "command"});
    let hash = Sha256::digest(json!({"event_name": "pre_tool_use", "hooks": [handler]}).to_string());
    let reason = |config: &str, key: &str| {
        let machine = Machine::new()
            .json("~/.codex/hooks.json", &json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}))
            .write(config, format!("[hooks.state.\"{key}\"]\ntrusted_hash = \"sha256:{hash:x}\"\n"));
        machine.report(&HOST).finding("hook-unapproved").map(ToString::to_string).unwrap_or_default()
    };
    let (user, own) = ("~/.codex/config.toml", "/home/dev/.codex/hooks.json:pre_tool_use");
    assert_eq!(reason(user, &format!("{own}:0:0")), "");
    assert!(reason(user, &format!("{own}:1:0")).contains("moved within its file"));
    assert!(reason(user, "/other/hooks.json:pre_tool_use:0:0").contains("never been approved"));
    assert!(
        reason("/etc/codex/config.toml", &format!("{own}:0:0")).contains("only the user's config counts")
    );
}
