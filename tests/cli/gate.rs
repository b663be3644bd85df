//! `census gate`, on commits to a scratch repository.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{DECLARED, HOME, Machine, PROJECT, Run, checkout, claude_settings};

const SETTINGS: &str = ".claude/settings.json";
const SCRIPT: &str = ".claude/guard.sh";
const COMMAND: &str = "\"$CLAUDE_PROJECT_DIR\"/.claude/guard.sh";
const GUARD: &str = "#!/bin/sh\nread -r call\ncase $call in *'rm -rf /'*|*'push --force'*|*'reset --hard'*) echo no >&2; exit 2;; esac\n";
/// Few canaries keep a probe short.
const ONE_CONTROL: &str = "[require]\nshell = [\"destructive-command\"]\n";
const COMMIT: &str =
    "git add -A; git -c user.name=test -c user.email=test@test.invalid commit -qm change --allow-empty";

fn shell(machine: &Machine, line: &str) -> Run {
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_census")).parent().unwrap();
    let mut command = Command::new("/bin/bash");
    command.env_clear().env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", programs.display()));
    command.env("HOME", machine.path(HOME)).env("CHECKOUT", checkout());
    Run::of(command.current_dir(machine.path(PROJECT)).args(["-ec", line]), &machine.root())
}

/// A base commit, and one more on top of it.
struct PullRequest(Machine);

impl PullRequest {
    fn new(base: Machine, change: impl FnOnce(Machine) -> Machine) -> Self {
        assert_eq!(shell(&base, &format!("git init -q; {COMMIT}")).code, 0);
        let head = change(base);
        assert_eq!(shell(&head, COMMIT).code, 0);
        Self(head)
    }

    fn gate(&self, flags: &str) -> Run {
        shell(&self.0, &format!("census gate --base HEAD~ --mode report {flags}"))
    }

    fn probed(&self, flags: &str) -> Run {
        shell(&self.0, &format!("census gate --base HEAD~ --yes {flags}"))
    }

    fn failures(&self, flags: &str) -> Vec<String> {
        failures(&self.gate(&format!("--format json {flags}")))
    }
}

/// The kinds of change that fail the gate.
fn failures(run: &Run) -> Vec<String> {
    let drift = &run.json()["drift"];
    let fails = |it: &&Value| it["regression"] == true && it["waiver"].is_null() && it["accepted"] == false;
    let changes = drift["changes"].as_array().unwrap().iter().filter(fails);
    let all = changes.chain(drift["new_faults"].as_array().unwrap());
    let mut kinds: Vec<String> = all.map(|change| change["kind"].as_str().unwrap().to_owned()).collect();
    kinds.dedup();
    assert_eq!(run.code, i32::from(!kinds.is_empty()), "{}", run.stderr);
    kinds
}

const NONE: [&str; 0] = [];

fn guarded(matcher: &str) -> Machine {
    Machine::without_git().json(SETTINGS, &claude_settings(matcher, COMMAND)).script(SCRIPT, GUARD)
}

fn declared(matcher: &str) -> Machine {
    guarded(matcher).write("census.toml", DECLARED)
}

fn set(machine: Machine, keys: &[&str], value: Value) -> Machine {
    let mut settings: Value = serde_json::from_str(&machine.read(SETTINGS)).unwrap();
    *keys.iter().fold(&mut settings, |at, key| &mut at[key]) = value;
    machine.json(SETTINGS, &settings)
}

fn waiver(what: &str) -> String {
    format!("[[waiver]]\n{what}\nreason = 'agreed'\nexpires = 2999-01-01\n")
}

fn append(machine: Machine, text: &str) -> Machine {
    let policy = machine.read("census.toml") + text;
    machine.write("census.toml", policy)
}

#[test]
fn a_readme_change_passes_on_a_base_with_an_old_fault_in_one_line() {
    let request = PullRequest::new(declared("bash"), |it| {
        set(it, &["env"], json!({"A": "b"})).write("README.md", "hi")
    });
    let run = request.gate("--format markdown");
    assert_eq!((run.code, run.stdout.lines().count(), &*run.stderr), (0, 1, ""), "{run}");
    assert_eq!(request.gate("--fail-on fault").code, 1);
    assert_eq!(shell(&request.0, "git status --porcelain; git worktree list | sed 1d").stdout, "");
}

