//! Splits JavaScript or TypeScript into tokens, so that comments and strings are never taken for code.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// A name, keyword or number.
    Word,
    /// A string or template, with its quotes.
    Text,
    Regex,
    /// One punctuation character.
    Mark,
}

#[derive(Debug, Clone)]
pub struct Token {
    pub class: Class,
    pub span: Range<usize>,
    /// How many brackets are open around it. A bracket counts as outside itself.
    pub depth: usize,
}

/// `None` for text that does not add up, which is also what a misjudged `/` leads to.
pub fn split(text: &str) -> Option<Vec<Token>> {
    let bytes = text.as_bytes();
    let (mut tokens, mut depth) = (Vec::<Token>::new(), 0_usize);
    let line_end = |at: usize| memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |len| at + len);
    let mut at = if text.starts_with('\u{feff}') { 3 } else { 0 };
    while let Some(&byte) = bytes.get(at) {
        let (class, end) = match (byte, bytes.get(at + 1)) {
            _ if byte.is_ascii_whitespace() => (None, at + 1),
            (b'/', Some(b'/')) | (b'#', Some(b'!')) => (None, line_end(at)),
            (b'/', Some(b'*')) => (None, at + 4 + memchr::memmem::find(&bytes[at + 2..], b"*/")?),
            (b'/', _) if expects_value(text, tokens.last()) => (Some(Class::Regex), regex_end(bytes, at)?),
            (b'"' | b'\'' | b'`', _) => (Some(Class::Text), text_end(bytes, at)?),
            _ if is_word(byte) => {
                (Some(Class::Word), at + bytes[at..].iter().take_while(|byte| is_word(**byte)).count())
            }
            _ => (Some(Class::Mark), at + 1),
        };
        depth = depth.checked_sub(usize::from(b")]}".contains(&byte)))?;
        tokens.extend(class.map(|class| Token { class, span: at..end, depth }));
        depth += usize::from(b"([{".contains(&byte));
        at = end;
    }
    (depth == 0).then_some(tokens)
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$') || !byte.is_ascii()
}

fn expects_value(text: &str, previous: Option<&Token>) -> bool {
    previous.is_none_or(|token| match (token.class, &text[token.span.clone()]) {
        (Class::Mark, mark) => !matches!(mark, ")" | "]" | "}"),
        (Class::Word, word) => matches!(word, "return" | "typeof" | "case" | "of" | "in" | "else"),
        (Class::Text | Class::Regex, _) => false,
    })
}

fn regex_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut in_class) = (start + 1, false);
    loop {
        match *bytes.get(at)? {
            b'\\' => at += 1,
            b'[' => in_class = true,
            b']' => in_class = false,
            b'/' if !in_class => return Some(at + 1),
            b'\n' => return None,
            _ => {}
        }
        at += 1;
    }
}

/// A template's substitutions, and the strings in them, are part of it.
fn text_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut closers, mut at) = (vec![bytes[start]], start + 1);
    while let Some(&closer) = closers.last() {
        match (closer, *bytes.get(at)?) {
            (_, b'\\') => at += 1,
            (closer, byte) if closer == byte => _ = closers.pop(),
            (b'`', b'{') if bytes[at - 1] == b'$' && bytes[at - 2] != b'\\' => closers.push(b'}'),
            (b'}', b'{') => closers.push(b'}'),
            (b'}', quote @ (b'"' | b'\'' | b'`')) => closers.push(quote),
            (b'"' | b'\'', b'\n') => return None,
            _ => {}
        }
        at += 1;
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str) -> Option<Vec<&str>> {
        Some(split(text)?.into_iter().map(|token| &text[token.span]).collect())
    }

    #[test]
    fn comments_strings_and_regexes_hide_what_is_in_them() {
        let text = "// export\na = /[/']\\//.test(`${ {b: `}`}.b } (`) /* ( */ / 2";
        let expected = ["a", "=", "/[/']\\//", ".", "test", "(", "`${ {b: `}`}.b } (`", ")", "/", "2"];
        assert_eq!(pieces(text).as_deref(), Some(&expected[..]));
    }

    #[test]
    fn text_that_does_not_add_up_gives_nothing() {
        for text in ["(", ")", "'a\n'", "`${", "/* a", "x = /a", "\"\\", "`{"] {
            assert_eq!(pieces(text), None, "{text}");
        }
    }
}
