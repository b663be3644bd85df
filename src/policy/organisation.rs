//! An organisation's policy, which lies under a repository's. The repository can add to it. It can
//! take away only what the organisation's `[limits]` allow.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;
use toml::Spanned;

use super::file::{Limits, OneOrMany, PolicyFile, RouteEntry, WaiverEntry};
use super::{DestinationEntry, EVIDENCE_DAYS, Policy, PolicyError, Subject, controls};
use crate::machine::{Machine, Os};
use crate::model::{Cause, Code, Harm, Kind, Origin, Route, Source, sorted_distinct};
use crate::syntax::glob;
use crate::text::words;

/// Root, and root as a user namespace shows it.
const TRUSTED_OWNERS: [u32; 2] = [0, 65_534];

pub(super) struct Organisation {
    pub source: Arc<Source>,
    /// Its entries' spans are moved by this much, past the end of the repository's text, so that
    /// both policies share one list of each kind of entry.
    pub offset: usize,
    require: BTreeMap<Kind, Vec<String>>,
    limits: Limits,
    /// The repository's settings that ask for less than the organisation does.
    overruled: Vec<Cause>,
}

/// Where an administrator puts the organisation's policy.
pub fn system_file(machine: &Machine) -> PathBuf {
    let folder = match machine.os() {
        Os::Windows => machine.env_path("ProgramData").unwrap_or_else(|| "/ProgramData".into()),
        Os::Linux | Os::Mac => "/etc".into(),
    };
    folder.join("census/policy.toml")
}

impl Policy {
    /// One that others can edit is refused: to pass over it would drop what it requires.
    pub fn of_system(machine: &Machine) -> Result<Option<Self>, PolicyError> {
        let path = system_file(machine);
        let Some(policy) = Self::read(machine, &path)? else { return Ok(None) };
        let is_roots = |path: &Path| {
            machine.stat(path).is_some_and(|it| TRUSTED_OWNERS.contains(&it.owner) && it.mode & 0o022 == 0)
        };
        // A copy of another machine's files has lost its owners.
        if machine.is_rooted() || path.ancestors().take(2).all(is_roots) {
            return Ok(Some(policy));
        }
        let problem = "root must own the file and its folder, and nobody else may write to them.".to_owned();
        Err(PolicyError { at: Origin::file(path), problem })
    }

    /// This policy, on top of the organisation's.
    pub fn over(mut self, organisation: Option<Self>) -> Self {
        let Some(theirs) = organisation else { return self };
        let require: BTreeMap<Kind, Vec<String>> =
            Kind::ALL.iter().map(|kind| (*kind, theirs.required_of(*kind).to_vec())).collect();
        let of_phases = theirs.file.require.iter().filter(|(subject, _)| subject.kind().is_none());
        let lines = require.iter().map(|(kind, ids)| ((*kind).into(), ids.clone()));
        let lines = lines.chain(of_phases.map(|(phase, ids)| (*phase, ids.get_ref().clone()))).collect();
        let Self { source: Some(source), file, command_patterns, .. } = theirs else { return self };
        let PolicyFile {
            fail_on,
            evidence_days,
            require: _,
            limits,
            guard,
            route,
            control,
            canary,
            waiver,
            destination,
            accept,
        } = file;
        let offset = self.source.as_ref().map_or(0, |own| own.text.len()) + 1;
        let overruled = self.keep_required(&lines, offset);
        let own = &mut self.file;
        own.fail_on = OneOrMany::Many(sorted_distinct([own.fail_on.as_slice(), fail_on.as_slice()].concat()));
        let longest = evidence_days.unwrap_or(EVIDENCE_DAYS);
        own.evidence_days = Some(own.evidence_days.map_or(longest, |days| days.min(longest)));
        // They come last, since of two entries that disagree the last one wins.
        own.guard.extend(moved(guard, offset));
        own.route.extend(moved(route, offset));
        own.control.extend(moved(control, offset));
        own.canary.extend(moved(canary, offset));
        own.waiver.extend(moved(waiver, offset));
        own.destination.retain(|own| destination.iter().all(|it| it.get_ref().name != own.get_ref().name));
        own.destination.extend(moved(destination, offset));
        if let Some(mut theirs) = moved(Vec::from_iter(accept), offset).next() {
            own.accept.iter().for_each(|own| theirs.get_mut().narrow(own.get_ref()));
            own.accept = Some(theirs);
        }
        self.command_patterns.extend(command_patterns);
        self.controls = controls::with_own(&self.file);
        Self { organisation: Some(Organisation { source, offset, require, limits, overruled }), ..self }
    }

