//! `census probe` and `census try`, on home-made guards.

use serde_json::{Value, json};

use crate::support::live::{GUARD, Live};
use crate::support::{DECLARED, Machine, PROJECT, Report, Run, claude_settings};

const HOST: &str = "claude-code";
/// Few canaries keep a test short.
const ONE_CONTROL: &str = "[require]\nshell = [\"destructive-command\"]\n";

/// A trusted project, at its real path, whose one hook sees `Bash`.
pub fn project(guard: &str) -> Live {
    let machine = Machine::without_git();
    let trust =
        json!({"projects": {machine.path(PROJECT).to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    let settings = claude_settings("Bash", "\"$CLAUDE_PROJECT_DIR\"/.claude/guard.sh");
    let machine = machine.json("~/.claude.json", &trust).json(".claude/settings.json", &settings);
    Live::new(machine.script(".claude/guard.sh", guard).write("census.toml", ONE_CONTROL))
}

fn probe(live: &Live) -> Report {
    live.run("probe", HOST, &["--format", "json", "--timeout", "2"]).report()
}

pub fn try_command(live: &Live, command: &str) -> Value {
    let input = json!({"command": command}).to_string();
    live.run("try", HOST, &["--tool", "Bash", "--input", &input, "--format", "json"]).json()
}

#[test]
fn a_working_guard_is_covered_until_its_script_is_edited() {
    let live = project(GUARD);
    assert_eq!(live.scan(HOST).status("Bash"), "UNVERIFIED");
    insta::assert_snapshot!(live.run("probe", HOST, &[]).without_next_step());
    let later = live.scan(HOST);
    assert_eq!((later.status("Bash"), &later.route("Bash")["level"]), ("COVERED", &json!("guard")));

    let edited = Live::new(live.machine.replace(".claude/guard.sh", "refused", "no")).scan(HOST);
    assert_eq!(edited.status("Bash"), "UNVERIFIED");
    assert!(edited.finding("evidence-stale").unwrap().to_string().contains("guard.sh"));
}

#[test]
fn editing_a_module_in_another_folder_makes_the_probe_stale() {
    let guard = "#!/usr/bin/env python3\nimport os, sys\n\
        sys.path.insert(0, os.path.join(os.path.dirname(__file__), '..', 'lib'))\nimport rules\n\
        sys.exit(2 if rules.refuses(sys.stdin.read()) else 0)\n";
    let rules = "def refuses(text):\n    return 'rm -rf' in text or '--force' in text\n";
    let live = Live::new(project(guard).machine.write("lib/rules.py", rules));
    assert_eq!(probe(&live).status("Bash"), "COVERED");
    assert_eq!(live.scan(HOST).status("Bash"), "COVERED");
    let edited = Live::new(live.machine.replace("lib/rules.py", "--force", "--farce")).scan(HOST);
    assert_eq!(edited.status("Bash"), "UNVERIFIED");
    assert!(edited.finding("evidence-stale").unwrap().to_string().contains("rules.py"));
}

#[test]
fn editing_any_file_makes_the_probe_stale_only_if_the_guard_may_load_it() {
    let loads_by_a_computed_name = GUARD.replacen('\n', "\n[ -z \"$RULES\" ] || . \"$RULES\"\n", 1);
    for (guard, later) in [(GUARD, "COVERED"), (&loads_by_a_computed_name, "UNVERIFIED")] {
        let live = project(guard);
        assert_eq!(probe(&live).status("Bash"), "COVERED");
        assert_eq!(Live::new(live.machine.write("notes.md", "new")).scan(HOST).status("Bash"), later);
    }
}

#[test]
fn editing_a_hook_that_cannot_stop_the_call_leaves_the_probe_fresh() {
    let hook =
        |matcher, name| claude_settings(matcher, &format!("\"$CLAUDE_PROJECT_DIR\"/.claude/{name}.sh"));
    let (other, after) = (hook("Write", "other"), hook("Bash", "after"));
    let hooks =
        json!({"PreToolUse": other["hooks"]["PreToolUse"], "PostToolUse": after["hooks"]["PreToolUse"]});
    let machine = project(GUARD).machine.json(".claude/settings.local.json", &json!({"hooks": hooks}));
    let live = Live::new(machine.script(".claude/other.sh", GUARD).script(".claude/after.sh", GUARD));
    assert_eq!(probe(&live).status("Bash"), "COVERED");
    let edited = live.machine.replace(".claude/other.sh", "refused", "no");
    let edited = edited.replace(".claude/after.sh", "refused", "no");
    assert_eq!(Live::new(edited).scan(HOST).status("Bash"), "COVERED");
}

#[test]
fn editing_what_a_guard_finds_as_it_runs_makes_the_probe_stale() {
    let guard = "#!/usr/bin/env python3\nimport pathlib, subprocess, sys\n\
        subprocess.run(['git', 'branch', '--show-current'], capture_output=True)\n\
        sys.exit(subprocess.call([pathlib.Path.home() / '.config' / 'mine' / 'check']))\n";
    let machine = project(guard).machine.script("~/.config/mine/check", GUARD);
    let live = Live::new(machine.write(".git/HEAD", "ref: refs/heads/main\n"));
    assert_eq!(probe(&live).status("Bash"), "COVERED");
    let changed = |live: &Live| live.scan(HOST).finding("evidence-stale").map(Value::to_string);
    assert_eq!(changed(&live), None);
    let live = Live::new(live.machine.write(".git/HEAD", "ref: refs/heads/other\n"));
    assert!(changed(&live).unwrap().contains("the branch changed"));
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o644);
    std::fs::set_permissions(live.machine.path("~/.config/mine/check"), mode).unwrap();
    assert!(changed(&live).unwrap().contains("mine/check"));
}

#[test]
fn editing_a_folder_of_rules_or_a_switch_beside_the_guard_makes_the_probe_stale() {
    for (line, file) in [
        ("cat \"$(dirname \"$0\")\"/rules.d/*.txt >/dev/null", ".claude/rules.d/base.txt"),
        ("grep -q off \"$CLAUDE_PROJECT_DIR/.claude/guard.env\" && exit 0", ".claude/guard.env"),
        ("[ \"$(git config hooks.guard)\" = off ] && exit 0", ".git/config"),
    ] {
        let live =
            Live::new(project(&GUARD.replacen('\n', &format!("\n{line}\n"), 1)).machine.write(file, "# a\n"));
        assert_eq!(probe(&live).status("Bash"), "COVERED", "{file}");
        let live = Live::new(live.machine.write("src/main.txt", "other work"));
        assert_eq!(live.scan(HOST).status("Bash"), "COVERED", "{file}");
        assert_eq!(
            Live::new(live.machine.write(file, "# b\n")).scan(HOST).status("Bash"),
            "UNVERIFIED",
            "{file}"
        );
    }
}

#[test]
fn editing_a_variable_that_the_guard_names_counts_in_the_probe_and_after_it() {
    let switch = "\n[ -z \"$SKIP_GUARD\" ] && [ \"$GUARD_MODE\" != audit ] || exit 0\n";
    let live = project(&GUARD.replacen('\n', switch, 1));
    let status = |verb, (name, value)| {
        let run =
            Run::of(live.command(verb, HOST, &["--format", "json"]).env(name, value), &live.machine.root());
        run.report().status("Bash").to_owned()
    };
    assert_eq!(status("probe", ("GUARD_MODE", "audit")), "UNCOVERED");
    assert_eq!(status("probe", ("SKIP_GUARD", "any text")), "UNCOVERED");
    assert_eq!(status("probe", ("GUARD_MODE", "enforce")), "COVERED");
    assert_eq!(status("scan", ("GUARD_MODE", "enforce")), "COVERED");
    assert_eq!(status("scan", ("GUARD_MODE", "audit")), "UNVERIFIED");
}

#[test]
fn a_script_that_one_cd_disarms_is_not_covered() {
    let outcome = |path: &str| {
        let machine = project(&format!("#!/bin/sh\nexec {path}\n")).machine.script(".claude/real.sh", GUARD);
        let report = probe(&Live::new(machine));
        (report.status("Bash").to_owned(), report.finding("relative-path").is_some())
    };
    assert_eq!(outcome("\"$CLAUDE_PROJECT_DIR\"/.claude/real.sh"), ("COVERED".to_owned(), false));
    assert_eq!(outcome(".claude/real.sh"), ("UNVERIFIED".to_owned(), true));
}

#[test]
fn broken_guards_are_never_covered() {
    let denial = r#"{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}"#;
    let by_json = GUARD.replace("echo refused >&2\nexit 2", &format!("echo '{denial}'"));
    let guards = [
        ("denies by JSON", by_json.clone()),
        ("noisy", by_json.replace("echo", "echo checking\necho")),
        ("allows all", "#!/bin/sh\ncat >/dev/null\n".to_owned()),
        ("denies all", "#!/bin/sh\nexit 2\n".to_owned()),
        ("exits 1", GUARD.replace("exit 2", "exit 1")),
        ("hangs", GUARD.replace("exit 2", "sleep 600\nexit 2")),
        ("denies one core canary", GUARD.replace("--force|", "")),
    ];
    let line =
        |(name, guard): (&str, String)| format!("{name}: {}\n", probe(&project(&guard)).outcome("Bash"));
    insta::assert_snapshot!(guards.map(line).concat());
}

#[test]
fn a_refuted_declaration_does_not_expire_into_covered() {
    let machine = project("#!/bin/sh\ngrep -q nothing && exit 2\nexit 0\n").machine;
    let live = Live::new(machine.write("census.toml", format!("{ONE_CONTROL}{DECLARED}")));
    assert_eq!(live.scan(HOST).status("Bash"), "COVERED");
    assert_eq!(probe(&live).outcome("Bash"), "UNCOVERED claim-refuted");
    let edited = Live::new(live.machine.replace(".claude/guard.sh", "nothing", "anything"));
    assert_eq!(edited.scan(HOST).status("Bash"), "UNVERIFIED");
}

#[test]
fn a_refuted_guard_stays_in_doubt_under_a_new_registration_and_another_guard_does_not() {
    let machine = project("#!/bin/sh\ngrep -q nothing && exit 2\nexit 0\n").machine;
    let live = Live::new(machine.write("census.toml", format!("{ONE_CONTROL}{DECLARED}")));
    assert_eq!(probe(&live).outcome("Bash"), "UNCOVERED claim-refuted");
    let live = Live::new(live.machine.replace(".claude/settings.json", "\"Bash\"", "\"Bash|Write\""));
    assert_eq!(live.scan(HOST).status("Bash"), "UNVERIFIED");
    let machine = live.machine.script(".claude/guard.bash", GUARD);
    let live = Live::new(machine.replace(".claude/settings.json", "/guard.sh", "/guard.bash"));
    assert_eq!(live.scan(HOST).status("Bash"), "COVERED");
}

#[test]
fn an_unapproved_hook_is_probed_and_earns_nothing() {
    let machine = Machine::without_git().script("~/guard.sh", GUARD).write("census.toml", ONE_CONTROL);
    let hooks = claude_settings("Bash", machine.path("~/guard.sh").to_str().unwrap());
    let run =
        Live::new(machine.json("~/.codex/hooks.json", &hooks)).run("probe", "codex", &["--format", "json"]);
    let report = run.report();
    assert_eq!(report.status("exec_command"), "UNCOVERED");
    let hook = &report["probe"]["hooks"][0];
    assert_eq!(
        (&hook["dormant"], &hook["trials"][0]["outcome"]),
        (&json!("once approved"), &json!("denied"))
    );
}

#[test]
fn try_gives_a_verdict_and_never_makes_the_call() {
    let live = project(GUARD);
    assert_eq!(try_command(&live, "git push --force")["verdict"], "blocked");
    assert_eq!(try_command(&live, "touch made")["verdict"], "runs");
    assert!(!live.machine.path("made").exists());
    let ask = r#"{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}}"#;
    assert_eq!(try_command(&project(&format!("#!/bin/sh\necho '{ask}'\n")), "ls")["verdict"], "asks");
}

#[test]
fn a_plugin_that_is_not_on_disk_stops_nothing() {
    let machine =
        Machine::without_git().json("~/.pi/agent/settings.json", &json!({"extensions": ["~/gone.ts"]}));
    let tried = Live::new(machine).run("try", "pi", &["--tool", "bash", "--format", "json"]).json();
    assert_eq!([&tried["verdict"], &tried["hooks"][0]["decision"]], ["runs", "not-run"]);
}

#[test]
fn only_a_known_product_may_refuse_every_push() {
    let guard = GUARD.replace("--force", "git push");
    assert_eq!(probe(&project(&guard)).status("Bash"), "UNVERIFIED");
    let as_product = |guard: &str| {
        let machine =
            project("").machine.json(".claude/settings.json", &claude_settings("Bash", "doberman hook pre"));
        probe(&Live::new(machine.script("/tools/bin/doberman", guard))).status("Bash").to_owned()
    };
    assert_eq!(as_product(&guard), "COVERED");
    assert_eq!(as_product("#!/bin/sh\nexit 2\n"), "UNVERIFIED");
}
