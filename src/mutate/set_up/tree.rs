//! Edits a JSON or TOML file as a tree. Layout and comments are lost, which a copy can afford.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use crate::model::{Origin, Source};
use crate::syntax::document::{self, Format, Node};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

pub struct Tree {
    node: Node,
    pub value: Value,
    is_toml: bool,
}

impl Tree {
    pub fn parse(source: &Arc<Source>) -> Option<Self> {
        let is_toml = match source.path.extension()?.to_str()? {
            "toml" => true,
            "json" | "jsonc" | "json5" => false,
            _ => return None,
        };
        let formats = if is_toml {
            &[Format::Toml][..]
        } else {
            &[Format::Json(document::JsonDialect::LENIENT), Format::Json5]
        };
        let node = formats.iter().find_map(|format| document::parse(source, *format).parsed())?;
        Some(Self { value: node.to_json(), node, is_toml })
    }

    pub fn empty(path: &Path) -> Option<Self> {
        Self::parse(&Source::new(path, if path.extension()? == "toml" { "" } else { "{}" }))
    }

    /// The way to the outermost value, or member, that starts where `origin` does.
    pub fn find(&self, origin: &Origin) -> Option<Vec<Step>> {
        fn search(node: &Node, start: usize) -> Option<Vec<Step>> {
            let starts_here = |origin: &Origin| origin.span.as_ref().is_some_and(|span| span.start == start);
            let members = node
                .members()
                .iter()
                .map(|member| (Step::Key(member.key.clone()), Some(&member.key_origin), &member.value));
            let items = node.items().iter().enumerate().map(|(index, item)| (Step::Index(index), None, item));
            members.chain(items).find_map(|(step, key, child)| {
                let is_it = starts_here(&child.origin()) || key.is_some_and(starts_here);
                // A TOML array of tables starts where its first table does.
                let rest = if is_it && !child.is_list() { Vec::new() } else { search(child, start)? };
                Some([vec![step], rest].concat())
            })
        }
        search(&self.node, origin.span.as_ref()?.start)
    }

    pub fn at(&mut self, way: &[Step]) -> Option<&mut Value> {
        way.iter().try_fold(&mut self.value, |value, step| match step {
            Step::Key(key) => value.get_mut(key),
            Step::Index(index) => value.get_mut(index),
        })
    }

    pub fn remove(&mut self, way: &[Step]) -> Option<Value> {
        let (last, parent) = way.split_last()?;
        match (self.at(parent)?, last) {
            (Value::Object(members), Step::Key(key)) => members.shift_remove(key),
            (Value::Array(items), Step::Index(index)) => (*index < items.len()).then(|| items.remove(*index)),
            _ => None,
        }
    }

    /// Creates the maps on the way.
    pub fn set(&mut self, keys: &[String], value: Value) -> Option<()> {
        let slot = keys.iter().try_fold(&mut self.value, |map, key| {
            Some(map.as_object_mut()?.entry(key).or_insert(serde_json::json!({})))
        })?;
        *slot = value;
        Some(())
    }

    pub fn text(&self) -> Option<String> {
        if self.is_toml {
            toml::to_string(&self.value).ok()
        } else {
            serde_json::to_string_pretty(&self.value).ok()
        }
    }
}
