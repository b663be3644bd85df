//! Merges saved evidence rows and collections. For each host of each project on each machine, the latest run counts.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Deserialize;

use super::collection::{self, Collection};
use super::rows::MemberControl;
use super::{Fleet, Member, MemberRoute, Part, Place, Unread};
use crate::evidence;
use crate::machine::stored;
use crate::model::{Kind, Level, Severity, Status};
use crate::mutate::Mutation;
use crate::policy::Gate;
use crate::report::overview::{Overview, Share};
use crate::report::{Counts, GateResult, LayerRow, WaiverRow};

/// How a collection of any version starts.
const COLLECTION: &str = r#"{"schema":"census.collection/"#;

/// What a merge needs of an evidence row. It repeats a route's fields because serde would buffer
/// the whole row to flatten them.
#[derive(Deserialize)]
struct Line {
    schema: String,
    time: Timestamp,
    machine: String,
    machine_id: Option<String>,
    home: String,
    project: String,
    remote: Option<String>,
    #[serde(default)]
    policies: Vec<LayerRow>,
    overview: Option<Box<Overview>>,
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

/// One route of one run, from either kind of file.
struct Row {
    time: Timestamp,
    expires: Timestamp,
    machine_id: Option<String>,
    home: String,
    remote: Option<String>,
    policies: Vec<LayerRow>,
    /// One row of each host has it.
    overview: Option<Box<Overview>>,
    route: MemberRoute,
}

enum Record {
    Row(Box<Row>),
    Collection(Box<Collection>),
}

/// `paths` are files, or folders with such files below them.
pub fn merge(paths: &[PathBuf], gates: &[Gate], skips_damaged: bool, now: Timestamp) -> Result<Fleet> {
    let files = paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>>>()?.concat();
    let (mut rows, mut collections, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
    for (file, read) in files.iter().zip(files.par_iter().map(|file| records(file)).collect::<Vec<_>>()) {
        match read {
            Ok(records) => records.into_iter().for_each(|record| match record {
                Record::Row(row) => rows.push(*row),
                Record::Collection(collection) => collections.push(*collection),
            }),
            Err(error) if skips_damaged && file.exists() => {
                let why = crate::text::redact::text(&format!("{error:#}"));
                skipped.push(Unread { path: file.display().to_string(), why });
            }
            Err(error) => return Err(error.context(format!("cannot use the evidence in {}", file.display()))),
        }
    }
    let collected = collections.iter().flat_map(|it| &it.projects).map(|project| project.routes.len());
    let total = rows.len() + collected.sum::<usize>();
    ensure!(total > 0, "the evidence holds no route's row");
    for mut collection in latest_collections(collections) {
        let placed = |Unread { path, why }| Unread { path: format!("{}: {path}", collection.machine), why };
        skipped.extend(std::mem::take(&mut collection.unread).into_iter().map(placed));
        rows.extend(rows_of(collection));
    }
    name_machines(&mut rows);
    let mut projects = BTreeMap::<_, Vec<Row>>::new();
    for row in rows {
        let key = (row.route.machine.clone(), row.route.project.clone(), row.home.clone(), row.route.assumed);
        projects.entry(key).or_default().push(row);
    }
    let parts = projects
        .into_par_iter()
        .map(|((machine, project, ..), rows)| part(Place { machine, project }, latest(rows), gates, now));
    let mut fleet = Fleet { skipped, ..Fleet::of(parts.collect(), gates, now) };
    fleet.summary.superseded = total - fleet.routes.len();
    Ok(fleet)
}

/// A project that a later collection no longer lists is gone.
fn latest_collections(mut all: Vec<Collection>) -> Vec<Collection> {
    let key = |it: &Collection| (it.machine.clone(), it.machine_id.clone(), it.source.clone());
    all.sort_by_cached_key(|it| (key(it), std::cmp::Reverse(it.time)));
    all.dedup_by_key(|it| key(it));
    all
}

fn rows_of(Collection { time, machine, machine_id, home, projects, .. }: Collection) -> Vec<Row> {
    let mut rows = Vec::new();
    for mut project in projects {
        for route in project.routes {
            let overview = project.overviews.iter().position(|overview| overview.host == route.host);
            rows.push(Row {
                time,
                expires: project.expires,
                machine_id: machine_id.clone(),
                home: home.clone(),
                remote: project.remote.clone(),
                policies: project.policies.clone(),
                overview: overview.map(|at| Box::new(project.overviews.remove(at))),
                route: MemberRoute { machine: machine.clone(), project: project.project.clone(), ..route },
            });
        }
    }
    rows
}

/// Machines that share a name get the start of their ids behind it.
fn name_machines(rows: &mut [Row]) {
    let pairs: BTreeSet<_> =
        rows.iter().filter_map(|it| Some((&it.route.machine, it.machine_id.as_ref()?))).collect();
    let names: Vec<&String> = pairs.into_iter().map(|(name, _)| name).collect();
    let shared: BTreeSet<String> =
        names.windows(2).filter(|it| it[0] == it[1]).map(|it| it[0].clone()).collect();
    for Row { route, machine_id, .. } in rows.iter_mut().filter(|row| shared.contains(&row.route.machine)) {
        route.machine.extend(machine_id.as_ref().map(|id| format!(" ({id:.6})")));
    }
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
        let ends = |ending| entry.path().extension().is_some_and(|extension| extension == ending);
        if ends("jsonl") || (ends("json") && entry.file_type().is_file() && is_collection(entry.path())) {
            files.push(entry.into_path());
        }
    }
    ensure!(!files.is_empty(), "{} holds no .jsonl file", path.display());
    Ok(files)
}

/// One that was cut off within its first bytes counts too.
fn is_collection(file: &Path) -> bool {
    let mut start = Vec::new();
    let read =
        std::fs::File::open(file).and_then(|it| it.take(COLLECTION.len() as u64).read_to_end(&mut start));
    read.is_ok() && COLLECTION.as_bytes().starts_with(&start)
}

fn records(file: &Path) -> Result<Vec<Record>> {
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
        let record = if line.starts_with(COLLECTION) {
            stored::parse(line, collection::SCHEMA, |it: &Collection| &it.schema)
                .map(Box::new)
                .map(Record::Collection)
        } else {
            stored::parse(line, evidence::SCHEMA, |row: &Line| &row.schema)
                .map(|it| Record::Row(Box::new(it.into())))
        };
        match record {
            Err(_) if is_mutant(line) => None,
            record => Some(record.with_context(|| format!("line {}", index + 1))),
        }
    });
    // Collected in order first, so that the line named is the first bad one.
    parsed.collect::<Vec<_>>().into_iter().collect()
}

