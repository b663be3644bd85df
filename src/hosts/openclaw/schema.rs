//! OpenClaw's schema for `plugins`, which is strict: anything else makes it exit.

use crate::hosts::in_process::refuses_to_start;
use crate::model::{Cause, Origin};
use crate::syntax::document::Node;
use crate::text::words;

enum Shape {
    Bool,
    Text,
    /// Milliseconds, up to ten minutes.
    Time,
    Texts,
    Fields(&'static [(&'static str, Shape)]),
    /// A map with any keys.
    Each(&'static Shape),
    Any,
}

const HOOKS: Shape = Shape::Fields(&[
    ("allowPromptInjection", Shape::Bool),
    ("allowConversationAccess", Shape::Bool),
    ("timeoutMs", Shape::Time),
    ("timeouts", Shape::Each(&Shape::Time)),
]);

const ENTRY: Shape = Shape::Fields(&[
    ("enabled", Shape::Bool),
    ("hooks", HOOKS),
    ("subagent", Shape::Any),
    ("llm", Shape::Any),
    ("config", Shape::Each(&Shape::Any)),
]);

const PLUGINS: Shape = Shape::Fields(&[
    ("enabled", Shape::Bool),
    ("allow", Shape::Texts),
    ("deny", Shape::Texts),
    ("load", Shape::Fields(&[("paths", Shape::Texts)])),
    ("slots", Shape::Fields(&[("memory", Shape::Text), ("contextEngine", Shape::Text)])),
    ("entries", Shape::Each(&ENTRY)),
]);

pub fn problem(config: &Node) -> Option<Cause> {
    let (what, at) = match config.is_map() {
        true => PLUGINS.misfit(config.get("plugins")?)?,
        false => ("its config must be an object.".to_owned(), config.origin()),
    };
    Some(exits(&what, at))
}

fn exits(what: &str, at: Origin) -> Cause {
    refuses_to_start(format!("OpenClaw exits at start: {what}"), at)
}

impl Shape {
    fn misfit(&self, node: &Node) -> Option<(String, Origin)> {
        let (fits, wanted) = match self {
            Self::Any => (true, "anything"),
            Self::Bool => (node.as_bool().is_some(), "true or false"),
            Self::Text => (node.as_str().is_some(), "a string"),
            Self::Time => {
                (node.as_integer().is_some_and(|ms| (1..=600_000).contains(&ms)), "from 1 to 600000")
            }
            Self::Texts => {
                (node.is_list() && node.strings().count() == node.items().len(), "a list of strings")
            }
            Self::Fields(_) | Self::Each(_) => (node.is_map(), "an object"),
        };
        if !fits {
            return Some((format!("this value must be {wanted}."), node.origin()));
        }
        node.members().iter().find_map(|member| match self {
            Self::Each(shape) => shape.misfit(&member.value),
            Self::Fields(fields) => match fields.iter().find(|(key, _)| *key == member.key) {
                Some((_, shape)) => shape.misfit(&member.value),
                None => {
                    let hint = words::suggestion(&member.key, fields.iter().map(|(key, _)| *key));
                    Some((
                        format!("it does not know the key `{}`.{hint}", member.key),
                        member.key_origin.clone(),
                    ))
                }
            },
            Self::Bool | Self::Text | Self::Time | Self::Texts | Self::Any => None,
        })
    }
}

/// Holds the top level of a plugin's `config` against the `configSchema` of its manifest.
pub fn config_problem(schema: &Node, config: Option<&Node>) -> Option<Cause> {
    let property = |key: &str| schema.at(&["properties", key]);
    let is_closed =
        schema.bool("additionalProperties") == Some(false) && schema.get("patternProperties").is_none();
    let mut given = config.into_iter().flat_map(Node::members);
    if let Some(extra) = given.find(|member| is_closed && property(&member.key).is_none()) {
        return Some(exits(
            &format!("the plugin's schema has no `{}`.", extra.key),
            extra.key_origin.clone(),
        ));
    }
    let is_lacking = |key: &&str| {
        config.and_then(|config| config.get(key)).is_none()
            && property(key).and_then(|it| it.get("default")).is_none()
    };
    let required = schema.get("required")?;
    let lacking = required.strings().find(is_lacking)?;
    Some(exits(&format!("the plugin's `config` lacks `{lacking}`."), config.unwrap_or(required).origin()))
}
