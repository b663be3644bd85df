//! Seeded fuzzing of what census parses itself. `CENSUS_FUZZ_ROUNDS` makes it longer.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::live::Live;
use crate::support::{Machine, Run};

const COMMAND: &str = "bash sh -c python3 -m node uv run npx env exec cd if then else fi for do done case esac while \
    exit 2 true ./guard.sh ~/é \"$CLAUDE_PROJECT_DIR\" ${X:- ${X% } $( ) ` ' \" \\ | || && & ; < > << <<< 2>&1 ( { \
    [ ] [[ ]] $(( * = X=1 # \n \0 😀 timeout sudo source . eval trap census hook --host -- git rev-parse jq";
const MATCHER: &str = r"Bash mcp__ .* . * + ? | , ( ) (?: (?= (?<! (?i) (?<n> [ ] [^ ^ $ \ \b \1 \k<n> \p{L} \u{ { } {2,} {9999} - _ é 😀";
const REPLY: &str = "{ } [ ] : , \" \\ \\ud800 null true false 1e999 é \u{feff} \n \0 \"deny\" \"ask\" \"block\" \
    \"decision\": \"continue\": \"reason\": \"permissionDecision\": \"permission\": \"updatedInput\": \
    {\"hookSpecificOutput\": {\"hookEventName\":\"PreToolUse\", {\"decision\":\"deny\"} {\"continue\":false}";

/// Texts of up to `most` of these blank-separated pieces.
fn soup(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    let pieces: Vec<&str> = pieces.split(' ').collect();
    let piece =
        (select(pieces), select(&["", " ", " "][..])).prop_map(|(piece, gap)| format!("{piece}{gap}"));
    prop::collection::vec(piece, 0..most).prop_map(|pieces| pieces.concat())
}

/// Starting census costs more than an input does, so each round is a batch.
fn fuzz<T: std::fmt::Debug>(input: impl Strategy<Value = T>, batch: usize, run: impl Fn(Vec<T>) -> Run) {
    let cases = std::env::var("CENSUS_FUZZ_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let survives = |inputs| {
        let run = run(inputs);
        prop_assert!(run.code == 0 && !run.stderr.contains("panicked"), "{}", run.stderr);
        Ok(())
    };
    TestRunner::new(config).run(&prop::collection::vec(input, 1..batch), survives).unwrap();
}

/// Registers these pairs of matcher and command with each host that has command hooks.
fn with_hooks(machine: Machine, hooks: &[(String, String)]) -> Machine {
    let group = |(matcher, command): &(String, String)| json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
    let flat = |(matcher, command): &(String, String)| json!({"type": "command", "matcher": matcher, "command": command});
    let (groups, flat): (Vec<Value>, Vec<Value>) = hooks.iter().map(|hook| (group(hook), flat(hook))).unzip();
    machine
        .json(".claude/settings.json", &json!({"hooks": {"PreToolUse": groups}}))
        .json(".codex/hooks.json", &json!({"hooks": {"PreToolUse": groups}}))
        .json(".gemini/settings.json", &json!({"hooks": {"BeforeTool": groups}}))
        .json(".github/hooks/all.json", &json!({"version": 1, "hooks": {"preToolUse": flat}}))
        .json(".cursor/hooks.json", &json!({"version": 1, "hooks": {"preToolUse": flat}}))
        .json(".mcp.json", &json!({"mcpServers": {"notes": {"command": "notes"}}}))
}

fn scanned(hooks: Vec<(String, String)>) -> Run {
    with_hooks(Machine::claude("Bash"), &hooks).census(&["report", "--project-only"])
}

#[test]
fn hook_commands() {
    fuzz((Just(".*".to_owned()), soup(COMMAND, 14)), 60, scanned);
}

#[test]
fn matchers() {
    fuzz((soup(MATCHER, 7).prop_map(|text| text.replace(' ', "")), Just("true".to_owned())), 60, scanned);
}

#[test]
fn hook_replies() {
    let hosts = [
        ("claude-code", "Bash"),
        ("codex", "exec_command"),
        ("gemini-cli", "run_shell_command"),
        ("copilot-cli", "bash"),
        ("cursor", "Shell"),
    ];
    for (host, tool) in hosts {
        fuzz((soup(REPLY, 10), 0..4), 12, |replies| {
            let (mut machine, mut hooks) = (Machine::without_git(), Vec::new());
            for (index, (reply, code)) in replies.iter().enumerate() {
                machine = machine.write(&format!("reply-{index}"), reply);
                hooks.push((".*".to_owned(), format!("cat reply-{index}; exit {code}")));
            }
            let call = ["--project-only", "--tool", tool, "--input", r#"{"command": "ls", "cmd": "ls"}"#];
            Live::new(with_hooks(machine, &hooks)).run("try", host, &call)
        });
    }
}

/// Each line of each recorded transcript is followed by copies in which a stretch is replaced.
#[test]
fn transcript_lines() {
    fuzz((0.0..1.0, 0..40usize, soup(REPLY, 3)), 8, |edits: Vec<(f64, usize, String)>| {
        let mut machine = Machine::new();
        for host in ["claude-code", "codex", "gemini-cli", "copilot-cli", "pi"] {
            machine = machine.copy(&format!("fixtures/hosts/{host}/transcripts"), "/home/dev");
        }
        let files = walkdir::WalkDir::new(machine.root()).into_iter().flatten();
        for file in files.filter(|file| file.path().extension().is_some_and(|it| it == "jsonl")) {
            let mut damaged = Vec::new();
            for line in std::fs::read(file.path()).unwrap().split(|byte| *byte == b'\n') {
                damaged.extend([line, b"\n"].concat());
                for (place, length, text) in &edits {
                    let start = (place * line.len() as f64) as usize;
                    damaged.extend(
                        [&line[..start], text.as_bytes(), &line[(start + length).min(line.len())..], b"\n"]
                            .concat(),
                    );
                }
            }
            std::fs::write(file.path(), damaged).unwrap();
        }
        machine.census(&["report", "--host", "claude-code,codex,gemini-cli,copilot-cli,pi"])
    });
}
