//! What census takes for a secret: the one definition, for the sandbox and for all output.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A name whose last word ends in one of these holds a secret, however short.
const STRONG_ENDINGS: &str = "token secret password passwd passphrase apikey authorization cookie credential";
/// As a last word, these also name harmless things, so the value must be long enough for a key.
const WEAK_WORDS: &str =
    "key keys pass pwd pat auth bearer dsn headers signature credentials secrets webhook";
const SHORTEST_KEY: usize = 8;

/// How well-known services begin their tokens.
pub const TOKEN_PREFIXES: [&str; 20] = [
    "sk-",
    "sk_",
    "pk_",
    "rk_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "eyJ",
    "npm_",
    "hf_",
];
const SWITCHES: &str = "true false yes no on off enabled disabled warn minimal strict allow deny ask block approve \
    prompt none null auto always never";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Hint {
    Strong,
    Weak,
}

/// A secret inside a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found<'t> {
    pub span: Range<usize>,
    /// The variable, key or flag that it stands behind. Empty if there is none on its line.
    pub name: &'t str,
}

/// Whether a variable, key or flag is named like the holder of a secret.
pub fn is_name(name: &str) -> bool {
    hint(name).is_some()
}

/// Whether a variable's value is, or holds, a secret.
pub fn is_secret(name: &str, value: &str) -> bool {
    is_under_name(name, value) || is_random(value) || !find(value).is_empty()
}

/// A switch, a small number or a path, whatever its name.
pub fn is_setting(value: &str) -> bool {
    let value = value.trim();
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start)) && !is_random(value);
    value.is_empty()
        || is_path
        || value.len() < 6 && value.parse::<f64>().is_ok()
        || SWITCHES.split_whitespace().any(|switch| value.eq_ignore_ascii_case(switch))
}

/// The secrets in a text of any format, in order and apart. Each can be replaced by a plain word
/// without changing how the text parses.
pub fn find(text: &str) -> Vec<Found<'_>> {
    static BY_FORM: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r#"(?x-u) (-----BEGIN[A-Z\x20]*PRIVATE\x20KEY-----[A-Za-z0-9+/=\s\\:,-]*?-----END[A-Z\x20]*-----)
            | ://[\w.%+-]*:([!\#-&(-.0-?A-\[\]-~]+)@ | ://([\w-]{{20,}})@
            | (?i:bearer|authorization["':=\x20]+(?:basic|token))\x20([\w+/=.~-]{{8,}})
            | \b((?:{})[\w.-]{{12,}})"#,
            TOKEN_PREFIXES.join("|")
        ))
    });
    static TOKEN_MAP: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([Tt]okens)"[ ]*:[ ]*\{([^{}]*)\}"#));
    let assigned: Vec<Found> = assignments(text).collect();
    let mut found: Vec<Found> = assigned
        .iter()
        .filter(|Found { span, name }| {
            let value = &text[span.clone()];
            let is_variable = !name.contains(char::is_lowercase);
            (is_under_name(name, value) || is_variable && is_random(value)) && !is_reference_or_pattern(value)
        })
        .cloned()
        .collect();
    for (index, form) in
        BY_FORM.captures_iter(text).flat_map(|it| (1..=5).find_map(|n| Some((n, it.get(n)?))))
    {
        let is_word = index == 5
            && !form.as_str()[4..].contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit());
        if !is_word && !form.as_str().starts_with(['$', '{']) {
            let before = &assigned[..assigned.partition_point(|it| it.span.start <= form.start())];
            let holder = before[before.len().saturating_sub(8)..].iter().find(|it| it.span.end >= form.end());
            found.push(Found { span: form.range(), name: holder.map_or("", |it| it.name) });
        }
    }
    for (name, map) in TOKEN_MAP.captures_iter(text).flat_map(|it| it.get(1).zip(it.get(2))) {
        let values = map.as_str().match_indices("\":").map(|(at, _)| map.start() + at + 2);
        let quoted = values.map(|at| value_at(text, at)).filter(|span| text[..span.start].ends_with('"'));
        found.extend(
            quoted.filter(|span| span.len() >= SHORTEST_KEY).map(|span| Found { span, name: name.as_str() }),
        );
    }
    keep_outermost(&mut found);
    found
}

/// Puts the finds in order, and drops each that starts within another.
pub fn keep_outermost(found: &mut Vec<Found>) {
    found.sort_by_key(|it| (it.span.start, std::cmp::Reverse(it.span.end)));
    found.dedup_by(|later, earlier| later.span.start < earlier.span.end);
}

/// Each `name = value`, `"name": "value"` and `--name value`, those inside another's value included.
fn assignments(text: &str) -> impl Iterator<Item = Found<'_>> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x-u) --([\w-]+) (?: = | [\x20\t]+ | ["'],\s* ) | ([\w.-]+) \\?["']? [\x20\t]* [:=] (?:\s*\n\s*["'])?"#,
        )
    });
    NAME.captures_iter(text).filter_map(|parts| {
        let (whole, name) = (parts.get(0)?, parts.get(1).or(parts.get(2))?);
        // A value on the next line is matched up to its quote.
        let span = value_at(text, whole.end() - usize::from(whole.as_str().ends_with(['"', '\''])));
        let is_number =
            !text[..span.start].ends_with(['"', '\'']) && text[span.clone()].parse::<f64>().is_ok();
        (!is_number).then_some(Found { span, name: name.as_str() })
    })
}

