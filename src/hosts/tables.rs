//! Each host's tables.

use super::kit::Profile;

macro_rules! tables {
    ($($name:ident = $id:literal,)+) => {
        $(pub static $name: Profile = Profile::new(
            $id,
            include_str!(concat!("../../tables/hosts/", $id, ".toml")),
            include_str!(concat!("../../tables/causes/", $id, ".toml")),
        );)+
    };
}

tables! {
    CLAUDE_CODE = "claude-code",
    CLINE = "cline",
    CODEX = "codex",
    COPILOT_CLI = "copilot-cli",
    CURSOR = "cursor",
    GEMINI_CLI = "gemini-cli",
    OPENCLAW = "openclaw",
    OPENCODE = "opencode",
    PI = "pi",
    QWEN_CODE = "qwen-code",
}
