//! What the host's validation refuses in a settings file or a hook entry.

use super::events;
use crate::hosts::kit::shape::{Misfit, Problem, Shapes, Step, shapes};
use crate::model::Origin;
use crate::syntax::document::{Member, Node, Rejection};

pub fn shapes() -> &'static Shapes {
    shapes!("claude-code")
}

#[derive(Clone)]
pub struct Flaw {
    /// A noun phrase: "a trailing comma".
    pub what: String,
    pub fix: String,
    pub at: Origin,
}

impl Flaw {
    pub fn new(what: impl Into<String>, fix: impl Into<String>, at: Origin) -> Self {
        Self { what: what.into(), fix: fix.into(), at }
    }

    pub fn of_syntax(rejection: &Rejection) -> Self {
        let fix = match rejection.problem.strip_prefix("a ") {
            Some(extra) => format!("Remove the {extra}: the file must be strict JSON."),
            None => "Make the file valid at the place shown.".to_owned(),
        };
        Self::new(&rejection.problem, fix, rejection.at.clone())
    }

    /// Where a node is not of the shape of this name.
    pub fn of(shape: &str, node: &Node) -> Option<Self> {
        shapes().misfit(shape, node).map(Self::of_misfit)
    }

    pub fn unless(member: &Member, shape: &str) -> Option<Self> {
        let misfit = shapes().misfit(shape, &member.value)?;
        let path = [Step::Key(member.key.clone())].into_iter().chain(misfit.path).collect();
        Some(Self::of_misfit(Misfit { path, at: member.origin(), ..misfit }))
    }

    fn of_misfit(misfit: Misfit) -> Self {
        let place = misfit.place();
        let (what, fix) = match misfit.problem {
            Problem::Wants(wanted) => ("an invalid", format!("Make `{place}` {}.", wanted.join(" or "))),
            Problem::Missing => ("a missing", format!("Add `{place}`.")),
            Problem::UnknownKey { hint } => ("an unknown", format!("Remove `{place}`.{hint}")),
        };
        Self::new(format!("{what} `{place}`"), fix, misfit.at)
    }

    pub fn unless_object(node: &Node, what: &str) -> Option<Self> {
        let what = format!("{} in place of {what}", node.type_name());
        (!node.is_map()).then(|| Self::new(what, "Make it an object.", node.origin()))
    }
}

/// A pre-action hook that the host cannot load. It would rather lose the file than that one entry.
pub fn guard_flaw(file: &Node) -> Option<Flaw> {
    file.members().iter().find_map(|member| match member.key.as_str() {
        "hooks" => hooks_flaw(&member.value),
        key if events::phase(key).is_none() && member.value.items().iter().any(is_group) => Some(Flaw::new(
            format!("hooks under `{key}`"),
            "Put them under an event inside `hooks`, or in another file.",
            member.key_origin.clone(),
        )),
        _ => stray_guard(member, "outside `hooks`"),
    })
}

fn is_group(node: &Node) -> bool {
    node.get("hooks").is_some_and(|hooks| hooks.items().iter().any(Node::is_map))
}

/// The same, for the value of `hooks`.
pub fn hooks_flaw(hooks: &Node) -> Option<Flaw> {
    let in_event = |event: &Member| match events::is_strict(&event.key) && !event.value.is_null() {
        true => Flaw::unless(event, "List").or_else(|| {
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
        return Some(Flaw::new(format!("`{key}` {place}"), fix, key_origin.clone()));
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
        Some(_) => Flaw::of("Group", group),
        None => Some(Flaw::new(
            "an entry without an inner `hooks` list",
            r#"Write it as `{"matcher": "…", "hooks": [{"type": "command", "command": "…"}]}`."#,
            group.origin(),
        )),
    })
}

pub fn handler_flaw(handler: &Node) -> Option<Flaw> {
    Flaw::unless_object(handler, "a handler").or_else(|| Flaw::of("Handler", handler))
}
