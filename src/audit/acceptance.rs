//! The runtimes in use that the policy's `[accept]` does not take.

use super::{Detector, HostAudit, Request};
use crate::coverage::findings::Finding;
use crate::hosts;
use crate::model::{Cause, Code, HostOutcome, Level};

/// Runtimes that `--host` leaves out of the audit are looked for too.
pub(super) fn findings(request: &Request, audited: &[HostAudit]) -> Vec<Finding> {
    let Some(entry) = &request.policy.file().accept else { return Vec::new() };
    let (accept, launch) = (entry.get_ref(), request.launch);
    let (detector, needed) =
        (Detector::new(launch.machine, launch.project), accept.level.unwrap_or(Level::Static));
    let is_accepted = |id: &str| accept.hosts.iter().any(|it| it == id);
    let left_out = |name: &str, id: &str| {
        Cause::new(
            Code::RUNTIME_UNACCEPTED,
            format!("{name} is in use here, and `hosts` does not list `{id}`."),
        )
    };
    let repository = launch.machine.repository(launch.project);
    let of_hosts = hosts::ALL.iter().filter_map(|host| {
        let audit = audited.iter().find(|audit| audit.host.id() == host.id());
        let is_marked = || detector.signs_of(*host).any(|sign| sign.starts_with(&repository));
        match (audit.map_or_else(is_marked, |audit| audit.in_use), is_accepted(host.id())) {
            (false, _) => None,
            (true, false) => Some(left_out(&host.table().name, host.id())),
            (true, true) => shortfall(audit?, needed),
        }
    });
    let others =
        detector.other_runtimes().into_iter().map(|(runtime, _)| runtime).filter(|it| !it.advice_only);
    let others = others.filter_map(|runtime| match is_accepted(&runtime.id) {
        false => Some(left_out(&runtime.name, &runtime.id)),
        true => (needed > Level::Static).then(|| {
            let text =
                format!("{} needs evidence at level {needed}, and census cannot audit it.", runtime.name);
            Cause::new(Code::RUNTIME_UNACCEPTED, text)
                .fix("Stop using it here, or waive this finding with a reason.")
        }),
    });
    of_hosts
        .chain(others)
        .map(|cause| Cause { at: request.policy.origin_of(entry), ..cause }.into())
        .collect()
}

/// Evidence goes stale with the host's version, so any that still holds is about the installed one.
fn shortfall(audit: &HostAudit, needed: Level) -> Option<Cause> {
    let mut controls = audit.census.routes.iter().flat_map(|route| &route.controls);
    let mut on_host = audit.trials.iter().flat_map(|trials| &trials.host).map(|dated| &dated.trial);
    let why = if needed == Level::Static {
        return None;
    } else if on_host.any(|trial| trial.got_through && trial.outcome != HostOutcome::Allowed) {
        "the real host let a refused canary through"
    } else if controls.any(|it| it.is_met() && (needed..=Level::Host).contains(&it.level)) {
        return None;
    } else {
        "no control has been shown to hold at that level on the installed version"
    };
    let text = format!("{} needs evidence at level {needed}, and {why}.", audit.survey.table.name);
    let fix =
        format!("Give it a guard, then run `census probe --level {needed} --host {}`.", audit.host.id());
    Some(Cause::new(Code::RUNTIME_UNACCEPTED, text).fix(fix))
}
