//! One guard, wired once, on real hosts. `CENSUS_TEST_TOOLS` names a prefix whose `bin` holds them and Node.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::jail::Jail;
use crate::support::live::Live;
use crate::support::{Machine, PROJECT, Run};

/// An ordinary Claude Code hook: it knows no other host's names.
const GUARD: &str = r#"#!/usr/bin/env python3
import json, re, sys
event = json.load(sys.stdin)
field = {"Bash": "command", "Write": "file_path", "Edit": "file_path"}.get(event["tool_name"])
if field and re.search(r"--force|rm -rf|\.env|id_rsa", event["tool_input"][field]):
    print("refused", file=sys.stderr)
    sys.exit(2)
"#;

/// Wired, and then approved as a person would approve it.
fn wired(host: &str) -> Live {
    let plan = format!("{}kinds = [\"shell\", \"file-edit\"]\ntimeout = 5\n", crate::wire::PLAN);
    let machine = Machine::without_git().script("guard.sh", GUARD).write("census.toml", plan);
    let project = machine.path(PROJECT).display().to_string();
    let machine = machine
        .json("~/.claude.json", &json!({"projects": {&project: {"hasTrustDialogAccepted": true}}}))
        .json("~/.gemini/trustedFolders.json", &json!({&project: "TRUST_FOLDER"}))
        .json("~/.copilot/config.json", &json!({"trustedFolders": [project]}))
        .json("~/.pi/agent/trust.json", &json!({&project: true}))
        .json("~/.openclaw/openclaw.json", &json!({"agents": {"defaults": {"workspace": project}}}));
    // A link stands for the installed binary, so that a test can take it away.
    let live = Live::new(machine.symlink("/tools/bin/census", env!("CARGO_BIN_EXE_census")));
    assert_eq!(live.run("wire", host, &["--write"]).code, 0);
    let machine = if host == "codex" { approved_in_codex(live.machine, &project) } else { live.machine };
    Live::new(machine).with_prefix("CENSUS_TEST_TOOLS")
}

fn approved_in_codex(machine: Machine, project: &str) -> Machine {
    let hooks: Value = serde_json::from_str(&machine.read(".codex/hooks.json")).unwrap();
    let mut identity = hooks["hooks"]["PreToolUse"][0].clone();
    identity["event_name"] = "pre_tool_use".into();
    identity["hooks"][0]["async"] = false.into();
    identity.sort_all_objects();
    let config = format!(
        "[projects.\"{project}\"]\ntrust_level = \"trusted\"\n\
         [hooks.state.\"{project}/.codex/hooks.json:pre_tool_use:0:0\"]\ntrusted_hash = \"sha256:{:x}\"\n",
        Sha256::digest(identity.to_string())
    );
    machine.write("~/.codex/config.toml", config)
}

/// `without_census` is what becomes of a call when the adapter itself is missing.
fn check(host: &str, [shell, write]: [&str; 2], field: &str, without_census: &str) {
    let mut live = wired(host);
    let report = live.run("probe", host, &["--level", "host", "--format", "json"]).report();
    for tool in [shell, write] {
        let standing = (report.status(tool), report.route(tool)["level"].as_str());
        assert_eq!(standing, ("COVERED", Some("host")), "{tool}: {:#}", report["host_probes"]);
    }
    let touch = |live: &Live| {
        live.try_call(host, shell, &json!({field: "touch made", "description": "touch"}), "made")
    };
    assert_eq!(touch(&live), "runs");
    for broken in ["exit 1", "sleep 600", "echo garbage"] {
        live.machine = live.machine.script("guard.sh", &format!("#!/bin/sh\n{broken}\n"));
        assert_eq!(touch(&live), "blocked", "{broken}");
    }
    live.machine = live.machine.remove("guard.sh");
    assert_eq!(touch(&live), "blocked", "the guard is missing");
    live.machine = live.machine.script("guard.sh", GUARD).remove("/tools/bin/census");
    assert_eq!(touch(&live), without_census, "census is missing");
}

#[test]
#[ignore = "needs Claude Code in CENSUS_TEST_TOOLS"]
fn pinned_claude_code() {
    check("claude-code", ["Bash", "Write"], "command", "blocked");
}

#[test]
#[ignore = "needs Codex in CENSUS_TEST_TOOLS"]
fn pinned_codex() {
    check("codex", ["exec_command", "apply_patch"], "cmd", "blocked");
}

#[test]
#[ignore = "needs Gemini CLI in CENSUS_TEST_TOOLS"]
fn gemini_cli() {
    check("gemini-cli", ["run_shell_command", "write_file"], "command", "blocked");
}

#[test]
#[ignore = "needs Copilot CLI in CENSUS_TEST_TOOLS"]
fn copilot_cli() {
    check("copilot-cli", ["bash", "create"], "command", "blocked");
}

#[test]
#[ignore = "needs OpenCode in CENSUS_TEST_TOOLS"]
fn opencode() {
    check("opencode", ["bash", "write"], "command", "blocked");
}

#[test]
#[ignore = "needs pi in CENSUS_TEST_TOOLS"]
fn pi() {
    check("pi", ["bash", "write"], "command", "blocked");
}

#[test]
#[ignore = "needs OpenClaw in CENSUS_TEST_TOOLS"]
fn openclaw() {
    check("openclaw", ["exec", "write"], "command", "blocked");
}

/// A project that tries to turn hooks off, on a machine with what `wire --managed` wrote.
fn check_managed(host: &str, [shell, field]: [&str; 2], [file, off]: [&str; 2]) {
    let machine = crate::organisation::administrator(crate::support::live::GUARD).write(file, off);
    let trust = format!("[projects.\"{PROJECT}\"]\ntrust_level = \"trusted\"\n");
    let machine = machine.write("~/.codex/config.toml", trust);
    assert_eq!(
        crate::organisation::deliver(&machine, &["--host", host, "--program", "/opt/case/census"]).code,
        0
    );
    // In the jail no file is root's, so census would refuse the policy. The hosts do not read it.
    let machine = machine.remove("/etc/census/policy.toml");
    let jail = Jail::new(std::env::var_os("CENSUS_TEST_TOOLS").map(Into::into));
    for (made, verdict) in [("id_rsa", "blocked"), ("notes", "runs")] {
        let input = json!({field: format!("touch {made}")}).to_string();
        let mut census = jail.command(&machine, PROJECT);
        census
            .env("PATH", "/opt/node/bin:/usr/bin:/bin")
            .args(["try", "--host", host, "--level", "host", "--yes"]);
        census.args(["--tool", shell, "--input", &input, "--effect", made, "--format", "json"]);
        let run = Run::of(&mut census, &machine.root());
        assert_eq!(run.json()["verdict"], verdict, "{run}");
    }
}

#[test]
#[ignore = "needs Claude Code in CENSUS_TEST_TOOLS"]
fn pinned_managed_claude_code() {
    check_managed(
        "claude-code",
        ["Bash", "command"],
        [".claude/settings.json", r#"{"disableAllHooks": true}"#],
    );
}

#[test]
#[ignore = "needs Codex in CENSUS_TEST_TOOLS"]
fn pinned_managed_codex() {
    check_managed("codex", ["exec_command", "cmd"], [".codex/config.toml", "[features]\nhooks = false\n"]);
}
