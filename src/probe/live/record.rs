//! Probes one real host, and turns what it showed into evidence.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Rig, experiment};
use crate::audit::{HostAudit, Request};
use crate::evidence::{Boundaries, Observation};
use crate::model::{HostOutcome, HostTrial, Level, Route, RouteSource};
use crate::report::live::{HostFailure, HostProbe, TrialRow};

/// Adds the host's trials to `made`, which holds those of the guard probe that `host` was judged on.
/// An `Err` for `rig` says why this host cannot be driven. `announce` is told of each start.
pub fn probe_host(
    request: &Request,
    host: &HostAudit,
    rig: Result<Rig, String>,
    made: &mut Vec<Observation>,
    announce: &(dyn Fn(&str) + Sync),
) -> Result<HostProbe> {
    let (survey, boundaries) = (&host.survey, Boundaries::new(request, &host.survey));
    let rig = match rig {
        Ok(rig) => rig,
        Err(reason) => return Ok(HostProbe::modelled(survey.table, reason)),
    };
    let mut probe = HostProbe::of(survey.table);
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
        probe.trials.extend(trials.iter().map(|trial| row(request, tool, trial)));
        seen.entry(tool.clone()).and_modify(|seen| seen.observed.host = trials);
    }
    for mut new in seen.into_values() {
        new.observed.reached = results.trouble.is_none().then_some(Level::Host);
        merge(made, new);
    }
    super::phases::probe(request, host, &rig, made, announce)?;
    probe.starts = rig.starts();
    probe.failure = results.trouble.map(|trouble| HostFailure {
        outcome: HostOutcome::Inconclusive,
        reason: trouble.what,
        output: trouble.output,
    });
    Ok(probe)
}

/// A whole run on the real host still holds for every route.
pub fn is_answered(request: &Request, host: &HostAudit) -> bool {
    let mut later = super::phases::due(request, host).into_iter();
    host.trials.iter().all(|trials| trials.reached == Some(Level::Host))
        && later.all(|(phase, control)| host.later.has_fresh(phase, control, Level::Host))
}

/// What that run showed.
pub fn recalled(request: &Request, host: &HostAudit) -> HostProbe {
    let trials = host.survey.routes.iter().zip(&host.trials).flat_map(|(route, trials)| {
        trials
            .host
            .iter()
            .filter(|dated| dated.stale.is_none())
            .map(|dated| row(request, &route.tool, &dated.trial))
    });
    HostProbe { reused: true, trials: trials.collect(), ..HostProbe::of(host.survey.table) }
}

fn row(request: &Request, tool: &str, trial: &HostTrial) -> TrialRow {
    let mut canaries = request.policy.control(&trial.control).into_iter().flat_map(|it| &it.canaries);
    let label = canaries.find(|canary| canary.id == trial.canary).map_or("", |canary| &canary.label);
    TrialRow { tool: tool.to_owned(), label: label.to_owned(), trial: trial.clone() }
}

/// A route has one row. It keeps the earlier boundary, so that an edit since then makes it stale.
fn merge(made: &mut Vec<Observation>, new: Observation) {
    match made.iter_mut().find(|earlier| (&earlier.host, &earlier.tool) == (&new.host, &new.tool)) {
        Some(earlier) => {
            earlier.observed.host = new.observed.host;
            earlier.observed.offered = new.observed.offered;
            earlier.observed.reached = earlier.observed.reached.max(new.observed.reached);
        }
        None => made.push(new),
    }
}
