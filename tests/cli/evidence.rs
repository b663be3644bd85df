//! What `scan` saves, and where.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{DECLARED, Machine, PROJECT, Run};

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

fn guarded() -> Machine {
    Machine::claude("Bash").write("census.toml", DECLARED)
}

#[test]
fn a_scan_saves_one_row_for_each_route() {
    let machine = guarded();
    let report =
        machine.census(&["scan", "--host", "claude-code", "--state", "state", "--format", "json"]).report();
    let [file] = &*files_under(&machine.outside("state")) else { panic!("expected one file") };
    assert!(file.ends_with("evidence.jsonl") && file.starts_with(machine.outside("state/runs")));
    let rows: Vec<Value> = std::fs::read_to_string(file)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(rows.len(), report.list("routes").len());

    let row = rows.iter().find(|row| row["tool"] == "Bash").unwrap();
    let time = |value: &Value| value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let lifetime = time(&row["validity"]["expires"]).duration_since(time(&row["time"]));
    assert_eq!((lifetime.as_secs_f64() / 3600.0).round(), 30.0 * 24.0);
    let filters = vec![
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]"),
        ("[0-9a-f]{32,64}", "[digest]"),
        (r#""machine": ".*""#, r#""machine": [name]"#),
        (r#"\+[0-9a-f]{8}""#, "+[digest]\""),
        (r#""canaries": \d+"#, r#""canaries": [count]"#),
    ];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(format!("{row:#}")) });
}

#[test]
fn only_scan_writes_and_never_in_the_project() {
    let machine = guarded();
    let run = |args: &[&str]| {
        let run = Run::of(machine.command().args(args).arg(machine.path(PROJECT)), &machine.root());
        assert_eq!(run.code, 0, "{run}");
    };
    let before = files_under(&machine.root());
    run(&["report"]);
    run(&["explain", "--tool", "Bash"]);
    assert_eq!(machine.census(&["scan"]).code, 0);
    assert_eq!(files_under(&machine.root()), before);

    run(&["scan"]);
    let added: Vec<PathBuf> =
        files_under(&machine.root()).into_iter().filter(|file| !before.contains(file)).collect();
    assert!(
        matches!(&*added, [file] if file.starts_with(machine.path("~/.local/state/census"))),
        "{added:?}"
    );
}

#[test]
fn state_inside_the_project_is_refused() {
    let machine = guarded();
    std::os::unix::fs::symlink(machine.path(PROJECT), machine.outside("link")).unwrap();
    let run = machine.census(&["scan", "--state", "link/state"]);
    assert!(run.code == 2 && run.stderr.contains("could forge"), "{run}");
}

#[test]
fn old_scans_are_pruned() {
    let machine = guarded();
    for _ in 0..22 {
        assert_eq!(machine.census(&["scan", "--host", "codex", "--state", "state"]).code, 0);
    }
    assert_eq!(files_under(&machine.outside("state")).len(), 20);
}
