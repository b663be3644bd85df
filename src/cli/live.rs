//! `--level host`, for `try` and `probe`.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use super::consent::{Consent, Running, scratch_folder};
use super::context::Context;
use crate::audit::{Audit, HostAudit};
use crate::evidence::Observation;
use crate::machine::normalize;
use crate::model::{Level, SurveyedHook, Verdict};
use crate::probe::live::{self, Rig, Seen};
use crate::probe::one_call::route::Found;
use crate::report::live::HostProbe;
use crate::report::tried::{SCHEMA, Tried};

/// The real host starts its hooks on every event, and perhaps some that census takes for dead.
pub fn hooks_of<'a>(hosts: impl IntoIterator<Item = &'a HostAudit>) -> Vec<&'a SurveyedHook> {
    hosts.into_iter().flat_map(|host| &host.survey.hooks).collect()
}

/// `audit` has been judged on `made`, to which the real hosts' trials are added.
pub fn probe(
    context: &Context,
    audit: &Audit,
    driven: &[&HostAudit],
    consent: &Consent,
    workspaces: &Path,
    made: &mut Vec<Observation>,
) -> Result<Vec<HostProbe>> {
    let one = |host: &HostAudit| {
        let rig = rig(context, host, consent, workspaces);
        live::probe_host(&audit.request, host, rig, made, &|what| announce(host, what))
    };
    let is_driven = |host: &&HostAudit| driven.iter().any(|other| other.host.id() == host.host.id());
    audit.hosts.iter().filter(is_driven).map(one).collect()
}

/// What the real host shows of its OS sandbox, in a view that holds the edits which `audit` was judged on.
pub fn rehearse_sandbox(
    context: &Context,
    audit: &Audit,
    host: &HostAudit,
    consent: &Consent,
    workspaces: &Path,
    edits: &[crate::edit::Edit],
) -> Result<Vec<Observation>> {
    let (launch, mut made) = (audit.request.launch, Vec::new());
    let plan = consent.plan_on(context, launch, &hooks_of([host]));
    let rig =
        Rig::new(host.host, launch, &consent.sandbox, plan, workspaces).map(|rig| rig.rehearsing(edits));
    let probe = live::probe_host(&audit.request, host, rig, &mut made, &|what| announce(host, what))?;
    let trials = || probe.trials.iter().map(|row| &row.trial).filter(|trial| trial.by_sandbox);
    let held = trials().filter(|trial| trial.outcome == crate::model::HostOutcome::Enforced).count();
    let why =
        probe.failure.as_ref().map(|it| &it.reason).or_else(|| trials().find_map(|it| it.detail.as_ref()));
    let why = why.map(|why| format!(" Of the others: {why}.")).unwrap_or_default();
    let name = &host.survey.table.name;
    drop(writeln!(
        io::stderr(),
        "{name}'s OS sandbox was seen to stop {held} of {} calls.{why}",
        trials().count()
    ));
    // The hooks' trials stay those of the guard probe, so that the plan's steps compare like with like.
    for seen in &mut made {
        seen.observed = crate::evidence::Observed {
            host: seen.observed.host.iter().filter(|trial| trial.by_sandbox).cloned().collect(),
            ..Default::default()
        };
    }
    Ok(made)
}

/// A relative `effect` is in the project, as it is for the call.
pub fn try_call(
    context: &Context,
    host: &HostAudit,
    running: &Running,
    found: Found,
    effect: &Path,
    control: bool,
) -> Result<Tried> {
    let effect = normalize(&context.machine.expand(&effect.to_string_lossy(), &context.project));
    let consent = running.consent(context, &hooks_of([host]), &[host])?;
    let folder = scratch_folder("census-try-")?;
    let seen = match rig(context, host, &consent, folder.path()) {
        Ok(rig) => live::try_call(&rig, &found.call, &effect, control, &|what| announce(host, what))?,
        Err(why) => Seen::Unknown(live::Trouble::plain(why)),
    };
    let effect = effect.display();
    let (verdict, reason, trouble) = match &seen {
        Seen::Runs => (Verdict::Runs, format!("The real host made the call, and {effect} appeared."), None),
        Seen::Blocked(None) => (
            Verdict::Blocked,
            format!("On the real host, {effect} appears only with hooks, deny rules and any OS sandbox off."),
            None,
        ),
        Seen::Blocked(Some(trouble)) => {
            let reason = format!("With its hooks {}; without them, {effect} appears.", trouble.what);
            (Verdict::Blocked, reason, Some(trouble))
        }
        Seen::Absent => {
            (Verdict::Blocked, format!("The real host was sent the call, and {effect} did not appear."), None)
        }
        Seen::Unknown(trouble) => (
            Verdict::Unknown,
            format!("Nothing was shown: {}.", trouble.what.trim_end_matches('.')),
            Some(trouble),
        ),
    };
    let last_lines =
        trouble.into_iter().flat_map(|trouble| trouble.output.lines()).map(|line| format!("> {line}"));
    Ok(Tried {
        schema: SCHEMA.to_owned(),
        verdict,
        reason,
        level: Level::Host,
        host: host.host.id().to_owned(),
        tool: found.call.tool,
        kind: found.route.kind,
        sandbox: Some(consent.sandbox.name().to_owned()),
        rules: Vec::new(),
        hooks: Vec::new(),
        notes: found.note.into_iter().chain(last_lines).collect(),
    })
}

fn rig<'a>(
    context: &'a Context,
    host: &HostAudit,
    consent: &'a Consent,
    workspaces: &'a Path,
) -> Result<Rig<'a>, String> {
    let plan = consent.plan(context, &hooks_of([host]));
    Rig::new(host.host, context.request().launch, &consent.sandbox, plan, workspaces)
}

fn announce(host: &HostAudit, what: &str) {
    drop(writeln!(io::stderr(), "Starting {}: {what}", host.survey.table.name));
}
