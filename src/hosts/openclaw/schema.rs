//! What in its config makes OpenClaw exit.

use crate::hosts::kit::Flaw;
use crate::hosts::kit::shape::shapes;
use crate::hosts::tables::OPENCLAW;
use crate::model::Cause;
use crate::syntax::document::Node;

pub fn problem(config: &Node) -> Option<Cause> {
    shapes!("openclaw").flaw("Config", config).map(|flaw| flaw.fatal(&OPENCLAW))
}

/// Holds the top level of a plugin's `config` against the `configSchema` of its manifest.
pub fn config_problem(schema: &Node, config: Option<&Node>) -> Option<Cause> {
    let property = |key: &str| schema.at(&["properties", key]);
    let is_closed =
        schema.bool("additionalProperties") == Some(false) && schema.get("patternProperties").is_none();
    let mut given = config.into_iter().flat_map(Node::members);
    if let Some(extra) = given.find(|member| is_closed && property(&member.key).is_none()) {
        let what = format!("`{}`, which the plugin's schema does not have", extra.key);
        return Some(Flaw::new(what, extra.key_origin.clone()).fatal(&OPENCLAW));
    }
    let is_lacking = |key: &&str| {
        config.and_then(|config| config.get(key)).is_none()
            && property(key).and_then(|it| it.get("default")).is_none()
    };
    let required = schema.get("required")?;
    let lacking = required.strings().find(is_lacking)?;
    let what = format!("a plugin's `config` that lacks `{lacking}`");
    Some(Flaw::new(what, config.unwrap_or(required).origin()).fatal(&OPENCLAW))
}
