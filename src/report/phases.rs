//! What a report says of the controls after an action and at the end of a turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::audit::HostAudit;
use crate::model::{Basis, Level, Phase, Status};

/// One required control on one host. It detects, and counts towards no route.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PhaseRow {
    pub host: String,
    pub phase: Phase,
    pub control: String,
    pub status: Status,
    pub level: Level,
    pub basis: Option<Basis>,
    pub reason: String,
}

impl PhaseRow {
    pub fn has_gap(&self) -> bool {
        matches!(self.status, Status::Uncovered | Status::Unverified)
    }
}

pub(super) fn of(host: &HostAudit) -> impl Iterator<Item = PhaseRow> {
    host.phases.iter().map(|verdict| PhaseRow {
        host: host.host.id().to_owned(),
        phase: verdict.phase,
        control: verdict.control.clone(),
        status: verdict.status,
        level: verdict.level,
        basis: verdict.basis,
        reason: verdict.reason.clone(),
    })
}
