//! Holds a document against the types that a host accepts, from `tables/shapes/<host>.toml`.
//!
//! Each top-level key of such a table names a shape, written as a string:
//!
//! | Notation | Accepts |
//! |---|---|
//! | `any`, `never`, `null`, `bool`, `string`, `url`, `number`, `int` | what the word says |
//! | `'word'`, `true`, `false`, `2` | that value alone |
//! | `int(1..600)`, `number(>0..)`, `string(1..)`, `[T](..5)` | within these bounds, of value or length |
//! | `/^a+$/` | a string in which this JavaScript pattern is found |
//! | `[T]`, `[A, B]` | a list of `T`; a list of exactly these |
//! | `{a: T, b!: T, 'c d': T}` | an object. `!` marks a required key, and other keys are free |
//! | `{*: T}`, `{a: T, *: never}` | every other key holds a `T`; no other key is allowed |
//! | `struct {a: T}`, `uint` | as serde reads them: a named key only once; a count with no fraction |
//! | `A \| B`, `A & B`, `(A)`, `Name` | either; both; grouping; the table's shape of that name |
//!
//! A TOML table stands for an object, one key to a line: `"b!" = "T"`, `"*" = "never"`.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

use serde::Deserialize;
use serde_json::Value;

use super::{Flaw, notation};
use crate::model::Origin;
use crate::syntax::document::{Data, Member, Node};
use crate::text::words;

/// The shapes of `tables/shapes/<id>.toml`, parsed on first use.
macro_rules! shapes {
    ($id:literal) => {{
        static SHAPES: std::sync::LazyLock<crate::hosts::kit::shape::Shapes> =
            std::sync::LazyLock::new(|| crate::tables::built_in_table!("shapes/", $id));
        &*SHAPES
    }};
}
pub(crate) use shapes;

pub(super) type Bounds = (Bound<f64>, Bound<f64>);

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) enum Shape {
    Any,
    Count,
    Never,
    Bool,
    Url,
    Exactly(Value),
    Text(Bounds),
    Pattern(String),
    Number { whole: bool, bounds: Bounds },
    List(Box<Self>, Bounds),
    Tuple(Vec<Self>),
    Object { fields: Vec<Field>, others: Box<Self> },
    Either(Vec<Self>),
    Both(Vec<Self>),
    Named(String),
}

pub(super) struct Field {
    pub key: String,
    pub required: bool,
    pub once: bool,
    pub shape: Shape,
}

#[derive(Deserialize)]
#[serde(try_from = "BTreeMap<String, Value>")]
pub struct Shapes(BTreeMap<String, Shape>);

/// The first place where a document is not of its shape.
#[derive(Debug, Clone)]
pub struct Misfit {
    /// The keys and positions that lead there from the node that was checked.
    pub path: Vec<Step>,
    pub problem: Problem,
    /// The value with its key, or the object that lacks a key.
    pub at: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Item(usize),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Problem {
    /// What would have been accepted: "a string".
    Wants(Vec<String>),
    Missing,
    Repeated,
    /// With a sentence that names a similar key, or nothing.
    UnknownKey {
        hint: String,
    },
}

impl Misfit {
    /// The path as people write it: `sandbox.network.allowedDomains[0]`.
    pub fn place(&self) -> String {
        let steps = self.path.iter().enumerate().map(|(depth, step)| match step {
            Step::Key(key) if depth == 0 => key.clone(),
            Step::Key(key) => format!(".{key}"),
            Step::Item(index) => format!("[{index}]"),
        });
        steps.collect()
    }

    /// "`a.b` must be a string."
    pub fn sentence(&self) -> String {
        let place = if self.path.is_empty() { "It".to_owned() } else { format!("`{}`", self.place()) };
        match &self.problem {
            Problem::Wants(wanted) => format!("{place} must be {}.", wanted.join(" or ")),
            Problem::Missing => format!("{place} is missing."),
            Problem::Repeated => format!("{place} is written twice."),
            Problem::UnknownKey { hint } => format!("{place} is not a known key.{hint}"),
        }
    }

