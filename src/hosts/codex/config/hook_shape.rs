//! The shape that Codex demands of hooks. One wrong value costs the whole file.

use crate::hosts::codex::config::schema::Type::{Bool, Count, List, OneOf, Optional, Table, Text};
use crate::hosts::codex::config::schema::{Checked, Flaw, Type, fields, required};
use crate::hosts::codex::declared::declarations;
use crate::hosts::codex::matcher;
use crate::hosts::tables::CODEX;
use crate::model::Pattern;
use crate::syntax::document::{Data, Node};

const ANY_HANDLER: &[(&str, Type)] = &[
    ("timeout", Optional(&Count)),
    ("statusMessage", Optional(&Text)),
    ("onFailure", Optional(&OneOf(&["continue", "block"]))),
];
const COMMAND: &[(&str, Type)] = &[
    ("command", Text),
    ("commandWindows", Optional(&Text)),
    ("command_windows", Optional(&Text)),
    ("async", Bool),
    ("additionalContextLimit", Optional(&Count)),
];
const MCP_TOOL: &[(&str, Type)] = &[("server", Text), ("tool", Text), ("input", Table)];

/// A whole `hooks.json`.
pub fn check_file(root: &Node) -> Checked {
    required(root, "the top-level object", &[])?;
    if let Some(other) =
        root.members().iter().find(|member| !["hooks", "description"].contains(&&*member.key))
    {
        let problem = match CODEX.events.named(&other.key) {
            Some(_) => format!("the event `{}` outside a `hooks` object", other.key),
            None => format!("the top-level key `{}`", other.key),
        };
        return Err(Flaw::new(problem, other.key_origin.clone()));
    }
    fields(root, &[("description", Optional(&Text)), ("hooks", Table)])?;
    root.get("hooks").map_or(Ok(()), check_events)
}

/// The table of events. Whatever is under an unknown event is never looked at.
pub fn check_events(events: &Node) -> Checked {
    events.members().iter().filter(|event| CODEX.events.named(&event.key).is_some()).try_for_each(|event| {
        List.check(event)?;
        event.value.items().iter().try_for_each(check_group)
    })
}

/// In the requirements, an invalid matcher is fatal too.
pub fn check_matchers(events: &Node) -> Checked {
    let invalid =
        declarations(events).into_iter().filter(|declared| declared.event.is_some()).find_map(|declared| {
            let matcher = matcher::read(&declared);
            matcher.origin.filter(|_| matches!(matcher.pattern, Pattern::Never(_)))
        });
    invalid.map_or(Ok(()), |at| Err(Flaw::new("a matcher that is not a valid regex", at)))
}

fn check_group(group: &Node) -> Checked {
    required(group, "a matcher group", &[])?;
    fields(group, &[("matcher", Optional(&Text)), ("hooks", List)])?;
    group.get("hooks").map_or(&[][..], Node::items).iter().try_for_each(check_handler)
}

fn check_handler(handler: &Node) -> Checked {
    required(handler, "a handler", &["type"])?;
    fields(handler, &[("type", OneOf(&["command", "mcp_tool", "prompt", "agent"]))])?;
    match handler.str("type") {
        Some("command") => {
            required(handler, "a handler", &["command"])?;
            fields(handler, COMMAND)?;
        }
        Some("mcp_tool") => {
            required(handler, "a handler", &["server", "tool"])?;
            fields(handler, MCP_TOOL)?;
            if let Some(null) = handler.get("input").and_then(find_null) {
                return Err(Flaw::new("a null in a handler's `input`", null.origin()));
            }
        }
        // The other types are skipped one by one, whatever they hold.
        Some(_) | None => return Ok(()),
    }
    fields(handler, ANY_HANDLER)
}

fn find_null(node: &Node) -> Option<&Node> {
    match node.data() {
        Data::Null => Some(node),
        _ => node.items().iter().chain(node.members().iter().map(|member| &member.value)).find_map(find_null),
    }
}
