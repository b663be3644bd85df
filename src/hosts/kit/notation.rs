//! Reads the notation that [`super::shape`] describes.

use std::ops::Bound;

use serde_json::Value;

use super::shape::{Bounds, Field, Shape};

type Parsed<T> = Result<T, String>;

pub(super) fn read(written: &Value, is_defined: &dyn Fn(&str) -> bool) -> Parsed<Shape> {
    match written {
        Value::String(text) => {
            let mut parser = Parser { rest: text, is_defined };
            let shape = parser.either()?;
            if parser.rest.trim().is_empty() { Ok(shape) } else { Err(parser.wants("the end")) }
        }
        Value::Object(table) => {
            let fields = table.iter().map(|(key, value)| {
                let shape = read(value, is_defined).map_err(|error| format!("{key}: {error}"))?;
                Ok(Field {
                    key: key.trim_end_matches('!').to_owned(),
                    required: key.ends_with('!'),
                    once: false,
                    shape,
                })
            });
            fields.collect::<Parsed<_>>().map(object)
        }
        _ => Err("a shape is a string or a table".to_owned()),
    }
}

fn object(mut fields: Vec<Field>) -> Shape {
    let star = fields.iter().position(|field| field.key == "*");
    let others = star.map_or(Shape::Any, |star| fields.remove(star).shape);
    Shape::Object { fields, others: Box::new(others) }
}

struct Parser<'a> {
    rest: &'a str,
    is_defined: &'a dyn Fn(&str) -> bool,
}

impl<'a> Parser<'a> {
    fn either(&mut self) -> Parsed<Shape> {
        self.joined("|", Shape::Either, |parser| parser.joined("&", Shape::Both, Self::single))
    }

    fn joined(
        &mut self,
        sign: &str,
        join: fn(Vec<Shape>) -> Shape,
        part: fn(&mut Self) -> Parsed<Shape>,
    ) -> Parsed<Shape> {
        let mut parts = vec![part(self)?];
        while self.takes(sign) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn single(&mut self) -> Parsed<Shape> {
        if self.takes("'") {
            return Ok(Shape::Exactly(self.until('\'')?.into()));
        }
        if self.takes("/") {
            let pattern = self.until('/')?;
            regress::Regex::new(pattern).map_err(|error| format!("{pattern}: {error}"))?;
            return Ok(Shape::Pattern(pattern.to_owned()));
        }
        if self.takes("(") {
            let shape = self.either()?;
            return self.needs(")").map(|()| shape);
        }
        if self.takes("{") {
            return self.listed("}", Self::field).map(object);
        }
        if self.takes("[") {
            return Ok(match <[Shape; 1]>::try_from(self.listed("]", Self::either)?) {
                Ok([each]) => Shape::List(Box::new(each), self.bounds()?),
                Err(shapes) => Shape::Tuple(shapes),
            });
        }
        Ok(match self.word() {
            "any" => Shape::Any,
            "never" => Shape::Never,
            "bool" => Shape::Bool,
            "uint" => Shape::Count,
            "struct" => {
                self.needs("{")?;
                object(self.listed("}", |parser| Ok(Field { once: true, ..parser.field()? }))?)
            }
            "url" => Shape::Url,
            "string" => Shape::Text(self.bounds()?),
            word @ ("number" | "int") => Shape::Number { whole: word == "int", bounds: self.bounds()? },
            name if (self.is_defined)(name) => Shape::Named(name.to_owned()),
            word => Shape::Exactly(word.parse().map_err(|_| format!("no shape is called `{word}`"))?),
        })
    }

    fn field(&mut self) -> Parsed<Field> {
        let key = if self.takes("'") { self.until('\'')? } else { self.word() }.to_owned();
        let required = self.takes("!");
        self.needs(":")?;
        Ok(Field { key, required, once: false, shape: self.either()? })
    }

    fn listed<T>(&mut self, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.takes(close) {
            items.push(item(self)?);
            if !self.takes(",") {
                return self.needs(close).map(|()| items);
            }
        }
        Ok(items)
    }

    fn bounds(&mut self) -> Parsed<Bounds> {
        if !self.takes("(") {
            return Ok((Bound::Unbounded, Bound::Unbounded));
        }
        let lower = if self.takes(">") { Bound::Excluded } else { Bound::Included };
        let (low, high) = self.until(')')?.split_once("..").ok_or("bounds need `..`")?;
        let bound = |text: &str, kind: fn(f64) -> Bound<f64>| match text {
            "" => Ok(Bound::Unbounded),
            _ => text.parse().map(kind).map_err(|_| format!("`{text}` is not a number")),
        };
        Ok((bound(low, lower)?, bound(high, Bound::Included)?))
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let end = text.find(|letter: char| !letter.is_alphanumeric() && !"_-$*.".contains(letter));
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.rest = rest;
        word
    }

    /// The text up to the next `close` that follows no backslash.
    fn until(&mut self, close: char) -> Parsed<&'a str> {
        let text = self.rest;
        let mut ends = text.match_indices(close).map(|(at, _)| at);
        let end =
            ends.find(|at| !text[..*at].ends_with('\\')).ok_or_else(|| self.wants(&close.to_string()))?;
        self.rest = &text[end + 1..];
        Ok(&text[..end])
    }

    fn takes(&mut self, sign: &str) -> bool {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn needs(&mut self, sign: &str) -> Parsed<()> {
        if self.takes(sign) { Ok(()) } else { Err(self.wants(sign)) }
    }

    fn wants(&self, what: &str) -> String {
        format!("expected {what} at `{}`", self.rest)
    }
}
