//! Codex's matcher grammar.

use crate::hosts::kit::matchers;
use crate::model::{Cause, Code, Dialect, Pattern};

pub fn compile(text: &str) -> Pattern {
    if matches!(text, "" | "*") {
        return Pattern::All;
    }
    matchers::names(text).unwrap_or_else(|| match regex::Regex::new(text) {
        Ok(_) => Pattern::Regex { source: text.to_owned(), dialect: Dialect::Rust },
        Err(error) => {
            let message = error.to_string();
            let why = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            let text = format!("Codex skips this group: its matcher is not a valid Rust regex ({why}).");
            let fix = "List tool names joined by `|`, or write `*` alone for every tool.";
            Pattern::Never(Cause::new(Code::MATCHER_INVALID, text).fix(fix))
        }
    })
}
