//! The parts of OpenCode's config schema that bear on plugins, servers and permissions.

use super::merge::nested;
use crate::hosts::in_process::refuses_to_start;
use crate::hosts::kit::shape::shapes;
use crate::model::Cause;
use crate::syntax::document::{Data, Node};

/// The first thing in a config document that makes the host exit.
pub fn problem(document: &Node) -> Option<Cause> {
    let invalid = |what: &str, at| refuses_to_start(format!("OpenCode exits at start: {what}"), at);
    if let Some(member) = document.member("permissions") {
        return Some(invalid("the key is `permission`.", member.key_origin.clone()).fix("Drop the `s`."));
    }
    shapes!("opencode").misfit("Config", document).map(|misfit| invalid(&misfit.sentence(), misfit.at))
}

/// The document as it is merged: `"permission": "deny"` becomes `{"*": "deny"}`, for each agent too.
pub fn normalised(holder: &Node) -> Node {
    let each = |map: &Node, change: &dyn Fn(&str, &Node) -> Node| match map.data() {
        Data::Map(members) => {
            let changed =
                members.iter().map(|it| (it.key.clone(), it.key_origin.clone(), change(&it.key, &it.value)));
            Node::new(map.origin(), Data::map(changed))
        }
        _ => map.clone(),
    };
    each(holder, &|key, value| match key {
        "permission" if value.as_str().is_some() => nested("*", value.clone()),
        "agent" | "mode" => each(value, &|_, agent| normalised(agent)),
        _ => value.clone(),
    })
}
