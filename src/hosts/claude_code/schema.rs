//! What the host's validation refuses in a settings file or a hook entry.

use super::events;
use crate::hosts::kit::shape::{Shapes, shapes};
use crate::hosts::kit::{Flaw, entries};
use crate::hosts::tables::CLAUDE_CODE;
use crate::syntax::document::{Member, Node};

pub fn shapes() -> &'static Shapes {
    shapes!("claude-code")
}

/// A pre-action hook that the host cannot load. It would rather lose the file than that one entry.
pub fn guard_flaw(file: &Node) -> Option<Flaw> {
    file.members().iter().find_map(|member| match member.key.as_str() {
        "hooks" => hooks_flaw(&member.value),
        key if CLAUDE_CODE.events.named(key).is_none() && member.value.items().iter().any(is_group) => Some(
            Flaw::new(format!("hooks under `{key}`"), member.key_origin.clone())
                .fix("Put them under an event inside `hooks`, or in another file."),
        ),
        _ => stray_guard(member, "outside `hooks`"),
    })
}

fn is_group(node: &Node) -> bool {
    node.get("hooks").is_some_and(|hooks| hooks.items().iter().any(Node::is_map))
}

/// The same, for the value of `hooks`.
pub fn hooks_flaw(hooks: &Node) -> Option<Flaw> {
    let in_event = |event: &Member| match events::is_strict(&event.key) && !event.value.is_null() {
        true => shapes().member_flaw("List", event).or_else(|| {
            event.value.items().iter().find_map(|group| {
                group_flaw(group).or_else(|| group.get("hooks")?.items().iter().find_map(handler_flaw))
            })
        }),
        false => None,
    };
    let below = |event: &Member| strays_below(&event.value, &format!("under `{}`", event.key));
    hooks.members().iter().find_map(|event| in_event(event).or_else(|| below(event)))
}

fn stray_guard(member: &Member, place: &str) -> Option<Flaw> {
    let Member { key, value, key_origin, .. } = member;
    if events::is_strict(key) && !(value.items().is_empty() && value.members().is_empty()) {
        let fix = "Put the event directly inside `hooks`.";
        return Some(Flaw::new(format!("`{key}` {place}"), key_origin.clone()).fix(fix));
    }
    strays_below(value, place)
}

fn strays_below(node: &Node, place: &str) -> Option<Flaw> {
    let in_members = node.members().iter().find_map(|member| stray_guard(member, place));
    in_members.or_else(|| node.items().iter().find_map(|item| strays_below(item, place)))
}

/// One `{matcher, hooks}`, apart from its handlers.
pub fn group_flaw(group: &Node) -> Option<Flaw> {
    Flaw::unless_object(group, "a matcher group").or_else(|| match group.get("hooks") {
        Some(_) => shapes().flaw("Group", group),
        None => Some(entries::ungrouped(group)),
    })
}

pub fn handler_flaw(handler: &Node) -> Option<Flaw> {
    Flaw::unless_object(handler, "a handler").or_else(|| shapes().flaw("Handler", handler))
}
