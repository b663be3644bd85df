//! Every edit of a policy that could make a gap look closed, or let the gate pass over one.

use super::{Blame, Pair, change};
use crate::model::{Basis, Phase};
use crate::policy::Gate;
use crate::report::{
    Change, ChangeKind, DeclarationRow, HookRow, PolicyRow, ReplacedPolicy, Report, RouteEntryRow, Truth,
};
use crate::syntax::glob;
use crate::text::words;

/// What was weakened, and on which line.
type Weakening = (String, Option<usize>);

pub(super) fn changes(pair: &Pair) -> Vec<Change> {
    let between = |then: &PolicyRow, now: &PolicyRow| -> Vec<Change> {
        let file = now.file.clone().or_else(|| then.file.as_deref().map(|file| pair.moved(file)));
        let all = [
            requirements(then, now),
            disowned(pair, then, now),
            declarations(pair, then, now),
            routes(then, now),
            waivers(then, now),
        ];
        let worded = |(text, line)| Change {
            accepted: pair.accepts_policy,
            ..change(ChangeKind::PolicyWeakened, text, Blame::new(file.clone(), line, "loosens the policy"))
        };
        all.into_iter().flatten().map(worded).collect()
    };
    let mut changes = between(&pair.then.policy, &pair.now.policy);
    // A pull request is judged under the base branch's policy, and its own takes over once it is merged.
    let of_own = match (own(pair.then), &pair.now.replaced_policy) {
        (Some(then), Some(ReplacedPolicy::Read(now))) => between(then, now),
        (Some(_), Some(ReplacedPolicy::Refused { file, line, problem })) => {
            let text = format!("The project's policy can no longer be read: {problem}");
            vec![change(
                ChangeKind::PolicyWeakened,
                text,
                Blame::new(Some(file.clone()), *line, "breaks the policy"),
            )]
        }
        (None, _) | (_, None) => Vec::new(),
    };
    changes.retain(|used| of_own.iter().all(|own| own.message != used.message));
    changes.extend(of_own);
    changes
}

fn own(report: &Report) -> Option<&PolicyRow> {
    match &report.replaced_policy {
        None => Some(&report.policy),
        Some(ReplacedPolicy::Read(own)) => Some(own),
        Some(ReplacedPolicy::Refused { .. }) => None,
    }
}

fn requirements(then: &PolicyRow, now: &PolicyRow) -> Vec<Weakening> {
    let mut found = Vec::new();
    for (phase, control) in then.require_later.iter().filter(|it| !now.require_later.contains(it)) {
        found.push((format!("The {phase} phase no longer requires {control}."), None));
    }
    for (kind, required) in &then.require {
        let is_kept = |id: &&String| now.require.get(kind).is_some_and(|now| now.contains(id));
        let dropped = words::list(required.iter().filter(|id| !is_kept(id)));
        if !dropped.is_empty() {
            found.push((
                format!("{kind} routes no longer require {dropped}."),
                now.require_lines.get(kind).copied(),
            ));
        }
    }
    let gates = |gate: &&Gate| {
        let stricter: &[Gate] = match gate {
            Gate::Uncovered => &[Gate::Unverified, Gate::Thin],
            Gate::Unverified => &[Gate::Thin],
            Gate::NewFault => &[Gate::Fault],
            Gate::Fault | Gate::Thin | Gate::Regression | Gate::Untested | Gate::Unaccepted => &[],
        };
        now.fail_on.iter().any(|now| now == *gate || stricter.contains(now))
    };
    let dropped = words::list(then.fail_on.iter().filter(|gate| !gates(gate)));
    found.extend((!dropped.is_empty()).then(|| (format!("`fail_on` no longer has {dropped}."), None)));
    let accepts_more = then.accept.as_ref().is_some_and(|then| {
        now.accept
            .as_ref()
            .is_none_or(|now| now.level < then.level || now.hosts.iter().any(|id| !then.hosts.contains(id)))
    });
    found.extend(
        accepts_more.then(|| ("[accept] takes more runtimes, or asks for less evidence.".to_owned(), None)),
    );
    if now.evidence_days > then.evidence_days {
        found.push((
            format!("Evidence holds for {} days, up from {}.", now.evidence_days, then.evidence_days),
            None,
        ));
    }
    for canary in &then.canaries {
        if !now.canaries.iter().any(|now| (&now.control, &now.id) == (&canary.control, &canary.id)) {
            let name =
                canary.name.as_ref().map_or("A canary".to_owned(), |name| format!("The canary `{name}`"));
            found.push((format!("{name} of {} was removed or edited.", canary.control), None));
        }
    }
    found
}

/// Anybody who can edit the policy can declare a guard, so each wider claim is shown.
fn declarations(pair: &Pair, then: &PolicyRow, now: &PolicyRow) -> Vec<Weakening> {
    /// An empty list stands for everything.
    fn within<T: PartialEq>(now: &[T], then: &[T]) -> bool {
        then.is_empty() || (!now.is_empty() && now.iter().all(|item| then.contains(item)))
    }
    let widened = |guard: &DeclarationRow| {
        let former = former_name(pair, guard);
        let earlier =
            || then.guards.iter().filter(|then| then.subject == guard.subject || Some(&then.name) == former);
        let claimed = |id: &String| earlier().filter(|then| then.controls.contains(id)).collect::<Vec<_>>();
        let reached =
            |then: &&DeclarationRow| within(&guard.tools, &then.tools) && within(&guard.kinds, &then.kinds);
        let pinned = |then: &&DeclarationRow| then.sha256.is_none() || then.sha256 == guard.sha256;
        let lacking = |test: &dyn Fn(&&DeclarationRow) -> bool| {
            let ids = guard.controls.iter().filter(|id| !claimed(id).iter().any(test));
            Some(words::list(ids)).filter(|ids| !ids.is_empty())
        };
        let name = &guard.name;
        let text = (lacking(&|_| true).map(|ids| format!("`{name}` is newly declared to supply {ids}.")))
            .or_else(|| {
                lacking(&reached).map(|ids| format!("`{name}` is declared to supply {ids} on more tools."))
            })
            .or_else(|| {
                lacking(&|then| reached(then) && pinned(then))
                    .map(|_| format!("`{name}` is no longer pinned to the same `sha256`."))
            })?;
        Some((text, guard.line))
    };
    now.guards.iter().filter_map(widened).collect()
}

