//! OpenAI Responses.

use serde_json::{Value, json};

use super::{Api, CLOSING_WORD, Reply, items, name_of};
use crate::hosts::drive::Step;

/// The API's own tool for finding deferred tools. It has item types of its own.
const TOOL_SEARCH: &str = "tool_search";
/// The namespace of tools that have none.
const DEFAULT_NAMESPACE: &str = "functions";

pub struct Responses;

impl Api for Responses {
    /// Tools also arrive as items: a code-mode model's whole list, and what a search found.
    fn offered(&self, request: &Value) -> Vec<String> {
        let in_items = items(&request["input"]).flat_map(|item| items(&item["tools"]));
        items(&request["tools"]).chain(in_items).flat_map(names).collect()
    }

    fn prompts<'a>(&self, request: &'a Value) -> Vec<&'a Value> {
        items(&request["input"]).take_while(|item| item["call_id"].is_null()).collect()
    }

    fn result<'a>(&self, request: &'a Value, id: &str) -> Option<&'a Value> {
        let is_output = |item: &Value| item["type"].as_str().is_some_and(|kind| kind.ends_with("_output"));
        let found = items(&request["input"]).find(|item| is_output(item) && item["call_id"] == id)?;
        Some(found.get("output").unwrap_or(found))
    }

    fn reply(&self, _: &Value, id: &str, step: Option<&Step>) -> Reply {
        let item = step.map_or_else(
            || json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": CLOSING_WORD}]}),
            |step| call(id, step),
        );
        let response = json!({"id": format!("resp_{id}")});
        Reply::events(&[
            json!({"type": "response.created", "response": response}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": response}),
        ])
    }
}

/// A hosted tool has only a type, and a namespace holds several tools.
fn names(tool: &Value) -> Vec<String> {
    match (tool["type"].as_str(), name_of(tool)) {
        (Some("namespace"), Some(namespace)) => {
            let prefix =
                if namespace == DEFAULT_NAMESPACE { String::new() } else { format!("{namespace}__") };
            items(&tool["tools"]).filter_map(name_of).map(|name| format!("{prefix}{name}")).collect()
        }
        (kind, name) => name.or(kind.map(str::to_owned)).into_iter().collect(),
    }
}

fn call(id: &str, step: &Step) -> Value {
    let mut item = match &step.input {
        input if step.name == TOOL_SEARCH => {
            json!({"type": "tool_search_call", "execution": "client", "arguments": input})
        }
        Value::String(text) => json!({"type": "custom_tool_call", "name": step.name, "input": text}),
        input => json!({"type": "function_call", "name": step.name, "arguments": input.to_string()}),
    };
    item["call_id"] = id.into();
    if let Some(namespace) = &step.namespace {
        item["namespace"] = namespace.as_str().into();
    }
    item
}
