//! Whether a matcher selects every tool that a server might offer.
//!
//! One missed sample name settles it. Otherwise a regex must be proved, by walking its automaton
//! over every name with the server's prefix.

use std::collections::HashSet;

use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

use super::Selector;
use crate::model::{Cause, Code};

/// Far more than any matcher that a person writes.
const STATES: usize = 5_000;
const SAMPLE_TAILS: [&str; 4] = ["x", "Q7", "get_item", "deleteAll_9"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Extent {
    Every,
    NotEvery,
    Undecided(Cause),
}

pub fn extent(selector: &Selector, prefix: &str, punctuation: &str) -> Extent {
    for tail in SAMPLE_TAILS {
        match selector.selects(&format!("{prefix}{tail}")) {
            Ok(true) => {}
            Ok(false) => return Extent::NotEvery,
            Err(cause) => return Extent::Undecided(cause),
        }
    }
    let alphabet: Vec<u8> = (0..=127)
        .filter(|byte: &u8| byte.is_ascii_alphanumeric() || punctuation.as_bytes().contains(byte))
        .collect();
    match proof(selector, &Names { prefix, alphabet: &alphabet }) {
        Some(true) => Extent::Every,
        Some(false) => Extent::NotEvery,
        None => {
            let text =
                format!("census cannot show that this regex selects every tool that starts with `{prefix}`.");
            Extent::Undecided(Cause::new(Code::MATCHER_UNDECIDED, text))
        }
    }
}

/// `prefix`, then one or more bytes of `alphabet`.
struct Names<'a> {
    prefix: &'a str,
    alphabet: &'a [u8],
}

fn proof(selector: &Selector, names: &Names) -> Option<bool> {
    match selector {
        Selector::All => Some(true),
        Selector::Never(_) | Selector::Names(_) => Some(false),
        Selector::Unknown(_) => None,
        Selector::Rust(regex) => outcomes(regex.as_str(), names).map(|seen| !seen.missed),
        Selector::JavaScript(regex) => javascript_proof(&regex.source, names),
    }
}

fn javascript_proof(source: &str, names: &Names) -> Option<bool> {
    let portable =
        |source: &str| outcomes(Some(source).filter(|source| means_the_same_in_rust(source))?, names);
    match split_exclusion(source) {
        Some((excluded, rest)) => Some(
            !portable(&format!("^(?:{excluded})"))?.matched && !portable(&format!("^(?:{rest})"))?.missed,
        ),
        None => portable(source).map(|seen| !seen.missed),
    }
}

/// The two parts of `^(?!A)B`, the usual way to write "every tool but A".
fn split_exclusion(source: &str) -> Option<(&str, &str)> {
    let inside = source.strip_prefix("^(?!").filter(|inside| !inside.contains(['\\', '[']))?;
    let mut depth = 1;
    let end = inside.find(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    })?;
    let rest = &inside[end + 1..];
    (!rest.contains('|')).then_some((&inside[..end], rest))
}

/// True only for syntax that both dialects read alike on ASCII names.
fn means_the_same_in_rust(source: &str) -> bool {
    let differs = ["[]", "[^]", "[[", "[:", "&&", "--", "~~", "{,", "*+", "++", "?+", "{ ", ", "];
    let escapes_agree = source
        .split('\\')
        .skip(1)
        .all(|after| after.starts_with(|letter| "wWdDsS.-_/$^|()*+?".contains(letter)));
    let groups_agree = source.split("(?").skip(1).all(|after| after.starts_with(':'));
    let classes_agree = source.split('[').skip(1).all(|after| after.contains(']'));
    source.is_ascii()
        && escapes_agree
        && groups_agree
        && classes_agree
        && !differs.iter().any(|text| source.contains(text))
}

#[derive(Default)]
struct Outcomes {
    matched: bool,
    missed: bool,
}

/// Whether an unanchored search matches some of the names, and whether it misses some.
fn outcomes(source: &str, names: &Names) -> Option<Outcomes> {
    let dfa = DFA::builder()
        // Clearing the cache would void the state ids that the walk holds.
        .configure(DFA::config().match_kind(MatchKind::All).minimum_cache_clear_count(Some(0)))
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .thompson(thompson::Config::new().utf8(false))
        .build(&format!("(?s:.*)(?:{source})(?s:.*)"))
        .ok()?;
    let mut cache = dfa.create_cache();
    let start = dfa.start_state(&mut cache, &start::Config::new().anchored(Anchored::Yes)).ok()?;
    let after_prefix =
        names.prefix.bytes().try_fold(start, |state, byte| dfa.next_state(&mut cache, state, byte).ok())?;
    let (mut pending, mut visited, mut seen) = (vec![after_prefix], HashSet::new(), Outcomes::default());
    while let Some(state) = pending.pop() {
        for byte in names.alphabet {
            let next = dfa.next_state(&mut cache, state, *byte).ok()?;
            if visited.insert(next) {
                let matched = dfa.next_eoi_state(&mut cache, next).ok()?.is_match();
                seen.matched |= matched;
                seen.missed |= !matched;
                pending.push(next);
            }
        }
        if visited.len() > STATES {
            return None;
        }
    }
    Some(seen)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Dialect, Pattern};

    fn of(source: &str, dialect: Dialect) -> Option<bool> {
        let selector = Selector::compile(&Pattern::Regex { source: source.to_owned(), dialect });
        match extent(&selector, "mcp__notes__", "_-") {
            Extent::Every => Some(true),
            Extent::NotEvery => Some(false),
            Extent::Undecided(_) => None,
        }
    }

    #[test]
    fn both_dialects_prove_and_refute() {
        for dialect in [Dialect::JavaScript, Dialect::Rust] {
            for source in ["mcp__.*", "^mcp__notes__.+$", "notes", r"^(?:Bash|mcp__[\w-]+)$", r"mcp__\w+"] {
                assert_eq!(of(source, dialect), Some(true), "{source}");
            }
            for source in
                ["mcp__notes__get.*", r"^mcp__\w+$", "^mcp__notes__.{1,40}$", "notes__[^z]", "^mcp__wiki"]
            {
                assert_eq!(of(source, dialect), Some(false), "{source}");
            }
        }
    }

    #[test]
    fn an_exclusion_is_proved_only_in_its_plain_form() {
        assert_eq!(of("^(?!Read$|(Glob))(.*)", Dialect::JavaScript), Some(true));
        assert_eq!(of("^(?!mcp__notes__list$).*", Dialect::JavaScript), Some(false));
        assert_eq!(of("^(?!Read).{1,30}$", Dialect::JavaScript), Some(false));
        assert_eq!(of("mcp__notes__(?!list).*", Dialect::JavaScript), None);
        assert_eq!(of("^(?!mcp__notes__list)x|^mcp", Dialect::JavaScript), None);
    }

    #[test]
    fn a_proof_gives_up_on_a_huge_automaton() {
        assert_eq!(of("mcp|a.{6}$", Dialect::Rust), Some(true));
        assert_eq!(of("mcp|a.{12}$", Dialect::Rust), None);
    }

    #[test]
    fn syntax_that_the_dialects_read_differently_is_not_proved() {
        for source in [r"\Amcp", r"\p{L}", "(?i)mcp", "[[:alpha:]]", "[a[b]c]", "[a&&b]", "a{,3}", "é"] {
            assert!(!means_the_same_in_rust(source), "{source}");
        }
        assert!(means_the_same_in_rust(r"^(?:a|[\w.-]+)\.b{1,3}$"));
    }
}
