//! Known guards: what each supplies by mode, host and tool, and what turns it off.

use serde_json::json;

use crate::support::{Machine, PROJECT, claude_settings};

const SAFETY_NET: &str = "cc-safety-net hook --coding-cli";

/// A machine with every product installed, on which a shell route needs only `control`.
fn machine(control: &str) -> Machine {
    let mut tree = Machine::new();
    for program in ["bash", "python3", "npx", "cc-safety-net", "doberman", "dcg", "rtk", "tirith", "ggshield"]
    {
        tree = tree.script(&format!("/usr/bin/{program}"), "");
    }
    tree = tree.write("census.toml", format!("[require]\nshell = [\"{control}\"]\n"));
    let trust = json!({"projects": {PROJECT: {"hasTrustDialogAccepted": true}}});
    tree.json("~/.claude.json", &trust)
}

fn on_claude(tree: &Machine, command: &str, tool: &str) -> String {
    tree.put("/home/dev/.claude/settings.json", &claude_settings("*", command));
    tree.report(&["--host", "claude-code"]).outcome(tool)
}

fn on_cursor(tree: &Machine, command: &str, tool: &str) -> String {
    let hooks = json!({"version": 1, "hooks": {"preToolUse": [{"command": command}]}});
    tree.put("/home/dev/.cursor/hooks.json", &hooks);
    tree.report(&["--host", "cursor"]).outcome(tool)
}

#[test]
fn a_matched_tool_is_covered_only_where_the_guard_judges_it() {
    let tree = machine("destructive-command");
    for (command, tool, wanted) in [
        (SAFETY_NET, "Bash", "COVERED"),
        (SAFETY_NET, "Read", "COVERED"),
        (SAFETY_NET, "Monitor", "UNCOVERED"),
        (SAFETY_NET, "WebFetch", "UNCOVERED"),
        ("doberman hook pre", "Write", "COVERED"),
        ("doberman hook pre", "Read", "UNCOVERED"),
        ("/usr/bin/dcg", "Monitor", "COVERED"),
        ("/usr/bin/dcg", "Write", "UNCOVERED"),
        ("rtk hook claude", "Bash", "UNCOVERED"),
        ("ggshield secret scan ai-hook", "Bash", "UNCOVERED"),
    ] {
        assert_eq!(on_claude(&tree, command, tool), wanted, "{command} on {tool}");
    }
}

#[test]
fn the_wrong_mode_supplies_nothing() {
    let tree = machine("destructive-command");
    assert_eq!(on_claude(&tree, "cc-safety-net hook --gemini-cli", "Bash"), "UNCOVERED wrong-mode");
    assert_eq!(on_claude(&tree, "doberman hook post", "Bash"), "UNCOVERED wrong-mode");
    assert_eq!(on_claude(&tree, "dcg --version", "Bash"), "UNVERIFIED product-unconfirmed");

    let tree = machine("destructive-command");
    assert_eq!(on_cursor(&tree, SAFETY_NET, "Shell"), "UNCOVERED wrong-mode");
    assert_eq!(on_cursor(&tree, "cc-safety-net hook --cursor", "Shell"), "COVERED");
    assert_eq!(on_cursor(&tree, "doberman hook cursor", "Read"), "COVERED");
}

#[test]
fn an_imported_registration_is_judged_for_the_host_that_imports_it() {
    for (command, wanted) in [(SAFETY_NET, "UNCOVERED guard-abstains"), ("doberman hook pre", "COVERED")] {
        let tree = machine("destructive-command");
        assert_eq!(on_claude(&tree, command, "Bash"), "COVERED");
        assert_eq!(tree.report(&["--host", "cursor"]).outcome("Shell"), wanted);
    }
}