/// A route that a later run no longer lists is gone. Of two rows with one time, the worse counts.
fn latest(mut rows: Vec<Row>) -> Vec<Row> {
    let mut times = BTreeMap::<String, Timestamp>::new();
    for row in &rows {
        match times.get_mut(&row.route.host) {
            Some(time) => *time = row.time.max(*time),
            None => drop(times.insert(row.route.host.clone(), row.time)),
        }
    }
    rows.retain(|row| times.get(&row.route.host) == Some(&row.time));
    rows.sort_by(|Row { route: a, .. }, Row { route: b, .. }| {
        (&a.host, &a.tool, a.status, a.level).cmp(&(&b.host, &b.tool, b.status, b.level))
    });
    rows.dedup_by(|a, b| (&a.route.host, &a.route.tool) == (&b.route.host, &b.route.tool));
    rows
}

fn part(place: Place, mut rows: Vec<Row>, gates: &[Gate], now: Timestamp) -> Part {
    let newest = rows.iter().max_by_key(|row| row.time);
    let (time, remote, policies) =
        newest.map_or((now, None, Vec::new()), |row| (row.time, row.remote.clone(), row.policies.clone()));
    let mut overviews: Vec<Overview> =
        rows.iter_mut().filter_map(|row| Some(*row.overview.take()?)).collect();
    let today = now.strftime("%F").to_string();
    let routes: Vec<MemberRoute> = rows.into_iter().map(|row| row.aged_to(now, &today)).collect();
    for Overview { host, harms, .. } in &mut overviews {
        if routes.iter().any(|route| route.stale && route.host == *host) {
            *harms = Share { stopped: 0, unknown: harms.unknown.saturating_add(harms.stopped), ..*harms };
        }
    }
    let folder = place.project.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
    let member = Member::of(place, time, &routes);
    let faults = overviews.iter().flat_map(|it| &it.causes).filter(|cause| cause.severity == Severity::Fault);
    let faults = faults.map(|it| (&it.code, &it.file, it.line, &it.message)).collect::<BTreeSet<_>>().len();
    let gated = routes.iter().filter(|route| route.offered && route.waiver.is_none());
    let counts =
        Counts { faults, routes: gated.map(|it| (it.status, it.is_thin())).collect(), ..Counts::default() };
    let member = Member {
        repository: remote.unwrap_or(folder),
        policies,
        faults: (overviews.len() == member.hosts.len()).then_some(faults),
        overviews,
        gate: GateResult::of_counts(gates, counts),
        ..member
    };
    Part { member, routes, findings: Vec::new() }
}

impl Row {
    fn aged_to(self, now: Timestamp, today: &str) -> MemberRoute {
        let mut route = self.route;
        route.waiver.take_if(|waiver| waiver.expires.as_str() < today);
        if self.expires <= now {
            route.expire();
        }
        route
    }
}

impl From<Line> for Row {
    fn from(line: Line) -> Self {
        let route = MemberRoute {
            machine: line.machine,
            project: line.project,
            host: line.host,
            tool: line.tool,
            kind: line.kind,
            server: line.server,
            placeholder: line.placeholder,
            offered: line.offered,
            status: line.status,
            level: line.level,
            assumed: line.assumed,
            stale: false,
            required: line.required,
            missing: line.missing,
            controls: line.controls,
            owner: line.owner,
            waiver: line.waiver,
            calls: line.calls,
        };
        let Line { time, machine_id, home, remote, policies, overview, validity, .. } = line;
        Self { time, expires: validity.expires, machine_id, home, remote, policies, overview, route }
    }
}
