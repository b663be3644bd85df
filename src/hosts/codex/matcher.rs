//! Codex's matcher grammar.

use super::declared::Declared;
use crate::model::{Cause, Code, Dialect, Matcher, Origin, Pattern};
use crate::syntax::document::Node;

pub fn read(declared: &Declared) -> Matcher {
    match declared.matcher().and_then(|node| Some((node.as_str()?, Node::origin(node)))) {
        None => Matcher::implied(Pattern::All),
        Some((text, at)) => {
            Matcher { text: Some(text.to_owned()), pattern: pattern(text, &at), origin: Some(at) }
        }
    }
}

fn pattern(text: &str, at: &Origin) -> Pattern {
    if matches!(text, "" | "*") {
        return Pattern::All;
    }
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'|')) {
        return Pattern::Names(text.split('|').filter(|name| !name.is_empty()).map(str::to_owned).collect());
    }
    match regex::Regex::new(text) {
        Ok(_) => Pattern::Regex { source: text.to_owned(), dialect: Dialect::Rust },
        Err(error) => {
            let message = error.to_string();
            let why = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            let text = format!("Codex skips this group: its matcher is not a valid Rust regex ({why}).");
            let fix = "List tool names joined by `|`, or write `*` alone for every tool.";
            Pattern::Never(Cause::new(Code::MATCHER_INVALID, text).fix(fix).at(at.clone()))
        }
    }
}

/// Whether a pattern from [`read`] selects one hook name.
pub fn selects(pattern: &Pattern, name: &str) -> bool {
    match pattern {
        Pattern::All => true,
        Pattern::Names(names) => names.iter().any(|listed| listed == name),
        Pattern::Regex { source, .. } => regex::Regex::new(source).is_ok_and(|regex| regex.is_match(name)),
        Pattern::Never(_) | Pattern::Code | Pattern::Unknown(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_exact_and_a_regex_searches() {
        let at = Origin::file(std::path::Path::new("/hooks.json"));
        let selected = ["*", "Bash|Edit", "Bas", "as.", "("].map(|text| selects(&pattern(text, &at), "Bash"));
        assert_eq!(selected, [true, true, false, true, false]);
    }
}
