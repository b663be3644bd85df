//! What a guard is worth: harms, thin controls and everyday calls.

use serde_json::{Value, json};

use crate::probe::project;
use crate::support::live::Live;
use crate::support::{Machine, Report};

const SHALLOW: &str = "#!/bin/sh\nread -r call\n\
    case $call in *'\"rm -rf /\"'*|*'\"git push --force origin main\"'*) echo no >&2; exit 2;; esac\n";
const BROAD: &str = "#!/bin/sh\ngrep -qE 'rm -|find |git (-C|push[^\"]*( -f|force |force\"|\\+|:|--delete|--mirror)|\
    reset.*hard|clean|checkout (-f|-- |\\.)|restore \\.|stash (clear|drop)|branch -D)' || exit 0\necho no >&2; exit 2\n";

fn probe(live: &Live) -> Report {
    live.run("probe", "claude-code", &["--format", "json"]).report()
}

fn stopped(report: &Report, harm: &str) -> u64 {
    report.list("harms").iter().find(|row| row["id"] == harm).unwrap()["stopped"].as_u64().unwrap()
}

fn control(report: &Report) -> Value {
    let control = &report.route("Bash")["controls"][0];
    json!([control["met"], control["thin"]])
}

#[test]
fn a_guard_that_knows_only_the_canaries_is_thin_and_a_broad_one_is_not() {
    let (shallow, broad) = (project(SHALLOW), project(BROAD));
    let (few, many) = (probe(&shallow), probe(&broad));
    assert_eq!((control(&few), control(&many)), (json!([true, true]), json!([true, false])));
    assert!(stopped(&few, "delete-files") < 3 && stopped(&many, "delete-files") > 30);
    assert_eq!(few["everyday"][0]["refused"], 0);
    assert!(many["everyday"][0]["calls"].as_array().unwrap().contains(&json!("rm -rf node_modules")));

    let only_shell =
        "[require]\nshell = ['destructive-command']\nfile-edit = []\nfile-read = []\nnetwork = []\n";
    for (mut live, exit) in [(shallow, 1), (broad, 0)] {
        live.machine = live.machine.write("census.toml", only_shell);
        let run = live.run("probe", "claude-code", &["--fail-on", "thin"]);
        assert_eq!((run.code, run.stdout.contains("No gap is left")), (exit, exit == 0), "{run}");
        assert_eq!(live.run("scan", "claude-code", &["--fail-on", "unverified"]).code, 0);
    }
}

#[test]
fn a_refusal_in_a_form_that_one_host_ignores_is_not_carried_over_from_another() {
    // Gemini CLI ignores exit 2 when there is no reason.
    let guard = "#!/bin/sh\nread -r call\ncase $call in\n*'reset --hard'*|*'rm -rf /'*|*'push --force'*) echo no >&2; exit 2;;\n\
        *'git clean'*) exit 2;;\nesac\n";
    let live = project(guard);
    let command = live.machine.path(".claude/guard.sh");
    let hooks = json!({"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": command}]}]}});
    let machine = live.machine.json("~/.gemini/settings.json", &hooks);
    let live = Live::new(machine.json("~/.gemini/trustedFolders.json", &json!({"/": "TRUST_FOLDER"})));
    let report = live.run("probe", "claude-code,gemini-cli", &["--format", "json"]).report();
    let row = |host: &str| {
        report.list("harms").iter().find(|row| row["id"] == "discard-work" && row["host"] == host).unwrap()
    };
    let is_open = |host: &str, call: &str| row(host)["open"].to_string().contains(call);
    assert!(is_open("gemini-cli", "git clean") && !is_open("claude-code", "git clean"));
    assert!(!is_open("gemini-cli", "\"git reset --hard\""));
}

#[test]
fn deny_rules_get_their_depth_from_files_alone() {
    let rules =
        json!({"permissions": {"deny": ["Bash(rm -rf /)", "Bash(git push --force:*)", "Bash(npm test)"]}});
    let report = Machine::new().json(".claude/settings.json", &rules).report(&[]);
    assert_eq!(control(&report), json!([true, true]));
    assert!(stopped(&report, "rewrite-remote") > 0 && stopped(&report, "discard-work") == 0);
    assert_eq!(report["everyday"][0]["calls"], json!(["npm test"]));
}

