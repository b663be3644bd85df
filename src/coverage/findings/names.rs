//! Reads the tool names that a matcher's author meant.

use super::Canonical;
use crate::model::{HostSurvey, Route};
use crate::text::words;

/// The alternatives of a matcher that are plain names. A name with arguments, as in a permission
/// rule's `Bash(rm *)`, counts as that name.
pub(super) fn plain_names(matcher: &str) -> Vec<&str> {
    if matcher.contains("(?!") {
        return Vec::new();
    }
    let inner = matcher.trim_start_matches("(?i)").trim_start_matches('^').trim_end_matches('$');
    let ungrouped =
        inner.strip_prefix("(?:").or_else(|| inner.strip_prefix('(')).and_then(|rest| rest.strip_suffix(')'));
    let mut depth = 0;
    let alternatives =
        ungrouped.filter(|rest| !rest.contains(['(', ')'])).unwrap_or(inner).split(move |letter| {
            depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
            depth == 0 && matches!(letter, '|' | ',' | ' ')
        });
    let is_name = |name: &&str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    alternatives
        .map(|part| without_arguments(part.trim_start_matches('^').trim_end_matches('$')))
        .filter(is_name)
        .collect()
}

/// `Web(Fetch|Search)` and `Edit(File)?` are regexes, and stay whole.
fn without_arguments(part: &str) -> &str {
    match part.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
        Some((name, arguments)) if !arguments.contains('|') && !name.ends_with('_') => name,
        _ => part,
    }
}

/// How a name relates to the tool that it seems to mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    /// It is the name that hooks see.
    Same,
    Case,
    Legacy,
    /// The model's name for the tool, where hooks see another.
    Offered,
    Foreign,
    Slip,
}

pub(super) enum Meant {
    Tool(usize, Likeness),
    /// A tool that this host lacks, or no longer has.
    Absent,
    Nothing,
}

/// The names that hooks on a channel see a route by.
pub(super) fn seen_as<'a>(route: &'a Route, channel: &'a str) -> impl Iterator<Item = &'a str> {
    let sightings = route.sightings.iter().filter(move |seen| seen.channel == channel && seen.open.is_none());
    sightings.flat_map(|seen| &seen.names).map(String::as_str)
}

pub(super) fn meant(name: &str, channel: &str, survey: &HostSurvey, canonical: Canonical) -> Meant {
    let find = |likeness, fits: &dyn Fn(&Route) -> bool| {
        let visible =
            survey.routes.iter().enumerate().filter(|(_, route)| seen_as(route, channel).next().is_some());
        let found = visible.filter(|(_, route)| fits(route)).min_by_key(|(_, route)| !route.offered);
        found.map(|(index, _)| Meant::Tool(index, likeness))
    };
    let legacy = || {
        let today = survey.table.legacy_names.get(name)?;
        find(Likeness::Legacy, &|route| route.names().any(|known| known == today)).or(Some(Meant::Absent))
    };
    let foreign = || {
        let canonical = canonical(name)?;
        find(Likeness::Foreign, &|route| route.canonical == canonical).or(Some(Meant::Absent))
    };
    find(Likeness::Same, &|route| seen_as(route, channel).any(|seen| seen == name))
        .or_else(|| {
            find(Likeness::Case, &|route| seen_as(route, channel).any(|seen| seen.eq_ignore_ascii_case(name)))
        })
        .or_else(legacy)
        .or_else(|| find(Likeness::Offered, &|route| route.tool == name))
        .or_else(foreign)
        .or_else(|| find(Likeness::Slip, &|route| words::nearest(name, seen_as(route, channel)).is_some()))
        .unwrap_or(Meant::Nothing)
}

#[cfg(test)]
mod tests {
    use super::plain_names;

    #[test]
    fn only_whole_alternatives_are_names() {
        assert_eq!(plain_names("^(bash|Edit)$"), ["bash", "Edit"]);
        assert_eq!(plain_names("Bash(rm *), Write"), ["Bash", "Write"]);
        assert_eq!(plain_names("mcp__fs__(read|write)|Web(Fetch|Search)|.*edit.*|^Read$"), ["Read"]);
        assert!(plain_names("^(?!Read|Glob).*").is_empty());
    }
}
