//! `--recursive` and `report --from`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{DECLARED, Machine, Run};

fn with_repository(machine: Machine, folder: &str) -> Machine {
    machine
        .write(&format!("{folder}/.git/HEAD"), "ref: refs/heads/main\n")
        .json(&format!("{folder}/.claude/settings.json"), &json!({}))
}

/// A guarded project, an unguarded one, and a vendored one.
pub fn several() -> Machine {
    let machine = Machine::claude("*").write("census.toml", DECLARED).write("/etc/hostname", "laptop\n");
    with_repository(with_repository(machine, "~/team/open"), "~/team/open/node_modules/theirs")
}

pub fn sweep(machine: &Machine, args: &[&str]) -> Run {
    machine.census_in("/home/dev", &[&["scan", "--recursive", "--host", "claude-code"], args].concat())
}

/// Saves a scan of the project on a machine of this name.
fn saved_on(machine: Machine, name: &str, args: &[&str]) -> Machine {
    let machine = machine.write("/etc/hostname", name);
    machine
        .census(&[&["scan", "--host", "claude-code", "--state", "state", "--format", "json"], args].concat())
        .report();
    machine
}

fn merged(machine: &Machine, args: &[&str]) -> Run {
    machine.plain(&[&["report", "--from", "state"], args].concat())
}

fn shell_rows(fleet: &Value) -> Vec<String> {
    let rows = fleet["routes"].as_array().unwrap().iter().filter(|route| route["tool"] == "Bash");
    rows.map(|row| format!("{} {}", row["machine"], row["status"]).replace('"', "")).collect()
}

#[test]
fn a_sweep_shows_the_worst_project_first_and_skips_vendored_ones() {
    insta::assert_snapshot!(sweep(&several(), &["--fail-on", "uncovered"]));
}

#[test]
fn a_project_that_cannot_be_audited_is_named_and_the_others_are_shown() {
    assert_eq!(sweep(&several(), &[]).code, 0);
    let run = sweep(&several().write("~/team/open/census.toml", "nonsense = 1"), &["--format", "json"]);
    assert!(run.code == 2 && run.stderr.contains("team/open was not audited"), "{run}");
    assert_eq!(shell_rows(&run.json()), ["laptop COVERED"]);
}

#[test]
fn a_merge_keeps_each_machines_latest_run() {
    let machine = saved_on(saved_on(several(), "one", &[]), "two", &[]);
    assert_eq!(shell_rows(&merged(&machine, &["--format", "json"]).json()), ["one COVERED", "two COVERED"]);
    let machine = saved_on(machine.remove(".claude/guard.sh"), "two", &[]);
    assert_eq!(shell_rows(&merged(&machine, &["--format", "json"]).json()), ["two UNCOVERED", "one COVERED"]);
    assert_eq!(merged(&machine, &["--fail-on", "uncovered"]).code, 1);
}

#[test]
fn assumed_rows_are_counted_apart() {
    let machine = saved_on(several(), "runner", &["--project-only"]);
    let summary = &merged(&machine, &["--format", "json"]).json()["summary"];
    assert!(summary["routes"] == json!({}) && summary["assumed"]["COVERED"].as_u64() > Some(0), "{summary}");
}

#[test]
fn expired_rows_support_nothing_and_bad_ones_are_refused() {
    let machine = saved_on(several(), "one", &[]);
    let [file] = &*machine.saved_files() else { panic!("expected one run") };
    let text = fs::read_to_string(file).unwrap();
    let with = |text: &str| {
        fs::write(file, text).unwrap();
        merged(&machine, &["--format", "json"])
    };
    let expiry = regex::Regex::new(r#""expires":"\d{4}"#).unwrap();
    assert_eq!(
        shell_rows(&with(&expiry.replace_all(&text, r#""expires":"2001"#)).json()),
        ["one UNVERIFIED"]
    );
    for (bad, cause) in
        [(&text[..text.len() - 20], "cut off"), (&text.replace("evidence/1", "evidence/2"), "newer")]
    {
        let run = with(bad);
        assert!(
            run.code == 2 && run.stderr.contains("evidence.jsonl") && run.stderr.contains(cause),
            "{run}"
        );
    }
}
