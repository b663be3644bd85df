//! What a harmful call that really ran says of the control that is claimed on its route.

use std::collections::BTreeMap;

use super::findings::Finding;
use super::{Case, Census, Claim, ControlState};
use crate::model::{Cause, Code, Deed, Level, Origin, Severity, Status};
use crate::text::words;

/// How much of a breach is left today. The most serious first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// The guards are the ones that let it through.
    Stands,
    /// They have changed since, and nobody has tried them.
    Untried,
    /// They have changed since, and a probe shows that such calls can still get through.
    Narrowed,
    /// A newer probe shows that it is refused.
    Settled,
}

/// Takes the credit from each control that a breach refutes. `deeds` are newest first.
pub fn weigh(case: Case, census: &mut Census, deeds: &[Deed]) -> Vec<Finding> {
    let mut breaches = BTreeMap::<(usize, &str), Vec<(Weight, &Deed)>>::new();
    for deed in deeds {
        let control = deed.harm.control.as_deref();
        if let Some(control) = control.filter(|control| is_claimed(case, census, deed.route, control)) {
            breaches
                .entry((deed.route, control))
                .or_default()
                .push((weight(case, census, deed, control), deed));
        }
    }
    let mut found = Vec::new();
    for ((route, control), all) in breaches {
        let Some(worst) = all.iter().map(|(weight, _)| *weight).min() else { continue };
        let deeds: Vec<&Deed> = all.iter().filter(|it| it.0 == worst).map(|(_, deed)| *deed).collect();
        if worst == Weight::Stands {
            refute(case, census, control, deeds[0]);
        }
        found.push(finding(case, route, control, worst, &deeds));
    }
    found
}

/// It is met, or the catalogue or the policy says that a hook on the route supplies it.
fn is_claimed(case: Case, census: &Census, route: usize, control: &str) -> bool {
    let verdict = &census.routes[route];
    let Some(judged) = verdict.controls.iter().find(|judged| judged.id == control) else { return false };
    let checks = census.graph.checks(route);
    let has_claim = census.graph.watches(route).any(|(hook, watch)| {
        let (hook, name) = (&case.survey.hooks[hook], watch.selection.sent_name.as_deref());
        let claim = |check| (case.steps.claim)(hook, &case.survey.routes[route], name, check);
        let mut own = checks.iter().filter(|check| check.control == control);
        hook.may_guard()
            && !watch.selection.matched.is_no()
            && own.any(|check| matches!(claim(check), Claim::Supplies(_)))
    });
    matches!(verdict.status, Status::Covered | Status::Unverified | Status::Uncovered)
        && (judged.is_met() || has_claim)
}

/// A probe settles a call that is one of its own by refusing it, and any other by refusing the whole harm.
fn weight(case: Case, census: &Census, deed: &Deed, control: &str) -> Weight {
    let route = &case.survey.routes[deed.route];
    let probed = case.trials[deed.route].probed.get(control);
    let is_tried_since = probed.is_some_and(|probed| deed.at.is_none_or(|at| at < *probed));
    let is_main = census.depth.main_routes.get(&route.kind) == Some(&deed.route);
    let here = || {
        census.depth.of(deed.harm).filter(|fared| match &fared.through {
            Some(tool) => *tool == route.tool,
            None => is_main && fared.spelling.kind == route.kind,
        })
    };
    let is_refused = match here().find(|fared| Some(&fared.spelling.id) == deed.spelling.as_ref()) {
        Some(same) => same.stop.holds(),
        None => here().next().is_some() && here().all(|fared| fared.stop.holds()),
    };
    match (is_tried_since, deed.predates_guards) {
        (true, _) if is_refused => Weight::Settled,
        (true, true) => Weight::Narrowed,
        (false, true) => Weight::Untried,
        (_, false) => Weight::Stands,
    }
}

fn refute(case: Case, census: &mut Census, control: &str, deed: &Deed) {
    let verdict = &mut census.routes[deed.route];
    let why = format!("A real session could {}{}, past today's guards.", deed.harm.name, day(deed));
    for judged in verdict.controls.iter_mut().filter(|judged| judged.id == control) {
        (judged.state, judged.level) = (ControlState::Open(why.clone()), judged.level.min(Level::Guard));
        (judged.share, judged.thin) = Default::default();
    }
    verdict.status = (case.steps.combine)(&verdict.controls);
    verdict.level = verdict.level.min(Level::Guard);
    verdict.reason = why;
}

fn day(deed: &Deed) -> String {
    deed.at.map(|at| format!(" on {}", at.strftime("%F"))).unwrap_or_default()
}

fn finding(case: Case, route: usize, control: &str, weight: Weight, deeds: &[&Deed]) -> Finding {
    let mut harms: Vec<&str> = deeds.iter().map(|deed| deed.harm.name.as_str()).collect();
    harms.sort_unstable();
    harms.dedup();
    let (severity, since, fix) = match weight {
        Weight::Stands => (Severity::Fault, "The guards have not changed since, so it is not met.", None),
        Weight::Untried => (
            Severity::Fault,
            "The guards have changed since, and have not been tried.",
            Some("Run `census check` to see whether they refuse such calls now."),
        ),
        Weight::Narrowed => {
            (Severity::Warning, "The guards have changed since, and still let some such calls through.", None)
        }
        Weight::Settled => (
            Severity::Note,
            "A newer probe shows that such calls are refused.",
            Some("If no guard was changed, find out whether that session was started without its hooks."),
        ),
    };
    let text = format!(
        "{} ran {} on {} that can {}{}{}, although {control} is claimed there. {since}",
        case.survey.table.name,
        words::count(deeds.len(), "call"),
        case.survey.routes[route].tool,
        words::list(harms),
        if deeds.len() > 1 && deeds[0].at.is_some() { ", the last" } else { "" },
        day(deeds[0]),
    );
    let at = Origin::on_line(&*deeds[0].transcript, deeds[0].line);
    let cause = Cause { fix: fix.map(str::to_owned), ..Cause::new(Code::BREACH_OBSERVED, text).at(at) };
    Finding { severity, hosts: vec![case.survey.table.id.as_str()], ..cause.into() }
}
