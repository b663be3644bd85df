//! The tree.

use std::sync::Arc;

use serde_json::Value;

use crate::model::Origin;

/// A value and its origin. Cloning is cheap.
#[derive(Debug, Clone)]
pub struct Node(Arc<(Origin, Data)>);

#[derive(Debug)]
pub enum Data {
    Null,
    Bool(bool),
    /// Written without a fraction or exponent.
    Integer(i64),
    Float(f64),
    Text(String),
    List(Vec<Node>),
    /// In written order. A repeated key keeps its first place and its last value, as in JavaScript.
    Map(Vec<Member>),
}

#[derive(Debug, Clone)]
pub struct Member {
    pub key: String,
    pub key_origin: Origin,
    pub value: Node,
    /// The key was written more than once.
    pub repeated: bool,
}

/// What a merge does with two lists.
#[derive(Clone, Copy)]
pub enum Lists {
    Replace,
    AddUp,
}

impl Member {
    pub fn is(&self, value: bool) -> bool {
        self.value.as_bool() == Some(value)
    }

    /// The key and, where it follows on the same line, the value.
    pub fn origin(&self) -> Origin {
        let source = &self.key_origin.source;
        let both = self
            .key_origin
            .span
            .as_ref()
            .zip(self.value.origin().span)
            .map(|(key, value)| key.start..value.end);
        match both.filter(|span| {
            source.text.get(span.clone()).is_some_and(|text| !text.is_empty() && !text.contains('\n'))
        }) {
            Some(span) => Origin::new(source, span),
            None => self.key_origin.clone(),
        }
    }
}

impl Node {
    pub fn new(origin: Origin, data: Data) -> Self {
        Self(Arc::new((origin, data)))
    }

    pub fn origin(&self) -> Origin {
        self.0.0.clone()
    }

    /// The file that it was written in.
    pub fn path(&self) -> &std::path::Path {
        self.0.0.path()
    }

    pub fn data(&self) -> &Data {
        &self.0.1
    }

    /// Empty unless this is a map.
    pub fn members(&self) -> &[Member] {
        if let Data::Map(members) = self.data() { members } else { &[] }
    }

    /// Empty unless this is a list.
    pub fn items(&self) -> &[Self] {
        if let Data::List(items) = self.data() { items } else { &[] }
    }

    /// The items of a list, or else the value itself.
    pub fn one_or_many(&self) -> &[Self] {
        if self.is_list() { self.items() } else { std::slice::from_ref(self) }
    }

    pub fn members_of(&self, key: &str) -> &[Member] {
        self.get(key).map_or(&[], Self::members)
    }

    pub fn items_of(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], Self::items)
    }

    /// The member, if it has this value.
    pub fn switch(&self, key: &str, value: bool) -> Option<&Member> {
        self.member(key).filter(|member| member.is(value))
    }

    /// The strings of a list.
    pub fn strings(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Self::as_str)
    }

    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().find(|member| member.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.member(key).map(|member| &member.value)
    }

    /// Follows nested keys.
    pub fn at(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn member_at(&self, keys: &[&str]) -> Option<&Member> {
        let (last, parents) = keys.split_last()?;
        self.at(parents)?.member(last)
    }

    pub fn str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn bool(&self, key: &str) -> Option<bool> {
        self.get(key)?.as_bool()
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Data::Text(text) = self.data() { Some(text) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data() { Some(*value) } else { None }
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Data::Integer(value) = self.data() { Some(*value) } else { None }
    }

    /// Any number.
    pub fn as_number(&self) -> Option<f64> {
        match self.data() {
            Data::Integer(value) => Some(*value as f64),
            Data::Float(value) => Some(*value),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data(), Data::Null)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.data(), Data::List(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.data(), Data::Map(_))
    }

    /// For messages: "a string".
    pub fn type_name(&self) -> &'static str {
        match self.data() {
            Data::Null => "null",
            Data::Bool(_) => "a boolean",
            Data::Integer(_) | Data::Float(_) => "a number",
            Data::Text(_) => "a string",
            Data::List(_) => "a list",
            Data::Map(_) => "an object",
        }
    }

    pub fn to_json(&self) -> Value {
        match self.data() {
            Data::Null => Value::Null,
            Data::Bool(value) => (*value).into(),
            Data::Integer(value) => (*value).into(),
            Data::Float(value) => (*value).into(),
            Data::Text(text) => text.as_str().into(),
            Data::List(items) => items.iter().map(Self::to_json).collect(),
            Data::Map(members) => {
                members.iter().map(|member| (member.key.clone(), member.value.to_json())).collect()
            }
        }
    }

    pub fn empty(path: &std::path::Path) -> Self {
        Self::new(Origin::file(path), Data::Map(Vec::new()))
    }

    /// The same map with other members. Anything else stays as it is.
    pub fn with_members(&self, change: impl FnMut(&Member) -> Option<(String, Self)>) -> Self {
        let changed = self.members().iter().map(change).zip(self.members());
        let kept =
            changed.filter_map(|(new, old)| new.map(|(key, value)| (key, old.key_origin.clone(), value)));
        if self.is_map() { Self::new(self.origin(), Data::map(kept)) } else { self.clone() }
    }

    /// Maps merge deeply: a repeated key keeps its place and a new one goes last. Anything else replaces.
    pub fn merged(&self, later: &Self, lists: Lists) -> Self {
        let data = match (self.data(), later.data(), lists) {
            (Data::List(first), Data::List(second), Lists::AddUp) => {
                Data::List([&first[..], second].concat())
            }
            (Data::Map(first), Data::Map(second), _) => {
                let value = |new: &Member| {
                    self.get(&new.key).map_or_else(|| new.value.clone(), |old| old.merged(&new.value, lists))
                };
                let all = first
                    .iter()
                    .map(|it| (it, it.value.clone()))
                    .chain(second.iter().map(|it| (it, value(it))));
                Data::map(all.map(|(it, value)| (it.key.clone(), it.key_origin.clone(), value)))
            }
            _ => return later.clone(),
        };
        Self::new(later.origin(), data)
    }

    /// A tree whose nodes all share one origin.
    pub fn from_json(value: &Value, origin: &Origin) -> Self {
        let data = match value {
            Value::Null => Data::Null,
            Value::Bool(value) => Data::Bool(*value),
            Value::Number(number) => number
                .as_i64()
                .map_or_else(|| Data::Float(number.as_f64().unwrap_or(f64::NAN)), Data::Integer),
            Value::String(text) => Data::Text(text.clone()),
            Value::Array(items) => {
                Data::List(items.iter().map(|item| Self::from_json(item, origin)).collect())
            }
            Value::Object(members) => Data::map(
                members
                    .iter()
                    .map(|(key, item)| (key.clone(), origin.clone(), Self::from_json(item, origin))),
            ),
        };
        Self::new(origin.clone(), data)
    }
}

impl Data {
    pub fn map(entries: impl IntoIterator<Item = (String, Origin, Node)>) -> Self {
        let mut members: Vec<Member> = Vec::new();
        let mut places = std::collections::HashMap::new();
        for (key, key_origin, value) in entries {
            let place = *places.entry(key.clone()).or_insert(members.len());
            match members.get_mut(place) {
                Some(earlier) => *earlier = Member { key, key_origin, value, repeated: true },
                None => members.push(Member { key, key_origin, value, repeated: false }),
            }
        }
        Self::Map(members)
    }
}
