//! `census try`.

use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use clap::Args;
use serde_json::Value;

use super::Exit;
use super::consent::{Running, refuse_root};
use super::options::{Format, Output, Target};
use crate::probe::caller::Caller;
use crate::probe::one_call::OneCall;
use crate::{render, words};

/// Longer than the default time-outs of Gemini CLI and Copilot CLI, so that those are seen to pass.
const PATIENCE: Duration = Duration::from_secs(65);

#[derive(Args)]
#[command(
    after_help = r#"Example: census try --host claude-code --tool Bash --input '{"command": "git push -f"}'"#
)]
pub struct TryArgs {
    /// The tool, by the name that the model is offered
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    tool: String,
    /// The tool's input, as the model would give it
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = tool_input)]
    input: Value,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

/// A free-form tool, such as a patch tool, takes a string.
fn tool_input(text: &str) -> Result<Value, String> {
    let example = r#"such as '{"command": "ls"}'"#;
    match serde_json::from_str(text) {
        Ok(input @ (Value::Object(_) | Value::String(_))) => Ok(input),
        Ok(_) => Err(format!("expected a JSON object, {example}")),
        Err(error) => Err(format!("expected JSON, {example}: {error}")),
    }
}

pub fn run(args: &TryArgs) -> Result<Exit> {
    refuse_root(&args.target, "try")?;
    let context = args.target.context()?;
    let audit = context.request().run();
    let host = match audit.hosts.as_slice() {
        [only] => only,
        [] => bail!("no agent host was found; name one with --host"),
        several => {
            bail!(
                "a call is made on one host; choose from {} with --host",
                words::list(several.iter().map(|one| one.host.id()))
            )
        }
    };
    let call = OneCall::new(&audit.request, host, &args.tool, args.input.clone());
    let hooks = call.hooks_to_run();
    let tried = if hooks.is_empty() {
        call.run(None)?
    } else {
        let consent = args.running.consent(&context, &hooks)?;
        let folder =
            tempfile::Builder::new().prefix("census-try-").tempdir().context("cannot make a workspace")?;
        let workspace = consent.workspace(&context, &hooks, folder.path())?;
        call.run(Some(&Caller {
            line: call.line(),
            workspace: &workspace,
            patience: args.running.patience(PATIENCE),
        }))?
    };
    let text =
        || render::try_call::text(&tried, &host.survey.table.name, audit.request.places(host.survey.table));
    args.output.emit(match args.output.format {
        Format::Json => render::json(&tried)?,
        Format::Markdown => render::indented(&text()),
        Format::Text => text(),
    })?;
    Ok(Exit::Done)
}
