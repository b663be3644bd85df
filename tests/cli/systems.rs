//! Windows and macOS, as far as files show them. `tests/windows` runs the Windows binary.

use base64::Engine as _;
use serde_json::{Value, json};

use crate::support::{DECLARED, HOME, Machine, PROJECT, Report, Run, claude_settings};

const ANCHORED: &str = "\"$CLAUDE_PROJECT_DIR\"/.claude/guard.sh";
const DEVICE: &str = "/Library/Managed Preferences/com.anthropic.claudecode.plist";
const USERS: &str = "/Library/Managed Preferences/dev/com.anthropic.claudecode.plist";
const PLAN: &str = "[[guard]]\nname = \"g\"\nrun = [\"./.claude/guard.sh\"]\ncontrols = [\"destructive-command\", \
                    \"protected-path\", \"secret-read\"]\nkinds = [\"shell\"]\n";

fn guarded(matcher: &str, command: &str) -> Machine {
    let machine = Machine::claude(matcher).write("census.toml", DECLARED);
    machine.json(".claude/settings.json", &claude_settings(matcher, command))
}

/// As in CI: no `--root`, so the files are this machine's own.
fn here(machine: &Machine, args: &[&str]) -> Run {
    let [project, home] = [PROJECT, HOME].map(|path| machine.path(path).display().to_string());
    machine.plain(&[&[args[0], &project, "--home", &home], &args[1..]].concat())
}

fn for_windows(machine: &Machine, host: &str) -> Report {
    here(machine, &["report", "--format", "json", "--os", "windows", "--host", host]).report()
}

fn without_git_bash(machine: Machine) -> Machine {
    machine.folder("/Program Files").remove("/usr/bin/git").remove("/usr/bin/bash").remove("/usr/bin/sh")
}

#[test]
fn the_powershell_tool_passes_a_bash_matcher() {
    let report = for_windows(&guarded("Bash", ANCHORED), "claude-code");
    assert_eq!(report.outcome("Bash"), "COVERED matcher-misses needs-git-bash");
    assert_eq!(report.status("PowerShell"), "UNCOVERED");
    assert!(report["hosts"][0]["assumptions"].to_string().contains("Git for Windows"));

    let twin = guarded("Bash|PowerShell", "node \"$CLAUDE_PROJECT_DIR\\.claude\\guard.js\"");
    let twin = twin.write(".claude/guard.js", "process.exit(2)\n");
    assert_eq!(for_windows(&twin, "claude-code").outcome("PowerShell"), "COVERED");
}

#[test]
fn copilot_has_its_powershell_tool_on_windows_only() {
    let has_it = |os| {
        let report = Machine::new().report(&["--host", "copilot-cli", "--os", os]);
        report.route("powershell")["offered"] == true
    };
    assert_eq!(["windows", "macos"].map(has_it), [true, false]);
}

