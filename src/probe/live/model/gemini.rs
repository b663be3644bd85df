//! The Gemini API.

use serde_json::{Value, json};

use super::{Api, CLOSING_WORD, Reply, items, name_of};
use crate::hosts::drive::Step;

pub struct Gemini {
    pub streams: bool,
}

impl Api for Gemini {
    fn offered(&self, request: &Value) -> Vec<String> {
        items(&request["tools"])
            .flat_map(|tool| items(&tool["functionDeclarations"]))
            .filter_map(name_of)
            .collect()
    }

    fn prompts<'a>(&self, request: &'a Value) -> Vec<&'a Value> {
        parts(request).filter_map(|part| part.get("text")).collect()
    }

    /// The host may put the tool's name in front of the id.
    fn result<'a>(&self, request: &'a Value, id: &str) -> Option<&'a Value> {
        parts(request)
            .map(|part| &part["functionResponse"])
            .find(|answer| answer["id"].as_str().is_some_and(|theirs| theirs.ends_with(id)))
            .map(|answer| &answer["response"])
    }

    fn reply(&self, _: &Value, id: &str, step: Option<&Step>) -> Reply {
        let part = match step {
            Some(step) => json!({"functionCall": {"id": id, "name": step.name, "args": step.input}}),
            None => json!({"text": CLOSING_WORD}),
        };
        let body =
            json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]});
        if self.streams { Reply::events(&[body]) } else { Reply::json(&body) }
    }
}

fn parts(request: &Value) -> impl Iterator<Item = &Value> {
    items(&request["contents"]).flat_map(|content| items(&content["parts"]))
}
