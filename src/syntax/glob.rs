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
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces
        .try_fold(rest, |rest, piece| rest.split_once(piece).map(|(_, after)| after))
        .is_some_and(|rest| rest.ends_with(last))
}

/// A star takes any run of items, and every other element takes one.
pub fn sequence_matches<P, I>(
    pattern: &[P],
    items: &[I],
    is_star: impl Fn(&P) -> bool,
    fits: impl Fn(&P, &I) -> bool,
) -> bool {
    let (mut next, mut item, mut last_star) = (0, 0, None);
    while item < items.len() {
        match (pattern.get(next), last_star) {
            (Some(element), _) if is_star(element) => {
                next += 1;
                last_star = Some((next, item));
            }
            (Some(element), _) if fits(element, &items[item]) => (next, item) = (next + 1, item + 1),
            (_, Some((after_star, taken))) => {
                (next, item) = (after_star, taken + 1);
                last_star = Some((next, item));
            }
            (_, None) => return false,
        }
    }
    pattern[next..].iter().all(is_star)
}

/// As minimatch: `*` stays within one part of the path.
pub fn path_matches(pattern: &str, text: &str) -> bool {
    let glob = GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(text))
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
