//! The options between a program's name and its first operand.

use crate::inspect::command::trace::Field;

pub struct Options<'a> {
    /// Each with its value, if it takes one.
    given: Vec<(&'a str, Option<Field>)>,
    pub operands: &'a [Field],
}

impl<'a> Options<'a> {
    /// `valued` lists the options that take the next word as their value, separated by spaces.
    pub fn read(args: &'a [Field], valued: &str) -> Self {
        let (mut given, mut rest) = (Vec::new(), args);
        while let Some((first, after)) = rest.split_first() {
            let word = first.text();
            if !word.starts_with('-') || word == "-" {
                break;
            }
            rest = after;
            if word == "--" {
                break;
            } else if let Some((name, value)) = word.split_once('=') {
                given.push((name, Some(Field::literal(value))));
            } else if lists(valued, word) {
                given.push((word, rest.first().cloned()));
                rest = rest.get(1..).unwrap_or_default();
            } else {
                given.push((word, None));
            }
        }
        Self { given, operands: rest }
    }

    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(name, _)| lists(names, name))
    }

    /// Whether a cluster such as `-lc` holds this letter.
    pub fn has_letter(&self, letter: char) -> bool {
        self.given.iter().any(|(name, _)| !name.starts_with("--") && name.contains(letter))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &Field> {
        self.given.iter().filter(move |(name, _)| lists(names, name)).filter_map(|(_, value)| value.as_ref())
    }

    pub fn value(&self, names: &str) -> Option<&Field> {
        self.values(names).next()
    }
}

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}
