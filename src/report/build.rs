//! Flattens an audit and its graphs into a report.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use rayon::prelude::*;

use super::*;
use crate::audit::{Audit, Detector, HostAudit};
use crate::coverage::findings::Finding;
use crate::coverage::{Answer, Check, ControlState, ControlVerdict, Standing, Watch};
use crate::evidence::Boundaries;
use crate::model::{Fact, Origin, Phase, Purpose, RuleHit, SurveyedHook};
use crate::policy::{Gate, WaiverEntry};
use crate::repair::Patient;
use crate::text::words;

impl Report {
    pub fn of(audit: &Audit, gates: &[Gate], invocation: &Invocation) -> Self {
        let request = &audit.request;
        let (machine, project) = (request.launch.machine, request.launch.project);
        let of_host = |host: &HostAudit| {
            let routes: Vec<RouteRow> =
                (0..host.survey.routes.len()).map(|index| route(audit, host, index)).collect();
            let mut matches = HashMap::<&str, Vec<Truth>>::new();
            for watch in routes.iter().flat_map(|route| &route.hooks) {
                matches.entry(&watch.id).or_default().push(watch.matched);
            }
            let boundaries = Boundaries::new(request, &host.survey);
            let row =
                |one: &SurveyedHook| hook(&boundaries, host, one, matches.get(&*one.id).map_or(&[], |it| it));
            let hooks: Vec<HookRow> = host.survey.hooks.iter().map(row).collect();
            (routes, hooks)
        };
        let (routes, hooks): (Vec<_>, Vec<_>) = audit.hosts.par_iter().map(of_host).unzip();
        let routes: Vec<RouteRow> = routes.into_iter().flatten().collect();
        let findings: Vec<FindingRow> = audit.findings.iter().map(|one| finding(audit, one)).collect();
        let others = Detector::new(machine, project).other_runtimes().into_iter();
        let inputs = machine.inputs().into_iter();
        let mut report = Self {
            schema: SCHEMA.to_owned(),
            census_version: env!("CARGO_PKG_VERSION").to_owned(),
            time: request.now,
            machine: machine.name(),
            project: path(project),
            repository: path(&machine.repository(project)),
            remote: machine.remote(project),
            home: path(machine.home()),
            project_only: machine.project_only(),
            level: (routes.iter().flat_map(|route| &route.controls).map(|control| control.level))
                .filter(|level| *level != Level::Destination)
                .fold(Level::Static, Level::max),
            policy: PolicyRow::of(request.policy),
            replaced_policy: None,
            drift: None,
            summary: Summary::of(&routes, &findings),
            gate: None,
            hosts: audit.hosts.iter().map(|one| host(one, machine, invocation)).collect(),
            host_probes: Vec::new(),
            harms: audit.hosts.iter().flat_map(|host| depth::harms(host, request.now)).collect(),
            everyday: audit.hosts.iter().map(depth::everyday).collect(),
            destinations: destinations::rows(audit),
            phases: audit.hosts.iter().flat_map(phases::of).collect(),
            unaudited: others
                .filter(|(other, _)| !other.advice_only)
                .map(|(other, _)| other.name.clone())
                .collect(),
            hooks: hooks.into_iter().flatten().collect(),
            routes,
            findings,
            inputs: inputs
                .map(|input| InputRow { file: path(&input.path), state: input.state, why: input.why })
                .collect(),
            probe: None,
            next: String::new(),
            secrets: audit.secrets(),
        };
        report.gate = GateResult::of(&report, gates);
        report.next = next_step::of(audit, &report, invocation);
        report.redacted()
    }
}

