//! Which findings and routes the gate passes over.

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use toml::Spanned;

use super::HostAudit;
use crate::coverage::RouteVerdict;
use crate::coverage::findings::Finding;
use crate::model::{Cause, Code, Route, Status};
use crate::policy::{Policy, WAIVABLE_CHANGES, WaiverEntry, names_file, names_route};

pub struct Waivers<'a> {
    policy: &'a Policy,
    today: Date,
}

impl<'a> Waivers<'a> {
    pub(super) fn new(policy: &'a Policy, now: Timestamp) -> Self {
        Self { policy, today: TimeZone::UTC.to_datetime(now).date() }
    }

    fn find(&self, fits: impl Fn(&Spanned<WaiverEntry>) -> bool) -> Option<&'a WaiverEntry> {
        let is_in_force = |entry: &&Spanned<WaiverEntry>| {
            entry.get_ref().expires >= self.today && self.policy.bars_waiver(entry, self.today).is_none()
        };
        self.policy.file().waiver.iter().filter(is_in_force).find(|entry| fits(entry)).map(Spanned::get_ref)
    }

    pub fn of_finding(&self, finding: &Finding) -> Option<&'a WaiverEntry> {
        self.find(|entry| waives_finding(entry.get_ref(), finding))
    }

    pub fn of_route(&self, host: &str, route: &Route, verdict: &RouteVerdict) -> Option<&'a WaiverEntry> {
        self.find(|entry| {
            waives_route(entry.get_ref(), host, route)
                && self.policy.bars_waiver_on(entry, (host, route), &lacking(verdict)).is_none()
        })
    }

    /// The waiver of a kind of regression, on this host and in this file.
    pub fn of_change(&self, kind: &str, host: &str, file: Option<&str>) -> Option<&'a WaiverEntry> {
        self.find(|entry| {
            let entry = entry.get_ref();
            entry.code.as_deref() == Some(kind)
                && entry.host.iter().all(|only| only == host)
                && entry.file.iter().all(|glob| file.is_some_and(|file| names_file(glob, Path::new(file))))
        })
    }

    /// The waivers that have expired, those that the organisation bars, and those that waive nothing.
    pub(super) fn findings(&self, found: &[Finding], hosts: &[HostAudit]) -> Vec<Finding> {
        let gaps = || {
            let routes = hosts.iter().flat_map(|host| {
                let id = host.host.id();
                host.survey.routes.iter().zip(&host.census.routes).map(move |(route, it)| (id, route, it))
            });
            routes.filter(|(_, _, verdict)| {
                matches!(verdict.status, Status::Uncovered | Status::Unverified | Status::TargetSide)
            })
        };
        let is_used = |entry: &WaiverEntry| {
            let is_for_another_host =
                entry.host.as_ref().is_some_and(|id| !hosts.iter().any(|host| host.host.id() == id));
            is_for_another_host
                || entry.code.as_deref().is_some_and(|code| WAIVABLE_CHANGES.contains(&code))
                || found.iter().any(|finding| waives_finding(entry, finding))
                || gaps().any(|(host, route, _)| waives_route(entry, host, route))
        };
        let causes = self.policy.file().waiver.iter().filter_map(|spanned| {
            let entry = spanned.get_ref();
            let what = entry.code.as_ref().or(entry.route.as_ref())?;
            let mut waived = gaps().filter(|(host, route, _)| waives_route(entry, host, route));
            let barred = waived.find_map(|(host, route, verdict)| {
                self.policy.bars_waiver_on(spanned, (host, route), &lacking(verdict))
            });
            let cause = if entry.expires < self.today {
                Cause::new(
                    Code::WAIVER_EXPIRED,
                    format!("The waiver of `{what}` ended on {}.", entry.expires),
                )
            } else if let Some(why) = barred.or_else(|| self.policy.bars_waiver(spanned, self.today)) {
                self.policy.overruling(spanned, why)
            } else if is_used(entry) {
                return None;
            } else {
                Cause::new(Code::WAIVER_UNUSED, format!("Nothing in this run needs the waiver of `{what}`."))
            };
            Some(Cause { at: self.policy.origin_of(spanned), ..cause })
        });
        causes.map(Finding::from).collect()
    }
}

fn lacking(verdict: &RouteVerdict) -> Vec<&String> {
    verdict.controls.iter().filter(|it| !it.is_met() || it.thin).map(|control| &control.id).collect()
}

fn waives_finding(entry: &WaiverEntry, finding: &Finding) -> bool {
    entry.code.as_deref() == Some(finding.code.id)
        && entry.host.iter().all(|only| finding.hosts == [only])
        && entry
            .file
            .iter()
            .all(|pattern| finding.at.as_ref().is_some_and(|at| names_file(pattern, at.path())))
}

fn waives_route(entry: &WaiverEntry, host: &str, route: &Route) -> bool {
    entry.host.iter().all(|only| only == host)
        && entry.route.as_ref().is_some_and(|pattern| names_route(pattern, route))
}