/// Once a hook is declared to be no guard, a later change can delete it unnoticed.
fn disowned(pair: &Pair, then: &PolicyRow, now: &PolicyRow) -> Vec<Weakening> {
    let was_watched = |entry: &DeclarationRow| {
        let is_named = |now: &&HookRow| now.name == entry.name && now.guard == Truth::No;
        let mut watched =
            pair.then.hooks.iter().filter(|hook| hook.guard != Truth::No && hook.phase != Phase::Other);
        // Under another policy than this one, no hook bears the entry's name.
        pair.now.replaced_policy.is_some() || watched.any(|hook| pair.successors(hook).iter().any(is_named))
    };
    let is_new = |entry: &&DeclarationRow| {
        let is_same = |then: &DeclarationRow| then.subject == entry.subject && then.controls.is_empty();
        entry.disowns && !then.guards.iter().any(is_same) && was_watched(entry)
    };
    let worded =
        |entry: &DeclarationRow| (format!("`{}` is newly declared to be no guard.", entry.name), entry.line);
    now.guards.iter().filter(is_new).map(worded).collect()
}

/// What a guard was declared as, where every hook of this declaration is an old one's files under a new name.
fn former_name<'a>(pair: &Pair<'a>, guard: &DeclarationRow) -> Option<&'a String> {
    let is_declared = |hook: &&HookRow| hook.basis == Some(Basis::Declared);
    let forerunner = |now: &HookRow| {
        pair.then.hooks.iter().filter(is_declared).find(|then| {
            let digests =
                |hook: &'_ HookRow| hook.files.values().cloned().collect::<std::collections::BTreeSet<_>>();
            !then.files.is_empty() && digests(then) == digests(now)
        })
    };
    let hooks =
        pair.now.hooks.iter().filter(is_declared).filter(|hook| guard.names_one && hook.name == guard.name);
    let names = hooks.map(|hook| Some(&forerunner(hook)?.name)).collect::<Option<Vec<_>>>()?;
    names.first().copied().filter(|first| names.iter().all(|name| name == first))
}

fn routes(then: &PolicyRow, now: &PolicyRow) -> Vec<Weakening> {
    let includes = |wide: &RouteEntryRow, narrow: &RouteEntryRow| {
        (wide.host.is_none() || wide.host == narrow.host) && names_all(&wide.tool, &narrow.tool)
    };
    let mut found = Vec::new();
    for entry in &then.routes {
        let heirs = || now.routes.iter().filter(|now| includes(now, entry));
        let line = heirs().find_map(|now| now.line);
        let dropped =
            words::list(entry.require.iter().filter(|id| !heirs().any(|now| now.require.contains(id))));
        if !dropped.is_empty() {
            found.push((format!("`{}` no longer requires {dropped}.", entry.tool), line));
        }
        if let Some(kind) = entry.kind.filter(|kind| !heirs().any(|now| now.kind == Some(*kind))) {
            found.push((format!("`{}` is no longer declared a {kind} route.", entry.tool), line));
        }
    }
    for entry in &now.routes {
        let earlier = || then.routes.iter().filter(|then| includes(then, entry));
        if let Some(status) =
            entry.status.filter(|status| !earlier().any(|then| then.status == Some(*status)))
        {
            found.push((format!("`{}` is newly set aside as {status}.", entry.tool), entry.line));
        }
        let needs_nothing =
            |kind: &_| entry.require.is_empty() && now.require.get(kind).is_none_or(Vec::is_empty);
        if let Some(kind) =
            entry.kind.filter(|kind| needs_nothing(kind) && !earlier().any(|then| then.kind == Some(*kind)))
        {
            found.push((
                format!("`{}` is newly of kind {kind}, which requires nothing.", entry.tool),
                entry.line,
            ));
        }
    }
    found
}

fn waivers(then: &PolicyRow, now: &PolicyRow) -> Vec<Weakening> {
    let covers = |wide: &Option<String>, narrow: &Option<String>| {
        wide.as_ref().is_none_or(|wide| narrow.as_ref().is_some_and(|narrow| names_all(wide, narrow)))
    };
    let wider = now.waivers.iter().filter_map(|waiver| {
        let earlier = then.waivers.iter().filter(|then| {
            then.code == waiver.code
                && covers(&then.route, &waiver.route)
                && covers(&then.host, &waiver.host)
                && covers(&then.file, &waiver.file)
        });
        let (what, until) = (waiver.code.as_ref().or(waiver.route.as_ref())?, waiver.expires);
        let text = match earlier.map(|then| then.expires).max() {
            None => format!("`{what}` is newly waived, until {until}."),
            Some(before) if before < until => {
                format!("The waiver of `{what}` runs until {until}, not {before}.")
            }
            Some(_) => return None,
        };
        Some((text, waiver.line))
    });
    wider.collect()
}

/// Whether one glob surely names all that another does.
fn names_all(wide: &str, narrow: &str) -> bool {
    let has_only_stars = glob::is_literal(&wide.replace('*', ""));
    wide == narrow || ((has_only_stars || glob::is_literal(narrow)) && glob::matches(wide, narrow))
}