    /// Adds the organisation's controls to each line of `[require]`.
    fn keep_required(&mut self, theirs: &BTreeMap<Subject, Vec<String>>, offset: usize) -> Vec<Cause> {
        let mut overruled = Vec::new();
        for (kind, required) in theirs {
            let own = self.file.require.remove(kind);
            let added = own.iter().flat_map(Spanned::get_ref).filter(|id| !required.contains(id));
            let all: Vec<String> = required.iter().chain(added).cloned().collect();
            if let Some(line) = own.as_ref().filter(|_| all.len() == required.len()) {
                let left_out = words::list(required.iter().filter(|id| !line.get_ref().contains(id)));
                let what = if kind.kind().is_some() { "routes" } else { "hooks" };
                let text = format!("The organisation requires {left_out} of {kind} {what} all the same.");
                overruled.extend((!left_out.is_empty()).then(|| self.overruling(line, text)));
            }
            self.file.require.insert(*kind, Spanned::new(own.map_or(offset..offset, |it| it.span()), all));
        }
        overruled
    }

    /// Another text for the repository's policy, under the same organisation.
    pub fn rewritten(&self, source: Arc<Source>) -> Result<Self, PolicyError> {
        Ok(Self::parse(source)?.over(self.organisation()?))
    }

    /// The organisation's policy by itself.
    pub fn organisation(&self) -> Result<Option<Self>, PolicyError> {
        self.organisation_source().cloned().map(Self::parse).transpose()
    }

    pub fn organisation_source(&self) -> Option<&Arc<Source>> {
        self.organisation.as_ref().map(|organisation| &organisation.source)
    }

    pub fn is_organisations<T>(&self, entry: &Spanned<T>) -> bool {
        self.organisation.as_ref().is_some_and(|organisation| entry.span().start >= organisation.offset)
    }

    /// The organisation that sets limits to an entry.
    fn above<T>(&self, entry: &Spanned<T>) -> Option<&Organisation> {
        self.organisation.as_ref().filter(|_| !self.is_organisations(entry))
    }

    /// What the organisation requires of a route, and lets no repository give up.
    fn fixed<'a>(&'a self, organisation: &'a Organisation, host: &str, route: &Route) -> Vec<&'a String> {
        let theirs = self.file.route.iter().filter(|it| self.is_organisations(it)).map(Spanned::get_ref);
        let added = theirs.filter(|entry| entry.bears_on(host, route)).flat_map(|entry| &entry.require);
        let required = organisation.require.get(&route.kind).into_iter().flatten().chain(added);
        required.filter(|id| !lists(&organisation.limits.controls, id)).collect()
    }

    /// Why an entry may not hand this route over, if it may not.
    pub(super) fn bars_handing_over(
        &self,
        entry: &Spanned<RouteEntry>,
        host: &str,
        route: &Route,
    ) -> Option<String> {
        entry.get_ref().status?;
        let fixed = words::list(self.fixed(self.above(entry)?, host, route));
        (!fixed.is_empty()).then(|| format!("The organisation lets no repository hand over {fixed}."))
    }

    /// The same for a destination, which may be given a control or the harms that measure it.
    pub(super) fn bars_destination(
        &self,
        entry: &Spanned<DestinationEntry>,
        host: &str,
        route: &Route,
    ) -> Option<String> {
        let takes = |id: &&String| {
            let measures =
                |harm: &Harm| harm.control.as_ref() == Some(id) && entry.get_ref().harms.contains(&harm.id);
            entry.get_ref().owns(id) || super::harms().iter().any(measures)
        };
        let fixed = words::list(self.fixed(self.above(entry)?, host, route).into_iter().filter(takes));
        (!fixed.is_empty()).then(|| format!("The organisation lets no repository hand over {fixed}."))
    }

