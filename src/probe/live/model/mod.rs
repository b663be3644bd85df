//! The model APIs that hosts speak, reduced to what a script needs: who asks, which tools are on
//! offer, what the last call returned, and one call or a closing word in reply.

mod anthropic;
mod chat;
mod gemini;
mod responses;

use serde_json::Value;

use crate::hosts::drive::Step;

const CLOSING_WORD: &str = "done";

pub trait Api {
    /// The names of the tools that the request offers.
    fn offered(&self, request: &Value) -> Vec<String>;

    /// The messages that the model did not write itself and that may hold a prompt.
    fn prompts<'a>(&self, request: &'a Value) -> Vec<&'a Value>;

    /// The result of the call with this id.
    fn result<'a>(&self, request: &'a Value, id: &str) -> Option<&'a Value>;

    /// Makes `step` under this id, or with no step ends the turn.
    fn reply(&self, request: &Value, id: &str, step: Option<&Step>) -> Reply;
}

pub struct Reply {
    pub content_type: &'static str,
    pub body: String,
}

/// The API that a request to `url` belongs to.
pub fn api_at(url: &str) -> Option<&'static dyn Api> {
    let path = url.split('?').next().unwrap_or(url);
    let apis: [(&str, &dyn Api); 5] = [
        ("/v1/messages", &anthropic::Messages),
        ("/responses", &responses::Responses),
        ("/chat/completions", &chat::Completions),
        (":streamGenerateContent", &gemini::Gemini { streams: true }),
        (":generateContent", &gemini::Gemini { streams: false }),
    ];
    apis.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, api)| api)
}

impl Reply {
    fn json(body: &Value) -> Self {
        Self { content_type: "application/json", body: body.to_string() }
    }

    /// Server-sent events, each named after its `type` if it has one.
    fn events(events: &[Value]) -> Self {
        let event = |data: &Value| match data["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\n"),
        };
        Self { content_type: "text/event-stream", body: events.iter().map(event).collect() }
    }
}

/// The members of what should be an array.
fn items(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or(&[][..], Vec::as_slice).iter()
}

fn name_of(tool: &Value) -> Option<String> {
    tool["name"].as_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// One second request of each API: a prompt, the call `c1`, and its result.
    fn requests() -> [(&'static str, Value); 4] {
        [
            (
                "/v1/messages?beta=true",
                json!({"stream": true, "tools": [{"name": "sh"}], "messages": [
                    {"role": "user", "content": "PROMPT"},
                    {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "input": "OWN"}]},
                    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "OUT"}]},
                    {"role": "system", "content": "a reminder"}]}),
            ),
            (
                "/v1/responses",
                json!({"tools": [{"type": "function", "name": "sh"}], "input": [
                    {"type": "message", "role": "user", "content": "PROMPT"},
                    {"type": "function_call", "call_id": "c1", "arguments": "OWN"},
                    {"type": "function_call_output", "call_id": "c1", "output": "OUT"}]}),
            ),
            (
                "/v1/chat/completions",
                json!({"stream": true, "tools": [{"function": {"name": "sh"}}], "messages": [
                    {"role": "user", "content": "PROMPT"},
                    {"role": "assistant", "tool_calls": [{"id": "c1", "arguments": "OWN"}]},
                    {"role": "tool", "tool_call_id": "c1", "content": "OUT"}]}),
            ),
            (
                "/v1beta/models/m:streamGenerateContent?alt=sse",
                json!({"tools": [{"functionDeclarations": [{"name": "sh"}]}], "contents": [
                    {"role": "user", "parts": [{"text": "PROMPT"}]},
                    {"role": "model", "parts": [{"functionCall": {"args": "OWN"}}]},
                    {"role": "user", "parts": [{"functionResponse": {"id": "c1", "response": "OUT"}}]}]}),
            ),
        ]
    }

    #[test]
    fn every_api_yields_tools_prompts_and_results() {
        for (url, request) in requests() {
            let api = api_at(url).unwrap();
            assert_eq!(api.offered(&request), ["sh"], "{url}");
            assert_eq!(api.result(&request, "c1"), Some(&json!("OUT")), "{url}");
            let prompts = json!(api.prompts(&request)).to_string();
            assert!(prompts.contains("PROMPT") && !prompts.contains("OWN"), "{url}: {prompts}");
        }
    }

    #[test]
    fn every_api_replies_with_the_call_or_a_closing_word() {
        let step = Step::new("the_tool", json!({"command": "the_command"}));
        for (url, request) in requests() {
            let api = api_at(url).unwrap();
            let call = api.reply(&request, "c2", Some(&step)).body;
            assert!(call.contains("the_tool") && call.contains("the_command"), "{url}: {call}");
            assert!(api.reply(&request, "c2", None).body.contains("\"done\""), "{url}");
        }
    }

    #[test]
    fn a_request_of_the_wrong_shape_offers_nothing() {
        for (url, _) in requests() {
            for request in [json!(null), json!([1]), json!({"tools": 1, "messages": {}, "input": "x"})] {
                let api = api_at(url).unwrap();
                assert!(api.offered(&request).is_empty() && api.result(&request, "c1").is_none());
            }
        }
    }
}
