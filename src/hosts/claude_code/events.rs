//! Event names.

use crate::hosts::tables::CLAUDE_CODE;
use crate::model::Phase;

pub const PRE_TOOL_USE: &str = "PreToolUse";
pub const PRE_SKILL_SHELL: &str = "PreSkillShellCommand";
pub const PERMISSION_REQUEST: &str = "PermissionRequest";

/// `None` for a name that the host does not know.
pub fn phase(event: &str) -> Option<Phase> {
    CLAUDE_CODE.events.named(event).map(|event| event.phase)
}

/// An invalid entry under such an event costs the whole file, not only itself.
pub fn is_strict(event: &str) -> bool {
    matches!(event, PRE_TOOL_USE | PRE_SKILL_SHELL | PERMISSION_REQUEST)
}