/// The value that starts at `at` or after blanks, without its quotes.
fn value_at(text: &str, at: usize) -> Range<usize> {
    const LONGEST: usize = 8 << 10;
    let rest = text[at..].trim_start_matches([' ', '\t']);
    let quote = ["\"\"\"", "'''", "\\\"", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote));
    let start = text.len() - rest.len() + quote.map_or(0, str::len);
    let value = &text.as_bytes()[start..];
    let ends_at = |&at: &usize| match quote {
        Some(quote) => value[at..].starts_with(quote.as_bytes()) && !value[..at].ends_with(b"\\"),
        None => value[at].is_ascii_whitespace() || b"\"'`\\,;&{}[]()".contains(&value[at]),
    };
    let unended = if quote.is_none() && value.len() <= LONGEST { value.len() } else { 0 };
    start..start + (0..value.len().min(LONGEST)).find(ends_at).unwrap_or(unended)
}

fn hint(name: &str) -> Option<Hint> {
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let last = name.rsplit(['_', '-', '.']).next().unwrap_or(name);
    let is_camel = last.contains(char::is_lowercase);
    let word = last.rfind(char::is_uppercase).filter(|_| is_camel).map_or(last, |at| &last[at..]);
    let (whole, word) = (name.to_ascii_lowercase().replace(['_', '-'], ""), word.to_ascii_lowercase());
    // `SECRET_KEY_BASE`, `DB_PASSWORD_PROD`
    let has_strong_word = !is_camel
        && name
            .split('_')
            .any(|word| STRONG_ENDINGS.split(' ').any(|it| word.eq_ignore_ascii_case(it)) || word == "KEY");
    if STRONG_ENDINGS.split(' ').any(|ending| whole.ends_with(ending)) {
        Some(Hint::Strong)
    } else {
        let is_weak = WEAK_WORDS.split(' ').any(|weak| weak == word) && name != "PWD";
        (is_weak || has_strong_word || whole.ends_with("webhookurl")).then_some(Hint::Weak)
    }
}

fn is_under_name(name: &str, value: &str) -> bool {
    !is_setting(value) && hint(name).is_some_and(|hint| hint == Hint::Strong || value.len() >= SHORTEST_KEY)
}

/// Long, and in the alphabet and the mix of a generated key.
fn is_random(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    value.len() >= 32
        && count(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(byte)) == value.len()
        && count(u8::is_ascii_digit) > 0
        && count(u8::is_ascii_uppercase).min(count(u8::is_ascii_lowercase)) * 5 > value.len()
}

/// It says where a secret is, or what one looks like.
fn is_reference_or_pattern(value: &str) -> bool {
    let is_variable = value.contains('_') && value.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    is_variable
        || value.starts_with(['$', '{', '!', '^', '*', '|', '>'])
        || ["bearer", "basic", "token"].iter().any(|scheme| value.eq_ignore_ascii_case(scheme))
        || ["${", " $", "]+", "]{", "]*", ".*", "\\b", "\\s"].iter().any(|mark| value.contains(mark))
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<(&str, &str)> {
        find(text).into_iter().map(|it| (it.name, &text[it.span])).collect()
    }

    #[test]
    fn a_secret_is_found_in_every_format_with_its_name() {
        for (text, name) in [
            (r#"{"env":{"GITHUB_TOKEN":"hunter-22"}}"#, "GITHUB_TOKEN"),
            ("{\"apiKey\":\n  \"hunter-22\"}", "apiKey"),
            ("{auth:{token:'hunter-22'}}", "token"),
            ("env={API_KEY=\"hunter-22\"}", "API_KEY"),
            ("password: hunter-22\n", "password"),
            ("export DB_PASSWORD_PROD=hunter-22", "DB_PASSWORD_PROD"),
            (r#"["--api-key", "hunter-22"]"#, "api-key"),
            (r#""DB": "postgres://u:hunter-22@db.test/x""#, "DB"),
            (r#""https://m.test/?token=hunter-22&a=b""#, "token"),
            ("extraheader = Authorization: Basic hunter-22", ""),
            (r#""copilotTokens": {"https://a.test:me": "hunter-22"}"#, "Tokens"),
        ] {
            assert_eq!(found(text), [(name, "hunter-22")], "{text}");
        }
    }

    #[test]
    fn settings_references_and_patterns_are_no_secrets() {
        let text = r#"{"maxTokens": 100000, "key": "ctrl+c", "*.key": "deny", "env_key": "OPENAI_API_KEY",
            "token": "${TOKEN}", "secret": "ghp_[A-Z]{36}", "selectedType": "gemini-api-key", "auth": null,
            "apiKeyHelper": "print-the-key", "é": "é", "url": "https://a.test:8080/b@c"}"#;
        assert_eq!(found(text), []);
        assert!(!is_secret("SKIP_SECRET_CHECK", "1") && !is_secret("SSH_AUTH_SOCK", "/run/agent"));
        assert!(is_secret("ANYTHING", "ghp_0123456789abcdefABCDEF"));
    }
}
