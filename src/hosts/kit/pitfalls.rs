//! What a table says of mistakes. `[causes.<name>]` is one that the host's reader finds.
//!
//! `[[pitfalls.<group>]]` are keys that do not do what they seem to. A group is held against one kind of object.

use serde::{Deserialize, Deserializer};

use super::shape::Shape;
use crate::model::{Cause, Code};
use crate::syntax::document::Node;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stated {
    #[serde(deserialize_with = "code")]
    code: Code,
    text: String,
    fix: Option<String>,
}

impl Stated {
    pub(super) fn cause(&self) -> Cause {
        Cause { fix: self.fix.clone(), ..Cause::new(self.code, &self.text) }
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
    Code::all().find(|code| code.id == id).ok_or_else(|| serde::de::Error::custom(id))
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
