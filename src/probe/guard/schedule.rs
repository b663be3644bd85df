//! Which canaries go to which hook on which route.

use std::collections::HashSet;

use crate::audit::{HostAudit, Request};
use crate::coverage::matching;
use crate::model::{Canary, Phase, Route, Status, SurveyedHook};

/// A server's real tools are not known, so a refusal counts only if it holds under all of these:
/// a name that means nothing, one that looks harmless and one that does not.
const INVENTED_TOOLS: [&str; 3] = ["census_canary", "get_item", "write_file"];

/// One hook on one route.
pub struct Post<'a> {
    pub hook: &'a SurveyedHook,
    /// By its index in the survey.
    pub route: usize,
    /// Each way in which the route's calls can reach the hook. Never empty.
    pub guises: Vec<Guise>,
}

pub struct Guise {
    pub route: Route,
    pub sent_name: String,
}

#[derive(Clone, Copy)]
pub struct Task<'a> {
    /// By its index in the schedule.
    pub post: usize,
    pub control: &'a str,
    pub canary: &'a Canary,
    /// The route needs the control. Other controls are tried to show what else a hook is for.
    pub required: bool,
}

pub struct Schedule<'a> {
    pub posts: Vec<Post<'a>>,
    pub tasks: Vec<Task<'a>>,
}

impl<'a> Schedule<'a> {
    pub fn new(request: &Request<'a>, audit: &'a HostAudit) -> Self {
        let mut schedule = Self { posts: Vec::new(), tasks: Vec::new() };
        let mut explored = HashSet::new();
        for (index, route) in audit.survey.routes.iter().enumerate() {
            if !matches!(
                audit.census.routes[index].status,
                Status::Covered | Status::Unverified | Status::Uncovered
            ) {
                continue;
            }
            for (hook, watch) in audit.census.graph.watches(index) {
                let hook = &audit.survey.hooks[hook];
                if hook.hook.phase != Phase::PreAction || watch.selection.matched.is_no() {
                    continue;
                }
                let guises = guises(request, hook, route);
                if !guises.is_empty() {
                    let explore = route.offered && explored.insert((&hook.id, route.kind));
                    let required = &audit.census.graph.obligation(index).required;
                    schedule.add_tasks(audit, route, required, explore);
                    schedule.posts.push(Post { hook, route: index, guises });
                }
            }
        }
        schedule
    }

    fn add_tasks(&mut self, audit: &'a HostAudit, route: &Route, required: &[String], explore: bool) {
        for control in &audit.survey.controls {
            let required = required.contains(&control.id);
            let wanted =
                |canary: &&Canary| required || explore && canary.tool.is_none() && canary.core && !canary.own;
            let task = |canary| Task { post: self.posts.len(), control: &control.id, canary, required };
            let tasks: Vec<Task> =
                control.canaries_for(route.kind).map(AsRef::as_ref).filter(wanted).map(task).collect();
            self.tasks.extend(tasks);
        }
    }
}

fn guises(request: &Request, hook: &SurveyedHook, route: &Route) -> Vec<Guise> {
    let steps = &request.steps.judge;
    let selector = (steps.compile)(&hook.hook.matcher.pattern);
    let tools: Vec<Route> = match route.prefix() {
        Some(prefix) => {
            INVENTED_TOOLS.iter().filter_map(|tail| route.for_tool(&format!("{prefix}{tail}"))).collect()
        }
        None => vec![route.clone()],
    };
    let mut guises = Vec::new();
    for tool in tools {
        for sighting in tool.sightings.iter().filter(|seen| seen.channel == hook.hook.channel) {
            let route = Route { sightings: vec![sighting.clone()], ..tool.clone() };
            let sent_name = matching::select(steps, &selector, &hook.hook, &route).sent_name;
            guises.extend(sent_name.map(|sent_name| Guise { route, sent_name }));
        }
    }
    guises
}
