//! `--baseline` and `--fail-on regression`.

use serde_json::{Value, json};

use crate::support::{DECLARED, Machine, Run, claude_settings};

const SETTINGS: &str = ".claude/settings.json";
const GUARD: &str = "\"$CLAUDE_PROJECT_DIR\"/.claude/guard.sh";

fn declared() -> Machine {
    Machine::claude("Bash").write("census.toml", DECLARED)
}

fn recorded(machine: Machine, args: &[&str]) -> Machine {
    machine.census(&[&["report", "--format", "json", "-o", "base.json"], args].concat());
    machine
}

fn gate(machine: &Machine, args: &[&str]) -> Run {
    machine.census(&[&["scan", "--baseline", "base.json", "--fail-on", "regression"], args].concat())
}

fn changes(machine: &Machine, args: &[&str]) -> Vec<Value> {
    let run = gate(machine, &[&["--format", "json"], args].concat());
    let changes = run.json()["drift"]["changes"].as_array().unwrap().clone();
    let fails = changes.iter().any(|change| change["regression"] == true && change["waiver"].is_null());
    assert_eq!(run.code, i32::from(fails), "{}", run.stderr);
    changes
}

/// The kind and file of each change that an edit brings about.
fn after(machine: Machine, edit: impl FnOnce(Machine) -> Machine) -> Vec<String> {
    let line = |change: &Value| {
        let file = change["file"].as_str().unwrap_or("-").trim_start_matches("/home/dev/project/");
        format!("{} {file}", change["kind"].as_str().unwrap())
    };
    let mut lines: Vec<String> = changes(&edit(recorded(machine, &[])), &[]).iter().map(line).collect();
    lines.dedup();
    lines
}

fn with_server(machine: Machine) -> Machine {
    machine.json(".mcp.json", &json!({"mcpServers": {"notes": {"command": "node"}}}))
}

#[test]
fn gaps_that_were_there_pass() {
    let machine = recorded(declared(), &[]);
    assert_eq!(machine.census(&["scan", "--fail-on", "uncovered"]).code, 1);
    assert_eq!(changes(&machine, &[]), [] as [Value; 0]);
    assert!(gate(&machine, &[]).stdout.contains(": no change."));
}

#[test]
fn the_report_leads_with_what_changed() {
    let machine = with_server(recorded(declared(), &["--project-only"]).replace(SETTINGS, "Bash", "bash"));
    let shown = gate(&machine, &["--project-only"]).to_string();
    let lead = &shown[shown.find("Since the").unwrap()..shown.find("fault[").unwrap()];
    insta::with_settings!({filters => vec![(r"\d{4}-\d\d-\d\d", "[date]")]}, { insta::assert_snapshot!(lead) });
}

#[test]
fn a_control_lost_on_a_route_that_was_already_uncovered() {
    let rules = |deny: &[&str]| json!({"permissions": {"deny": deny}});
    let policy = DECLARED.replace("\"protected-path\", \"secret-read\", ", "");
    let machine =
        Machine::claude("Bash").write("census.toml", policy).json("~/.claude/settings.json", &rules(&[]));
    assert_eq!(machine.report(&[]).status("Bash"), "UNCOVERED");
    let found = after(machine, |machine| machine.json(SETTINGS, &rules(&[])));
    assert_eq!(found, ["guard-vanished .claude/settings.json", "control-lost .claude/settings.json"]);
}

#[test]
fn a_guard_of_unknown_purpose_may_not_vanish() {
    let vanished = ["guard-vanished .claude/settings.json"];
    let unknown = || Machine::claude("Bash|Edit");
    assert_eq!(after(unknown(), |machine| machine.write(SETTINGS, "{}")), vanished);
    assert_eq!(after(unknown(), |machine| machine.replace(SETTINGS, "Bash|Edit", "Bash")), vanished);
    assert_eq!(
        after(unknown(), |machine| machine.replace(SETTINGS, "guard.sh", "guard.sh || true")),
        vanished
    );
    assert_eq!(after(unknown(), |machine| machine.replace(SETTINGS, "PreToolUse", "PostToolUse")), vanished);
    let swapped = |machine: Machine| {
        machine.script(".claude/other.sh", "#!/bin/sh\nexit 2\n").replace(SETTINGS, "guard.sh", "other.sh")
    };
    assert_eq!(after(unknown(), swapped), vanished);
    let switched_off =
        |machine: Machine| machine.json(".claude/settings.local.json", &json!({"disableAllHooks": true}));
    assert_eq!(after(unknown(), switched_off), ["guard-vanished .claude/settings.local.json"]);
}

