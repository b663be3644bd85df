//! No saved row is lost or torn.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{HOME, Machine, PROJECT, Run};

const SCAN: [&str; 10] =
    ["scan", PROJECT, "--root", "root", "--home", HOME, "--state", "state", "--host", "claude-code"];

/// The number of rows in each saved file. Fails on a torn one.
fn saved(machine: &Machine) -> Vec<usize> {
    let whole = |line: &str| serde_json::from_str::<Value>(line).unwrap()["schema"] == "census.evidence/1";
    let rows = |file| fs::read_to_string(file).unwrap().lines().filter(|line| whole(line)).count();
    machine.saved_files().iter().map(rows).collect()
}

fn scanned_once() -> (Machine, usize) {
    let machine = Machine::claude("Bash");
    let routes = machine.plain(&[&SCAN[..], &["--format", "json"]].concat()).report().list("routes").len();
    (machine, routes)
}

/// A scan that may write no file past a few kilobytes. The system kills it there, unless `prelude` stops that.
fn cramped(machine: &Machine, prelude: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.env_clear().current_dir(machine.outside(""));
    command.args([
        "-c",
        &format!("{prelude} ulimit -c 0; ulimit -f 16; exec \"$@\""),
        "sh",
        env!("CARGO_BIN_EXE_census"),
    ]);
    command.args(SCAN);
    command
}

#[test]
fn ten_runs_at_once_each_keep_their_rows() {
    let (machine, routes) = scanned_once();
    let runs: Vec<_> =
        (0..10).map(|_| machine.command().args(SCAN).stdout(Stdio::null()).spawn().unwrap()).collect();
    assert!(runs.into_iter().all(|mut run| run.wait().unwrap().success()));
    assert_eq!(saved(&machine), [routes; 11]);
}

#[test]
fn a_run_that_is_killed_while_it_saves_leaves_the_earlier_rows() {
    let (machine, routes) = scanned_once();
    assert_eq!(cramped(&machine, "").output().unwrap().status.code(), None, "it was not killed");
    assert_eq!(saved(&machine), [routes]);
    assert_eq!(machine.plain(&["report", "--from", "state"]).code, 0);
    assert_eq!(machine.plain(&SCAN).code, 0);
    assert_eq!(saved(&machine), [routes; 2]);
}

#[test]
fn a_run_with_no_room_says_so_and_still_shows_its_result() {
    let (machine, routes) = scanned_once();
    let run = Run::of(&mut cramped(&machine, "trap '' XFSZ;"), &machine.root());
    assert!(
        run.code == 2 && run.stderr.contains("cannot save evidence") && run.stdout.contains("Bash"),
        "{run}"
    );
    assert_eq!(saved(&machine), [routes]);
    assert_eq!(fs::read_dir(machine.outside("state/runs")).unwrap().count(), 1);
}

#[test]
fn a_refutation_is_not_lost_with_its_rows() {
    let machine = Machine::claude("Bash").write("census.toml", crate::support::DECLARED);
    let trust = serde_json::json!({"projects": {machine.path(PROJECT).to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    let live = crate::support::live::Live::new(machine.json("~/.claude.json", &trust));
    let report = || live.run("report", "claude-code", &["--format", "json"]);
    let assert_refused =
        |cause: &str| assert!(report().code == 2 && report().stderr.contains(cause), "{}", report());
    assert_eq!(report().report().status("Bash"), "COVERED");
    assert_eq!(live.run("probe", "claude-code", &[]).code, 0);
    let [file] = &*live.machine.saved_files() else { panic!("expected one file") };
    let rows = fs::read_to_string(file).unwrap();

    let others: String = rows.split_inclusive('\n').filter(|row| !row.contains(r#""tool":"Bash""#)).collect();
    for (left, cause) in [(&*others, "were saved"), ("", "it is empty"), (&rows[..rows.len() - 9], "cut off")]
    {
        fs::write(file, left).unwrap();
        assert_refused(cause);
    }
    fs::remove_file(file).unwrap();
    assert_refused("it is gone");

    // As the first release saved it, without a count.
    fs::write(file, rows).unwrap();
    fs::remove_file(file.with_file_name("rows")).unwrap();
    assert_eq!(report().report().status("Bash"), "UNCOVERED");

    let runs = live.machine.outside("state/runs");
    fs::remove_dir_all(&runs).unwrap();
    std::os::unix::fs::symlink("runs", runs).unwrap();
    assert_refused("cannot list");
}
