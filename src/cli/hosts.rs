//! `census hosts`.

use anyhow::Result;
use clap::Args;

use super::Exit;
use super::options::{Output, Target};
use crate::hosts;
use crate::render;
use crate::report::matrix::Matrix;

#[derive(Args)]
#[command(mut_args(|arg| {
    let is_about_a_project = !["hosts", "home", "root", "format", "output"].contains(&arg.get_id().as_str());
    arg.hide(is_about_a_project)
}))]
pub struct HostsArgs {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &HostsArgs) -> Result<Exit> {
    let (machine, _) = args.target.locate()?;
    let named = &args.target.hosts;
    let chosen =
        hosts::ALL.iter().copied().filter(|host| named.is_empty() || named.iter().any(|id| id == host.id()));
    args.output.emit_as(&Matrix::of(&machine, chosen), render::matrix::text, render::matrix::markdown)?;
    Ok(Exit::Done)
}
