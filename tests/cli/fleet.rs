//! `--recursive` and `report --from`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{DECLARED, Machine, Run};

fn with_repository(machine: Machine, folder: &str) -> Machine {
    machine
        .write(&format!("{folder}/.git/HEAD"), "ref: refs/heads/main\n")
        .json(&format!("{folder}/.claude/settings.json"), &json!({}))
}

/// A guarded project, an unguarded one, and a vendored one.
pub fn several() -> Machine {
    let machine = Machine::claude("*").write("census.toml", DECLARED).write("/etc/hostname", "laptop\n");
    with_repository(with_repository(machine, "~/team/open"), "~/team/open/node_modules/theirs")
}

pub fn sweep(machine: &Machine, args: &[&str]) -> Run {
    machine.census_in("/home/dev", &[&["scan", "--recursive", "--host", "claude-code"], args].concat())
}

/// Saves a scan of the project on a machine of this name.
fn saved_on(machine: Machine, name: &str, args: &[&str]) -> Machine {
    let machine = machine.write("/etc/hostname", name);
    machine
        .census(&[&["scan", "--host", "claude-code", "--state", "state", "--format", "json"], args].concat())
        .report();
    machine
}

fn merged(machine: &Machine, args: &[&str]) -> Run {
    machine.plain(&[&["report", "--from", "state"], args].concat())
}

fn shell_rows(fleet: &Value) -> Vec<String> {
    let rows = fleet["routes"].as_array().unwrap().iter().filter(|route| route["tool"] == "Bash");
    rows.map(|row| format!("{} {}", row["machine"], row["status"]).replace('"', "")).collect()
}

#[test]
fn a_sweep_shows_the_worst_project_first_and_skips_vendored_ones() {
    insta::assert_snapshot!(sweep(&several(), &["--fail-on", "uncovered"]));
}

#[test]
fn a_project_that_cannot_be_audited_is_named_and_the_others_are_shown() {
    assert_eq!(sweep(&several(), &[]).code, 0);
    let run = sweep(&several().write("~/team/open/census.toml", "nonsense = 1"), &["--format", "json"]);
    assert!(run.code == 2 && run.stderr.contains("team/open was not audited"), "{run}");
    assert_eq!(shell_rows(&run.json()), ["laptop COVERED"]);
}

#[test]
fn a_merge_keeps_each_machines_latest_run() {
    let machine = saved_on(saved_on(several(), "one", &[]), "two", &[]);
    assert_eq!(shell_rows(&merged(&machine, &["--format", "json"]).json()), ["one COVERED", "two COVERED"]);
    let machine = saved_on(machine.remove(".claude/guard.sh"), "two", &[]);
    assert_eq!(shell_rows(&merged(&machine, &["--format", "json"]).json()), ["two UNCOVERED", "one COVERED"]);
    assert_eq!(merged(&machine, &["--fail-on", "uncovered"]).code, 1);
}

#[test]
fn assumed_rows_are_counted_apart() {
    let machine = saved_on(several(), "runner", &["--project-only"]);
    let summary = &merged(&machine, &["--format", "json"]).json()["summary"];
    assert!(summary["routes"] == json!({}) && summary["assumed"]["COVERED"].as_u64() > Some(0), "{summary}");
}

