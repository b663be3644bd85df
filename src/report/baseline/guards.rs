//! Guards that vanished, stopped counting or were edited.

use super::{Blame, Pair, change, counterparts, grouped, is_removed, was_idle};
use crate::model::{Basis, Level, Phase, Severity, Status};
use crate::report::{Change, ChangeKind, FindingRow, HookRow, RouteRow, StandingRow, Truth, WatchRow};
use crate::text::words;

pub(super) fn changes(pair: &Pair) -> Vec<Change> {
    let guards = (pair.then.hooks.iter()).filter(|hook| {
        hook.phase == Phase::PreAction && hook.guard != Truth::No && pair.asks_about(&hook.host)
    });
    let mut changes = Vec::new();
    for guard in guards.filter(|guard| !pair.is_disowned(guard)) {
        changes.extend(vanished(pair, guard));
        for file in pair.edited_files(guard) {
            let doubt = match pair.now.level {
                Level::Static | Level::Destination => {
                    " Run the gate in `probe` mode to see whether it still refuses the same calls."
                }
                Level::Guard | Level::Host => "",
            };
            let message = format!("{} changed.{doubt}", pair.now.short_path(&file));
            if !changes.iter().any(|earlier: &Change| earlier.message == message) {
                changes.push(change(
                    ChangeKind::GuardEdited,
                    message,
                    Blame { file: Some(file), ..Blame::default() },
                ));
            }
        }
    }
    changes
}

impl<'a> Pair<'a> {
    /// Today's registrations of the same guard. Editing a matcher or a command gives a hook a new id.
    pub(super) fn successors(&self, then: &HookRow) -> Vec<&'a HookRow> {
        let on_host = || self.now.hooks.iter().filter(|now| now.host == then.host);
        let is_new = |now: &HookRow| self.then.hooks.iter().all(|other| other.id != now.id);
        let command = then.command.replace(&self.then.repository, &self.now.repository);
        let has_same_files =
            |now: &HookRow| !then.files.is_empty() && then.files.values().eq(now.files.values());
        let same: Vec<_> = on_host()
            .filter(|now| now.id == then.id || now.command == command || (is_new(now) && has_same_files(now)))
            .collect();
        if same.is_empty() {
            on_host().filter(|now| is_new(now) && now.name == then.name).collect()
        } else {
            same
        }
    }

    /// It is as it was, and the policy now says that it is no guard. That is told of as the policy's change.
    pub(super) fn is_disowned(&self, then: &HookRow) -> bool {
        let is_disowned = |now: &&HookRow| now.guard == Truth::No && now.basis == Some(Basis::Declared);
        then.guard != Truth::No
            && self.successors(then).iter().any(is_disowned)
            && self.edits_of(then).is_empty()
    }

    pub(super) fn edited_files(&self, then: &HookRow) -> Vec<String> {
        let successors = self.successors(then);
        let files = then.files.iter().map(|(path, digest)| (self.moved(path), digest));
        files
            .filter(|(path, digest)| {
                successors.iter().any(|now| now.files.get(path).is_some_and(|now| now != *digest))
            })
            .map(|(path, _)| path)
            .collect()
    }

    /// What was done to a hook's registration and files, as clauses.
    pub(super) fn edits_of(&self, then: &HookRow) -> Vec<String> {
        let (successors, name) = (self.successors(then), &then.name);
        let Some(now) = successors.iter().min_by_key(|now| (now.id != then.id, now.event != then.event))
        else {
            return vec![format!("removes the hook `{name}`")];
        };
        let matcher =
            |hook: &HookRow| hook.matcher.clone().filter(|it| !it.is_empty()).unwrap_or("*".to_owned());
        let (was, is) = (matcher(then), matcher(now));
        let is_same_command =
            now.command == then.command.replace(&self.then.repository, &self.now.repository);
        // A hook that was registered twice has lost one of its registrations, and the other is as it was.
        let is_twin = now.id != then.id && self.then.hooks.iter().any(|other| other.id == now.id);
        let registration = match () {
            () if is_twin => Some(format!("removes one registration of `{name}`")),
            () if now.event != then.event => {
                Some(format!("moves `{name}` from `{}` to `{}`", then.event, now.event))
            }
            () if was != is => Some(format!("gives `{name}` the matcher `{is}` in place of `{was}`")),
            () if !is_same_command => Some(format!("rewrites the command that starts `{name}`")),
            () => None,
        };
        let files =
            self.edited_files(then).into_iter().map(|file| format!("edits `{}`", self.now.short_path(&file)));
        registration.into_iter().chain(files).collect()
    }

    /// The worst new finding about what a hook has become.
    pub(super) fn new_finding(&self, then: &HookRow) -> Option<&'a FindingRow> {
        let successors = self.successors(then);
        let is_new = |code: &str| {
            !self.then.findings.iter().any(|old| old.code == code && old.hooks.contains(&then.id))
        };
        self.now.findings.iter().find(|finding| {
            finding.severity != Severity::Note
                && finding.file.is_some()
                && is_new(&finding.code)
                && successors.iter().any(|now| finding.hooks.contains(&now.id))
        })
    }

    /// The file to look at when this hook does less than it did.
    pub(super) fn blame(&self, then: &HookRow) -> Blame {
        let (finding, edits) = (self.new_finding(then), self.edits_of(then));
        if let Some(finding) = finding.filter(|_| edits.is_empty()) {
            return blame_finding(finding);
        }
        let (file, line) =
            match (self.edited_files(then).into_iter().next(), finding, self.successors(then).first()) {
                (Some(file), _, _) => (Some(file), None),
                (None, Some(finding), _) => (finding.file.clone(), finding.line),
                (None, None, Some(now)) => (Some(now.file.clone()), now.line),
                (None, None, None) => (Some(self.moved(&then.file)), None),
            };
        Blame { file, line, edit: Some(words::list(edits)).filter(|edit| !edit.is_empty()) }
    }
}

