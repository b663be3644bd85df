//! `census wire`: one plan, written into each host's config.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::live::GUARD;
use crate::support::{HOME, Machine, PROJECT, Run};

pub const PLAN: &str = "[[guard]]\nname = \"mine\"\nrun = [\"./guard.sh\"]\n";
const ALL: &str = "claude-code,codex,gemini-cli,copilot-cli,cursor,opencode,pi,openclaw,qwen-code,cline";
const GEMINI: &str = "{\n  // mine\n  \"theme\": \"dark\"\n}\n";

pub fn with_plan(machine: Machine) -> Machine {
    machine.script("guard.sh", GUARD).write("census.toml", PLAN)
}

fn planned() -> Machine {
    let machine = Machine::claude("Read").script("guard.sh", GUARD).script("/usr/bin/census", "\x7fELF");
    machine.write("census.toml", PLAN).write(".gemini/settings.json", GEMINI)
}

fn wire(machine: &Machine, hosts: &str, flags: &[&str]) -> Run {
    machine.census(&[&["wire", "--host", hosts], flags].concat())
}

fn files(machine: &Machine) -> BTreeMap<PathBuf, String> {
    let entries =
        walkdir::WalkDir::new(machine.root()).into_iter().flatten().filter(|it| it.file_type().is_file());
    entries.map(|it| (it.path().to_owned(), std::fs::read_to_string(it.path()).unwrap())).collect()
}

#[test]
fn a_copy_of_a_generated_script_is_left_alone() {
    let machine = planned();
    wire(&machine, "cline", &["--write"]);
    let copy = machine.path(".cline/hooks/PreToolUse.sh.bak");
    std::fs::copy(copy.with_extension(""), &copy).unwrap();
    let before = files(&machine);
    assert_eq!(wire(&machine, "cline", &["--write"]).code, 0);
    assert_eq!(files(&machine), before);
}

#[test]
fn without_write_it_shows_the_diff_and_what_is_left_to_do() {
    let machine = planned();
    let before = files(&machine);
    insta::assert_snapshot!(wire(&machine, "claude-code,codex,gemini-cli,copilot-cli,cursor", &[]));
    assert_eq!(files(&machine), before);
}

#[test]
fn writing_twice_changes_nothing_and_removing_restores_every_byte() {
    let machine = planned();
    let before = files(&machine);
    assert_eq!(wire(&machine, ALL, &["--write"]).code, 0);
    let wired = files(&machine);
    assert!(wired.len() > before.len() + 5 && machine.read(".gemini/settings.json").contains("// mine"));
    wire(&machine, ALL, &["--write"]);
    assert_eq!(files(&machine), wired);
    wire(&machine, ALL, &["--write", "--remove"]);
    assert_eq!(files(&machine), before);
}

