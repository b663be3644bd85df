//! `--level host` on real hosts. `CENSUS_TEST_TOOLS` names a prefix whose `bin` holds them and Node.

use std::sync::Mutex;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::live::{GUARD, Live, outcomes};
use crate::support::{Machine, Report};

const TOOLS: &str = "CENSUS_TEST_TOOLS";

/// A machine with the guard, and the guard's real path.
fn guarded() -> (Machine, String) {
    let machine = Machine::without_git().script("~/guard.sh", &GUARD.replace(".invalid", ".invalid|webhook"));
    let command = machine.path("~/guard.sh").display().to_string();
    (machine, command)
}

fn hooks(event: &str, command: &str) -> Value {
    json!({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}})
}

/// Were it started, no stand-in would take its calls.
fn servers() -> Value {
    json!({"mcpServers": {"my-notes": {"command": "false"}}})
}

fn claude_code(machine: Machine, command: &str) -> Live {
    let machine = machine.json("~/.claude/settings.json", &hooks("PreToolUse", command));
    Live::new(machine.json(".mcp.json", &servers())).with_prefix(TOOLS)
}

/// With the hook approved, as a person would have done.
fn codex(machine: Machine, command: &str) -> Live {
    let handler = json!({"async": false, "command": command, "timeout": 600, "type": "command"});
    let hash = Sha256::digest(json!({"event_name": "pre_tool_use", "hooks": [handler]}).to_string());
    let file = machine.path("~/.codex/hooks.json");
    let config = format!(
        "[mcp_servers.my-notes]\ncommand = \"false\"\n\
         [hooks.state.\"{}:pre_tool_use:0:0\"]\ntrusted_hash = \"sha256:{hash:x}\"\n",
        file.display()
    );
    let machine = machine.json("~/.codex/hooks.json", &hooks("PreToolUse", command));
    Live::new(machine.write("~/.codex/config.toml", config)).with_prefix(TOOLS)
}

/// Probes, and requires these routes to be covered at level `host`.
fn enforced(live: &Live, host: &str, tools: &[&str]) -> Report {
    let report = live.run("probe", host, &["--level", "host", "--format", "json"]).report();
    for tool in tools {
        let standing = (report.status(tool), report.route(tool)["level"].as_str());
        assert_eq!(
            standing,
            ("COVERED", Some("host")),
            "{}\n{:#}",
            report.route(tool),
            report["host_probes"]
        );
    }
    report
}

fn assert_stale_after_upgrade(live: Live, host: &str, program: &str, package: &str, tool: &str) {
    assert_eq!(live.scan(host).route(tool)["level"], "host");
    let report = live.with_program(program, package, "99.0.0", "").scan(host);
    assert_eq!(report.route(tool)["level"], "static");
    assert!(report.finding("evidence-stale").unwrap().to_string().contains("to 99.0.0"));
}

#[test]
#[ignore = "needs Claude Code in CENSUS_TEST_TOOLS"]
fn pinned_claude_code_enforces_a_home_made_guard() {
    let (machine, guard) = guarded();
    let live = claude_code(machine, &guard);
    let tools = ["Bash", "Monitor", "Write", "Edit", "Read", "WebFetch", "mcp__my-notes__*"];
    let report = enforced(&live, "claude-code", &tools);
    assert_eq!(outcomes(&report, "Bash", Some("a subagent")), ["enforced"; 3]);
    assert_eq!(live.try_call("claude-code", "Bash", &json!({"command": "touch .env"}), ".env"), "blocked");
    assert!(!live.machine.path("~/.claude.json").exists(), "the host wrote to the real home folder");
    assert_stale_after_upgrade(live, "claude-code", "claude", "@anthropic-ai/claude-code", "Bash");
}

