//! One line of a rollout file.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::hosts::kit::transcript::Text;

#[derive(Deserialize)]
pub struct Record<'a, P> {
    #[serde(borrow)]
    pub timestamp: Option<Text<'a>>,
    pub payload: P,
}

/// Just enough of a payload to know how to read it.
#[derive(Deserialize)]
pub struct Tagged<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Option<Text<'a>>,
}

/// `session_meta`, or `turn_context`.
#[derive(Deserialize)]
pub struct Meta {
    pub cwd: std::path::PathBuf,
    pub cli_version: Option<String>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct ToolCall<'a> {
    pub name: Option<Text<'a>>,
    pub namespace: Option<Text<'a>>,
    pub call_id: Option<Text<'a>>,
    /// A string that holds JSON.
    pub arguments: Option<&'a RawValue>,
    /// The text of a free-form tool.
    pub input: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct ToolOutput<'a> {
    pub call_id: Option<Text<'a>>,
    /// A string, or a list of text parts.
    pub output: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct Completed<'a> {
    #[serde(borrow)]
    pub item: Item<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Item<'a> {
    #[serde(rename = "type")]
    pub kind: Text<'a>,
    pub id: Text<'a>,
    pub server: Option<Text<'a>>,
    pub tool: Option<Text<'a>>,
    pub status: Option<Text<'a>>,
    pub command: Option<&'a RawValue>,
    pub arguments: Option<&'a RawValue>,
    pub changes: Option<&'a RawValue>,
}

/// A list of tools, a namespace in one, or a tool.
#[derive(Deserialize)]
pub struct Listing {
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(default)]
    pub tools: Vec<Self>,
}
