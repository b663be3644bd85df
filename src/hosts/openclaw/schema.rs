//! What in its config makes OpenClaw exit.

use crate::hosts::in_process::refuses_to_start;
use crate::hosts::kit::shape::shapes;
use crate::model::{Cause, Origin};
use crate::syntax::document::Node;

pub fn problem(config: &Node) -> Option<Cause> {
    shapes!("openclaw").misfit("Config", config).map(|misfit| exits(&misfit.sentence(), misfit.at))
}

fn exits(what: &str, at: Origin) -> Cause {
    refuses_to_start(format!("OpenClaw exits at start: {what}"), at)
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
