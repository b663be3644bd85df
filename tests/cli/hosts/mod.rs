mod claude_code;
mod codex;
mod copilot_cli;
mod counts;
mod cursor;
mod gemini_cli;
mod in_process;
mod plugin_text;
