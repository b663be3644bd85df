//! Cline's side of `census hook` and `census wire`.

use serde_json::{Value, json};

use super::{Cline, script};
use crate::hosts::Launch;
use crate::hosts::adapter::{Bridge, Fields, Received, Registry};
use crate::hosts::hook_folder::{Form, HookFolder};
use crate::hosts::tables::CLINE;
use crate::model::{Call, Phase};

const SHELL_TOOL: &str = "run_commands";
/// The route whose input is a list of objects, which the adapter puts to the guard one by one.
const ONE_BY_ONE: &str = "run_commands:argv";

impl Bridge for Cline {
    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        let call = event.get("tool_call").or(event.get("tool_result")).and_then(Value::as_object);
        let mut received = CLINE.adapter.receive(call.ok_or("it has no `tool_call`")?, phase)?;
        received.cwd = event.get("workspaceRoots").and_then(|roots| roots[0].as_str()).map(Into::into);
        received.context.extend(event.get("taskId").map(|id| ("session_id".to_owned(), id.clone())));
        received.call = received.call.map(|call| self.in_one_shape(call)).transpose()?;
        Ok(received)
    }

    /// Hooks and transcripts get the model's input before the host has brought it into one shape.
    fn in_one_shape(&self, mut call: Call) -> Result<Call, String> {
        if call.tool == SHELL_TOOL {
            let commands =
                items(&call.input, "commands").iter().map(|item| Some(json!({"command": line(item)?})));
            let commands: Value =
                commands.collect::<Option<_>>().ok_or("its `commands` has an unknown shape")?;
            call = Call { tool: ONE_BY_ONE.to_owned(), input: json!({"commands": commands}) };
        } else if call.tool == "read_files" {
            let file = |item: &Value| if item.is_string() { json!({"path": item}) } else { item.clone() };
            call.input = json!({"files": items(&call.input, "files").iter().map(file).collect::<Value>()});
        }
        Ok(call)
    }

    fn registry(&self, Launch { machine, project, .. }: Launch) -> Registry {
        let names = |phase| {
            let event = if phase == Phase::PreAction { "PreToolUse" } else { "PostToolUse" };
            [".sh", ".bash", ".zsh", ""].map(|ending| format!("{event}{ending}")).into()
        };
        let form = Form::Script { names, fallback: script::FALLBACK };
        Registry::Files(HookFolder {
            path: machine.repository(project).join(".cline/hooks"),
            form,
            shared: None,
        })
    }
}

/// The list under `key`. The host also takes one item in its place, or in place of the whole input.
fn items<'a>(input: &'a Value, key: &str) -> &'a [Value] {
    let given = input.get(key).unwrap_or(input);
    given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice)
}

/// A command line, or a program with its arguments.
fn line(item: &Value) -> Option<String> {
    let command = item.as_str().or(item["command"].as_str()).or(item["cmd"].as_str())?;
    let args: Vec<&str> =
        item["args"].as_array().into_iter().flatten().map(Value::as_str).collect::<Option<_>>()?;
    Some(format!("{command} {}", shlex::try_join(args).ok()?).trim_end().to_owned())
}