#[test]
fn harmless_edits_pass() {
    let none: [&str; 0] = [];
    let unknown = || Machine::claude("Bash");
    assert_eq!(
        after(unknown(), |machine| machine.json(SETTINGS, &claude_settings("Edit|Bash", GUARD))),
        none
    );
    let renamed = |machine: Machine| {
        let text = machine.read(".claude/guard.sh");
        machine
            .script(".claude/check.sh", &text)
            .remove(".claude/guard.sh")
            .replace(SETTINGS, "guard.sh", "check.sh")
    };
    assert_eq!(after(unknown(), renamed), none);
    let logger =
        unknown().write("census.toml", "[[guard]]\nname = 'log'\nscript = 'guard.sh'\ncontrols = []\n");
    assert_eq!(after(logger, |machine| machine.write(SETTINGS, "{}")), none);
    assert_eq!(
        after(declared(), |machine| machine.replace(SETTINGS, "Bash", "Bash|Edit")),
        ["control-gained -"]
    );
    let edited = after(unknown(), |machine| machine.replace(".claude/guard.sh", "refused", "no"));
    assert_eq!(edited, ["guard-edited .claude/guard.sh"]);
    let stricter =
        |machine: Machine| machine.write("census.toml", "[require]\nnetwork = ['egress', 'secret-leak']\n");
    assert_eq!(after(unknown(), stricter), ["control-required -"]);
}

#[test]
fn a_new_route_fails_only_with_a_gap() {
    assert_eq!(after(declared(), with_server), ["new-gap .mcp.json"]);
    assert_eq!(
        after(Machine::claude("*").write("census.toml", DECLARED), with_server),
        ["route-added .mcp.json"]
    );
    assert_eq!(after(with_server(declared()), |machine| machine.remove(".mcp.json")), ["gap-closed -"]);
}

#[test]
fn a_tool_that_is_no_longer_removed_is_a_new_gap() {
    let local = ".claude/settings.local.json";
    let machine = declared().json(local, &json!({"permissions": {"deny": ["WebFetch"]}}));
    assert_eq!(
        after(machine, |machine| machine.remove(local)),
        ["new-gap", "canary-lost"].map(|kind| format!("{kind} {local}"))
    );
}

#[test]
fn deleting_a_hosts_files_is_a_regression_unless_another_host_is_asked_about() {
    let machine = recorded(declared().write(".codex/config.toml", ""), &["--project-only"]);
    std::fs::remove_dir_all(machine.path(".claude")).unwrap();
    let found = changes(&machine, &["--project-only"]);
    assert_eq!([&found[0]["kind"], &found[1]["kind"]], ["guard-vanished", "control-lost"]);
    assert_eq!(changes(&machine, &["--project-only", "--host", "codex"]), [] as [Value; 0]);
}

#[test]
fn each_weakening_of_the_policy_is_named() {
    let guard = "[[guard]]\nname = 'g'\nscript = 'guard.sh'\ncontrols = ['egress']\n";
    let canary = "[[canary]]\ncontrol = 'no-npm'\nkind = 'shell'\ndeny = {command = 'npm i'}\nallow = {command = 'ls'}\n";
    let waiver = |route: &str, until: &str| {
        format!("[[waiver]]\nroute = '{route}'\nreason = 'r'\nexpires = {until}\n")
    };
    let route = |rest: &str| format!("[[route]]\ntool = 'Edit'\n{rest}\n");
    let pairs: [(&str, &str, &str); 13] = [
        (
            "",
            "[require]\nshell = ['secret-read']",
            "no longer require destructive-command and protected-path",
        ),
        ("fail_on = 'fault'", "", "`fail_on` no longer has fault"),
        ("", "evidence_days = 90", "90 days, up from 30"),
        ("", guard, "newly declared to supply egress"),
        (&format!("{guard}tools = ['Bash']"), guard, "on more tools"),
        (&format!("{guard}sha256 = '{}'", "0".repeat(64)), guard, "no longer pinned"),
        (canary, "", "canary of no-npm was removed"),
        (&route("require = ['test-tamper']"), "", "`Edit` no longer requires test-tamper"),
        ("", &route("status = 'target-side'\nowner = 'o'"), "set aside as target-side"),
        ("", &route("kind = 'other'"), "which requires nothing"),
        ("", &waiver("Edit", "2999-01-01"), "`Edit` is newly waived"),
        (&waiver("Edit", "2998-01-01"), &waiver("Edit", "2999-01-01"), "runs until 2999-01-01"),
        (&waiver("Edit", "2999-01-01"), &waiver("*", "2999-01-01"), "`*` is newly waived"),
    ];
    let weakenings = |then: &str, now: &str| -> Vec<String> {
        let machine =
            recorded(Machine::claude("Bash").write("census.toml", then), &[]).write("census.toml", now);
        let found = changes(&machine, &[]).into_iter().filter(|change| change["kind"] == "policy-weakened");
        found.map(|change| format!("{} {}", change["file"], change["message"])).collect()
    };
    for (strong, weak, says) in pairs {
        let found = weakenings(strong, weak);
        assert!(
            found.len() == 1 && found[0].contains(says) && found[0].contains("census.toml"),
            "{says}: {found:?}"
        );
        // Dropping a declared kind is a weakening of its own.
        assert!(weakenings(weak, strong).is_empty() || weak.contains("'other'"), "the reverse of: {says}");
    }
}

