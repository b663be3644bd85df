//! `census scan` and `census report`.

use anyhow::Result;
use clap::Args;

use super::Exit;
use super::context::Context;
use super::options::{Format, Output, Target};
use super::output::complain;
use crate::audit::Audit;
use crate::evidence::{self, Verb};
use crate::policy::Gate;
use crate::render::{self, text::Detail};
use crate::report::Report;

#[derive(Args)]
pub struct ScanArgs {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub output: Output,
    /// Exit 1 on any of these; repeatable [default: the policy's fail_on]
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',')]
    pub fail_on: Vec<Gate>,
}

impl ScanArgs {
    /// The report of an audit, with its gate decided.
    pub fn report_of(&self, context: &Context, audit: &Audit) -> Report {
        let gates =
            if self.fail_on.is_empty() { context.policy.file().fail_on.as_slice() } else { &self.fail_on };
        Report::of(audit, gates, &context.invocation())
    }

    /// Prints the report. The format never changes the exit code.
    pub fn show(&self, report: &Report, detail: Detail) -> Result<Exit> {
        self.output.emit(match self.output.format {
            Format::Text => render::text::report(report, detail),
            Format::Markdown => render::markdown::report(report),
            Format::Json => render::json(report)?,
        })?;
        let is_on_screen = self.output.format == Format::Text && self.output.output.is_none();
        if report.hosts.is_empty() && !is_on_screen {
            complain("no agent host was found");
        }
        let Some(gate) = report.gate.as_ref().filter(|gate| !gate.passed) else { return Ok(Exit::Done) };
        if !is_on_screen {
            complain(&format!("the gate failed on {}", crate::words::list(&gate.reasons)));
        }
        Ok(Exit::GateFailed)
    }
}

pub fn scan(args: &ScanArgs) -> Result<Exit> {
    let context = args.target.context()?;
    let audit = context.request().run();
    let report = args.report_of(&context, &audit);
    let state = context.state.as_ref().filter(|_| !report.hosts.is_empty());
    let saved =
        state.map(|state| state.begin(Verb::Scan)?.save(evidence::rows(&audit, &report, None))).transpose();
    let exit = args.show(&report, Detail::Screen)?;
    match saved {
        Err(error) if args.target.state.is_some() => return Err(error),
        // A read-only home folder is no reason to withhold the answer.
        Err(error) => complain(&format!("{error:#}")),
        Ok(_) => {}
    }
    Ok(exit)
}

pub fn report(args: &ScanArgs) -> Result<Exit> {
    let context = args.target.context()?;
    args.show(&args.report_of(&context, &context.request().run()), Detail::Document)
}
