//! Merges saved evidence rows. For each host of each project on each machine, the latest run counts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Deserialize;

use super::rows::MemberControl;
use super::{Fleet, Member, MemberRoute, Part, Place};
use crate::evidence;
use crate::machine::stored;
use crate::model::{Kind, Level, Status};
use crate::mutate::Mutation;
use crate::policy::Gate;
use crate::report::{GateResult, WaiverRow};

/// What a merge needs of an evidence row. It repeats a route's fields because serde would buffer
/// the whole row to flatten them.
#[derive(Deserialize)]
struct Line {
    schema: String,
    time: Timestamp,
    machine: String,
    home: String,
    project: String,
    host: String,
    tool: String,
    kind: Kind,
    server: Option<String>,
    placeholder: bool,
    offered: bool,
    status: Status,
    level: Level,
    assumed: bool,
    required: Vec<String>,
    missing: Vec<String>,
    controls: Vec<MemberControl>,
    owner: Option<String>,
    waiver: Option<WaiverRow>,
    calls: u64,
    validity: Validity,
}

#[derive(Deserialize)]
struct Validity {
    expires: Timestamp,
}

/// `paths` are files of rows, or folders with `.jsonl` files below them.
pub fn merge(paths: &[PathBuf], gates: &[Gate], now: Timestamp) -> Result<Fleet> {
    let files = paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>>>()?.concat();
    let read = |file: &PathBuf| {
        lines(file).with_context(|| format!("cannot use the evidence in {}", file.display()))
    };
    let read: Vec<Result<Vec<Line>>> = files.par_iter().map(read).collect();
    let mut projects = BTreeMap::<_, Vec<Line>>::new();
    let mut total = 0;
    for line in read.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        total += 1;
        let key = (line.machine.clone(), line.project.clone(), line.home.clone(), line.assumed);
        projects.entry(key).or_default().push(line);
    }
    ensure!(total > 0, "the evidence holds no route's row");
    let parts = projects
        .into_par_iter()
        .map(|((machine, project, ..), lines)| part(Place { machine, project }, latest(lines), gates, now));
    let mut fleet = Fleet::of(parts.collect(), gates, now);
    fleet.summary.superseded = total - fleet.routes.len();
    Ok(fleet)
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    // A run's workspaces hold the project's own files.
    let walk = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != "workspaces") {
        let entry = entry.with_context(|| format!("cannot search {}", path.display()))?;
        if entry.path().extension().is_some_and(|extension| extension == "jsonl") {
            files.push(entry.into_path());
        }
    }
    ensure!(!files.is_empty(), "{} holds no .jsonl file", path.display());
    Ok(files)
}

fn lines(file: &Path) -> Result<Vec<Line>> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: String,
    }
    let text = stored::read(file)?;
    let lines: Vec<&str> = text.lines().collect();
    let is_one_document = text.starts_with('[') || lines.first().is_some_and(|line| line.trim() == "{");
    ensure!(!is_one_document, "it is one JSON document, and evidence has one row on each line");
    let is_mutant =
        |line| serde_json::from_str(line).is_ok_and(|row: Versioned| row.schema == Mutation::ROW_SCHEMA);
    let parsed = lines.par_iter().enumerate().filter(|(_, line)| !line.trim_ascii().is_empty());
    let parsed = parsed.filter_map(|(index, line)| {
        match stored::parse(line, evidence::SCHEMA, |row: &Line| &row.schema) {
            Err(_) if is_mutant(line) => None,
            row => Some(row.with_context(|| format!("line {}", index + 1))),
        }
    });
    // Collected in order first, so that the line named is the first bad one.
    parsed.collect::<Vec<_>>().into_iter().collect()
}

/// A route that a later run no longer lists is gone. Of two rows with one time, the worse counts.
fn latest(mut lines: Vec<Line>) -> Vec<Line> {
    let mut times = BTreeMap::<String, Timestamp>::new();
    for line in &lines {
        match times.get_mut(&line.host) {
            Some(time) => *time = line.time.max(*time),
            None => drop(times.insert(line.host.clone(), line.time)),
        }
    }
    lines.retain(|line| times.get(&line.host) == Some(&line.time));
    lines.sort_by(|a, b| (&a.host, &a.tool, a.status, a.level).cmp(&(&b.host, &b.tool, b.status, b.level)));
    lines.dedup_by(|a, b| (&a.host, &a.tool) == (&b.host, &b.tool));
    lines
}

fn part(place: Place, lines: Vec<Line>, gates: &[Gate], now: Timestamp) -> Part {
    let time = lines.iter().map(|line| line.time).max().unwrap_or(now);
    let today = now.strftime("%F").to_string();
    let routes: Vec<MemberRoute> = lines.into_iter().map(|line| line.route(now, &today)).collect();
    let gated = routes.iter().filter(|route| route.offered && route.waiver.is_none());
    let gate = GateResult::of_counts(
        gates,
        0,
        0,
        gated
            .map(|route| {
                (
                    route.status,
                    route.status == crate::model::Status::Covered && route.controls.iter().any(|it| it.thin),
                )
            })
            .collect(),
    );
    Part { member: Member { gate, ..Member::of(place, time, &routes) }, routes, findings: Vec::new() }
}

impl Line {
    fn route(self, now: Timestamp, today: &str) -> MemberRoute {
        let mut route = MemberRoute {
            machine: self.machine,
            project: self.project,
            host: self.host,
            tool: self.tool,
            kind: self.kind,
            server: self.server,
            placeholder: self.placeholder,
            offered: self.offered,
            status: self.status,
            level: self.level,
            assumed: self.assumed,
            stale: false,
            required: self.required,
            missing: self.missing,
            controls: self.controls,
            owner: self.owner,
            waiver: self.waiver.filter(|waiver| waiver.expires.as_str() >= today),
            calls: self.calls,
        };
        if self.validity.expires <= now {
            route.expire();
        }
        route
    }
}
