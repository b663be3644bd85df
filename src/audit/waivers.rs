//! Which findings and routes the gate passes over.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::HostAudit;
use crate::coverage::findings::Finding;
use crate::model::{Cause, Code, Route, Status};
use crate::policy::{Policy, WaiverEntry, names_file, names_route};

pub struct Waivers<'a> {
    policy: &'a Policy,
    today: Date,
}

impl<'a> Waivers<'a> {
    pub(super) fn new(policy: &'a Policy, now: Timestamp) -> Self {
        Self { policy, today: TimeZone::UTC.to_datetime(now).date() }
    }

    fn in_force(&self) -> impl Iterator<Item = &'a WaiverEntry> {
        self.policy
            .file()
            .waiver
            .iter()
            .map(|entry| entry.get_ref())
            .filter(|entry| entry.expires >= self.today)
    }

    pub fn of_finding(&self, finding: &Finding) -> Option<&'a WaiverEntry> {
        self.in_force().find(|entry| waives_finding(entry, finding))
    }

    pub fn of_route(&self, host: &str, route: &Route) -> Option<&'a WaiverEntry> {
        self.in_force().find(|entry| waives_route(entry, host, route))
    }

    /// The waivers that have expired, and those that waive nothing.
    pub(super) fn findings(&self, found: &[Finding], hosts: &[HostAudit]) -> Vec<Finding> {
        let is_used = |entry: &WaiverEntry| {
            let on_host = |host: &HostAudit| {
                host.survey.routes.iter().zip(&host.census.routes).any(|(route, verdict)| {
                    matches!(verdict.status, Status::Uncovered | Status::Unverified)
                        && waives_route(entry, host.host.id(), route)
                })
            };
            let is_for_another_host =
                entry.host.as_ref().is_some_and(|id| !hosts.iter().any(|host| host.host.id() == id));
            is_for_another_host
                || found.iter().any(|finding| waives_finding(entry, finding))
                || hosts.iter().any(on_host)
        };
        let causes = self.policy.file().waiver.iter().filter_map(|spanned| {
            let entry = spanned.get_ref();
            let what = entry.code.as_ref().or(entry.route.as_ref())?;
            let cause = if entry.expires < self.today {
                Cause::new(
                    Code::WAIVER_EXPIRED,
                    format!("The waiver of `{what}` ended on {}.", entry.expires),
                )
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
