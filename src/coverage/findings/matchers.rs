//! Matchers that miss what their author meant.

use std::collections::BTreeSet;

use super::hooks::about;
use super::names::{Likeness, Meant, meant, plain_names, seen_as};
use super::{Canonical, Finding};
use crate::coverage::{Case, Census};
use crate::model::{Cause, Code, Fact, Kind, Pattern, Reach, Route, Severity, Status, SurveyedHook};
use crate::text::words;

/// One written matcher, and what it does on each route.
struct Written<'a> {
    case: Case<'a>,
    hook: &'a SurveyedHook,
    text: &'a str,
    matched: Vec<&'a Fact>,
}

pub(super) fn of(case: Case, census: &Census, canonical: Canonical) -> Vec<Finding> {
    let mut matched = vec![Vec::new(); case.survey.hooks.len()];
    for (hook, watch) in (0..case.survey.routes.len()).flat_map(|route| census.graph.watches(route)) {
        matched[hook].push(&watch.selection.matched);
    }
    let mut found = Vec::new();
    for (hook, matched) in case.survey.hooks.iter().zip(matched) {
        let is_judged = matches!(hook.hook.matcher.pattern, Pattern::Names(_) | Pattern::Regex { .. });
        let Some(text) = hook.hook.matcher.text.as_deref().filter(|_| is_judged && !matched.is_empty())
        else {
            continue;
        };
        let written = Written { case, hook, text, matched };
        let mistakes = written.mistakes(canonical);
        // A wider matcher would not widen a hook that something else narrows.
        let is_narrowed = hook.limits().any(|limit| limit.cause().code == Code::HOOK_NARROWED);
        if hook.may_guard() && !is_narrowed {
            let unreached = written.unreached(census).filter(|_| mistakes.is_empty());
            found.extend(unreached.or_else(|| written.misses(census, canonical)));
        }
        found.extend(mistakes);
    }
    found
}

