//! Keeps secrets out of what census prints and stores.
//!
//! A result passes [`Secrets`] whole before any format is drawn from it, so a new field is redacted
//! unless it is listed here. Code that cuts or escapes a text must call [`text`] first, since a part of
//! a secret is no longer recognised.

mod passwords;
mod shape;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;
pub use shape::{file, text};

pub const MASK: &str = "[redacted]";

/// Fields by which rows are matched with each other, and with those of other runs.
const IDENTIFIERS: [&str; 19] = [
    "schema",
    "time",
    "expires",
    "id",
    "code",
    "host",
    "hosts",
    "hook",
    "hooks",
    "tool",
    "canonical",
    "hook_names",
    "server",
    "control",
    "controls",
    "required",
    "missing",
    "canary",
    "via",
];
/// Fields that name a place. A folder may look random, so only known values are masked in them.
const PLACES: [&str; 7] = ["file", "project", "repository", "remote", "home", "machine", "baseline"];

/// The values that one run knows to be private, which are masked even where nothing marks them out.
#[derive(Clone, Default)]
pub struct Secrets(BTreeMap<String, Private>);

#[derive(Clone)]
struct Private {
    stand_in: String,
    /// An ordinary word, which is masked only as part of a path.
    only_in_paths: bool,
}

/// One line of JSON that has passed [`Secrets`]. Nothing else can be stored as evidence.
pub struct Redacted(String);

impl Secrets {
    /// A variable's value is shown as its name.
    pub fn add_variable(&mut self, name: &str, value: &str, is_secret: bool) {
        self.add(value, Private { stand_in: format!("${name}"), only_in_paths: !is_secret });
    }

    /// What is masked in a command line stays masked where a finding quotes one of its arguments.
    pub fn add_command(&mut self, command: &str) {
        for value in shape::secrets(command).filter(|value| !value.starts_with(['/', '.', '~', '$'])) {
            self.add(value, Private { stand_in: MASK.to_owned(), only_in_paths: false });
        }
    }

    fn add(&mut self, value: &str, private: Private) {
        // A shorter one would turn up in ordinary text.
        let shortest = if value.bytes().all(|byte| byte.is_ascii_alphabetic()) { 8 } else { 6 };
        if value.len() >= shortest {
            self.0.entry(value.to_owned()).or_insert(private);
        }
    }

    /// Forgets the values that are part of something that every result shows.
    pub fn except_in(&mut self, shown: &str) {
        self.0.retain(|value, _| !shown.contains(value));
    }

    /// Masks the known values only. Of two that start alike, the longer goes first.
    pub fn in_path<'a>(&self, path: &'a str) -> Cow<'a, str> {
        self.0.iter().rev().fold(Cow::Borrowed(path), |text, (value, Private { stand_in, only_in_paths })| {
            match (text.contains(value), only_in_paths) {
                (false, _) => text,
                (true, false) => text.replace(value, stand_in).into(),
                (true, true) => (text.replace(&format!("/{value}"), &format!("/{stand_in}")))
                    .replace(&format!("{value}/"), &format!("{stand_in}/"))
                    .into(),
            }
        })
    }

    pub fn row(&self, row: &impl Serialize) -> Redacted {
        let json = as_json(row);
        Redacted(self.in_json(&json).unwrap_or(json))
    }

    /// The result with each of its texts redacted. A field that serde skips may be reset.
    pub fn result<T: Serialize + DeserializeOwned>(&self, result: T) -> T {
        let json = as_json(&result);
        let Some(redacted) = self.in_json(&json) else { return result };
        // It fails when a known value is one of census's own words, such as a status.
        serde_json::from_str(&redacted)
            .or_else(|_| serde_json::from_str(Self::default().in_json(&json).as_ref().unwrap_or(&json)))
            .expect("none of census's own words has a secret's shape")
    }

    /// `None` when nothing in the compact JSON text needs a mask.
    fn in_json(&self, json: &str) -> Option<String> {
        let (mut redacted, mut done, mut field) = (String::new(), 0, "");
        for literal in strings(json) {
            let inside = &json[literal.start + 1..literal.end - 1];
            let is_key = json[literal.end..].starts_with(':');
            if is_key {
                field = inside;
            }
            // A key is a field's name, or else a file's.
            if if is_key { !inside.contains('/') } else { IDENTIFIERS.contains(&field) || is_digest(inside) }
            {
                continue;
            }
            let plain: Cow<str> = match inside.contains('\\') {
                true => serde_json::from_str::<String>(&json[literal.clone()]).unwrap_or_default().into(),
                false => inside.into(),
            };
            let shaped = if is_key || PLACES.contains(&field) {
                Cow::Borrowed(&*plain)
            } else {
                shape::masked(&plain)
            };
            let masked = self.in_path(&shaped);
            if masked != plain {
                redacted += &json[done..literal.start];
                redacted += &as_json(&masked);
                done = literal.end;
            }
        }
        (done > 0).then(|| redacted + &json[done..])
    }
}

fn as_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a result has only text for keys")
}

/// Each string of a JSON text, with its quotes.
fn strings(json: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    let (bytes, mut at) = (json.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = at + memchr::memchr(b'"', &bytes[at..])?;
        at = start + 1;
        loop {
            at += memchr::memchr2(b'"', b'\\', &bytes[at..])? + 1;
            if bytes[at - 1] == b'"' {
                return Some(start..at);
            }
            at += 1;
        }
    })
}

/// One of census's own, perhaps with a copy's number or an exec bit after it.
fn is_digest(text: &str) -> bool {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_hexdigit).count());
    let is_numbered = rest.strip_prefix('-').is_some_and(|copy| copy.parse::<u16>().is_ok());
    digits.len() >= 12 && (matches!(rest, "" | "+x") || is_numbered)
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} secrets", self.0.len())
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
