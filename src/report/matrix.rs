//! The capability matrix, from the hosts' tables.

use serde::Serialize;

use crate::hosts::Host;
use crate::machine::Machine;
use crate::model::{Capabilities, Kind, Provenance, Reach, Route, spelled};

/// The kinds that every host is compared on.
pub const KINDS: [Kind; 6] =
    [Kind::Shell, Kind::FileEdit, Kind::FileRead, Kind::Network, Kind::Mcp, Kind::Delegation];

spelled! {
    /// For how many of a kind's tools something holds.
    Support { Yes = "yes", Partly = "partly", No = "no", NoTool = "no-tool" }
}

#[derive(Serialize)]
pub struct Matrix {
    schema: &'static str,
    pub hosts: Vec<HostCapabilities>,
}

#[derive(Serialize)]
pub struct HostCapabilities {
    pub id: &'static str,
    pub name: &'static str,
    pub provenance: Provenance,
    pub measured: &'static [String],
    pub installed: Option<String>,
    /// Absent when no version was found, or none was measured.
    pub in_measured_range: Option<bool>,
    pub kinds: Vec<KindSupport>,
    #[serde(flatten)]
    pub capabilities: &'static Capabilities,
    pub notes: &'static [String],
}

#[derive(Serialize)]
pub struct KindSupport {
    pub kind: Kind,
    pub deny_beforehand: Support,
    pub observe_afterwards: Support,
    /// The tools that no hook can decide.
    pub residual: Vec<String>,
}

impl Matrix {
    pub fn of(machine: &Machine, hosts: impl Iterator<Item = &'static dyn Host>) -> Self {
        Self { schema: "census.hosts/1", hosts: hosts.map(|host| capabilities(machine, host)).collect() }
    }
}

fn capabilities(machine: &Machine, host: &dyn Host) -> HostCapabilities {
    let table = host.table();
    let installed = host.version(machine).map(|version| version.number);
    let of_kind = |kind: Kind| {
        let mut routes: Vec<Route> =
            table.routes().filter(|route| route.kind == kind && route.reach != Reach::Wrapper).collect();
        // A server's tools are in no table, and hooks see them as they see any other.
        routes.extend(
            (kind == Kind::Mcp)
                .then(|| Route::new("*", kind, crate::model::RouteSource::Configured, &table.channels)),
        );
        let support = |events: &[String], holds: fn(&Route) -> bool| match routes
            .iter()
            .filter(|route| holds(route))
            .count()
        {
            _ if routes.is_empty() => Support::NoTool,
            count if count == 0 || events.is_empty() => Support::No,
            count if count == routes.len() => Support::Yes,
            _ => Support::Partly,
        };
        let can_deny = |route: &Route| route.reach == Reach::Hookable && !route.sightings.is_empty();
        KindSupport {
            kind,
            deny_beforehand: support(&table.capabilities.pre_action, can_deny),
            observe_afterwards: support(&table.capabilities.post_action, |route| !route.sightings.is_empty()),
            residual: routes
                .iter()
                .filter(|route| !can_deny(route))
                .map(|route| route.tool.clone())
                .collect(),
        }
    };
    HostCapabilities {
        id: &table.id,
        name: &table.name,
        provenance: table.provenance,
        measured: &table.measured,
        in_measured_range: installed
            .as_ref()
            .filter(|_| !table.measured.is_empty())
            .map(|version| table.was_measured_on(version)),
        installed,
        kinds: KINDS.map(of_kind).into(),
        capabilities: &table.capabilities,
        notes: &table.notes,
    }
}
