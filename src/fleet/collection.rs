//! What `census collect` writes: one machine's projects, in one line of JSON.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MemberRoute, Place, Unread};
use crate::audit::Audit;
use crate::model::Status;
use crate::report::overview::Overview;
use crate::report::{LayerRow, Report};

pub const SCHEMA: &str = "census.collection/1";

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "census.collection/1")]
pub struct Collection {
    #[schemars(extend("const" = SCHEMA))]
    pub schema: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub census_version: String,
    pub machine: String,
    /// Tells two machines with one name apart.
    pub machine_id: Option<String>,
    /// Stands for the user and the folder that was searched. A later collection of the same replaces this one.
    pub source: String,
    /// The user's home folder. For an anonymous collection, `source`.
    pub home: String,
    pub projects: Vec<Collected>,
    /// Projects and folders that could not be audited.
    pub unread: Vec<Unread>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Collected {
    pub project: String,
    pub remote: Option<String>,
    pub policies: Vec<LayerRow>,
    #[schemars(with = "String")]
    pub expires: Timestamp,
    pub overviews: Vec<Overview>,
    /// Those that are offered and need a control.
    pub routes: Vec<MemberRoute>,
}

impl Collected {
    /// `None` for a project with no host.
    pub fn of(audit: &Audit, report: &Report) -> Option<Self> {
        let nowhere = Place { machine: String::new(), project: String::new() };
        let mut routes = Vec::new();
        for host in &report.hosts {
            let mut judged =
                report.routes_of(&host.id).filter(|it| it.offered && it.status != Status::Exempt);
            // A host with nothing to judge keeps one route, by which a merge knows that it is there.
            let first = judged.next().or_else(|| report.routes_of(&host.id).next());
            routes.extend(first.into_iter().chain(judged).map(|route| MemberRoute::of(&nowhere, route)));
        }
        let lifetime =
            report.time.saturating_add(audit.request.policy.evidence_lifetime()).unwrap_or(report.time);
        let of_trials = audit.hosts.iter().flat_map(|host| &host.trials).filter_map(|trials| trials.expires);
        (!routes.is_empty()).then(|| Self {
            project: report.project.clone(),
            remote: report.remote.clone(),
            policies: report.policy.layers.clone(),
            expires: of_trials.fold(lifetime, Timestamp::min),
            overviews: report.hosts.iter().map(|host| Overview::of(report, host)).collect(),
            routes,
        })
    }
}

impl Collection {
    /// Without the paths, and without any sentence that could quote a path or name a person.
    pub fn anonymous(mut self) -> Self {
        self.home.clone_from(&self.source);
        for (index, unread) in self.unread.iter_mut().enumerate() {
            *unread =
                Unread { path: format!("folder {}", index + 1), why: "it could not be audited".to_owned() };
        }
        for (index, project) in self.projects.iter_mut().enumerate() {
            project.project = format!("project {} of {}", index + 1, self.machine);
            project.policies.iter_mut().for_each(|policy| policy.file = policy.layer.to_string());
            for cause in project.overviews.iter_mut().flat_map(|overview| &mut overview.causes) {
                (cause.message, cause.fix) = (None, None);
                cause.file = cause.file.take().filter(|file| is_hosts_own(file));
                cause.line = cause.line.filter(|_| cause.file.is_some());
            }
            for route in &mut project.routes {
                route.owner = None;
                route.waiver.iter_mut().for_each(|waiver| waiver.reason.clear());
            }
        }
        self
    }
}

/// A file directly in a hidden folder, such as `~/.claude/settings.json`: the host chose that name, not the user.
fn is_hosts_own(file: &str) -> bool {
    let parts: Vec<&str> = file.trim_start_matches("~/").split('/').collect();
    let is_config = [".json", ".toml"].iter().any(|ending| file.ends_with(ending));
    is_config && parts.len() <= 2 && parts[0].starts_with('.')
}
