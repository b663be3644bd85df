//! `[accept]`, and what `onboard` says of a runtime's obligations.

use crate::support::live::GUARD;
use crate::support::{DECLARED, Machine, Report};

fn unaccepted(report: &Report) -> Vec<&str> {
    let own = report.list("findings").iter().filter(|it| it["code"] == "runtime-unaccepted");
    own.map(|it| it["message"].as_str().unwrap()).collect()
}

#[test]
fn a_runtime_in_use_must_be_listed_whether_or_not_it_is_audited() {
    let machine = Machine::claude("*").write("census.toml", "[accept]\nhosts = [\"claude-code\"]\n");
    let gate = |machine: &Machine| machine.census(&["scan", "--fail-on", "unaccepted"]).code;
    // Being installed is no use of it.
    let machine = machine.script("/usr/bin/codex", "");
    assert_eq!(gate(&machine), 0);
    let machine = machine.write(".codex/config.toml", "").write(".aider.conf.yml", "");
    assert_eq!((gate(&machine), machine.census(&["scan", "--fail-on", "fault"]).code), (1, 0));
    for args in [&[][..], &["--host", "claude-code"]] {
        assert_eq!(unaccepted(&machine.report(args)).len(), 2);
    }
    assert_eq!(
        gate(&machine.replace("census.toml", "\"claude-code\"", "\"claude-code\", \"codex\", \"aider\"")),
        0
    );
}

#[test]
fn a_gate_with_nothing_to_go_by_and_an_unknown_runtime_are_refused() {
    assert_eq!(Machine::claude("*").census(&["scan", "--fail-on", "unaccepted"]).code, 2);
    let run = Machine::claude("*").write("census.toml", "[accept]\nhosts = [\"codx\"]\n").census(&["scan"]);
    assert!(run.code == 2 && run.stderr.contains("`codex`"), "{run}");
}

#[test]
fn the_level_is_asked_of_the_installed_version() {
    let mut live = crate::live::scripted("", GUARD);
    live.machine =
        live.machine.write("census.toml", "[accept]\nhosts = [\"claude-code\"]\nlevel = \"host\"\n");
    assert_eq!(unaccepted(&live.run("probe", "claude-code", &["--format", "json"]).report()).len(), 1);
    let report = live.run("probe", "claude-code", &["--level", "host", "--format", "json"]).report();
    assert!(unaccepted(&report).is_empty());
    let upgraded = live.with_program("claude", "@anthropic-ai/claude-code", "2.2.0", "");
    assert_eq!(unaccepted(&upgraded.scan("claude-code")).len(), 1);
}

#[test]
fn onboard_says_who_has_each_obligation() {
    let policy = "[[route]]\ntool = \"WebFetch\"\nstatus = \"target-side\"\nowner = \"network-team\"\n\
        [accept]\nhosts = [\"claude-code\"]\n";
    let machine = Machine::claude("Bash").write("census.toml", [DECLARED, policy].concat());
    insta::assert_snapshot!(machine.write(".codex/config.toml", "").census(&["onboard"]));
}

#[test]
fn a_repository_cannot_accept_more_than_its_organisation() {
    let machine = Machine::claude("*").write("census.toml", "[accept]\nhosts = [\"claude-code\"]\n");
    let machine = machine.write("/etc/census/policy.toml", "[accept]\nhosts = [\"codex\"]\n");
    assert_eq!(unaccepted(&machine.report(&[])).len(), 1);
}
