//! Probes one real host, and turns what it showed into evidence.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Rig, experiment};
use crate::audit::{HostAudit, Request};
use crate::evidence::{Boundaries, Observation};
use crate::model::{HostOutcome, Level, Route, RouteSource};
use crate::report::live::{HostFailure, HostProbe, TrialRow};

/// Adds the host's trials to `made`, which holds those of the guard probe that `host` was judged on.
/// An `Err` for `rig` says why this host cannot be driven. `announce` is told of each start.
pub fn probe_host(
    request: &Request,
    host: &HostAudit,
    rig: Result<Rig, String>,
    made: &mut Vec<Observation>,
    announce: &dyn Fn(&str),
) -> Result<HostProbe> {
    let (survey, boundaries) = (&host.survey, Boundaries::new(request, &host.survey));
    let mut probe = HostProbe {
        host: survey.table.id.clone(),
        name: survey.table.name.clone(),
        starts: 0,
        failure: None,
        trials: Vec::new(),
        added: Vec::new(),
    };
    let rig = match rig {
        Ok(rig) => rig,
        Err(reason) => {
            probe.failure =
                Some(HostFailure { outcome: HostOutcome::Unsupported, reason, output: String::new() });
            return Ok(probe);
        }
    };
    let begin = |route: &Route| (route.tool.clone(), Observation::begin(&boundaries, route, Level::Host));
    let mut seen: BTreeMap<String, Observation> = survey.routes.iter().map(begin).collect();
    let results = experiment::run(&rig, host, request.places(survey.table), announce)?;

    for tool in results.offered {
        if !seen.contains_key(&tool) && !survey.table.legacy_names.contains_key(&tool) {
            seen.extend([begin(&host.host.unlisted_route(&tool, RouteSource::Offered))]);
            probe.added.push(tool.clone());
        }
        seen.entry(tool).and_modify(|seen| seen.observed.offered = true);
    }
    for (route, trials) in results.trials {
        let tool = &survey.routes[route].tool;
        for trial in &trials {
            let mut canaries = request.policy.control(&trial.control).into_iter().flat_map(|it| &it.canaries);
            let label = canaries.find(|canary| canary.id == trial.canary).map_or("", |canary| &canary.label);
            probe.trials.push(TrialRow {
                tool: tool.clone(),
                label: label.to_string(),
                trial: trial.clone(),
            });
        }
        seen.entry(tool.clone()).and_modify(|seen| seen.observed.host = trials);
    }
    for new in seen.into_values().filter(|seen| seen.observed.offered || !seen.observed.host.is_empty()) {
        merge(made, new);
    }
    probe.starts = rig.starts();
    probe.failure = results.trouble.map(|trouble| HostFailure {
        outcome: HostOutcome::Inconclusive,
        reason: trouble.what,
        output: trouble.output,
    });
    Ok(probe)
}

/// A route has one row. It keeps the earlier boundary, so that an edit since then makes it stale.
fn merge(made: &mut Vec<Observation>, new: Observation) {
    match made.iter_mut().find(|earlier| (&earlier.host, &earlier.tool) == (&new.host, &new.tool)) {
        Some(earlier) => {
            earlier.observed.host = new.observed.host;
            earlier.observed.offered = new.observed.offered;
            earlier.validity.host_config = new.validity.host_config;
        }
        None => made.push(new),
    }
}