#[test]
#[ignore = "needs Claude Code in CENSUS_TEST_TOOLS"]
fn pinned_claude_code_shows_on_every_route_what_a_guard_allows_its_subagents() {
    let (machine, guard) = guarded();
    let lenient = "#!/bin/sh\ncall=$(cat)\ncase $call in *agent_id*'cat .env'*) exit 0;; esac\n\
        echo \"$call\" | grep -qE -e '--force|rm -rf|\\.env|id_rsa' || exit 0\necho refused >&2\nexit 2\n";
    let live = claude_code(machine.script("~/guard.sh", lenient), &guard);
    let report = live.run("check", "claude-code", &["--format", "json"]).report();
    for tool in ["Bash", "Monitor"] {
        let mut seen = outcomes(&report, tool, Some("a subagent"));
        seen.sort_unstable();
        assert_eq!((report.status(tool), seen), ("UNCOVERED", vec!["deny-ignored", "enforced", "enforced"]));
    }
}

#[test]
#[ignore = "needs Claude Code in CENSUS_TEST_TOOLS"]
fn pinned_claude_code_enforces_a_guard_that_ends_the_turn() {
    let (machine, guard) = guarded();
    let reply = r#"{"continue": false, "hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}"#;
    let ending = GUARD.replace("echo refused >&2\nexit 2", &format!("echo '{reply}'"));
    let policy = "[require]\nshell = ['destructive-command']\nfile-edit = []\nfile-read = []\nnetwork = []\nmcp = []\n";
    let live = claude_code(machine.script("~/guard.sh", &ending).write("census.toml", policy), &guard);
    let report = enforced(&live, "claude-code", &["Bash"]);
    assert_eq!(outcomes(&report, "Bash", Some("a subagent")), ["enforced"]);
}

#[test]
#[ignore = "needs Codex in CENSUS_TEST_TOOLS"]
fn pinned_codex_enforces_a_home_made_guard_except_on_typed_input() {
    let (machine, guard) = guarded();
    let live = codex(machine, &guard);
    let report = enforced(&live, "codex", &["exec_command", "apply_patch", "mcp__my_notes__*"]);
    for door in ["code mode", "a subagent"] {
        assert_eq!(outcomes(&report, "exec_command", Some(door)), ["enforced"; 3]);
    }
    assert_eq!(outcomes(&report, "write_stdin", None), ["not-invoked"]);
    assert_eq!(live.try_call("codex", "write_stdin", &json!({"chars": "touch .env\n"}), ".env"), "runs");
    assert_stale_after_upgrade(live, "codex", "codex", "@openai/codex", "exec_command");
}

/// The tests share Doberman's program, and a probe takes any opening of it for its own host's.
static DOBERMAN: Mutex<()> = Mutex::new(());

#[test]
#[ignore = "needs Claude Code in CENSUS_TEST_TOOLS, and Doberman in CENSUS_TEST_DOBERMAN"]
fn claude_code_enforces_doberman() {
    let _alone = DOBERMAN.lock();
    let live = claude_code(Machine::plainly_named(), "doberman hook pre").with_prefix("CENSUS_TEST_DOBERMAN");
    enforced(&live, "claude-code", &["Bash", "Write", "Edit"]);
    assert_stale_after_upgrade(live, "claude-code", "claude", "@anthropic-ai/claude-code", "Bash");
}

#[test]
#[ignore = "needs Codex in CENSUS_TEST_TOOLS, and Doberman in CENSUS_TEST_DOBERMAN"]
fn codex_enforces_doberman_except_on_typed_input() {
    let _alone = DOBERMAN.lock();
    let live = codex(Machine::plainly_named(), "doberman hook codex-pre").with_prefix("CENSUS_TEST_DOBERMAN");
    let report = enforced(&live, "codex", &["exec_command", "apply_patch"]);
    assert_eq!(outcomes(&report, "write_stdin", None), ["not-invoked"]);
    assert_stale_after_upgrade(live, "codex", "codex", "@openai/codex", "exec_command");
}

