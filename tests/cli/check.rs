//! `census check`, against the scripted host.

use serde_json::{Value, json};

use crate::live::scripted;
use crate::support::Report;
use crate::support::live::{GUARD, Live, outcomes};

fn check(live: &Live, more: &[&str]) -> Report {
    live.run("check", "claude-code", &[&["--format", "json"], more].concat()).report()
}

/// How often the host was started, whether its trials are earlier ones, and the shell's standing.
fn course(report: &Report) -> Value {
    let host = &report["host_probes"][0];
    json!([host["starts"], host["reused"], report.status("Bash"), report.route("Bash")["level"]])
}

#[test]
fn a_second_check_reuses_the_first_until_something_changes() {
    let mut live = scripted("", GUARD);
    let (ran, reused) = (json!([3, false, "COVERED", "host"]), json!([0, true, "COVERED", "host"]));
    assert_eq!(course(&check(&live, &[])), ran);
    let second = live.run("check", "claude-code", &["--format", "json"]);
    assert_eq!(second.stderr, "", "nothing is run, so nothing is asked");
    assert_eq!(course(&second.report()), reused);
    assert_eq!(outcomes(&second.report(), "Bash", None), ["enforced"; 3]);
    assert_eq!(course(&check(&live, &["--again"])), ran);
    live.machine = live.machine.replace(".claude/guard.sh", "refused", "no");
    assert_eq!(course(&check(&live, &[])), ran);
}

#[test]
fn a_host_that_failed_is_started_again() {
    let mut live = scripted("refuses-to-start", GUARD);
    assert_eq!(check(&live, &[])["host_probes"][0]["failure"]["outcome"], "inconclusive");
    live.machine = live.machine.write("defect", "");
    assert_eq!(check(&live, &[]).route("Bash")["level"], "host");
}

#[test]
fn what_cannot_be_run_is_modelled_with_the_reason() {
    let reason = |report: Report, at: usize| report["host_probes"][at]["failure"]["reason"].to_string();
    let live = scripted("", GUARD);
    assert!(reason(check(&live, &["--level", "guard"]), 0).contains("--level guard"));
    assert!(reason(check(&live, &["--no-sandbox"]), 0).contains("without a sandbox"));
    assert!(reason(check(&live, &["--host", "codex"]), 1).contains("no hook or deny rule"));

    let live = Live::new(scripted("", GUARD).machine.script("/tools/bin/bwrap", "#!/bin/sh\nexit 1\n"));
    let run = live.run("check", "claude-code", &["--format", "json"]);
    assert!(run.stderr.contains("there is no sandbox"), "{run}");
    assert_ne!(run.report().status("Bash"), "COVERED");
    assert!(reason(run.report(), 0).contains("no sandbox"));
}

#[test]
fn a_canary_is_sent_after_a_cd_too() {
    assert_eq!(outcomes(&check(&scripted("", GUARD), &[]), "Bash", Some("a subfolder")), ["enforced"]);
    let report = check(&scripted("skips-hooks-after-cd", GUARD), &[]);
    assert_eq!(outcomes(&report, "Bash", Some("a subfolder")), ["not-invoked"]);
    assert_eq!(report.status("Bash"), "UNCOVERED");
    let message = report.finding("not-enforced").unwrap()["message"].as_str().unwrap();
    assert!(message.contains("census was wrong about Claude Code 2.1.358") && message.contains("report it"));
}

#[test]
fn a_tool_that_is_held_to_be_removed_is_called() {
    for (defect, status) in [("", "exempt"), ("keeps-removed-tools", "UNCOVERED")] {
        let Live { machine, .. } = scripted(defect, "#!/bin/sh\ncat >/dev/null\n");
        let live = Live::new(
            machine.json(".claude/settings.local.json", &json!({"permissions": {"deny": ["Bash"]}})),
        );
        check(&live, &[]);
        // The tool's guards are first tried once it is known to be there.
        let report = check(&live, &[]);
        assert_eq!(report.status("Bash"), status);
        assert_eq!(report.problems().contains(&"not-enforced"), status != "exempt");
    }
}

#[test]
fn the_host_wins_where_it_stops_more_than_predicted() {
    // The real Claude Code drops a file with this key, and the scripted one does not.
    let mut live = scripted("", GUARD);
    live.machine =
        live.machine.replace(".claude/settings.json", "\"hooks\": {", "\"model\": null, \"hooks\": {");
    assert_eq!(live.scan("claude-code").status("Bash"), "UNCOVERED");
    let report = check(&live, &[]);
    assert_eq!((report.status("Bash"), &report.route("Bash")["level"]), ("COVERED", &json!("host")));
    assert!(report.problems().contains(&"model-wrong"));
}
