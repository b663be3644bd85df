//! What a probe observed of one route.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Boundaries, Boundary};
use crate::model::{CallTrial, GuardTrial, HostTrial, Level, Route};
use crate::text::redact;

pub const SCHEMA: &str = "census.evidence/1";

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Observed {
    pub guard: Vec<GuardTrial>,
    pub calls: Vec<CallTrial>,
    pub depth: Vec<crate::model::DepthTrial>,
    pub host: Vec<HostTrial>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub destinations: Vec<crate::model::DestinationTrial>,
    /// Of the whole host, after an action and at the end of a turn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<crate::model::PhaseTrial>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<crate::model::Sample>,
    /// The level at which the probe got through all that it had planned.
    pub reached: Option<Level>,
    /// The real host offered this tool to the model.
    pub offered: bool,
    /// Each probed hook's program by the hook's id, to know it again when its registration changes.
    pub programs: BTreeMap<String, String>,
}

/// The part of a probe's row that later runs build on.
#[derive(Debug, Clone)]
pub struct Observation {
    pub host: String,
    pub tool: String,
    pub at: Option<jiff::Timestamp>,
    pub observed: Observed,
    pub validity: Boundary,
}

impl Observation {
    /// An empty observation of a route. Take it before the probe runs, so that a file that is
    /// edited meanwhile makes it stale.
    pub fn begin(boundaries: &Boundaries, route: &Route, level: Level) -> Self {
        let programs = boundaries.watchers(route).map(|(_, hook)| (hook.id.clone(), program_key(hook)));
        Self {
            host: boundaries.survey.table.id.clone(),
            tool: route.tool.clone(),
            at: Some(boundaries.terms.now),
            observed: Observed { programs: programs.collect(), ..Observed::default() },
            validity: boundaries.of(route, level),
        }
    }
}

pub(super) fn program_key(hook: &crate::model::SurveyedHook) -> String {
    redact::text(hook.program().unwrap_or(hook.hook.handler.type_name()))
}
