//! `census gate`: audits a base commit, then holds the checkout against it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use clap::{Args, ValueEnum};

use super::Exit;
use super::consent::{Running, scratch_folder};
use super::context::Context;
use super::options::{Output, ReportFormat};
use super::probe::{self, ProbeArgs};
use super::scan::{Role, ScanArgs};
use crate::audit::Detector;
use crate::model::{Level, Source, sorted_distinct};
use crate::policy::{self, Gate};
use crate::report::baseline::Baseline;
use crate::report::{ChangeKind, Report};
use crate::sandbox::commit;

#[derive(Args)]
pub struct GateArgs {
    /// The commit to compare with, which also supplies the policy's fail_on
    #[arg(long, value_name = "COMMIT", conflicts_with_all = ["baseline", "policy", "root"])]
    base: String,
    /// How both commits are audited
    #[arg(long, value_enum, default_value = "probe")]
    mode: Mode,
    /// Also add the result, as Markdown, to this file
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    scan: ScanArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Run the hooks in a sandbox, which shows a guard that was gutted
    Probe,
    /// Only read files
    Report,
}

pub fn run(args: &GateArgs) -> Result<Exit> {
    args.running.refuse_destination()?;
    let scratch = scratch_folder("census-gate-")?;
    let (mut base, mut head) = sides(args, &dunce::canonicalize(scratch.path())?)?;
    let then = base.target.context().with_context(|| format!("cannot audit {}", args.base))?;
    let (policy, fail_on) = terms(&then, &base, &head)?;
    drop(then);
    head.target.settled.policy = policy;
    if head.fail_on.is_empty() {
        head.fail_on = fail_on;
    }
    base.output = Output { format: ReportFormat::Json, output: Some(scratch.path().join("baseline.json")) };
    head.baseline.clone_from(&base.output.output);
    audit(args, base).with_context(|| format!("cannot audit {}", args.base))?;
    audit(args, head)
}

/// The two runs. Each audits the hosts of both, since anybody can start a host that has no files here.
fn sides(args: &GateArgs, scratch: &Path) -> Result<(ScanArgs, ScanArgs)> {
    let (machine, project) = args.scan.target.locate()?;
    let top = machine.checkout(&project).context("the project is not in a git checkout")?.root;
    let copy = scratch.join("base").join(top.file_name().unwrap_or("repository".as_ref()));
    commit::check_out(&top, &args.base, machine.branch(&top).as_deref(), &copy)?;
    let before = copy.join(project.strip_prefix(&top)?);
    std::fs::create_dir_all(&before)?;
    ensure!(
        dunce::canonicalize(&before)?.starts_with(&copy),
        "in {}, the project is a link out of the checkout",
        args.base
    );

    let mut head = args.scan.clone();
    (head.allow_no_host, head.target.project_only) = (true, true);
    head.target.state = Some(scratch.join("state"));
    for (top, project) in
        [(&top, &project), (&copy, &before)].into_iter().filter(|_| args.scan.target.hosts.is_empty())
    {
        let found = Detector::new(&machine.confined_to(top), project).hosts();
        head.target.settled.hosts.extend(found.iter().map(|host| host.id()));
    }
    let mut base = head.clone();
    (base.role, base.target.project) = (Role::Base, Some(before));
    head.role = Role::Head { base: args.base.clone(), summary: args.summary.clone() };
    Ok((base, head))
}

/// The policy to use in place of the checkout's own, and what fails the gate. The base's is used, so that
/// a change is neither excused nor failed by its own. The exceptions are an approved change and a renamed guard.
fn terms(then: &Context, base: &ScanArgs, head: &ScanArgs) -> Result<(Option<Arc<Source>>, Vec<Gate>)> {
    let mut fail_on = then.policy.file().fail_on.as_slice().to_vec();
    let with_usual =
        |asked: Vec<Gate>| sorted_distinct(asked.into_iter().chain([Gate::Regression, Gate::NewFault]));
    // A policy that cannot be read is reported by the run under the base's.
    if let Ok(now) = head.target.context() {
        let report = |context: &Context, audit: &_| Report::of(audit, &[], &context.invocation());
        let (before, after) = (then.request().run(), now.request().run());
        let baseline = Baseline::new(String::new(), report(then, &before));
        let drift = baseline.compare(&report(&now, &after), &head.terms(&after))?;
        let guards = |context: &Context| serde_json::to_value(context.policy.guards().collect::<Vec<_>>());
        let is_needed = drift.changes.iter().any(|change| change.accepted) || guards(then)? != guards(&now)?;
        if is_needed && drift.failing().all(|change| change.kind != ChangeKind::PolicyWeakened) {
            fail_on.retain(|gate| !head.accept_policy || now.policy.file().fail_on.as_slice().contains(gate));
            return Ok((None, with_usual(fail_on)));
        }
    }
    // It takes the place that it has in the checkout, so that its paths name the checkout's files.
    let ((machine, project), (_, before)) = (head.target.locate()?, base.target.locate()?);
    let (top, copy) = (machine.repository(&project), machine.repository(&before));
    let source = match then.policy.source() {
        Some(source) => Source::new(top.join(source.path.strip_prefix(&copy)?), source.text.clone()),
        None => Source::new(project.join(policy::FILE_NAME), ""),
    };
    Ok((Some(source), with_usual(fail_on)))
}

fn audit(args: &GateArgs, scan: ScanArgs) -> Result<Exit> {
    match args.mode {
        Mode::Probe => probe::run(&ProbeArgs { contact: Vec::new(), running: args.running.clone(), scan }),
        Mode::Report => {
            let context = scan.target.context()?;
            scan.show(&scan.report_of(&context, &context.request().run(), Level::Static)?, scan.detail())
        }
    }
}
