//! Negative controls: break census or the set-up on purpose, and require that to be noticed.

pub mod detector;
pub mod set_up;

use serde::Serialize;

use crate::model::spelled;

spelled! {
    Family {
        /// One step of census's own pipeline is swapped for a wrong one.
        Detector = "detector",
        /// One thing in a copy of the user's set-up is broken.
        SetUp = "set-up",
    }
}

spelled! {
    /// For a mutant with several targets, the first of these that any had.
    Outcome {
        Survived = "survived",
        Caught = "caught",
        /// A second guard absorbed it.
        Redundant = "redundant",
        NotApplicable = "not-applicable",
    }
}

/// What a mutant is, before it is run.
#[derive(Debug, Clone, Serialize)]
pub struct Listed {
    pub name: String,
    pub family: Family,
    /// The stage that a detector mutant breaks, or what a set-up mutant edits.
    pub area: String,
    pub about: String,
}

/// The checks of one run. A mutant is caught when one fails.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Checks {
    pub passed: usize,
    pub failed: usize,
    pub failures: Vec<String>,
}

impl Checks {
    fn record(&mut self, failure: Option<String>) {
        *if failure.is_some() { &mut self.failed } else { &mut self.passed } += 1;
        self.failures.extend(failure);
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct MutantResult {
    #[serde(flatten)]
    pub mutant: Listed,
    pub outcome: Outcome,
    #[serde(flatten)]
    pub checks: Checks,
    /// What a second guard absorbed, what went unnoticed, or why the mutant does not apply.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Mutation {
    pub schema: &'static str,
    /// The clean control, before the mutants.
    pub control: Checks,
    /// The same again, after them. Absent when the first failed.
    pub control_after: Option<Checks>,
    /// The met controls that the set-up mutants were aimed at. Absent when none was to be run.
    pub met_controls: Option<usize>,
    pub mutants: Vec<MutantResult>,
    pub evidence: Option<String>,
}

impl Mutation {
    pub const SCHEMA: &str = "census.mutate/1";
    /// Of the saved rows, which are about mutants and say nothing of a project's routes.
    pub const ROW_SCHEMA: &str = "census.mutant/1";

    pub fn control_passed(&self) -> bool {
        self.control.failed == 0 && self.control_after.as_ref().is_some_and(|checks| checks.failed == 0)
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.mutants.iter().filter(|result| result.outcome == outcome).count()
    }
}

pub fn listed() -> Vec<Listed> {
    detector::MUTANTS
        .iter()
        .map(detector::Mutant::listed)
        .chain(set_up::mutants().iter().map(set_up::Mutant::listed))
        .collect()
}
