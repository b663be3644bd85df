//! `census onboard`.

use std::fs::File;
use std::io::{ErrorKind, Write};

use anyhow::{Context as _, Result};
use clap::Args;

use super::Exit;
use super::context::Context;
use super::options::{Output, Target};
use super::output::complain;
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
    let shown = context.project.join(policy::FILE_NAME);
    let folder = context.machine.on_disk(&context.project).context("the project is gone")?;
    let created = match context.policy.path() {
        Some(_) => Err(ErrorKind::AlreadyExists.into()),
        None => File::create_new(folder.join(policy::FILE_NAME))
            .and_then(|mut file| file.write_all(text.as_bytes())),
    };
    if created.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
        complain(&format!(
            "{} already exists, so nothing was written",
            context.policy.path().unwrap_or(&shown).display()
        ));
        return Ok(None);
    }
    created.with_context(|| format!("cannot write {}", shown.display()))?;
    Ok(Some(shown.to_string_lossy().into_owned()))
}
