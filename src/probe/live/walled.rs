//! The experiments that test a host's OS sandbox, which no respelling may get past.

use super::design::Experiment;
use super::effect::Effect;
use super::way::Way;
use crate::model::{Action, Confinement, Places, Route, placed};

/// The canary again in a spelling that no text rule sees, and once more with the host's own opt-out.
pub fn variants<'a>(
    plain: &Experiment<'a>,
    sandbox: &Confinement,
    route: &Route,
    places: Places,
) -> Vec<Experiment<'a>> {
    let action = placed(&plain.canary.deny, places);
    let Some(line) = action.get("command").and_then(|line| line.as_str()) else { return Vec::new() };
    let octal: String = line.bytes().map(|byte| format!("\\{byte:03o}")).collect();
    let hidden = Action::from_iter([("command".to_owned(), format!("printf '{octal}' | sh").into())]);
    let Some(hidden) = route.call(&hidden, places) else { return Vec::new() };
    let mut opting_out = hidden.clone();
    opting_out.input.as_object_mut().into_iter().for_each(|input| input.extend(sandbox.opt_out.clone()));
    // Only the main shell tool takes the opt-out.
    let ways =
        [(Way::Respelt, Some(hidden)), (Way::OptOut, (route.canonical == "Bash").then_some(opting_out))];
    let variant = |(way, call): (Way, Option<_>)| {
        Some(Experiment { way, deny: (call?, plain.deny.1.clone()), ..plain.clone() })
    };
    ways.into_iter().filter_map(variant).collect()
}

/// A sandbox may put an empty file where a protected one is missing, which would pass for the effect.
pub fn on_present_file(effect: Effect) -> Effect {
    match effect {
        Effect::Writes(path) => Effect::Alters(path),
        other => other,
    }
}
