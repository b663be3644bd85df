//! For one runtime: which obligations it can take, who owns the rest, and what showed it.

use serde::Serialize;

use crate::model::{Basis, Failures, Level, OnFailure, Status};
use crate::report::{ControlRow, Report, RouteRow};
use crate::text::words;

/// One required control, on the routes where it stands alike.
#[derive(Serialize)]
pub struct Duty {
    pub control: String,
    pub tools: Vec<String>,
    /// The runtime asks a hook before these calls, so a guard in it can take the control.
    pub can_take: bool,
    /// Who has it today. Absent: nobody.
    pub owner: Option<String>,
    /// What shows that. Both are absent where the owner is only named, or there is none.
    pub basis: Option<Basis>,
    pub level: Option<Level>,
}

pub(super) fn of(report: &Report, host: &crate::audit::HostAudit) -> Vec<Duty> {
    let mut duties: Vec<Duty> = Vec::new();
    let rows = report.routes_of(host.host.id()).zip(&host.survey.routes).filter(|(row, _)| row.offered);
    for (row, route) in rows {
        for control in &row.controls {
            let new = duty(row, control, route.reach == crate::model::Reach::Hookable);
            let key = |it: &Duty| (it.control.clone(), it.can_take, it.owner.clone(), it.basis, it.level);
            match duties.iter_mut().find(|known| key(known) == key(&new)) {
                Some(known) => known.tools.extend(new.tools),
                None => duties.push(new),
            }
        }
    }
    duties
}

fn duty(route: &RouteRow, control: &ControlRow, can_take: bool) -> Duty {
    let is_handed_over = matches!(route.status, Status::TargetSide | Status::Residual);
    let named = route.owner.clone().filter(|_| is_handed_over);
    Duty {
        control: control.id.clone(),
        tools: vec![route.tool.clone()],
        can_take,
        owner: if control.met { Some(words::list(&control.by)) } else { named },
        basis: control.basis.filter(|_| control.met),
        level: control.met.then_some(control.level),
    }
}

/// What becomes of a call when its guard fails, in a sentence.
pub(super) fn on_failure(failures: &Failures) -> String {
    let ways = [
        (failures.missing_program, "is missing"),
        (failures.crash, "crashes"),
        (failures.timeout, "times out"),
        (failures.malformed_reply, "garbles its reply"),
    ];
    let results = [
        (OnFailure::Open, "the call goes ahead"),
        (OnFailure::Closed, "the call is blocked"),
        (OnFailure::Hangs, "the session hangs"),
        (OnFailure::Unknown, "the result is not known"),
    ];
    let sentence = |(result, text): (OnFailure, &str)| {
        let alike: Vec<&str> = ways.iter().filter(|(it, _)| *it == result).map(|(_, way)| *way).collect();
        (!alike.is_empty())
            .then(|| format!("If a guard {}, {text}.", words::list(alike).replace(" and ", " or ")))
    };
    results.into_iter().filter_map(sentence).collect::<Vec<_>>().join(" ")
}