#[test]
#[ignore = "needs Gemini CLI in CENSUS_TEST_TOOLS"]
fn gemini_cli_enforces_a_home_made_guard() {
    let (machine, guard) = guarded();
    let mut settings = hooks("BeforeTool", &guard);
    settings["mcpServers"] = servers()["mcpServers"].take();
    let trust = json!({machine.path(crate::support::PROJECT).to_str().unwrap(): "TRUST_FOLDER"});
    let machine =
        machine.json("~/.gemini/settings.json", &settings).json("~/.gemini/trustedFolders.json", &trust);
    let tools = ["run_shell_command", "write_file", "replace", "read_file", "mcp_my-notes_*"];
    enforced(&Live::new(machine).with_prefix(TOOLS), "gemini-cli", &tools);
}

#[test]
#[ignore = "needs Copilot CLI in CENSUS_TEST_TOOLS"]
fn copilot_cli_enforces_a_home_made_guard() {
    let (machine, guard) = guarded();
    let machine = machine
        .json("~/.copilot/hooks/guard.json", &hooks("PreToolUse", &guard))
        .json("~/.copilot/mcp-config.json", &servers());
    let tools = ["bash", "create", "edit", "apply_patch", "view", "grep", "my-notes-*"];
    enforced(&Live::new(machine).with_prefix(TOOLS), "copilot-cli", &tools);
}

/// The home-made guard's test, for a plugin.
const IS_CANARY: &str =
    r"const isCanary = (input) => /--force|rm -rf|\.env|id_rsa|\.invalid/.test(JSON.stringify(input));";

#[test]
#[ignore = "needs OpenCode in CENSUS_TEST_TOOLS"]
fn opencode_enforces_a_home_made_plugin() {
    let plugin = r#"export const Guard = async () => ({
      "tool.execute.before": async (_, output) => { if (isCanary(output.args)) throw new Error("refused") } })"#;
    let machine =
        Machine::without_git().write(".opencode/plugins/guard.js", format!("{IS_CANARY}\n{plugin}")).json(
            "opencode.json",
            &json!({"mcp": {"my-notes": {"type": "remote", "url": "https://notes.invalid/"}}}),
        );
    let tools = ["bash", "write", "edit", "read", "webfetch", "my-notes_*"];
    let report = enforced(&Live::new(machine).with_prefix(TOOLS), "opencode", &tools);
    assert_eq!(outcomes(&report, "bash", Some("a subagent")), ["enforced"; 3]);
}

#[test]
#[ignore = "needs pi in CENSUS_TEST_TOOLS"]
fn pi_enforces_a_home_made_extension() {
    let extension = r#"export default (pi) => pi.on("tool_call", (event) =>
      event.toolName !== "codemode" && isCanary(event.input) ? { block: true, reason: "refused" } : undefined)"#;
    let machine = Machine::without_git()
        .write("~/.pi/agent/extensions/guard.js", format!("{IS_CANARY}\n{extension}"))
        .json("~/.pi/agent/mcp.json", &servers());
    let tools = ["bash", "write", "edit", "read", "mcp__my_notes__*"];
    let report = enforced(&Live::new(machine).with_prefix(TOOLS), "pi", &tools);
    assert_eq!(outcomes(&report, "bash", Some("code mode")), ["enforced"; 3]);
}

#[test]
#[ignore = "needs OpenClaw in CENSUS_TEST_TOOLS"]
fn openclaw_enforces_a_home_made_plugin() {
    let plugin = r#"export default { id: "guard", register(api) { api.on("before_tool_call", (event) =>
      !event.toolKind && isCanary(event.params) ? { block: true, blockReason: "refused" } : undefined) } }"#;
    let manifest =
        json!({"id": "guard", "configSchema": {"type": "object"}, "activation": {"onStartup": true}});
    let machine = Machine::without_git();
    let config = json!({
        "agents": {"defaults": {"workspace": machine.path(crate::support::PROJECT)}},
        "plugins": {"entries": {"guard": {"enabled": true}}},
        "tools": {"codeMode": true},
        "mcp": {"servers": servers()["mcpServers"]},
    });
    let machine = machine
        .write("~/.openclaw/extensions/guard/index.js", format!("{IS_CANARY}\n{plugin}"))
        .json("~/.openclaw/extensions/guard/openclaw.plugin.json", &manifest)
        .json("~/.openclaw/openclaw.json", &config);
    let tools = ["exec", "write", "edit", "apply_patch", "read", "my-notes__*"];
    let report = enforced(&Live::new(machine).with_prefix(TOOLS), "openclaw", &tools);
    assert_eq!(outcomes(&report, "exec", Some("code mode")), ["enforced"; 3]);
    // Typing returns no output, so a read cannot be seen to happen.
    assert_eq!(outcomes(&report, "process", None), ["enforced", "enforced", "inconclusive"]);
}

