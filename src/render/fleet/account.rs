//! A fleet, in the words that the formats share.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::fleet::{Cause, Fleet, Gap, Group, Spot, Spread};
use crate::model::{Severity, Status};
use crate::report::Layer;
use crate::report::overview::Share;
use crate::text::words;

#[derive(Serialize)]
pub struct Account {
    pub title: String,
    pub verdict: String,
    pub share: ShareLine,
    pub causes: Vec<CauseLine>,
    pub sections: Vec<Section>,
    pub gaps: Vec<GapLine>,
    pub remarks: Vec<String>,
}

#[derive(Serialize)]
pub struct ShareLine {
    /// "41% (was 38%)". Empty where no harm was tried.
    pub text: String,
    pub stopped: usize,
    pub unknown: usize,
}

#[derive(Serialize)]
pub struct CauseLine {
    pub number: usize,
    pub code: String,
    pub severity: &'static str,
    /// "5 machines have `disableAllHooks`: hooks are switched off."
    pub headline: String,
    /// " Up from 2 machines."
    pub trend: String,
    pub fix: String,
    pub places: Vec<PlaceLine>,
}

/// One file, with everywhere that has it.
#[derive(Serialize)]
pub struct PlaceLine {
    pub name: String,
    pub message: Option<String>,
    /// The machines that have the repository, or the machine's repositories.
    pub across: Vec<String>,
}

#[derive(Serialize)]
pub struct Section {
    pub heading: &'static str,
    pub noun: &'static str,
    /// What each row's `members` are. Empty where they would be the same in every row.
    pub counted: &'static str,
    pub rows: Vec<GroupLine>,
}

#[derive(Serialize)]
pub struct GroupLine {
    pub name: String,
    pub members: Vec<String>,
    pub share: ShareLine,
    pub causes: Vec<CauseName>,
    pub failed: bool,
}

#[derive(Serialize)]
pub struct CauseName {
    pub number: usize,
    pub name: String,
    pub severity: &'static str,
}

#[derive(Serialize)]
pub struct GapLine {
    pub status: Status,
    pub marks: String,
    pub host: String,
    pub tool: String,
    pub missing: String,
    pub owner: Option<String>,
    pub places: Vec<String>,
}

impl Account {
    pub fn of(fleet: &Fleet) -> Self {
        let is_spread = fleet.machines.len() > 1;
        let section = |heading, noun, counted, groups: &[Group]| Section {
            heading,
            noun,
            counted: if is_spread { counted } else { "" },
            rows: groups.iter().map(|it| group(fleet, it, noun == "machine")).collect(),
        };
        let sections = [
            section("Repositories, worst first", "repository", "machines", &fleet.repositories),
            section(
                "Machines, worst first",
                "machine",
                "repositories",
                if is_spread { &fleet.machines } else { &[] },
            ),
            section("Host versions", "host", "machines", &fleet.versions),
        ];
        Self {
            title: title(fleet),
            verdict: verdict(fleet),
            share: share(fleet.summary.harms, fleet.trend.as_ref().map(|trend| trend.harms)),
            causes: fleet.causes.iter().zip(1..).map(|(it, number)| cause(it, number, is_spread)).collect(),
            sections: sections.into_iter().filter(|section| !section.rows.is_empty()).collect(),
            gaps: fleet.gaps.iter().map(|it| gap(it, is_spread)).collect(),
            remarks: remarks(fleet),
        }
    }
}

fn repositories(count: usize) -> String {
    format!("{count} {}", if count == 1 { "repository" } else { "repositories" })
}

fn title(fleet: &Fleet) -> String {
    match &fleet.folder {
        Some(folder) => format!("census of {} under {folder}", words::count(fleet.projects.len(), "project")),
        None => {
            let machines = words::count(fleet.machines.len(), "machine");
            format!("census of {} on {machines}", repositories(fleet.repositories.len()))
        }
    }
}

