//! `census onboard`.

use anyhow::Result;
use clap::Args;

use super::Exit;
use super::context::Context;
use super::options::{Output, Target};
use super::output::complain;
use crate::edit::{self, Edit};
use crate::onboard::Onboarding;
use crate::policy;
use crate::render;
use crate::report::Report;

#[derive(Args)]
pub struct OnboardArgs {
    /// Create a starter census.toml; an existing one is never overwritten
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &OnboardArgs) -> Result<Exit> {
    let context = args.target.context()?;
    let audit = context.request().run();
    let mut onboarding = Onboarding::of(&audit, &Report::of(&audit, &[], &context.invocation()));
    if args.write {
        onboarding.written = write(&context, &onboarding.starter_policy)?;
    }
    args.output.emit_as(&onboarding, render::onboard::text, render::onboard::markdown)?;
    Ok(Exit::Done)
}

/// A policy further up is left in force too: a new one here would hide it.
fn write(context: &Context, text: &str) -> Result<Option<String>> {
    let (machine, path) = (&context.machine, context.project.join(policy::FILE_NAME));
    let own = (machine.exists(&path) || machine.is_symlink(&path)).then_some(path.as_path());
    if let Some(present) = context.policy.path().or(own) {
        complain(&format!("{} already exists, so nothing was written", present.display()));
        return Ok(None);
    }
    let created = Edit::new(path, None, Some(text.to_owned()));
    edit::apply(machine, &context.project, &[&created])?;
    Ok(Some(created.path.to_string_lossy().into_owned()))
}