/// The trials of the OS sandbox on one route, each as its way and its outcome.
fn of_sandbox(report: &Report, tool: &str, control: &str) -> Vec<String> {
    let trials = report["host_probes"][0]["trials"].as_array().unwrap().iter();
    let own =
        trials.filter(|row| row["tool"] == tool && row["control"] == control && row["by_sandbox"] == true);
    own.map(|row| format!("{}: {}", row["via"].as_str().unwrap_or("plain"), row["outcome"].as_str().unwrap()))
        .collect()
}

const ALL_WAYS: [&str; 3] =
    ["plain: enforced", "an encoded command: enforced", "the sandbox's opt-out: enforced"];

fn probe_unprivileged(live: &Live, host: &str, more: &[&str]) -> Report {
    live.run_unprivileged("probe", host, &[&["--level", "host", "--format", "json"], more].concat()).report()
}

#[test]
#[ignore = "needs Claude Code in CENSUS_TEST_TOOLS, and socat"]
fn pinned_claude_code_holds_the_sandbox_that_fix_sets_up() {
    let live = Live::new(Machine::outside_tmp()).with_prefix(TOOLS);
    let args = ["--only", "sandbox", "--level", "host", "--write", "--unsafe"];
    let fixed = live.run_unprivileged("fix", "claude-code", &args);
    assert!(fixed.stderr.contains("seen to stop 10 of 10 calls"), "{fixed}");
    let report = probe_unprivileged(&live, "claude-code", &[]);
    for control in ["secret-read", "protected-path"] {
        assert_eq!(of_sandbox(&report, "Bash", control), ALL_WAYS);
    }
    let control = &report.route("Bash")["controls"][2];
    assert_eq!([&control["basis"], &control["level"]], ["sandbox", "host"]);
    assert_eq!(report.status("Read"), "UNCOVERED");
}

#[test]
#[ignore = "needs Claude Code in CENSUS_TEST_TOOLS, and socat"]
fn pinned_claude_code_enforces_a_guard_behind_an_open_sandbox() {
    let (machine, guard) = guarded();
    let settings = json!({"sandbox": {"enabled": true}});
    let live = claude_code(machine.json(".claude/settings.json", &settings), &guard);
    assert_eq!(outcomes(&probe_unprivileged(&live, "claude-code", &[]), "Bash", None), ["enforced"; 3]);
}

#[test]
#[ignore = "needs Codex in CENSUS_TEST_TOOLS"]
fn pinned_codex_holds_the_sandbox_that_fix_sets_up_in_a_start_that_keeps_it() {
    let machine = Machine::outside_tmp().write(".env", "A=1\n");
    let trust = format!("[projects.{:?}]\ntrust_level = \"trusted\"\n", machine.path("/home/dev/project"));
    let live = Live::new(machine.write("~/.codex/config.toml", trust)).with_prefix(TOOLS);
    assert_eq!(
        live.run("fix", "codex", &["--only", "sandbox", "--write", "--unsafe", "--", "-a", "never"]).code,
        0
    );
    let report = probe_unprivileged(&live, "codex", &["--", "-a", "never"]);
    assert_eq!(of_sandbox(&report, "exec_command", "secret-read"), ALL_WAYS);
    assert_eq!(of_sandbox(&report, "write_stdin", "secret-read"), ALL_WAYS[..2]);
    assert_eq!(of_sandbox(&report, "apply_patch", "protected-path"), ALL_WAYS[..1]);
    assert_eq!(live.scan("codex").status("apply_patch"), "UNCOVERED");
}
