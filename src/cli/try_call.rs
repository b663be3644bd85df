//! `census try`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::Value;

use super::Exit;
use super::consent::{Running, refuse_root, scratch_folder};
use super::context::Context;
use super::options::{Output, Target};
use crate::probe::caller::Caller;
use crate::probe::one_call::{OneCall, route};
use crate::render;
use crate::report::tried::{Tried, TriedCommand, TriedCommands};
use crate::text::words;

/// Longer than the default time-outs of Gemini CLI and Copilot CLI, so that those are seen to pass.
const PATIENCE: Duration = Duration::from_secs(65);

// The flags after `--` must be the last positional argument, and `mut_arg` moves them there.
#[derive(Args)]
#[command(mut_arg("host_args", |arg| arg))]
pub struct TryArgs {
    /// The tool, by the name that the model is offered
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    tool: Option<String>,
    /// The tool's input, as the model would give it
    #[arg(long, value_name = "JSON", default_value = "{}", requires = "tool", value_parser = tool_input)]
    input: Value,
    /// With --level host: the file that the call creates or changes if it runs
    #[arg(long, value_name = "PATH", required_if_eq("level", "host"))]
    effect: Option<PathBuf>,
    /// Start the host once only. For the differential test, which runs a control of its own
    #[arg(long, hide = true, requires = "effect")]
    no_control: bool,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    target: Target,
    /// Shell commands to ask about, on each host in use. The first word is PROJECT only if it is a folder
    #[arg(value_name = "COMMAND", conflicts_with = "tool")]
    commands: Vec<String>,
    #[command(flatten)]
    output: Output,
}

/// A free-form tool, such as a patch tool, takes a string.
fn tool_input(text: &str) -> Result<Value, String> {
    let example = r#"such as '{"command": "ls"}'"#;
    match serde_json::from_str(&crate::text::json::mended(text)) {
        Ok(input @ (Value::Object(_) | Value::String(_))) => Ok(input),
        Ok(_) => Err(format!("expected a JSON object, {example}")),
        Err(error) => Err(format!("expected JSON, {example}: {error}")),
    }
}

pub fn run(args: &TryArgs) -> Result<Exit> {
    refuse_root(&args.target, "try")?;
    args.running.refuse_destination()?;
    ensure!(args.effect.is_none() || args.running.asks_host(), "--effect needs --level host");
    let Some(tool) = &args.tool else { return commands(args) };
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
    let tried = match &args.effect {
        Some(effect) => {
            let found = route::find(host, tool, args.input.clone(), audit.request.places(host.survey.table));
            super::live::try_call(&context, host, &args.running, found, effect, !args.no_control)?
        }
        None => ask_hooks(args, &context, &OneCall::new(&audit.request, host, tool, args.input.clone()))?,
    };
    let tried = audit.secrets().result(tried);
    let table = host.survey.table;
    args.output
        .emit_text(&tried, |it| render::try_call::text(it, &table.name, audit.request.places(table)))?;
    Ok(Exit::Done)
}

fn ask_hooks(args: &TryArgs, context: &Context, call: &OneCall) -> Result<Tried> {
    let hooks = call.hooks_to_run();
    if hooks.is_empty() {
        return Ok(call.run(None)?);
    }
    let consent = args.running.consent(context, &hooks, &[])?;
    let folder = scratch_folder("census-try-")?;
    let workspace = consent.workspace(context, &hooks, folder.path())?;
    let patience = args.running.patience(PATIENCE);
    Ok(call.run(Some(&Caller { line: call.line(), workspace: &workspace, patience }))?)
}

fn commands(args: &TryArgs) -> Result<Exit> {
    let (mut target, mut lines) = (args.target.clone(), args.commands.clone());
    lines.splice(
        ..0,
        target.project.take_if(|word| !word.is_dir()).map(|word| word.to_string_lossy().into_owned()),
    );
    ensure!(!lines.is_empty(), "give a command, such as 'git push -f', or a call with --tool and --input");
    ensure!(args.effect.is_none(), "the real host is asked about one call, given with --tool and --input");
    let context = target.context()?;
    let audit = context.request().run();
    ensure!(!audit.hosts.is_empty(), "no agent host was found; name one with --host");
    let takes_all = !target.hosts.is_empty() || !audit.hosts.iter().any(|host| host.in_use);
    let of_host = |host| -> Vec<(&String, OneCall)> {
        let found =
            lines.iter().filter_map(|line| Some((line, route::of_command(&audit.request, host, line)?)));
        found.map(|(line, found)| (line, OneCall::of(&audit.request, host, found))).collect()
    };
    let calls: Vec<_> =
        audit.hosts.iter().filter(|host| takes_all || host.in_use).flat_map(of_host).collect();
    let hooks: Vec<_> = calls.iter().flat_map(|(_, call)| call.hooks_to_run()).collect();
    let consent = (!hooks.is_empty()).then(|| args.running.consent(&context, &hooks, &[])).transpose()?;
    let folder = scratch_folder("census-try-")?;
    let workspace = consent.map(|consent| consent.workspace(&context, &hooks, folder.path())).transpose()?;
    let run = |(line, call): &(&String, OneCall)| {
        let patience = args.running.patience(PATIENCE);
        let caller = workspace.as_ref().map(|workspace| Caller { line: call.line(), workspace, patience });
        Ok(TriedCommand { command: (*line).clone(), tried: call.run(caller.as_ref())? })
    };
    let tried = audit.secrets().result(TriedCommands::new(calls.iter().map(run).collect::<Result<_>>()?));
    args.output.emit_text(&tried, render::try_call::commands)?;
    Ok(Exit::Done)
}
