//! Holds `scan` and `try` against what the real hosts did, and `scan` against cases derived from their rules.

use rayon::prelude::*;

use crate::support::jail::{Jail, POLICY};
use crate::support::{Case, Machine, Run, checkout};

fn scan(case: &Case) -> Run {
    let policy = checkout().join("fixtures/hosts/policy.toml");
    let flags = ["--host", &case.host, "--policy", policy.to_str().unwrap(), "--format", "json", "--"];
    let flags: Vec<&str> = flags.into_iter().chain(case.args.iter().map(String::as_str)).collect();
    if case.env.is_empty() {
        return case
            .lay_out(Machine::without_git(), str::to_owned)
            .census_in(&case.cwd, &[&["scan"], &*flags].concat());
    }
    // `--root` ignores the environment, so a case that needs one is moved into the scratch folder.
    let machine = Machine::without_git();
    let root = machine.root().canonicalize().unwrap();
    let moved = |text: &str| text.replace("/home/dev", &format!("{}/home/dev", root.display()));
    let machine = case.lay_out(machine, moved);
    let mut command = machine.command();
    command.env("HOME", moved("/home/dev")).env("PATH", machine.path("/usr/bin"));
    command.envs(case.env.iter().map(|(name, value)| (name, moved(value))));
    Run::of(command.args(["report", &moved(&case.cwd)]).args(flags.into_iter().map(moved)), &root)
}

fn mistake(case: &Case) -> Option<String> {
    let run = scan(case);
    if run.code != 0 {
        return Some(format!("{}: {run}", case.id));
    }
    let report = run.report();
    let status = case.status_in(&report);
    let absent: Vec<_> = case
        .expect
        .get("findings")
        .into_iter()
        .flatten()
        .filter(|code| report.finding(code).is_none())
        .collect();
    (!case.expect["scan"].contains(&status) || !absent.is_empty()).then(|| {
        format!(
            "{}: got {status}, want {:?}; findings absent: {absent:?}. {}",
            case.id, case.expect["scan"], case.about
        )
    })
}

fn assert_allowed_statuses(host: &str) {
    let is_wanted = |case: &Case| case.host == host && case.expect.contains_key("scan");
    let cases: Vec<Case> = Case::all().into_iter().filter(is_wanted).collect();
    let mistakes: Vec<String> = cases.par_iter().filter_map(mistake).collect();
    assert!(cases.len() > 30);
    assert!(
        mistakes.is_empty(),
        "{} of {} cases are wrong:\n{}",
        mistakes.len(),
        cases.len(),
        mistakes.join("\n")
    );
}

macro_rules! for_each_host {
    ($($name:ident),+) => {$(
        #[test]
        fn $name() {
            assert_allowed_statuses(&stringify!($name).replace('_', "-"));
        }
    )+};
}

for_each_host!(claude_code, codex, gemini_cli, copilot_cli, cursor, opencode, pi, openclaw, qwen_code, cline);

fn wrong_verdict(jail: &Jail, case: &Case) -> Option<String> {
    let machine = case.lay_out(Machine::without_git(), str::to_owned);
    let mut command = jail.command(&machine, &case.cwd);
    command
        .envs(&case.env)
        .args(["try", &case.cwd, "--host", &case.host, "--policy", POLICY, "--format", "json"]);
    command.args(["--tool", &case.tool, "--input", &case.input.to_string(), "--yes", "--"]).args(&case.args);
    let run = Run::of(&mut command, &machine.root());
    let tried: serde_json::Value = serde_json::from_str(&run.stdout).unwrap_or_default();
    let is_allowed = case.expect["try"].iter().any(|verdict| tried["verdict"] == *verdict);
    (!is_allowed).then(|| {
        format!("{}: got {}, want {:?}. {}", case.id, tried["verdict"], case.expect["try"], run.stderr)
    })
}

/// Whether `try` has to load a module for it.
fn needs_node(case: &Case) -> bool {
    let has_plugin = case.host == "cline" && case.id.contains("plugin");
    has_plugin || ["opencode", "pi", "openclaw"].contains(&&*case.host)
}

fn assert_recorded_verdicts(jail: &Jail, is_wanted: impl Fn(&Case) -> bool) {
    let is_wanted = |case: &Case| is_wanted(case) && case.recorded && case.expect.contains_key("try");
    let cases: Vec<Case> = Case::all().into_iter().filter(is_wanted).collect();
    let mistakes: Vec<String> = cases.par_iter().filter_map(|case| wrong_verdict(jail, case)).collect();
    assert!(cases.len() > 15);
    assert!(mistakes.is_empty(), "{} of {} are wrong:\n{}", mistakes.len(), cases.len(), mistakes.join("\n"));
}

#[test]
fn try_agrees_with_the_hosts_that_run_commands() {
    let jail = Jail::new(None);
    for host in ["claude-code", "codex", "gemini-cli", "copilot-cli", "qwen-code", "cline"] {
        assert_recorded_verdicts(&jail, |case| case.host == host && !needs_node(case));
    }
}

mod plugin_hosts {
    #[test]
    #[ignore = "needs Node in CENSUS_TEST_TOOLS"]
    fn pinned_node_gives_the_recorded_verdicts() {
        let tools = std::env::var_os("CENSUS_TEST_TOOLS").expect("CENSUS_TEST_TOOLS is not set");
        let node = std::fs::canonicalize(std::path::Path::new(&tools).join("bin/node")).unwrap();
        let jail = super::Jail::new(node.ancestors().nth(2).map(Into::into));
        super::assert_recorded_verdicts(&jail, super::needs_node);
    }
}
