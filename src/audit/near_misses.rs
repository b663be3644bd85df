//! Explains open controls by the protection that almost supplies them.

use super::HostAudit;
use crate::coverage::findings::{Finding, about};
use crate::hosts::Launch;
use crate::inspect::idle;
use crate::model::{Kind, Status, SurveyedHook};

pub(super) fn find(launch: Launch, hosts: &[HostAudit]) -> Vec<Finding> {
    let all_hooks: Vec<&SurveyedHook> = hosts.iter().flat_map(|host| &host.survey.hooks).collect();
    let of_host = |audit: &HostAudit| {
        let survey = &audit.survey;
        let has_gap = |kinds: &[Kind]| {
            survey.routes.iter().zip(&audit.census.routes).any(|(route, verdict)| {
                route.offered && kinds.contains(&route.kind) && verdict.status == Status::Uncovered
            })
        };
        let main =
            |kind| survey.routes.iter().zip(&audit.census.routes).find(|(route, _)| route.kind == kind);
        let reader = main(Kind::FileRead).or_else(|| main(Kind::Shell));
        let mut causes = Vec::from_iter(idle::left_in_main_checkout(launch, audit.host, survey));
        if reader.is_some_and(|(_, verdict)| verdict.status == Status::Uncovered) {
            causes.extend(idle::ignore_lists(launch, survey));
        }
        if has_gap(&[Kind::Shell, Kind::FileEdit, Kind::FileRead]) {
            causes.extend(idle::unregistered(launch, survey, &all_hooks));
        }
        let guards = survey.hooks.iter().filter(|hook| hook.may_guard() && !hook.hook.live.is_no());
        let of_hooks = guards.filter_map(|hook| Some(about(hook, idle::terminal_only(launch, hook)?)));
        let found = causes.into_iter().map(Finding::from).chain(of_hooks);
        found.map(|finding| Finding { hosts: vec![audit.host.id()], ..finding }).collect::<Vec<_>>()
    };
    hosts.iter().flat_map(of_host).collect()
}
