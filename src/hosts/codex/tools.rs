//! The tools that Codex treats in ways of their own.

pub const SHELL_TOOL: &str = "exec_command";
pub const PATCH_TOOL: &str = "apply_patch";