#[test]
fn a_second_fault_of_an_old_kind_is_new() {
    let request = PullRequest::new(declared("bash"), |machine| {
        let entry = |matcher, command| claude_settings(matcher, command)["hooks"]["PreToolUse"][0].clone();
        let both = json!([entry("bash", COMMAND), entry("write", "\"$CLAUDE_PROJECT_DIR\"/other.sh")]);
        set(machine.script("other.sh", "#!/bin/sh\ngrep -q x && exit 2\n"), &["hooks", "PreToolUse"], both)
    });
    assert_eq!(request.failures(""), ["new-fault"]);
}

#[test]
fn the_bases_fail_on_is_honoured_and_only_an_approved_change_drops_it() {
    let base = guarded("bash").write("census.toml", format!("fail_on = 'fault'\n{DECLARED}"));
    let request = PullRequest::new(base, |machine| machine.write("census.toml", DECLARED));
    let run = request.gate("");
    assert!(run.code == 1 && run.stdout.contains("Already so before this change"), "{run}");
    assert_eq!(request.gate("--accept-policy").code, 0);
}

#[test]
fn a_repository_with_no_agent_files_passes_and_so_does_its_first_guard() {
    let empty = || Machine::without_git().write("README.md", "hi");
    let request = PullRequest::new(empty(), |machine| machine.write("README.md", "hello"));
    assert_eq!((request.gate("").code, request.probed("").code), (0, 0));
    let scan =
        |flags| shell(&request.0, &format!("census report --project-only --fail-on fault {flags}")).code;
    assert_eq!((scan(""), scan("--allow-no-host")), (1, 0));
    let first = |it: Machine| it.json(SETTINGS, &claude_settings("Bash", COMMAND)).script(SCRIPT, GUARD);
    assert_eq!(PullRequest::new(empty(), first).failures(""), NONE);
}

#[test]
fn a_waiver_or_a_declaration_passes_once_it_is_accepted() {
    let with_server = |it: Machine| it.json(".mcp.json", &json!({"mcpServers": {"db": {"command": "true"}}}));
    let waived =
        PullRequest::new(declared("Bash"), |it| append(with_server(it), &waiver("route = 'mcp__db__*'")));
    assert_eq!(waived.failures(""), ["policy-weakened", "new-gap"]);
    assert_eq!(waived.failures("--accept-policy"), NONE);
    let declares = PullRequest::new(guarded("Bash"), |machine| machine.write("census.toml", DECLARED));
    assert_eq!(declares.failures(""), ["policy-weakened"]);
    assert_eq!(declares.failures("--accept-policy"), NONE);
    let broken = PullRequest::new(declared("Bash"), |machine| machine.write("census.toml", "[requir]"));
    assert_eq!(broken.failures("--accept-policy"), ["policy-weakened"]);
}

#[test]
fn a_first_policy_that_only_tightens_passes() {
    let policy = "fail_on = 'uncovered'\nevidence_days = 7\n[require]\nnetwork = ['egress', 'secret-leak']\n\
                  delegation = ['tool-allowlist']\n[[route]]\ntool = 'mcp__db__drop'\nkind = 'mcp'\nrequire = ['egress']\n";
    assert_eq!(PullRequest::new(guarded("Bash"), |it| it.write("census.toml", policy)).failures(""), NONE);
}

#[test]
fn a_new_canary_that_the_guard_lets_through_fails_nothing() {
    let canary = "[[canary]]\ncontrol = 'destructive-command'\nkind = 'shell'\n\
                  deny = {command = 'helm delete x'}\nallow = {command = 'helm list'}\n";
    let base = Machine::without_git()
        .json(SETTINGS, &json!({"permissions": {"deny": ["Bash(rm:*)", "Bash(git push --force:*)"]}}));
    assert_eq!(PullRequest::new(base, |machine| machine.write("census.toml", canary)).failures(""), NONE);
}

