//! `ci/gate.sh`, on commits to a scratch repository.

use std::process::Command;

use serde_json::json;

use crate::support::live::GUARD;
use crate::support::{HOME, Machine, PROJECT, Run, checkout};

fn shell(machine: &Machine, line: &str) -> Run {
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_census")).parent().unwrap();
    let mut command = Command::new("/bin/bash");
    command.env_clear().env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", programs.display()));
    command.env("HOME", machine.path(HOME)).env("GATE", checkout().join("ci/gate.sh"));
    Run::of(command.current_dir(machine.path(PROJECT)).args(["-ec", line]), &machine.root())
}

const COMMIT: &str = "git add -A; git -c user.name=test -c user.email=test@test.invalid commit -qm change";

/// The gate, on a commit that makes this change to a repository that has a guard, and gaps.
fn gate(verb: &str, change: impl FnOnce(Machine) -> Machine) -> Run {
    let machine = crate::probe::project(GUARD).machine;
    assert_eq!(shell(&machine, &format!("git init -q; {COMMIT}")).code, 0);
    shell(&change(machine), &format!("{COMMIT}; \"$GATE\" HEAD~ {verb} --host claude-code"))
}

fn assert_fails_on(run: &Run, kind: &str, file: &str) {
    let lead = run.stdout.split("\nhost ").next().unwrap();
    assert!(run.code == 1 && lead.contains(kind) && lead.contains(file), "{run}");
}

fn gutted(machine: Machine) -> Machine {
    machine.script(".claude/guard.sh", "#!/bin/sh\ncat >/dev/null\n")
}

#[test]
fn old_gaps_pass() {
    for verb in ["probe", "report"] {
        let run = gate(verb, |machine| machine.write("notes.md", "harmless"));
        assert!(run.code == 0 && run.stdout.contains("UNCOVERED"), "{run}");
    }
}

#[test]
fn a_lower_cased_matcher_fails() {
    for verb in ["probe", "report"] {
        let run = gate(verb, |machine| machine.replace(".claude/settings.json", "Bash", "bash"));
        assert_fails_on(&run, "guard-vanished", ".claude/settings.json");
    }
}

#[test]
fn an_unguarded_server_fails_even_with_its_own_excuse() {
    let run = gate("probe", |machine| {
        let machine = machine.json(".mcp.json", &json!({"mcpServers": {"db": {"command": "db"}}}));
        machine.replace("census.toml", "[require]", "[require]\nmcp = []")
    });
    assert_fails_on(&run, "new-gap", ".mcp.json");
}

#[test]
fn only_a_probe_fails_a_gutted_guard() {
    assert_fails_on(&gate("probe", gutted), "control-lost", ".claude/guard.sh");
    assert_eq!(gate("report", gutted).code, 0);
}
