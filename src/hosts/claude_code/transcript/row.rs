//! The few fields of a transcript row that census reads. All else is skipped without being copied.

use std::fmt;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::hosts::kit::transcript::{Named, Text};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Row<'a> {
    #[serde(rename = "type")]
    pub kind: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub version: Option<Text<'a>>,
    pub timestamp: Option<Text<'a>>,
    pub message: Option<Message<'a>>,
    pub attachment: Option<Attachment>,
    pub shape: Option<Shape>,
    pub permission_decision: Option<Permission>,
    pub tool_call_ended: Option<Text<'a>>,
    #[serde(default)]
    pub hook_infos: Vec<HookInfo>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    #[serde(default, deserialize_with = "blocks")]
    pub content: Vec<Block<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: Option<Text<'a>>,
    pub id: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    pub input: Option<&'a serde_json::value::RawValue>,
    pub is_error: Option<bool>,
    pub tool_use_id: Option<Text<'a>>,
    pub content: Option<&'a serde_json::value::RawValue>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Attachment {
    #[serde(rename = "type")]
    pub kind: String,
    pub tools: Vec<Named>,
    pub added_names: Vec<String>,
    pub readded_names: Vec<String>,
    pub removed_names: Vec<String>,
    pub command: Option<String>,
    pub timed_out: bool,
}

#[derive(Deserialize)]
pub struct Shape {
    #[serde(default)]
    pub tools: Vec<Named>,
}

#[derive(Deserialize)]
pub struct Permission {
    pub decision: Option<String>,
    pub source: Option<String>,
}

#[derive(Deserialize)]
pub struct HookInfo {
    pub command: Option<String>,
}

/// A message's content is a list of blocks, or plain text with none.
fn blocks<'de: 'a, 'a, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Block<'a>>, D::Error> {
    struct Blocks;

    impl<'de> Visitor<'de> for Blocks {
        type Value = Vec<Block<'de>>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a message's content")
        }

        fn visit_bytes<E: de::Error>(self, _: &[u8]) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| items.next_element().transpose()).collect()
        }
    }

    // As bytes, a string may hold the lone surrogates that JavaScript writes.
    deserializer.deserialize_bytes(Blocks)
}
