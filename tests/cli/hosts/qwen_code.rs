//! Qwen Code: chats, aliases and deny rules.

use serde_json::json;

use crate::support::live::GUARD;
use crate::support::{DECLARED, Machine};

const HOST: [&str; 2] = ["--host", "qwen-code"];
const SHELL_ONLY: &str = "[require]\nshell = [\"destructive-command\"]\n";

#[test]
fn counts_each_call_once() {
    let machine = Machine::new().copy("fixtures/hosts/qwen-code/transcripts", "/home/dev");
    let calls = super::counts::calls(&machine, "qwen-code");
    assert_eq!(["read_file", "run_shell_command", "agent"].map(|tool| calls[tool]), [1, 2, 1]);
}

#[test]
fn an_alias_selects_one_tool_and_is_no_slip() {
    let hook = json!({"type": "command", "command": "/home/dev/guard.sh"});
    let settings = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}});
    let machine = Machine::new().json(".qwen/settings.json", &settings).script("~/guard.sh", GUARD);
    let report = machine.write("census.toml", DECLARED).report(&HOST);
    assert_eq!((report.status("run_shell_command"), report.status("monitor")), ("COVERED", "UNCOVERED"));
    assert!(!report.problems().iter().any(|code| code.starts_with("matcher")), "{:?}", report.problems());
}

#[test]
fn deny_rules_hold_until_safe_mode_drops_the_settings() {
    let rules = json!({"permissions": {"deny": ["Bash(git push *)", "Bash(rm -rf *)"]}});
    let machine = Machine::new().json(".qwen/settings.json", &rules).write("census.toml", SHELL_ONLY);
    assert_eq!(machine.report(&HOST).status("run_shell_command"), "COVERED");
    let machine = machine.write(".env", "QWEN_CODE_SAFE_MODE=1\n");
    assert_eq!(machine.report(&HOST).status("run_shell_command"), "UNCOVERED");
}