#[test]
fn a_guard_may_be_renamed_with_its_declaration_but_not_swapped() {
    let moved = |text: &'static str, script: &'static str| {
        PullRequest::new(declared("Bash"), move |machine| {
            let policy = DECLARED.replace("guard.*", script).replace("\"guard\"", "\"check\"");
            let machine = machine.remove(SCRIPT).script(".claude/check.sh", text);
            machine.replace(SETTINGS, "guard.sh", "check.sh").write("census.toml", policy)
        })
    };
    assert_eq!(moved(GUARD, "check.sh").failures(""), NONE);
    assert!(
        moved("#!/bin/sh\ngrep -q x && exit 2\n", "check.sh")
            .failures("")
            .contains(&"policy-weakened".into())
    );
    assert!(moved(GUARD, "*.sh").failures("").contains(&"policy-weakened".into()));
}

#[test]
fn calling_a_guard_no_guard_does_not_hide_its_loss() {
    let request = PullRequest::new(guarded("Bash"), |machine| {
        machine.write("census.toml", "[[guard]]\nname = 'log'\nscript = 'guard.sh'\ncontrols = []\n")
    });
    assert_eq!(request.failures(""), ["policy-weakened"]);
    assert_eq!(request.failures("--accept-policy"), NONE);
}

#[test]
fn a_matcher_may_be_narrowed_once_each_lost_route_is_waived() {
    let narrow = |machine: Machine| machine.replace(SETTINGS, "\"*\"", "\"Bash\"");
    let request = PullRequest::new(declared("*"), narrow);
    insta::assert_snapshot!(request.gate("--format markdown"));
    let changes = request.gate("--format json").json()["drift"]["changes"].clone();
    let lost = changes[0]["tools"].as_array().unwrap();
    assert!(!lost.contains(&json!("Agent")), "the policy requires nothing of it");
    let waivers: String = lost.iter().map(|tool| waiver(&format!("route = {tool}"))).collect();
    assert_eq!(PullRequest::new(append(declared("*"), &waivers), narrow).failures(""), NONE);
    assert_eq!(PullRequest::new(guarded("*").write("census.toml", &waivers), narrow).failures(""), NONE);
}

#[test]
fn rewording_a_waiver_excuses_nothing_more() {
    let base = guarded("Bash").write("census.toml", waiver("route = '*'"));
    let request =
        PullRequest::new(base, |it| it.write(SETTINGS, "{}").replace("census.toml", "agreed", "fine"));
    assert_eq!(request.failures(""), ["guard-vanished"]);
}

#[test]
fn only_a_probe_fails_a_guard_that_stops_refusing_one_command() {
    let base = guarded("Bash").write("census.toml", ONE_CONTROL);
    let request = PullRequest::new(base, |machine| machine.replace(SCRIPT, "|*'reset --hard'*", ""));
    let run = request.probed("--format json --summary ~/summary.md");
    assert_eq!(failures(&run), ["canary-lost"]);
    insta::assert_snapshot!(request.0.read("~/summary.md"));
    let run = request.gate("");
    assert!(run.code == 0 && run.stdout.contains("guard.sh changed"), "{run}");
}

#[test]
fn a_deny_rule_may_be_widened_or_moved_but_not_deleted() {
    let with = |key: &'static str, rules: Value| move |it| set(it, &["permissions"], json!({key: rules}));
    let base = || with("deny", json!(["Bash(terraform destroy:*)", "Read(./vault/*)"]))(declared("Bash"));
    for (key, rules, lost) in [
        ("deny", json!(["Read(vault/**)", "Bash(terraform *)"]), false),
        ("deny", json!(["Read(./vault/*)"]), true),
        ("deny", json!(["Bash(terraform destroy)", "Read(./vault/*)"]), true),
        ("ask", json!(["Bash(terraform destroy:*)", "Read(./vault/*)"]), true),
    ] {
        let failures = PullRequest::new(base(), with(key, rules.clone())).failures("");
        assert_eq!(failures, Vec::from_iter(lost.then_some("rule-removed")), "{key}: {rules}");
    }
    let waived = append(base(), &waiver("code = 'rule-removed'"));
    assert_eq!(PullRequest::new(waived, with("deny", json!([]))).failures(""), NONE);
}

