//! Turns the `hooks` object of any source into registrations.

use super::condition::Condition;
use super::events::{self, PERMISSION_REQUEST, PRE_SKILL_SHELL};
use super::provider::{Provider, Registration};
use super::reader::Reader;
use super::schema::{self, Flaw};
use super::{handler, matcher};
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Cause, Code, Fact, Hook, Limit, Matcher, Pattern, Phase, TOOL_CHANNEL};
use crate::syntax::document::{Member, Node};

const SKILL_SHELL_CHANNEL: &str = "skill-shell";

/// An event as written, and the one that it is or was meant to be.
#[derive(Clone, Copy)]
struct Event<'a> {
    written: &'a str,
    name: &'a str,
    phase: Phase,
}

fn skipped(flaw: Flaw) -> Cause {
    let text = format!("Claude Code skips this entry because of {}.", flaw.what);
    Cause::new(Code::ENTRY_SKIPPED, text).fix(flaw.fix).at(flaw.at)
}

impl Reader<'_> {
    pub fn register_member(&mut self, hooks: &Member, provider: &Provider) {
        self.report(Flaw::unless(hooks, "Object"), provider);
        self.register(&hooks.value, provider);
    }

    pub fn register(&mut self, hooks: &Node, provider: &Provider) {
        for member in hooks.members() {
            let written = member.key.as_str();
            if let Some(phase) = events::phase(written) {
                self.report(Flaw::unless(member, "List"), provider);
                if member.repeated && !provider.live.is_no() {
                    let text =
                        format!("`{written}` is written twice, and Claude Code keeps only this last one.");
                    let cause = Cause::new(Code::ENTRY_SKIPPED, text).fix("Merge the two lists.");
                    self.setup.findings.push(cause.at(member.key_origin.clone()));
                }
                self.register_event(&member.value, Event { written, name: written, phase }, provider);
                continue;
            }
            let meant = CLAUDE_CODE.events.meant_by(written).map(|event| (event.name, event.phase));
            let text = format!("Claude Code has no `{written}` event, and never runs the hooks under it.");
            let fix = meant.map(|(name, _)| format!("Write `{name}`."));
            let cause = Cause { fix, ..Cause::new(Code::UNKNOWN_EVENT, text).at(member.key_origin.clone()) };
            let (name, phase) = meant.unwrap_or((written, Phase::Other));
            self.register_event(
                &member.value,
                Event { written, name, phase },
                &provider.and(Fact::No(cause)),
            );
        }
    }

    /// Events that stand beside `hooks` instead of inside it.
    pub fn register_strays(&mut self, file: &Node, provider: &Provider) {
        for member in file.members() {
            let written = member.key.as_str();
            let Some(phase) = events::phase(written) else { continue };
            let flaw = Flaw::new(
                "its place outside `hooks`",
                "Put the event inside `hooks`.",
                member.key_origin.clone(),
            );
            self.register_event(
                &member.value,
                Event { written, name: written, phase },
                &provider.and(Fact::No(skipped(flaw))),
            );
        }
    }

    fn register_event(&mut self, groups: &Node, event: Event, provider: &Provider) {
        for group in as_list(groups) {
            for node in group.get("hooks").map_or(std::slice::from_ref(group), as_list) {
                let flaw = schema::group_flaw(group).or_else(|| schema::handler_flaw(node));
                let in_list = groups.is_list() || provider.live.is_no();
                let flaw = flaw.or_else(|| {
                    (!in_list)
                        .then(|| Flaw::new("its place outside a list", "Put it in `[…]`.", group.origin()))
                });
                let entry = flaw
                    .clone()
                    .map_or_else(|| provider.clone(), |flaw| provider.and(Fact::No(skipped(flaw))));
                match self.registration(group, node, event, entry) {
                    Some(registration) => self.registrations.push(registration),
                    None => self.report(flaw, provider),
                }
            }
        }
    }

    /// A skipped entry that has no hook to carry its cause.
    fn report(&mut self, flaw: Option<Flaw>, provider: &Provider) {
        self.setup.findings.extend(flaw.filter(|_| !provider.live.is_no()).map(skipped));
    }

    fn registration(
        &self,
        group: &Node,
        node: &Node,
        event: Event,
        provider: Provider,
    ) -> Option<Registration> {
        let written = group.get("matcher");
        let text = written.and_then(Node::as_str);
        // Under other events a matcher selects such things as a start's reason, not tools.
        let on_tools = matches!(event.phase, Phase::PreAction | Phase::PostAction);
        let pattern = written
            .filter(|_| on_tools)
            .zip(text)
            .map_or(Pattern::All, |(at, text)| matcher::compile(self.session.machine, text, at.origin()));
        let mut hook = Hook {
            origin: node.origin(),
            scope: provider.scope,
            plugin: provider.plugin.as_ref().map(|plugin| plugin.id.clone()),
            event: event.written.to_owned(),
            phase: event.phase,
            channel: if event.name == PRE_SKILL_SHELL { SKILL_SHELL_CHANNEL } else { TOOL_CHANNEL }
                .to_owned(),
            matcher: Matcher { text: text.map(str::to_owned), origin: written.map(Node::origin), pattern },
            handler: handler::read(node, self.session, provider.plugin.as_ref())?,
            on_failure: handler::failure_mode(node),
            timeout: handler::timeout(node),
            live: provider.live.clone(),
            limits: Vec::new(),
            warnings: Vec::new(),
        };
        let mut condition = None;
        if event.phase == Phase::PreAction {
            hook.live = hook.live.and(handler::awaited(node, self.session)).and(without_prompts(event));
            hook.live = handler::unfilled(node, &hook.handler).into_iter().fold(hook.live, Fact::and);
            hook.limits.extend(
                provider.tie.clone().into_iter().chain(handler::too_short(node)).map(Limit::Standing),
            );
            hook.warnings = handler::warnings(node, group);
            condition = node.member("if").and_then(|written| Condition::apply(written, &mut hook));
        }
        Some(Registration { hook, provider, condition, entry: node.clone() })
    }
}

fn as_list(node: &Node) -> &[Node] {
    if node.is_map() { std::slice::from_ref(node) } else { node.items() }
}

fn without_prompts(event: Event) -> Fact {
    if event.name != PERMISSION_REQUEST {
        return Fact::yes("The event fires whether or not prompts are bypassed.");
    }
    let text = "`PermissionRequest` fires only when a prompt is due, so never while prompts are bypassed.";
    Fact::No(
        Cause::new(Code::PROMPT_ONLY, text).fix("If the hook is a guard, register it under `PreToolUse`."),
    )
}
