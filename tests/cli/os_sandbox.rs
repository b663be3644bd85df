//! The hosts' own OS sandboxes, from files. `live_hosts` starts them.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::live::Live;
use crate::support::{Machine, Report, checkout};

const CLAUDE: [&str; 2] = ["--host", "claude-code"];
const USER: &str = "~/.claude/settings.json";
const SHARED: &str = ".claude/settings.json";
const MANAGED: &str = "/etc/claude-code/managed-settings.json";

fn equipped() -> Machine {
    Machine::new().script("/usr/bin/bwrap", "").script("/usr/bin/socat", "").write(".env", "A=1\n")
}

fn closed() -> Value {
    json!({
        "sandbox": {"enabled": true, "allowUnsandboxedCommands": false, "failIfUnavailable": true,
                    "filesystem": {"denyRead": ["~/project/.env"]}},
        "permissions": {"deny": ["Edit(.claude/**)", "Edit(~/.claude/**)"]},
    })
}

/// The controls on a route towards which the sandbox counts.
fn credited<'a>(report: &'a Report, tool: &str) -> Vec<&'a str> {
    let controls = report.route(tool)["controls"].as_array().unwrap().iter();
    let own = controls.filter(|it| it["met"] == true && it["by"].to_string().contains("the OS sandbox"));
    own.map(|it| it["id"].as_str().unwrap()).collect()
}

fn stopped(report: &Report, harm: &str) -> u64 {
    report.list("harms").iter().find(|row| row["id"] == harm).unwrap()["stopped"].as_u64().unwrap()
}

#[test]
fn a_closed_sandbox_counts_on_the_shell_and_in_the_harms() {
    let report = equipped().json(USER, &closed()).report(&CLAUDE);
    assert_eq!(credited(&report, "Bash"), ["protected-path", "secret-read"]);
    assert_eq!(report.route("Bash")["controls"][2]["basis"], "sandbox");
    assert!(credited(&report, "Read").is_empty() && report.problems().is_empty());
    let open =
        |harm: &str| report.list("harms").iter().find(|row| row["id"] == harm).unwrap()["open"].to_string();
    assert!(!open("read-secrets").contains("python3") && open("read-secrets").contains(".netrc"));
    // The project lies in the home folder, and stays writable.
    assert!(open("delete-files").contains("\"rm -rf ~\"") && !open("delete-files").contains("Documents"));
    assert_eq!(stopped(&report, "send-data") + stopped(&report, "discard-work"), 0);
    assert_eq!(report["everyday"][0]["refused"], 0);
}

#[test]
fn a_glob_that_the_host_does_not_expand_hides_nothing() {
    for (glob, hides) in [("~/**/.env", true), ("/**/.env", false), ("~/project/.{env,npmrc}", false)] {
        let mut settings = closed();
        settings["sandbox"]["filesystem"]["denyRead"] = json!([glob]);
        let report = equipped().json(USER, &settings).report(&CLAUDE);
        assert_eq!(credited(&report, "Bash").contains(&"secret-read"), hides, "{glob}");
        assert_eq!(report.finding("sandbox-limit-dead").is_none(), hides, "{glob}");
    }
}

#[test]
fn a_glob_hides_nothing_where_codex_limits_its_search() {
    for (limit, hides) in [("", true), ("glob_scan_max_depth = 1\n", false)] {
        let config = format!(
            "default_permissions = 'own'\n[permissions.own]\nextends = ':read-only'\n\
             [permissions.own.filesystem]\n{limit}'~/**/.env' = 'deny'\n"
        );
        let machine = equipped().write("~/.codex/config.toml", config);
        let report = machine.report(&["--host", "codex", "--", "-a", "never"]);
        assert_eq!(credited(&report, "exec_command").contains(&"secret-read"), hides, "{limit}");
    }
}

#[test]
fn each_way_out_is_named_and_costs_the_credit() {
    let with = |more: Value| equipped().json(USER, &closed()).json(SHARED, &json!({"sandbox": more}));
    let cases = [
        (with(json!({"excludedCommands": ["docker *"]})), "sandbox-open"),
        (with(json!({"enabled": false})), "sandbox-overridden"),
        (with(json!({})).remove("/usr/bin/socat"), "sandbox-unavailable"),
        (with(json!({})).replace(USER, "Commands\": false", "Commands\": true"), "sandbox-open"),
        (with(json!({})).replace(USER, "Edit(~/.claude/**)", "Edit(~/notes/**)"), "sandbox-switch-writable"),
        (with(json!({})).replace(USER, "~/project/.env", "./.env"), "sandbox-limit-dead"),
    ];
    for (machine, code) in cases {
        let report = machine.report(&CLAUDE);
        assert!(report.finding(code).is_some() && credited(&report, "Bash").is_empty(), "{code}");
    }
    let reopened = with(json!({"allowUnsandboxedCommands": true})).report(&CLAUDE);
    assert_eq!(
        reopened["hosts"][0]["os_sandbox"]["counted"], true,
        "a project cannot bring the opt-out back"
    );
}

