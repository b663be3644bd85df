//! The line of a file that a finding is about, with nothing else of value on it.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Origin;
use crate::text::redact;

/// A minified file is one line, so only this many bytes around the span are looked at.
const BEFORE: usize = 4096;
const AFTER: usize = 1024;
/// Keys whose values say what a hook is. Any other string on the line may be an environment value.
const SHOWN_KEYS: [&str; 8] = ["matcher", "type", "command", "bash", "event", "if", "url", "name"];

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    pub before: String,
    pub marked: String,
    pub after: String,
}

pub(super) fn of(origin: &Origin) -> Option<Excerpt> {
    let (text, span) = (&origin.source.text, origin.span.as_ref()?);
    let (head, tail) = text.split_at_checked(span.start)?;
    let start = head.rfind('\n').map_or(0, |at| at + 1);
    let end = span.start + tail.find(['\r', '\n']).unwrap_or(tail.len());
    let boundary = |at: usize| (0..=at).rev().find(|at| text.is_char_boundary(*at)).unwrap_or(0);
    // Far into a line, it is not known which quotes open a string, so nothing before the span is shown.
    let start = if span.start - start > BEFORE { span.start } else { start };
    let line = &text[start..boundary(end.min(span.start + AFTER))];
    let span = span.start - start..(boundary(span.end.clamp(span.start, text.len())) - start).min(line.len());
    if !origin.path().has_root() {
        return Some(Excerpt {
            before: String::new(),
            marked: redact::text(&without_values(line, span).marked),
            after: String::new(),
        });
    }
    let parts = without_values(line, span);
    let whole = redact::text(&[&*parts.before, &parts.marked, &parts.after].concat());
    let [before, marked, after] = [parts.before, parts.marked, parts.after].map(|part| redact::text(&part));
    // A secret that straddles the span's edge shows only when the line is read whole.
    let excerpt = if [&*before, &marked, &after].concat() == whole {
        Excerpt {
            before: last_chars(before.trim_start(), 40),
            marked,
            after: first_chars(after.trim_end(), 40),
        }
    } else {
        Excerpt { before: String::new(), marked: whole.trim().to_owned(), after: String::new() }
    };
    Some(Excerpt { marked: first_chars(&excerpt.marked, 160), ..excerpt })
        .filter(|_| !whole.trim().is_empty())
}

fn first_chars(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(at, _)| format!("{}…", &text[..at]))
}

fn last_chars(text: &str, most: usize) -> String {
    text.char_indices().nth_back(most).map_or_else(|| text.to_owned(), |(at, _)| format!("…{}", &text[at..]))
}

/// Splits the line at the span, blanking the string values that the finding is not about.
fn without_values(line: &str, span: Range<usize>) -> Excerpt {
    let mut blanked = Vec::new();
    let mut key: Option<Range<usize>> = None;
    for string in strings(line) {
        if line[string.end..].trim_start().starts_with([':', '=']) {
            key = Some(string);
            continue;
        }
        let key = key
            .take()
            .filter(|key| matches!(line[key.end..string.start].trim(), ":" | "="))
            .or_else(|| bare_key(line, string.start));
        let is_shown_key =
            key.as_ref().is_some_and(|key| SHOWN_KEYS.contains(&line[key.clone()].trim_matches('"')));
        let member = key.map_or(string.start, |key| key.start)..string.end;
        let is_the_subject = member.start <= span.start && span.end <= member.end && span.len() > 1;
        if !is_shown_key && !is_the_subject && string.len() > 2 {
            blanked.push(string);
        }
    }
    let part = |range: Range<usize>| {
        let mut shown = String::new();
        for (at, letter) in line[range.clone()].char_indices().map(|(at, letter)| (range.start + at, letter))
        {
            match blanked.iter().find(|string| string.start < at && at < string.end) {
                Some(string) if at == string.start + 1 => shown.push('…'),
                Some(string) if at + 1 < string.end || !"\"'".contains(letter) => {}
                _ => shown.push(letter),
            }
        }
        shown
    };
    Excerpt { before: part(0..span.start), marked: part(span.clone()), after: part(span.end..line.len()) }
}

/// The `key` of TOML's `key = "…"` or YAML's `key: "…"`.
fn bare_key(line: &str, value_start: usize) -> Option<Range<usize>> {
    let head = line[..value_start].trim_end().strip_suffix(['=', ':'])?.trim_end();
    let rest = head.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    Some(rest.len()..head.len())
}

/// Quoted strings, quotes included. One that is not closed runs to the end of the line.
fn strings(line: &str) -> Vec<Range<usize>> {
    let (mut found, mut open, mut escaped) = (Vec::new(), None, false);
    for (at, letter) in line.char_indices() {
        match open {
            _ if std::mem::take(&mut escaped) => {}
            None if "\"'".contains(letter) => open = Some((at, letter)),
            Some((_, '"')) if letter == '\\' => escaped = true,
            Some((start, quote)) if letter == quote => {
                found.push(start..at + 1);
                open = None;
            }
            None | Some(_) => {}
        }
    }
    found.extend(open.map(|(start, _)| start..line.len()));
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Source;

    fn shown(line: &str, marked: &str) -> String {
        let start = line.find(marked).unwrap();
        let excerpt = of(&Origin::new(&Source::new("/file", line), start..start + marked.len())).unwrap();
        format!("{}<{}>{}", excerpt.before, excerpt.marked, excerpt.after)
    }

    #[test]
    fn other_values_on_the_line_are_blanked() {
        assert_eq!(
            shown(r#"{"env":{"a":"hunter"},"matcher":"bash"}"#, r#""bash""#),
            r#"{"env":{"a":"…"},"matcher":<"bash">}"#
        );
        assert_eq!(shown(r#"  "deny": ["Bash(x", "hunter"]"#, r#""Bash(x""#), r#""deny": [<"Bash(x">, "…"]"#);
        assert_eq!(
            shown(r#"h = { type = "http", b = 'hunter' }"#, r#"{ type = "http", b = 'hunter' }"#),
            r#"h = <{ type = "http", b = '…' }>"#
        );
    }

    #[test]
    fn a_syntax_error_inside_a_value_does_not_show_it() {
        assert_eq!(shown("\"a\": \"hun\tter", "\t"), "\"a\": \"…<>");
    }

    #[test]
    fn a_secret_across_the_edge_of_the_span_is_masked() {
        assert_eq!(shown("guard --token hunter", "guard --token"), "<guard --token [redacted]>");
    }
}
