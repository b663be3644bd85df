//! Masks what looks like a secret in a command line, a URL or a line of config. It masks more than
//! [`secret`] finds, since a mask too many breaks nothing.

use std::borrow::Cow;
use std::ops::Range;

use super::MASK;
use crate::text::secret::{self, TOKEN_PREFIXES};

pub fn text(text: &str) -> String {
    masked(text).into_owned()
}

/// A whole config file or script.
pub fn file(text: &str) -> String {
    let found = secret::find(text).into_iter().map(|secret| secret.span);
    with_masks(text, found.chain(spans(text, Variables::All)).collect())
}

pub(super) fn masked(text: &str) -> Cow<'_, str> {
    let spans = spans(text, Variables::All);
    if spans.is_empty() { text.into() } else { with_masks(text, spans).into() }
}

/// The values that something marks as secret. A mere variable's is none.
pub(super) fn secrets(text: &str) -> impl Iterator<Item = &str> {
    spans(text, Variables::Secret).into_iter().map(|span| &text[span])
}

/// Whose values are masked.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Variables {
    All,
    Secret,
}

fn spans(text: &str, variables: Variables) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    if text.contains("://") {
        urls(text, &mut spans);
    }
    for word in words(text) {
        spans.extend(value_after(text, &word, variables));
        spans.extend(super::passwords::after(text, &word));
        spans.extend(looks_random(text, &word).then_some(word));
    }
    spans
}

fn with_masks(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans.into_iter().filter(|span| !span.is_empty()) {
        if span.start >= done {
            masked.push_str(&text[done..span.start]);
            masked.push_str(MASK);
        }
        done = done.max(span.end);
    }
    masked + &text[done..]
}

fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let (bytes, mut end) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(is_word)?;
        end = start + bytes[start..].iter().take_while(|byte| is_word(byte)).count();
        Some(start..end)
    })
}

/// The user and password, and everything after the path.
fn urls(text: &str, spans: &mut Vec<Range<usize>>) {
    for (at, mark) in text.match_indices("://") {
        let start = at + mark.len();
        let rest = &text[start..];
        let url = &rest[..rest
            .find(|letter: char| letter.is_whitespace() || "\"'`\\".contains(letter))
            .unwrap_or(rest.len())];
        let login = login_end(url);
        spans.extend(login.map(|end| start..start + end));
        let host = login.unwrap_or(0);
        let before_query = url[host..].find(['?', '#']).map_or(url.len(), |at| host + at);
        spans.push((start + before_query + 1).min(start + url.len())..start + url.len());
        let path = url.find('/').unwrap_or(url.len());
        let is_opaque = |part: &str| {
            part.len() >= 12 && part.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
        };
        let parts = words(url).filter(|word| word.start > path && is_opaque(&url[word.clone()]));
        spans.extend(
            parts.filter(|_| !text[..at].ends_with("file")).map(|word| start + word.start..start + word.end),
        );
    }
}

/// People leave `/`, `?` and `#` unescaped in a password, so a login ends at the last `@` that it can.
fn login_end(url: &str) -> Option<usize> {
    let (authority, rest) = url.split_at(url.find(['/', '?', '#']).unwrap_or(url.len()));
    let is_port = |it: &str| it.parse::<u16>().is_ok() && !rest.starts_with('#');
    let may_go_on = authority.rsplit_once(':').is_some_and(|(_, last)| !is_port(last));
    let is_whole =
        authority.rsplit_once('@').is_some_and(|(_, host)| host.contains('.') || host == "localhost");
    if may_go_on && !is_whole { url.rfind('@') } else { authority.rfind('@') }
}

