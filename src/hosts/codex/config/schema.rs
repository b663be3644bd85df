//! Type checks that mirror Codex's typed parser, which gives up at the first wrong value.

use crate::model::Origin;
use crate::syntax::document::{Member, Node};

/// The value that makes Codex reject a file.
pub struct Flaw {
    /// A noun phrase.
    pub problem: String,
    pub at: Origin,
}

pub type Checked = Result<(), Flaw>;

impl Flaw {
    pub fn new(problem: impl Into<String>, at: Origin) -> Self {
        Self { problem: problem.into(), at }
    }
}

#[derive(Clone, Copy)]
pub enum Type {
    Bool,
    Text,
    /// A whole number, zero or more.
    Count,
    Table,
    List,
    Texts,
    OneOf(&'static [&'static str]),
    /// Also `null`.
    Optional(&'static Self),
}

impl Type {
    fn admits(self, value: &Node) -> bool {
        match self {
            Self::Bool => value.as_bool().is_some(),
            Self::Text => value.as_str().is_some(),
            Self::Count => value.as_integer().is_some_and(|number| number >= 0),
            Self::Table => value.is_map(),
            Self::List => value.is_list(),
            Self::Texts => value.is_list() && value.strings().count() == value.items().len(),
            Self::OneOf(choices) => value.as_str().is_some_and(|text| choices.contains(&text)),
            Self::Optional(inner) => value.is_null() || inner.admits(value),
        }
    }

    fn described(self) -> String {
        match self {
            Self::Bool => "true or false".to_owned(),
            Self::Text => "a string".to_owned(),
            Self::Count => "a whole number".to_owned(),
            Self::Table => "a table".to_owned(),
            Self::List => "a list".to_owned(),
            Self::Texts => "a list of strings".to_owned(),
            Self::OneOf(choices) => format!("one of {}", choices.join(", ")),
            Self::Optional(inner) => inner.described(),
        }
    }

    pub fn check(self, member: &Member) -> Checked {
        if member.repeated {
            Err(Flaw::new(format!("the key `{}` twice in one object", member.key), member.origin()))
        } else if self.admits(&member.value) {
            Ok(())
        } else {
            let problem = format!("a `{}` value that is not {}", member.key, self.described());
            Err(Flaw::new(problem, member.origin()))
        }
    }
}

/// Checks those of the fields that are present. Other fields are ignored, as Codex ignores them.
pub fn fields(table: &Node, types: &[(&str, Type)]) -> Checked {
    types.iter().try_for_each(|(key, wanted)| table.member(key).map_or(Ok(()), |member| wanted.check(member)))
}

/// Checks that `entry` is a table with these keys. `what` names it: "a handler".
pub fn required(entry: &Node, what: &str, keys: &[&str]) -> Checked {
    if !entry.is_map() {
        return Err(Flaw::new(format!("{} in place of {what}", entry.type_name()), entry.origin()));
    }
    match keys.iter().find(|key| entry.get(key).is_none()) {
        Some(key) => Err(Flaw::new(format!("{what} with no `{key}`"), entry.origin())),
        None => Ok(()),
    }
}

/// Checks every entry of the table at `keys`, each of which is a table itself.
pub fn entries(root: &Node, keys: &[&str], types: &[(&str, Type)]) -> Checked {
    root.at(keys).map_or(&[][..], Node::members).iter().try_for_each(|entry| {
        Type::Table.check(entry)?;
        fields(&entry.value, types)
    })
}
