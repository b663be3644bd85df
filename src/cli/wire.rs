//! `census wire`.

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::Exit;
use super::options::{Output, Target};
use super::output::complain;
use crate::edit;
use crate::machine::Machine;
use crate::render::wiring::{self as render, Document};
use crate::wire::{self, Plan, Program, Wiring};

#[derive(Args)]
pub struct WireArgs {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
    /// Apply the changes [default: only show them]
    #[arg(long)]
    write: bool,
    /// Take out everything that `census wire` put in
    #[arg(long)]
    remove: bool,
    /// How the hosts are to start census [default: `census` if PATH gives this program, or else its path]
    #[arg(long, value_name = "PATH")]
    program: Option<String>,
    /// Write every host's managed settings into the folder that --output names, for an MDM to deliver
    #[arg(long, requires = "output", conflicts_with = "remove")]
    managed: bool,
    /// With --managed: also turn off every hook that is not managed, on the hosts that can
    #[arg(long, requires = "managed")]
    managed_only: bool,
}

pub fn run(args: &WireArgs) -> Result<Exit> {
    if args.managed {
        return super::managed::run(&args.target, &args.output, args.program.as_deref(), args.managed_only);
    }
    let context = args.target.context()?;
    let launch = context.request().launch;
    let program =
        args.program.clone().map_or_else(|| Program::Found(own_name(launch.machine)), Program::Given);
    let undo = context.state.as_ref().map(|state| state.undo("wire"));
    let mut plan = Plan::new(launch, &context.policy, program);
    plan.undo = undo.as_ref();
    let plan = if args.remove { plan.emptied() } else { plan };
    ensure!(args.remove || !context.hosts.is_empty(), "no host was detected here. Name one with --host");

    let missing = plan.missing();
    missing.iter().for_each(|problem| complain(problem));
    ensure!(missing.is_empty(), "nothing was written, since the host would deny every call. Correct `run`");

    let (mut wirings, mut refusals) = (Vec::new(), Vec::new());
    for host in &context.hosts {
        match Wiring::of(launch, *host, &plan) {
            Ok(wiring) => wirings.push(wiring),
            Err(problem) => refusals.push(problem),
        }
    }
    if !refusals.is_empty() {
        refusals.iter().for_each(|problem| complain(problem));
        bail!("nothing was written. Repair that, or choose the other hosts with --host");
    }
    let edits: Vec<_> = wirings.iter().flat_map(|wiring| &wiring.edits).collect();
    ensure!(
        args.remove || !plan.is_empty() || !edits.is_empty(),
        r#"there is no plan. Add a [[guard]] to census.toml, with name = "my-guard" and run = ["./guard.sh"]"#
    );
    let mut document = Document::new(args.write, args.remove, context.invocation().arguments);
    for wiring in &wirings {
        document.add(launch, wiring, &wire::outlook(launch, &wirings, wiring));
    }
    if args.write {
        edit::apply(launch.machine, launch.project, &edits)?;
        if let Some(Err(error)) = undo.as_ref().map(|undo| edits.iter().try_for_each(|it| undo.record(it))) {
            complain(&format!(
                "the files' earlier layout was not noted, so --remove may not restore it: {error}"
            ));
        }
    }
    args.output.emit_as(&document, render::text, render::markdown)?;
    Ok(Exit::Done)
}

/// The bare name can be committed, so it is used wherever it finds this program.
pub fn own_name(machine: &Machine) -> String {
    let own = std::env::current_exe().and_then(dunce::canonicalize).ok().filter(|_| !machine.is_rooted());
    let on_path = machine.which("census").and_then(|path| machine.real(&path));
    match own {
        Some(own) if on_path.as_ref() != Some(&own) && !machine.project_only() => {
            machine.os().with_slashes(&own.to_string_lossy())
        }
        Some(_) | None => "census".to_owned(),
    }
}
