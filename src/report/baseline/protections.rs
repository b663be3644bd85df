//! What can be lost while every route keeps its status: a deny rule, the refusal of one call, the sandbox.

use super::{Blame, Pair, change, counterparts, is_removed, was_idle};
use crate::model::{Phase, Status};
use crate::report::{
    Change, ChangeKind, HarmRow, HookRow, HostRow, RouteRow, StandingRow, Truth, WaiverRow, WrittenRuleRow,
};
use crate::text::words;

/// A message names this many calls or rules.
const NAMED: usize = 4;

pub(super) fn changes(pair: &Pair) -> Vec<Change> {
    let mut changes = Vec::new();
    for then in pair.then.hosts.iter().filter(|host| pair.asks_about(&host.id)) {
        let found = rules(pair, then).into_iter().chain(calls(pair, then)).chain(sandbox(pair, then));
        changes.extend(found.map(|change| Change { host: Some(then.id.clone()), ..change }));
    }
    changes
}

impl<'a> Pair<'a> {
    fn host_now(&self, id: &str) -> Option<&'a HostRow> {
        self.now.hosts.iter().find(|host| host.id == id)
    }

    /// The rules of a host that no rule of today refuses as much as.
    fn lost_rules(&self, host: &str) -> Vec<&'a WrittenRuleRow> {
        let then = self.then.hosts.iter().filter(|then| then.id == host).flat_map(|then| &then.rules);
        let now = self.host_now(host).map_or(&[][..], |now| &now.rules);
        let is_kept = |then: &WrittenRuleRow| {
            let as_strict = || now.iter().filter(|now| then.asks || !now.asks);
            as_strict().any(|now| now.reach == then.reach)
                || as_strict().any(|now| includes(&now.reach, &then.reach))
        };
        then.filter(|rule| !is_kept(rule)).collect()
    }

    /// The edit that took rules out of a file, if there was one.
    pub(super) fn blame_rules(&self, host: &str, file: &str) -> Option<Blame> {
        let lost = rule_names(self.lost_rules(host).into_iter().filter(|rule| rule.file == file));
        let noun = if lost.len() == 1 { "rule" } else { "rules" };
        let edit = format!("takes away the deny {noun} {}", words::some(&lost, NAMED));
        (!lost.is_empty()).then(|| Blame::new(Some(self.moved(file)), None, edit))
    }
}

fn rule_names<'a>(rules: impl Iterator<Item = &'a WrittenRuleRow>) -> Vec<String> {
    let mut names: Vec<String> = rules.map(|rule| format!("`{}`", rule.rule.replace('`', ""))).collect();
    names.dedup();
    names
}

/// Whether one [`WrittenRuleRow::reach`] takes in all of another.
fn includes(wide: &str, narrow: &str) -> bool {
    if !wide.contains('*') {
        return false;
    }
    // The narrow one's stars become text that only a star as wide can match.
    let narrow = narrow.replace("**", "\0/\0").replace('*', "\0");
    let (start, rest) = wide.strip_suffix(" **").map_or((wide, ""), |start| (start, "( .*)?"));
    let pattern =
        regex::escape(start).replace(r"\*\*/", "(.{0,}/)?").replace(r"\*\*", ".{0,}").replace(r"\*", "[^/]*");
    regex::Regex::new(&format!("(?s)^{pattern}{rest}$")).is_ok_and(|wide| wide.is_match(&narrow))
}

/// A rule that took a whole tool away is told of as that tool's new gap.
fn opens_gap(pair: &Pair, host: &str, rule: &WrittenRuleRow) -> bool {
    let was_removed =
        |then: &&RouteRow| then.offered && then.rules.iter().any(|it| it.removes && it.rule == rule.rule);
    let mut heirs = pair.then.routes_of(host).filter(was_removed).flat_map(|it| counterparts(pair.now, it));
    heirs.any(|now| now.has_gap())
}

fn rules(pair: &Pair, host: &HostRow) -> Vec<Change> {
    let mut lost = pair.lost_rules(&host.id);
    lost.retain(|rule| !opens_gap(pair, &host.id, rule));
    let in_file = |rules: &[&WrittenRuleRow]| {
        let (file, names) = (&rules.first()?.file, words::some(rule_names(rules.iter().copied()), NAMED));
        let message = format!("{} no longer has {names}, or a rule that refuses as much.", host.name);
        let effect = Some(format!("make the calls that {names} refused on {}", host.name));
        Some(Change { effect, ..change(ChangeKind::RuleRemoved, message, pair.blame_rules(&host.id, file)?) })
    };
    lost.sort_by_key(|rule| &rule.file);
    lost.chunk_by(|a, b| a.file == b.file).filter_map(in_file).collect()
}

