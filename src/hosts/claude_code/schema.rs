//! What the host's validation refuses in a settings file or a hook entry.

use super::events;
use super::keys::{self, Shape};
use crate::model::Origin;
use crate::syntax::document::{Member, Node, Rejection};

const HANDLER_TYPES: &[&str] = &["command", "http", "mcp_tool", "prompt", "agent"];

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

    pub fn unless(member: &Member, shape: Shape) -> Option<Self> {
        (!shape.fits(&member.value)).then(|| {
            let Member { key, .. } = member;
            Self::new(
                format!("an invalid `{key}`"),
                format!("Make `{key}` {}.", shape.describe()),
                member.origin(),
            )
        })
    }

    fn missing(node: &Node, key: &str, owner: &str) -> Option<Self> {
        node.get(key)
            .is_none()
            .then(|| Self::new(format!("{owner} without `{key}`"), format!("Add `{key}`."), node.origin()))
    }

    pub fn unless_object(node: &Node, what: &str) -> Option<Self> {
        let what = format!("{} in place of {what}", node.type_name());
        (!node.is_map()).then(|| Self::new(what, "Make it an object.", node.origin()))
    }
}

/// A known key with a value of the wrong type. Managed files lose only that key.
pub fn key_flaw(file: &Node) -> Option<Flaw> {
    file.members().iter().find_map(|member| {
        let Member { key, value, .. } = member;
        let inner =
            || value.members().iter().find_map(|inner| Flaw::unless(inner, keys::nested(key, &inner.key)?));
        let absent = || {
            keys::required(key).iter().find_map(|field| Flaw::missing(value, field, &format!("a `{key}`")))
        };
        Flaw::unless(member, keys::top_level(key)?).or_else(inner).or_else(absent)
    })
}

/// A pre-action hook that the host cannot load. It would rather lose the file than that one entry.
pub fn guard_flaw(file: &Node) -> Option<Flaw> {
    stray_guard(file, "at the top level").or_else(|| hooks_flaw(file.get("hooks")?))
}

/// The same, for the value of `hooks`.
pub fn hooks_flaw(hooks: &Node) -> Option<Flaw> {
    hooks.members().iter().find_map(|event| match events::phase(&event.key) {
        Some(_) if events::is_strict(&event.key) => Flaw::unless(event, Shape::List).or_else(|| {
            event.value.items().iter().find_map(|group| {
                group_flaw(group).or_else(|| group.get("hooks")?.items().iter().find_map(handler_flaw))
            })
        }),
        Some(_) => None,
        None => stray_guard(&event.value, &format!("under `{}`", event.key)),
    })
}

fn stray_guard(node: &Node, place: &str) -> Option<Flaw> {
    let is_empty = |value: &Node| value.items().is_empty() && value.members().is_empty();
    let event =
        node.members().iter().find(|member| events::is_strict(&member.key) && !is_empty(&member.value))?;
    Some(Flaw::new(
        format!("`{}` {place}", event.key),
        "Put the event directly inside `hooks`.",
        event.key_origin.clone(),
    ))
}

/// One `{matcher, hooks}`, apart from its handlers.
pub fn group_flaw(group: &Node) -> Option<Flaw> {
    let flaw = Flaw::unless_object(group, "a matcher group")
        .or_else(|| Flaw::unless(group.member("matcher")?, Shape::Text));
    flaw.or_else(|| match group.member("hooks") {
        Some(hooks) => Flaw::unless(hooks, Shape::List),
        None => Some(Flaw::new(
            "an entry without an inner `hooks` list",
            r#"Write it as `{"matcher": "…", "hooks": [{"type": "command", "command": "…"}]}`."#,
            group.origin(),
        )),
    })
}

pub fn handler_flaw(handler: &Node) -> Option<Flaw> {
    let kind = handler.str("type").unwrap_or_default();
    let required: &[&str] = match kind {
        "command" => &["command"],
        "http" => &["url"],
        "mcp_tool" => &["server", "tool"],
        "prompt" | "agent" => &["prompt"],
        _ => &["type"],
    };
    Flaw::unless_object(handler, "a handler")
        .or_else(|| {
            handler.members().iter().find_map(|field| Flaw::unless(field, field_shape(kind, &field.key)?))
        })
        .or_else(|| required.iter().find_map(|key| Flaw::missing(handler, key, "a handler")))
}

fn field_shape(kind: &str, field: &str) -> Option<Shape> {
    Some(match (kind, field) {
        (_, "type") => Shape::OneOf(HANDLER_TYPES),
        (_, "timeout") => Shape::PositiveNumber,
        (_, "if" | "statusMessage")
        | ("command", "command")
        | ("mcp_tool", "server" | "tool")
        | ("prompt" | "agent", "prompt" | "model") => Shape::Text,
        (_, "once") | ("command", "async" | "asyncRewake") | ("prompt", "continueOnBlock") => Shape::Boolean,
        ("command" | "http" | "mcp_tool", "onFailure") => Shape::OneOf(&["block", "continue"]),
        ("command", "shell") => Shape::OneOf(&["bash", "powershell"]),
        ("command", "args") | ("http", "allowedEnvVars") => Shape::Texts,
        ("http", "url") => Shape::Url,
        ("http", "headers") | ("mcp_tool", "input") => Shape::Object,
        _ => return None,
    })
}
