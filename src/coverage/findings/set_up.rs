//! Findings about the set-up as a whole.

use std::collections::BTreeSet;
use std::path::Path;

use super::Finding;
use crate::coverage::{Census, ControlVerdict};
use crate::model::{Cause, Code, HostSurvey, Origin, Provenance, Reach, Status};
use crate::policy::Policy;
use crate::text::words;

pub(super) fn unmeasured_version(survey: &HostSurvey) -> Option<Finding> {
    let table = survey.table;
    let version = survey.version.as_ref().filter(|_| table.provenance == Provenance::Measured)?;
    let text = format!(
        "{} {} is installed, and census was measured on {}.",
        table.name,
        version.number,
        words::list(&table.measured)
    );
    (!table.was_measured_on(&version.number)).then(|| Cause::new(Code::VERSION_UNMEASURED, text).into())
}

/// Entries that match no hook or route of any host in this run.
pub fn unused_policy(policy: &Policy, hosts: &[(&HostSurvey, &Census)]) -> Vec<Finding> {
    let unused = |at: Option<Origin>, text: String| Cause { at, ..Cause::new(Code::POLICY_UNUSED, text) };
    let file = policy.file();
    let is_audited = |only: &Option<String>| {
        only.as_ref().is_none_or(|id| hosts.iter().any(|(survey, _)| survey.table.id == *id))
    };
    let declared: BTreeSet<usize> = hosts
        .iter()
        .flat_map(|(survey, _)| &survey.hooks)
        .flat_map(|hook| hook.declared_by.iter().copied())
        .collect();
    let guards = (file.guard.iter().enumerate())
        .filter(|(index, entry)| entry.get_ref().run.is_none() && !declared.contains(index))
        .map(|(_, entry)| {
            unused(policy.origin_of(entry), format!("No hook is the guard `{}`.", entry.get_ref().name))
        });
    let routes = (file.route.iter())
        .filter(|entry| is_audited(&entry.get_ref().host))
        .filter(|entry| {
            let is_used = |survey: &HostSurvey| {
                survey.routes.iter().any(|route| match entry.get_ref() {
                    entry if entry.require.is_empty() => entry.selects(&survey.table.id, route),
                    entry => entry.bears_on(&survey.table.id, route),
                })
            };
            !hosts.iter().any(|(survey, _)| is_used(survey))
        })
        .map(|entry| {
            unused(policy.origin_of(entry), format!("No route is named `{}`.", entry.get_ref().tool))
        });
    let canaries = file.canary.iter().filter_map(|spanned| {
        let entry = spanned.get_ref();
        let what = if entry.kind.kind().is_some() { "route" } else { "phase" };
        let needs = |survey: &HostSurvey, census: &Census| {
            let mut routes =
                survey.routes.iter().enumerate().filter(|(_, route)| Some(route.kind) == entry.kind.kind());
            routes.any(|(index, _)| census.graph.obligation(index).required.contains(&entry.control))
        };
        let text =
            format!("No {} {what} requires `{}`, so this canary is never tried.", entry.kind, entry.control);
        let fix = format!(
            "Add \"{}\" to `{}` under [require], beside the controls that it has.",
            entry.control, entry.kind
        );
        let is_later = policy.required_later().any(|it| it == (entry.kind.phase(), &entry.control));
        (!is_later && !hosts.iter().any(|(survey, census)| needs(survey, census)))
            .then(|| unused(policy.origin_of(spanned), text).fix(fix))
    });
    let is_reached = |entry: &crate::policy::DestinationEntry| {
        hosts.iter().flat_map(|(survey, _)| &survey.routes).any(|route| entry.selects(route))
    };
    let destinations = file.destination.iter().filter(|entry| !is_reached(entry.get_ref())).map(|entry| {
        unused(
            policy.origin_of(entry),
            format!("No route is among the `tools` of `{}`.", entry.get_ref().name),
        )
    });
    guards.chain(routes).chain(canaries).chain(destinations).map(Finding::from).collect()
}

/// One note for the whole run. `within_reach` says whether the agent's user can write a file.
pub fn agent_can_edit(
    policy: &Policy,
    hosts: &[(&HostSurvey, &Census)],
    within_reach: &dyn Fn(&Path) -> bool,
) -> Option<Finding> {
    let exposed: Vec<&HostSurvey> = hosts
        .iter()
        .filter(|(survey, census)| !is_locked(survey, census))
        .map(|(survey, _)| *survey)
        .collect();
    let guards = exposed.iter().flat_map(|survey| {
        survey.hooks.iter().filter(|hook| hook.may_guard()).map(move |hook| (*survey, hook))
    });
    let (mut what, mut first) = (BTreeSet::new(), None);
    for (survey, hook) in guards {
        let mut programs = hook.inspection.programs.iter().filter_map(|program| program.path.as_deref());
        let parts = [
            (programs.any(within_reach), "a guard"),
            (within_reach(hook.hook.origin.path()), "a guard's registration"),
        ];
        for (_, part) in parts.into_iter().filter(|(is_exposed, _)| *is_exposed) {
            what.insert(part);
            first.get_or_insert(survey);
        }
    }
    let claims_something = policy.guards().any(|guard| guard.supply().is_some())
        || policy.routes().any(|route| route.status.is_some());
    if policy.path().is_some_and(within_reach) && (claims_something || first.is_some()) {
        what.insert("the policy");
        first = first.or(exposed.first().copied());
    }
    let text = format!("The agent can write {}, and so undo what this report shows.", words::list(what));
    let fix =
        format!("{} Or require `guard-tamper` of shell and file-edit routes.", first?.table.lock_advice);
    Some(Cause::new(Code::AGENT_CAN_EDIT, text).fix(fix).into())
}

/// `guard-tamper` is met on every offered route that can write.
fn is_locked(survey: &HostSurvey, census: &Census) -> bool {
    use crate::model::Kind::{FileEdit, Shell};
    let stops_tampering = |control: &ControlVerdict| control.id == "guard-tamper" && control.is_met();
    (survey.routes.iter().zip(&census.routes).enumerate())
        .filter(|(_, (route, _))| {
            matches!(route.kind, Shell | FileEdit) && route.offered && route.reach == Reach::Hookable
        })
        .all(|(index, (_, verdict))| {
            let is_removed = verdict.status == Status::Exempt && census.graph.removal(index).is_some();
            is_removed || verdict.controls.iter().any(stops_tampering)
        })
}