#[test]
fn without_a_plan_it_says_what_to_add() {
    let run = wire(&planned().write("census.toml", ""), ALL, &[]);
    assert_eq!(run.code, 2, "{run}");
    insta::assert_snapshot!(run.stderr, @r#"census: there is no plan. Add a [[guard]] to census.toml, with name = "my-guard" and run = ["./guard.sh"]"#);
}

#[test]
fn a_file_that_cannot_be_parsed_stops_every_write() {
    let machine = planned().write(".codex/hooks.json", "{");
    let before = files(&machine);
    let run = wire(&machine, ALL, &["--write"]);
    assert!(run.code == 2 && run.stderr.contains(".codex/hooks.json"), "{run}");
    assert_eq!(files(&machine), before);
}

#[test]
fn other_codex_hooks_keep_their_positions() {
    let theirs = |name| json!({"matcher": "Bash", "hooks": [{"type": "command", "command": name}]});
    let machine = planned().json(".codex/hooks.json", &json!({"hooks": {"PreToolUse": [theirs("first")]}}));
    let read = || serde_json::from_str::<Value>(&machine.read(".codex/hooks.json")).unwrap();
    wire(&machine, "codex", &["--write"]);
    let mut hooks = read();
    hooks["hooks"]["PreToolUse"].as_array_mut().unwrap().push(theirs("last"));
    machine.put(".codex/hooks.json", &hooks);
    wire(&machine, "codex", &["--write", "--remove"]);
    let groups = &read()["hooks"]["PreToolUse"];
    assert_eq!(
        [&groups[0], &groups[1]["hooks"], &groups[2]],
        [&theirs("first"), &json!([]), &theirs("last")]
    );
}

#[test]
fn a_wired_guard_earns_only_what_the_guard_behind_it_does() {
    let machine = planned();
    wire(&machine, ALL, &["--write"]);
    let shell = |machine: &Machine| machine.report(&["--host", "claude-code"]).outcome("Bash");
    assert_eq!(shell(&machine), "UNVERIFIED");
    assert_eq!(machine.report(&["--host", "codex"]).status("exec_command"), "UNCOVERED", "it granted trust");
    let controls = "controls = [\"destructive-command\", \"protected-path\", \"secret-read\"]\n";
    let machine = machine.write("census.toml", format!("{PLAN}{controls}"));
    assert_eq!(shell(&machine), "COVERED");
    assert_eq!(shell(&machine.remove("guard.sh")), "UNCOVERED program-missing");
}

#[test]
fn config_that_leaves_the_plan_is_reported() {
    let machine = planned();
    let drifts = |machine: &Machine| machine.report(&["--host", ALL]).finding("wiring-drift").is_some();
    assert!(drifts(&machine));
    wire(&machine, ALL, &["--write"]);
    assert!(!drifts(&machine));
    assert!(drifts(&machine.replace(".gemini/settings.json", "./guard.sh", "./other.sh")));
}

fn wire_in(machine: &Machine, folder: &str, host: &str, flags: &[&str]) {
    let mut command = machine.command();
    command.args(["wire", folder, "--write", "--host", host, "--root"]).arg(machine.root()).args(flags);
    let run = Run::of(&mut command, &machine.root());
    assert_eq!(run.code, 0, "{run}");
}

#[test]
fn a_plan_in_the_home_folder_never_starts_a_projects_file() {
    let machine = planned().script("~/guard.sh", GUARD).write("~/census.toml", PLAN);
    wire_in(&machine, HOME, "claude-code", &[]);
    let settings = machine.read("~/.claude/settings.json");
    assert!(settings.contains("--name mine -- '~/guard.sh'"), "{settings}");
}

#[test]
fn folders_that_share_a_hosts_file_keep_each_others_guards() {
    let machine = planned().write("a/census.toml", PLAN).write("b/census.toml", PLAN);
    let machine = machine.script("a/guard.sh", GUARD).script("b/guard.sh", GUARD);
    let has = |folder| machine.read(".github/hooks/census.json").contains(&format!("--project {folder} "));
    wire_in(&machine, &format!("{PROJECT}/a"), "copilot-cli", &[]);
    wire_in(&machine, &format!("{PROJECT}/b"), "copilot-cli", &[]);
    assert!(has("a") && has("b"));
    wire_in(&machine, &format!("{PROJECT}/b"), "copilot-cli", &["--remove"]);
    assert!(has("a") && !has("b"));
}

#[test]
fn a_user_wide_plugin_goes_only_once_its_project_has_gone() {
    let machine = planned().write("~/other/census.toml", PLAN).script("~/other/guard.sh", GUARD);
    let is_wired = || files(&machine).values().any(|text| text.contains("census-mine"));
    wire_in(&machine, &format!("{HOME}/other"), "openclaw", &[]);
    wire_in(&machine, PROJECT, "openclaw", &["--remove"]);
    assert!(is_wired());
    std::fs::rename(machine.path("~/other"), machine.path("~/moved")).unwrap();
    wire_in(&machine, &format!("{HOME}/moved"), "openclaw", &["--remove"]);
    assert!(!is_wired());
}

#[test]
fn keys_and_comments_that_were_added_to_a_wired_entry_stay() {
    let machine = planned();
    wire(&machine, "gemini-cli", &["--write"]);
    let added = "\"name\": \"ours\", /* why */ \"type\"";
    let machine = machine.replace(".gemini/settings.json", "\"type\"", added);
    let machine = machine.write("census.toml", format!("{PLAN}kinds = [\"shell\"]\n"));
    wire(&machine, "gemini-cli", &["--write"]);
    let settings = machine.read(".gemini/settings.json");
    assert!([added, "--kinds shell", "\"matcher\""].iter().all(|it| settings.contains(it)), "{settings}");
    let machine = machine.write("census.toml", PLAN);
    wire(&machine, "gemini-cli", &["--write"]);
    assert!(!machine.read(".gemini/settings.json").contains("matcher"));
}

#[test]
fn two_hosts_that_link_to_one_file_are_refused() {
    let machine = planned().remove(".gemini/settings.json");
    std::os::unix::fs::symlink("../.claude/settings.json", machine.path(".gemini/settings.json")).unwrap();
    let before = files(&machine);
    let run = wire(&machine, "claude-code,gemini-cli", &["--write"]);
    assert!(run.code == 2 && run.stderr.contains("are one file"), "{run}");
    assert_eq!(files(&machine), before);
}

#[test]
fn post_action_guards_share_one_registration_in_the_plans_order() {
    let plan = |name| {
        format!(
            "[[guard]]\nname = \"{name}\"\nrun = [\"./guard.sh\", \"it's $1\"]\nphase = \"post-action\"\n"
        )
    };
    let machine = planned().write("census.toml", plan("b") + &plan("a"));
    assert_eq!(wire(&machine, ALL, &["--write"]).code, 0);
    let settings: Value = serde_json::from_str(&machine.read(".claude/settings.json")).unwrap();
    let [entry] = &settings["hooks"]["PostToolUse"].as_array().unwrap()[..] else { panic!("{settings}") };
    let words = shlex::split(entry["hooks"][0]["command"].as_str().unwrap()).unwrap();
    let after = |flag| &words[words.iter().position(|word| word == flag).unwrap() + 1];
    assert_eq!(after("--name"), "b");
    assert_eq!(shlex::split(after("--then")).unwrap(), ["--name", "a", "--", "./guard.sh", "it's $1"]);
    let report = machine.report(&["--host", ALL]);
    assert!(report.problems().iter().all(|code| !code.starts_with("wiring") && !code.starts_with("policy")));
}
