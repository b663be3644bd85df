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
