//! A JSON config that is edited in place, with its comments, order and layout kept.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::{Edit, Undo, current_text};
use crate::machine::Machine;
use crate::model::Source;
use crate::syntax::document::{self, Format, Loaded, Node};

const BOM: &str = "\u{feff}";

pub struct JsonFile<'a> {
    path: &'a Path,
    format: Format,
    skeleton: &'a Value,
    before: Option<String>,
    /// As the host reads it.
    pub value: Value,
    tree: CstRootNode,
    pub root: CstObject,
}

impl<'a> JsonFile<'a> {
    /// The host's own grammar decides whether the file is sound. An empty one has nothing to lose.
    pub fn open(
        machine: &Machine,
        path: &'a Path,
        format: Format,
        skeleton: &'a Value,
    ) -> Result<Self, String> {
        let before = current_text(machine, path)?;
        let text = before.clone().filter(|text| !is_blank(text)).unwrap_or_else(|| format!("{skeleton:#}\n"));
        let value = parse(path, &text, format)?.to_json();
        let refuse =
            |problem: &dyn std::fmt::Display| format!("{} cannot be edited: {problem}", path.display());
        let tree = CstRootNode::parse(text.trim_start_matches(BOM), &ParseOptions::default())
            .map_err(|it| refuse(&it))?;
        let root = tree.object_value().ok_or_else(|| refuse(&"it is not an object"))?;
        Ok(Self { path, format, skeleton, before, value, tree, root })
    }

    /// A duplicate is refused: the editor would take the first, and the host the last.
    pub fn member(&self, object: &CstObject, key: &str) -> Result<Option<CstObjectProp>, String> {
        let mut named =
            object.properties().into_iter().filter(|it| it.decoded_name().as_deref() == Some(key));
        match (named.next(), named.next()) {
            (_, Some(_)) => Err(self.refuse(&format!("it has `{key}` twice"))),
            (only, None) => Ok(only),
        }
    }

    /// The object at these keys, made where it is missing.
    pub fn object_at(&self, keys: &[&str]) -> Result<CstObject, String> {
        keys.iter().try_fold(self.root.clone(), |object, key| {
            self.member(&object, key)?;
            object
                .object_value_or_create(key)
                .ok_or_else(|| self.refuse(&format!("`{key}` is not an object")))
        })
    }

    /// Removes the members along these keys that hold nothing, not even a comment.
    pub fn prune(&self, keys: &[&str]) {
        for depth in (0..keys.len()).rev() {
            let parent =
                keys[..depth].iter().try_fold(self.root.clone(), |object, key| object.object_value(key));
            let member = parent.and_then(|parent| parent.get(keys[depth]));
            let is_empty = |it: &CstObjectProp| {
                it.value().is_some_and(|it| matches!(&*squeezed(&it.to_string()), "{}" | "[]"))
            };
            member.filter(is_empty).into_iter().for_each(CstObjectProp::remove);
        }
    }

    pub fn refuse(&self, problem: &str) -> String {
        format!("{} cannot be edited: {problem}", self.path.display())
    }

    /// A file with nothing left but its skeleton goes. One that again says what it said before census
    /// changed it gets back the bytes that it had then.
    pub fn finish(self, undo: Option<&Undo>) -> Result<Edit, String> {
        let bom = if self.before.as_ref().is_some_and(|text| text.starts_with(BOM)) { BOM } else { "" };
        let text = format!("{bom}{}", self.tree);
        let value = parse(self.path, &text, self.format)?.to_json();
        let says_the_same = |original: &String| match is_blank(original) {
            true => value == *self.skeleton,
            false => parse(self.path, original, self.format)
                .is_ok_and(|it| filled(&it.to_json()) == filled(&value)),
        };
        let original = || undo?.of(self.path, self.before.as_deref()?)?.after.filter(says_the_same);
        let after = if value == self.value {
            self.before.clone()
        } else if let Some(original) = original() {
            Some(original)
        } else {
            let bare = self.skeleton.to_string();
            Some(text).filter(|text| squeezed(text) != bare)
        };
        Ok(Edit::new(self.path, self.before, after))
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_start_matches(BOM).trim().is_empty()
}

/// Without the members that hold nothing, which [`JsonFile::prune`] may have taken.
fn filled(value: &Value) -> Value {
    let Value::Object(members) = value else { return value.clone() };
    let is_empty = |it: &Value| {
        it.as_object().is_some_and(|it| it.is_empty()) || it.as_array().is_some_and(Vec::is_empty)
    };
    members
        .iter()
        .map(|(key, member)| (key.clone(), filled(member)))
        .filter(|(_, it)| !is_empty(it))
        .collect()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn parse(path: &Path, text: &str, format: Format) -> Result<Node, String> {
    match document::parse(&Source::new(path, text.to_owned()), format) {
        Loaded::Parsed(node) => Ok(node),
        Loaded::Rejected(rejection) => {
            let line = rejection.at.line().map(|line| format!(":{line}")).unwrap_or_default();
            Err(format!("{}{line} has {}, so its host cannot parse it", path.display(), rejection.problem))
        }
        Loaded::Unreadable(cause) => Err(cause.text),
        Loaded::Absent => Err(format!("{} is gone", path.display())),
    }
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, item)| (key.clone(), input(item))).collect())
        }
    }
}