pub(super) fn blame_finding(finding: &FindingRow) -> Blame {
    let edit = match finding.switch() {
        Some((key, value)) => format!("sets `{key}` to {value}"),
        None => format!("brings in a {}: {}", finding.severity, finding.title),
    };
    Blame::new(finding.file.clone(), finding.line, edit)
}

fn vanished(pair: &Pair, guard: &HookRow) -> Vec<Change> {
    let successors = pair.successors(guard);
    let host_is_gone = pair.now.hosts.iter().all(|host| host.id != guard.host);
    let is_successor = |watch: &WatchRow| successors.iter().any(|hook| hook.id == watch.id);
    let still_stands = (pair.now.routes_of(&guard.host).flat_map(|route| &route.hooks))
        .any(|watch| is_successor(watch) && watch.standing != StandingRow::RuledOut);
    let mut losses = Vec::new();
    for then in pair.then.routes_of(&guard.host).filter(|route| route.offered && !is_removed(route)) {
        let stood = |watch: &&WatchRow| watch.id == guard.id && watch.standing != StandingRow::RuledOut;
        let Some(watch) = then.hooks.iter().find(stood) else { continue };
        if host_is_gone {
            losses.push((("is gone, with all of this host's files".to_owned(), None), then));
        }
        for now in counterparts(pair.now, then).into_iter().filter(|now| now.offered && !is_removed(now)) {
            let how = loss(watch, now, &successors).filter(|_| !is_replaced(watch, then, now));
            // A guard may be narrowed away from a waived route on which nothing was shown to be refused.
            let waiver = if still_stands && was_idle(then) { now.waiver.clone() } else { pair.waiver(now) };
            losses.extend(how.map(|how| ((how, waiver), now)));
        }
    }
    // Routes of which the policy asks no hook are named only when the guard was for nothing else.
    let needs_hook = |route: &RouteRow| route.has_gap() || route.status == Status::Covered;
    if still_stands || losses.iter().any(|(_, route)| needs_hook(route)) {
        losses.retain(|(_, route)| needs_hook(route));
    }
    let losses = losses.into_iter().map(|(how, route)| (how, route.tool.clone()));
    let lost = grouped(losses).into_iter().map(|((how, waiver), tools)| {
        let (name, routes) = (&guard.name, pair.routes_named(&guard.host, &tools));
        let message = format!("`{name}` stood before {routes}, and {}.", how.trim_end_matches('.'));
        let (host, effect) =
            (Some(guard.host.clone()), Some(format!("use {routes} with no check by `{name}`")));
        Change {
            host,
            tools,
            waiver,
            effect,
            ..change(ChangeKind::GuardVanished, message, pair.blame(guard))
        }
    });
    lost.collect()
}

/// How the guard's standing on a route got worse, if it did.
fn loss(then: &WatchRow, now: &RouteRow, successors: &[&HookRow]) -> Option<String> {
    let watches = now.hooks.iter().filter(|watch| successors.iter().any(|hook| hook.id == watch.id));
    let Some(best) = watches.min_by_key(|watch| watch.standing) else {
        let how = if successors.is_empty() {
            "is no longer registered"
        } else {
            "its matcher no longer reaches there"
        };
        return Some(how.to_owned());
    };
    let how = if best.standing == StandingRow::InDoubt { "is now in doubt" } else { "no longer counts" };
    (best.standing > then.standing)
        .then(|| format!("{how}. {}", best.reason.as_deref().unwrap_or_default()))
        .map(|text| text.trim_end().to_owned())
}

/// A newcomer is known to do all that the guard did here. One of unknown purpose replaces nothing.
fn is_replaced(guard: &WatchRow, then: &RouteRow, now: &RouteRow) -> bool {
    let owed = if guard.supplies.is_empty() { &now.required } else { &guard.supplies };
    let newcomers = || {
        let is_new = |watch: &&WatchRow| then.hooks.iter().all(|earlier| earlier.id != watch.id);
        now.hooks.iter().filter(is_new).filter(|watch| watch.standing == StandingRow::Counts)
    };
    !owed.is_empty() && owed.iter().all(|control| newcomers().any(|watch| watch.supplies.contains(control)))
}
