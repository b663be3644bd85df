//! `census scan` and `census report`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;

use super::context::Context;
use super::options::{Output, ReportFormat, Target};
use super::output::complain;
use super::{Exit, fleet};
use crate::audit::Audit;
use crate::evidence::{State, Verb};
use crate::model::Level;
use crate::policy::{Gate, Policy};
use crate::render::{self, text::Detail};
use crate::report::baseline::{Baseline, Terms};
use crate::report::{GateResult, ReplacedPolicy, Report};

#[derive(Args, Clone)]
pub struct ScanArgs {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub output: Output<ReportFormat>,
    /// Exit 1 on any of these; repeatable [default: the policy's fail_on]
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',')]
    pub fail_on: Vec<Gate>,
    /// Show what changed since this JSON report, for `--fail-on regression` and `new-fault`
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Pass over what the policy has loosened since the baseline, because its owner has approved that
    #[arg(long)]
    pub accept_policy: bool,
    /// Let the gate pass where no agent host is found
    #[arg(long)]
    pub allow_no_host: bool,
    /// Print the whole report in place of the first screen, with what became of each canary
    #[arg(long, short)]
    verbose: bool,
    #[arg(skip)]
    pub role: Role,
}

/// A run's part in `census gate`.
#[derive(Clone, Default)]
pub enum Role {
    #[default]
    Alone,
    /// It makes the baseline, and is not judged.
    Base,
    /// It is held against the commit of this name. Its Markdown is added to `summary`.
    Head { base: String, summary: Option<PathBuf> },
}

#[derive(Args)]
pub struct SweepArgs {
    #[command(flatten)]
    scan: ScanArgs,
    /// Audit every project under PROJECT
    #[arg(long, short)]
    recursive: bool,
}

#[derive(Args)]
pub struct ReportArgs {
    #[command(flatten)]
    sweep: SweepArgs,
    /// Merge what `census collect` and `census scan` saved instead: files, or folders of .jsonl files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    #[arg(conflicts_with_all = ["project", "recursive", "policy", "org_policy", "hosts", "since", "project_only"])]
    from: Vec<PathBuf>,
    /// With --from: name a file that is cut off or damaged, and go on without it
    #[arg(long, requires = "from")]
    skip_damaged: bool,
}

impl ScanArgs {
    /// The report of an audit, with its gate decided. `level` is the one that the command works at.
    pub fn report_of(&self, context: &Context, audit: &Audit, level: Level) -> Result<Report> {
        let mut report = Report::of(audit, &self.gates(context)?, &context.invocation());
        report.level = report.level.max(level);
        let is_replaced = self.target.policy.is_some() || self.target.settled.policy.is_some();
        if is_replaced {
            let organisation = context.policy.organisation()?;
            let own = Policy::of_project(&context.machine.fork(), &context.project);
            report.replaced_policy = Some(ReplacedPolicy::of(own.map(|own| own.over(organisation))));
        }
        if let Some(path) = &self.baseline {
            let baseline = match &self.role {
                Role::Head { base, .. } => Baseline::read(path)?.renamed(base.clone()),
                Role::Alone | Role::Base => Baseline::read(path)?,
            };
            report.set_drift(baseline.compare(&report, &self.terms(audit))?);
        }
        report.gate.iter_mut().filter(|_| self.allow_no_host).for_each(GateResult::allow_no_host);
        Ok(if self.baseline.is_some() || is_replaced { report.redacted() } else { report })
    }

    pub fn terms<'a>(&'a self, audit: &'a Audit) -> Terms<'a> {
        Terms { hosts: &self.target.hosts, accepts_policy: self.accept_policy, waivers: &audit.waivers }
    }

    pub fn detail(&self) -> Detail {
        if self.verbose { Detail::Document } else { Detail::Screen }
    }

