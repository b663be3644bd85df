//! Controls after an action and at the end of a turn that no longer hold.

use super::{Blame, Pair, change};
use crate::model::Status;
use crate::report::{Change, ChangeKind, PhaseRow};

pub(super) fn changes(pair: &Pair) -> Vec<Change> {
    let lost = |now: &PhaseRow| {
        let PhaseRow { host, phase, control, .. } = now;
        let then = pair
            .then
            .phases
            .iter()
            .find(|it| (&it.host, &it.phase, &it.control) == (host, phase, control))?;
        let message = format!("{control} is no longer met on {}. {}", pair.now.host_name(host), now.reason);
        (then.status == Status::Covered).then(|| Change {
            host: Some(host.clone()),
            controls: vec![control.clone()],
            fix: Some(format!("Restore the {phase} hook.")),
            ..change(ChangeKind::ControlLost, message, Blame::default())
        })
    };
    pair.now.phases.iter().filter(|now| now.has_gap()).filter_map(lost).collect()
}
