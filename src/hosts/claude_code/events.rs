//! Event names.

pub const PRE_TOOL_USE: &str = "PreToolUse";
pub const PRE_SKILL_SHELL: &str = "PreSkillShellCommand";
pub const PERMISSION_REQUEST: &str = "PermissionRequest";

/// An invalid entry under such an event costs the whole file, not only itself.
pub fn is_strict(event: &str) -> bool {
    matches!(event, PRE_TOOL_USE | PRE_SKILL_SHELL | PERMISSION_REQUEST)
}