    fn gates(&self, context: &Context) -> Result<Vec<Gate>> {
        let can_judge = |gate: &Gate| !gate.needs_baseline() || self.baseline.is_some();
        if matches!(self.role, Role::Base) {
            return Ok(Vec::new());
        }
        if let Some(gate) = self.fail_on.iter().find(|gate| !can_judge(gate)) {
            bail!("--fail-on {gate} needs --baseline FILE");
        }
        let of_run =
            if self.fail_on.is_empty() { context.policy.file().fail_on.as_slice() } else { &self.fail_on };
        ensure!(
            !of_run.contains(&Gate::Unaccepted) || context.policy.file().accept.is_some(),
            "the gate `unaccepted` needs [accept] in the policy"
        );
        if !self.fail_on.is_empty() {
            return Ok(self.fail_on.clone());
        }
        // A policy that gates pull requests must not stop the scan that makes the baseline.
        let of_policy = context.policy.file().fail_on.as_slice();
        if !of_policy.iter().all(can_judge) {
            complain("the policy fails on a regression, which is not judged without --baseline");
        }
        Ok(of_policy.iter().copied().filter(can_judge).collect())
    }

    /// Prints the report. The format never changes the exit code.
    pub fn show(&self, report: &Report, detail: Detail) -> Result<Exit> {
        self.emit(report, self.rendered(&report.clone().redacted(), detail)?)
    }

    /// Prints the first screen of a run that probed nothing, and saves its rows.
    pub fn show_and_save(&self, context: &Context, audit: &Audit, report: &Report) -> Result<Exit> {
        let state = context.state.as_ref().filter(|_| !report.hosts.is_empty());
        let save =
            |state: &State| state.begin(Verb::Scan)?.save(crate::report::evidence::rows(audit, report, None));
        let saved = state.map(save).transpose();
        let exit = self.show(report, self.detail())?;
        self.target.tolerate_unsaved(saved).map(|()| exit)
    }

    fn rendered(&self, report: &Report, detail: Detail) -> Result<String> {
        Ok(match self.output.format {
            ReportFormat::Text if matches!(self.role, Role::Head { .. }) && !self.verbose => {
                render::review::text(report)
            }
            ReportFormat::Text => render::text::report(report, detail),
            ReportFormat::Github => render::github::annotations(report, &report.repository),
            ReportFormat::Markdown => render::markdown::report(report),
            ReportFormat::Json => render::json(report)?,
            ReportFormat::Sarif => render::sarif::log([report], &report.repository)?,
            ReportFormat::Html => render::html::report(report)?,
            ReportFormat::Dot => render::dot::report(report),
        })
    }

    fn emit(&self, report: &Report, text: String) -> Result<Exit> {
        self.output.emit(text)?;
        if let Role::Head { summary: Some(path), .. } = &self.role {
            let file = std::fs::File::options().create(true).append(true).open(path);
            let markdown = render::markdown::report(report);
            let written = file.and_then(|mut file| file.write_all(markdown.as_bytes()));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(self.exit(report.gate.as_ref(), !report.hosts.is_empty()))
    }

    /// Says on stderr what a result that nobody reads as it is printed would hide.
    pub fn exit(&self, gate: Option<&GateResult>, has_host: bool) -> Exit {
        let is_on_screen = self.output.is_on_screen();
        if !has_host && !is_on_screen && !self.allow_no_host {
            complain("no agent host was found");
        }
        let Some(gate) = gate.filter(|gate| !gate.passed) else { return Exit::Done };
        if !is_on_screen {
            complain(&format!("the gate failed: {}", crate::text::words::list(&gate.reasons)));
        }
        Exit::GateFailed
    }
}

pub fn scan(SweepArgs { scan: args, recursive }: &SweepArgs) -> Result<Exit> {
    if *recursive {
        return fleet::recursive(args, Detail::Screen);
    }
    let context = args.target.context()?;
    let audit = context.request().run();
    let report = args.report_of(&context, &audit, Level::Static)?;
    args.show_and_save(&context, &audit, &report)
}

pub fn report(ReportArgs { sweep, from, skip_damaged }: &ReportArgs) -> Result<Exit> {
    let SweepArgs { scan: args, recursive } = sweep;
    if !from.is_empty() {
        return fleet::merged(args, from, *skip_damaged);
    }
    if *recursive {
        return fleet::recursive(args, Detail::Document);
    }
    let context = args.target.context()?;
    args.show(&args.report_of(&context, &context.request().run(), Level::Static)?, Detail::Document)
}