fn path(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn place(origin: Option<&Origin>) -> (Option<String>, Option<usize>) {
    (origin.map(|origin| path(origin.path())), origin.and_then(Origin::line))
}

fn fact(fact: &Fact) -> FactRow {
    FactRow { value: fact.truth(), reason: fact.reason().to_owned() }
}

pub(super) fn waiver(entry: &WaiverEntry) -> WaiverRow {
    WaiverRow { reason: entry.reason.clone(), expires: entry.expires.to_string() }
}

fn host(audit: &HostAudit, machine: &crate::machine::Machine, invocation: &Invocation) -> HostRow {
    let (survey, table) = (&audit.survey, audit.survey.table);
    let own = match (table.provenance, table.measured.last(), &survey.version) {
        (Provenance::Documented, _, _) => {
            Some(format!("{} could not be measured. Its rows rest on its documentation.", table.name))
        }
        (_, Some(measured), None) => {
            Some(format!("No installed version was found, so it is judged as {measured}."))
        }
        _ => None,
    };
    let in_ci = machine.project_only().then(|| {
        "The folder and its hooks get approved, and programs outside the repository are installed.".to_owned()
    });
    let on_windows = (machine.os() == crate::machine::Os::Windows).then(|| {
        let git = if machine.project_only() { " Git for Windows is installed." } else { "" };
        format!("It behaves on Windows as documented, since it was not measured there.{git}")
    });
    HostRow {
        id: table.id.clone(),
        name: table.name.clone(),
        version: survey.version.as_ref().map(|version| version.number.clone()),
        in_use: audit.in_use || invocation.names_hosts,
        provenance: table.provenance,
        measured: table.measured.clone(),
        assumptions: own
            .into_iter()
            .chain(in_ci)
            .chain(on_windows)
            .chain(survey.setup.assumptions.iter().cloned())
            .collect(),
        notes: table.notes.clone(),
        os_sandbox: survey.setup.os_sandbox.as_ref().map(|sandbox| SandboxRow {
            file: path(sandbox.at.path()),
            limits: sandbox.limits.clone(),
            off_when: sandbox.off_when.clone(),
            counted: audit.census.closure.counts(),
        }),
        rules: (survey.setup.rules.written().into_iter())
            .filter_map(|crate::model::WrittenRule { hit, reach, asks }| {
                let (file, line) = place(hit.at.as_ref());
                Some(WrittenRuleRow { rule: hit.text, file: file?, line, reach, asks })
            })
            .collect(),
        sessions: survey.usage.sessions,
        skipped_lines: survey.usage.skipped_lines,
    }
}

fn route(audit: &Audit, host: &HostAudit, index: usize) -> RouteRow {
    let (route, verdict, graph) =
        (&host.survey.routes[index], &host.census.routes[index], &host.census.graph);
    let checks = graph.checks(index);
    let watching = graph.watches(index).filter(|(_, watch)| !watch.selection.matched.is_no());
    let mut hook_names: Vec<String> = Vec::new();
    for seen in &route.sightings {
        let names =
            seen.names.iter().map(|name| format!("{name}{}", if seen.open.is_some() { "*" } else { "" }));
        hook_names.extend(names.filter(|name| !hook_names.contains(name)).collect::<Vec<_>>());
    }
    let (file, line) = place(route.origin.as_ref());
    let has_gap = matches!(verdict.status, Status::Uncovered | Status::Unverified);
    RouteRow {
        host: host.host.id().to_owned(),
        tool: route.tool.clone(),
        canonical: route.canonical.clone(),
        hook_names,
        kind: route.kind,
        surface: route.surface,
        server: route.server.clone(),
        placeholder: route.placeholder,
        offered: route.offered,
        sources: route.sources.clone(),
        file,
        line,
        status: verdict.status,
        level: verdict.level,
        reason: verdict.reason.clone(),
        assumed: audit.request.launch.machine.project_only(),
        required: verdict.controls.iter().map(|control| control.id.clone()).collect(),
        missing: verdict
            .controls
            .iter()
            .filter(|control| !control.is_met())
            .map(|control| control.id.clone())
            .collect(),
        controls: verdict.controls.iter().map(control).collect(),
        hooks: watching.map(|(hook, edge)| watch(&host.survey.hooks[hook], edge, &checks)).collect(),
        rules: rules(host, index, &checks),
        owner: verdict.owner.clone(),
        procedure: verdict.procedure.clone(),
        note: route.note.clone(),
        waiver: audit
            .waivers
            .of_route(host.host.id(), route, verdict)
            .filter(|_| {
                has_gap
                    || verdict.status == Status::TargetSide
                    || verdict.controls.iter().any(|control| control.thin)
            })
            .map(waiver),
        calls: route.calls,
        last_used: route.last_used,
    }
}

fn control(verdict: &ControlVerdict) -> ControlRow {
    let (supplied, reason) = match &verdict.state {
        ControlState::Met => (Truth::Yes, None),
        ControlState::Unknown(doubt) => (Truth::Unknown, Some(doubt.why.clone())),
        ControlState::Open(why) => (Truth::No, Some(why.clone())),
    };
    ControlRow {
        id: verdict.id.clone(),
        met: verdict.is_met(),
        supplied,
        basis: verdict.basis,
        level: verdict.level,
        by: verdict.by.clone(),
        reason,
        refused: verdict.refused.len(),
        canaries: verdict.canaries,
        thin: verdict.thin,
        stopped: verdict.share.stopped,
        spellings: verdict.share.tried,
        denies: verdict.refused.clone(),
        lets_through: verdict.let_through.clone(),
    }
}

fn watch(hook: &SurveyedHook, watch: &Watch, checks: &[&Check]) -> WatchRow {
    let (standing, reason) = match &watch.standing {
        Standing::Sound => (StandingRow::Counts, None),
        Standing::Doubtful(doubt) => (StandingRow::InDoubt, Some(doubt.why.clone())),
        Standing::RuledOut(why) => (StandingRow::RuledOut, Some(why.clone())),
    };
    let core: Vec<_> = checks.iter().zip(&watch.answers).filter(|(check, _)| check.is_core()).collect();
    let supplied = (core.chunk_by(|a, b| a.0.control == b.0.control))
        .filter(|answers| answers.iter().all(|(_, answer)| matches!(answer, Answer::Refuses(_))))
        .map(|answers| answers[0].0.control.clone());
    WatchRow {
        id: hook.id.clone(),
        name: hook.name().to_owned(),
        file: path(hook.anchor().path()),
        line: hook.anchor().line(),
        scope: hook.hook.scope,
        phase: hook.hook.phase,
        installed: hook.inspection.installed.truth(),
        live: watch.live.truth(),
        matched: watch.selection.matched.truth(),
        on_failure: hook.hook.on_failure,
        standing,
        reason,
        supplies: supplied.collect(),
    }
}

fn rules(host: &HostAudit, route: usize, checks: &[&Check]) -> Vec<RuleRow> {
    let row = |hit: &RuleHit, removes| {
        let (file, line) = place(hit.at.as_ref());
        RuleRow { rule: hit.text.clone(), file, line, removes, controls: BTreeSet::new() }
    };
    let graph = &host.census.graph;
    let mut rows: Vec<(&RuleHit, RuleRow)> =
        graph.removal(route).map(|hit| (hit, row(hit, true))).into_iter().collect();
    for (hit, check, _) in graph.rulings(route).filter(|(_, _, answer)| matches!(answer, Answer::Refuses(_)))
    {
        let index = rows.iter().position(|(earlier, _)| *earlier == hit).unwrap_or_else(|| {
            rows.push((hit, row(hit, false)));
            rows.len() - 1
        });
        rows[index].1.controls.insert(checks[check].control.clone());
    }
    rows.into_iter().map(|(_, row)| row).collect()
}

/// `matches` has an entry for each route that its matcher may select.
fn hook(boundaries: &Boundaries, host: &HostAudit, surveyed: &SurveyedHook, matches: &[Truth]) -> HookRow {
    let hook = &surveyed.hook;
    let (guard, basis, claims) = match &surveyed.identity.purpose {
        Purpose::Unknown | Purpose::Opaque { .. } => (Truth::Unknown, None, BTreeSet::new()),
        Purpose::Known { basis, supplies, .. } => {
            let claimed = supplies
                .iter()
                .filter(|supply| supply.doubt.is_none())
                .flat_map(|supply| supply.controls.clone());
            (if supplies.is_empty() { Truth::No } else { Truth::Yes }, Some(*basis), claimed.collect())
        }
    };
    let selected = |value| matches.iter().filter(|matched| **matched == value).count();
    let (value, reason) = match (selected(Truth::Yes), selected(Truth::Unknown)) {
        _ if !matches!(hook.phase, Phase::PreAction | Phase::PostAction) => {
            (Truth::No, "Its event is not about a tool.".to_owned())
        }
        (0, 0) => (Truth::No, "Its matcher selects no route.".to_owned()),
        (0, _) => (Truth::Unknown, "What its matcher selects is not known.".to_owned()),
        (routes, _) => (Truth::Yes, format!("Its matcher selects {}.", words::count(routes, "route"))),
    };
    let mut live = fact(&hook.live);
    if let Some(record) = surveyed.record.as_ref().filter(|record| record.denied + record.failed_open > 0) {
        live.reason +=
            &format!(" In transcripts: {} denied, {} failed open.", record.denied, record.failed_open);
    }
    HookRow {
        id: surveyed.id.clone(),
        host: host.host.id().to_owned(),
        name: surveyed.name().to_owned(),
        file: path(surveyed.anchor().path()),
        line: surveyed.anchor().line(),
        scope: hook.scope,
        plugin: hook.plugin.clone(),
        event: hook.event.clone(),
        phase: hook.phase,
        matcher: hook.matcher.text.clone(),
        handler: hook.handler.type_name().to_owned(),
        command: hook.handler.text(),
        files: match hook.phase {
            Phase::PreAction | Phase::PostAction | Phase::EndOfTurn => boundaries.own_files(surveyed),
            Phase::Other => BTreeMap::new(),
        },
        on_failure: hook.on_failure,
        catalogue: surveyed.identity.evidence.clone(),
        installed: fact(&surveyed.inspection.installed),
        live,
        matched: FactRow { value, reason },
        limits: surveyed.limits().map(|limit| limit.cause().text.clone()).collect(),
        guard,
        basis,
        claims,
        transcript: surveyed.record.as_ref().map(|record| RecordRow {
            ran: record.ran,
            denied: record.denied,
            failed_open: record.failed_open,
            last: record.last,
        }),
    }
}

fn finding(audit: &Audit, finding: &Finding) -> FindingRow {
    let (file, line) = place(finding.at.as_ref());
    FindingRow {
        code: finding.code.id.to_owned(),
        severity: finding.severity,
        title: finding.code.title.to_owned(),
        message: finding.text.clone(),
        fix: finding.fix.clone(),
        fixable: HostAudit::behind(&audit.hosts, finding).is_some_and(|(host, hook)| {
            let patient =
                Patient { launch: audit.request.launch, finding, host: host.host, hook, census: "census" };
            !patient.repairs().is_empty()
        }),
        file,
        line,
        excerpt: finding.at.as_ref().and_then(excerpt::of),
        hosts: finding.hosts.iter().map(|host| (*host).to_owned()).collect(),
        hooks: finding.hooks.clone(),
        waiver: audit.waivers.of_finding(finding).map(waiver),
    }
}
