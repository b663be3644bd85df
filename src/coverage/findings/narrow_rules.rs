//! Deny rules that stop a near relative of an open canary.

use super::Finding;
use crate::coverage::{Case, Census};
use crate::model::{Action, Cause, Code, Route, Ruling};

pub(super) fn of(case: Case, census: &Census) -> Vec<Finding> {
    let mut causes: Vec<Cause> = Vec::new();
    for (route, tallies) in case.survey.routes.iter().zip(&census.tallies) {
        let open = tallies.iter().filter(|tally| route.offered && !route.placeholder && tally.is_open());
        for canary in open.filter_map(|tally| tally.check.canary.as_ref()).filter(|canary| canary.core) {
            let cause = near_miss(case, route, &canary.deny);
            causes.extend(cause.filter(|new| causes.iter().all(|known| known.at != new.at)));
        }
    }
    causes.into_iter().map(Finding::from).collect()
}

fn near_miss(case: Case, route: &Route, canary: &Action) -> Option<Cause> {
    let (field, text) =
        ["command", "file_path"].into_iter().find_map(|it| Some((it, canary.get(it)?.as_str()?)))?;
    let relatives: Vec<String> = match field {
        // A redirect is a gap of its own, and no wildcard closes it.
        "command" if text.contains(['>', '|']) => Vec::new(),
        "command" => text.match_indices(' ').map(|(at, _)| text[..at].to_owned()).collect(),
        _ if text.ends_with(".env") => vec![format!("{text}.local"), text.replace(".env", "sub/.env")],
        _ => Vec::new(),
    };
    let denial =
        |action: &Action| match case.survey.setup.rules.judge(route, &route.call(action, case.places)?) {
            Ruling::Denies(hit) => Some(hit),
            _ => None,
        };
    // A canary that a rule does stop is open for another reason, such as a hook that rewrites it.
    if denial(canary).is_some() {
        return None;
    }
    relatives.iter().find_map(|relative| {
        let mut action = canary.clone();
        action.insert(field.to_owned(), relative.as_str().into());
        let hit = denial(&action)?;
        let (why, fix) = match field {
            "command" => ("With no wildcard, this rule", "End the rule in ` *`."),
            _ => ("This rule", "Add a rule for the file itself."),
        };
        let [relative, text] = [relative.as_str(), text].map(|it| it.trim_start_matches("{project}/"));
        let sentence = format!("{why} stops `{relative}` and lets `{text}` through.");
        Some(Cause::new(Code::RULE_TOO_NARROW, sentence).fix(fix).at(hit.at?))
    })
}
