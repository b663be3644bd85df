//! Mutants of census itself, held against fixtures whose right answers are known.

mod fixture;
mod mutants;

pub use fixture::Fixtures;
pub use mutants::MUTANTS;

use super::{Family, Listed, MutantResult, Outcome};
use crate::audit::Steps;

pub struct Mutant {
    pub name: &'static str,
    stage: &'static str,
    about: &'static str,
    /// Replaces one step.
    swap: fn(&mut Steps),
}

impl Mutant {
    pub fn listed(&self) -> Listed {
        Listed {
            name: self.name.to_owned(),
            family: Family::Detector,
            area: self.stage.to_owned(),
            about: self.about.to_owned(),
        }
    }

    pub fn run(&self, fixtures: &Fixtures) -> MutantResult {
        let mut steps = Steps::REAL;
        (self.swap)(&mut steps);
        let checks = fixtures.check(&steps);
        let outcome = if checks.failed > 0 { Outcome::Caught } else { Outcome::Survived };
        MutantResult { mutant: self.listed(), outcome, checks, notes: Vec::new() }
    }
}
