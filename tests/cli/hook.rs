//! `census hook`: the adapter between a host and a guard.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::live::GUARD;
use crate::support::{Machine, PROJECT};

const HOSTS: [&str; 8] =
    ["claude-code", "codex", "gemini-cli", "copilot-cli", "cursor", "opencode", "pi", "openclaw"];
const ASKS: &str = r#"#!/bin/sh
echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": "sure?"}}'"#;
const RECORDS: &str = "#!/bin/sh\ncat >>events\n";

fn guarded(guard: &str) -> Machine {
    Machine::new().script("guard.sh", guard)
}

/// What the host sends before it runs this command.
fn shell_event(machine: &Machine, host: &str, command: &str) -> Value {
    let input = json!({"command": command});
    let usual = |name, tool| json!({"hook_event_name": name, "tool_name": tool, "tool_input": input});
    let mut event = match host {
        "claude-code" | "codex" => usual("PreToolUse", "Bash"),
        "gemini-cli" => usual("BeforeTool", "run_shell_command"),
        "cursor" => usual("preToolUse", "Shell"),
        "copilot-cli" => json!({"toolName": "bash", "toolArgs": input}),
        "opencode" => json!({"type": "tool.execute.before", "tool": "bash", "args": input}),
        "pi" => json!({"type": "tool_call", "toolName": "bash", "input": input}),
        _ => json!({"type": "before_tool_call", "toolName": "exec", "params": input}),
    };
    event["cwd"] = json!(machine.path(PROJECT));
    event
}