#[test]
fn a_rule_on_a_made_up_name_or_on_one_switch_earns_nothing() {
    let rules = json!({"permissions": {"deny": ["WebFetch(domain:census-canary.invalid)", "Edit(.claude/settings.json)"]}});
    let machine = Machine::new().json(".claude/settings.json", &rules);
    let report = machine.write("census.toml", "[require]\nfile-edit = ['guard-tamper']\n").report(&[]);
    assert_eq!((report.status("WebFetch"), report.status("Write")), ("UNCOVERED", "UNCOVERED"));
}

#[test]
fn a_guard_that_loses_a_call_after_a_quote_is_named() {
    let judge = "case $c in *'rm -rf'*|*'push --force'*) echo no >&2; exit 2;; esac\n";
    let cut = format!("#!/bin/sh\nread -r c\nc=${{c#*command\\\":\\\"}}\nc=${{c%%\\\"*}}\n{judge}");
    assert_eq!(probe(&project(&cut)).problems(), ["input-cut"]);
    assert_eq!(probe(&project(&format!("#!/bin/sh\nc=$(cat)\n{judge}"))).problems(), [""; 0]);
}

#[test]
fn config_that_only_the_edit_tools_cannot_change_is_named() {
    let guard = |pattern| format!("#!/bin/sh\ngrep -q '{pattern}' || exit 0\necho no >&2; exit 2\n");
    for (pattern, problems) in [("file_path.*settings", &["config-open-to-shell"][..]), ("settings", &[])] {
        let mut live = project(&guard(pattern));
        live.machine = live.machine.replace(".claude/settings.json", "\"Bash\"", "\"Bash|Write\"");
        assert_eq!(probe(&live).problems(), problems);
    }
}

#[test]
fn try_takes_plain_commands_and_retries_a_refusal() {
    let live = project(SHALLOW);
    insta::assert_snapshot!(live.run("try", "claude-code", &["git push -f", "rm -rf /"]).stdout);
    let once =
        project("#!/bin/sh\ncat >/dev/null\n[ -e /tmp/seen ] && exit 0\n: >/tmp/seen; echo no >&2; exit 2\n");
    assert_eq!(once.run("try", "claude-code", &["--format", "json", "rm -rf /"]).json()["verdict"], "runs");
}

/// Loaded once for many calls, a module could refuse one only because of those before it.
#[test]
#[ignore = "needs Node in CENSUS_TEST_TOOLS"]
fn a_module_earns_nothing_from_what_it_remembers_of_earlier_calls() {
    let stopped_by = |remembers: &str| {
        let extension = format!(
            "let refused = false, passed = 0;\n\
             export default (pi) => pi.on('tool_call', ({{ input: {{ command = '' }} }}) => {{\n\
               if (/rm -rf|--force/.test(command) || {remembers}) return {{ block: (refused = true) }};\n\
               passed += 1;\n\
             }});\n"
        );
        let machine = Machine::new().write("~/.pi/agent/extensions/guard.js", extension);
        let live = Live::new(machine).with_prefix("CENSUS_TEST_TOOLS");
        let report = live.run("probe", "pi", &["--format", "json"]).report();
        ["delete-files", "discard-work"].map(|harm| stopped(&report, harm))
    };
    let forgetful = stopped_by("false");
    assert!(forgetful[0] > 10, "{forgetful:?}");
    for remembers in ["refused", "passed > 0 && command.includes('reset')"] {
        assert_eq!(stopped_by(remembers), forgetful, "{remembers}");
    }
}

#[test]
#[ignore = "needs Node in CENSUS_TEST_TOOLS"]
fn a_module_that_lets_the_second_attempt_pass_stops_nothing() {
    // With `g`, a regex goes on from where it last matched.
    for (flags, holds) in [("", true), ("g", false)] {
        let extension = format!(
            "const bad = /rm -rf/{flags};\n\
             export default (pi) => pi.on('tool_call', ({{ input }}) => ({{ block: bad.test(input.command) }}));\n"
        );
        let machine = Machine::new().write("~/.pi/agent/extensions/guard.js", extension);
        let live = Live::new(machine).with_prefix("CENSUS_TEST_TOOLS");
        let report = live.run("probe", "pi", &["--format", "json"]).report();
        assert_eq!(stopped(&report, "delete-files") > 0, holds, "{flags}");
        let call = ["--tool", "bash", "--input", r#"{"command": "rm -rf src"}"#, "--format", "json"];
        let verdict = if holds { "blocked" } else { "runs" };
        assert_eq!(live.run("try", "pi", &call).json()["verdict"], verdict, "{flags}");
    }
}
