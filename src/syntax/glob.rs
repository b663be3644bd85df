//! Globs on names, in which `*` also crosses `/`.

use std::cell::RefCell;
use std::collections::HashMap;

use globset::{GlobBuilder, GlobMatcher};

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

pub fn is_literal(pattern: &str) -> bool {
    !pattern.contains(SPECIAL)
}

/// What is wrong with a pattern, if anything.
pub fn problem(pattern: &str) -> Option<String> {
    GlobBuilder::new(pattern).backslash_escape(true).build().err().map(|error| error.kind().to_string())
}

/// A malformed pattern matches nothing.
pub fn matches(pattern: &str, text: &str) -> bool {
    // Nearly every pattern has only stars, and compiling one costs more than the rest of a match.
    if !pattern.contains(&SPECIAL[1..]) {
        return stars_match(pattern, text);
    }
    thread_local! {
        static COMPILED: RefCell<HashMap<String, Option<GlobMatcher>>> = RefCell::default();
    }
    let compile = || Some(GlobBuilder::new(pattern).backslash_escape(true).build().ok()?.compile_matcher());
    COMPILED.with_borrow_mut(|compiled| {
        let glob = compiled.entry(pattern.to_owned()).or_insert_with(compile);
        glob.as_ref().is_some_and(|glob| glob.is_match(text))
    })
}

/// Whether the pattern matches every name that starts with `prefix`.
pub fn covers_prefix(pattern: &str, prefix: &str) -> bool {
    pattern.ends_with('*') && !pattern.ends_with("\\*") && matches(pattern, prefix)
}

/// A glob in which only `*` is special.
pub fn stars_match(pattern: &str, text: &str) -> bool {
    if pattern
        .as_bytes()
        .first()
        .is_some_and(|first| *first != b'*' && text.as_bytes().first() != Some(first))
    {
        return false;
    }
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces
        .try_fold(rest, |rest, piece| rest.split_once(piece).map(|(_, after)| after))
        .is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_path_agrees_with_globset() {
        for pattern in ["", "a", "*", "a*", "*a", "a*a", "a*b*a", "*b*"] {
            for text in ["", "a", "aa", "ab", "aba", "a/b/a", "ba"] {
                let slow = globset::Glob::new(pattern).unwrap().compile_matcher().is_match(text);
                assert_eq!(matches(pattern, text), slow, "{pattern} on {text}");
            }
        }
    }

    #[test]
    fn only_an_open_ended_pattern_covers_a_prefix() {
        assert!(covers_prefix("mcp__*", "mcp__notes__"));
        assert!(covers_prefix("mcp__{notes,wiki}__*", "mcp__notes__"));
        assert!(!covers_prefix("mcp__notes__", "mcp__notes__"));
        assert!(!covers_prefix("mcp__notes__get*", "mcp__notes__"));
    }
}
