//! What `census mutate` says.

use super::markdown::{self, prose};
use super::terminal::{self, plain, wrapped};
use crate::mutate::{Checks, Family, Listed, MutantResult, Mutation, Outcome};
use crate::text::words;

const NOTHING_TO_BREAK: &str = "No control is met in this project, so there is nothing to break.";

fn tally(checks: &Checks) -> String {
    format!("{} passed, {} failed", checks.passed, checks.failed)
}

fn outcome(result: &MutantResult) -> &'static str {
    match result.outcome {
        Outcome::Survived => "SURVIVED",
        Outcome::Caught => "caught",
        Outcome::Redundant => "redundancy",
        Outcome::NotApplicable => "does not apply",
    }
}

fn checks(result: &MutantResult) -> String {
    match (result.outcome, result.notes.len()) {
        (Outcome::NotApplicable, _) => result.notes.first().cloned().unwrap_or_default(),
        (Outcome::Caught, 0) | (Outcome::Survived | Outcome::Redundant, _) => tally(&result.checks),
        (Outcome::Caught, _) => {
            format!("{}; {} absorbed by a second guard", tally(&result.checks), result.checks.passed)
        }
    }
}

fn control(name: &str, checks: &Checks) -> Vec<String> {
    let verdict = if checks.failed == 0 { "passed" } else { "FAILED" };
    [format!("{name} {verdict}: {}.", words::count(checks.passed + checks.failed, "check"))]
        .into_iter()
        .chain(checks.failures.clone())
        .collect()
}

fn ending(run: &Mutation) -> Vec<String> {
    let noted =
        run.mutants.iter().filter(|result| matches!(result.outcome, Outcome::Survived | Outcome::Redundant));
    let mut lines: Vec<String> = noted
        .map(|result| {
            format!("{}: {}.", result.mutant.name, result.notes.first().unwrap_or(&result.mutant.about))
        })
        .collect();
    lines.extend(
        (run.met_controls == Some(0) && run.control_after.is_some()).then(|| NOTHING_TO_BREAK.to_owned()),
    );
    lines
        .extend(run.control_after.iter().flat_map(|checks| control("The clean control, run again,", checks)));
    let others =
        [(Outcome::Redundant, "absorbed by a second guard"), (Outcome::NotApplicable, "not applicable")];
    let others: String = others
        .iter()
        .filter(|(outcome, _)| run.count(*outcome) > 0)
        .map(|(outcome, text)| format!(", {} {text}", run.count(*outcome)))
        .collect();
    lines.extend(run.control_after.as_ref().map(|_| {
        format!("{} caught, {} survived{others}.", run.count(Outcome::Caught), run.count(Outcome::Survived))
    }));
    lines
}

fn families(run: &Mutation, table: impl Fn(&str, Vec<[String; 3]>) -> String) -> Vec<String> {
    let of = |family: Family| {
        let results = run.mutants.iter().filter(|result| result.mutant.family == family);
        let rows: Vec<_> = results
            .map(|result| [result.mutant.name.clone(), outcome(result).to_owned(), checks(result)])
            .collect();
        (!rows.is_empty()).then(|| table(&format!("{family} mutant"), rows))
    };
    [Family::Detector, Family::SetUp].into_iter().filter_map(of).collect()
}

pub fn text(run: &Mutation) -> String {
    let lines = |lines: Vec<String>| lines.iter().map(|line| wrapped("", line)).collect::<String>();
    let tables = families(run, |heading, rows| {
        terminal::table(
            [heading, "result", "checks"],
            rows.iter().map(|row| row.iter().map(|cell| plain(cell)).collect()),
        )
    });
    let blocks = [vec![lines(control("The clean control", &run.control))], tables, vec![lines(ending(run))]];
    blocks.concat().join("\n").trim_end().to_owned() + "\n"
}

pub fn markdown(run: &Mutation) -> String {
    let lines =
        |lines: Vec<String>| lines.iter().map(|line| format!("- {}\n", prose(line))).collect::<String>();
    let tables = families(run, |heading, rows| {
        markdown::table(
            &[heading, "result", "checks"],
            rows.iter().map(|row| row.iter().map(|cell| prose(cell)).collect()),
        )
    });
    let blocks = [
        vec!["## census mutate\n".to_owned(), lines(control("The clean control", &run.control))],
        tables,
        vec![lines(ending(run))],
    ];
    blocks.concat().join("\n")
}

fn listing(mutants: &[Listed]) -> impl Iterator<Item = Vec<String>> {
    mutants.iter().map(|mutant| {
        let breaks =
            if mutant.family == Family::Detector { mutant.area.clone() } else { mutant.family.to_string() };
        vec![mutant.name.clone(), breaks, mutant.about.clone()]
    })
}

pub fn list_text(mutants: &[Listed]) -> String {
    terminal::table(["mutant", "breaks", "so that"], listing(mutants))
}

pub fn list_markdown(mutants: &[Listed]) -> String {
    markdown::table(&["Mutant", "Breaks", "So that"], listing(mutants))
}
