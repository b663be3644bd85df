use std::fs;
use std::path::Path;

use super::{Start, search_from};
use crate::hosts::{self, Launch};
use crate::machine::Machine;

const PROJECT: &str = "/home/dev/project";

/// The project files behind a hook with this command, and whether the list is complete.
fn behind(command: &str, files: &[(&str, &str)]) -> (Vec<String>, bool) {
    let root = tempfile::tempdir().expect("a scratch folder");
    let config =
        serde_json::json!({"version": 1, "hooks": {"preToolUse": [{"command": command}]}}).to_string();
    for (name, text) in files.iter().copied().chain([(".cursor/hooks.json", config.as_str())]) {
        let path = root.path().join(&PROJECT[1..]).join(name);
        fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| fs::write(path, text))
            .expect("written");
    }
    let machine = Machine::rooted(root.path().to_owned(), "/home/dev".into()).confined_to(Path::new(PROJECT));
    let launch = Launch { machine: &machine, project: Path::new(PROJECT), args: &[] };
    let host = hosts::by_id("cursor").expect("a known host");
    let hook = &host.read(launch).hooks[0];
    let found = search_from(
        &machine,
        &Start::of(launch, hook, &crate::inspect::command::inspect(launch, host.table(), hook)),
    );
    let relative = found.files.iter().filter_map(|file| file.strip_prefix(PROJECT).ok());
    (relative.map(|file| file.display().to_string()).collect(), found.complete)
}

#[test]
fn a_shell_guard_brings_what_it_sources_and_reads() {
    let guard = "DIR=$(dirname \"$0\")\n. \"$DIR/../lib/common.sh\"\nsource \"$(dirname \"$0\")/more.sh\"\n";
    let files = [
        ("hooks/guard.sh", guard),
        ("hooks/more.sh", "case $1 in .env|package-lock.json) exit 2;; esac\necho x >> guard.log\n"),
        ("lib/common.sh", "grep -f \"${CLAUDE_PROJECT_DIR}/rules/deny.txt\"\n"),
        ("rules/deny.txt", ""),
        ("lib/unused.sh", ""),
        (".env", ""),
        ("package-lock.json", ""),
        ("guard.log", ""),
    ];
    let (found, complete) = behind("bash hooks/guard.sh", &files);
    assert_eq!(found, ["hooks/guard.sh", "hooks/more.sh", "lib/common.sh", "rules/deny.txt"]);
    assert!(complete);
}

#[test]
fn a_python_shim_brings_a_module_from_another_folder() {
    let shim =
        "import json, sys\nsys.path.insert(0, str(ROOT / 'tools' / 'policy'))\nfrom rules import check\n";
    let files = [
        ("hooks/shim.py", shim),
        ("tools/policy/rules/__init__.py", "from . import (\n  paths,\n)\n"),
        ("tools/policy/rules/paths.py", ""),
        ("policy.yaml", ""),
    ];
    let (found, complete) = behind("python3 hooks/shim.py --config=policy.yaml", &files);
    let rules = ["tools/policy/rules/__init__.py", "tools/policy/rules/paths.py"];
    assert_eq!(found, ["hooks/shim.py", "policy.yaml", rules[0], rules[1]]);
    assert!(complete);
}

#[test]
fn javascript_imports_are_followed_without_their_endings() {
    let files = [
        ("hooks/guard.mjs", "import fs from 'node:fs'\nimport { check } from '../src/check.js'\n"),
        ("src/check.ts", "const rules = require('./rules')\n"),
        ("src/rules/index.js", ""),
    ];
    let (found, complete) = behind("node hooks/guard.mjs", &files);
    assert_eq!(found, ["hooks/guard.mjs", "src/check.ts", "src/rules/index.js"]);
    assert!(complete);
}

#[test]
fn code_that_is_loaded_by_a_computed_name_makes_the_list_incomplete() {
    for (command, text) in [
        ("bash guard.sh", "source \"$RULES\"\n"),
        ("bash guard.sh", "for rule in rules.d/*; do \"$rule\"; done\n"),
        ("python3 guard.py", "import importlib\nimportlib.import_module(name)\n"),
        ("python3 guard.py", "import sys\nsys.path.append(where)\nimport rules\n"),
        ("node guard.js", "require(path.join(root, name))\n"),
        ("ruby guard.rb", "require_relative 'rules'\n"),
        ("make guard", ""),
    ] {
        let name = command.rsplit(' ').next().unwrap_or_default();
        assert!(!behind(command, &[(name, text)]).1, "{command}: {text}");
    }
}

#[test]
fn a_name_that_is_bare_or_put_together_is_found() {
    for (script, text, file) in [
        ("hooks/a.sh", "cd \"$(dirname \"$0\")\"; grep -qf patterns\n", "hooks/patterns"),
        ("hooks/a.sh", "PATH=\"$CLAUDE_PROJECT_DIR/tools:$PATH\"\ncheck\n", "tools/check"),
        ("hooks/a.py", "Path(__file__).with_name('rules').with_suffix('.json')\n", "hooks/rules.json"),
    ] {
        let command = format!("{} {script}", if script.ends_with("py") { "python3" } else { "sh" });
        let files = [(script, text), (file, ""), ("hooks/unused", ""), ("hooks/rules.md", "")];
        assert_eq!(behind(&command, &files).0, [script, file]);
    }
}
