//! An organisation's policy, and the managed settings that carry its guards.

use serde_json::{Value, json};

use crate::support::live::GUARD;
use crate::support::{Machine, Report, Run, claude_settings};

const SYSTEM: &str = "/etc/census/policy.toml";
const LIMITS: &str =
    "[limits]\ncontrols = ['connector', 'egress']\ncodes = ['relative-path']\nwaiver_days = 30\n";
const PLAN: &str = "[[guard]]\nname = 'org'\nrun = ['./guards/org.sh']\n\
                        controls = ['destructive-command', 'protected-path', 'secret-read']\n";

fn under(organisation: &str, own: &str) -> Report {
    let servers = json!({"mcpServers": {"db": {"command": "node"}}});
    let machine = Machine::new().write(".claude/settings.json", "{}").json(".mcp.json", &servers);
    machine.write(SYSTEM, organisation).write("census.toml", own).report(&["--project-only"])
}

fn overruled(report: &Report) -> &str {
    report.finding("policy-overruled").map_or("", |finding| finding["message"].as_str().unwrap())
}

#[test]
fn a_repository_adds_requirements_and_removes_none() {
    let organisation =
        "fail_on = 'regression'\nevidence_days = 7\n[require]\nshell = ['destructive-command']\n";
    let emptied = under(organisation, "evidence_days = 90\n[require]\nshell = []\nfile-read = []\n");
    assert_eq!([emptied.status("Bash"), emptied.status("Read")], ["UNCOVERED"; 2]);
    assert!(overruled(&emptied).contains("requires destructive-command of shell routes"));
    assert_eq!(
        (&emptied["policy"]["evidence_days"], &emptied["policy"]["fail_on"]),
        (&json!(7), &json!(["regression"]))
    );
    let added = under(organisation, "[require]\nshell = ['egress']\n");
    assert_eq!(added.route("Bash")["required"], json!(["destructive-command", "egress"]));
    assert_eq!(overruled(&added), "");
}

#[test]
fn a_waiver_counts_only_within_the_limits() {
    let waiver = |route: &str, days: i64, owner: &str| {
        let day = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days);
        format!(
            "[[waiver]]\nroute = '{route}'\nreason = 'r'\nowner = '{owner}'\nexpires = {}\n",
            day.strftime("%F")
        )
    };
    for (limits, route, days, owner, why) in [
        (LIMITS, "WebFetch", 20, "web", ""),
        ("", "WebFetch", 20, "web", "no repository waive egress"),
        (LIMITS, "Bash", 20, "web", "no repository waive destructive-command"),
        (LIMITS, "WebFetch", 40, "web", "30 days at most"),
        (LIMITS, "WebFetch", 20, "", "name its `owner`"),
    ] {
        let report = under(limits, &waiver(route, days, owner));
        assert_eq!(report.route(route)["waiver"].is_object(), why.is_empty(), "{why}");
        assert!(overruled(&report).contains(why) && overruled(&report).is_empty() == why.is_empty(), "{why}");
    }
    let of_code = waiver("x", 1, "web").replace("route = 'x'", "code = 'hooks-disabled'");
    assert!(overruled(&under(LIMITS, &of_code)).contains("waive `hooks-disabled`"));
    let own = under(&(waiver("Bash", 400, "") + &waiver("Nothing", 1, "")), "");
    assert!(own.route("Bash")["waiver"].is_object() && own.problems().is_empty(), "the organisation's own");
}

#[test]
fn a_route_is_handed_over_or_given_another_kind_only_within_the_limits() {
    for (entry, status) in
        [("status = 'target-side'\nowner = 'data'", "target-side"), ("kind = 'other'", "exempt")]
    {
        let own = format!("[[route]]\ntool = 'mcp__db__*'\n{entry}\n");
        assert_eq!(under(LIMITS, &own).status("mcp__db__*"), status);
        let barred = under("", &own);
        assert!(
            barred.status("mcp__db__*") == "UNCOVERED" && overruled(&barred).contains("connector"),
            "{entry}"
        );
    }
}

#[test]
fn reports_and_rows_name_both_policies_and_a_finding_names_the_right_one() {
    let expired = "\n[[waiver]]\nroute = 'Bash'\nreason = 'r'\nexpires = 2001-01-01\n";
    let machine = Machine::claude("Bash").write("census.toml", "# ours\n").write("~/org.toml", expired);
    let flags = ["scan", "--org-policy", "/home/dev/org.toml", "--state", "state"];
    assert!(
        machine.census(&flags).stdout.contains("Policy: census.toml, over the organisation's ~/org.toml.")
    );
    let rows = std::fs::read_to_string(&machine.saved_files()[0]).unwrap();
    let row: Value = serde_json::from_str(rows.lines().last().unwrap()).unwrap();
    assert_eq!([&row["policies"][0]["layer"], &row["policies"][1]["layer"]], ["organisation", "project"]);
    let report = machine.report(&flags[1..3]);
    let finding = report.finding("waiver-expired").unwrap();
    assert_eq!((&finding["file"], &finding["line"]), (&json!("/home/dev/org.toml"), &json!(2)));
    assert_eq!(machine.census(&["scan", "--org-policy", "absent.toml"]).code, 2);
}

