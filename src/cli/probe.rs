//! `census probe`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::Exit;
use super::consent::{Consent, Depth, Running, refuse_root};
use super::context::Context;
use super::live;
use super::output::complain;
use super::scan::ScanArgs;
use crate::audit::Request;
use crate::evidence::{Observation, Verb};
use crate::model::Level;
use crate::probe::caller::Caller;
use crate::probe::guard::{self, GuardProbe};
use crate::process::check_interrupt;
use crate::render::terminal;
use crate::render::text::Detail;
use crate::report::probed::ProbeRow;

const PATIENCE: Duration = Duration::from_secs(20);
/// More hooks at once than cores would make slow ones miss their time-outs.
const MOST_AT_ONCE: usize = 8;

#[derive(Args)]
pub struct ProbeArgs {
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    scan: ScanArgs,
}

pub fn run(args: &ProbeArgs) -> Result<Exit> {
    refuse_root(&args.scan.target, "probe")?;
    let context = args.scan.target.context()?;
    let before = context.request().run();
    // A bad gate or baseline is better found before the hooks have run.
    let level = match args.running.level {
        Depth::Guard => Level::Guard,
        Depth::Host => Level::Host,
    };
    args.scan.report_of(&context, &before, level)?;
    let probes: Vec<GuardProbe> =
        before.hosts.iter().map(|host| GuardProbe::new(&before.request, host)).collect();
    let (hooks, runs_code) = match args.running.level {
        Depth::Guard => {
            let hooks: Vec<_> = probes.iter().flat_map(GuardProbe::hooks_to_run).collect();
            let any = !hooks.is_empty();
            (hooks, any)
        }
        Depth::Host => (live::hooks_of(&before.hosts), !before.hosts.is_empty()),
    };
    let consent = runs_code.then(|| args.running.consent(&context, &hooks)).transpose()?;
    let scratch =
        tempfile::Builder::new().prefix("census-probe-").tempdir().context("cannot make a workspace")?;
    let run = match context
        .state
        .as_ref()
        .filter(|_| !before.hosts.is_empty())
        .map(|state| state.begin(Verb::Probe))
    {
        Some(Err(error)) if args.scan.target.state.is_some() => return Err(error),
        Some(Err(error)) => {
            complain(&format!("{error:#}. Later scans will not know of this probe."));
            None
        }
        Some(Ok(run)) => Some(run),
        None => None,
    };
    if context.state.is_none() {
        complain(
            "the state folder would lie inside the project, so nothing is saved. Name another with --state.",
        );
    }
    let workspaces = run.as_ref().map_or_else(|| scratch.path().to_owned(), |run| run.workspaces());
    let (mut made, mut probe) = probe_guards(args, &context, probes, consent.as_ref(), &workspaces)?;
    let mut host_probes = Vec::new();
    if let Some(consent) = consent.filter(|_| level == Level::Host) {
        // The experiment is designed around what the guards have just been seen to deny.
        let saved = context.saved.with(&made);
        let probed = Request { saved: &saved, ..context.request() }.run();
        host_probes = live::probe(&context, &probed, &consent, &workspaces, &mut made)?;
    }

    // The files are read afresh, so that one that was edited meanwhile makes its rows stale.
    let (machine, project) = args.scan.target.locate()?;
    let after = args.scan.target.context_of(&machine, project)?;
    let saved = after.saved.with(&made);
    let audit = Request { saved: &saved, ..after.request() }.run();
    probe.effects = audit.hosts.iter().flat_map(guard::effects).collect();
    let mut report = args.scan.report_of(&after, &audit, level)?;
    report.host_probes = host_probes;
    report.probe = Some(probe);
    check_interrupt()?;
    let kept =
        run.map(|run| run.save(crate::report::evidence::rows(&audit, &report, Some(&made)))).transpose();
    let exit = args.scan.show(&report, Detail::Screen)?;
    kept.map(|_| exit)
}

/// Each host gets a workspace of its own, so that no guard meets the state that it left on another.
fn probe_guards(
    args: &ProbeArgs,
    context: &Context,
    probes: Vec<GuardProbe>,
    consent: Option<&Consent>,
    workspaces: &Path,
) -> Result<(Vec<Observation>, ProbeRow)> {
    let sandbox = consent.map(|consent| consent.sandbox.name().to_owned());
    let (mut made, mut row) = (Vec::new(), ProbeRow { sandbox, hooks: Vec::new(), effects: Vec::new() });

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores.clamp(2, MOST_AT_ONCE)).build()?;
    let bar = progress_bar(probes.iter().map(GuardProbe::steps).sum())?;
    let step = |hook: &str| {
        bar.set_message(terminal::plain(&crate::text::redact::text(hook)));
        bar.inc(1);
    };
    for probe in probes {
        let (hooks, line) = (probe.hooks_to_run(), probe.line());
        let workspace = consent.filter(|_| !hooks.is_empty());
        let workspace = workspace
            .map(|consent| consent.workspace(context, &hooks, &workspaces.join(line.host.id())))
            .transpose()?;
        let patience = args.running.patience(PATIENCE);
        let caller = workspace.as_ref().map(|workspace| Caller { line, workspace, patience });
        let probed = pool.install(|| probe.run(caller.as_ref(), &step))?;
        made.extend(probed.observations);
        row.hooks.extend(probed.hooks);
    }
    Ok((made, row))
}

/// Drawn on stderr if that is a terminal, and wiped when dropped.
fn progress_bar(steps: usize) -> Result<ProgressBar> {
    let style =
        ProgressStyle::with_template("Probing [{bar:30}] {pos}/{len} {wide_msg}")?.progress_chars("=> ");
    let bar = ProgressBar::new(steps.try_into()?).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(200));
    Ok(bar)
}
