//! What a hook's command line does to a declared guard.

use serde_json::json;

use crate::support::{Machine, PROJECT, claude_settings};

const GUARD: &str = "#!/bin/sh\ncat >/dev/null\necho no >&2\nexit 2\n";
const POLICY: &str = r#"
[[guard]]
name = "guard"
script = "guard*"
controls = ["destructive-command", "protected-path", "secret-read"]
"#;

/// A machine with `guard` on `PATH`, and as `hooks/guard.sh` and `hooks/guard.py` in the project.
fn machine(project: &str) -> Machine {
    let mut tree = Machine::new().remove("/usr/bin/jq");
    for program in ["bash", "python3", "node", "npx", "uv"] {
        tree = tree.script(&format!("/usr/bin/{program}"), "");
    }
    tree = tree.script("/usr/bin/guard", GUARD);
    tree = tree.script(&format!("{project}/hooks/guard.sh"), GUARD);
    tree = tree.write(&format!("{project}/hooks/guard.py"), "import sys\nsys.stdin.read()\nsys.exit(2)\n");
    tree = tree.write(&format!("{project}/.git/HEAD"), "");
    tree = tree.write(&format!("{project}/census.toml"), POLICY);
    let trust = json!({"projects": {project: {"hasTrustDialogAccepted": true}}});
    tree.json("~/.claude.json", &trust)
}

/// The status of `Bash` under this command, then the codes of the findings about the hook.
fn judged_in(tree: &Machine, project: &str, command: &str, flags: &[&str]) -> String {
    tree.put(&format!("{project}/.claude/settings.json"), &claude_settings("*", command));
    let args = [&["report", "--format", "json", "--host", "claude-code"], flags].concat();
    tree.census_in(project, &args).report().outcome("Bash")
}

fn judged(tree: &Machine, command: &str) -> String {
    judged_in(tree, PROJECT, command, &[])
}

