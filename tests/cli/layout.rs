//! Rules about the source tree itself.

use std::fs;

use crate::support::{Machine, checkout};

#[test]
fn judging_and_rendering_name_no_host() {
    let hosts = Machine::new().plain(&["hosts", "--format", "json"]).json();
    let ids: Vec<&str> =
        hosts["hosts"].as_array().unwrap().iter().map(|host| host["id"].as_str().unwrap()).collect();
    let any_id = regex::Regex::new(&format!(r"\b({})\b", ids.join("|"))).unwrap();
    let files = ["src/coverage", "src/render"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(checkout().join(folder)));
    for file in
        files.map(Result::unwrap).filter(|entry| entry.path().extension().is_some_and(|it| it == "rs"))
    {
        let text = fs::read_to_string(file.path()).unwrap();
        assert_eq!(any_id.find(&text).map(|found| found.as_str()), None, "in {}", file.path().display());
    }
}

#[test]
fn each_commands_help_opens_with_its_job_and_ends_with_an_example() {
    let machine = Machine::new();
    let overview = machine.plain(&["--help"]).stdout;
    let listed = overview.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    for (name, job) in
        listed.filter_map(|line| line[2..].split_once(' ')).filter(|it| !matches!(it.0, "" | "help"))
    {
        let help = machine.plain(&[name, "--help"]).stdout;
        assert!(
            help.starts_with(job.trim()) && help.contains(&format!("Example:\n  census {name}")),
            "{help}"
        );
    }
}