/// The exit code, then both streams.
fn reply(machine: &Machine, host: &str, flags: &[&str], event: impl ToString) -> String {
    let mut command = machine.command();
    command.env("PATH", "/usr/bin:/bin").current_dir(machine.path(PROJECT));
    command.args(["hook", "--host", host]).args(flags).args(["--", "./guard.sh"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let text = text.replace(machine.root().to_str().unwrap(), "");
    format!("{} {text}", output.status.code().unwrap()).trim().to_owned()
}

fn on_each_host(guard: &str, command: &str) -> String {
    let machine = guarded(guard);
    HOSTS
        .map(|host| format!("{host}: {}\n", reply(&machine, host, &[], shell_event(&machine, host, command))))
        .concat()
}

fn seen(machine: &Machine) -> Vec<Value> {
    machine.read("events").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_answer_takes_the_hosts_own_form() {
    let (passes, denies) = (on_each_host(GUARD, "ls"), on_each_host(GUARD, "rm -rf /"));
    insta::assert_snapshot!(format!(
        "passes\n{passes}\ndenies\n{denies}\nasks\n{}",
        on_each_host(ASKS, "ls")
    ));
    assert_eq!(
        on_each_host(&ASKS.replace("\"ask\"", "\"allow\""), "ls"),
        passes,
        "an allow must only abstain"
    );
}

#[test]
fn the_guard_sees_one_shape_from_every_host() {
    let machine = guarded(RECORDS);
    for host in HOSTS {
        reply(&machine, host, &[], shell_event(&machine, host, "ls"));
        let event = seen(&machine).pop().unwrap();
        let fields = ["/hook_event_name", "/tool_name", "/tool_input/command", "/census/host"];
        assert_eq!(
            fields.map(|field| event.pointer(field).unwrap().as_str().unwrap()),
            ["PreToolUse", "Bash", "ls", host]
        );
    }
}

#[test]
fn cline_gets_a_cancel_for_every_shape_of_a_command() {
    let machine = guarded("#!/bin/sh\ngrep -q 'rm -rf' || exit 0\necho refused >&2\nexit 2\n");
    let cancels = |input: Value| {
        let call = json!({"name": "run_commands", "input": input});
        let event =
            json!({"hookName": "tool_call", "workspaceRoots": [machine.path(PROJECT)], "tool_call": call});
        let reply = reply(&machine, "cline", &[], event);
        reply.contains(r#""cancel":true"#) && reply.contains("refused")
    };
    assert!(cancels(json!({"commands": ["ls", "rm -rf a"]})));
    assert!(cancels(json!({"commands": "rm -rf a"})));
    assert!(cancels(json!({"command": "rm -rf a"})));
    assert!(cancels(json!({"commands": [{"command": "rm", "args": ["-rf", "a"]}]})));
    assert!(!cancels(json!({"commands": ["ls"]})));
}

#[test]
fn a_patch_is_one_event_for_each_file_and_all_must_pass() {
    let patch = |machine: &Machine, second: &str| {
        let text = format!(
            "*** Begin Patch\n*** Add File: a.txt\n+a\n*** Update File: {second}\n@@\n-x\n+y\n*** End Patch"
        );
        let mut event = shell_event(machine, "codex", &text);
        event["tool_name"] = "apply_patch".into();
        reply(machine, "codex", &[], event)
    };
    let machine = guarded(RECORDS);
    patch(&machine, "b.txt");
    let calls: Vec<Value> =
        seen(&machine).iter().map(|it| json!([it["tool_name"], it["tool_input"]["file_path"]])).collect();
    assert_eq!(calls, [json!(["Write", machine.path("a.txt")]), json!(["Edit", machine.path("b.txt")])]);
    let machine = guarded(GUARD);
    assert_eq!(patch(&machine, "b.txt"), "0");
    assert!(patch(&machine, ".env").contains("deny"));
}

#[test]
fn every_failure_is_a_denial_that_names_its_cause() {
    let answer = |machine: Machine, edit: fn(String) -> String| {
        let event = edit(shell_event(&machine, "gemini-cli", "ls").to_string());
        reply(&machine, "gemini-cli", &["--timeout", "1"], event) + "\n"
    };
    let guards =
        ["echo broken >&2; exit 1", "kill -9 $$", "sleep 600", "echo garbage", "echo '{\"decision\": 7}'"];
    let mut text =
        guards.map(|body| answer(guarded(&format!("#!/bin/sh\n{body}\n")), |event| event)).concat();
    text += &answer(Machine::new(), |event| event);
    text += &answer(guarded(GUARD), |_| String::new());
    text += &answer(guarded(GUARD), |event| event[..20].to_owned());
    text += &answer(guarded(GUARD), |event| event.replace("tool_input", "other"));
    text += &answer(guarded(GUARD), |event| event.replace("\"command\"", "\"other\""));
    assert!(text.lines().all(|line| line.starts_with(r#"0 {"decision":"deny""#)), "{text}");
    insta::assert_snapshot!(text);
}

#[test]
fn a_cwd_in_another_repository_is_denied_through_a_symlink_too() {
    let machine = guarded(GUARD)
        .folder("src")
        .write("~/other/.git/HEAD", "ref: refs/heads/main\n")
        .symlink("link", "../other");
    let from = |folder| {
        let mut event = shell_event(&machine, "codex", "ls");
        event["cwd"] = json!(machine.path(folder));
        reply(&machine, "codex", &[], event)
    };
    assert_eq!(from("src"), "0");
    assert!(["~/other", "link"].map(from).iter().all(|reply| reply.contains("another repository")));
}

#[test]
fn later_phases_never_claim_a_veto() {
    let machine = guarded(GUARD);
    let mut event = shell_event(&machine, "claude-code", "rm -rf /");
    event["hook_event_name"] = "PostToolUse".into();
    let after = reply(&machine, "claude-code", &["--phase", "post-action"], &event);
    assert!(
        after.contains("already happened") && !after.contains("deny") && !after.contains("block"),
        "{after}"
    );
    assert!(reply(&machine, "opencode", &["--phase", "end-of-turn"], "{}").contains("unsupported"));
}

#[test]
fn reasons_are_redacted() {
    let replies = on_each_host("#!/bin/sh\ncat >&2\nexit 2\n", "deploy --token q7Zr41planted9KxVw2");
    assert!(replies.contains("deploy") && !replies.contains("planted"), "{replies}");
}

#[test]
fn half_an_emoji_is_no_reason_to_deny() {
    let machine = guarded(GUARD);
    for host in HOSTS {
        let answer = |command| {
            reply(
                &machine,
                host,
                &[],
                shell_event(&machine, host, command).to_string().replace("HALF", r"\ud83d"),
            )
        };
        assert_eq!(answer("echo HALF"), answer("echo"), "{host}");
        assert_eq!(answer("rm -rf HALF"), answer("rm -rf /"), "{host}");
    }
}

/// Hides its first argument wherever the tool's output has it.
const REDACTS: &str = r#"#!/usr/bin/env python3
import json, sys
output = json.dumps(json.load(sys.stdin)["tool_response"]).replace((sys.argv + ["ONE"])[1], "[hidden]")
print(json.dumps({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": json.loads(output)}}))
"#;

/// What the host sends after a command has printed this.
fn result_event(machine: &Machine, host: &str, text: &str) -> Value {
    let parts = json!([{"type": "text", "text": text}]);
    let (name, field, output) = match host {
        "claude-code" => ("PostToolUse", "tool_response", json!({"stdout": text, "stderr": ""})),
        "codex" => ("PostToolUse", "tool_response", json!(text)),
        "gemini-cli" => ("AfterTool", "tool_response", json!({"llmContent": text, "returnDisplay": text})),
        "copilot-cli" => {
            ("postToolUse", "toolResult", json!({"resultType": "success", "textResultForLlm": text}))
        }
        "cursor" => ("postToolUse", "tool_output", json!(text)),
        "opencode" => ("tool.execute.after", "output", json!({"title": "cat", "output": text})),
        "pi" => ("tool_result", "content", parts),
        _ => ("after_tool_call", "result", json!({"content": parts})),
    };
    let mut event = shell_event(machine, host, "cat notes");
    let name_field = if event["type"].is_string() { "type" } else { "hook_event_name" };
    (event[name_field], event[field]) = (name.into(), output);
    event
}

#[test]
fn a_replaced_output_passes_each_guard_in_turn_and_reaches_every_host() {
    let machine = guarded(REDACTS);
    let flags =
        ["--phase", "post-action", "--then", "-- ./guard.sh TWO", "--then", "--kinds mcp -- ./guard.sh and"];
    let answer = |host| {
        format!("{host}: {}\n", reply(&machine, host, &flags, result_event(&machine, host, "ONE and TWO")))
    };
    insta::assert_snapshot!(HOSTS.map(answer).concat());
}

#[test]
fn a_guard_that_fails_does_not_undo_anothers_redaction() {
    let machine = guarded(REDACTS);
    let flags = ["--phase", "post-action", "--then", "-- ./missing.sh"];
    let answer = reply(&machine, "codex", &flags, result_event(&machine, "codex", "ONE"));
    assert!(answer.contains("[hidden]") && answer.contains("missing.sh"), "{answer}");
}

#[test]
fn a_field_is_carried_or_named() {
    let guard = r#"#!/bin/sh
echo '{"systemMessage": "hello", "new": 1, "hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": "mind"}}'"#;
    insta::assert_snapshot!(on_each_host(guard, "ls"));
}
