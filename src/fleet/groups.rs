//! A fleet's projects by repository, by machine and by host version.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Cause, Member, Spot};
use crate::model::Severity;
use crate::report::overview::{Overview, Share};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Group {
    pub name: String,
    pub machines: BTreeSet<String>,
    pub repositories: BTreeSet<String>,
    pub harms: Share,
    /// The same in the baseline, if it was there.
    pub before: Option<Share>,
    /// Places in the fleet's `causes`.
    pub causes: BTreeSet<usize>,
    /// One of its projects fails the gate. A host version never does.
    pub failed: bool,
}

impl Group {
    pub(super) fn by_repository(members: &[Member], causes: &[Cause]) -> Vec<Self> {
        let mut groups = Self::by(members, causes, |member, _| Some(member.repository.clone()));
        // One laptop's own settings are nothing that a repository's team can mend.
        let is_in_repository = |spot: &Spot| spot.file.is_none() || spot.is_shared();
        for Self { name, causes: own, .. } in &mut groups {
            own.retain(|at| {
                causes[*at].places.iter().any(|it| it.repository == *name && is_in_repository(it))
            });
        }
        groups
    }

    pub(super) fn by_machine(members: &[Member], causes: &[Cause]) -> Vec<Self> {
        Self::by(members, causes, |member, _| Some(member.place.machine.clone()))
    }

    pub(super) fn by_version(members: &[Member], causes: &[Cause]) -> Vec<Self> {
        let groups = Self::by(members, causes, |_, overview| {
            let Overview { host, version, .. } = overview?;
            let name = crate::hosts::by_id(host).map_or(host, |host| &host.table().name);
            Some(format!("{name} {}", version.as_deref().unwrap_or("(version not known)")))
        });
        groups.into_iter().map(|group| Self { failed: false, ..group }).collect()
    }

    fn by(
        members: &[Member],
        causes: &[Cause],
        name: fn(&Member, Option<&Overview>) -> Option<String>,
    ) -> Vec<Self> {
        let mut causes_at = BTreeMap::<_, Vec<usize>>::new();
        for (index, cause) in causes.iter().enumerate() {
            for spot in &cause.places {
                causes_at.entry((&spot.machine, &spot.project, &spot.host)).or_default().push(index);
            }
        }
        let mut groups = BTreeMap::new();
        for member in members.iter().filter(|member| !member.hosts.is_empty()) {
            for overview in member.in_use().map(Some).chain([None]) {
                let Some(name) = name(member, overview) else { continue };
                let group = groups.entry(name.clone()).or_insert_with(|| Self::empty(name));
                group.machines.insert(member.place.machine.clone());
                group.repositories.insert(member.repository.clone());
                group.failed |= member.gate.as_ref().is_some_and(|gate| !gate.passed);
                if let Some(Overview { host, harms, .. }) = overview {
                    let found = causes_at.get(&(&member.place.machine, &member.place.project, host));
                    group.causes.extend(found.into_iter().flatten());
                    group.harms = [group.harms, *harms].into_iter().sum();
                }
            }
        }
        let mut groups: Vec<Self> = groups.into_values().collect();
        let faults = |group: &Self| {
            group.causes.iter().filter(|at| causes[**at].severity == Some(Severity::Fault)).count()
        };
        groups.sort_by_cached_key(|it| {
            (it.harms.percent(it.harms.stopped + it.harms.unknown), Reverse(faults(it)))
        });
        groups
    }

    fn empty(name: String) -> Self {
        let (machines, repositories, causes) = Default::default();
        Self { name, machines, repositories, harms: Share::default(), before: None, causes, failed: false }
    }
}