/// The value that follows a variable, a header, or a secret's name or flag.
fn value_after(text: &str, word: &Range<usize>, variables: Variables) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let (before, after) = (&text[..word.start], &text[word.end..]);
    // Most words are prose, and introduce nothing.
    let next = after.bytes().find(|byte| !matches!(byte, b'\\' | b'"' | b'\'' | b' '));
    if !matches!(next, Some(b'=' | b':'))
        && !name.starts_with('-')
        && !matches!(name, "Bearer" | "bearer" | "Basic")
    {
        return None;
    }
    let lower = name.to_ascii_lowercase();
    let names_secret = secret::is_name(name);
    let is_constant = ["const ", "let ", "var "].iter().any(|keyword| before.ends_with(keyword));
    let is_variable = variables == Variables::All
        && !is_constant
        && name.bytes().any(|byte| byte.is_ascii_uppercase())
        && !name.bytes().any(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let is_header = ["-H", "--header"]
        .iter()
        .any(|flag| before.trim_end_matches([' ', '=', '"', '\'', '\\']).ends_with(flag));
    let unquoted = after.trim_start_matches(['\\', '"', '\'']);
    let was_quoted = unquoted.len() < after.len();
    let (rest, to_quote) = match unquoted.trim_start_matches(' ').split_at_checked(1) {
        Some(("=", rest))
            if (names_secret || is_variable || after.starts_with('=') && before.ends_with("env "))
                && !rest.starts_with(['=', '~']) =>
        {
            (rest, false)
        }
        Some((":", rest)) if before.ends_with("${") && names_secret => {
            (rest.trim_start_matches(['-', '=']), false)
        }
        Some((":", rest)) if is_header => (rest, true),
        Some((":", rest))
            if (names_secret
                && (was_quoted
                    || name != lower
                    || name.contains(['_', '-'])
                    || before.trim().is_empty()))
                || (is_variable && was_quoted) =>
        {
            (rest, false)
        }
        _ if !unquoted.starts_with([' ', ',', '\t', '\r', '\n']) => return None,
        _ if matches!(name, "Bearer" | "bearer" | "Basic" | "--user")
            || (names_secret && name.starts_with('-')) =>
        {
            (unquoted.trim_start_matches(','), false)
        }
        _ if name == "-u" && unquoted.split_whitespace().next().is_some_and(|value| value.contains(':')) => {
            (unquoted, false)
        }
        _ => return None,
    };
    let opened = past_blanks(rest);
    // In a list, and after a key, the value may stand on the next line. After `NAME=` it does not.
    let opened = match opened.starts_with(['\r', '\n']) && !after.starts_with('=') {
        true => on_next_line(opened, name)?,
        false => opened,
    };
    let quote = opened.chars().next().filter(|letter| "\"'".contains(*letter));
    let value = &opened[quote.map_or(0, char::len_utf8)..];
    let ends = |letter: char| match quote {
        Some(quote) => letter == quote,
        None => {
            "\"'`".contains(letter) || (!to_quote && (letter.is_whitespace() || ";&|)}".contains(letter)))
        }
    };
    let start = text.len() - value.len();
    let value = value[..value.find(ends).unwrap_or(value.len())].trim_end_matches('\\');
    let is_source = match quote {
        None if after.starts_with(" =") => is_expression(value),
        Some('\'') => false,
        None | Some(_) => !names_secret && value.starts_with('$'),
    };
    (!is_source && !is_plainly_no_secret(value)).then_some(start..start + value.len())
}

/// A quoted value, or a flag's in a YAML list. Anything else on the next line is the next thing.
fn on_next_line<'a>(rest: &'a str, name: &str) -> Option<&'a str> {
    let line = rest.trim_start();
    let Some(quote) = line.chars().next().filter(|letter| "\"'".contains(*letter)) else {
        return line.strip_prefix("- ").filter(|_| name.starts_with('-'));
    };
    let is_key = line[1..].split_once(quote).is_some_and(|(_, after)| after.starts_with(':'));
    (!is_key).then_some(line)
}

/// What a program assigns with `name = …` when it is no literal: a call, an index or a collection.
fn is_expression(value: &str) -> bool {
    let is_name = |letter: char| letter.is_ascii_alphabetic() || "_.".contains(letter);
    value.trim_start_matches(is_name).starts_with(['(', '[', '{'])
}

/// Skips blanks, a quote's escape, and a shell's line continuation, as written or as JSON escapes it.
fn past_blanks(mut text: &str) -> &str {
    const BLANKS: [&str; 6] = [" ", "\t", "\\\r\n", "\\\n", r"\\\n", "\\"];
    while let Some(rest) = BLANKS.iter().find_map(|blank| text.strip_prefix(blank)) {
        text = rest;
    }
    text
}

/// A switch, or a reference to a value that lies elsewhere.
fn is_plainly_no_secret(value: &str) -> bool {
    let word = value.trim_end_matches(['.', ',']);
    let is_reference = word.starts_with('$')
        && word.bytes().all(|byte| byte.is_ascii_uppercase() || b"${}_123456789".contains(&byte));
    let opens_command = word.starts_with("$(") && !word.contains(' ');
    is_reference
        || opens_command
        || word.starts_with(MASK)
        || word == "…"
        || matches!(word, "{" | "[")
        || word.starts_with("--")
        || matches!(word, "true" | "false" | "0" | "1" | "on" | "off" | "Bearer" | "Basic")
}

