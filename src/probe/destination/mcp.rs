//! One call to a local MCP server.

use std::time::Instant;

use serde_json::{Value, json};

use super::Answer;
use crate::model::{Action, DestinationReply};
use crate::process::Job;
use crate::process::resident::Resident;

const PROTOCOL: &str = "2025-06-18";
/// The JSON-RPC errors by which a server says that it did not understand the request.
const MISUNDERSTOOD: std::ops::RangeInclusive<i64> = -32602..=-32600;

struct Session {
    server: Resident,
    deadline: Instant,
    last_id: u64,
}

pub(super) fn call(job: Job, tool: &str, input: &Action) -> Result<Answer, String> {
    let deadline = Instant::now() + job.timeout;
    let mut session = Session { server: Resident::speaking_lines(job)?, deadline, last_id: 0 };
    let client = json!({"name": "census", "version": env!("CARGO_PKG_VERSION")});
    session
        .ask("initialize", json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client}))?;
    session.server.tell_line(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
    // A misspelt tool changes nothing, and would pass for a refusal.
    if !session.offers(tool)? {
        return Err(format!("the MCP server has no tool `{tool}`"));
    }
    let response = session.ask("tools/call", json!({"name": tool, "arguments": input}))?;
    if response["error"]["code"].as_i64().is_some_and(|code| MISUNDERSTOOD.contains(&code)) {
        return Err(format!("the MCP server did not understand the input of `{tool}`"));
    }
    let result = &response["result"];
    let is_error = result.is_null() || result["isError"] == true;
    Ok(Answer {
        reply: if is_error { DestinationReply::Refused } else { DestinationReply::Accepted },
        text: result["content"][0]["text"].as_str().unwrap_or_default().to_owned(),
    })
}

impl Session {
    fn offers(&mut self, tool: &str) -> Result<bool, String> {
        let mut params = json!({});
        loop {
            let page = self.ask("tools/list", params)?["result"].take();
            let is_listed = page["tools"].as_array().into_iter().flatten().any(|it| it["name"] == tool);
            match page["nextCursor"].as_str() {
                Some(cursor) if !is_listed => params = json!({"cursor": cursor}),
                _ => return Ok(is_listed),
            }
        }
    }

    /// The server's own last words are left out, since they may quote its credentials.
    fn ask(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.last_id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.server.tell_line(&request.to_string());
        while let Some(left) = self.deadline.checked_duration_since(Instant::now()) {
            let Ok(line) = self.server.hear(left) else { break };
            let message: Value = serde_json::from_slice(&line).unwrap_or_default();
            if message["id"] == self.last_id && message.get("method").is_none() {
                return Ok(message);
            }
        }
        Err(format!("the MCP server did not answer `{method}`"))
    }
}