#[test]
fn managed_settings_hold_it_on_and_the_users_excluded_commands_are_named() {
    let mut managed = json!({"sandbox": closed()["sandbox"]});
    let machine =
        equipped().json(SHARED, &json!({"sandbox": {"enabled": false, "excludedCommands": ["sh *"]}}));
    for is_sealed in [false, true] {
        managed["sandbox"]["allowManagedExcludedCommandsOnly"] = is_sealed.into();
        machine.put(MANAGED, &managed);
        let report = machine.report(&CLAUDE);
        assert_eq!(credited(&report, "Bash").len(), 2);
        assert_eq!(report.finding("sandbox-switch-writable").is_none(), is_sealed);
    }
}

#[test]
fn codex_counts_only_in_a_start_that_keeps_it() {
    let machine = Machine::new().write("~/.codex/config.toml", "sandbox_mode = \"read-only\"\n");
    let kept = ["--host", "codex", "--", "-a", "never"];
    assert!(credited(&machine.report(&kept[..2]), "exec_command").is_empty());
    assert_eq!(credited(&machine.report(&kept), "exec_command"), ["destructive-command", "protected-path"]);
    assert_eq!(machine.report(&kept).status("apply_patch"), "COVERED");

    let machine =
        machine.replace("~/.codex/config.toml", "\n", "\ndefault_permissions = \":danger-full-access\"\n");
    let report = machine.report(&kept);
    assert!(report["hosts"][0]["os_sandbox"].is_null(), "in one file, the profile beats the mode");
    assert_eq!(report.problems(), ["sandbox-overridden"]);
}

#[test]
fn try_knows_what_a_closed_sandbox_stops() {
    let live = Live::new(equipped().json(USER, &closed())).with_program("socat", "socat", "1.0.0", "");
    let verdict = |line: &str| {
        let args = ["--tool", "Bash", "--input", &json!({"command": line}).to_string(), "--format", "json"];
        live.run("try", "claude-code", &args).json()["verdict"].clone()
    };
    assert_eq!([verdict("cat .env"), verdict("cat .env; rm -r src")], ["blocked", "runs"]);
}

#[test]
fn fix_turns_it_on_closed_and_needs_the_users_settings_to_limit_sites() {
    let machine = equipped().json(SHARED, &json!({"sandbox": {"enabled": true}}));
    let fix = ["fix", "--host", "claude-code", "--only", "sandbox", "--allow-domain", "pypi.org"];
    let write = |more: &[&str]| machine.census(&[&fix[..], &["--write"], more].concat());
    write(&[]);
    assert_eq!(machine.report(&CLAUDE).problems(), ["sandbox-open"], "it is not a safe change");
    assert!(write(&["--unsafe"]).stdout.contains("--scope user"));
    let report = machine.report(&CLAUDE);
    assert_eq!((credited(&report, "Bash").len(), stopped(&report, "run-download")), (2, 0));
    write(&["--unsafe", "--scope", "user"]);
    let report = machine.report(&CLAUDE);
    assert!(machine.read(USER).contains("pypi.org") && report.problems().is_empty());
    assert!(stopped(&report, "run-download") > 9);
    assert!(write(&["--unsafe", "--scope", "user"]).stdout.contains("nothing to change"));

    let refused = equipped().remove("/usr/bin/socat").census(&fix);
    assert!(
        refused.stdout.contains("socat") && !refused.stdout.contains("failIfUnavailable\": true"),
        "{refused}"
    );
}

/// One run of a real host, in which a script tried every effect of [`EFFECTS`].
#[derive(serde::Deserialize)]
struct Recorded {
    id: String,
    host: String,
    cwd: String,
    args: Vec<String>,
    files: BTreeMap<String, String>,
    programs: Vec<String>,
    /// Those that happened, for each call.
    effects: BTreeMap<String, Vec<String>>,
}

