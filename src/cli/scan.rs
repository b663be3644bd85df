//! `census scan` and `census report`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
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
use crate::report::baseline::Baseline;
use crate::report::{GateResult, ReplacedPolicy, Report};

#[derive(Args)]
pub struct ScanArgs {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub output: Output<ReportFormat>,
    /// Exit 1 on any of these; repeatable [default: the policy's fail_on]
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',')]
    pub fail_on: Vec<Gate>,
    /// Show what changed since this JSON report, for `--fail-on regression`
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Print the whole report in place of the first screen, with what became of each canary
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Args)]
pub struct SweepArgs {
    #[command(flatten)]
    scan: ScanArgs,
    /// Audit every project under PROJECT
    #[arg(long, short, conflicts_with = "baseline")]
    recursive: bool,
}

#[derive(Args)]
pub struct ReportArgs {
    #[command(flatten)]
    sweep: SweepArgs,
    /// Merge saved evidence rows instead: files, or folders of .jsonl files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    #[arg(conflicts_with_all = ["project", "recursive", "baseline", "policy", "hosts", "since", "project_only"])]
    from: Vec<PathBuf>,
}

impl ScanArgs {
    /// The report of an audit, with its gate decided. `level` is the one that the command works at.
    pub fn report_of(&self, context: &Context, audit: &Audit, level: Level) -> Result<Report> {
        let mut report = Report::of(audit, &self.gates(context)?, &context.invocation());
        report.level = report.level.max(level);
        let own = || ReplacedPolicy::of(Policy::of_project(&context.machine.fork(), &context.project));
        report.replaced_policy = self.target.policy.is_some().then(own);
        if let Some(path) = &self.baseline {
            report.set_drift(Baseline::read(path)?.compare(&report, &self.target.hosts)?);
        }
        let has_grown = self.baseline.is_some() || self.target.policy.is_some();
        Ok(if has_grown { report.redacted() } else { report })
    }

    pub fn detail(&self) -> Detail {
        if self.verbose { Detail::Document } else { Detail::Screen }
    }

    fn gates(&self, context: &Context) -> Result<Vec<Gate>> {
        let can_judge = |gate: &Gate| *gate != Gate::Regression || self.baseline.is_some();
        if !self.fail_on.is_empty() {
            ensure!(self.fail_on.iter().all(can_judge), "--fail-on regression needs --baseline FILE");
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
            ReportFormat::Text => render::text::report(report, detail),
            ReportFormat::Markdown => render::markdown::report(report),
            ReportFormat::Json => render::json(report)?,
            ReportFormat::Sarif => render::sarif::log([report], &report.repository)?,
            ReportFormat::Html => render::html::report(report)?,
            ReportFormat::Dot => render::dot::report(report),
        })
    }

    fn emit(&self, report: &Report, text: String) -> Result<Exit> {
        self.output.emit(text)?;
        Ok(self.exit(report.gate.as_ref(), !report.hosts.is_empty()))
    }

    /// Says on stderr what a result that nobody reads as it is printed would hide.
    pub fn exit(&self, gate: Option<&GateResult>, has_host: bool) -> Exit {
        let is_on_screen = self.output.is_on_screen();
        if !has_host && !is_on_screen {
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

pub fn report(ReportArgs { sweep: SweepArgs { scan: args, recursive }, from }: &ReportArgs) -> Result<Exit> {
    if !from.is_empty() {
        return fleet::merged(args, from);
    }
    if *recursive {
        return fleet::recursive(args, Detail::Document);
    }
    let context = args.target.context()?;
    args.show(&args.report_of(&context, &context.request().run(), Level::Static)?, Detail::Document)
}
