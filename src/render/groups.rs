//! Like routes, grouped, and the words for one control's mark.

use crate::model::{Basis, Level, Status, grouped};
use crate::report::{ControlRow, Report, RouteRow, Truth};
use crate::text::words;

/// Beyond this many names, a group is cut short.
const NAMES_SHOWN: usize = 6;

/// Routes of one host that read the same.
pub struct Group<'a> {
    pub routes: Vec<&'a RouteRow>,
    /// One line for each control, or for a run of like ones, then who owns what is left.
    pub lines: Vec<String>,
}

/// The offered routes that are not exempt, in the order of their kinds.
pub fn of_host<'a>(report: &'a Report, host: &'a str) -> Vec<Group<'a>> {
    let shown = report.routes_of(host).filter(|route| route.offered && route.status != Status::Exempt);
    let groups = grouped(shown.map(|route| ((route.status, lines(route)), route)));
    groups.into_iter().map(|((_, lines), routes)| Group { routes, lines }).collect()
}

impl Group<'_> {
    pub fn first(&self) -> &RouteRow {
        self.routes[0]
    }

    /// The most used tools, and how many more there are.
    pub fn names(&self) -> (Vec<&str>, usize) {
        let mut routes = self.routes.clone();
        routes.sort_by_key(|route| std::cmp::Reverse(route.calls));
        let shown = if routes.len() > NAMES_SHOWN { NAMES_SHOWN - 1 } else { NAMES_SHOWN };
        (
            routes.iter().take(shown).map(|route| route.tool.as_str()).collect(),
            routes.len().saturating_sub(shown),
        )
    }

    pub fn calls(&self) -> u64 {
        self.routes.iter().map(|route| route.calls).sum()
    }

    /// "2 of 3 met", so that a guard with a gap does not look like a dead one.
    pub fn progress(&self) -> Option<String> {
        let route = self.first();
        let met = route.required.len() - route.missing.len();
        (route.has_gap() && met > 0).then(|| format!("{met} of {} met", route.required.len()))
    }
}

pub fn mark(supplied: Truth) -> &'static str {
    match supplied {
        Truth::Yes => "✓",
        Truth::Unknown => "?",
        Truth::No => "✗",
    }
}

/// What a control's mark rests on: "dcg (catalogue)", "guard.sh (probed, 3 of 5)".
pub fn evidence(control: &ControlRow) -> Option<String> {
    let basis = control.basis?;
    let is_counted = matches!(basis, Basis::Probed | Basis::Rule | Basis::Sandbox) && control.canaries > 0;
    let count = is_counted.then(|| format!("{} of {}", control.refused, control.canaries));
    let how = match (control.level, basis) {
        (Level::Host, _) => Some("enforced"),
        (_, Basis::Rule | Basis::Sandbox) => None,
        _ => Some(basis.as_str()),
    };
    let thin = control.thin.then(|| format!("thin: {} of {} spellings", control.stopped, control.spellings));
    let detail: Vec<&str> = how.into_iter().chain(thin.as_deref().or(count.as_deref())).collect();
    Some(if control.by.is_empty() {
        detail.join(", ")
    } else {
        format!("{} ({})", words::list(&control.by), detail.join(", "))
    })
}

pub fn lines(route: &RouteRow) -> Vec<String> {
    let owner = route.owner.as_ref().map(|owner| format!("owner: {owner}"));
    let waiver = route.waiver.as_ref().map(|waiver| format!("waived until {}", waiver.expires));
    if matches!(route.status, Status::Residual | Status::TargetSide) {
        let what = if route.status == Status::Residual {
            "no hook can decide it"
        } else if route.is_untested() {
            "a claim, untested"
        } else {
            "the destination refused its canary"
        };
        return [what.to_owned()].into_iter().chain(owner).collect();
    }
    let like = route.controls.chunk_by(|a, b| a.supplied == b.supplied && evidence(a) == evidence(b));
    let line = |controls: &[ControlRow]| {
        let ids: Vec<&str> = controls.iter().map(|control| control.id.as_str()).collect();
        let evidence = evidence(&controls[0]).map(|text| format!(": {text}")).unwrap_or_default();
        format!("{} {}{evidence}", mark(controls[0].supplied), ids.join(", "))
    };
    like.map(line).chain(owner).chain(waiver).collect()
}
