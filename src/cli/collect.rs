//! `census collect`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::Args;
use jiff::Timestamp;
use rayon::prelude::*;

use super::Exit;
use super::options::Target;
use super::output::{complain, print};
use crate::fleet::collection::{Collected, Collection, SCHEMA};
use crate::fleet::{Unread, projects_under};
use crate::machine::{Machine, sha256};
use crate::report::Report;
use crate::text::redact;

#[derive(Args)]
pub struct CollectArgs {
    #[command(flatten)]
    target: Target,
    /// Write the collection to this file, whose name should end in .jsonl
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What the fleet's report calls this machine [default: its host name]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Leave out the host name, user names and paths
    #[arg(long)]
    anonymous: bool,
}

pub fn run(CollectArgs { target, output, name, anonymous }: &CollectArgs) -> Result<Exit> {
    let (machine, top) = target.locate()?;
    let audited = |found: Result<PathBuf, Unread>| {
        let project = found?;
        let refused =
            |error| Unread { path: project.display().to_string(), why: redact::text(&format!("{error:#}")) };
        collected(target, &machine, &project).map_err(refused)
    };
    let (mut projects, mut unread) = (Vec::new(), Vec::new());
    for result in projects_under(&machine, &top).into_par_iter().map(audited).collect::<Vec<_>>() {
        match result {
            Ok(project) => projects.extend(project),
            Err(problem) => unread.push(problem),
        }
    }
    unread.iter().for_each(|Unread { path, why }| complain(&format!("{path} was not audited: {why}")));
    let id =
        |purpose: &str| machine.id(purpose).unwrap_or_else(|| sha256(purpose.to_owned() + &machine.name()));
    let usual_name = || if *anonymous { format!("machine-{:.6}", id("")) } else { machine.name() };
    let collection = Collection {
        schema: SCHEMA.to_owned(),
        time: Timestamp::now(),
        census_version: env!("CARGO_PKG_VERSION").to_owned(),
        machine: name.clone().unwrap_or_else(usual_name),
        machine_id: machine.id(""),
        source: format!("{:.12}", id(&format!("{} {}", machine.home().display(), top.display()))),
        home: machine.home().display().to_string(),
        projects,
        unread,
    };
    let collection = if *anonymous { collection.anonymous() } else { collection };
    let line = format!("{}\n", machine.secrets(&top, []).row(&collection));
    match output {
        Some(path) => crate::edit::write_output(path, &line)
            .with_context(|| format!("cannot write {}", path.display()))?,
        None => print(&line)?,
    }
    Ok(Exit::Done)
}

fn collected(target: &Target, machine: &Machine, project: &Path) -> Result<Option<Collected>> {
    let context = target.context_of(machine, project.to_owned())?;
    let audit = context.request().run();
    Ok(Collected::of(&audit, &Report::of(&audit, &[], &context.invocation())))
}
