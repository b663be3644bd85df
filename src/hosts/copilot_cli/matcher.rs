//! The two matcher dialects. The table explains the channels.

use super::events::PERMISSION_REQUEST;
use crate::hosts::kit::events::Event;
use crate::model::{Cause, Code, Dialect, Pattern, TOOL_CHANNEL};

const CLAUDE_CHANNEL: &str = "claude";
const EITHER_CHANNEL: &str = "claude-or-own";
pub const PERMISSION_CHANNEL: &str = "permission";

/// The channel that a matcher is tried on, and what it selects there.
pub fn compile(event: Event, text: Option<&str>) -> (&'static str, Pattern) {
    let pattern = text.filter(|_| event.takes_matcher).map_or(Pattern::All, |text| pattern(event, text));
    match (event.name, event.claude_dialect, pattern) {
        (PERMISSION_REQUEST, true, pattern) => (PERMISSION_CHANNEL, in_own_names(pattern)),
        (PERMISSION_REQUEST, false, pattern) => (PERMISSION_CHANNEL, pattern),
        (_, true, pattern @ Pattern::Names(_)) => (EITHER_CHANNEL, pattern),
        (_, true, pattern) => (CLAUDE_CHANNEL, pattern),
        (_, false, pattern) => (TOOL_CHANNEL, pattern),
    }
}

fn pattern(event: Event, text: &str) -> Pattern {
    let is_star = matches!(text, "*" | "**");
    if text == ".*" || (is_star && event.claude_dialect) {
        return Pattern::All;
    }
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'|')) {
        return Pattern::Names(text.split('|').filter(|name| !name.is_empty()).map(str::to_owned).collect());
    }
    if regress::Regex::new(text).is_ok() {
        return Pattern::Regex { source: format!("^(?:{text})$"), dialect: Dialect::JavaScript };
    }
    let text = format!(
        "Under `{}` this is read as a JavaScript regex. It does not compile, so Copilot CLI skips the hook.",
        event.name
    );
    let cause = Cause::new(Code::MATCHER_INVALID, text);
    Pattern::Never(if is_star {
        cause.fix("Remove the matcher: a hook with none sees every tool.")
    } else {
        cause
    })
}

/// `PermissionRequest` matches on Claude Code's names too, and is still sent the host's own.
fn in_own_names(pattern: Pattern) -> Pattern {
    let own = |name: String| if matches!(&*name, "Bash" | "Edit") { name.to_lowercase() } else { name };
    match pattern {
        Pattern::Names(names) => Pattern::Names(names.into_iter().map(own).collect()),
        Pattern::Regex { .. } => Pattern::Unknown(
            Cause::new(
                Code::BEHAVIOUR_UNKNOWN,
                "Which names a regex is tried on under `PermissionRequest` is not known.",
            )
            .fix("Use plain tool names joined by `|`, or spell the event `permissionRequest`."),
        ),
        other => other,
    }
}