#[test]
fn expired_rows_support_nothing_and_bad_ones_are_refused() {
    let machine = saved_on(several(), "one", &[]);
    let [file] = &*machine.saved_files() else { panic!("expected one run") };
    let text = fs::read_to_string(file).unwrap();
    let with = |text: &str| {
        fs::write(file, text).unwrap();
        merged(&machine, &["--format", "json"])
    };
    let expiry = regex::Regex::new(r#""expires":"\d{4}"#).unwrap();
    assert_eq!(
        shell_rows(&with(&expiry.replace_all(&text, r#""expires":"2001"#)).json()),
        ["one UNVERIFIED"]
    );
    for (bad, cause) in
        [(&text[..text.len() - 20], "cut off"), (&text.replace("evidence/1", "evidence/2"), "newer")]
    {
        let run = with(bad);
        assert!(
            run.code == 2 && run.stderr.contains("evidence.jsonl") && run.stderr.contains(cause),
            "{run}"
        );
    }
}

const SETTINGS: &str = ".claude/settings.json";

fn laptop() -> Machine {
    let remote = "[remote \"origin\"]\n\turl = https://dev:hunter2@git.example/acme/shop.git\n";
    let machine = Machine::claude("*").write("census.toml", DECLARED).write(".git/config", remote);
    machine.write("/etc/hostname", "devs-laptop").write("/etc/machine-id", "1")
}

fn collected(machine: &Machine, flags: &[&str]) -> String {
    let run = machine.census_in("/home/dev", &[&["collect"], flags].concat());
    assert_eq!(run.code, 0, "{run}");
    run.stdout
}

fn uploads(files: impl IntoIterator<Item = (String, String)>) -> Machine {
    let server = Machine::new();
    fs::create_dir(server.outside("state")).unwrap();
    files.into_iter().for_each(|(name, text)| fs::write(server.outside("state").join(name), text).unwrap());
    server
}

/// 200 machines with 60 repositories. Each of the first causes is on as many machines as `planted` says.
fn generated(planted: [usize; 5]) -> Machine {
    let kinds = [
        laptop().json("~/.claude/settings.json", &json!({"disableAllHooks": true})),
        laptop().remove(".claude/guard.sh"),
        laptop().replace(SETTINGS, "\"*\"", "\"bash\""),
        laptop().replace(SETTINGS, "\"hooks\": {", "\"model\": null, \"hooks\": {"),
        laptop().write(SETTINGS, "{}").remove("census.toml"),
        // The rest share a warning, which must not crowd a rarer cause out.
        laptop().write("census.toml", format!("{DECLARED}[[route]]\ntool = 'Gone'\nowner = 'o'\n")),
    ];
    let texts = kinds.map(|machine| collected(&machine, &[]));
    let kinds = (0..5).flat_map(|kind| vec![kind; planted[kind]]).chain(std::iter::repeat(5));
    uploads(kinds.take(200).enumerate().map(|(at, kind)| {
        let text = texts[kind].replace("devs-laptop", &format!("laptop-{at:03}"));
        (format!("{at}.jsonl"), text.replace("acme/shop", &format!("acme/service-{:02}", at % 60)))
    }))
}

#[test]
fn five_planted_causes_lead_the_report_of_200_machines_and_a_baseline_shows_the_trend() {
    let (earlier, server) = (generated([2, 9, 3, 0, 1]), generated([5, 4, 3, 2, 1]));
    let baseline = server.outside("earlier.json");
    fs::write(&baseline, merged(&earlier, &["--format", "json"]).stdout).unwrap();
    let run = merged(&server, &["--baseline", baseline.to_str().unwrap()]);
    insta::with_settings!({filters => vec![(r"\d{4}-\d\d-\d\d", "[date]")]}, { insta::assert_snapshot!(run) });
    assert_eq!(merged(&server, &["--fail-on", "fault"]).code, 1);
    let page = merged(&server, &["--format", "html"]).stdout;
    assert!(page.contains("laptop-199") && !page.contains(" more<"));
}

#[test]
fn a_collection_is_small_and_can_leave_out_names_and_paths() {
    let machine = laptop()
        .json("~/.claude/settings.json", &crate::support::claude_settings("Bash", "/home/dev/gone.sh"));
    let (named, anonymous) = (collected(&machine, &[]), collected(&machine, &["--anonymous"]));
    assert!(named.len() < 8000 && !named.contains("\"exempt\"") && !named.contains("hunter2"), "{named}");
    assert!(named.contains("/home/dev") && !anonymous.contains("dev"), "{anonymous}");
    let schema = machine.plain(&["schema", "collection"]).json();
    assert!(jsonschema::is_valid(&schema, &serde_json::from_str(&anonymous).unwrap()));
    let shown = merged(&uploads([("a.json".to_owned(), anonymous)]), &[]).stdout;
    assert!(shown.contains("git.example/acme/shop") && shown.contains("~/.claude/settings.json"), "{shown}");
}

#[test]
fn machines_with_one_host_name_stay_apart_and_a_later_collection_replaces_an_earlier() {
    let first = with_repository(laptop(), "~/old");
    let earlier = collected(&first, &[]);
    fs::remove_dir_all(first.path("~/old")).unwrap();
    let texts = [earlier, collected(&first, &[]), collected(&laptop().write("/etc/machine-id", "2"), &[])];
    let server = uploads(texts.into_iter().enumerate().map(|(at, text)| (format!("{at}.jsonl"), text)));
    let fleet = merged(&server, &["--format", "json"]).json();
    let count = |list: &str| fleet[list].as_array().unwrap().len();
    assert_eq!([count("machines"), count("projects"), count("repositories")], [2, 2, 1]);
    assert!(collected(&first, &["--name", "asset-7"]).contains(r#""machine":"asset-7""#));
}

#[test]
fn an_expired_result_and_a_missing_organisations_policy_are_named() {
    let rules = json!({"permissions": {"deny": ["Bash(rm:*)"]}});
    let machine = laptop().json("~/.claude/settings.json", &rules);
    let without = collected(&machine, &["--name", "old"]);
    let without =
        regex::Regex::new(r#""expires":"\d{4}"#).unwrap().replace_all(&without, r#""expires":"2001"#);
    let with = collected(&machine.write("/etc/census/policy.toml", ""), &["--name", "new"]);
    let server = uploads([("old.jsonl".to_owned(), without.into_owned()), ("new.jsonl".to_owned(), with)]);
    let fleet = merged(&server, &["--format", "json"]).json();
    let stops = |name: &str| {
        let machine = fleet["machines"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        machine["harms"]["stopped"] != 0
    };
    assert_eq!(
        (&fleet["causes"][0]["code"], stops("old"), stops("new")),
        (&json!("result-expired"), false, true)
    );
    assert!(merged(&server, &[]).stdout.contains("on 1 machine; none on old."));
}

#[test]
fn a_cut_off_upload_is_refused_or_named_and_skipped() {
    let machine =
        saved_on(laptop().json("~/.claude/settings.json", &json!({"disableAllHooks": true})), "one", &[]);
    fs::write(machine.outside("state/cut.jsonl"), &collected(&machine, &[])[..99]).unwrap();
    assert_eq!(merged(&machine, &[]).code, 2);
    let run = merged(&machine, &["--skip-damaged"]);
    assert!(
        run.code == 0 && run.stdout.contains("cut.jsonl") && run.stdout.contains("`disableAllHooks`"),
        "{run}"
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_fits_a_phone_and_a_desk_and_finds_the_last_machine() {
    let server = generated([5, 4, 3, 2, 1]);
    let page = json!(merged(&server, &["--format", "html"]).stdout).to_string().replace("</", "<\\/");
    let harness = include_str!("fleet_page.html").replace("PAGE", &page);
    fs::write(server.outside("harness.html"), harness).unwrap();
    let mut browser = std::process::Command::new("bwrap");
    browser.args([
        "--unshare-net",
        "--dev-bind",
        "/",
        "/",
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
    ]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--dump-dom"]);
    browser.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", server.outside(""));
    let run = Run::of(browser.arg(server.outside("harness.html")), &server.root());
    for width in [390, 1280] {
        let seen = format!("<p>{width}: overflow 0, machines 8 then 200, found laptop-199 in 1 cause</p>");
        assert!(run.stdout.contains(&seen), "{:?}", run.stdout.split("<p>").last());
    }
}