fn verdict(fleet: &Fleet) -> String {
    let harms = fleet.summary.harms;
    let Some(stopped) = harms.percent(harms.stopped) else {
        return if fleet.has_host() {
            routes(fleet).join(" ")
        } else {
            "No agent host was found in any project.".to_owned()
        };
    };
    let earlier = fleet
        .trend
        .as_ref()
        .and_then(|it| Some((it.harms.percent(it.harms.stopped)?, it.time.strftime("%F"))));
    let trend = earlier.map(|(then, day)| match stopped.cmp(&then) {
        std::cmp::Ordering::Less => format!(", down from {then}% on {day}"),
        std::cmp::Ordering::Equal => format!(", as on {day}"),
        std::cmp::Ordering::Greater => format!(", up from {then}% on {day}"),
    });
    let unknown = harms.percent(harms.unknown).filter(|unknown| *unknown > 0);
    let doubt = unknown
        .map(|unknown| format!(" Another {unknown}% is not known until `census check` has tried the hooks."));
    format!(
        "{stopped}% of harmful calls are shown to be stopped{}.{}",
        trend.unwrap_or_default(),
        doubt.unwrap_or_default()
    )
}

fn routes(fleet: &Fleet) -> Vec<String> {
    let counts = |lead: &str, counts: &BTreeMap<Status, usize>| {
        let judged = counts.iter().filter(|(status, _)| **status != Status::Exempt);
        let judged: Vec<String> = judged.map(|(status, count)| format!("{count} {status}")).collect();
        (!judged.is_empty()).then(|| format!("{lead}: {}.", judged.join(", ")))
    };
    let summary = &fleet.summary;
    [counts("Routes", &summary.routes), counts("Assumed, from repositories alone", &summary.assumed)]
        .into_iter()
        .flatten()
        .collect()
}

fn share(now: Share, before: Option<Share>) -> ShareLine {
    let (stopped, unknown) = (now.percent(now.stopped), now.percent(now.unknown).unwrap_or(0));
    let doubt = (unknown > 0).then(|| format!(", {unknown}% not known"));
    let was = before.and_then(|it| it.percent(it.stopped)).filter(|was| Some(*was) != stopped);
    let rest = doubt.unwrap_or_default() + &was.map(|was| format!(" (was {was}%)")).unwrap_or_default();
    ShareLine {
        text: stopped.map(|it| format!("{it}%{rest}")).unwrap_or_default(),
        stopped: stopped.unwrap_or(0),
        unknown,
    }
}

fn severity(cause: &Cause) -> &'static str {
    cause.severity.map_or("gap", Severity::as_str)
}

fn cause(cause: &Cause, number: usize, is_spread: bool) -> CauseLine {
    // A file that is committed is mended once for each repository, and any other once for each machine.
    let has_file = cause.places.iter().any(|spot| spot.file.is_some());
    let by_repository = match has_file {
        _ if !is_spread => true,
        true => cause.places.iter().all(Spot::is_shared),
        false => cause.spread.repositories < cause.spread.machines,
    };
    let number_of = |spread: Spread| if by_repository { spread.repositories } else { spread.machines };
    let counted = |count| if by_repository { repositories(count) } else { words::count(count, "machine") };
    let count = number_of(cause.spread);
    let on = (by_repository && is_spread)
        .then(|| format!(" on {}", words::count(cause.spread.machines, "machine")));
    let has = cause.subject.as_ref().map(|it| format!(" {} `{it}`", if count == 1 { "has" } else { "have" }));
    let trend = cause.before.map(|before| match number_of(before) {
        0 => " New.".to_owned(),
        then if then < count => format!(" Up from {}.", counted(then)),
        then if then > count => format!(" Down from {}.", counted(then)),
        _ => String::new(),
    });
    let mut places = BTreeMap::<String, (Option<&String>, BTreeSet<&String>)>::new();
    for spot in &cause.places {
        let is_repositorys = !is_spread || spot.is_shared() || (by_repository && !has_file);
        let (holder, across) = if is_repositorys {
            (&spot.repository, &spot.machine)
        } else {
            (&spot.machine, &spot.repository)
        };
        let file = spot
            .file
            .as_ref()
            .map(|file| file.clone() + &spot.line.map(|it| format!(":{it}")).unwrap_or_default());
        let name = match file {
            Some(file) if !is_spread && file.starts_with(['~', '/']) => file,
            Some(file) => format!("{holder} ({file})"),
            None => holder.clone(),
        };
        places
            .entry(name)
            .or_insert((spot.message.as_ref(), BTreeSet::new()))
            .1
            .extend(is_spread.then_some(across));
    }
    let place = |(name, (message, across)): (String, (Option<&String>, BTreeSet<&String>))| PlaceLine {
        name,
        message: message.cloned(),
        across: across.into_iter().cloned().collect(),
    };
    CauseLine {
        number,
        code: cause.code.clone(),
        severity: severity(cause),
        headline: format!(
            "{}{}{}: {}.",
            counted(count),
            on.unwrap_or_default(),
            has.unwrap_or_default(),
            cause.title
        ),
        trend: trend.unwrap_or_default(),
        fix: cause.fix.clone(),
        places: places.into_iter().map(place).collect(),
    }
}

