//! The parts of OpenCode's config schema that bear on plugins, servers and permissions.

use super::merge::nested;
use crate::hosts::kit::Flaw;
use crate::hosts::kit::shape::shapes;
use crate::syntax::document::{Member, Node};

/// The first thing in a config document that makes the host exit.
pub fn problem(document: &Node) -> Option<Flaw> {
    let plural = document
        .member("permissions")
        .map(|it| Flaw::new("the key `permissions`", it.key_origin.clone()).fix("Write `permission`."));
    plural.or_else(|| shapes!("opencode").flaw("Config", document))
}

/// The document as it is merged: `"permission": "deny"` becomes `{"*": "deny"}`, for each agent too.
pub fn normalised(holder: &Node) -> Node {
    let value = |Member { key, value, .. }: &Member| match key.as_str() {
        "permission" if value.as_str().is_some() => nested("*", value.clone()),
        "agent" | "mode" => value.with_members(|agent| Some((agent.key.clone(), normalised(&agent.value)))),
        _ => value.clone(),
    };
    holder.with_members(|member| Some((member.key.clone(), value(member))))
}
