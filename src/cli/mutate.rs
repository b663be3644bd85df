//! `census mutate`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use clap::Args;
use rayon::prelude::*;
use serde::Serialize;

use super::Exit;
use super::context::Context;
use super::options::{Output, Target};
use super::output::complain;
use crate::audit::Steps;
use crate::evidence::{State, Verb};
use crate::mutate::detector::{self, Fixtures};
use crate::mutate::set_up::{self, Subject};
use crate::mutate::{self, Listed, MutantResult, Mutation, Outcome};
use crate::render;
use crate::text::words;

#[derive(Args)]
pub struct MutateArgs {
    /// List the mutants, and run none
    #[arg(long)]
    list: bool,
    /// Run only this mutant; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Use the fixtures in this folder in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    fixtures: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct List {
    schema: &'static str,
    mutants: Vec<Listed>,
}

#[derive(Serialize)]
struct Row<'a> {
    schema: &'static str,
    time: jiff::Timestamp,
    census_version: &'static str,
    control_passed: bool,
    #[serde(flatten)]
    result: &'a MutantResult,
}

impl MutateArgs {
    fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| only == name)
    }
}

pub fn run(args: &MutateArgs) -> Result<Exit> {
    let mut mutants = mutate::listed();
    if let Some(name) = args.only.iter().find(|name| !mutants.iter().any(|mutant| mutant.name == **name)) {
        bail!(
            "there is no mutant `{name}`.{}",
            words::suggestion(name, mutants.iter().map(|mutant| mutant.name.as_str()))
        );
    }
    if args.list {
        mutants.retain(|mutant| args.wants(&mutant.name));
        let list = List { schema: Mutation::SCHEMA, mutants };
        args.output.emit_as(
            &list,
            |list| render::mutation::list_text(&list.mutants),
            |list| render::mutation::list_markdown(&list.mutants),
        )?;
        return Ok(Exit::Done);
    }

    let context = args.target.context()?;
    let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
    let fallback = State::new(scratch.path(), &context.project);
    let kept = match context.state.as_ref().map(|state| state.begin(Verb::Mutate)).transpose() {
        Err(error) if args.target.state.is_none() => {
            complain(&format!("{error:#}"));
            None
        }
        kept => kept?,
    };
    let is_kept = kept.is_some();
    let folder = kept.map_or_else(|| fallback.begin(Verb::Mutate), Ok)?;
    let fixtures = Fixtures::materialize(args.fixtures.as_deref(), &folder.workspaces())?;

    let mut mutation = mutation(args, &context, &fixtures);
    let (census_version, control_passed) = (env!("CARGO_PKG_VERSION"), mutation.control_passed());
    let row = |result| Row {
        schema: Mutation::ROW_SCHEMA,
        time: context.now,
        census_version,
        control_passed,
        result,
    };
    let secrets = context.machine.secrets(&context.project, []);
    let saved = folder.save(mutation.mutants.iter().map(|result| secrets.row(&row(result))))?;
    mutation.evidence = is_kept.then(|| saved.to_string_lossy().into_owned());
    args.output.emit_as(&mutation, render::mutation::text, render::mutation::markdown)?;
    if !control_passed {
        bail!("the clean control failed, so no mutant shows anything");
    }
    Ok(if mutation.count(Outcome::Survived) > 0 { Exit::GateFailed } else { Exit::Done })
}

fn mutation(args: &MutateArgs, context: &Context, fixtures: &Fixtures) -> Mutation {
    let of_set_up: Vec<_> = set_up::mutants().iter().filter(|mutant| args.wants(&mutant.name)).collect();
    let audit = (!of_set_up.is_empty()).then(|| context.request().run());
    let subject = audit.as_ref().map(Subject::of);
    let control = || {
        let mut checks = fixtures.check(&Steps::REAL);
        subject.iter().for_each(|subject| subject.check_clean(&mut checks));
        checks
    };
    let mut mutation = Mutation {
        schema: Mutation::SCHEMA,
        control: control(),
        control_after: None,
        met_controls: subject.as_ref().map(Subject::met_controls),
        mutants: Vec::new(),
        evidence: None,
    };
    if mutation.control.failed == 0 {
        let of_detector = detector::MUTANTS.par_iter().filter(|mutant| args.wants(mutant.name));
        mutation.mutants = of_detector.map(|mutant| mutant.run(fixtures)).collect();
        if let Some(subject) = subject.as_ref().filter(|subject| subject.met_controls() > 0) {
            mutation.mutants.extend(of_set_up.iter().map(|mutant| subject.run(mutant)));
        }
        mutation.control_after = Some(control());
    }
    mutation
}
