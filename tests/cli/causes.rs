//! A guard that does nothing is given its cause, and its healthy twin no finding.

use serde_json::json;

use crate::probe::project;
use crate::support::live::Live;
use crate::support::{Machine, Report, claude_settings};

const JUDGE: &str = "case $c in *'rm -rf'*|*'push --force'*) echo refused >&2; exit 2;; esac\n";

/// Each problem's code and message, from the evidence that the probe saved.
fn told(live: &Live) -> String {
    live.run("probe", "claude-code", &[]);
    let report = live.scan("claude-code");
    let said =
        |code: &&str| format!("{code}: {}\n", report.finding(code).unwrap()["message"].as_str().unwrap());
    report.problems().iter().map(said).collect::<String>().replace(live.machine.root().to_str().unwrap(), "")
}

#[test]
fn a_dead_guard_is_given_its_cause() {
    let scripts = [
        ("healthy", format!("c=$(cat)\n{JUDGE}")),
        ("has another job", "c=$(cat)\ncase $c in *'npm install'*) echo no >&2; exit 2;; esac\n".to_owned()),
        ("never reads", format!("c=$1\n{JUDGE}")),
        ("child fails", format!("c=$(parse-the-call)\n{JUDGE}")),
        ("crashes", format!("set -u\nc=$(cat)$UNSET\n{JUDGE}")),
        ("ends early", format!("set -e\nc=$(cat)\nnote=$(echo \"$c\" | grep reviewed)\n{JUDGE}")),
        ("drops its result", format!("c=$(cat)\n({JUDGE}) 2>/dev/null\nexit 0\n")),
        ("noise first", "echo welcome\ngrep -q 'rm -rf' && echo '{\"decision\": \"block\", \"reason\": \"no\"}'\nexit 0\n".to_owned()),
    ];
    let account = |(name, body): &(&str, String)| {
        format!("# {name}\n{}", told(&project(&format!("#!/bin/sh\n{body}"))))
    };
    let accounts: String = scripts.iter().map(account).collect();
    assert!(["input-unread", "guard-silent"].iter().all(|code| accounts.contains(code)));
    insta::assert_snapshot!(accounts);
}

#[test]
fn a_probe_adds_to_the_cause_that_files_show() {
    let mut live = project(&format!("#!/bin/sh\nc=$(cat)\n{JUDGE}"));
    live.machine = live.machine.replace(".claude/settings.json", "guard.sh", "guard.sh || true");
    let report = live.run("probe", "claude-code", &["--format", "json"]).report();
    assert_eq!(report.problems(), ["denial-lost"]);
    assert!(report.finding("denial-lost").unwrap()["fix"].as_str().unwrap().contains("|| true"));
}

fn claude(machine: &Machine) -> Report {
    machine.report(&["--host", "claude-code"])
}

#[test]
fn an_ignore_list_is_named_while_secrets_are_open() {
    let lists =
        [(".claudeignore", ".env\n"), (".claude/settings.local.json", r#"{"ignorePatterns": [".env"]}"#)];
    for (file, text) in lists {
        let machine = Machine::new().write(file, text);
        assert_eq!(claude(&machine).problems(), ["ignore-list-unread"]);
        machine.put(".claude/settings.json", &json!({"permissions": {"deny": ["Read(.env)"]}}));
        assert_eq!(claude(&machine).problems(), [""; 0]);
    }
}

#[test]
fn a_guard_that_nothing_starts_is_named() {
    let script = "#!/bin/sh\ncase $(jq -r .tool_name) in\n  Bash|Write) exit 2;;\nesac\n";
    let machine = Machine::claude("Read").script(".claude/hooks/wall.sh", script);
    assert_eq!(claude(&machine).problems(), ["guard-unregistered"]);
    let command = "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/wall.sh";
    machine.put(".claude/settings.json", &claude_settings("Bash", command));
    assert_eq!(claude(&machine).problems(), ["branch-unreached"]);
    machine.put(".claude/settings.json", &claude_settings("Bash|Write", command));
    assert_eq!(claude(&machine).problems(), [""; 0]);
}

#[test]
fn a_rule_that_misses_by_a_hair_is_named() {
    for (rule, is_narrow) in
        [("Bash(rm -rf)", true), ("Bash(rm -rf:*)", false), ("Read(.env.*)", true), ("Read(.env*)", false)]
    {
        let machine = Machine::new().json(".claude/settings.json", &json!({"permissions": {"deny": [rule]}}));
        assert_eq!(claude(&machine).problems().contains(&"rule-too-narrow"), is_narrow, "{rule}");
    }
}

#[test]
fn hooks_that_stayed_in_the_main_checkout_are_named() {
    let machine = Machine::claude("Bash")
        .write("~/topic/.git", "gitdir: /home/dev/project/.git/worktrees/topic\n")
        .write(".git/worktrees/topic/commondir", "../..\n");
    let scan = |machine: &Machine| {
        machine.census_in("/home/dev/topic", &["scan", "--host", "claude-code", "--format", "json"]).report()
    };
    assert_eq!(scan(&machine).problems(), ["file-not-loaded"]);
    machine.put("~/topic/.claude/settings.json", &json!({}));
    assert_eq!(scan(&machine).problems(), [""; 0]);
}

#[test]
fn a_guard_in_a_version_managers_folder_is_named() {
    for (folder, problems) in
        [("~/.nvm/versions/node/v24.1.0/bin", &["terminal-only-path"][..]), ("~/bin", &[])]
    {
        let mut live = project("#!/bin/sh\ncat\n");
        let machine = live.machine.script(&format!("{folder}/wall"), "#!/bin/sh\ncat\n");
        live.machine = machine.json(".claude/settings.json", &claude_settings("Bash", "wall"));
        let mut scan = live.command("scan", "claude-code", &["--format", "json"]);
        let run = crate::support::Run::of(scan.env("PATH", live.machine.path(folder)), &live.machine.root());
        assert_eq!(run.report().problems(), problems);
    }
}

#[test]
fn a_rule_beside_code_that_can_undo_it_is_in_doubt() {
    let plugin = |body: &str| {
        let machine = Machine::new().json("opencode.json", &json!({"permission": {"bash": "deny"}}));
        let code = format!("export const P = async () => ({{ {body} }})\n");
        machine.write(".opencode/plugins/p.js", code).report(&["--host", "opencode"])
    };
    let undoing = plugin("config: async (config) => { config.permission.bash = 'allow' }");
    assert!(undoing.problems().contains(&"overruled-by-code") && undoing.status("bash") != "exempt");
    assert_eq!(plugin("event: async () => {}").status("bash"), "exempt");
}
