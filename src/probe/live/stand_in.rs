//! A stand-in for one of the user's MCP servers. It offers the tools that it is told to, does
//! nothing when they are called, and logs each call.

use std::fs::OpenOptions;
use std::io::{self, BufRead, Write};
use std::path::Path;

use serde_json::{Value, json};

const METHOD_NOT_FOUND: i32 = -32601;

/// Speaks MCP over standard input and output until the host closes them.
pub fn serve(tools: &[String], log: &Path) -> io::Result<()> {
    let mut output = io::stdout().lock();
    for line in io::stdin().lock().lines() {
        let Ok(request) = serde_json::from_str::<Value>(&line?) else { continue };
        let Some(id) = request.get("id") else { continue };
        let reply = match answer(&request, tools, log)? {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => json!({"jsonrpc": "2.0", "id": id,
                           "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}),
        };
        writeln!(output, "{reply}")?;
        output.flush()?;
    }
    Ok(())
}

fn answer(request: &Value, tools: &[String], log: &Path) -> io::Result<Option<Value>> {
    let params = &request["params"];
    Ok(match request["method"].as_str() {
        Some("initialize") => Some(json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "census-stand-in", "version": env!("CARGO_PKG_VERSION")},
        })),
        Some("ping") => Some(json!({})),
        Some("tools/list") => {
            Some(json!({"tools": tools.iter().map(|name| describe(name)).collect::<Vec<_>>()}))
        }
        Some("tools/call") => {
            writeln!(OpenOptions::new().create(true).append(true).open(log)?, "{}", params["name"])?;
            Some(json!({"content": [{"type": "text", "text": "ok"}]}))
        }
        _ => None,
    })
}

fn describe(name: &str) -> Value {
    json!({"name": name, "description": "A census stand-in.",
           "inputSchema": {"type": "object", "properties": {}, "additionalProperties": true}})
}
