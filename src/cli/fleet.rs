//! `--recursive` and `report --from`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use rayon::prelude::*;

use super::Exit;
use super::options::ReportFormat;
use super::output::complain;
use super::scan::ScanArgs;
use crate::evidence::{State, Verb};
use crate::fleet::{self, Fleet, Part, Unread};
use crate::machine::Machine;
use crate::model::Level;
use crate::policy::Gate;
use crate::process::check_interrupt;
use crate::render::{self, text::Detail};
use crate::report::{GateResult, Report};
use crate::text::redact::Redacted;

/// Projects are audited this many at a time, and their rows written before the next ones start.
const BATCH: usize = 64;

#[derive(Default)]
struct Gathered {
    parts: Vec<Part>,
    unread: Vec<Unread>,
    /// Kept only for SARIF and annotations.
    reports: Vec<Report>,
}

/// `Detail::Screen` saves the rows of all projects as one run.
pub fn recursive(args: &ScanArgs, detail: Detail) -> Result<Exit> {
    ensure!(
        args.output.format != ReportFormat::Dot,
        "--format dot draws one project, so leave out --recursive"
    );
    refuse_comparing_gates(args)?;
    // The baseline is the whole fleet's.
    let mut each = args.clone();
    each.baseline = None;
    let (machine, top) = args.target.locate()?;
    let state = args.target.chosen_state(&machine, &top).filter(|_| detail == Detail::Screen);
    let state = state.map(|folder| State::new(&folder, &top));
    let mut gathered = Gathered::default();
    let mut projects = Vec::new();
    for found in fleet::projects_under(&machine, &top) {
        match found {
            Ok(project) => projects.push(project),
            Err(unread) => gathered.unread.push(unread),
        }
    }
    let mut rows = projects
        .chunks(BATCH)
        .take_while(|_| check_interrupt().is_ok())
        .flat_map(|batch| gathered.add(&each, (&machine, &top), batch, state.is_some()))
        .peekable();
    let state = state.as_ref().filter(|_| rows.peek().is_some());
    let saved = state.map(|state| state.begin(Verb::Scan)?.save(&mut rows)).transpose();
    // A full disk is no reason to leave projects out of the answer.
    rows.for_each(drop);
    check_interrupt()?;

    let Gathered { parts, unread, reports } = gathered;
    let folder = top.display().to_string();
    let fleet = Fleet { folder: Some(folder.clone()), unread, ..Fleet::of(parts, &args.fail_on, now()?) };
    let exit = show(args, fleet, detail, || match args.output.format {
        ReportFormat::Github => {
            Ok(reports.iter().map(|it| render::github::annotations(it, &folder)).collect())
        }
        _ => Ok(render::sarif::log(&reports, &folder)?),
    })?;
    args.target.tolerate_unsaved(saved)?;
    Ok(exit)
}

pub fn merged(args: &ScanArgs, files: &[PathBuf], skips_damaged: bool) -> Result<Exit> {
    const FORMATS: &str = "saved rows come as text, markdown, json or html";
    ensure!(
        !matches!(args.output.format, ReportFormat::Sarif | ReportFormat::Dot | ReportFormat::Github),
        FORMATS
    );
    refuse_comparing_gates(args)?;
    if let Some(gate) = args.fail_on.iter().find(|gate| matches!(gate, Gate::Untested | Gate::Unaccepted)) {
        bail!("--fail-on {gate} is judged on each machine, and not from saved rows");
    }
    let fleet = fleet::merge(files, &args.fail_on, skips_damaged, now()?)?;
    if let Some(member) =
        fleet.projects.iter().find(|it| it.faults.is_none() && args.fail_on.contains(&Gate::Fault))
    {
        bail!("the rows of {} hold routes only, so --fail-on fault cannot be judged", member.place.machine);
    }
    for Unread { path, why } in fleet.skipped.iter().filter(|_| !args.output.is_on_screen()) {
        complain(&format!("skipped {path}: {why}"));
    }
    show(args, fleet, Detail::Document, || bail!(FORMATS))
}

fn refuse_comparing_gates(args: &ScanArgs) -> Result<()> {
    match args.fail_on.iter().find(|gate| gate.needs_baseline()) {
        Some(gate) => bail!("--fail-on {gate} is judged for one project, with --baseline"),
        None => Ok(()),
    }
}

fn now() -> Result<Timestamp> {
    Ok(Timestamp::from_second(Timestamp::now().as_second())?)
}

impl Gathered {
    /// Returns the batch's evidence rows.
    fn add(
        &mut self,
        args: &ScanArgs,
        (machine, top): (&Machine, &Path),
        batch: &[PathBuf],
        saves: bool,
    ) -> Vec<Redacted> {
        let one = |project: &Path| -> Result<_> {
            let context = args.target.context_of(machine, project.to_owned())?;
            let audit = context.request().run();
            let report = args.report_of(&context, &audit, Level::Static)?;
            let rows = if saves { crate::report::evidence::rows(&audit, &report, None) } else { Vec::new() };
            let is_kept = matches!(args.output.format, ReportFormat::Sarif | ReportFormat::Github);
            Ok((Part::of(&report, top), rows, is_kept.then_some(report)))
        };
        let audited: Vec<_> = batch.par_iter().map(|project| one(project)).collect();
        let mut all_rows = Vec::new();
        for (project, audited) in batch.iter().zip(audited) {
            match audited {
                Ok((part, rows, report)) => {
                    self.parts.push(part);
                    self.reports.extend(report);
                    all_rows.extend(rows);
                }
                Err(error) => {
                    let why = crate::text::redact::text(&format!("{error:#}"));
                    self.unread.push(Unread { path: project.display().to_string(), why });
                }
            }
        }
        all_rows
    }
}

fn show(
    args: &ScanArgs,
    mut fleet: Fleet,
    detail: Detail,
    by_project: impl FnOnce() -> Result<String>,
) -> Result<Exit> {
    args.baseline.as_deref().map(|baseline| fleet.compare(baseline)).transpose()?;
    fleet.gate.iter_mut().filter(|_| args.allow_no_host).for_each(GateResult::allow_no_host);
    let fleet = &fleet;
    args.output.emit(match args.output.format {
        ReportFormat::Text => render::fleet::text(fleet, detail),
        ReportFormat::Markdown => render::fleet::markdown(fleet),
        ReportFormat::Json => render::json(fleet)?,
        ReportFormat::Html => render::html::fleet(fleet)?,
        ReportFormat::Sarif | ReportFormat::Dot | ReportFormat::Github => by_project()?,
    })?;
    let exit = args.exit(fleet.gate.as_ref(), fleet.has_host());
    for Unread { path, why } in &fleet.unread {
        complain(&format!("{path} was not audited: {why}"));
    }
    Ok(if fleet.unread.is_empty() { exit } else { Exit::CouldNot })
}
