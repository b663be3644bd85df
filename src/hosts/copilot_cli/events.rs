//! The events that can decide a call.

pub const PRE_TOOL_USE: &str = "preToolUse";
pub const PERMISSION_REQUEST: &str = "permissionRequest";
