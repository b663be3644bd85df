//! The result of a run, as `--format json` prints it. Every other format is drawn from this, once
//! it has been redacted as a whole.

pub mod baseline;
mod build;
mod depth;
mod destinations;
mod drift;
pub mod evidence;
mod excerpt;
mod gate;
pub mod live;
pub mod matrix;
mod next_step;
pub mod overview;
mod phases;
mod policy_row;
pub mod probed;
mod rows;
pub mod tried;

use std::collections::BTreeMap;

pub use depth::{EverydayRow, HarmRow};
pub use destinations::DestinationRow;
pub use drift::{Change, ChangeKind, Drift};
pub use excerpt::Excerpt;
pub use gate::{Counts, GateResult};
use jiff::Timestamp;
pub use next_step::{Invocation, Probing};
pub use phases::PhaseRow;
pub use policy_row::*;
pub use rows::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::machine::InputState;
use crate::model::{Level, Provenance, Severity, Status};
use crate::text::redact::Secrets;

pub const SCHEMA: &str = "census.report/1";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "census.report/1")]
pub struct Report {
    #[schemars(extend("const" = SCHEMA))]
    pub schema: String,
    pub census_version: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// The audited machine's host name, or failing that the folder that `--root` names.
    pub machine: String,
    /// The start folder, symlinks resolved.
    pub project: String,
    /// The checkout that the project lies in, or the project itself.
    pub repository: String,
    /// Where that checkout was cloned from, as `host/path`.
    #[serde(default)]
    pub remote: Option<String>,
    pub home: String,
    pub project_only: bool,
    /// The highest level that the command asked for, or that saved evidence gives a control.
    pub level: Level,
    pub policy: PolicyRow,
    /// Absent without `--policy`.
    pub replaced_policy: Option<ReplacedPolicy>,
    /// Absent without `--baseline`.
    pub drift: Option<Drift>,
    pub summary: Summary,
    /// Absent when no gate was asked for.
    pub gate: Option<GateResult>,
    pub hosts: Vec<HostRow>,
    /// What the real hosts did, in `census check` and `census probe --level host`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub host_probes: Vec<live::HostProbe>,
    /// The names of runtimes that seem to be in use, and that census cannot audit.
    pub unaudited: Vec<String>,
    /// What the agent can still do, for each host and harm.
    #[serde(default)]
    pub harms: Vec<HarmRow>,
    #[serde(default)]
    pub everyday: Vec<EverydayRow>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub destinations: Vec<DestinationRow>,
    pub routes: Vec<RouteRow>,
    /// The controls that the policy requires after an action and at the end of a turn.
    #[serde(default)]
    pub phases: Vec<PhaseRow>,
    pub hooks: Vec<HookRow>,
    pub findings: Vec<FindingRow>,
    /// What `census probe` saw in this run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe: Option<probed::ProbeRow>,
    /// Each file that was read or skipped.
    pub inputs: Vec<InputRow>,
    /// The one thing to do next.
    pub next: String,
    #[serde(skip)]
    pub secrets: Secrets,
}

/// Counts of the routes that this installation is known to offer, and of findings.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub routes: BTreeMap<Status, usize>,
    /// Routes that are in the host's table and are not known to be offered here.
    pub not_offered: usize,
    pub findings: BTreeMap<Severity, usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HostRow {
    pub id: String,
    pub name: String,
    /// Absent when the host is not installed, or its version could not be read.
    pub version: Option<String>,
    /// The project has its files or its sessions, the user has given it hooks of its own, or `--host` names it.
    #[serde(default)]
    pub in_use: bool,
    pub provenance: Provenance,
    pub measured: Vec<String>,
    /// What census could not read and took for granted.
    pub assumptions: Vec<String>,
    pub notes: Vec<String>,
    pub os_sandbox: Option<SandboxRow>,
    /// The deny and ask rules in its files, whether or not a canary meets them.
    #[serde(default)]
    pub rules: Vec<WrittenRuleRow>,
    pub sessions: u64,
    /// Transcript lines that were cut off or corrupt.
    pub skipped_lines: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SandboxRow {
    pub file: String,
    pub limits: String,
    pub off_when: String,
    /// It is on in this launch and closed, so what it stops earns credit.
    #[serde(default)]
    pub counted: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct InputRow {
    pub file: String,
    pub state: InputState,
    pub why: Option<String>,
}

impl Summary {
    pub fn of(routes: &[RouteRow], findings: &[FindingRow]) -> Self {
        let mut summary = Self::default();
        for route in routes {
            *if route.offered {
                summary.routes.entry(route.status).or_default()
            } else {
                &mut summary.not_offered
            } += 1;
        }
        for finding in findings {
            *summary.findings.entry(finding.severity).or_default() += 1;
        }
        summary
    }
}

impl Report {
    /// To be called again after anything is added.
    pub fn redacted(mut self) -> Self {
        let secrets = std::mem::take(&mut self.secrets);
        let report = secrets.result(self);
        Self { secrets, ..report }
    }

    /// Adds what changed since a baseline, which then decides the gate and the next step too.
    pub fn set_drift(&mut self, drift: Drift) {
        let has_fault = self.findings.iter().any(FindingRow::fails);
        if let Some(first) = drift.failing().next().filter(|_| !has_fault) {
            let place = first.file.as_ref().map(|file| format!(" in {}", self.place(file, first.line)));
            let fix = first.fix.as_deref().unwrap_or_default();
            self.next = format!("Look at {}{}. {fix}", first.kind, place.unwrap_or_default());
        }
        self.drift = Some(drift);
        self.gate = self.gate.take().and_then(|gate| GateResult::of(self, &gate.fail_on));
    }

    /// The project folder's name.
    pub fn name(&self) -> &str {
        self.project.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// The hosts that a reader is told of in full: those in use, or else the first.
    pub fn focus(&self) -> Vec<&HostRow> {
        let in_use: Vec<&HostRow> = self.hosts.iter().filter(|host| host.in_use).collect();
        if in_use.is_empty() { self.hosts.iter().take(1).collect() } else { in_use }
    }

    pub fn is_in_focus(&self, host: &str) -> bool {
        self.focus().iter().any(|row| row.id == host)
    }

    /// The findings about the policy and about the hosts in focus.
    pub fn findings_in_focus(&self) -> impl Iterator<Item = &FindingRow> {
        self.findings
            .iter()
            .filter(|it| it.hosts.is_empty() || it.hosts.iter().any(|host| self.is_in_focus(host)))
    }

    pub fn routes_of<'a>(&'a self, host: &'a str) -> impl Iterator<Item = &'a RouteRow> {
        self.routes.iter().filter(move |route| route.host == host)
    }

    pub fn host_name<'a>(&'a self, id: &'a str) -> &'a str {
        self.hosts.iter().find(|host| host.id == id).map_or(id, |host| &host.name)
    }

    /// A path as a person in the project would write it.
    pub fn short_path(&self, path: &str) -> String {
        let below = |folder: &str| path.strip_prefix(folder)?.strip_prefix('/');
        below(&self.project)
            .map(str::to_owned)
            .or_else(|| below(&self.home).map(|rest| format!("~/{rest}")))
            .unwrap_or_else(|| path.to_owned())
    }

    /// `file:line`, shortened.
    pub fn place(&self, file: &str, line: Option<usize>) -> String {
        self.short_path(file) + &line.map(|line| format!(":{line}")).unwrap_or_default()
    }
}
