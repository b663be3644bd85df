//! Files that are census's own output stay current. `CENSUS_UPDATE=1 cargo test samples` rewrites them.

use std::fs;

use crate::support::{Machine, Run, checkout};

fn output(args: &[&str]) -> String {
    let machine = Machine::new();
    let run = Run::of(machine.command().current_dir(checkout()).args(args), &machine.root());
    assert_eq!(run.code, 0, "{run}");
    let time = regex::Regex::new(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ").unwrap();
    time.replace_all(&run.stdout, "2026-12-25T12:00:00Z").into_owned()
}

fn of_example(verb: &str, format: &str) -> String {
    output(&[verb, "/home/dev/shop", "--root", "fixtures/example", "--format", format])
}

fn assert_current(path: &str, text: &str) {
    if std::env::var_os("CENSUS_UPDATE").is_some() {
        fs::write(checkout().join(path), text).unwrap();
    }
    assert!(fs::read_to_string(checkout().join(path)).unwrap() == text, "{path} is out of date");
}

#[test]
fn the_sample_reports() {
    assert_current("reports/example.txt", &of_example("scan", "text"));
    for (format, extension) in
        [("markdown", "md"), ("json", "json"), ("sarif", "sarif"), ("html", "html"), ("dot", "dot")]
    {
        assert_current(&format!("reports/example.{extension}"), &of_example("report", format));
    }
}

#[test]
fn the_generated_docs() {
    assert_current("docs/hosts.md", &output(&["hosts", "--format", "markdown"]));
    assert_current("docs/findings.md", &output(&["explain", "--codes", "--format", "markdown"]));
}

#[test]
fn the_schemas() {
    for name in
        ["report", "fleet", "collection", "evidence", "policy", "try", "try-commands", "fix", "replay"]
    {
        assert_current(&format!("schemas/{name}.json"), &output(&["schema", name]));
    }
}

#[test]
fn the_readme_quotes_the_sample() {
    let (readme, sample) =
        (fs::read_to_string(checkout().join("README.md")).unwrap(), of_example("scan", "text"));
    let quotes: Vec<&str> =
        readme.split("```text\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!quotes.is_empty() && quotes.iter().all(|quote| sample.contains(quote)), "{quotes:#?}");
}
