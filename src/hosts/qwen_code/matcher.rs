//! The matcher grammar. An alias such as `Bash` counts only as a whole entry, and a regex sees only real names.

use crate::hosts::kit::{lists, matchers};
use crate::hosts::tables::QWEN_CODE;
use crate::model::Pattern;

pub fn compile(written: &str) -> Pattern {
    let text = written.trim();
    let entries = if text.starts_with(['^', '(']) { vec![text] } else { matchers::alternatives(text) };
    if [text].iter().chain(&entries).any(|entry| matches!(*entry, "" | "*" | ".*")) {
        return Pattern::All;
    }
    let names: Vec<&str> = entries.iter().filter_map(|entry| tool_called(entry)).collect();
    let source = if entries.is_empty() { text.to_owned() } else { entries.join("|") };
    let is_plain =
        |entry: &&str| entry.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    // `Bash` also stays a regex, which finds an MCP tool with that in its name.
    let with_names = names.iter().fold(source.clone(), |source, name| format!("{source}|^{name}$"));
    matchers::javascript(&source).and_then(|_| matchers::javascript(&with_names)).unwrap_or_else(|| {
        let exact: Vec<String> =
            names.into_iter().chain(entries.into_iter().filter(is_plain)).map(str::to_owned).collect();
        if exact.is_empty() {
            Pattern::Never(QWEN_CODE.cause("invalid-regex"))
        } else {
            Pattern::Names(exact)
        }
    })
}

/// The tool that an alias stands for.
pub fn tool_called(alias: &str) -> Option<&'static str> {
    QWEN_CODE.lists_under("aliases of ").find(|(_, aliases)| lists(aliases, alias)).map(|(tool, _)| tool)
}
