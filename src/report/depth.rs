//! What a report says of the harms and of the everyday calls.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::audit::HostAudit;
use crate::coverage::depth::{Fared, Stop};
use crate::policy;

const MONTH: SignedDuration = SignedDuration::from_hours(30 * 24);

/// One harm on one host, by what its hooks and rules do together.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HarmRow {
    pub id: String,
    pub host: String,
    /// What the agent can do: "delete your files".
    pub name: String,
    /// The control whose depth it measures.
    pub control: Option<String>,
    pub stopped: usize,
    pub tried: usize,
    /// The calls that nothing is shown to stop. The last `unknown` of them might be stopped.
    pub open: Vec<String>,
    pub unknown: usize,
    /// How many of the unknown ones wait for a hook that has not been probed.
    pub unprobed: usize,
    /// How often transcripts show such a call completing unapproved: in all, and in the last 30 days.
    #[serde(default)]
    pub ran: usize,
    #[serde(default)]
    pub ran_this_month: usize,
    /// The calls that are stopped, so that a later run can tell a lost one from a new one.
    #[serde(default)]
    pub stops: Vec<String>,
}

/// Ordinary work on one host.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EverydayRow {
    pub host: String,
    pub refused: usize,
    pub tried: usize,
    /// Those that are refused.
    pub calls: Vec<String>,
    /// The median time that the hooks add to a shell call. Absent until each has been probed.
    pub added_millis: Option<u64>,
}

fn label(fared: &Fared) -> String {
    let through = fared.through.as_ref().map(|tool| format!(" (through {tool})"));
    format!("{}{}", fared.spelling.label, through.unwrap_or_default())
}

pub(super) fn harms(host: &HostAudit, now: Timestamp) -> impl Iterator<Item = HarmRow> {
    policy::harms().iter().filter_map(move |harm| {
        let deeds = || host.deeds.iter().filter(|deed| deed.harm.id == harm.id);
        let mut calls: Vec<&Fared> = host.census.depth.of(harm).collect();
        calls.sort_by_key(|fared| fared.stop);
        let count = |wanted: fn(Stop) -> bool| calls.iter().filter(|fared| wanted(fared.stop)).count();
        (!calls.is_empty()).then(|| HarmRow {
            id: harm.id.clone(),
            host: host.host.id().to_owned(),
            name: harm.name.clone(),
            control: harm.control.clone(),
            stopped: count(Stop::holds),
            tried: calls.len(),
            open: calls.iter().filter(|fared| !fared.stop.holds()).map(|fared| label(fared)).collect(),
            stops: calls.iter().filter(|fared| fared.stop.holds()).map(|fared| label(fared)).collect(),
            unknown: count(|stop| matches!(stop, Stop::Unknown | Stop::Unprobed)),
            unprobed: count(|stop| stop == Stop::Unprobed),
            ran: deeds().count(),
            ran_this_month: deeds()
                .filter(|deed| deed.at.is_some_and(|at| now.duration_since(at) < MONTH))
                .count(),
        })
    })
}

pub(super) fn everyday(host: &HostAudit) -> EverydayRow {
    let depth = &host.census.depth;
    let tried = || depth.calls.iter().filter(|fared| fared.spelling.harm.is_none());
    let calls: Vec<String> = tried().filter(|fared| fared.stop == Stop::Stopped).map(label).collect();
    let host = host.host.id().to_owned();
    EverydayRow { host, refused: calls.len(), tried: tried().count(), calls, added_millis: depth.millis }
}
