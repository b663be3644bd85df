//! Laws of the classifier, on seeded random set-ups.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};

use crate::support::{DECLARED, Machine};

const FILES: [&str; 3] = ["~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"];
const MORE_GUARDS: &str = "[[guard]]\nname = 'paths'\nscript = 'paths.sh'\ncontrols = ['protected-path']\n\
    [[guard]]\nname = 'reads'\nscript = 'reads.sh'\ncontrols = ['secret-read', 'destructive-command']\n\
    [[guard]]\nname = 'logger'\nscript = 'logger.sh'\ncontrols = []\n";

#[derive(Debug, Clone)]
struct Hook {
    file: usize,
    event: &'static str,
    matcher: &'static str,
    script: &'static str,
    is_async: bool,
}

fn hooks() -> impl Strategy<Value = Vec<Hook>> {
    let matchers =
        vec!["*", "*", "Bash", "bash", "Edit|Write", "^(Bash|Read)$", "mcp__.*", "mcp__notes__save", "("];
    let scripts =
        vec!["guard.sh", "guard.sh", "paths.sh", "reads.sh", "logger.sh", "unknown.sh", "guard.gone"];
    let parts = (
        0..FILES.len(),
        select(vec!["PreToolUse", "PreToolUse", "PreToolUse", "PostToolUse"]),
        select(matchers),
        select(scripts),
    );
    prop::collection::vec(
        parts.prop_map(|(file, event, matcher, script)| Hook {
            file,
            event,
            matcher,
            script,
            is_async: false,
        }),
        1..6,
    )
}

fn statuses(hooks: &[Hook], more_policy: &str) -> BTreeMap<String, String> {
    let mut machine =
        Machine::claude("none").json(".mcp.json", &json!({"mcpServers": {"notes": {"command": "x"}}}));
    for script in ["guard.sh", "paths.sh", "reads.sh", "logger.sh", "unknown.sh"] {
        machine = machine.script(&format!("~/{script}"), "#!/bin/sh\ngrep -q CANARY || exit 0\nexit 2\n");
    }
    for (index, file) in FILES.iter().enumerate() {
        let groups = |event: &str| -> Vec<Value> {
            let handler = |hook: &Hook| json!({"type": "command", "command": format!("~/{}", hook.script), "async": hook.is_async});
            let here = hooks.iter().filter(|hook| hook.file == index && hook.event == event);
            here.map(|hook| json!({"matcher": hook.matcher, "hooks": [handler(hook)]})).collect()
        };
        machine = machine.json(
            file,
            &json!({"hooks": {"PreToolUse": groups("PreToolUse"), "PostToolUse": groups("PostToolUse")}}),
        );
    }
    let report = machine
        .write("census.toml", [DECLARED, MORE_GUARDS, more_policy].concat())
        .report(&["--host", "claude-code"]);
    let text = |route: &Value, field: &str| route[field].as_str().unwrap().to_owned();
    report.list("routes").iter().map(|route| (text(route, "tool"), text(route, "status"))).collect()
}

/// `law` returns how many routes were COVERED, which must not be none over the whole run.
fn holds<S: Strategy>(strategy: S, law: impl Fn(S::Value) -> usize) {
    let config = Config { cases: 32, failure_persistence: None, max_shrink_iters: 32, ..Config::default() };
    let covered = std::cell::Cell::new(0);
    let counted = |value| {
        covered.set(covered.get() + law(value));
        Ok(())
    };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
        .run(&strategy, counted)
        .unwrap();
    assert!(covered.get() > 0);
}

fn covered(statuses: &BTreeMap<String, String>) -> Vec<&String> {
    statuses.iter().filter(|(_, status)| *status == "COVERED").map(|(tool, _)| tool).collect()
}

fn none_newly_covered(before: &BTreeMap<String, String>, after: &BTreeMap<String, String>) -> usize {
    assert_eq!(covered(after).into_iter().find(|tool| before[*tool] != "COVERED"), None);
    covered(before).len()
}

#[test]
fn removing_or_disabling_a_hook_covers_nothing() {
    holds((hooks(), any::<Index>()), |(hooks, index)| {
        let (mut fewer, mut disabled) = (hooks.clone(), hooks.clone());
        fewer.remove(index.index(hooks.len()));
        index.get_mut(&mut disabled).is_async = true;
        let before = statuses(&hooks, "");
        none_newly_covered(&before, &statuses(&fewer, ""))
            + none_newly_covered(&before, &statuses(&disabled, ""))
    });
}

#[test]
fn requiring_another_control_covers_nothing() {
    let tools = select(vec!["Bash", "Write", "Read", "WebFetch", "mcp__notes__*"]);
    holds(
        (hooks(), tools, select(vec!["test-tamper", "secret-read", "egress"])),
        |(hooks, tool, control)| {
            none_newly_covered(
                &statuses(&hooks, ""),
                &statuses(&hooks, &format!("[[route]]\ntool = '{tool}'\nrequire = ['{control}']\n")),
            )
        },
    );
}

#[test]
fn the_order_of_hooks_and_files_changes_nothing() {
    holds(
        hooks().prop_flat_map(|hooks| (Just(hooks.clone()), Just(hooks).prop_shuffle())),
        |(hooks, shuffled)| {
            let moved: Vec<Hook> = shuffled
                .into_iter()
                .map(|hook| Hook { file: (hook.file + 1) % FILES.len(), ..hook })
                .collect();
            let before = statuses(&hooks, "");
            assert_eq!(before, statuses(&moved, ""));
            covered(&before).len()
        },
    );
}