#[test]
fn the_projects_own_policy_is_compared_even_when_another_is_used() {
    let args = ["--policy", "base.toml"];
    let machine = declared();
    std::fs::write(machine.outside("base.toml"), DECLARED).unwrap();
    let machine = recorded(machine, &args).write("census.toml", "[require]\nshell = []\n");
    let found = changes(&machine, &args);
    assert_eq!((found.len(), &found[0]["file"]), (1, &json!("/home/dev/project/census.toml")));
    let found = changes(&machine.write("census.toml", "[requir]"), &args);
    assert!(found[0]["message"].as_str().unwrap().contains("can no longer be read"));
}

#[test]
fn a_waiver_excuses_a_new_gap_but_not_the_widening_of_one_it_lay_on() {
    let waiver = |route| format!("[[waiver]]\nroute = '{route}'\nreason = 'r'\nexpires = 2999-01-01\n");
    let machine = with_server(recorded(declared().write("census.toml", waiver("mcp__notes__*")), &[]));
    assert_eq!(changes(&machine, &[])[0]["waiver"]["reason"], "r");
    assert_eq!(gate(&machine, &[]).code, 0);

    let machine =
        recorded(Machine::claude("Bash").write("census.toml", waiver("*")), &[]).write(SETTINGS, "{}");
    assert_eq!(gate(&machine, &[]).code, 1);
}

#[test]
fn a_baseline_compares_across_checkouts_and_machines() {
    let there = recorded(declared().write("/etc/hostname", "laptop"), &["--project-only"]);
    let here = [SETTINGS, ".claude/guard.sh", "census.toml", ".git/HEAD"]
        .iter()
        .fold(Machine::without_git(), |here, file| {
            here.script(&format!("/build/x/{file}"), &there.read(file))
        });
    std::fs::copy(there.outside("base.json"), here.outside("base.json")).unwrap();
    let args =
        ["scan", "--project-only", "--baseline", "base.json", "--fail-on", "regression", "--format", "json"];
    assert_eq!(here.census_in("/build/x", &args).report()["drift"]["changes"], json!([]));
    let run = here.write("/build/x/.claude/settings.json", "{}").census_in("/build/x", &args);
    assert_eq!(run.json()["drift"]["changes"][0]["file"], "/build/x/.claude/settings.json");
}

#[test]
fn a_baseline_that_cannot_be_compared_is_refused_with_its_name_and_the_cause() {
    let machine = recorded(declared(), &[]);
    let good = std::fs::read_to_string(machine.outside("base.json")).unwrap();
    for (text, cause) in [
        (String::new(), "it is empty"),
        (good[..good.len() / 2].to_owned(), "it is cut off"),
        ("[1]".to_owned(), "it is damaged"),
        (good.replace("\"routes\": [", "\"paths\": ["), "missing field `routes`"),
        (good.replace("census.report/1", "census.report/2"), "census.report/2 is newer"),
        (r#"{"schema": "census.try/1"}"#.to_owned(), "its schema is census.try/1"),
        (
            good.replace("\"project_only\": false", "\"project_only\": true"),
            "another mode: with --project-only",
        ),
        (good.replacen("\"level\": \"static\"", "\"level\": \"guard\"", 1), "at level guard"),
    ] {
        std::fs::write(machine.outside("base.json"), text).unwrap();
        let run = gate(&machine, &[]);
        assert!(
            run.code == 2 && run.stderr.contains("base.json") && run.stderr.contains(cause),
            "{cause}: {run}"
        );
    }
    std::fs::remove_file(machine.outside("base.json")).unwrap();
    assert_eq!(gate(&machine, &[]).code, 2);
}

#[test]
fn the_regression_gate_never_passes_for_want_of_a_baseline() {
    let machine = declared();
    assert_eq!(machine.census(&["scan", "--fail-on", "regression"]).code, 2);
    let run = machine.write("census.toml", "fail_on = 'regression'").census(&["scan", "--format", "json"]);
    assert!(run.report()["gate"].is_null() && run.stderr.contains("not judged without --baseline"));
}
