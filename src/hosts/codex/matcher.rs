//! Codex's matcher grammar.

use crate::hosts::kit::matchers;
use crate::hosts::tables::CODEX;
use crate::model::{Dialect, Pattern};

pub fn compile(text: &str) -> Pattern {
    if matches!(text, "" | "*") {
        return Pattern::All;
    }
    matchers::names(text).unwrap_or_else(|| match regex::Regex::new(text) {
        Ok(_) => Pattern::Regex { source: text.to_owned(), dialect: Dialect::Rust },
        Err(error) => {
            let message = error.to_string();
            let why = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Pattern::Never(CODEX.cause_with("invalid-regex", &[("why", &why)]))
        }
    })
}
