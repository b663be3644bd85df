//! YAML, and the front matter of Markdown files.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

use super::{Data, Loaded, Node, past_limit, rejected};
use crate::model::{Origin, Source};

pub(super) fn parse_frontmatter(source: &Arc<Source>) -> Loaded {
    let is_fence = |line: &str| line.trim_start_matches('\u{feff}').trim_end() == "---";
    let mut lines = source.text.split_inclusive('\n');
    if let Some(start) = lines.next().filter(|line| is_fence(line)).map(str::len) {
        let mut end = start;
        for line in lines {
            if is_fence(line) {
                return parse(source, start..end);
            }
            end += line.len();
        }
    }
    Loaded::Parsed(Node::empty(&source.path))
}

pub(super) fn parse(source: &Arc<Source>, part: Range<usize>) -> Loaded {
    let text = &source.text[part.clone()];
    let lines = Lines::of(source, part);
    // YAML 1.2, as JavaScript hosts read it: `no` is a string.
    let options = serde_saphyr::options! { strict_booleans: true };
    match serde_saphyr::from_str_with_options::<Spanned<Raw>>(text, options) {
        Ok(raw) => Loaded::Parsed(lines.convert(raw)),
        Err(error) if matches!(error.without_snippet(), serde_saphyr::Error::Budget { .. }) => {
            past_limit(source, "it is larger or nested deeper than the limits for YAML")
        }
        Err(error) => {
            let span = error.location().map_or(0..0, |at| lines.rest_of_line(&at));
            // The parser's message quotes the file, and may quote a secret with it.
            rejected(source, "invalid YAML", span, None)
        }
    }
}

struct Lines<'a> {
    source: &'a Arc<Source>,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn of(source: &'a Arc<Source>, part: Range<usize>) -> Self {
        let breaks =
            memchr::memchr_iter(b'\n', source.text[part.clone()].as_bytes()).map(|at| part.start + at + 1);
        Self { source, starts: std::iter::once(part.start).chain(breaks).collect() }
    }

    fn rest_of_line(&self, at: &Location) -> Range<usize> {
        let index = |one_based| usize::try_from(one_based).unwrap_or(1_usize).saturating_sub(1);
        let Some(&line_start) = self.starts.get(index(at.line())) else { return 0..0 };
        let line = self.source.text[line_start..].lines().next().unwrap_or_default();
        let column = line.char_indices().nth(index(at.column())).map_or(line.len(), |(offset, _)| offset);
        line_start + column..line_start + line.len()
    }

    fn convert(&self, raw: Spanned<Raw>) -> Node {
        let origin = |at: &Location| Origin::new(self.source, self.rest_of_line(at));
        let data = match raw.value {
            Raw::Scalar(data) => data,
            Raw::List(items) => Data::List(items.into_iter().map(|item| self.convert(item)).collect()),
            Raw::Map(members) => Data::map(
                members
                    .into_iter()
                    .map(|(key, value)| (key.value, origin(&key.referenced), self.convert(value))),
            ),
        };
        Node::new(origin(&raw.referenced), data)
    }
}

enum Raw {
    Scalar(Data),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<String>, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Raw, E> {
        Ok(Raw::Scalar(Data::Null))
    }

    fn visit_none<E: de::Error>(self) -> Result<Raw, E> {
        Ok(Raw::Scalar(Data::Null))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Raw, E> {
        Ok(Raw::Scalar(Data::Bool(value)))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Raw, E> {
        Ok(Raw::Scalar(Data::Integer(value)))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Raw, E> {
        Ok(Raw::Scalar(i64::try_from(value).map_or(Data::Float(value as f64), Data::Integer)))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Raw, E> {
        Ok(Raw::Scalar(Data::Float(value)))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Raw, E> {
        Ok(Raw::Scalar(Data::Text(value.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose()).collect::<Result<_, _>>().map(Raw::Map)
    }
}