    fn under(mut self, step: Step, at: impl FnOnce() -> Origin) -> Self {
        if self.path.is_empty() {
            self.at = at();
        }
        self.path.insert(0, step);
        self
    }
}

impl TryFrom<BTreeMap<String, Value>> for Shapes {
    type Error = String;

    fn try_from(table: BTreeMap<String, Value>) -> Result<Self, String> {
        let is_defined = |name: &str| table.contains_key(name);
        let shapes = table.iter().map(|(name, written)| {
            let shape = notation::read(written, &is_defined).map_err(|error| format!("{name}: {error}"))?;
            Ok((name.clone(), shape))
        });
        shapes.collect::<Result<_, _>>().map(Self)
    }
}

/// A shape by itself, which can name no other.
impl TryFrom<Value> for Shape {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        notation::read(&written, &|_| false)
    }
}

impl Shapes {
    pub fn flaw(&self, name: &str, node: &Node) -> Option<Flaw> {
        self.misfit(name, node).map(Flaw::from)
    }

    /// The same for a member's value, whose key the flaw then names.
    pub fn member_flaw(&self, name: &str, member: &Member) -> Option<Flaw> {
        Some(
            self.misfit(name, &member.value)?.under(Step::Key(member.key.clone()), || member.origin()).into(),
        )
    }

    /// Panics if the table has no shape called `name`.
    pub fn misfit(&self, name: &str, node: &Node) -> Option<Misfit> {
        self.check(&self.0[name], node)
    }

    /// The same for a value that is in no file, such as a hook's reply.
    pub fn misfit_json(&self, name: &str, value: &Value) -> Option<Misfit> {
        self.misfit(name, &Node::from_json(value, &Origin::file("")))
    }

    fn check(&self, shape: &Shape, node: &Node) -> Option<Misfit> {
        let item = |(index, (shape, item)): (usize, (&Shape, &Node))| {
            Some(self.check(shape, item)?.under(Step::Item(index), || item.origin()))
        };
        let fits = match (shape, node.data()) {
            (Shape::Named(name), _) => return self.misfit(name, node),
            (Shape::Both(parts), _) => return parts.iter().find_map(|part| self.check(part, node)),
            (Shape::Either(options), _) => return self.either(options, node),
            (Shape::Object { fields, others }, Data::Map(_)) => return self.object(fields, others, node),
            (Shape::List(each, bounds), Data::List(items)) if bounds.contains(&(items.len() as f64)) => {
                return std::iter::repeat(&**each).zip(items).enumerate().find_map(item);
            }
            (Shape::Tuple(shapes), Data::List(items)) if shapes.len() == items.len() => {
                return shapes.iter().zip(items).enumerate().find_map(item);
            }
            (Shape::Any, _) | (Shape::Bool, Data::Bool(_)) => true,
            (Shape::Exactly(Value::Number(number)), _) => node.as_number() == number.as_f64(),
            (Shape::Exactly(value), Data::Null | Data::Bool(_) | Data::Text(_)) => node.to_json() == *value,
            (Shape::Text(bounds), Data::Text(text)) => bounds.contains(&(text.encode_utf16().count() as f64)),
            (Shape::Pattern(pattern), Data::Text(text)) => {
                regress::Regex::new(pattern).is_ok_and(|pattern| pattern.find(text).is_some())
            }
            (Shape::Count, Data::Integer(number)) => *number >= 0,
            (Shape::Url, Data::Text(text)) => is_url(text.trim()),
            (Shape::Number { whole, bounds }, _) => node.as_number().is_some_and(|number| {
                number.is_finite() && bounds.contains(&number) && (!whole || number.fract() == 0.0)
            }),
            _ => false,
        };
        let problem = || Problem::Wants(vec![shape.describe()]);
        (!fits).then(|| Misfit { path: Vec::new(), problem: problem(), at: node.origin() })
    }

