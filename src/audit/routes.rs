//! Gathers a host's routes from its table, its config, its transcripts and the policy.

use std::collections::{HashMap, HashSet};

use crate::hosts::Host;
use crate::model::{Kind, Route, RouteSource, Usage};
use crate::policy::Policy;
use crate::syntax::glob;

struct Routes<'a> {
    host: &'a dyn Host,
    all: Vec<Route>,
    by_tool: HashMap<String, usize>,
    placeholders: Vec<usize>,
}

pub fn assemble(host: &dyn Host, configured: Vec<Route>, usage: &Usage, policy: &Policy) -> Vec<Route> {
    let mut routes = Routes { host, all: Vec::new(), by_tool: HashMap::new(), placeholders: Vec::new() };
    for route in host.table().routes() {
        routes.push(route);
    }
    let from_table = routes.all.len();
    for route in configured {
        match routes.by_tool.get(&route.tool) {
            Some(index) if *index < from_table => {
                routes.placeholders.extend(route.placeholder.then_some(*index));
                routes.all[*index] = route;
            }
            _ => drop(routes.push(route)),
        }
    }
    routes.add_usage(usage);
    routes.add_declared(policy);

    let listed: HashSet<usize> =
        usage.offered.iter().filter_map(|tool| routes.placeholder_of(tool)).collect();
    let kept = routes.all.into_iter().enumerate().filter(|(index, _)| !listed.contains(index));
    let mut all: Vec<Route> = kept.map(|(_, route)| route).collect();
    // The order of files and of their keys must not show in a report.
    let from_table = from_table.min(all.len());
    all[from_table..].sort_by(|a, b| (&a.tool, &a.server).cmp(&(&b.tool, &b.server)));
    all.sort_by_key(|route| route.kind);
    all
}

impl Routes<'_> {
    fn push(&mut self, route: Route) -> usize {
        self.by_tool.entry(route.tool.clone()).or_insert(self.all.len());
        self.placeholders.extend(route.placeholder.then_some(self.all.len()));
        self.all.push(route);
        self.all.len() - 1
    }

    /// The server whose prefix fits best: `notes_v2_save` is more likely of `notes_v2` than of `notes`.
    fn placeholder_of(&self, tool: &str) -> Option<usize> {
        let fit = |route: &Route| {
            route
                .prefix()
                .filter(|prefix| tool.len() > prefix.len() && tool.starts_with(prefix))
                .map(str::len)
        };
        let fitting = self.placeholders.iter().filter_map(|index| Some((fit(&self.all[*index])?, *index)));
        fitting.max().map(|(_, index)| index).filter(|_| self.host.table().route(tool).is_none())
    }

    /// The route of a tool that is known to be offered, which is added if need be.
    fn met(&mut self, tool: &str, source: RouteSource) -> &mut Route {
        let today = self.host.table().legacy_names.get(tool).and_then(|today| self.by_tool.get(today));
        let index = self.by_tool.get(tool).or(today).copied().unwrap_or_else(|| {
            let of_server = self.placeholder_of(tool).and_then(|index| self.all[index].for_tool(tool));
            self.push(of_server.unwrap_or_else(|| self.host.unlisted_route(tool, source)))
        });
        let route = &mut self.all[index];
        route.offered = true;
        route.sources.insert(source);
        route
    }

    fn add_usage(&mut self, usage: &Usage) {
        for tool in usage.offered.iter().chain(&usage.found) {
            self.met(tool, RouteSource::Offered);
        }
        for (tool, used) in &usage.tools {
            let route = match self.by_tool.get(tool) {
                _ if used.calls > used.unavailable => self.met(tool, RouteSource::Called),
                Some(index) => &mut self.all[*index],
                None => continue,
            };
            route.calls += used.calls;
            route.last_used = route.last_used.max(used.last);
        }
    }

    /// An entry adds a route only if it says what the tool is, so that a slip in a name is reported
    /// as unused and does not turn into a tool.
    fn add_declared(&mut self, policy: &Policy) {
        let host = self.host.id();
        for placed in policy.file().route.iter().filter(|entry| entry.get_ref().is_for(host)) {
            let entry = placed.get_ref();
            let is_new =
                glob::is_literal(&entry.tool) && !self.all.iter().any(|route| entry.selects(host, route));
            if is_new
                && (entry.kind.is_some()
                    || entry.status.is_some()
                    || self.placeholder_of(&entry.tool).is_some())
            {
                self.met(&entry.tool, RouteSource::Declared);
            }
            for route in self.all.iter_mut().filter(|route| entry.selects(host, route)) {
                route.sources.insert(RouteSource::Declared);
                let is_open_to_it =
                    route.kind == Kind::Unknown || !route.sources.contains(&RouteSource::Table);
                let is_allowed = policy.bars_kind(placed, host, route).is_none();
                route.kind = entry.kind.filter(|_| is_open_to_it && is_allowed).unwrap_or(route.kind);
            }
        }
    }
}
