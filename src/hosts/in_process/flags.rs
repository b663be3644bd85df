//! Launch flags, for hosts whose flags take one value at most.

use crate::model::{Cause, Code, Fact};

/// A host's flags, separated by spaces. Spellings of one flag are joined by `|`, and it goes by the first.
pub struct Grammar {
    pub switches: &'static str,
    pub valued: &'static str,
}

pub struct Flags {
    given: Vec<(&'static str, Option<String>)>,
    /// Subcommands and prompts.
    pub words: Vec<String>,
    /// The first unknown flag's name only: a value may be a secret.
    unknown: Option<String>,
}

impl Grammar {
    pub fn parse(&self, args: &[String]) -> Flags {
        let mut flags = Flags { given: Vec::new(), words: Vec::new(), unknown: None };
        let mut args = args.iter();
        while let Some(arg) = args.next().filter(|arg| *arg != "--") {
            let (name, attached) = match arg.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => (arg.as_str(), None),
            };
            if let Some(name) = known(self.valued, name) {
                flags.given.push((name, attached.or_else(|| args.next().cloned())));
            } else if let Some(name) = known(self.switches, name) {
                flags.given.extend((attached.as_deref() != Some("false")).then_some((name, None)));
            } else if name.starts_with('-') {
                flags.unknown.get_or_insert_with(|| name.to_owned());
            } else {
                flags.words.push(arg.clone());
            }
        }
        flags
    }
}

fn known(list: &'static str, name: &str) -> Option<&'static str> {
    list.split_whitespace().find(|flag| flag.split('|').any(|spelling| spelling == name))?.split('|').next()
}

impl Flags {
    pub fn has(&self, name: &str) -> bool {
        self.last_of(&[name]).is_some()
    }

    /// Which of these flags came last.
    pub fn last_of(&self, names: &[&str]) -> Option<&'static str> {
        self.given.iter().rev().map(|(name, _)| *name).find(|name| names.contains(name))
    }

    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(given, _)| *given == name).filter_map(|(_, value)| value.as_deref())
    }

    pub fn value<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.values(name).last()
    }

    pub fn understood(&self, host: &str) -> Fact {
        match &self.unknown {
            None => Fact::yes("census knows every launch flag."),
            Some(flag) => Fact::Unknown(Cause::new(
                Code::UNKNOWN_LAUNCH_FLAG,
                format!("census does not know what `{flag}` does to what {host} loads."),
            )),
        }
    }
}