    fn object(&self, fields: &[Field], others: &Shape, node: &Node) -> Option<Misfit> {
        let here = |key: &str, problem, at| Misfit { path: vec![Step::Key(key.to_owned())], problem, at };
        let wrong = node.members().iter().find_map(|member| {
            let known = fields.iter().find(|field| field.key == member.key);
            match known.map_or(others, |field| &field.shape) {
                _ if member.repeated && known.is_some_and(|field| field.once) => {
                    Some(here(&member.key, Problem::Repeated, member.origin()))
                }
                Shape::Never => {
                    let keys = fields.iter().map(|field| field.key.as_str());
                    let hint = words::suggestion(&member.key, keys.filter(|key| *key != member.key));
                    Some(here(&member.key, Problem::UnknownKey { hint }, member.key_origin.clone()))
                }
                shape => {
                    let misfit = self.check(shape, &member.value)?;
                    Some(misfit.under(Step::Key(member.key.clone()), || member.origin()))
                }
            }
        });
        wrong.or_else(|| {
            let lacking = fields.iter().find(|field| field.required && node.get(&field.key).is_none())?;
            Some(here(&lacking.key, Problem::Missing, node.origin()))
        })
    }

    /// When no option fits, blames the one that was most likely meant.
    fn either(&self, options: &[Shape], node: &Node) -> Option<Misfit> {
        let mut misfits = Vec::new();
        for option in options {
            let misfit = self.check(option, node)?;
            misfits.push(match self.wrong_tag(option, node) {
                Some(tag) => (false, tag),
                None => (!misfit.path.is_empty(), misfit),
            });
        }
        let rank = |(meant, misfit): &&(bool, Misfit)| (*meant, misfit.path.len());
        let mut best = misfits.iter().rev().max_by_key(rank)?.1.clone();
        if let Problem::Wants(wanted) = &mut best.problem {
            for (_, other) in misfits.iter().filter(|(_, other)| other.path == best.path) {
                if let Problem::Wants(more) = &other.problem {
                    let new: Vec<String> = more.iter().filter(|it| !wanted.contains(it)).cloned().collect();
                    wanted.extend(new);
                }
            }
        }
        Some(best)
    }

    /// A tag is a required key with one possible value, such as a handler's `type`.
    fn wrong_tag(&self, shape: &Shape, node: &Node) -> Option<Misfit> {
        match shape {
            Shape::Named(name) => self.wrong_tag(&self.0[name], node),
            Shape::Both(parts) => parts.iter().find_map(|part| self.wrong_tag(part, node)),
            Shape::Object { fields, .. } if node.is_map() => {
                let is_tag = |field: &&Field| field.required && matches!(field.shape, Shape::Exactly(_));
                let tag = fields.iter().find(is_tag)?;
                self.object(std::slice::from_ref(tag), &Shape::Any, node)
            }
            _ => None,
        }
    }
}

impl Shape {
    pub(super) fn accepts(&self, node: &Node) -> bool {
        Shapes(BTreeMap::new()).check(self, node).is_none()
    }

    fn describe(&self) -> String {
        let within = |noun: &str, (low, high): &Bounds| {
            let low = match low {
                Bound::Included(low) => format!(" from {low}"),
                Bound::Excluded(low) => format!(" above {low}"),
                Bound::Unbounded => String::new(),
            };
            let high =
                if let Bound::Included(high) = high { format!(" up to {high}") } else { String::new() };
            format!("{noun}{low}{high}")
        };
        let sized = |noun: &str, bounds: &Bounds| match bounds {
            (Bound::Unbounded, Bound::Unbounded) => noun.to_owned(),
            (Bound::Included(1.0), Bound::Unbounded) => format!("{noun} that is not empty"),
            _ => within(&format!("{noun} with a length"), bounds),
        };
        match self {
            Self::Bool => "true or false".to_owned(),
            Self::Count => "a whole number".to_owned(),
            Self::Url => "a URL".to_owned(),
            Self::Exactly(value) => value.to_string(),
            Self::Text(bounds) => sized("a string", bounds),
            Self::Pattern(pattern) => format!("a string that matches `{pattern}`"),
            Self::Number { whole, bounds } => {
                within(if *whole { "a whole number" } else { "a number" }, bounds)
            }
            Self::List(_, bounds) => sized("a list", bounds),
            Self::Tuple(shapes) => format!("a list of {}", words::count(shapes.len(), "item")),
            Self::Object { .. } => "an object".to_owned(),
            // Of these, only `never` is itself refused: the others blame a part.
            Self::Never | Self::Any | Self::Either(_) | Self::Both(_) | Self::Named(_) => {
                "left out".to_owned()
            }
        }
    }
}