#[test]
fn a_switch_removes_only_the_controls_that_it_touches() {
    let mut tree = machine("destructive-command");
    let policy = format!("{PROJECT}/.cc-safety-net/policy.json");
    tree = tree.write(&policy, r#"{"secret_protection": {"enabled": false}}"#);
    assert_eq!(on_claude(&tree, SAFETY_NET, "Bash"), "COVERED guard-off");
    assert_eq!(on_claude(&tree, SAFETY_NET, "Read"), "UNCOVERED guard-off");
    tree = tree.write(&policy, r#"{"destructive_command_protection": {"allow_paths": ["/"]}}"#);
    assert_eq!(on_claude(&tree, SAFETY_NET, "Bash"), "UNVERIFIED guard-relaxed");
    tree = tree.write(&policy, "{");
    assert_eq!(on_claude(&tree, SAFETY_NET, "Bash"), "UNVERIFIED guard-relaxed");
    tree = tree.write(&policy, r#"{"destructive_command_protection": {"enabled": true, "overrides": {}}}"#);
    assert_eq!(on_claude(&tree, SAFETY_NET, "Bash"), "COVERED");
}

#[test]
fn exclusions_and_variables_turn_a_guard_off() {
    let mut tree = machine("destructive-command");
    let exclusions = "/home/dev/.doberman/excluded_projects.json";
    tree = tree.write(".doberman/policies.yaml", "enforcement: off\n");
    tree = tree.write(exclusions, r#"{"excluded": ["/home/dev/proj"]}"#);
    assert_eq!(on_claude(&tree, "doberman hook pre", "Bash"), "COVERED");
    tree = tree.write(exclusions, r#"{"excluded": ["/home/dev"]}"#);
    assert_eq!(on_claude(&tree, "doberman hook pre", "Bash"), "UNCOVERED guard-off");
    assert_eq!(on_claude(&tree, "DOBERMAN_HOME=/srv doberman hook pre", "Bash"), "COVERED");

    assert_eq!(on_claude(&tree, "env DCG_BYPASS=1 dcg", "Bash"), "UNCOVERED guard-off");
    tree = tree.write("/srv/dcg.toml", "[policy]\ndefault_mode = \"log\"\n");
    for variable in ["DCG_DISABLE=helm,core.git", "DCG_POLICY_DEFAULT_MODE=Warn", "DCG_CONFIG=/srv/dcg.toml"]
    {
        assert_eq!(on_claude(&tree, &format!("{variable} dcg"), "Bash"), "UNVERIFIED guard-relaxed");
    }
    for variable in ["DCG_DISABLE=kubernetes.helm", "DCG_POLICY_DEFAULT_MODE=deny", "DCG_CONFIG=/none.toml"] {
        assert_eq!(on_claude(&tree, &format!("{variable} dcg"), "Bash"), "COVERED");
    }
    tree = tree.write("/etc/dcg/config.toml", "[policy.rules]\n\"core.git:push-force\" = \"warn\"\n");
    assert_eq!(on_claude(&tree, "dcg", "Bash"), "UNVERIFIED guard-relaxed");
}

#[test]
fn a_project_file_does_not_become_a_product_by_its_name() {
    let mut tree = machine("destructive-command");
    tree = tree.script("bin/dcg", "#!/bin/sh\n");
    assert_eq!(on_claude(&tree, &format!("{PROJECT}/bin/dcg"), "Bash"), "UNVERIFIED product-unconfirmed");

    let package = format!("{PROJECT}/node_modules/cc-safety-net");
    let command = format!("{package}/cc-safety-net.js hook --coding-cli");
    tree = tree.script(&format!("{package}/cc-safety-net.js"), "#!/usr/bin/env node\n");
    tree = tree.script("/usr/bin/node", "");
    assert_eq!(on_claude(&tree, &command, "Bash"), "UNVERIFIED product-unconfirmed");
    tree = tree.write(&format!("{package}/package.json"), r#"{"name": "cc-safety-net"}"#);
    assert_eq!(on_claude(&tree, &command, "Bash"), "COVERED");
}

#[test]
fn a_script_that_is_installed_into_the_project_is_recognised_and_not_credited() {
    for (control, folder, wanted) in [
        ("remote-exec", "/opt", "COVERED"),
        ("remote-exec", PROJECT, "UNVERIFIED"),
        ("destructive-command", PROJECT, "UNCOVERED"),
    ] {
        let (mut tree, script) = (machine(control), format!("{folder}/tirith-check.py"));
        tree = tree.write(&script, "import sys\nsys.stdin.read()\n");
        assert_eq!(on_claude(&tree, &format!("python3 {script}"), "Bash"), wanted, "{control} in {folder}");
    }
}

#[test]
fn a_fallback_that_fails_closed_keeps_its_credit() {
    let mut tree = machine("test-tamper");
    let command = "npx --yes --global --userconfig=/dev/null --node-options=' ' --script-shell= --ignore-scripts \
                   tamperward@2.41.0 hook claude || (echo tamperward: failed to start >&2 && exit 2)";
    assert_eq!(on_claude(&tree, command, "Bash"), "COVERED");
    tree = tree.write(".tamperward.yml", "rules:\n  test-deletion:\n    severity: warn\n");
    assert_eq!(on_claude(&tree, command, "Bash"), "UNVERIFIED guard-relaxed");
}

#[test]
fn a_report_says_whether_an_entry_was_measured_or_read() {
    let tree = machine("destructive-command");
    for (command, wanted) in [(SAFETY_NET, "measured, version 2.4.5"), ("dcg", "read, version 0.16.0")] {
        on_claude(&tree, command, "Bash");
        assert_eq!(tree.report(&[])["hooks"][0]["catalogue"], wanted);
    }
}

#[test]
fn hookify_is_off_until_a_rule_blocks() {
    let hooks = claude_settings("*", "python3 /opt/pretooluse.py");
    let market =
        json!({"name": "m", "owner": {"name": "m"}, "plugins": [{"name": "hookify", "source": "./hookify"}]});
    let source =
        json!({"m": {"source": {"source": "directory", "path": "/opt/m"}, "installLocation": "/opt/m"}});
    let installed =
        json!({"version": 2, "plugins": {"hookify@m": [{"scope": "user", "installPath": "/opt/m/hookify"}]}});
    let mut tree = machine("destructive-command")
        .write("/opt/pretooluse.py", "import sys\nsys.stdin.read()\n")
        .json("/opt/m/.claude-plugin/marketplace.json", &market)
        .json("/opt/m/hookify/.claude-plugin/plugin.json", &json!({"name": "hookify"}))
        .json("/opt/m/hookify/hooks/hooks.json", &hooks)
        .json("~/.claude/plugins/known_marketplaces.json", &source)
        .json("~/.claude/plugins/installed_plugins.json", &installed)
        .json("~/.claude/settings.json", &json!({"enabledPlugins": {"hookify@m": true}}));
    for (rule, wanted) in [("pattern: rm", "UNCOVERED guard-off"), ("action: block", "UNVERIFIED")] {
        tree = tree.write(".claude/hookify.rm.local.md", format!("---\nenabled: true\n{rule}\n---\n"));
        assert_eq!(tree.report(&["--host", "claude-code"]).outcome("Bash"), wanted);
    }
}
