//! `tables/causes/<id>.toml`. `[causes.<name>]` is a mistake that the host's reader finds. Its `text` and
//! `fix` may hold slots, such as `{name}`, which the reader fills.
//!
//! `[[pitfalls.<group>]]` are keys that do not do what they seem to. A group is held against one kind of object.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Deserializer};

use super::shape::Shape;
use crate::model::{Cause, Code, fill_slots};
use crate::syntax::document::Node;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Mistakes {
    pub causes: BTreeMap<String, Stated>,
    pub pitfalls: BTreeMap<String, Vec<Pitfall>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stated {
    #[serde(deserialize_with = "code")]
    code: Code,
    text: String,
    fix: Option<String>,
}

impl Stated {
    pub(super) fn cause(&self, slots: &[(&str, &dyn Display)]) -> Cause {
        let value =
            |name: &str| slots.iter().find(|(slot, _)| *slot == name).map(|(_, value)| value.to_string());
        let filled = |text: &String| fill_slots(text, value).unwrap_or_else(|| text.clone());
        Cause { fix: self.fix.as_ref().map(filled), ..Cause::new(self.code, filled(&self.text)) }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pitfall {
    /// A dot leads into an object.
    keys: Vec<String>,
    /// What the value must be, and must not be, in the notation of shapes.
    when: Option<Shape>,
    unless: Option<Shape>,
    #[serde(deserialize_with = "code")]
    code: Code,
    /// Both may hold `{key}`.
    text: String,
    fix: Option<String>,
}

fn code<'de, D: Deserializer<'de>>(from: D) -> Result<Code, D::Error> {
    let id = String::deserialize(from)?;
    Code::parse(&id).ok_or_else(|| serde::de::Error::custom(id))
}

impl Pitfall {
    pub(super) fn found_in<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = Cause> + 'a {
        self.keys.iter().filter_map(move |key| {
            let member = node.member_at(&key.split('.').collect::<Vec<_>>())?;
            let fits = |shape: &Shape| shape.accepts(&member.value);
            let filled = |text: &String| text.replace("{key}", key);
            let (text, fix) = (filled(&self.text), self.fix.as_ref().map(filled));
            let applies = self.when.iter().all(fits) && !self.unless.iter().any(fits);
            applies.then(|| Cause { fix, ..Cause::new(self.code, text).at(member.origin()) })
        })
    }
}