impl Written<'_> {
    fn finding(&self, cause: Cause) -> Finding {
        about(self.hook, Cause { at: self.hook.hook.matcher.origin.clone(), ..cause })
    }

    /// The text that the host tries, where it has rewritten some names.
    fn in_effect(&self) -> &str {
        if let Pattern::Regex { source, .. } = &self.hook.hook.matcher.pattern { source } else { self.text }
    }

    fn routes(&self) -> impl Iterator<Item = (&Route, &Fact)> {
        self.case.survey.routes.iter().zip(self.matched.iter().copied())
    }

    fn mistakes(&self, canonical: Canonical) -> Vec<Finding> {
        let undecided = self
            .matched
            .iter()
            .find_map(|fact| if let Fact::Unknown(cause) = fact { Some(cause) } else { None });
        if let Some(cause) = undecided {
            return vec![self.finding(cause.clone())];
        }
        let is_dead = self.matched.iter().all(|fact| fact.is_no());
        let mut names = plain_names(self.text);
        names.retain(|name| self.in_effect().contains(name));
        let mut found: Vec<Finding> =
            names.iter().filter_map(|name| self.mistake_in(name, is_dead, canonical)).collect();
        if is_dead && found.is_empty() && !self.may_be_for_a_server() {
            let text =
                format!("No tool of {} fits it, so the hook never fires.", self.case.survey.table.name);
            let finding =
                self.finding(Cause { meant: self.for_its_servers(), ..Cause::new(Code::MATCHER_DEAD, text) });
            // A plain name may be a tool that census has not met, unless the policy relies on the hook.
            let is_plain = names == [self.text] && self.hook.declared_by.is_empty();
            found.push(finding.at_most(if is_plain { Severity::Warning } else { Severity::Fault }));
        }
        found
    }

    /// A matcher in Claude Code's names for MCP tools, in this host's names for the same servers.
    fn for_its_servers(&self) -> Option<String> {
        let renamed = self.case.survey.routes.iter().filter_map(|route| {
            let seen = route
                .sightings
                .iter()
                .find(|seen| seen.open.is_some() && seen.channel == self.hook.hook.channel)?;
            let is_meant = self.text == "mcp__.*"
                || self.text.starts_with(&format!("mcp__{}__", route.server.as_ref()?));
            is_meant.then_some(format!("{}.*", seen.names.first()?))
        });
        Some(renamed.collect::<Vec<_>>().join("|")).filter(|matcher| !matcher.is_empty())
    }

    /// A server's tools are not known until a transcript lists them, and it may be set up elsewhere.
    fn may_be_for_a_server(&self) -> bool {
        let survey = self.case.survey;
        let servers =
            survey.routes.iter().flat_map(|route| &route.sightings).filter(|seen| seen.open.is_some());
        let mut starts = servers.flat_map(|seen| &seen.names).chain(&survey.table.mcp_prefix);
        starts.any(|start| {
            !start.is_empty()
                && [self.text, self.in_effect()].iter().any(|text| text.contains(start.as_str()))
        })
    }

    fn mistake_in(&self, name: &str, is_dead: bool, canonical: Canonical) -> Option<Finding> {
        let (survey, channel) = (self.case.survey, self.hook.hook.channel.as_str());
        let host = &survey.table.name;
        if let Some(cause) = self.server_mistake(name) {
            return cause.map(|cause| self.finding(cause));
        }
        let (route, likeness) = match meant(name, channel, survey, canonical) {
            Meant::Tool(index, likeness) if self.matched[index].is_no() => (&survey.routes[index], likeness),
            Meant::Nothing if !is_dead && !self.selects_by_part(name) => {
                let cause = Cause::new(
                    Code::MATCHER_DEAD,
                    format!("{host} has no tool `{name}`, so this part selects nothing."),
                );
                return Some(
                    self.finding(cause.fix("Correct the name, or remove it.")).at_most(Severity::Warning),
                );
            }
            Meant::Tool(..) | Meant::Absent | Meant::Nothing => return None,
        };
        if let Some(cause) = self.other_name(route, name) {
            return Some(self.finding(cause));
        }
        let right = seen_as(route, channel).next()?;
        let why = match likeness {
            Likeness::Same => {
                let text = format!(
                    "{host} tries the whole matcher on a tool's name alone, so it misses a tool that it names."
                );
                let fix = "Write plain names joined by `|`, with no spaces, and test arguments in the hook.";
                let meant = plain_names(self.text).join("|");
                return Some(self.finding(Cause::new(Code::MATCHER_DEAD, text).fix(fix).meaning(meant)));
            }
            Likeness::Case => "Matchers are case-sensitive".to_owned(),
            Likeness::Legacy => format!("`{name}` is an old name"),
            Likeness::Offered => format!("`{name}` is only the model's name for the tool"),
            Likeness::Foreign => format!("`{name}` is another host's name"),
            Likeness::Slip => format!("There is no tool `{name}`"),
        };
        let text =
            format!("{why}: {host} shows the tool to hooks as `{right}`, so this hook does not fire for it.");
        // Several hosts read one file, so a name that is right on another must stay.
        let (fix, meant) = if name == route.canonical {
            (format!("Add `|{right}` to the matcher."), format!("{}|{right}", self.text))
        } else {
            (format!("Write `{right}` for `{name}`."), self.with(name, right))
        };
        Some(self.finding(Cause::new(Code::MATCHER_MISSPELT, text).fix(fix).meaning(meant)))
    }

    /// The matcher with one of its names replaced.
    fn with(&self, name: &str, right: &str) -> String {
        let is_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let piece = |piece: &str| match piece.strip_prefix(name) {
            Some(rest) if !rest.starts_with(is_name) => format!("{right}{rest}"),
            Some(_) | None => piece.to_owned(),
        };
        self.text.split_inclusive(|c| !is_name(c)).map(piece).collect()
    }

    /// Open tools that the script has a branch for, and that none of its registrations selects.
    fn unreached(&self, census: &Census) -> Option<Finding> {
        let survey = self.case.survey;
        let is_missed = |name: &&String| {
            let routes = survey.routes.iter().enumerate();
            let mut named =
                routes.filter(|(_, route)| seen_as(route, &self.hook.hook.channel).any(|it| it == *name));
            named.next().is_some_and(|(index, route)| {
                let mut own = census
                    .graph
                    .watches(index)
                    .filter(|(it, _)| survey.hooks[*it].name() == self.hook.name());
                route.offered
                    && census.routes[index].status == Status::Uncovered
                    && own.all(|(_, watch)| watch.selection.matched.is_no())
            })
        };
        let mut known = BTreeSet::new();
        let names: Vec<&str> = self
            .hook
            .tests_for
            .iter()
            .filter(is_missed)
            .map(String::as_str)
            .filter(|it| known.insert(*it))
            .collect();
        let (quoted, added) = (words::list(names.iter().map(|name| format!("`{name}`"))), names.join("|"));
        let text = format!(
            "{} has rules for {quoted}, and its matcher never sends it those calls.",
            self.hook.name()
        );
        let cause = Cause::new(Code::BRANCH_UNREACHED, text).fix(format!("Add `|{added}` to the matcher."));
        (!names.is_empty()).then(|| self.finding(cause.meaning(format!("{}|{added}", self.text))))
    }

    /// For a tool that goes by two names, of which the matcher lists only `name`.
    fn other_name(&self, route: &Route, name: &str) -> Option<Cause> {
        let sightings = route.sightings.iter().filter(|seen| seen.channel == self.hook.hook.channel);
        let (listed, others): (Vec<_>, Vec<_>) =
            sightings.partition(|seen| seen.names.iter().any(|one| one == name));
        let other = others.first().filter(|_| !listed.is_empty())?.names.first()?;
        let text =
            format!("The model may also call `{name}` as `{other}`, and such a call goes past this hook.");
        let meant = format!("{}|{other}", self.text);
        Some(Cause::new(Code::MATCHER_MISSES, text).fix(format!("Write `{meant}`.")).meaning(meant))
    }

    /// In an unanchored regex, a name also selects the tools that contain it.
    fn selects_by_part(&self, name: &str) -> bool {
        let channel = &self.hook.hook.channel;
        self.routes()
            .any(|(route, fact)| fact.is_yes() && seen_as(route, channel).any(|seen| seen.contains(name)))
    }

    /// For a name that is about MCP tools, what is wrong with it, if anything.
    fn server_mistake(&self, name: &str) -> Option<Option<Cause>> {
        let (table, channel) = (self.case.survey.table, &self.hook.hook.channel);
        let open = self.routes().flat_map(|(route, fact)| {
            let sightings =
                route.sightings.iter().filter(|seen| seen.open.is_some() && seen.channel == *channel);
            sightings.flat_map(|seen| &seen.names).map(move |prefix| (prefix.as_str(), fact))
        });
        let open: Vec<(&str, &Fact)> = open.collect();
        let stem = |text: &str| text.trim_end_matches(['_', '-']).to_owned();
        let is_exact = matches!(self.hook.hook.matcher.pattern, Pattern::Names(_));
        let whole_server = open
            .iter()
            .find(|(prefix, fact)| fact.is_no() && stem(prefix) == stem(name))
            .map(|(prefix, _)| *prefix);
        let every_server =
            table.mcp_prefix.as_deref().filter(|prefix| is_exact && stem(prefix) == stem(name));
        if let Some(prefix) = whole_server.or(every_server) {
            let text = format!(
                "{} compares `{name}` with a tool's whole name, so it selects no MCP tool.",
                table.name
            );
            let meant = self.with(name, &format!("{prefix}.*"));
            return Some(Some(
                Cause::new(Code::MATCHER_DEAD, text).fix(format!("Write `{prefix}.*`.")).meaning(meant),
            ));
        }
        if open.iter().any(|(prefix, _)| name.starts_with(prefix) || prefix.starts_with(name)) {
            return Some(None);
        }
        // The host rewrites a server's name, and the matcher has it as the config does.
        let loose = |text: &str| text.to_lowercase().replace('-', "_");
        if let Some((prefix, _)) = open.iter().find(|(prefix, _)| loose(name).starts_with(&loose(prefix))) {
            let right = format!("{prefix}{}", name.get(prefix.len()..)?);
            let text = format!(
                "{} shows this server's tools to hooks as `{prefix}…`, so `{name}` selects none.",
                table.name
            );
            let cause = Cause::new(Code::MATCHER_MISSPELT, text).fix(format!("Write `{right}`."));
            return Some(Some(cause.meaning(self.with(name, &right))));
        }
        table.mcp_prefix.as_ref().filter(|prefix| name.starts_with(*prefix)).map(|_| None)
    }

    /// Offered tools that have the same effect as one that the matcher selects, or means to: the
    /// note must not first appear when a misspelling is corrected.
    fn misses(&self, census: &Census, canonical: Canonical) -> Option<Finding> {
        let (survey, channel) = (self.case.survey, &self.hook.hook.channel);
        let corrected = |name| match meant(name, channel, survey, canonical) {
            Meant::Tool(index, _) => seen_as(&survey.routes[index], channel).next(),
            Meant::Absent | Meant::Nothing => None,
        };
        let named: Vec<&str> = plain_names(self.text).into_iter().filter_map(corrected).collect();
        let is_intended = |index: &usize| {
            self.matched[*index].is_yes()
                || seen_as(&survey.routes[*index], channel).any(|seen| named.contains(&seen))
        };
        let intended: BTreeSet<usize> = (0..survey.routes.len()).filter(is_intended).collect();
        let is_like = |kind: Kind| {
            matches!(kind, Kind::Shell | Kind::FileEdit | Kind::FileRead | Kind::Network)
                && intended.iter().any(|index| survey.routes[*index].kind == kind)
        };
        let missed = survey.routes.iter().enumerate().filter(|(index, route)| {
            let has_gap = matches!(census.routes[*index].status, Status::Uncovered | Status::Unverified);
            has_gap
                && !intended.contains(index)
                && route.offered
                && route.reach == Reach::Hookable
                && is_like(route.kind)
        });
        let names: BTreeSet<&str> = missed
            .flat_map(|(_, route)| &route.sightings)
            .filter(|seen| seen.channel == *channel)
            .filter_map(|seen| seen.names.first().map(String::as_str))
            .collect();
        let quoted = words::list(names.iter().map(|name| format!("`{name}`")));
        let added: String = names.iter().flat_map(|name| ["|", name]).collect();
        let text = format!("Calls to {quoted} have the same effect and go past this hook.");
        let fix = format!(
            "Add `{added}` to the matcher, and check that the script does not test the tool's name itself."
        );
        let cause = Cause::new(Code::MATCHER_MISSES, text).fix(fix).meaning(format!("{}{added}", self.text));
        (!names.is_empty()).then(|| self.finding(cause))
    }
}
