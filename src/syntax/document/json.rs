//! JSON and its looser relatives. serde_json decides validity; jsonc-parser only supplies spans,
//! because even at its strictest it accepts text that hosts refuse.

use std::ops::Range;
use std::sync::Arc;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::{Data, Loaded, Node, rejected, span_at, too_deep, too_many_values};
use crate::machine::limits;
use crate::model::{Origin, Source};

const BOM: &str = "\u{feff}";

/// What a host accepts beyond the JSON that every parser takes.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JsonDialect {
    pub bom: bool,
    pub comments: bool,
    pub trailing_commas: bool,
    /// An escape such as `\ud83d` without its other half.
    pub lone_surrogates: bool,
}

impl JsonDialect {
    /// `JSON.parse`.
    pub const STRICT: Self = Self { lone_surrogates: true, ..Self::SERDE };
    /// serde_json, in hosts that are written in Rust.
    pub const SERDE: Self =
        Self { bom: false, comments: false, trailing_commas: false, lone_surrogates: false };
    pub const WITH_BOM: Self = Self { bom: true, ..Self::STRICT };
    pub const LENIENT: Self =
        Self { bom: true, comments: true, trailing_commas: true, lone_surrogates: true };
}

pub(super) fn parse(source: &Arc<Source>, dialect: JsonDialect) -> Loaded {
    let plain = Plain::of(&source.text, &['\n']);
    if let Some(refusal) = plain.past_limit(source) {
        return refusal;
    }
    let tree = tree(source, &plain.text);
    let extras = [
        (dialect.bom, "a byte-order mark", plain.bom),
        (dialect.comments, "a comment", plain.comment),
        (dialect.trailing_commas, "a trailing comma", plain.trailing_comma),
        (dialect.lone_surrogates, "half of a surrogate pair", plain.lone_surrogate),
    ];
    if let Some((what, span)) =
        extras.into_iter().find_map(|(allowed, what, span)| Some((what, span.filter(|_| !allowed)?)))
    {
        return rejected(source, what, span, tree);
    }
    let validity = serde_json::from_str::<serde::de::IgnoredAny>(&plain.text);
    if let Some(at) = tree.as_ref().filter(|_| dialect == JsonDialect::SERDE).and_then(infinite) {
        return rejected(source, "a number that is out of range", at, tree);
    }
    match (validity, tree) {
        (Ok(_), Some(tree)) => Loaded::Parsed(tree),
        (Ok(_), None) => rejected(source, "invalid JSON", 0..0, None),
        (Err(_), _) if plain.text.trim().is_empty() => rejected(source, "no JSON value", 0..0, None),
        (Err(error), tree) => {
            let message = error.to_string();
            let problem = format!("invalid JSON ({})", message.split(" at line ").next().unwrap_or_default());
            rejected(source, problem, span_at(&source.text, error.line(), error.column()), tree)
        }
    }
}

fn infinite(node: &Node) -> Option<Range<usize>> {
    if node.as_number().is_some_and(f64::is_infinite) {
        return node.origin().span;
    }
    node.items().iter().chain(node.members().iter().map(|member| &member.value)).find_map(infinite)
}

pub(super) fn parse_json5(source: &Arc<Source>) -> Loaded {
    let plain = Plain::of(&source.text, &['\n', '\r', '\u{2028}', '\u{2029}']);
    if let Some(refusal) = plain.past_limit(source) {
        return refusal;
    }
    let tree = tree(source, &plain.text);
    match json5::from_str::<serde_json::Value>(&source.text) {
        // JSON5 has escapes and numbers that the span parser reads otherwise, or not at all.
        Ok(value) => Loaded::Parsed(
            tree.filter(|tree| tree.to_json() == value)
                .unwrap_or_else(|| Node::from_json(&value, &Origin::file(&source.path))),
        ),
        Err(error) => {
            let span = error.position().map_or(0..0, |at| span_at(&source.text, at.line + 1, at.column + 1));
            let message = error.to_string();
            rejected(
                source,
                format!("invalid JSON5 ({})", message.split(" at line ").next().unwrap_or_default()),
                span,
                tree,
            )
        }
    }
}

/// The text with everything that strict JSON lacks blanked out, so that offsets still hold.
struct Plain {
    text: String,
    depth: usize,
    values: usize,
    bom: Option<Range<usize>>,
    comment: Option<Range<usize>>,
    trailing_comma: Option<Range<usize>>,
    lone_surrogate: Option<Range<usize>>,
}

