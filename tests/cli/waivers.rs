//! `[[waiver]]`: the gate passes, and the status stays.

use crate::support::Machine;

fn waived(machine: Machine, scope: &str, expires: &str) -> Machine {
    machine.write(
        "census.toml",
        format!("[[waiver]]\n{scope}\nreason = 'being replaced'\nexpires = {expires}\n"),
    )
}

fn broken() -> Machine {
    Machine::claude("Bash").remove(".claude/guard.sh")
}

fn code() -> String {
    format!("code = '{}'", broken().report(&[]).problems()[0])
}

fn exit(machine: &Machine, gate: &str) -> i32 {
    machine.census(&["scan", "--fail-on", gate]).code
}

#[test]
fn a_waived_fault_is_shown_and_passes() {
    assert_eq!(exit(&broken(), "fault"), 1);
    let machine = waived(broken(), &code(), "2999-01-01");
    let run = machine.census(&["scan", "--fail-on", "fault"]);
    assert!(run.code == 0 && run.stdout.contains("waived: until 2999-01-01. being replaced"), "{run}");
    assert_eq!(exit(&machine, "uncovered"), 1);
}

#[test]
fn a_waived_route_keeps_its_status() {
    let machine = waived(broken(), "route = '*'", "'2999-01-01'");
    assert_eq!((exit(&machine, "unverified"), exit(&machine, "fault")), (0, 1));
    let report = machine.report(&[]);
    assert_eq!(report.status("Bash"), "UNCOVERED");
    assert_eq!(report.route("Bash")["waiver"]["expires"], "2999-01-01");
}

#[test]
fn a_waiver_reaches_no_further_than_its_scope() {
    let one = waived(broken(), "route = 'Bash'", "2999-01-01");
    assert!(one.report(&[]).route("Edit")["waiver"].is_null());
    assert_eq!(exit(&one, "uncovered"), 1);
    for (narrowed, expected) in [
        ("file = '.claude/settings.json'", 0),
        ("file = 'settings.local.json'", 1),
        ("host = 'claude-code'", 0),
        ("host = 'codex'", 1),
    ] {
        let machine = waived(broken(), &format!("{}\n{narrowed}", code()), "2999-01-01");
        let run = machine.census(&["scan", "--fail-on", "fault", "--host", "claude-code"]);
        assert_eq!(run.code, expected, "{narrowed}");
    }
}

#[test]
fn a_waiver_holds_on_its_last_day_and_is_reported_after_it() {
    // An hour ahead, so that the test holds across midnight.
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    assert_eq!(exit(&waived(broken(), &code(), &soon.strftime("%F").to_string()), "fault"), 0);
    let machine = waived(broken(), &code(), "2020-01-01");
    assert_eq!(exit(&machine, "fault"), 1);
    assert_eq!(machine.report(&[]).finding("waiver-expired").unwrap()["line"], 1);
}

#[test]
fn a_waiver_that_waives_nothing_is_reported() {
    for scope in [code().as_str(), "route = 'mcp__gone__*'"] {
        assert_eq!(
            waived(Machine::claude("Bash"), scope, "2999-01-01")
                .report(&[])
                .finding("waiver-unused")
                .unwrap()["line"],
            1
        );
    }
    assert!(waived(broken(), &code(), "2999-01-01").report(&[]).finding("waiver-unused").is_none());
}

#[test]
fn a_waiver_needs_a_scope_a_reason_and_an_expiry() {
    for (entry, says) in [
        ("route = 'Bash'\nreason = 'r'", "expires"),
        ("route = 'Bash'\nexpires = 2999-01-01", "reason"),
        ("route = 'Bash'\nreason = ' '\nexpires = 2999-01-01", "needs a `reason`"),
        ("reason = 'r'\nexpires = 2999-01-01", "either `code` or `route`"),
        ("route = 'Bash'\nreason = 'r'\nexpires = 'never'", "expected a date"),
        ("code = 'waiver-unsed'\nreason = 'r'\nexpires = 2999-01-01", "Did you mean `waiver-unused`?"),
    ] {
        let run = broken().write("census.toml", format!("[[waiver]]\n{entry}\n")).census(&["scan"]);
        assert!(run.code == 2 && run.stderr.contains("census.toml:") && run.stderr.contains(says), "{run}");
    }
}
