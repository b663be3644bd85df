//! What the manual shows is what the binary does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use regex::Regex;
use toml::{Table, Value};

use crate::support::live::Live;
use crate::support::{Machine, PROJECT, Run, checkout};

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// Runs a page's `sh` blocks in an empty folder, with no real host. Each line of its `text` blocks must be printed.
#[test]
fn the_tutorial_runs_as_written() {
    let page = fs::read_to_string(checkout().join("docs/tutorial.md")).unwrap();
    let machine = Machine::without_git().folder("~/.claude");
    let census = "census() { \"$CENSUS\" \"$1\" --home \"$HOME\" --state \"$HOME/state\" \"${@:2}\"; }\n";
    let mut command = Command::new("bash");
    command.args(["-ec", &format!("{census}{}", blocks(&page, "sh").concat())]);
    command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", machine.path("~/"));
    command.env("CENSUS", env!("CARGO_BIN_EXE_census")).current_dir(machine.path(PROJECT));
    let run = Run::of(&mut command, &machine.root());
    assert_eq!(run.code, 0, "{run}");

    let mut rest = run.stdout.as_str();
    for line in blocks(&page, "text").into_iter().flat_map(str::lines).filter(|line| *line != "…") {
        rest = rest.split_once(line).unwrap_or_else(|| panic!("`{line}` is not printed:\n{run}")).1;
    }
    assert!(rest.len() < run.stdout.len());
}

fn pages() -> Vec<PathBuf> {
    let walk = |folder: &str, depth| walkdir::WalkDir::new(checkout().join(folder)).max_depth(depth);
    let files = walk("", 1).into_iter().chain(walk("docs", 2)).map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let slug = |line: &str| {
        let title = line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        title.replace(|letter: char| letter != '-' && !letter.is_alphanumeric(), "")
    };
    fs::read_to_string(page).unwrap().lines().any(|line| line.starts_with('#') && slug(line) == anchor)
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let (mut seen, mut dead) = (0, Vec::new());
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            seen += 1;
            if !target.exists() || found.get(2).is_some_and(|anchor| !has_heading(&target, anchor.as_str())) {
                dead.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(seen > 50 && dead.is_empty(), "{dead:#?}");
}

fn examples() -> Table {
    fs::read_to_string(checkout().join("tables/examples.toml")).unwrap().parse().unwrap()
}

#[test]
fn every_code_has_an_example() {
    let listed = Machine::new().plain(&["explain", "--codes", "--format", "json"]).json();
    let mut codes: Vec<&str> =
        listed["codes"].as_array().unwrap().iter().map(|code| code["code"].as_str().unwrap()).collect();
    let examples = examples();
    let mut shown: Vec<&str> = examples.keys().map(String::as_str).filter(|key| *key != "base").collect();
    codes.sort_unstable();
    shown.sort_unstable();
    assert_eq!(shown, codes);
    insta::assert_snapshot!(Machine::new().plain(&["explain", "--code", "matcher-misspelt"]));
}

fn reports(code: &str, base: &Value, example: &Value, variant: &str) -> bool {
    let text = |key: &str| example.get(key).and_then(Value::as_str);
    let own = text(&format!("{variant}_file")).or(text("file")).unwrap();
    let others = [base, example].into_iter().filter_map(|entry| entry.get("with")?.as_table()).flatten();
    let others = others.map(|(path, content)| (path.as_str(), content.as_str().unwrap()));
    let mut files: BTreeMap<&str, &str> = others.filter(|(path, _)| Some(*path) != text("file")).collect();
    files.insert(own, text(variant).unwrap());
    let machine = files.into_iter().fold(Machine::new(), |machine, (path, content)| {
        match content.trim_start_matches('\u{feff}').starts_with("#!") {
            true => machine.script(path, content),
            false => machine.write(path, content),
        }
    });
    let flags = example.get("args").and_then(Value::as_array).into_iter().flatten();
    let args: Vec<&str> = ["--format", "json"].into_iter().chain(flags.filter_map(Value::as_str)).collect();
    let run = Live::new(machine).run(text("run").unwrap_or("scan"), text("host").unwrap(), &args);
    run.report().finding(code).is_some()
}

#[test]
fn each_broken_example_gives_its_code_and_its_mended_twin_does_not() {
    let examples = examples();
    let runnable: Vec<_> = examples.iter().filter(|(_, example)| example.get("file").is_some()).collect();
    let told_apart = |(code, example): &(&String, &Value)| {
        ["broken", "mended"].map(|variant| reports(code, &examples["base"], example, variant))
            == [true, false]
    };
    let wrong: Vec<_> =
        runnable.par_iter().filter(|entry| !told_apart(entry)).map(|(code, _)| code).collect();
    assert!(runnable.len() > 60 && wrong.is_empty(), "{wrong:?}");
}