fn looks_random(text: &str, word: &Range<usize>) -> bool {
    let name = &text[word.clone()];
    if name.len() < 12 {
        return false;
    }
    let has = |part: &str, test: fn(&u8) -> bool| part.as_bytes().iter().any(test);
    let is_mixed = |part: &str| has(part, u8::is_ascii_digit) && has(part, u8::is_ascii_alphabetic);
    let (before, after) = (&text[..word.start], &text[word.end..]);
    if TOKEN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        && (is_mixed(name) || has(name, u8::is_ascii_uppercase))
    {
        return true;
    }
    let has_extension = after
        .strip_prefix('.')
        .is_some_and(|rest| rest.starts_with(|letter: char| letter.is_ascii_lowercase()));
    let is_in_path = before.ends_with(['/', '.']) || after.starts_with('/') || has_extension;
    let longest = name.split(['_', '-']).filter(|part| is_mixed(part)).map(str::len).max().unwrap_or(0);
    let is_uuid = name.len() == 36 && name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let is_tool = name.contains("__");
    match (is_in_path || is_tool, before.ends_with("sha256:")) {
        (_, true) => false,
        (true, _) => longest >= 24,
        (false, _) => {
            longest >= 12
                || is_uuid
                || (name.len() >= 16 && is_mixed(name) && has(name, u8::is_ascii_uppercase))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::text;

    #[test]
    fn a_secret_is_masked_wherever_it_is_written() {
        for line in [
            "API=hunter guard.sh",
            "env db=hunter guard.sh",
            "guard --token hunter --verbose",
            "guard --token \\\n  hunter",
            r#""guard --token \\\n  hunter""#,
            "guard --token\thunter",
            "guard --api-key='a hunter'",
            r#"["--password", "hunter"]"#,
            r#"curl -H "X-Team: a hunter" -d @-"#,
            r#""command": "curl -H \"Authorization: Bearer hunter\"""#,
            "curl -u me:hunter example.test",
            "https://me:hunter@example.test/a",
            "https://example.test/a?b=hunter#c",
            "https://example.test/services/T0/hunter0123456",
            r#""MY_VALUE": "hunter","#,
            "client_secret = 'hunter'",
            "  password: hunter",
            "${GUARD_TOKEN:-hunter}",
            "guard ghp_hunterABCDEFGH",
            "guard hunter4f9c2b7e1d",
            "postgres://u:hunter#x@db.test/x",
            "postgres://u:12#hunter@db.test/x",
            "postgres://u:a?b/hunter@db.test/x",
            "postgres://u:a@b#hunter@db.test/x",
            "[\n  \"--token\",\n  \"hunter\"\n]",
            "\"apiKey\":\r\n  \"hunter\"",
            "- --password\n- hunter",
            r#""Bash(mysql -uroot -phunter:*)","#,
            "sshpass -p 'a hunter' ssh db",
            "docker login -u me -p hunter registry.test",
            "aws configure set aws_secret_access_key hunter",
            "npm config set //registry.test/:_authToken hunter",
            r#"psql -c "ALTER USER a PASSWORD 'hunter'""#,
            "echo hunter | sudo -S ls",
        ] {
            assert!(!text(line).contains("hunter"), "{}", text(line));
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for line in [
            r#"python3 "$CLAUDE_PROJECT_DIR"/.claude/hooks/block-secrets-v2.py --mode=strict"#,
            "/tmp/test_scans_a_project0/.tmpA1b2C3/guard.sh",
            "Set `COPILOT_ALLOW_ALL=true`, or remove the key: it does nothing.",
            "TOKEN=$GITHUB_TOKEN mcp__context7__resolve-library-id",
            "secret-read: met",
            r#"CMD=$(jq -r .command); FILE="$1"; TOOL="${name:-}""#,
            r#"key = event.get("tool_input"); BLOCKED = ["rm"]"#,
            r#"const PHASE = "pre-action";"#,
            "\"auth\": {\n  \"type\": \"oauth\"",
            "http://localhost:8080/npm/@scope/name",
            "ROOT=$(git rev-parse --show-toplevel)",
            "mysql -u root -p shop; mkdir -p out; echo done | tee log; git config set user.name Me",
            "https://example.test/hooks/pre-tool é",
        ] {
            assert_eq!(text(line), line);
        }
    }
}
