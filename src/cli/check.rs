//! `census check`: the scan, the guard probe and the real hosts, as far as each can go here.

use anyhow::Result;
use clap::Args;

use super::Exit;
use super::consent::{Depth, Running, obstacle};
use super::context::Context;
use super::output::complain;
use super::probe::{self, Agenda};
use super::scan::ScanArgs;
use crate::audit::HostAudit;
use crate::model::{GuardOutcome, Level, Phase};
use crate::probe::guard::GuardProbe;
use crate::probe::live::{self, Rig};
use crate::probe::phases::PhaseProbe;
use crate::report::live::HostProbe;

#[derive(Args)]
pub struct CheckArgs {
    /// Run everything, even where saved evidence still holds
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    scan: ScanArgs,
}

pub fn run(args: &CheckArgs) -> Result<Exit> {
    args.running.refuse_destination()?;
    let context = Context { probes: true, ..args.scan.target.context()? };
    let audit = context.request().run();
    let mut agenda = Agenda {
        level: Level::Static,
        guards: Vec::new(),
        phases: Vec::new(),
        driven: Vec::new(),
        told: Vec::new(),
    };
    for host in &audit.hosts {
        let mut guards = GuardProbe::new(&audit.request, host);
        guards.reuses_depth = !args.again;
        let is_due = args.again || !guards.is_answered() || args.running.tries_harder() && is_unsettled(host);
        agenda.guards.extend(is_due.then_some(guards));
        let phases = PhaseProbe::new(&audit.request, host);
        agenda
            .phases
            .extend((args.again || args.running.tries_harder() || !phases.is_answered()).then_some(phases));
        match why_only_modelled(args, &context, host) {
            _ if !is_due && live::is_answered(&audit.request, host) => {
                agenda.told.push(live::recalled(&audit.request, host))
            }
            Some(why) => agenda.told.push(HostProbe::modelled(host.survey.table, why)),
            None => agenda.driven.push(host),
        }
    }
    let has_hooks = agenda.has_hooks();
    if (has_hooks || !agenda.driven.is_empty())
        && let Some(why) = obstacle(&context, &args.running, !has_hooks)
    {
        complain(&format!("nothing is run, so this result rests on files and saved evidence: {why}."));
        agenda.guards.clear();
        agenda.phases.clear();
        let modelled = |host: &HostAudit| HostProbe::modelled(host.survey.table, why.clone());
        agenda.told.extend(std::mem::take(&mut agenda.driven).into_iter().map(modelled));
    }
    agenda.level = match (agenda.driven.is_empty(), agenda.has_hooks()) {
        (false, _) => Level::Host,
        (true, true) => Level::Guard,
        (true, false) => Level::Static,
    };
    probe::carry_out(&args.scan, &args.running, &context, &audit, agenda)
}

fn is_unsettled(host: &HostAudit) -> bool {
    let mut trials = host.trials.iter().flat_map(|trials| &trials.guard);
    trials.any(|dated| dated.trial.outcome == GuardOutcome::Inconclusive)
}

fn why_only_modelled(args: &CheckArgs, context: &Context, host: &HostAudit) -> Option<String> {
    let has_hook = host.survey.hooks.iter().any(|hook| hook.hook.phase == Phase::PreAction)
        || !live::phases::due(&context.request(), host).is_empty();
    let graph = &host.census.graph;
    let has_rule = host.census.closure.is_closed
        || (0..host.survey.routes.len()).any(|route| {
            graph.rulings(route).next().is_some() || graph.removal(route).is_some_and(|hit| hit.at.is_some())
        });
    let why = if !host.in_use && context.target.hosts.is_empty() {
        "it shows no use in this project; `--host` tests it all the same"
    } else if !has_hook && !has_rule && context.target.host_args.is_empty() {
        "it has no hook or deny rule to test"
    } else if args.running.level == Some(Depth::Guard) {
        "`--level guard` leaves the real host out"
    } else if args.running.no_sandbox {
        "a real host is never started without a sandbox"
    } else {
        return Rig::program(host.host, context.request().launch).err();
    };
    Some(why.to_owned())
}
