//! Turns the `hooks` object of any source into registrations.

use super::condition::Condition;
use super::events::PERMISSION_REQUEST;
use super::provider::{Provider, Registration};
use super::reader::Reader;
use super::schema;
use super::{handler, matcher};
use crate::hosts::kit::events::Event;
use crate::hosts::kit::{Entry, Flaw, entries, timeout};
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Cause, Hook, Limit, Pattern, Phase};
use crate::syntax::document::{Member, Node};

impl Reader<'_> {
    pub fn register_member(&mut self, hooks: &Member, provider: &Provider) {
        self.report(schema::shapes().member_flaw("Object", hooks), provider);
        self.register(&hooks.value, provider);
    }

    pub fn register(&mut self, hooks: &Node, provider: &Provider) {
        for listed in hooks.members() {
            let (event, exists) = CLAUDE_CODE.event(listed);
            let provider = provider.and(exists);
            self.report(schema::shapes().member_flaw("List", listed), &provider);
            self.setup.findings.extend(written_twice(listed).filter(|_| !provider.live.is_no()));
            self.register_event(listed, event, &provider);
        }
    }

    /// Events that stand beside `hooks` instead of inside it.
    pub fn register_strays(&mut self, file: &Node, provider: &Provider) {
        for listed in file.members() {
            let Some(event) = CLAUDE_CODE.events.named(&listed.key) else { continue };
            self.register_event(
                listed,
                event,
                &provider.and(entries::outside_hooks(listed).skipped(&CLAUDE_CODE).no()),
            );
        }
    }

    fn register_event(&mut self, listed: &Member, event: Event, provider: &Provider) {
        for entry in entries::under(listed).filter(|entry| listed.value.is_list() || entry.group.is_map()) {
            let flaw = schema::group_flaw(entry.group).or_else(|| schema::handler_flaw(entry.node));
            let flaw = flaw.or_else(|| entry.outside_list());
            let mut own = provider.clone();
            own.live.require(flaw.clone().map(|flaw| flaw.skipped(&CLAUDE_CODE).no()));
            match self.registration(entry, event, own) {
                Some(registration) => self.registrations.push(registration),
                None => self.report(flaw, provider),
            }
        }
    }

    fn registration(&self, entry: Entry, event: Event, provider: Provider) -> Option<Registration> {
        let (session, node) = (self.session, entry.node);
        let text = entry.matcher_text().filter(|_| event.is_about_tools());
        let pattern = text.map_or(Pattern::All, |text| matcher::compile(session.machine, text));
        let handler = entry.handler(|| handler::command(node, session, provider.plugin.as_ref()))?;
        let mut hook = Hook {
            plugin: provider.plugin_id(),
            on_failure: handler::failure_mode(node),
            timeout: handler::timeout(node),
            ..entry.hook(provider.scope, event, pattern, handler, provider.live.clone())
        };
        let mut condition = None;
        if event.phase == Phase::PreAction {
            hook.live.require(handler::awaited(node, session));
            hook.live.require(
                (event.name == PERMISSION_REQUEST).then(|| CLAUDE_CODE.cause("permission-request").no()),
            );
            let owners = [node].into_iter().chain(entry.index.map(|_| entry.group));
            hook.warnings.extend(owners.flat_map(|owner| CLAUDE_CODE.pitfalls("hook", owner)));
            hook.warnings.extend(timeout::meant_as_milliseconds(&CLAUDE_CODE, node.member("timeout")));
            condition = node.member("if").and_then(|written| Condition::apply(written, &mut hook));
        } else {
            // The hook does run, as a formatter should. It only cannot be relied on to catch anything.
            let unheard = handler::awaited(node, session).cause().cloned();
            let narrowed =
                node.member("if").map(|written| CLAUDE_CODE.cause("later-if").at(written.origin()));
            hook.limits.extend(unheard.into_iter().chain(narrowed).map(Limit::Standing));
        }
        hook.live.require(handler::unfilled(node, &hook.handler));
        hook.limits.splice(
            0..0,
            provider.tie.clone().into_iter().chain(handler::too_short(node)).map(Limit::Standing),
        );
        Some(Registration { hook, provider, condition, entry: node.clone() })
    }

    /// A skipped entry that has no hook to carry its cause.
    fn report(&mut self, flaw: Option<Flaw>, provider: &Provider) {
        self.setup
            .findings
            .extend(flaw.filter(|_| !provider.live.is_no()).map(|flaw| flaw.skipped(&CLAUDE_CODE)));
    }
}

pub fn written_twice(member: &Member) -> Option<Cause> {
    let cause = || CLAUDE_CODE.cause_with("written-twice", &[("key", &member.key)]);
    member.repeated.then(|| cause().at(member.key_origin.clone()))
}
