//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Api, CLOSING_WORD, Reply, items, name_of};
use crate::hosts::drive::Step;

pub struct Completions;

impl Api for Completions {
    fn offered(&self, request: &Value) -> Vec<String> {
        let name = |tool: &Value| name_of(&tool["function"]).or_else(|| name_of(&tool["custom"]));
        items(&request["tools"]).filter_map(name).collect()
    }

    fn prompts<'a>(&self, request: &'a Value) -> Vec<&'a Value> {
        items(&request["messages"]).filter(|message| message["role"] == "user").collect()
    }

    fn result<'a>(&self, request: &'a Value, id: &str) -> Option<&'a Value> {
        items(&request["messages"])
            .rfind(|message| message["tool_call_id"] == id)
            .map(|found| &found["content"])
    }

    fn reply(&self, request: &Value, id: &str, step: Option<&Step>) -> Reply {
        let (message, finish) = match step {
            Some(step) => {
                (json!({"role": "assistant", "content": null, "tool_calls": [call(id, step)]}), "tool_calls")
            }
            None => (json!({"role": "assistant", "content": CLOSING_WORD}), "stop"),
        };
        let completion = |object: &str, choice: Value| {
            json!({"id": format!("reply_{id}"), "object": object, "created": 1, "model": request["model"],
                   "choices": [choice]})
        };
        if request["stream"] != true {
            let choice = json!({"index": 0, "message": message, "finish_reason": finish});
            return Reply::json(&completion("chat.completion", choice));
        }
        let chunk = |delta: Value, finish: Option<&str>| {
            completion("chat.completion.chunk", json!({"index": 0, "delta": delta, "finish_reason": finish}))
        };
        let mut reply = Reply::events(&[chunk(message, None), chunk(json!({}), Some(finish))]);
        reply.body.push_str("data: [DONE]\n\n");
        reply
    }
}

fn call(id: &str, step: &Step) -> Value {
    match &step.input {
        Value::String(text) => {
            json!({"index": 0, "id": id, "type": "custom", "custom": {"name": step.name, "input": text}})
        }
        input => json!({"index": 0, "id": id, "type": "function",
                        "function": {"name": step.name, "arguments": input.to_string()}}),
    }
}