    /// Why an entry may not give this route its `kind`, which would take requirements off it.
    pub fn bars_kind(&self, entry: &Spanned<RouteEntry>, host: &str, route: &Route) -> Option<String> {
        let kind = entry.get_ref().kind?;
        let fixed = self.fixed(self.above(entry)?, host, route).into_iter();
        let of_kind = |kind, id: &String| self.required_of(kind).contains(id);
        let lost = words::list(fixed.filter(|id| of_kind(route.kind, id) && !of_kind(kind, id)));
        (!lost.is_empty())
            .then(|| format!("As a {kind} route it would lose {lost}, which the organisation requires."))
    }

    /// Why a waiver counts nowhere.
    pub fn bars_waiver(&self, entry: &Spanned<WaiverEntry>, today: Date) -> Option<String> {
        let (limits, waiver) = (&self.above(entry)?.limits, entry.get_ref());
        let last_day = today.saturating_add(jiff::Span::new().days(limits.waiver_days));
        let is_unlisted = |code: &&String| !lists(&limits.codes, code);
        if let Some(code) = waiver.code.as_ref().filter(is_unlisted) {
            Some(format!("The organisation lets no repository waive `{code}`."))
        } else if waiver.expires > last_day {
            Some(format!("The organisation lets a waiver run for {} days at most.", limits.waiver_days))
        } else if limits.needs_owner && waiver.owner.as_ref().is_none_or(|owner| owner.trim().is_empty()) {
            Some("The organisation wants each waiver to name its `owner`.".to_owned())
        } else {
            None
        }
    }

    /// Why a waiver does not count on a route that falls short of these controls.
    pub fn bars_waiver_on(
        &self,
        entry: &Spanned<WaiverEntry>,
        (host, route): (&str, &Route),
        lacking: &[&String],
    ) -> Option<String> {
        let fixed = self.fixed(self.above(entry)?, host, route).into_iter();
        let fixed = words::list(fixed.filter(|id| lacking.contains(id)));
        (!fixed.is_empty()).then(|| format!("The organisation lets no repository waive {fixed}."))
    }

    /// The repository's requirements and route entries that have no effect on these routes.
    pub fn overruled(&self, routes: &[(&str, &Route)]) -> Vec<Cause> {
        let Some(organisation) = &self.organisation else { return Vec::new() };
        let of_routes = self.file.route.iter().filter_map(|entry| {
            let mut selected = routes.iter().filter(|(host, route)| entry.get_ref().selects(host, route));
            let why = selected.find_map(|(host, route)| {
                self.bars_handing_over(entry, host, route).or_else(|| self.bars_kind(entry, host, route))
            })?;
            Some(self.overruling(entry, why))
        });
        let of_destinations = self.file.destination.iter().filter_map(|entry| {
            let mut selected = routes.iter().filter(|(_, route)| entry.get_ref().selects(route));
            Some(self.overruling(
                entry,
                selected.find_map(|(host, route)| self.bars_destination(entry, host, route))?,
            ))
        });
        organisation.overruled.iter().cloned().chain(of_routes).chain(of_destinations).collect()
    }

    pub fn overruling<T>(&self, entry: &Spanned<T>, why: String) -> Cause {
        Cause { at: self.origin_of(entry), ..Cause::new(Code::POLICY_OVERRULED, why) }
    }
}

fn lists(globs: &[String], name: &str) -> bool {
    globs.iter().any(|pattern| glob::matches(pattern, name))
}

fn moved<T>(entries: Vec<Spanned<T>>, by: usize) -> impl Iterator<Item = Spanned<T>> {
    entries.into_iter().map(move |it| Spanned::new(it.span().start + by..it.span().end + by, it.into_inner()))
}