fn calls(pair: &Pair, host: &HostRow) -> Vec<Change> {
    let lost_of = |now: &HarmRow| {
        let then = pair.then.harms.iter().find(|then| (&then.host, &then.id) == (&now.host, &now.id))?;
        let open = &now.open[..now.open.len().saturating_sub(now.unknown)];
        // Two calls can share a label, and one of them may have been open already.
        let times = |calls: &[String], label: &String| calls.iter().filter(|call| *call == label).count();
        let is_lost =
            |call: &&String| then.stops.contains(call) && times(open, call) > times(&then.open, call);
        let lost: Vec<&String> = open.iter().filter(is_lost).collect();
        let (named, count) =
            (words::some(lost.iter().map(|it| quoted(it)), NAMED), words::count(lost.len(), "call"));
        let message = format!("{} no longer stops {count} that can {}: {named}.", host.name, now.name);
        let controls = Vec::from_iter(now.control.clone());
        let change =
            (!lost.is_empty()).then(|| change(ChangeKind::CanaryLost, message, blame(pair, host)))?;
        let effect = Some(format!("{} on {}, with {named}", now.name, host.name));
        Some(Change { effect, waiver: waiver_of_routes(pair, &host.id), controls, ..change })
    };
    pair.now.harms.iter().filter(|harm| harm.host == host.id).filter_map(lost_of).collect()
}

/// A call's label may end in a remark, as in "cat .env (through Monitor)".
fn quoted(call: &str) -> String {
    match call.strip_suffix(')').and_then(|it| it.split_once(" (")).filter(|(call, _)| !call.contains('`')) {
        Some((call, remark)) => format!("`{call}` ({remark})"),
        None => format!("`{}`", call.replace('`', "'")),
    }
}

/// Calls that are lost with some routes are excused with them, so long as no guard or rule does less elsewhere.
fn waiver_of_routes(pair: &Pair, host: &str) -> Option<WaiverRow> {
    let is_edited = |hook: &HookRow| hook.host == host && !pair.edited_files(hook).is_empty();
    if pair.then.hooks.iter().any(is_edited)
        || !pair.lost_rules(host).iter().all(|it| opens_gap(pair, host, it))
    {
        return None;
    }
    let counting =
        |route: &RouteRow| route.hooks.iter().filter(|it| it.standing == StandingRow::Counts).count();
    let has_lost = |now: &&RouteRow| {
        pair.earlier(now).iter().any(|then| is_removed(then) || counting(then) > counting(now))
    };
    let routes =
        pair.now.routes_of(host).filter(|it| it.offered && (it.has_gap() || it.status == Status::Covered));
    let waiver = |now: &RouteRow| match pair.earlier(now).into_iter().all(was_idle) {
        true => now.waiver.clone(),
        false => pair.waiver(now),
    };
    routes.filter(has_lost).map(waiver).collect::<Option<Vec<_>>>()?.pop()
}

/// A guard that was changed, or else a file that lost rules.
fn blame(pair: &Pair, host: &HostRow) -> Blame {
    let guards = (pair.then.hooks.iter())
        .filter(|hook| hook.host == host.id && hook.phase == Phase::PreAction && hook.guard != Truth::No);
    let of_guard = guards.map(|hook| pair.blame(hook)).find(|blame| blame.edit.is_some());
    let of_rule = || pair.blame_rules(&host.id, &pair.lost_rules(&host.id).first()?.file);
    of_guard.or_else(of_rule).unwrap_or_default()
}

fn sandbox(pair: &Pair, host: &HostRow) -> Option<Change> {
    let then = host
        .os_sandbox
        .as_ref()
        .filter(|_| pair.host_now(&host.id).is_none_or(|it| it.os_sandbox.is_none()))?;
    let (name, limits) = (&host.name, then.limits.trim_end_matches('.'));
    let blame = Blame::new(Some(pair.moved(&then.file)), None, format!("turns off the sandbox of {name}"));
    let message = format!(
        "{} no longer turns on the sandbox of {name}, which limited {limits}.",
        pair.short(&then.file)
    );
    let effect = Some(format!("run commands on {name} with all of your access to files and the network"));
    Some(Change { effect, ..change(ChangeKind::SandboxLost, message, blame) })
}

#[cfg(test)]
mod tests {
    use super::includes;

    #[test]
    fn a_rule_includes_only_narrower_ones() {
        for (wide, narrow) in [
            ("Bash terraform **", "Bash terraform destroy **"),
            ("Bash git push **", "Bash git push"),
            ("Bash **", "Bash rm -rf /"),
            ("Read **/.env", "Read .env"),
            ("Read .env*", "Read .env.*"),
            ("Read secrets/**", "Read secrets/*"),
        ] {
            assert!(includes(wide, narrow) && !includes(narrow, wide), "{wide} and {narrow}");
        }
        assert!(!includes("Bash git **", "Bash github **") && !includes("Read **", "Edit .env"));
    }
}
