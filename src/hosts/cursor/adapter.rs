//! Cursor's side of `census hook` and `census wire`, from its documentation.

use serde_json::{Value, json};
use std::path::Path;

use super::{Cursor, mcp};
use crate::hosts::adapter::{Answer, Bridge, Fields, Received, Reply, text};
use crate::hosts::tables::CURSOR;
use crate::model::{Kind, Phase};

impl Bridge for Cursor {
    fn receive(&self, name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let mut received = CURSOR.adapter.receive(&as_tool_use(name, event), phase)?;
        // `cwd` is often empty. Among several roots, a hook's own folder is the one that it belongs to.
        let root = match event.get("workspace_roots").and_then(Value::as_array).map(Vec::as_slice) {
            None | Some([]) => None,
            Some([only]) => only.as_str(),
            Some(_) => Some("."),
        };
        if let Some(root) = root.filter(|_| text(event, "cwd").is_none()).map(Path::new) {
            received.cwd = Some(received.cwd.map_or_else(|| root.to_owned(), |folder| root.join(folder)));
        }
        if let Some(loops) = event.get("loop_count").and_then(Value::as_u64) {
            received.context.insert("stop_hook_active".to_owned(), (loops > 0).into());
        }
        Ok(received)
    }

    fn can_replace(&self, _name: &str, kind: Kind) -> bool {
        kind == Kind::Mcp
    }

    fn reply(&self, name: &str, answer: &Answer) -> Reply {
        let Answer::Replace(new) = answer else { return CURSOR.adapter.reply(name, answer) };
        let mut reply = json!({"updated_mcp_tool_output": new.output});
        new.remark.iter().for_each(|text| reply["additional_context"] = text.as_str().into());
        Reply::json(reply)
    }
}

/// An event that is about one kind of tool, in the shape of `preToolUse`.
fn as_tool_use(name: &str, event: &Fields) -> Fields {
    let mut shaped = event.clone();
    let mut call = |tool: &str, field: &str| {
        shaped.insert("tool_name".to_owned(), tool.into());
        shaped.insert("tool_input".to_owned(), json!({field: event.get(field)}));
    };
    match (name, text(event, "tool_name"), text(event, "mcp_server_name")) {
        ("beforeShellExecution", ..) => call("Shell", "command"),
        ("beforeReadFile", ..) => call("Read", "file_path"),
        ("beforeMCPExecution", Some(tool), server) => {
            let tool = mcp::tool_name(server.unwrap_or_default(), tool);
            shaped.insert("tool_name".to_owned(), tool.into());
        }
        _ => {}
    }
    shaped
}
