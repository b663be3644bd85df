//! Guards that vanished, stopped counting or were edited.

use super::{Pair, Place, change, counterparts, grouped, is_removed};
use crate::model::{Level, Phase, Severity};
use crate::report::{Change, ChangeKind, HookRow, RouteRow, StandingRow, Truth, WatchRow};

pub(super) fn changes(pair: &Pair) -> Vec<Change> {
    let guards = (pair.then.hooks.iter()).filter(|hook| {
        hook.phase == Phase::PreAction && hook.guard != Truth::No && pair.asks_about(&hook.host)
    });
    let mut changes = Vec::new();
    for guard in guards {
        changes.extend(vanished(pair, guard));
        for file in pair.edited_files(guard) {
            let doubt = match pair.now.level {
                Level::Static => " Only a probe shows whether it still refuses what it did.",
                Level::Guard | Level::Host => "",
            };
            let message = format!("{} is not what it was.{doubt}", pair.now.short_path(&file));
            if !changes.iter().any(|earlier: &Change| earlier.message == message) {
                changes.push(change(ChangeKind::GuardEdited, message, (Some(file), None)));
            }
        }
    }
    changes
}

impl<'a> Pair<'a> {
    /// Today's registrations of the same guard. Editing a matcher or a command gives a hook a new id.
    fn successors(&self, then: &HookRow) -> Vec<&'a HookRow> {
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

    fn edited_files(&self, then: &HookRow) -> Vec<String> {
        let successors = self.successors(then);
        let files = then.files.iter().map(|(path, digest)| (self.moved(path), digest));
        files
            .filter(|(path, digest)| {
                successors.iter().any(|now| now.files.get(path).is_some_and(|now| now != *digest))
            })
            .map(|(path, _)| path)
            .collect()
    }

    /// The file to look at when this guard does less than it did.
    pub(super) fn blame(&self, then: &HookRow) -> Place {
        let successors = self.successors(then);
        let is_new = |code: &str| {
            !self.then.findings.iter().any(|old| old.code == code && old.hooks.contains(&then.id))
        };
        let finding = self.now.findings.iter().find(|finding| {
            finding.severity != Severity::Note
                && finding.file.is_some()
                && is_new(&finding.code)
                && successors.iter().any(|now| finding.hooks.contains(&now.id))
        });
        match (self.edited_files(then).into_iter().next(), finding, successors.first()) {
            (Some(file), _, _) => (Some(file), None),
            (None, Some(finding), _) => (finding.file.clone(), finding.line),
            (None, None, Some(now)) => (Some(now.file.clone()), now.line),
            (None, None, None) => (Some(self.moved(&then.file)), None),
        }
    }
}

fn vanished(pair: &Pair, guard: &HookRow) -> Vec<Change> {
    let successors = pair.successors(guard);
    let host_is_gone = pair.now.hosts.iter().all(|host| host.id != guard.host);
    let mut losses = Vec::new();
    for then in pair.then.routes_of(&guard.host).filter(|route| route.offered && !is_removed(route)) {
        let stood = |watch: &&WatchRow| watch.id == guard.id && watch.standing != StandingRow::RuledOut;
        let Some(watch) = then.hooks.iter().find(stood) else { continue };
        if host_is_gone {
            losses.push((("is gone, with all of this host's files".to_owned(), None), then.tool.clone()));
        }
        for now in counterparts(pair.now, then).into_iter().filter(|now| now.offered && !is_removed(now)) {
            let how = loss(watch, now, &successors).filter(|_| !is_replaced(watch, then, now));
            losses.extend(how.map(|how| ((how, pair.waiver(now)), now.tool.clone())));
        }
    }
    let lost = grouped(losses).into_iter().map(|((how, waiver), tools)| {
        let routes = pair.routes_named(&guard.host, &tools);
        let message = format!("`{}` stood before {routes}, and {}.", guard.name, how.trim_end_matches('.'));
        let host = Some(guard.host.clone());
        Change { host, tools, waiver, ..change(ChangeKind::GuardVanished, message, pair.blame(guard)) }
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