impl Plain {
    /// `line_ends` end a `//` comment. They must be the parser's own, or a comment could hide nesting from here.
    fn of(original: &str, line_ends: &[char]) -> Self {
        let mut bytes = original.as_bytes().to_vec();
        let bom = original.starts_with(BOM).then_some(0..BOM.len());
        let mut at = bom.as_ref().map_or(0, |bom| bom.end);
        bytes[..at].fill(b' ');
        let (mut comment, mut trailing_comma, mut open_comma) = (None, None, None);
        let (mut depth, mut deepest, mut previous) = (0_usize, 0, b' ');
        let (mut values, mut lone_surrogate) = (0, None);
        while let Some(&byte) = bytes.get(at) {
            if let Some(end) = comment_end(original, at, line_ends) {
                comment.get_or_insert(at..end);
                bytes[at..end].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
                at = end;
                continue;
            }
            match byte {
                b'"' | b'\'' => at = closing_quote(&mut bytes, at, &mut lone_surrogate),
                b'[' | b'{' => depth += 1,
                b']' | b'}' => {
                    depth = depth.saturating_sub(1);
                    if let Some(comma) = open_comma {
                        bytes[comma] = b' ';
                        trailing_comma.get_or_insert(comma..comma + 1);
                    }
                }
                _ => {}
            }
            if !byte.is_ascii_whitespace() {
                open_comma = (byte == b',' && !matches!(previous, b'[' | b'{' | b',')).then_some(at);
                previous = byte;
            }
            values += usize::from(matches!(byte, b',' | b':' | b'[' | b'{'));
            deepest = deepest.max(depth);
            at += 1;
        }
        let text = String::from_utf8(bytes).unwrap_or_default();
        Self { text, depth: deepest, values, bom, comment, trailing_comma, lone_surrogate }
    }

    fn past_limit(&self, source: &Arc<Source>) -> Option<Loaded> {
        if self.depth > limits::DEPTH {
            return Some(too_deep(source));
        }
        (self.values > limits::VALUES).then(|| too_many_values(source))
    }
}

fn comment_end(text: &str, at: usize, line_ends: &[char]) -> Option<usize> {
    let bytes = text.as_bytes();
    match bytes.get(at..at + 2)? {
        b"//" => Some(text[at..].find(line_ends).map_or(bytes.len(), |len| at + len)),
        // An unclosed comment takes the rest, and leaves the document unfinished.
        b"/*" => Some(memchr::memmem::find(&bytes[at + 2..], b"*/").map_or(bytes.len(), |len| at + len + 4)),
        _ => None,
    }
}

/// Also replaces lone surrogates, which JavaScript accepts and the span parser does not.
fn closing_quote(bytes: &mut [u8], open: usize, lone_surrogate: &mut Option<Range<usize>>) -> usize {
    let unit = |bytes: &[u8], at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = open + 1;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(bytes[open], b'\\', rest)) {
        at += found;
        if bytes[at] != b'\\' {
            return at;
        }
        match (unit(bytes, at), unit(bytes, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 6,
            (Some(0xD800..=0xDFFF), _) => {
                lone_surrogate.get_or_insert(at..at + 6);
                bytes[at + 2..at + 6].copy_from_slice(b"fffd");
            }
            _ => {}
        }
        at += 2;
    }
    bytes.len()
}

fn tree(source: &Arc<Source>, text: &str) -> Option<Node> {
    // The span parser would read on past a missing comma, where the count of values does not follow.
    let options =
        ParseOptions { allow_missing_commas: text.len() < limits::VALUES, ..ParseOptions::default() };
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options).ok()?;
    Some(convert(source, parsed.value?))
}

fn convert(source: &Arc<Source>, value: Value) -> Node {
    let origin = Origin::new(source, value.start()..value.end());
    let data = match value {
        Value::NullKeyword(_) => Data::Null,
        Value::BooleanLit(literal) => Data::Bool(literal.value),
        Value::NumberLit(literal) => literal
            .value
            .parse()
            .map_or_else(|_| Data::Float(literal.value.parse().unwrap_or(f64::NAN)), Data::Integer),
        Value::StringLit(literal) => Data::Text(literal.value.into_owned()),
        Value::Array(array) => {
            Data::List(array.elements.into_iter().map(|item| convert(source, item)).collect())
        }
        Value::Object(object) => Data::map(object.properties.into_iter().map(|property| {
            let key_origin = Origin::new(source, property.name.start()..property.name.end());
            (property.name.into_string(), key_origin, convert(source, property.value))
        })),
    };
    Node::new(origin, data)
}
