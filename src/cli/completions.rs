//! `census completions`.

use anyhow::Result;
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