#[test]
fn git_bash_drops_unquoted_backslashes_and_fix_turns_them() {
    for command in [r"C:\tools\guard.exe", r".claude\guard.sh", r"C:\nodejs\node.exe .claude/guard.sh"] {
        let report = for_windows(&guarded("Bash|PowerShell", command), "claude-code");
        assert_eq!(report.outcome("Bash"), "UNCOVERED backslashes-lost", "{command}");
    }
    assert_eq!(
        for_windows(&guarded("Bash", r"'C:\tools\guard.exe'"), "claude-code").status("Bash"),
        "COVERED"
    );

    let machine = guarded("Bash", r#""$CLAUDE_PROJECT_DIR"/.claude\guard.sh"#);
    here(&machine, &["fix", "--write", "--os", "windows", "--host", "claude-code"]);
    assert_eq!(for_windows(&machine, "claude-code").status("Bash"), "COVERED");
}

#[test]
fn a_shell_script_needs_git_bash() {
    let machine = without_git_bash(guarded("Bash|PowerShell", "${CLAUDE_PROJECT_DIR}/.claude/guard.sh"));
    let outcome = |machine: &Machine| machine.report(&["--host", "claude-code"]).outcome("PowerShell");
    assert_eq!(outcome(&machine), "UNCOVERED no-posix-shell");
    let machine = machine.write("/Windows/System32/bash.exe", "MZ\0");
    assert_eq!(outcome(&machine), "UNCOVERED no-posix-shell", "the relay to WSL is no Git Bash");
    let machine = machine.write("/Program Files/Git/bin/bash.exe", "MZ\0");
    assert_eq!(outcome(&machine), "COVERED unquoted-path");
}

#[test]
fn powershell_starts_a_quoted_path_only_after_an_ampersand() {
    let problems = |command: &str| {
        let machine = Machine::new().json(".codex/hooks.json", &claude_settings("Bash", command));
        for_windows(&machine, "codex").problems().join(" ")
    };
    assert!(problems(r#""C:\Program Files\guard.exe" hook"#).contains("never-started"));
    assert!(!problems(r#"& "C:\Program Files\guard.exe" hook"#).contains("never-started"));
}

#[test]
fn nothing_is_run_or_saved_for_another_system() {
    let machine = guarded("Bash", ANCHORED);
    let other = if cfg!(target_os = "macos") { "linux" } else { "macos" };
    let state = machine.outside("state").display().to_string();
    let flags = ["--os", other, "--yes", "--no-sandbox", "--host", "claude-code", "--state", &state];
    let check = here(&machine, &[&["check"], &flags[..]].concat());
    assert!(check.code == 0 && check.stderr.contains("cannot be run here as"), "{check}");
    let probe = here(&machine, &[&["probe"], &flags[..]].concat());
    assert!(probe.code == 2 && probe.stderr.contains("cannot be run here as"), "{probe}");
    assert!(machine.saved_files().is_empty());
}

fn wired(machine: &Machine, host: &str, file: &str, program: &str) -> String {
    let run = here(machine, &["wire", "--write", "--os", "windows", "--host", host, "--program", program]);
    assert_eq!(run.code, 0, "{run}");
    let config: Value = serde_json::from_str(&machine.read(file)).unwrap();
    let entries = config["hooks"].as_object().unwrap().values().next().unwrap().as_array().unwrap();
    assert_eq!(entries.len(), 1);
    entries[0]["hooks"][0]["command"].as_str().unwrap().to_owned()
}

#[test]
fn wire_quotes_for_the_shell_that_the_host_uses() {
    let machine = Machine::claude("Bash").remove(".claude/settings.json").write("census.toml", PLAN);
    let spaced = r"C:\Program Files\census.exe";
    let lines = [
        wired(&machine, "claude-code", ".claude/settings.json", spaced),
        wired(&machine, "codex", ".codex/hooks.json", spaced),
        wired(&machine, "codex", ".codex/hooks.json", "census"),
        wired(&machine, "gemini-cli", ".gemini/settings.json", "census"),
    ];
    insta::assert_snapshot!(lines.join("\n"), @r"
    'C:/Program Files/census.exe' hook --host claude-code --name g --kinds shell --project . -- ./.claude/guard.sh
    & 'C:/Program Files/census.exe' hook --host codex --name g --kinds shell --project . '--' ./.claude/guard.sh; if (-not $?) { exit 2 }
    census hook --host codex --name g --kinds shell --project . -- ./.claude/guard.sh
    & census hook --host gemini-cli --name g --kinds shell --project . '--' ./.claude/guard.sh; if (-not $?) { exit 2 }
    ");
    for (host, tool) in
        [("claude-code", "PowerShell"), ("codex", "exec_command"), ("gemini-cli", "run_shell_command")]
    {
        let report = for_windows(&machine, host);
        assert_eq!(report.status(tool), "COVERED", "{host}");
        assert!(report.problems().iter().all(|code| *code == "needs-git-bash"), "{:?}", report.problems());
    }
}

#[test]
fn wire_leaves_no_host_to_guess_the_shell() {
    let machine = Machine::claude("Bash").write("census.toml", PLAN);
    wired(&machine, "qwen-code", ".qwen/settings.json", "census");
    assert!(machine.read(".qwen/settings.json").contains(r#""shell": "powershell""#));
    let run = here(&machine, &["wire", "--os", "windows", "--host", "cline"]);
    assert!(run.stdout.contains("unsupported") && !run.stdout.contains("#!/bin/sh"), "{run}");
}

#[test]
fn wire_refuses_a_word_that_powershell_would_garble() {
    let machine = Machine::claude("Bash").write("census.toml", PLAN.replace(".sh\"", ".sh\", 'say \"no\"'"));
    let run = here(&machine, &["wire", "--write", "--os", "windows", "--host", "codex"]);
    assert!(run.code == 2 && run.stderr.contains("garble") && !machine.path(".codex").exists(), "{run}");
}

fn profile(members: &str) -> String {
    format!("<?xml version=\"1.0\"?>\n<plist version=\"1.0\"><dict>{members}</dict></plist>\n")
}

#[test]
fn a_profile_counts_for_what_it_says() {
    let off = profile("<key>disableAllHooks</key><true/>");
    let mut binary = Vec::new();
    plist::Value::from_reader_xml(off.as_bytes()).unwrap().to_writer_binary(&mut binary).unwrap();
    let deep = profile(&format!("<key>a</key>{}{}", "<array>".repeat(200_000), "</array>".repeat(200_000)));
    let cases = [
        (DEVICE, profile("<key>cleanupPeriodDays</key><integer>30</integer>").into_bytes(), "COVERED"),
        (DEVICE, off.clone().into_bytes(), "UNCOVERED"),
        (USERS, binary, "UNCOVERED"),
        ("/Library/Managed Preferences/other/com.anthropic.claudecode.plist", off.into_bytes(), "COVERED"),
        (DEVICE, b"bplist00".into(), "UNVERIFIED"),
        (DEVICE, deep.into_bytes(), "UNVERIFIED"),
    ];
    for (index, (path, bytes, status)) in cases.into_iter().enumerate() {
        let report = guarded("Bash", ANCHORED).write(path, bytes).report(&["--host", "claude-code"]);
        assert_eq!(report.status("Bash"), status, "case {index}");
    }
}

#[test]
fn a_profile_puts_the_managed_files_in_doubt_unless_it_merges() {
    let status = |members: &str| {
        let machine = guarded("Bash", ANCHORED).json(".claude/settings.json", &json!({}));
        let managed = "/Library/Application Support/ClaudeCode/managed-settings.json";
        let machine =
            machine.json(managed, &claude_settings("Bash", ANCHORED)).write(DEVICE, profile(members));
        machine.report(&["--host", "claude-code"]).status("Bash").to_owned()
    };
    assert_eq!(status("<key>cleanupPeriodDays</key><integer>30</integer>"), "UNVERIFIED");
    assert_eq!(status("<key>managedSourcesBehavior</key><string>merge</string>"), "COVERED");
}

#[test]
fn codex_takes_config_and_requirements_from_its_profile() {
    let status = |key: &str, toml: &str| {
        let encoded = base64::engine::general_purpose::STANDARD.encode(toml);
        let hooks = claude_settings("Bash", &format!("{PROJECT}/.claude/guard.sh"));
        let machine = guarded("Bash", ANCHORED).json("/etc/codex/hooks.json", &hooks).write(
            "/Library/Managed Preferences/com.openai.codex.plist",
            profile(&format!("<key>{key}_toml_base64</key><string>{encoded}</string>")),
        );
        machine.report(&["--host", "codex"]).status("exec_command").to_owned()
    };
    assert_eq!(status("config", "model = \"m\"\n"), "COVERED");
    assert_eq!(status("config", "[features]\nhooks = false\n"), "UNCOVERED");
    assert_eq!(status("requirements", "[features]\nhooks = false\n"), "UNCOVERED");
}

#[test]
fn each_command_has_a_man_page() {
    let machine = Machine::new();
    assert_eq!(machine.plain(&["man", "pages"]).code, 0);
    let page = std::fs::read_to_string(machine.outside("pages/census-scan.1")).unwrap();
    assert!(page.contains(r"\-\-project\-only") && machine.outside("pages/census.1").exists(), "{page}");
}
