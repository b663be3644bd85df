//! Anthropic Messages.

use serde_json::{Value, json};

use super::{Api, CLOSING_WORD, Reply, items, name_of};
use crate::hosts::drive::Step;

pub struct Messages;

impl Api for Messages {
    fn offered(&self, request: &Value) -> Vec<String> {
        items(&request["tools"]).filter_map(name_of).collect()
    }

    fn prompts<'a>(&self, request: &'a Value) -> Vec<&'a Value> {
        items(&request["messages"]).take_while(|message| message["role"] != "assistant").collect()
    }

    fn result<'a>(&self, request: &'a Value, id: &str) -> Option<&'a Value> {
        let mut blocks = items(&request["messages"]).flat_map(|message| items(&message["content"]));
        blocks.find(|block| block["tool_use_id"] == id).map(|block| &block["content"])
    }

    fn reply(&self, request: &Value, id: &str, step: Option<&Step>) -> Reply {
        let stop_reason = if step.is_some() { "tool_use" } else { "end_turn" };
        let message = |content: Value, stop_reason: Option<&str>| {
            json!({"id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": request["model"],
                   "content": content, "stop_reason": stop_reason, "usage": {"input_tokens": 1, "output_tokens": 1}})
        };
        let block = |input: &Value, text: &str| match step {
            Some(step) => json!({"type": "tool_use", "id": id, "name": step.name, "input": input}),
            None => json!({"type": "text", "text": text}),
        };
        if request["stream"] != true {
            let whole = block(step.map_or(&Value::Null, |step| &step.input), CLOSING_WORD);
            return Reply::json(&message(json!([whole]), Some(stop_reason)));
        }
        let delta = match step {
            Some(step) => json!({"type": "input_json_delta", "partial_json": step.input.to_string()}),
            None => json!({"type": "text_delta", "text": CLOSING_WORD}),
        };
        Reply::events(&[
            json!({"type": "message_start", "message": message(json!([]), None)}),
            json!({"type": "content_block_start", "index": 0, "content_block": block(&json!({}), "")}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 1}}),
            json!({"type": "message_stop"}),
        ])
    }
}
