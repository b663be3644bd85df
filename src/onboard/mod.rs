//! Which runtimes a project hosts, and what protection each gets.

mod duties;
mod neutral;
mod starter;

use std::path::PathBuf;

pub use duties::Duty;
use serde::Serialize;

use crate::audit::{Audit, Detector};
use crate::model::{Phase, Status, spelled};
use crate::report::{HostRow, Report, StandingRow, Truth};
use crate::text::words;

spelled! {
    /// The most that stands between a runtime and its effects today.
    Protection { Veto = "veto", Observation = "observation", NeutralLayers = "neutral-layers" }
}

#[derive(Serialize)]
pub struct Onboarding {
    pub schema: &'static str,
    pub project: String,
    pub runtimes: Vec<RuntimeRow>,
    pub neutral_layers: neutral::Layers,
    /// The policy in use, if there is one.
    pub policy: Option<String>,
    /// What `--write` would create.
    pub starter_policy: String,
    /// The file that `--write` created.
    pub written: Option<String>,
}

#[derive(Serialize)]
pub struct RuntimeRow {
    pub id: String,
    pub name: String,
    pub version: Option<String>,
    /// census has an adapter for it.
    pub audited: bool,
    pub markers: Vec<String>,
    pub protection: Protection,
    pub detail: String,
    /// Empty where census cannot audit it.
    pub obligations: Vec<Duty>,
    /// What happens to a call when its guard fails.
    pub on_failure: Option<String>,
    /// The policy's [accept] lists it. Absent where the policy has none.
    pub accepted: Option<bool>,
}

impl Onboarding {
    pub fn of(audit: &Audit, report: &Report) -> Self {
        let launch = audit.request.launch;
        let detector = Detector::new(launch.machine, launch.project);
        let short = |paths: Vec<PathBuf>| {
            paths.iter().map(|path| report.short_path(&path.to_string_lossy())).collect()
        };
        let accepted = |id: &String| report.policy.accept.as_ref().map(|accept| accept.hosts.contains(id));
        let audited = audit.hosts.iter().zip(&report.hosts).map(|(audited, host)| {
            let (protection, detail) = protection(report, host);
            let markers = short(detector.signs_of(audited.host).collect());
            RuntimeRow {
                id: host.id.clone(),
                name: host.name.clone(),
                version: host.version.clone(),
                audited: true,
                markers,
                protection,
                detail,
                obligations: duties::of(report, audited),
                on_failure: Some(duties::on_failure(&audited.survey.table.capabilities.failures)),
                accepted: accepted(&host.id),
            }
        });
        let others = detector.other_runtimes().into_iter().map(|(runtime, markers)| {
            let own = match &runtime.hooks {
                _ if runtime.advice_only => None,
                Some(place) => Some(format!("census cannot audit it, so hooks in {place} are not assessed.")),
                None => Some("census cannot audit it, and it is not known to have hooks.".to_owned()),
            };
            RuntimeRow {
                id: runtime.id.clone(),
                name: runtime.name.clone(),
                version: None,
                audited: false,
                markers: short(markers),
                protection: Protection::NeutralLayers,
                detail: own.into_iter().chain(runtime.note.clone()).collect::<Vec<_>>().join(" "),
                obligations: Vec::new(),
                on_failure: None,
                accepted: accepted(&runtime.id).filter(|_| !runtime.advice_only),
            }
        });
        Self {
            schema: "census.onboard/1",
            project: report.project.clone(),
            runtimes: audited.chain(others).collect(),
            neutral_layers: neutral::Layers::of(launch.machine, launch.project),
            policy: report.policy.file.clone(),
            starter_policy: starter::policy(audit),
            written: None,
        }
    }
}

fn protection(report: &Report, host: &HostRow) -> (Protection, String) {
    let routes: Vec<_> = report.routes_of(&host.id).filter(|route| route.offered).collect();
    let hooks = || report.hooks.iter().filter(|hook| hook.host == host.id);
    let runs =
        |hook: &&crate::report::HookRow| hook.live.value != Truth::No && hook.installed.value != Truth::No;
    let can_refuse = |id: &str| hooks().any(|hook| hook.id == id && hook.guard != Truth::No);
    let is_vetoed = routes.iter().any(|route| {
        route.rules.iter().any(|rule| !rule.removes)
            || route
                .hooks
                .iter()
                .any(|watch| watch.standing != StandingRow::RuledOut && can_refuse(&watch.id))
    });
    let count = |status| routes.iter().filter(|route| route.status == status).count();
    let (covered, unverified, uncovered) =
        (count(Status::Covered), count(Status::Unverified), count(Status::Uncovered));
    let dead = hooks()
        .filter(|hook| hook.phase == Phase::PreAction && (!runs(hook) || hook.matched.value == Truth::No))
        .count();
    let unused = match dead {
        0 => "It can veto a call, and nothing here uses that.".to_owned(),
        _ => format!("It can veto a call, and {} cannot fire.", words::count(dead, "pre-action hook")),
    };
    if is_vetoed {
        (
            Protection::Veto,
            format!("Routes: {covered} COVERED, {unverified} UNVERIFIED, {uncovered} UNCOVERED."),
        )
    } else if hooks()
        .filter(runs)
        .any(|hook| hook.phase == Phase::EndOfTurn || hook.matched.value != Truth::No)
    {
        (Protection::Observation, unused)
    } else {
        (Protection::NeutralLayers, unused)
    }
}