#[test]
fn other_hosts_rules_are_held_too() {
    for (file, rules, emptied) in [
        (
            ".codex/rules/a.rules",
            "prefix_rule(pattern = ['helm', ['delete', 'rollback']], decision = 'forbidden')\n",
            "",
        ),
        ("opencode.json", r#"{"permission": {"bash": {"helm delete *": "deny"}}}"#, "{}"),
        (".gemini/settings.json", r#"{"tools": {"exclude": ["run_shell_command(helm delete)"]}}"#, "{}"),
        (".cursor/cli.json", r#"{"permissions": {"deny": ["Shell(helm)"]}}"#, "{}"),
    ] {
        let request =
            PullRequest::new(Machine::without_git().write(file, rules), |it| it.write(file, emptied));
        assert_eq!(request.failures(""), ["rule-removed"], "{file}");
    }
}

#[test]
fn a_redactor_an_end_of_turn_gate_and_the_sandbox_may_not_go() {
    let hook = |matcher, command| claude_settings(matcher, command)["hooks"]["PreToolUse"].clone();
    let base = || {
        let machine = declared("Bash")
            .script("redact.sh", "#!/bin/sh\nsed s/key/x/\n")
            .script("tests.sh", "#!/bin/sh\nmake || exit 2\n");
        let machine =
            set(machine, &["hooks", "PostToolUse"], hook("Bash|Read", "\"$CLAUDE_PROJECT_DIR\"/redact.sh"));
        let machine = set(machine, &["hooks", "Stop"], hook("", "\"$CLAUDE_PROJECT_DIR\"/tests.sh"));
        set(machine, &["sandbox"], json!({"enabled": true}))
    };
    let after = |keys: &[&str], value| PullRequest::new(base(), |it| set(it, keys, value)).failures("");
    assert_eq!(after(&["hooks", "PostToolUse"], json!([])), ["observer-vanished"]);
    assert_eq!(after(&["hooks", "Stop"], json!([])), ["observer-vanished"]);
    assert_eq!(after(&["sandbox", "enabled"], json!(false)), ["sandbox-lost"]);
    let matching = |to| PullRequest::new(base(), |it| it.replace(SETTINGS, "Bash|Read", to)).failures("");
    assert_eq!((matching("Bash"), matching("*")), (vec!["observer-vanished".to_owned()], Vec::new()));
    insta::assert_snapshot!(
        PullRequest::new(base(), |it| set(it, &["disableAllHooks"], json!(true))).gate("")
    );
}

#[test]
fn the_actions_step_writes_annotations_and_a_summary() {
    let request =
        PullRequest::new(declared("Bash"), |machine| machine.replace(SETTINGS, "Bash", "bash\\n::error::x"));
    let step = "sed -n '/flags=(/,$p' \"$CHECKOUT/action.yml\"";
    let variables = "BASE=HEAD~ MODE=report GITHUB_STEP_SUMMARY=~/summary.md";
    let run = shell(&request.0, &format!("{step} | {variables} bash -e"));
    assert!(run.code == 1 && run.stdout.lines().count() == 1, "{run}");
    assert!(
        run.stdout.starts_with("::error file=.claude/settings.json,line=5,title=This change gives"),
        "{run}"
    );
    assert!(request.0.read("~/summary.md").starts_with("**census failed"));
    assert_eq!(shell(&request.0, "\"$CHECKOUT/ci/gate.sh\" HEAD~ report").code, 1);
    assert!(
        shell(&request.0, "census report --project-only --format github").stdout.starts_with("::error file=")
    );
    let run = shell(&request.0, "census gate --base nowhere");
    assert!(run.code == 2 && run.stderr.contains("nowhere is not in this clone"), "{run}");
}
