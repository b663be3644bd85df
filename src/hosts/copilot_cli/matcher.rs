//! The two matcher dialects. The table explains the channels.

use super::events::PERMISSION_REQUEST;
use crate::hosts::kit::events::Event;
use crate::hosts::kit::matchers;
use crate::hosts::tables::COPILOT_CLI;
use crate::model::{Cause, Code, Pattern, TOOL_CHANNEL};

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
    let anchored = || matchers::javascript(text).and(matchers::javascript(&format!("^(?:{text})$")));
    if let Some(pattern) = matchers::names(text).or_else(anchored) {
        return pattern;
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
        Pattern::Regex { .. } => Pattern::Unknown(COPILOT_CLI.cause("permission-regex")),
        other => other,
    }
}
