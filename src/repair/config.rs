//! Changes one value of a JSON or TOML file, and leaves every other byte as it is.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::edit::{self, Edit};
use crate::machine::Machine;
use crate::model::Origin;
use crate::syntax::document::{self, Format, JsonDialect, Member, Node};

/// A file, and the way from its root to the place that a finding points at.
pub struct Config {
    at: Origin,
    /// What the host's reading left out at the start: a byte order mark.
    head: String,
    is_json: bool,
    /// The outermost first.
    containers: Vec<Node>,
    member: Option<Member>,
    value: Option<Node>,
}

fn span(origin: &Origin) -> Range<usize> {
    origin.span.clone().unwrap_or_default()
}

impl Config {
    pub fn at(machine: &Machine, at: &Origin) -> Option<Self> {
        let whole = edit::current_text(machine, at.path()).ok()??;
        let head = whole.strip_suffix(&at.source.text).filter(|_| at.span.is_some())?.to_owned();
        let format = match at.path().extension()?.to_str()? {
            "toml" => Format::Toml,
            "json" | "jsonc" => Format::Json(JsonDialect::LENIENT),
            _ => return None,
        };
        let is_json = !matches!(format, Format::Toml);
        let mut config =
            Self { at: at.clone(), head, is_json, containers: Vec::new(), member: None, value: None };
        if let Some(root) = document::parse(&at.source, format).parsed() {
            config.search(&root);
        }
        Some(config)
    }

    /// By where things start, since a TOML table's span does not hold its members.
    fn search(&mut self, node: &Node) -> bool {
        let start = span(&self.at).start;
        self.containers.push(node.clone());
        let members = node.members().iter().map(|member| (Some(member), &member.value));
        for (member, value) in members.chain(node.items().iter().map(|item| (None, item))) {
            let starts =
                member.map(|it| span(&it.key_origin).start).into_iter().chain([span(&value.origin()).start]);
            if starts.into_iter().any(|it| it == start) {
                (self.member, self.value) = (member.cloned(), Some(value.clone()));
                return true;
            }
            if self.search(value) {
                return true;
            }
        }
        self.containers.pop();
        false
    }

    pub fn member(&self) -> Option<&Member> {
        self.member.as_ref()
    }

    pub fn value(&self) -> Option<&Node> {
        self.value.as_ref()
    }

    /// The list or object that holds the place.
    pub fn parent(&self) -> Option<&Node> {
        self.containers.last()
    }

    /// The member of this name that the place lies in.
    pub fn enclosing(&self, key: &str) -> Option<&Member> {
        self.containers.iter().rev().find_map(|container| container.member(key))
    }

    fn text(&self) -> &str {
        &self.at.source.text
    }

    fn edit(&self, after: String) -> Edit {
        Edit::new(self.at.path(), Some(format!("{}{}", self.head, self.text())), Some(after))
    }

    fn splice(&self, range: Range<usize>, new: &str) -> Option<Edit> {
        let (before, after) = (self.text().get(..range.start)?, self.text().get(range.end..)?);
        Some(self.edit(format!("{}{before}{new}{after}", self.head)))
    }

    /// JSON's spelling of a string, a number or a list of them is TOML's too.
    pub fn set(&self, node: &Node, value: &Value) -> Option<Edit> {
        self.splice(span(&node.origin()), &value.to_string())
    }

    /// Puts text around a JSON value.
    pub fn wrap(&self, node: &Node, open: &str, close: &str) -> Option<Edit> {
        let range = Some(span(&node.origin())).filter(|_| self.is_json)?;
        self.splice(range.clone(), &format!("{open}{}{close}", self.text().get(range)?))
    }

    /// Where the new key is there already, its list takes over this one's entries.
    pub fn rename(&self, key: &str) -> Option<Edit> {
        let member = self.member()?;
        let Some(twin) = self.parent()?.get(key) else {
            let written = if self.is_json { Value::from(key).to_string() } else { key.to_owned() };
            return self.splice(span(&member.key_origin), &written);
        };
        let moved = span(&member.value.items().first()?.origin()).start
            ..span(&member.value.items().last()?.origin()).end;
        let end = span(&twin.items().last().filter(|_| self.is_json)?.origin()).end;
        self.moved(end, &format!(", {}", self.text().get(moved)?))
    }

    /// For a host on which the last rule that matches wins.
    pub fn move_to_end(&self) -> Option<Edit> {
        let last = self
            .parent()?
            .members()
            .last()
            .filter(|last| self.is_json && Some(&last.key) != self.member().map(|it| &it.key))?;
        self.moved(span(&last.value.origin()).end, &format!(", {}", self.text().get(self.own_span()?)?))
    }

    fn moved(&self, to: usize, written: &str) -> Option<Edit> {
        let (gone, mut text) = (self.with_separator()?, self.text().to_owned());
        text.replace_range(gone.clone(), "");
        text.insert_str(if to > gone.start { to.checked_sub(gone.len())? } else { to }, written);
        Some(self.edit(format!("{}{text}", self.head)))
    }

    /// Adds a first member to a JSON object that has some.
    pub fn add(&self, object: &Node, key: &str, value: &Value) -> Option<Edit> {
        let first = span(&object.members().first().filter(|_| self.is_json)?.key_origin).start;
        let before = self.text().get(..first)?;
        let gap = &before[before.trim_end().len()..];
        self.splice(
            first..first,
            &format!("{}: {value},{}", Value::from(key), if gap.is_empty() { " " } else { gap }),
        )
    }

    pub fn remove(&self) -> Option<Edit> {
        self.splice(self.with_separator()?, "")
    }

    fn own_span(&self) -> Option<Range<usize>> {
        let value = span(&self.value()?.origin());
        Some(self.member().map_or(value.start, |member| span(&member.key_origin).start)..value.end)
    }

    /// With the comma that follows it, or else the one before it, or else its line's end.
    fn with_separator(&self) -> Option<Range<usize>> {
        let (own, text) = (self.own_span()?, self.text());
        let (before, after) = (text.get(..own.start)?.trim_end(), text.get(own.end..)?.trim_start());
        Some(match (after.strip_prefix(','), before.strip_suffix(',')) {
            (Some(rest), _) => own.start..text.len() - rest.trim_start().len(),
            (None, Some(rest)) => rest.len()..own.end,
            (None, None) => before.len()..own.end,
        })
    }

    /// The file as plain JSON: no byte order mark, comment or trailing comma.
    pub fn strict(&self) -> Option<Edit> {
        static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [r"(?m:^[ \t]*//.*\n)|[ \t]*//[^\r\n]*|[ \t]*/\*(?s:.*?)\*/", r",(\s*[\]}])"].map(|extra| {
                Regex::new(&format!(r#"("(?:\\.|[^"\\])*")|{extra}"#)).expect("the pattern is valid")
            })
        });
        let kept =
            |found: &Captures| found.iter().skip(1).flatten().map(|it| it.as_str()).collect::<String>();
        let text = self.text().trim_start_matches('\u{feff}').to_owned();
        let plain = PATTERNS.iter().fold(text, |text, pattern| pattern.replace_all(&text, kept).into_owned());
        self.is_json.then(|| self.edit(plain))
    }
}
