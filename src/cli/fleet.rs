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
use crate::report::Report;
use crate::text::redact::Redacted;

/// Projects are audited this many at a time, and their rows written before the next ones start.
const BATCH: usize = 64;

#[derive(Default)]
struct Gathered {
    parts: Vec<Part>,
    unread: Vec<Unread>,
    /// Kept only for SARIF.
    reports: Vec<Report>,
}

/// `Detail::Screen` saves the rows of all projects as one run.
pub fn recursive(args: &ScanArgs, detail: Detail) -> Result<Exit> {
    ensure!(
        args.output.format != ReportFormat::Dot,
        "--format dot draws one project, so leave out --recursive"
    );
    ensure!(
        !args.fail_on.contains(&Gate::Regression),
        "a regression is judged for one project, with --baseline"
    );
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
        .flat_map(|batch| gathered.add(args, &machine, batch, state.is_some()))
        .peekable();
    let state = state.as_ref().filter(|_| rows.peek().is_some());
    let saved = state.map(|state| state.begin(Verb::Scan)?.save(&mut rows)).transpose();
    // A full disk is no reason to leave projects out of the answer.
    rows.for_each(drop);
    check_interrupt()?;

    let Gathered { parts, unread, reports } = gathered;
    let folder = top.display().to_string();
    let fleet = Fleet { folder: Some(folder.clone()), unread, ..Fleet::of(parts, &args.fail_on, now()?) };
    let exit = show(args, &fleet, detail, || Ok(render::sarif::log(&reports, &folder)?))?;
    args.target.tolerate_unsaved(saved)?;
    Ok(exit)
}

pub fn merged(args: &ScanArgs, files: &[PathBuf]) -> Result<Exit> {
    let is_refused = matches!(args.output.format, ReportFormat::Sarif | ReportFormat::Dot);
    ensure!(!is_refused, "saved rows come as text, markdown, json or html");
    if let Some(gate) = args.fail_on.iter().find(|gate| matches!(gate, Gate::Fault | Gate::Regression)) {
        bail!("saved rows hold routes only, so --fail-on {} cannot be judged", gate.as_str());
    }
    let fleet = fleet::merge(files, &args.fail_on, now()?)?;
    show(args, &fleet, Detail::Document, || bail!("saved rows have no SARIF form"))
}

fn now() -> Result<Timestamp> {
    Ok(Timestamp::from_second(Timestamp::now().as_second())?)
}

impl Gathered {
    /// Returns the batch's evidence rows.
    fn add(&mut self, args: &ScanArgs, machine: &Machine, batch: &[PathBuf], saves: bool) -> Vec<Redacted> {
        let one = |project: &Path| -> Result<_> {
            let context = args.target.context_of(machine, project.to_owned())?;
            let audit = context.request().run();
            let report = args.report_of(&context, &audit, Level::Static)?;
            let rows = if saves { crate::report::evidence::rows(&audit, &report, None) } else { Vec::new() };
            Ok((Part::of(&report), rows, (args.output.format == ReportFormat::Sarif).then_some(report)))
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
    fleet: &Fleet,
    detail: Detail,
    sarif: impl FnOnce() -> Result<String>,
) -> Result<Exit> {
    args.output.emit(match args.output.format {
        ReportFormat::Text => render::fleet::text(fleet, detail),
        ReportFormat::Markdown => render::fleet::markdown(fleet),
        ReportFormat::Json => render::json(fleet)?,
        ReportFormat::Html => render::html::fleet(fleet)?,
        ReportFormat::Sarif | ReportFormat::Dot => sarif()?,
    })?;
    let exit = args.exit(fleet.gate.as_ref(), fleet.has_host());
    for Unread { path, why } in &fleet.unread {
        complain(&format!("{path} was not audited: {why}"));
    }
    Ok(if fleet.unread.is_empty() { exit } else { Exit::CouldNot })
}
