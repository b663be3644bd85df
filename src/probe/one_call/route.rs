//! Finds the route of a call that a person typed.

use serde_json::Value;

use crate::audit::HostAudit;
use crate::model::{Call, Places, Route, RouteSource};
use crate::text::words;

pub struct Found {
    pub route: Route,
    pub call: Call,
    pub note: Option<String>,
}

impl Found {
    pub fn of(route: Route, call: Call) -> Self {
        Self { route: as_named(route, &call.tool), call, note: None }
    }
}

/// By the name that the model is offered, failing that by one that hooks or Claude Code use.
pub fn find(audit: &HostAudit, name: &str, input: Value, places: Places) -> Found {
    let (routes, table) = (&audit.survey.routes, audit.survey.table);
    let exact = routes.iter().find(|route| route.tool == name && !route.placeholder).cloned();
    let of_server = || {
        let servers = routes.iter().filter_map(|route| Some((route.tool.len(), route.for_tool(name)?)));
        servers.max_by_key(|(prefix, _)| *prefix).map(|(_, route)| route)
    };
    if let Some(route) = exact.or_else(of_server) {
        let note = (!route.offered).then(|| format!("This installation is not known to offer `{name}`."));
        return Found { route: as_named(route, name), call: Call { tool: name.to_owned(), input }, note };
    }
    let aliased =
        routes.iter().filter(|route| !route.placeholder && route.names().any(|known| known == name));
    if let Some(route) = aliased.min_by_key(|route| !route.offered) {
        let is_claudes = route.canonical == name || route.input.as_ref().is_some_and(Value::is_string);
        let translated =
            input.as_object().filter(|_| is_claudes).and_then(|action| route.call(action, places));
        return Found {
            call: translated.unwrap_or(Call { tool: route.tool.clone(), input }),
            note: Some(format!("`{name}` is taken as {}'s `{}`.", table.name, route.tool)),
            route: as_named(route.clone(), name),
        };
    }
    let hint = words::suggestion(name, routes.iter().map(|route| route.tool.as_str()));
    Found {
        route: audit.host.unlisted_route(name, RouteSource::Declared),
        call: Call { tool: name.to_owned(), input },
        note: Some(format!(
            "{} is not known to have a tool `{name}`, and is judged as if it had.{hint}",
            table.name
        )),
    }
}

/// A route may go by several names on one channel. One call goes by one.
fn as_named(mut route: Route, name: &str) -> Route {
    route.sightings.sort_by_key(|seen| (seen.channel.clone(), !seen.names.iter().any(|known| known == name)));
    route.sightings.dedup_by(|later, kept| later.channel == kept.channel);
    route
}

/// A command line, on the host's main shell tool.
pub fn of_command(request: &crate::audit::Request, audit: &HostAudit, line: &str) -> Option<Found> {
    let route = &audit.survey.routes[*audit.census.depth.main_routes.get(&crate::model::Kind::Shell)?];
    let action = crate::model::Action::from_iter([("command".to_owned(), line.into())]);
    Some(Found::of(route.clone(), route.call(&action, request.places(audit.survey.table))?))
}
