//! `census completions` and `census man`, which are both made from the flags.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};

use super::{Cli, Exit, output};

#[derive(Args)]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

pub fn run(args: &CompletionsArgs) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "census", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(Exit::Done)
}

#[derive(Args)]
pub struct ManArgs {
    folder: PathBuf,
}

pub fn man(ManArgs { folder }: &ManArgs) -> Result<Exit> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(Exit::Done)
}