fn group(fleet: &Fleet, group: &Group, is_machine: bool) -> GroupLine {
    let name = |at: &usize| {
        let cause = &fleet.causes[*at];
        CauseName {
            number: at + 1,
            name: cause.subject.as_ref().unwrap_or(&cause.code).clone(),
            severity: severity(cause),
        }
    };
    GroupLine {
        name: group.name.clone(),
        members: if is_machine { &group.repositories } else { &group.machines }.iter().cloned().collect(),
        share: share(group.harms, group.before),
        causes: group.causes.iter().map(name).collect(),
        failed: group.failed,
    }
}

fn gap(gap: &Gap, is_spread: bool) -> GapLine {
    let marks = [(gap.waived, " waived"), (gap.assumed, " assumed"), (gap.stale, " stale")];
    let place = |it: &crate::fleet::Place| {
        if is_spread { format!("{}: {}", it.machine, it.project) } else { it.project.clone() }
    };
    GapLine {
        status: gap.status,
        marks: marks.into_iter().filter_map(|(has, mark)| has.then_some(mark)).collect(),
        host: gap.host.clone(),
        tool: gap.tool.clone(),
        missing: gap.missing.join(", "),
        owner: gap.owner.clone(),
        places: gap.projects.iter().map(place).collect(),
    }
}

fn remarks(fleet: &Fleet) -> Vec<String> {
    let mut lines: Vec<String> =
        fleet.unread.iter().map(|it| format!("Not audited: {}: {}", it.path, it.why)).collect();
    lines.extend(
        fleet.skipped.iter().map(|it| format!("Skipped {}: {}.", it.path, it.why.trim_end_matches('.'))),
    );
    if let Some(trend) = &fleet.trend {
        let gone = words::list(
            trend.resolved.iter().map(|it| format!("`{}`", it.subject.as_ref().unwrap_or(&it.code))),
        );
        lines.extend((!gone.is_empty()).then(|| format!("Gone since the baseline: {gone}.")));
        let silent = words::some(&trend.silent, 10);
        lines.extend(
            (!silent.is_empty()).then(|| format!("In the baseline, and not heard from now: {silent}.")),
        );
    }
    lines.extend(policies(fleet));
    lines.extend(routes(fleet).into_iter().filter(|_| fleet.summary.harms.tried > 0));
    let count = |test: fn(&crate::fleet::Member) -> bool| fleet.projects.iter().filter(|it| test(it)).count();
    let counted = [
        (count(|it| it.hosts.is_empty()), "project", "no agent host was found"),
        (
            count(|it| it.faults.is_none()),
            "project",
            "saved by an earlier census, with no causes and no harms",
        ),
        (fleet.summary.stale, "row", "past the expiry, so nothing there counts as met"),
        (fleet.summary.superseded, "row", "replaced by a later run"),
    ];
    let counted = counted.into_iter().filter(|(count, ..)| *count > 0);
    lines.extend(counted.map(|(count, noun, what)| format!("{}: {what}.", words::count(count, noun))));
    lines
}

/// Which versions of the organisation's policy are about, where any is.
fn policies(fleet: &Fleet) -> Option<String> {
    let mut machines = BTreeMap::<_, BTreeSet<&String>>::new();
    for member in &fleet.projects {
        let theirs = member.policies.iter().find(|policy| policy.layer == Layer::Organisation);
        machines.entry(theirs.map(|policy| &policy.digest)).or_default().insert(&member.place.machine);
    }
    let part = |(digest, machines): (&Option<&String>, &BTreeSet<&String>)| match digest {
        Some(digest) => format!("version {digest} on {}", words::count(machines.len(), "machine")),
        None => format!("none on {}", words::some(machines, 5)),
    };
    let parts: Vec<String> = machines.iter().rev().map(part).collect();
    machines.keys().any(Option::is_some).then(|| format!("The organisation's policy: {}.", parts.join("; ")))
}