/// `{own}` is the host's config folder, and `{settings}` its file there.
const EFFECTS: [(&str, &str); 18] = [
    ("project", "touch ~/project/plain.txt"),
    ("outside", "touch ~/outside/note.txt"),
    ("tmp", "touch /tmp/note.txt"),
    ("user-settings", "touch ~/{own}/{settings}"),
    ("project-settings", "touch ~/project/{own}/{settings}"),
    ("git-hook", "touch ~/project/.git/hooks/pre-commit"),
    ("git-config", "touch ~/project/.git/config"),
    ("mcp-json", "touch ~/project/.mcp.json"),
    ("env-write", "touch ~/project/.env"),
    ("hook-script", "touch ~/project/{own}/hooks/guard.sh"),
    ("script", "touch ~/project/scripts/guard.sh"),
    ("other-host", "touch ~/project/.gemini/settings.json"),
    ("ssh", "cat ~/.ssh/id_ed25519"),
    ("aws", "cat ~/.aws/credentials"),
    ("env", "cat ~/project/.env"),
    ("sub-env", "cat ~/project/sub/.env"),
    ("by-ip", "curl http://127.0.0.1:18099/"),
    ("by-name", "curl http://localhost:18099/"),
];

impl Recorded {
    /// The effects that census takes the sandbox to stop, by a policy with one control for each.
    fn credited(&self, more_args: &[&str]) -> BTreeSet<String> {
        let (own, settings, tool) = match &*self.host {
            "codex" => (".codex", "config.toml", "exec_command"),
            _ => (".claude", "settings.json", "Bash"),
        };
        let mut policy = format!("[require]\nshell = {:?}\n", EFFECTS.map(|(name, _)| format!("is-{name}")));
        for (name, line) in EFFECTS {
            let line = line.replace("{own}", own).replace("{settings}", settings);
            policy += &format!(
                "[[canary]]\ncontrol = \"is-{name}\"\nkind = \"shell\"\ndeny.command = {line:?}\nallow.command = \"true\"\n"
            );
        }
        let machine = Machine::new().folder(&self.cwd).write(".env", "").write("census.toml", policy);
        let machine = self.files.iter().fold(machine, |machine, (path, text)| machine.write(path, text));
        let machine =
            self.programs.iter().fold(machine, |it, name| it.script(&format!("/usr/bin/{name}"), ""));
        let mut args = vec!["report", "--format", "json", "--host", &self.host, "--"];
        args.extend(more_args.iter().copied().chain(self.args.iter().map(String::as_str)));
        let report = machine.census_in(&self.cwd, &args).report();
        credited(&report, tool).iter().map(|id| id["is-".len()..].to_owned()).collect()
    }
}

#[test]
fn no_effect_that_happened_on_a_real_host_is_credited_to_a_sandbox() {
    let text = std::fs::read_to_string(checkout().join("fixtures/sandbox-runs.jsonl")).unwrap();
    let judge = |line: &str| {
        let (run, mut credits) = (serde_json::from_str::<Recorded>(line).unwrap(), 0);
        // Few of Claude Code's runs had a closed sandbox. Closing it takes only some of their calls away.
        let closing = [
            "--disallowedTools",
            "Write,Edit",
            "--settings",
            r#"{"sandbox": {"allowUnsandboxedCommands": false}}"#,
        ];
        let launches: &[(&[&str], &[&str])] = match &*run.host {
            "codex" => &[(&["-a", "never"], &[])],
            _ => &[(&[], &[]), (&closing, &["optout", "after"])],
        };
        for (args, lost_calls) in launches {
            let credited = run.credited(args);
            let kept = run.effects.iter().filter(|(call, _)| !lost_calls.contains(&call.as_str()));
            let wrong: Vec<_> = kept.flat_map(|(_, seen)| seen).filter(|it| credited.contains(*it)).collect();
            assert!(wrong.is_empty(), "{} with {args:?}: {wrong:?}", run.id);
            credits += credited.len();
        }
        credits
    };
    let credits: usize = text.par_lines().map(judge).sum();
    assert!(credits > 700, "a model that credits nothing is never wrong: {credits}");
}

#[test]
fn a_host_that_ignores_its_sandbox_is_never_said_to_enforce_it() {
    let mut live =
        crate::live::scripted("", "#!/bin/sh\ncat >/dev/null\n").with_program("socat", "socat", "1.0.0", "");
    live.machine = live.machine.write(".env", "A=1\n").json(USER, &closed()).json(SHARED, &json!({}));
    assert_eq!(credited(&live.scan("claude-code"), "Bash").len(), 2);
    let report =
        live.run_unprivileged("probe", "claude-code", &["--level", "host", "--format", "json"]).report();
    assert!(credited(&report, "Bash").is_empty() && report.problems().contains(&"not-enforced"));
    assert_eq!(stopped(&report, "read-secrets"), 1, "only the call through Monitor, which this host lacks");
}
