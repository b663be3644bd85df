//! `census schema`.

use anyhow::Result;
use clap::{Args, ValueEnum};
use schemars::generate::SchemaSettings;

use super::{Exit, output};
use crate::fleet;
use crate::policy;
use crate::render;
use crate::report;

#[derive(Args)]
pub struct SchemaArgs {
    document: Document,
}

#[derive(Clone, Copy, ValueEnum)]
enum Document {
    /// What `--format json` prints for one project
    Report,
    /// What it prints with --recursive or --from
    Fleet,
    /// What `census collect` writes
    Collection,
    /// One line of evidence.jsonl
    Evidence,
    /// census.toml
    Policy,
    /// What `census try --tool` prints
    Try,
    /// What `census try COMMAND` prints
    TryCommands,
    /// What `census fix` prints
    Fix,
    /// What `census replay` prints
    Replay,
}

pub fn run(args: &SchemaArgs) -> Result<Exit> {
    let written = || SchemaSettings::draft2020_12().for_serialize().into_generator();
    let read = || SchemaSettings::draft2020_12().for_deserialize().into_generator();
    output::print(&render::json(&match args.document {
        Document::Report => written().into_root_schema_for::<report::Report>(),
        Document::Fleet => written().into_root_schema_for::<fleet::Fleet>(),
        Document::Collection => written().into_root_schema_for::<fleet::collection::Collection>(),
        Document::Evidence => written().into_root_schema_for::<crate::report::evidence::Row>(),
        Document::Policy => read().into_root_schema_for::<policy::PolicyFile>(),
        Document::Try => written().into_root_schema_for::<report::tried::Tried>(),
        Document::TryCommands => written().into_root_schema_for::<report::tried::TriedCommands>(),
        Document::Replay => written().into_root_schema_for::<crate::replay::Replayed>(),
        Document::Fix => written().into_root_schema_for::<render::fix::Document>(),
    })?)?;
    Ok(Exit::Done)
}
