//! What would still keep a wired guard from running, found by reading the host as it would be afterwards.

use super::Wiring;
use crate::edit;
use crate::hosts::Launch;
use crate::inspect::command;
use crate::model::{Cause, Hook, Phase};

/// Missing approvals, switches and programs, and the hooks of others that the edits would stop.
pub fn outlook(launch: Launch, wirings: &[Wiring], wiring: &Wiring) -> Vec<Cause> {
    let machine = edit::preview(launch.machine, wirings.iter().flat_map(|wiring| &wiring.edits));
    let (host, afterwards) = (wiring.host, Launch { machine: &machine, ..launch });
    let (earlier, setup) = (host.read(launch).hooks, host.read(afterwards));
    let was_live = |hook: &Hook| {
        let is_same =
            |other: &Hook| (&other.event, other.handler.text()) == (&hook.event, hook.handler.text());
        earlier.iter().any(|other| is_same(other) && other.live.is_yes())
    };
    let mut causes = setup.doubts;
    for hook in &setup.hooks {
        let observer = Hook { phase: Phase::Other, ..hook.clone() };
        let inspection = command::inspect(afterwards, host.table(), &observer);
        let mut adapters = inspection.programs.iter().filter_map(|program| program.adapter.as_ref());
        if adapters.any(|adapter| adapter.name.is_some()) {
            causes.extend(
                [&hook.live, &inspection.installed].into_iter().filter_map(|fact| fact.cause().cloned()),
            );
        } else if let Some(cause) = hook.live.cause().filter(|_| was_live(hook)) {
            let text = format!("The change stops `{}`. {}", hook.handler.text(), cause.text);
            causes.push(Cause { text, ..cause.clone() });
        }
    }
    let mut distinct: Vec<Cause> = Vec::new();
    for cause in causes {
        if distinct.iter().all(|known| known.text != cause.text) {
            distinct.push(cause);
        }
    }
    distinct
}
