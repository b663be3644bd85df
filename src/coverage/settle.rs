//! What the real host settles about a hook that files and a guard probe left in doubt.

use super::{Answer, Case, Check, Standing, Watch};
use crate::model::{Basis, Fact, HostOutcome, Phase, Scope, SurveyedHook};

/// A canary that the real host stopped, where only one hook could have stopped it, shows that the
/// hook refuses that canary, and that the host loads it and calls it on this route.
/// `is_ruled` says whether a deny rule may answer the check with this index.
pub(super) fn by_host_trials(
    case: Case,
    route: usize,
    checks: &[Check],
    is_ruled: impl Fn(usize) -> bool,
    watches: &mut [(&SurveyedHook, Watch)],
) {
    let fresh =
        case.trials[route].host.iter().filter(|dated| dated.stale.is_none()).map(|dated| &dated.trial);
    let fresh = fresh.filter(|trial| !trial.by_sandbox);
    for trial in fresh.filter(|trial| trial.via.is_none() && trial.outcome == HostOutcome::Enforced) {
        let index = checks.iter().position(|check| check.is(&trial.control, &trial.canary));
        let Some(index) = index.filter(|index| !is_ruled(*index)) else { continue };
        // Where census expected the canary to run, it was wrong to take some hook for dead.
        let could_stop = |hook: &SurveyedHook, watch: &Watch| match watch.standing {
            Standing::RuledOut(_) if trial.unexpected => {
                hook.hook.phase == Phase::PreAction && watch.answers[index] == Answer::Refuses(Basis::Probed)
            }
            Standing::RuledOut(_) => false,
            Standing::Sound | Standing::Doubtful(_) => !matches!(watch.answers[index], Answer::Passes { .. }),
        };
        let mut candidates = watches.iter_mut().filter(|(hook, watch)| could_stop(hook, watch));
        let (Some((hook, watch)), None) = (candidates.next(), candidates.next()) else { continue };
        watch.answers[index] = Answer::Refuses(Basis::Probed);
        watch.selection.matched = settled(&watch.selection.matched);
        // Settings from a server or an MDM can replace managed files, and do not reach the sandbox.
        if hook.hook.scope != Scope::Managed {
            watch.live = if trial.unexpected { obeyed() } else { settled(&watch.live) };
        }
        if watch.standing != Standing::Sound {
            let mut shown = (*hook).clone();
            shown.hook.live = watch.live.clone();
            // A claim does not gain by the trial of another canary.
            let is_claim =
                |answer: &Answer| matches!(answer, Answer::Refuses(basis) if *basis != Basis::Probed);
            let probed = !watch.answers.iter().any(is_claim);
            watch.standing = (case.steps.standing)(&shown, &watch.selection.matched, probed);
        }
    }
}

fn settled(fact: &Fact) -> Fact {
    if fact.awaits_host() { obeyed() } else { fact.clone() }
}

fn obeyed() -> Fact {
    Fact::yes("The real host called it, and obeyed it.")
}
