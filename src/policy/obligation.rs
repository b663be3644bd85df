//! What the policy asks of one route.

use super::Policy;
use super::file::{HandedTo, RouteEntry};
use crate::model::{Route, distinct};
use crate::syntax::glob;

#[derive(Debug, Clone)]
pub struct Obligation {
    pub required: Vec<String>,
    pub handed_to: Option<HandedTo>,
    pub owner: Option<String>,
    pub procedure: Option<String>,
}

/// Whether a glob names the route. It names a placeholder only if it names all of its tools.
pub fn names_route(pattern: &str, route: &Route) -> bool {
    match route.prefix() {
        Some(prefix) => glob::covers_prefix(pattern, prefix),
        None => route.names().any(|name| glob::matches(pattern, name)),
    }
}

impl RouteEntry {
    pub fn is_for(&self, host: &str) -> bool {
        self.host.as_ref().is_none_or(|only| only == host)
    }

    pub fn selects(&self, host: &str, route: &Route) -> bool {
        self.is_for(host) && names_route(&self.tool, route)
    }

    /// A placeholder may hide the tools that this entry is about, so it takes on their controls.
    pub fn bears_on(&self, host: &str, route: &Route) -> bool {
        let fixed_start = self.tool.split(['*', '?', '[', '{']).next().unwrap_or_default();
        let may_name_one = |prefix: &str| fixed_start.starts_with(prefix) || prefix.starts_with(fixed_start);
        let is_open = self.is_for(host) && !glob::is_literal(&self.tool);
        self.selects(host, route)
            || (is_open && !fixed_start.is_empty() && route.prefix().is_some_and(may_name_one))
    }
}

impl Policy {
    /// Controls add up over entries. For the rest, the last entry that says something wins.
    pub fn obligation(&self, host: &str, route: &Route) -> Obligation {
        let added =
            self.routes().filter(|entry| entry.bears_on(host, route)).flat_map(|entry| &entry.require);
        let required = distinct(self.required_of(route.kind).iter().chain(added).cloned());
        let latest_first = || self.routes().rev().filter(|entry| entry.selects(host, route));
        let heeded = (self.file.route.iter().rev()).filter(|it| {
            it.get_ref().selects(host, route) && self.bars_handing_over(it, host, route).is_none()
        });
        let destinations = || self.destinations_on(host, route).map(|(_, entry)| entry);
        let is_owned = |control: &String| destinations().any(|entry| entry.owns(control));
        let owner = destinations().find(|entry| required.iter().any(|control| entry.owns(control)));
        let is_whole = owner.is_some() && required.iter().all(is_owned);
        Obligation {
            handed_to: heeded
                .filter_map(|entry| entry.get_ref().status)
                .next()
                .or(is_whole.then_some(HandedTo::TargetSide)),
            owner: latest_first().find_map(|entry| entry.owner.clone()).or(owner.map(|it| it.owner.clone())),
            required,
            procedure: latest_first().find_map(|entry| entry.procedure.clone()),
        }
    }
}
