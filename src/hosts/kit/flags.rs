//! `[flags]`: a host's launch flags. One that the table leaves out is unknown.

use serde::Deserialize;

use crate::model::{Cause, Code, Fact};

/// The spellings of one flag are joined by `|`, and it goes by the first.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grammar {
    switches: Vec<String>,
    /// They take the next argument, whatever it is.
    valued: Vec<String>,
    /// They take the next argument, unless it is a flag.
    optional: Vec<String>,
    /// They take every argument up to the next flag.
    variadic: Vec<String>,
    lists: Splitting,
    /// `--switch=false` turns a switch off.
    negatable: bool,
    /// `-nvalue` is `-n value`.
    glued_values: bool,
    /// The host takes no subcommand or bare prompt, so such a word is unknown.
    no_words: bool,
}

#[derive(Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Splitting {
    /// At every comma. An empty item is kept.
    #[default]
    Commas,
    /// At commas outside brackets, which may nest.
    Rules,
    /// At commas and spaces outside brackets, which the first `)` closes.
    SpacedRules,
}

pub struct Flags {
    grammar: &'static Grammar,
    host: &'static str,
    given: Vec<(&'static str, Vec<String>)>,
    /// Subcommands and prompts.
    pub words: Vec<String>,
    /// The first unknown flag's name only: a value may be a secret.
    pub unknown: Option<String>,
}

impl Grammar {
    pub fn parse(&'static self, host: &'static str, mut rest: &[String]) -> Flags {
        let mut flags = Flags { grammar: self, host, given: Vec::new(), words: Vec::new(), unknown: None };
        while let Some(arg) = rest.split_off_first().filter(|arg| *arg != "--" || self.no_words) {
            let (written, attached) = self.split(arg);
            let plain = rest.iter().take_while(|next| !next.starts_with('-')).count();
            let arities = [
                (&self.switches, 0),
                (&self.valued, 1),
                (&self.optional, plain.min(1)),
                (&self.variadic, plain),
            ];
            match arities.into_iter().find_map(|(list, arity)| Some((known(list, written)?, arity))) {
                Some((name, _)) if self.negatable && attached == Some("false") && self.is_switch(name) => {
                    flags.given.retain(|(given, _)| *given != name);
                }
                Some((name, arity)) => {
                    let following = || rest.split_off(..arity).unwrap_or_default().to_vec();
                    flags.given.push((name, attached.map_or_else(following, |value| vec![value.to_owned()])));
                }
                None if written.starts_with('-') || self.no_words => {
                    flags.unknown.get_or_insert_with(|| written.to_owned());
                }
                None => flags.words.push(arg.clone()),
            }
        }
        flags
    }

    fn is_switch(&self, name: &str) -> bool {
        known(&self.switches, name).is_some()
    }

    /// A flag's name, and the value that is attached to it.
    fn split<'a>(&self, arg: &'a str) -> (&'a str, Option<&'a str>) {
        let is_short = self.glued_values && arg.starts_with('-') && !arg.starts_with("--");
        match arg.split_at_checked(2).filter(|(_, value)| is_short && !value.is_empty()) {
            Some((name, value)) => (name, Some(value.strip_prefix('=').unwrap_or(value))),
            None => arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value))),
        }
    }
}

fn known<'a>(list: &'a [String], name: &str) -> Option<&'a str> {
    list.iter().find(|flag| flag.split('|').any(|spelling| spelling == name))?.split('|').next()
}

impl Splitting {
    fn items(self, value: &str) -> impl Iterator<Item = String> {
        let mut depth = 0_usize;
        let items = value.split(move |letter| {
            depth = match (self, letter) {
                (Self::Rules, '(') => depth + 1,
                (Self::SpacedRules, '(') => 1,
                (_, ')') => depth.saturating_sub(1),
                _ => depth,
            };
            depth == 0 && (letter == ',' || (letter == ' ' && self == Self::SpacedRules))
        });
        items.map(str::trim).filter(move |item| self == Self::Commas || !item.is_empty()).map(str::to_owned)
    }
}

impl Flags {
    fn each(&self, name: &str) -> impl Iterator<Item = &Vec<String>> {
        let Grammar { switches, valued, optional, variadic, .. } = self.grammar;
        debug_assert!(
            [switches, valued, optional, variadic].iter().any(|list| known(list, name) == Some(name))
        );
        self.given.iter().filter(move |(given, _)| *given == name).map(|(_, values)| values)
    }

    pub fn has(&self, name: &str) -> bool {
        self.each(name).next().is_some()
    }

    /// Which of these flags came last.
    pub fn last_of(&self, names: &[&str]) -> Option<&'static str> {
        self.given.iter().rev().map(|(name, _)| *name).find(|name| names.contains(name))
    }

    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.each(name).flatten().map(String::as_str)
    }

    pub fn value<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.values(name).last()
    }

    /// The items of all its values. `None`: the flag is absent.
    pub fn list(&self, name: &str) -> Option<Vec<String>> {
        self.has(name).then(|| self.items(name))
    }

    pub fn items(&self, name: &str) -> Vec<String> {
        self.values(name).flat_map(|value| self.grammar.lists.items(value)).collect()
    }

    pub fn understood(&self) -> Fact {
        let Some(flag) = &self.unknown else { return Fact::yes("census knows every launch flag.") };
        let text = format!("census does not know what `{flag}` does to {}'s hooks.", self.host);
        Cause::new(Code::UNKNOWN_LAUNCH_FLAG, text).unknown()
    }
}
