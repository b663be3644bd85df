//! `census probe`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use super::Exit;
use super::consent::{Depth, Running, refuse_root, scratch_folder};
use super::context::Context;
use super::live;
use super::output::complain;
use super::progress::Progress;
use super::scan::ScanArgs;
use crate::audit::{Audit, HostAudit, Request};
use crate::evidence::{Observation, Verb};
use crate::model::{Level, SurveyedHook};
use crate::probe::caller::Caller;
use crate::probe::guard::{self, GuardProbe};
use crate::probe::phases::PhaseProbe;
use crate::process::check_interrupt;
use crate::report::live::HostProbe;
use crate::report::probed::{ProbeRow, ProbedHook};
use crate::sandbox::workspace::Workspace;

const PATIENCE: Duration = Duration::from_secs(20);
/// More hooks at once than cores would make slow ones miss their time-outs.
const MOST_AT_ONCE: usize = 8;

#[derive(Args)]
pub struct ProbeArgs {
    /// With --level destination: run the test of the policy's destination of this name; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub contact: Vec<String>,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub scan: ScanArgs,
}

/// What one run does about each host.
pub struct Agenda<'a> {
    pub level: Level,
    pub guards: Vec<GuardProbe<'a>>,
    pub phases: Vec<PhaseProbe<'a>>,
    /// The real hosts to start.
    pub driven: Vec<&'a HostAudit>,
    /// What is said of the others.
    pub told: Vec<HostProbe>,
}

impl Agenda<'_> {
    pub fn has_hooks(&self) -> bool {
        self.guards.iter().any(|probe| !probe.hooks_to_run().is_empty())
            || self.phases.iter().any(|probe| !probe.hooks_to_run().is_empty())
    }
}

pub fn run(ProbeArgs { contact, running, scan }: &ProbeArgs) -> Result<Exit> {
    refuse_root(&scan.target, "probe")?;
    let context = Context { probes: true, ..scan.target.context()? };
    let audit = context.request().run();
    if running.level == Some(Depth::Destination) {
        return super::destination::run(scan, running, contact, &context, &audit);
    }
    ensure!(contact.is_empty(), "--contact needs --level destination");
    let agenda = Agenda {
        level: if running.asks_host() { Level::Host } else { Level::Guard },
        guards: audit.hosts.iter().map(|host| GuardProbe::new(&audit.request, host)).collect(),
        phases: audit.hosts.iter().map(|host| PhaseProbe::new(&audit.request, host)).collect(),
        driven: audit.hosts.iter().filter(|_| running.asks_host()).collect(),
        told: Vec::new(),
    };
    carry_out(scan, running, &context, &audit, agenda)
}

pub fn carry_out(
    scan: &ScanArgs,
    running: &Running,
    context: &Context,
    before: &Audit,
    agenda: Agenda,
) -> Result<Exit> {
    let Agenda { level, guards: probes, phases, driven, told } = agenda;
    // A bad gate or baseline is better found before the hooks have run.
    let mut report = scan.report_of(context, before, level)?;
    if level == Level::Static {
        report.host_probes = told;
        return scan.show_and_save(context, before, &report);
    }
    let mut hooks = live::hooks_of(driven.iter().copied());
    hooks.extend(probes.iter().flat_map(GuardProbe::hooks_to_run));
    hooks.extend(phases.iter().flat_map(PhaseProbe::hooks_to_run));
    let runs_code = !hooks.is_empty() || !driven.is_empty();
    let consent = runs_code.then(|| running.consent(context, &hooks, &driven)).transpose()?;
    let scratch = scratch_folder("census-probe-")?;
    let run = match context
        .state
        .as_ref()
        .filter(|_| !before.hosts.is_empty())
        .map(|state| state.begin(Verb::Probe))
    {
        Some(Err(error)) if scan.target.state.is_some() => return Err(error),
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
    let view = consent
        .as_ref()
        .map(|consent| |hooks: &[&_], name: &str| consent.workspace(context, hooks, &workspaces.join(name)));
    let view = view.as_ref().map(|view| view as View);
    let (mut made, hooks) = probe_guards(running, probes, view, &mut guard::Lessons::default())?;
    if let Some(view) = view {
        let mut scenes = 0;
        let mut stage = |hooks: &[&_]| {
            scenes += 1;
            view(hooks, &format!("phase-{scenes}"))
        };
        phases.iter().try_for_each(|probe| probe.run(&mut stage, running.patience(PATIENCE), &mut made))?;
    }
    let sandbox = consent.as_ref().map(|consent| consent.sandbox.name().to_owned());
    let mut probe = ProbeRow { sandbox, hooks, effects: Vec::new() };
    let mut host_probes = Vec::new();
    if let Some(consent) = consent.as_ref().filter(|_| level == Level::Host) {
        // The experiment is designed around what the guards have just been seen to deny.
        let saved = context.saved.with(&made);
        let probed = Request { saved: &saved, ..context.request() }.run();
        host_probes = live::probe(context, &probed, &driven, consent, &workspaces, &mut made)?;
    }

    // The files are read afresh, so that one that was edited meanwhile makes its rows stale.
    let (machine, project) = scan.target.locate()?;
    let after = Context { probes: true, ..scan.target.context_of(&machine, project)? };
    let saved = after.saved.with(&made);
    let audit = Request { saved: &saved, ..after.request() }.run();
    probe.effects = audit.hosts.iter().flat_map(guard::effects).collect();
    let mut report = scan.report_of(&after, &audit, level)?;
    report.host_probes = host_probes.into_iter().chain(told).collect();
    report.probe = Some(probe);
    check_interrupt()?;
    let kept =
        run.map(|run| run.save(crate::report::evidence::rows(&audit, &report, Some(&made)))).transpose();
    let exit = scan.show(&report, scan.detail())?;
    kept.map(|_| exit)
}

/// Makes a workspace of this name for some hooks.
pub type View<'a> = &'a dyn Fn(&[&SurveyedHook], &str) -> Result<Workspace>;

/// Each host gets a workspace of its own, so that no guard meets the state that it left on another.
pub fn probe_guards(
    running: &Running,
    probes: Vec<GuardProbe>,
    view: Option<View>,
    lessons: &mut guard::Lessons,
) -> Result<(Vec<Observation>, Vec<ProbedHook>)> {
    let (mut made, mut rows) = (Vec::new(), Vec::new());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores.clamp(2, MOST_AT_ONCE)).build()?;
    let progress = Progress::of(probes.iter().map(GuardProbe::steps).sum())?;
    let step = |hook: &str| progress.step(hook);
    for probe in probes {
        let (hooks, line) = (probe.hooks_to_run(), probe.line());
        let workspace =
            view.filter(|_| !hooks.is_empty()).map(|view| view(&hooks, line.host.id())).transpose()?;
        let patience = running.patience(PATIENCE);
        let caller = workspace.as_ref().map(|workspace| Caller { line, workspace, patience });
        let probed = pool.install(|| probe.run(caller.as_ref(), lessons, &step))?;
        made.extend(probed.observations);
        rows.extend(probed.hooks);
    }
    Ok((made, rows))
}