#[test]
fn a_system_policy_that_its_user_can_edit_is_refused() {
    let machine = Machine::new().write(SYSTEM, "");
    let jail = crate::support::jail::Jail::new(None);
    let run = Run::of(jail.command(&machine, crate::support::PROJECT).arg("scan"), &machine.root());
    assert!(run.code == 2 && run.stderr.contains("root must own"), "{run}");
}

pub fn administrator(guard: &str) -> Machine {
    let machine =
        Machine::claude("Read").script("/usr/local/bin/census", "\x7fELF").write("~/org/policy.toml", PLAN);
    machine.script("~/org/guards/org.sh", guard).write("~/org/guards/lib/words.sh", "# a helper\n")
}

/// Straight into the machine, as if it had been delivered.
pub fn deliver(machine: &Machine, flags: &[&str]) -> Run {
    machine.census(
        &[&["wire", "--managed", "--org-policy", "/home/dev/org/policy.toml", "-o", "root"], flags].concat(),
    )
}

#[test]
fn managed_settings_carry_the_guard_and_keep_what_was_there() {
    let machine =
        administrator(GUARD).write("/etc/codex/requirements.toml", "# ours\n[features]\napps = false\n");
    insta::assert_snapshot!(deliver(&machine, &["--managed-only", "--host", "codex,gemini-cli,pi"]));
    assert_eq!(deliver(&machine, &["--managed-only"]).code, 0);
    assert!(!deliver(&machine, &["--managed-only"]).stdout.contains("+++"), "a second run changes nothing");
    assert_eq!(
        (machine.read(SYSTEM), &*machine.read("/etc/census/guards/lib/words.sh")),
        (PLAN.into(), "# a helper\n")
    );
    let machine = machine.json(".claude/settings.json", &json!({"disableAllHooks": true}));
    for (host, shell) in
        [("claude-code", "Bash"), ("codex", "exec_command"), ("cursor", "Shell"), ("opencode", "bash")]
    {
        let report = machine.report(&["--host", host]);
        assert_eq!((report.status(shell), report.problems()), ("COVERED", Vec::new()), "{host}");
    }
}

#[test]
fn a_hook_left_over_under_managed_only_settings_is_no_fault_if_it_is_the_same_guard() {
    let machine = administrator(GUARD).json(".claude/settings.json", &claude_settings("Bash", "~/org.sh"));
    assert_eq!(deliver(&machine, &["--managed-only", "--host", "claude-code"]).code, 0);
    let machine = machine.script("~/org.sh", GUARD);
    assert_eq!(machine.report(&[]).outcome("Bash"), "COVERED hook-left-over");
    assert_eq!(machine.script("~/org.sh", "#!/bin/sh\nexit 2\n").report(&[]).problems(), ["hooks-disabled"]);
}

#[test]
fn run_is_relative_to_a_policy_that_lies_elsewhere() {
    let (machine, flags) =
        (administrator(GUARD), ["--host", "claude-code", "--policy", "/home/dev/org/policy.toml"]);
    assert_eq!(
        machine
            .census(&[&["wire", "--write", "--program", "/usr/local/bin/census"], &flags[..]].concat())
            .code,
        0
    );
    assert!(machine.read(".claude/settings.json").contains("-- /home/dev/org/guards/org.sh"));
    let report = machine.report(&flags);
    assert_eq!((report.status("Bash"), report.finding("wiring-drift")), ("COVERED", None));
}

#[test]
fn a_guard_that_cannot_start_is_not_wired() {
    for (run, why) in [
        ("['./absent.sh']", "absent.sh does not exist"),
        ("['python3', 'absent.py']", "absent.py does not exist"),
        ("['./census.toml']", "is not executable"),
        ("['absent']", "is not on PATH"),
    ] {
        let machine =
            Machine::claude("Bash").write("census.toml", format!("[[guard]]\nname = 'g'\nrun = {run}\n"));
        let before = machine.read(".claude/settings.json");
        for flags in [&["wire", "--write"][..], &["wire", "--managed", "-o", "out"]] {
            let run = machine.census(flags);
            assert!(run.code == 2 && run.stderr.contains(why), "{run}");
        }
        assert!(machine.read(".claude/settings.json") == before && !machine.outside("out").exists());
        assert_eq!(machine.census(&["wire", "--remove"]).code, 0);
    }
}

#[test]
fn managed_settings_for_a_mac_lie_where_its_hosts_look() {
    let machine = administrator(GUARD);
    let policy = machine.path("~/org/policy.toml");
    let run = |os| {
        let mut census = machine.command();
        census.arg("wire").arg(machine.path(crate::support::PROJECT)).arg("--org-policy").arg(&policy);
        Run::of(census.args(["--managed", "-o", "bundle", "--os", os]), &machine.root())
    };
    let mac = run("macos");
    assert_eq!((mac.code, run("windows").code), (0, 2), "{mac}");
    for file in ["Library/Application Support/ClaudeCode/managed-settings.json", "etc/census/guards/org.sh"] {
        assert!(machine.outside("bundle").join(file).is_file(), "{file}");
    }
}
