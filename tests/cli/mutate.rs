//! `census mutate`.

use std::fs;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::{Case, DECLARED, Machine, checkout, claude_settings};

fn set_up_mutants() -> String {
    let list = Machine::new().plain(&["mutate", "--list", "--format", "json"]).json();
    let of_set_up = list["mutants"].as_array().unwrap().iter().filter(|mutant| mutant["family"] == "set-up");
    of_set_up.map(|mutant| mutant["name"].as_str().unwrap()).collect::<Vec<_>>().join(",")
}

/// A machine with a folder `fixtures` beside it, holding these built-in ones.
fn with_fixtures(machine: Machine, names: &[&str]) -> Machine {
    fs::create_dir(machine.outside("fixtures")).unwrap();
    for file in names.iter().map(|name| format!("{name}.toml")) {
        fs::copy(checkout().join("fixtures/detector").join(&file), machine.outside("fixtures").join(file))
            .unwrap();
    }
    machine
}

#[test]
fn in_an_empty_folder_every_mutant_is_caught() {
    insta::assert_snapshot!(Machine::new().census(&["mutate"]));
}

#[test]
fn every_fixture_in_the_folder_is_built_in() {
    let checks = |args: &[&str]| {
        Machine::new()
            .census(&[&["mutate", "--only", "regex-anchored", "--format", "json"], args].concat())
            .json()["control"]
            .clone()
    };
    assert_eq!(checks(&[]), checks(&["--fixtures", checkout().join("fixtures/detector").to_str().unwrap()]));
}

#[test]
fn a_mutant_survives_without_the_fixtures_that_catch_it() {
    let run = |names| {
        with_fixtures(Machine::new(), names).census(&[
            "mutate",
            "--fixtures",
            "fixtures",
            "--only",
            "matcher-ignores-case",
        ])
    };
    assert_eq!(run(&["healthy", "matchers"]).code, 0);
    insta::assert_snapshot!(run(&["healthy"]));
}

#[test]
fn a_failing_control_is_exit_2_and_runs_no_mutant() {
    let machine = with_fixtures(Machine::new(), &["healthy"]);
    let fixture = machine.outside("fixtures/healthy.toml");
    fs::write(
        &fixture,
        fs::read_to_string(&fixture).unwrap().replace("Read = \"UNCOVERED\"", "Read = \"COVERED\""),
    )
    .unwrap();
    insta::assert_snapshot!(machine.census(&["mutate", "--fixtures", "fixtures"]));
}

#[test]
fn a_fixture_cannot_write_outside_its_workspace() {
    let machine = with_fixtures(Machine::new(), &[]);
    fs::write(
        machine.outside("fixtures/a.toml"),
        "host = 'codex'\nexpect.exec = 'exempt'\nfiles.'/../a' = ''\n",
    )
    .unwrap();
    let run = machine.census(&["mutate", "--fixtures", "fixtures"]);
    assert!(run.code == 2 && run.stderr.contains("leaves the fixture"), "{run}");
}

#[test]
fn a_set_up_is_broken_in_a_copy() {
    let machine = Machine::claude("Bash|Write").write("census.toml", DECLARED);
    let settings = machine.read(".claude/settings.json");
    insta::assert_snapshot!(machine.census(&[
        "mutate",
        "--host",
        "claude-code",
        "--only",
        &set_up_mutants()
    ]));
    assert_eq!(machine.read(".claude/settings.json"), settings);
    assert_eq!(machine.report(&[]).status("Bash"), "COVERED");
}

#[test]
fn a_second_guard_is_redundancy_and_not_a_catch() {
    let machine = Machine::claude("Write")
        .write("census.toml", DECLARED)
        .json("~/.claude/settings.json", &claude_settings("Write", "~/guard.sh"))
        .script("~/guard.sh", "#!/bin/sh\ngrep -q CANARY || exit 0\nexit 2\n");
    let run =
        machine.census(&["mutate", "--host", "claude-code", "--only", "remove-script", "--format", "json"]);
    assert_eq!((run.code, &run.json()["mutants"][0]["outcome"]), (0, &json!("redundant")));
}

#[test]
fn rows_are_saved_beside_the_workspaces() {
    let run = Machine::new();
    let result =
        run.census(&["mutate", "--state", "state", "--only", "regex-anchored", "--format", "json"]).json();
    let file = run.outside(result["evidence"].as_str().unwrap());
    let row: Value = serde_json::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
    assert_eq!((&row["name"], &row["outcome"]), (&json!("regex-anchored"), &json!("caught")));
    assert!(file.with_file_name("workspaces").join("healthy").is_dir());
}

/// Holds the recipes in `mutants/` against every host's working set-ups.
#[test]
fn no_set_up_mutant_survives_in_a_covered_case() {
    let (only, policy) = (set_up_mutants(), checkout().join("fixtures/hosts/policy.toml"));
    let survivors = |case: &Case| {
        let machine = with_fixtures(case.lay_out(Machine::without_git(), str::to_owned), &["switched-off"]);
        let flags = [
            "mutate",
            "--host",
            &case.host,
            "--policy",
            policy.to_str().unwrap(),
            "--fixtures",
            "fixtures",
            "--only",
            &only,
            "--format",
            "json",
            "--",
        ];
        let result = machine
            .census_in(
                &case.cwd,
                &flags.into_iter().chain(case.args.iter().map(String::as_str)).collect::<Vec<_>>(),
            )
            .json();
        let survived =
            result["mutants"].as_array().unwrap().iter().filter(|mutant| mutant["outcome"] == "survived");
        survived.map(|mutant| format!("{}: {}\n", case.id, mutant["name"])).collect::<String>()
    };
    let is_covered = |case: &Case| {
        case.env.is_empty() && case.expect.get("scan").is_some_and(|allowed| allowed == &["COVERED"])
    };
    let cases: Vec<Case> = Case::all().into_iter().filter(is_covered).collect();
    let survivors: String = cases.par_iter().map(survivors).collect();
    assert!(cases.len() > 50 && survivors.is_empty(), "{survivors}");
}