/// A scheme, and for the web's schemes a host and port that can be parsed.
fn is_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once(':') else { return false };
    let is_scheme = scheme.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter));
    let is_web = ["http", "https", "ws", "wss", "ftp"].contains(&scheme.to_ascii_lowercase().as_str());
    let authority = rest.trim_start_matches('/').split(['/', '?', '#']).next().unwrap_or_default();
    let address = authority.rsplit('@').next().unwrap_or_default();
    let (host, port) = address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, ""));
    let is_address = !host.is_empty()
        && !host.contains([' ', '<', '>', '^', '|'])
        && (port.is_empty() || port.parse::<u16>().is_ok());
    is_scheme && (!is_web || is_address)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn table(written: Value) -> Result<Shapes, String> {
        serde_json::from_value(written).map_err(|error| error.to_string())
    }

    #[test]
    fn a_misfit_names_the_place_and_what_belongs_there() {
        let tagged = "{type!: 'a', x!: string} | {type!: 'b', x: int} & {y: bool}";
        let cases = [
            ("int(1..600)", json!(600), ""),
            ("int(1..600)", json!(1.5), "It must be a whole number from 1 up to 600."),
            ("number(>0..)", json!(0), "It must be a number above 0."),
            ("'a' | 2 | null", json!(2.0), ""),
            ("'a' | 2 | null", json!("b"), r#"It must be "a" or 2 or null."#),
            ("string(1..)", json!(""), "It must be a string that is not empty."),
            (r"/^\.\//", json!("./a"), ""),
            (r"/^\.\//", json!("a"), r"It must be a string that matches `^\.\/`."),
            ("url", json!("http://[::1]/a"), ""),
            ("url", json!("http://localhost:${PORT}/"), "It must be a URL."),
            ("[string, Flag]", json!(["a", 1]), "`[1]` must be true or false."),
            ("bool | {a: {*: [string]}}", json!({"a": {"b": ["c", 1]}}), "`a.b[1]` must be a string."),
            ("{a: bool}", json!({"b": 1}), ""),
            ("{a: bool}", json!({"a": null}), "`a` must be true or false."),
            ("{a: bool, *: never}", json!({"zzz": 1}), "`zzz` is not a known key."),
            (tagged, json!({"type": "a"}), "`x` is missing."),
            (tagged, json!({"x": "", "type": "b"}), "`x` must be a whole number."),
            (tagged, json!({"y": 1, "type": "b"}), "`y` must be true or false."),
            (tagged, json!({"x": 1, "type": "c"}), r#"`type` must be "a" or "b"."#),
        ];
        for (shape, value, sentence) in cases {
            let shapes = table(json!({"It": shape, "Flag": "bool"})).expect(shape);
            let seen = shapes.misfit_json("It", &value).map(|misfit| misfit.sentence());
            assert_eq!(seen.unwrap_or_default(), sentence, "{shape} on {value}");
        }
    }

    #[test]
    fn a_mistake_in_a_table_is_refused() {
        for shape in ["strng", "[string", "{a string}", "bool bool", "int(a..)", "/(/", ""] {
            assert!(table(json!({"It": shape})).is_err(), "{shape}");
        }
    }

    #[test]
    fn every_built_in_table_is_valid() {
        for entry in
            std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tables/shapes")).expect("the tables")
        {
            let path = entry.expect("an entry").path();
            let text = std::fs::read_to_string(&path).expect("a table");
            assert_eq!(table(toml::from_str(&text).expect("TOML")).err(), None, "{}", path.display());
        }
    }
}
