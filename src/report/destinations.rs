//! What a report says of the policy's destinations.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::audit::Audit;
use crate::model::DestinationOutcome;

/// One destination, for the routes of one host.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DestinationRow {
    pub name: String,
    pub owner: String,
    pub host: String,
    /// Absent while it is only a claim: it has no trial, or that is stale.
    pub outcome: Option<DestinationOutcome>,
    pub reason: String,
    /// Who the destination took the caller for.
    pub identity: Option<String>,
    #[schemars(with = "Option<String>")]
    pub expires: Option<Timestamp>,
}

pub(super) fn rows(audit: &Audit) -> Vec<DestinationRow> {
    let pairs = audit
        .request
        .policy
        .destinations()
        .flat_map(|entry| audit.hosts.iter().map(move |host| (entry, host)));
    let rows = pairs.filter_map(|(entry, host)| {
        let route = host.survey.routes.iter().position(|route| entry.selects(route))?;
        let dated = host.trials[route].destinations.iter().find(|dated| dated.trial.name == entry.name);
        let fresh = dated.filter(|dated| dated.stale.is_none()).map(|dated| &dated.trial);
        Some(DestinationRow {
            name: entry.name.clone(),
            owner: entry.owner.clone(),
            host: host.host.id().to_owned(),
            outcome: fresh.map(audit.request.steps.judge.read_back),
            reason: dated.map_or_else(
                || "it has not been tested".to_owned(),
                |dated| dated.stale.clone().unwrap_or_else(|| dated.trial.account()),
            ),
            identity: fresh.and_then(|trial| trial.identity.clone()),
            expires: fresh.map(|trial| trial.expires),
        })
    });
    rows.collect()
}
