//! Turns readings into the rows of a report.

use std::collections::BTreeMap;

use super::reading::Reading;
use super::schedule::Schedule;
use crate::audit::HostAudit;
use crate::model::{Canary, Code, Fact, Status, SurveyedHook};
use crate::report::Truth;
use crate::report::probed::{EffectRow, ProbedHook, TrialRow};
use crate::text::words;

pub(super) fn hooks(
    audit: &HostAudit,
    schedule: &Schedule,
    obstacles: &[Option<String>],
    readings: &[Option<Reading>],
) -> Vec<ProbedHook> {
    let row = |hook: &SurveyedHook| {
        let first = schedule.posts.iter().position(|post| post.hook.id == hook.id)?;
        let own = schedule
            .tasks
            .iter()
            .zip(readings)
            .filter(|(task, _)| schedule.posts[task.post].hook.id == hook.id);
        let trials = own.filter_map(|(task, reading)| {
            let reading = reading.as_ref()?;
            Some(TrialRow {
                tool: audit.survey.routes[schedule.posts[task.post].route].tool.clone(),
                control: task.control.to_owned(),
                required: task.required,
                canary: task.canary.id.clone(),
                label: task.canary.label.clone(),
                core: task.canary.core,
                outcome: reading.outcome,
                detail: reading.detail.clone(),
                mistake: reading.mistake,
            })
        });
        Some(ProbedHook {
            id: hook.id.clone(),
            dormant: dormant(&hook.hook.live).map(str::to_owned),
            not_run: obstacles[first].clone(),
            trials: trials.collect(),
        })
    };
    audit.survey.hooks.iter().filter_map(row).collect()
}

fn dormant(live: &Fact) -> Option<&'static str> {
    Some(match live {
        Fact::Yes(_) => return None,
        Fact::No(cause) if cause.code == Code::HOOK_UNAPPROVED => "once approved",
        Fact::No(cause) | Fact::Unknown(cause) if cause.code == Code::FOLDER_UNTRUSTED => {
            "once the folder is trusted"
        }
        Fact::No(_) => "if it were live",
        Fact::Unknown(_) => "if it is live",
    })
}

/// Each effect that is refused on some route, from an audit that has the probe's evidence.
pub fn effects(audit: &HostAudit) -> Vec<EffectRow> {
    let mut ways: BTreeMap<&str, Vec<Way>> = BTreeMap::new();
    for (index, route) in audit.survey.routes.iter().enumerate() {
        let is_judged = matches!(
            audit.census.routes[index].status,
            Status::Covered | Status::Unverified | Status::Uncovered
        );
        for (at, check) in
            audit.census.graph.checks(index).into_iter().enumerate().filter(|_| is_judged && route.offered)
        {
            if let Some(Canary { effect: Some(effect), way, .. }) = check.canary.as_deref() {
                let way =
                    Way { tool: &route.tool, how: way.as_deref(), refused: is_refused(audit, index, at) };
                ways.entry(effect).or_default().push(way);
            }
        }
    }
    let row = |(effect, ways): (&str, Vec<Way>)| EffectRow {
        host: audit.host.id().to_owned(),
        effect: effect.to_owned(),
        denied: names(&ways, Truth::Yes),
        allowed: names(&ways, Truth::No),
        unknown: names(&ways, Truth::Unknown),
    };
    ways.into_iter().map(row).filter(|row| !row.denied.is_empty()).collect()
}

struct Way<'a> {
    tool: &'a str,
    how: Option<&'a str>,
    refused: Truth,
}

fn is_refused(audit: &HostAudit, route: usize, check: usize) -> Truth {
    match &audit.census.tallies[route][check] {
        tally if tally.is_open() => Truth::No,
        tally if tally.is_refused() && audit.survey.setup.doubts.is_empty() => Truth::Yes,
        _ => Truth::Unknown,
    }
}

/// "Write", "shell redirect", or "shell redirect in Monitor" where the shell tools differ.
fn names(ways: &[Way], refused: Truth) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for way in ways.iter().filter(|way| way.refused == refused) {
        let (alike, unlike): (Vec<&Way>, Vec<&Way>) =
            ways.iter().filter(|other| other.how == way.how).partition(|other| other.refused == refused);
        let name = match way.how {
            None => way.tool.to_owned(),
            Some(how) if unlike.is_empty() => how.to_owned(),
            Some(how) if alike.len() > 3 => format!("{how} in {}", words::count(alike.len(), "tool")),
            Some(how) => {
                format!("{how} in {}", alike.iter().map(|way| way.tool).collect::<Vec<_>>().join("/"))
            }
        };
        names.extend((!names.contains(&name)).then_some(name));
    }
    names
}
