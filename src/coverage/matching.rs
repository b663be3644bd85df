//! Whether a hook's matcher selects a route.

use super::selector::any;
use super::{Extent, Selector, Steps};
use crate::model::{Cause, Code, Fact, Hook, Pattern, Route, Sighting};

#[derive(Debug, Clone)]
pub struct Selection {
    pub matched: Fact,
    /// The tool name that the hook would be sent. For a placeholder, what it would start with.
    pub sent_name: Option<String>,
}

/// `selector` is the hook's own matcher, compiled.
pub fn select(steps: &Steps, selector: &Selector, hook: &Hook, route: &Route) -> Selection {
    let sightings: Vec<&Sighting> =
        route.sightings.iter().filter(|seen| seen.channel == hook.channel).collect();
    let Some(first) = sightings.first() else {
        let text = format!("`{}` hooks are not told of this tool.", hook.event);
        return Selection { matched: Fact::No(Cause::new(Code::MATCHER_MISSES, text)), sent_name: None };
    };
    let selects = |sighting: &Sighting, name: &str| match &sighting.open {
        None => selector.selects(name),
        Some(punctuation) => match (steps.extent)(selector, name, punctuation) {
            Extent::Every => Ok(true),
            Extent::NotEvery => Ok(false),
            Extent::Undecided(cause) => Err(cause),
        },
    };
    let answers: Vec<_> =
        sightings.iter().map(|seen| any(seen.names.iter().map(|name| selects(seen, name)))).collect();
    let selected = |name: &&String| first.sends_matched_name && selects(first, name) == Ok(true);
    let sent_name = first.names.iter().find(selected).or(first.names.first()).cloned();
    Selection { matched: fact(selector, hook, &sightings, answers), sent_name }
}

/// The route goes by any of its sightings, so the matcher must select them all.
fn fact(
    selector: &Selector,
    hook: &Hook,
    sightings: &[&Sighting],
    answers: Vec<Result<bool, Cause>>,
) -> Fact {
    let facts = sightings.iter().zip(answers).map(|(sighting, answer)| {
        let name = sighting.names.first().map_or("", String::as_str);
        let tool = match sighting.open {
            Some(_) => format!("every tool that starts with `{name}`"),
            None => format!("`{name}`"),
        };
        match (answer, selector, &hook.matcher.pattern) {
            (Err(cause), _, _) => Fact::Unknown(cause),
            (Ok(false), Selector::Never(cause), _) => Fact::No(cause.clone()),
            (Ok(false), _, _) => {
                Fact::No(Cause::new(Code::MATCHER_MISSES, format!("Its matcher does not select {tool}.")))
            }
            (Ok(true), _, Pattern::Code) => {
                Fact::yes("The host calls it for every tool, and its code chooses.")
            }
            (Ok(true), _, _) => Fact::Yes(format!("Its matcher selects {tool}.")),
        }
    });
    facts
        .reduce(Fact::and)
        .unwrap_or_else(|| Fact::No(Cause::new(Code::MATCHER_MISSES, "No hook sees this tool.")))
}
