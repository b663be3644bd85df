//! The parts of OpenCode's config schema that bear on plugins, servers and permissions.

use super::config::nested;
use crate::hosts::in_process::refuses_to_start;
use crate::model::Cause;
use crate::syntax::document::{Data, Node};

/// These take an action only, never a map of patterns.
const WITHOUT_PATTERNS: [&str; 5] = ["webfetch", "websearch", "todowrite", "question", "doom_loop"];

/// The first thing in a config document that makes the host exit.
pub fn problem(document: &Node) -> Option<Cause> {
    let invalid = |what: &str, at| Some(refuses_to_start(format!("OpenCode exits at start: {what}."), at));
    if !document.is_map() {
        return invalid("a config file must hold an object", document.origin());
    }
    if let Some(member) = document.member("permissions") {
        return invalid("the key is `permission`", member.key_origin.clone())
            .map(|it| it.fix("Drop the `s`."));
    }
    if let Some(list) = document.get("plugin") {
        let is_pair = |entry: &Node| matches!(entry.items(), [spec, options] if spec.as_str().is_some() && options.is_map());
        let odd = list.items().iter().find(|entry| entry.as_str().is_none() && !is_pair(entry));
        if let Some(odd) = odd.or((!list.is_list()).then_some(list)) {
            return invalid(
                "`plugin` must be a list of strings or of `[string, options]` pairs",
                odd.origin(),
            );
        }
    }
    let is_server = |server: &Node| match server.str("type") {
        _ if server.bool("enabled").is_some() => true,
        Some("local") => server.get("command").is_some_and(Node::is_list),
        Some("remote") => server.str("url").is_some(),
        Some(_) | None => false,
    };
    let mut servers = document.get("mcp").into_iter().flat_map(Node::members);
    if let Some(server) = servers.find(|server| server.key != "servers" && !is_server(&server.value)) {
        return invalid(
            "a server is `local` with a `command` list, or `remote` with a `url`",
            server.origin(),
        );
    }
    let agents = document.get("agent").into_iter().flat_map(Node::members).map(|agent| &agent.value);
    let mut permissions = [document].into_iter().chain(agents).filter_map(|holder| holder.get("permission"));
    permissions.find_map(odd_permission).and_then(|(what, node)| invalid(&what, node.origin()))
}

fn odd_permission(permission: &Node) -> Option<(String, &Node)> {
    fn odd_action(action: &Node) -> Option<(String, &Node)> {
        let is_known = matches!(action.as_str(), Some("allow" | "ask" | "deny"));
        (!is_known).then(|| ("an action is `allow`, `ask` or `deny`".to_owned(), action))
    }
    if !permission.is_map() {
        return odd_action(permission);
    }
    permission.members().iter().find_map(|member| match member.value.data() {
        Data::Map(_) if WITHOUT_PATTERNS.contains(&member.key.as_str()) => {
            Some((format!("`{}` takes one action, and no patterns", member.key), &member.value))
        }
        Data::Map(patterns) => patterns.iter().find_map(|pattern| odd_action(&pattern.value)),
        _ => odd_action(&member.value),
    })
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