#[track_caller]
fn check(tree: &Machine, cases: &[(&str, &str)]) {
    let wrong: Vec<String> = cases
        .iter()
        .map(|(command, wanted)| (command, wanted, judged(tree, command)))
        .filter(|(_, wanted, got)| got != **wanted)
        .map(|(command, wanted, got)| format!("{command}\n    wanted {wanted}, got {got}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn healthy_commands_cover_and_have_no_finding() {
    let commands = [
        "guard",
        r#""$CLAUDE_PROJECT_DIR"/hooks/guard.sh"#,
        r#"bash "${CLAUDE_PROJECT_DIR:-.}/hooks/guard.sh""#,
        r#"/usr/bin/env A=1 python3 -u "$(git rev-parse --show-toplevel)/hooks/guard.py""#,
        r#"uv run --with pyyaml --script "$CLAUDE_PROJECT_DIR/hooks/guard.py""#,
        r#"uv run python "$CLAUDE_PROJECT_DIR/hooks/guard.py""#,
        r#"cd "$CLAUDE_PROJECT_DIR" && python3 -m hooks.guard"#,
        r#"bash -c 'root=$(git rev-parse --show-toplevel 2>/dev/null) && cd "$root" && bash hooks/guard.sh'"#,
        r#"bash -lc 'R=$(git rev-parse --show-toplevel 2>/dev/null || pwd); python3 "$R/hooks/guard.py"'"#,
        "~/project/hooks/guard.sh",
        "npx -y guard@1.2.3",
        "timeout 5 guard",
        "exec guard",
        "guard || exit 2",
        "guard || (echo failed >&2 && exit 2)",
        "guard; exit $?",
        "guard 2>/dev/null",
        "[ -x /usr/bin/guard ] && guard",
        "if command -v guard >/dev/null 2>&1; then guard; fi",
        r#"INPUT=$(cat); echo "$INPUT" | guard"#,
        "tee -a /tmp/calls | guard",
        "bash -c '[[ -x /usr/bin/guard ]] && guard'",
    ];
    check(&machine(PROJECT), &commands.map(|command| (command, "COVERED")));
}

#[test]
fn a_guard_that_cannot_start_is_ruled_out() {
    let mut tree = machine(PROJECT);
    tree = tree.write("/opt/guard-plain.sh", GUARD);
    tree = tree.script("/opt/guard-crlf.sh", &GUARD.replace('\n', "\r\n"));
    tree = tree.script("/opt/guard-fish", "#!/usr/bin/env fish\n");
    tree = tree.script("/opt/guard-bare.py", "import sys\n");
    check(
        &tree,
        &[
            ("/opt/guard-absent.sh", "UNCOVERED program-missing"),
            ("python3 /opt/guard-absent.py", "UNCOVERED program-missing"),
            ("ruby /opt/guard-plain.sh", "UNCOVERED program-missing"),
            ("'$CLAUDE_PROJECT_DIR/hooks/guard.sh'", "UNCOVERED program-missing"),
            (r#""$GEMINI_PROJECT_DIR/hooks/guard.sh""#, "UNCOVERED program-missing"),
            ("[ -x /opt/guard ] && /opt/guard || true", "UNCOVERED program-missing"),
            ("npx --no-install guard-absent", "UNCOVERED program-missing"),
            ("/opt/guard-plain.sh", "UNCOVERED not-executable"),
            ("bash /opt/guard-plain.sh", "COVERED"),
            ("/opt/guard-crlf.sh", "UNCOVERED bad-shebang"),
            ("/opt/guard-fish", "UNCOVERED bad-shebang"),
            ("/opt/guard-bare.py", "UNCOVERED bad-shebang"),
            ("cd /Users/someone/app && guard", "UNCOVERED never-started"),
            ("exit 0; guard", "UNCOVERED never-started"),
            ("true || guard", "UNCOVERED never-started"),
            ("guard 2>> /absent/log", "UNCOVERED never-started"),
            ("guard 'open", "UNCOVERED never-started"),
            ("guard >/dev/null 2>&1 || true", "UNCOVERED answer-discarded"),
        ],
    );
}

#[test]
fn naming_a_guard_is_not_starting_it() {
    check(
        &machine(PROJECT),
        &[
            ("echo guard", "UNCOVERED"),
            ("true # guard", "UNCOVERED"),
            ("jq -n 1 >/dev/null; cat >> /tmp/guard.sh", "UNCOVERED"),
            ("bash -n /usr/bin/guard", "UNVERIFIED not-inspectable"),
            ("grep -q 'rm -rf' && exit 2; exit 0", "UNVERIFIED"),
            ("echo Blocked >&2; exit 1", "UNCOVERED exit-one"),
        ],
    );
}

#[test]
fn a_wrapper_that_may_lose_the_call_or_the_answer_needs_a_probe() {
    check(
        &machine(PROJECT),
        &[
            ("guard || true", "UNVERIFIED answer-lost"),
            ("guard || exit 1", "UNVERIFIED answer-lost"),
            ("guard; true", "UNVERIFIED answer-lost"),
            ("! guard", "UNVERIFIED answer-lost"),
            ("guard | tee /tmp/log", "UNVERIFIED answer-lost"),
            ("guard >> /tmp/log", "UNVERIFIED answer-lost"),
            ("echo checking; guard", "UNVERIFIED answer-lost"),
            ("OUT=$(guard)", "UNVERIFIED answer-lost"),
            ("bash -c 'guard || :'", "UNVERIFIED answer-lost"),
            ("timeout 0.1 guard", "UNVERIFIED answer-lost"),
            ("guard &", "UNVERIFIED answer-lost input-lost"),
            ("guard < /dev/null", "UNVERIFIED input-lost"),
            ("cat >> /tmp/log; guard", "UNVERIFIED input-lost"),
            ("git diff --quiet >/dev/null || guard", "UNVERIFIED conditional-start"),
            ("npx -y guard-absent", "UNVERIFIED fetched-on-use"),
            ("npx -y guard-absent || exit 2", "COVERED"),
            ("[[ -x /usr/bin/guard ]] && guard", "UNVERIFIED bash-only-syntax"),
            ("eval guard", "UNVERIFIED not-inspectable"),
        ],
    );
}

#[test]
fn no_step_before_the_guard_is_assumed_to_go_well() {
    let tree = machine(PROJECT)
        .write("~/.profile", "echo Welcome back\n")
        .write("~/.paths", "# tools\nexport PATH=\"$HOME/bin:$PATH\"\n");
    check(
        &tree,
        &[
            ("notify-send hi; guard", "COVERED"),
            ("notify-send hi && guard", "UNVERIFIED conditional-start"),
            ("set -e; touch /absent/mark; guard", "UNVERIFIED conditional-start"),
            ("logger -t hooks; guard", "UNVERIFIED conditional-start input-lost"),
            (". ~/.paths; guard", "COVERED"),
            (". ~/.profile; guard", "UNVERIFIED not-inspectable"),
            ("bash -lc guard", "UNVERIFIED not-inspectable"),
            ("mkdir -p ~/logs && guard 2>> ~/logs/guard", "COVERED"),
            ("mkdir -p ~/log; guard 2>> ~/logs/guard", "UNCOVERED never-started"),
            ("guard 2>> ~/project", "UNCOVERED never-started"),
            ("guard 2>> \"$(mktemp -u)\"", "UNVERIFIED conditional-start"),
            ("set -eu; guard \"$HOME\"", "COVERED"),
            ("set -eu; guard \"$MODE\"", "UNVERIFIED not-inspectable"),
            ("set -n; guard", "UNVERIFIED not-inspectable"),
            ("ulimit -v 1000; guard", "UNVERIFIED not-inspectable"),
            ("timeout soon guard", "UNVERIFIED answer-lost"),
        ],
    );
}

#[test]
fn a_guard_needs_code_that_can_run() {
    let utf16: String = GUARD.chars().flat_map(|letter| [letter, '\0']).collect();
    for (text, wanted) in [
        (GUARD, "COVERED"),
        ("", "UNCOVERED guard-empty"),
        ("#!/bin/sh\n\n# exit 2\n", "UNCOVERED guard-empty"),
        ("#!/bin/sh\n", "UNVERIFIED guard-empty"),
        (&utf16, "UNVERIFIED script-misread"),
    ] {
        let tree = machine(PROJECT).script("/opt/guard.sh", text);
        check(&tree, &[("/opt/guard.sh", wanted), ("bash /opt/guard.sh", wanted)]);
    }
}

#[test]
fn a_relative_path_holds_only_until_the_agent_moves() {
    check(
        &machine(PROJECT),
        &[
            ("hooks/guard.sh", "UNVERIFIED relative-path"),
            ("uv run hooks/guard.py", "UNVERIFIED relative-path"),
            (r#""$PWD/hooks/guard.sh""#, "UNVERIFIED relative-path"),
            ("cd hooks && ./guard.sh", "UNVERIFIED relative-path"),
            ("[ -d hooks ] || exit 0; guard", "UNVERIFIED relative-path"),
        ],
    );
}

#[test]
fn an_unquoted_project_path_is_a_fault_only_where_it_splits() {
    let (command, spaced) = ("$CLAUDE_PROJECT_DIR/hooks/guard.sh", "/home/dev/my project");
    assert_eq!(judged(&machine(PROJECT), command), "COVERED unquoted-path");
    assert_eq!(judged_in(&machine(spaced), spaced, command, &[]), "UNCOVERED path-split");
    assert_eq!(judged_in(&machine(spaced), spaced, &format!("\"{command}\""), &[]), "COVERED");
}

#[test]
fn a_scripts_text_lowers_its_label() {
    let mut tree = machine(PROJECT);
    let uses_jq = "C=$(jq -r .tool_input.command)\nexit 2\n";
    for (shell, text, wanted) in [
        ("bash", uses_jq, "UNVERIFIED dependency-missing"),
        ("bash", "# once used jq\necho 'no jq here' >&2; exit 2\n", "COVERED"),
        ("bash", "if command -v jq; then jq .; else python3 -c 1; fi\nexit 2\n", "COVERED"),
        ("bash", "case \"$CLAUDE_TOOL_INPUT\" in *rm*) exit 2;; esac\n", "UNVERIFIED wrong-input"),
        ("bash", "TOOL_INPUT=$(cat)\ncase \"$TOOL_INPUT\" in *rm*) exit 2;; esac\n", "COVERED"),
        ("bash", "grep -q rm || exit 0\necho Blocked >&2\nexit 1\n", "UNVERIFIED exit-one"),
        ("bash", "cd /tmp || exit 1\necho Blocked >&2\nexit 2\n", "COVERED"),
        ("bash", "exit 2\r\n", "UNVERIFIED script-misread"),
        ("sh", "[[ -n $(cat) ]] && exit 2\n", "UNVERIFIED bash-only-syntax"),
        ("sh", "grep -q '[[:space:]]rm' && exit 2\n", "COVERED"),
        ("python3", "exit 2\n", "UNVERIFIED script-misread"),
    ] {
        tree = tree.write("/opt/guard.sh", text);
        assert_eq!(judged(&tree, &format!("{shell} /opt/guard.sh")), wanted, "{text}");
    }
    tree = tree.script("/usr/bin/jq", "");
    tree = tree.write("/opt/guard.sh", uses_jq);
    assert_eq!(judged(&tree, "bash /opt/guard.sh"), "COVERED");
    tree = tree.write("/opt/guard.sh", "F=$(jq -r '.file_path')\nexit 2\n");
    assert_eq!(judged(&tree, "bash /opt/guard.sh"), "UNVERIFIED wrong-input");
}

#[test]
fn project_only_assumes_what_is_outside_the_repository() {
    let tree = machine(PROJECT);
    let judged = |command| judged_in(&tree, PROJECT, command, &["--project-only"]);
    assert_eq!(judged("guard-absent"), "COVERED");
    assert_eq!(judged("/Users/someone/guard.sh"), "COVERED personal-path");
    assert_eq!(judged(r#""$CLAUDE_PROJECT_DIR/hooks/guard-absent.sh""#), "UNCOVERED program-missing");
}

#[test]
fn a_command_past_the_limits_is_refused_as_unknown() {
    let tree = machine(PROJECT);
    let nested = format!("{}guard{}", "echo $(".repeat(2_000), ")".repeat(2_000));
    let forked: String = (0..40).map(|n| format!("guard {n}; ")).collect();
    let wrapped = format!("{}guard", "env ".repeat(500));
    for command in [nested, forked, wrapped] {
        assert_eq!(judged(&tree, &command), "UNVERIFIED not-inspectable");
    }
}
