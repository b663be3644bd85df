//! How one guard is carried to a host: the hook's side of [`super::protocol`], and where `census wire`
//! registers it. Pure: `crate::adapter` starts the guard and writes the files.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::Launch;
use crate::hosts::Host;
use crate::machine::Machine;
use crate::model::{Call, Kind, Phase};
use crate::syntax::document::JsonDialect;

pub type Fields = Map<String, Value>;

pub trait Bridge: Sync {
    /// The events that the adapter answers. The first of each phase is the usual one.
    fn events(&self) -> &'static [(&'static str, Phase)];

    /// The field in which an event names itself.
    fn event_field(&self) -> &'static str {
        "hook_event_name"
    }

    /// The variable that holds the start folder, on a host that may run a hook elsewhere.
    fn start_variable(&self) -> Option<&'static str> {
        None
    }

    /// The host whose config this one also takes hooks from.
    fn borrows_from(&self) -> Option<&'static str> {
        None
    }

    /// Whether an event that reached a borrowed hook is this host's.
    fn sent(&self, _event: &Fields, _machine: &Machine) -> bool {
        false
    }

    /// Reads an event called `name`. The error says what it lacks.
    fn receive(&self, name: &str, phase: Phase, event: &Fields) -> Result<Received, String>;

    /// Input fields that the table's templates do not show, each with Claude Code's name for it.
    fn renames(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Whether the host holds a call for a person when this event is answered with `ask`.
    fn can_ask(&self, name: &str) -> bool;

    fn reply(&self, name: &str, answer: &Answer) -> Reply;

    /// Whether the model can be given something else in place of the output of a tool of this kind.
    fn can_replace(&self, _name: &str, _kind: Kind) -> bool {
        true
    }

    /// The fields of a Claude Code reply, besides its decision, that mean the same to this host.
    fn shared_fields(&self, _name: &str) -> &'static [&'static str] {
        &[]
    }

    fn registry(&self, launch: Launch) -> Registry;
}

/// An event, with the call still in the host's own names.
pub struct Received {
    /// Absent at the end of a turn.
    pub call: Option<Call>,
    /// Where the host says that the call acts.
    pub cwd: Option<PathBuf>,
    /// What else the guard is told, in Claude Code's field names.
    pub context: Fields,
}

/// What the host is to be told. Nothing here approves a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    Abstain,
    Deny(String),
    Ask(String),
    /// For the model, about an action that has happened.
    Remark(String),
    /// The model is to see this in place of what the tool gave.
    Replace(Replacement),
    /// The turn is not to end yet.
    KeepWorking(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replacement {
    /// As the guard wrote it: a string, or in the shape of the `tool_response` that it was sent.
    pub output: Value,
    pub remark: Option<String>,
}

impl Replacement {
    /// The output and the remark, for a host that takes text.
    pub fn text(&self) -> String {
        let remark = self.remark.as_ref().map(|remark| format!("\n\n{remark}"));
        let text = text_of(&self.output) + &remark.unwrap_or_default();
        // A host may take an empty reason for no answer, and show the original.
        if text.trim().is_empty() { "[withheld by a guard]".to_owned() } else { text }
    }
}

/// What the model would read of a tool's output, in any host's shape.
fn text_of(output: &Value) -> String {
    const TEXTS: [&str; 8] = [
        "stdout",
        "stderr",
        "llmContent",
        "textResultForLlm",
        "text_result_for_llm",
        "output",
        "content",
        "text",
    ];
    let parts: Vec<&Value> = match output {
        Value::String(text) => return text.clone(),
        Value::Null => return String::new(),
        Value::Array(parts) => parts.iter().collect(),
        _ => TEXTS.iter().filter_map(|key| output.get(key)).collect(),
    };
    if parts.is_empty() {
        return output.to_string();
    }
    parts.into_iter().map(text_of).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

#[derive(Debug, Default)]
pub struct Reply {
    pub stdout: String,
    pub stderr: String,
    pub code: u8,
}

/// Where a host takes registrations from.
pub enum Registry {
    Commands(CommandFile),
    Plugins(PluginFolder),
}

/// A JSON file with lists of entries under `hooks.<event>`.
pub struct CommandFile {
    pub path: PathBuf,
    pub dialect: JsonDialect,
    /// What a new file holds.
    pub skeleton: Value,
    pub layout: Layout,
    /// Events besides the usual pre-action one that a guard of the shell must see.
    pub shell_side_doors: &'static [&'static str],
    /// Selects exactly these tools.
    pub matcher: fn(&[&str]) -> String,
    pub handler: fn(command: &str, Phase, timeout: Duration) -> Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// `{matcher, command, …}`
    Flat,
    /// `{matcher, hooks: [{command, …}]}`
    Grouped,
    /// As `Grouped`, and an approval is tied to the group's position in its list.
    Positional,
}

/// A folder of modules, to which each guard adds one.
pub struct PluginFolder {
    pub path: PathBuf,
    /// The host's part of the shim.
    pub code: &'static str,
    /// For a host that has one set of plugins for all projects, each a folder that its config enables.
    pub shared: Option<SharedPlugins>,
}

pub struct SharedPlugins {
    pub manifest_name: &'static str,
    pub manifest: fn(id: &str, Phase) -> Value,
    /// A JSON5 file.
    pub config: PathBuf,
    /// The keys down to the object that has `{"enabled": true}` for each plugin.
    pub entries: &'static [&'static str],
    /// What the user must still grant to a plugin of this phase.
    pub approval: fn(id: &str, Phase) -> Option<String>,
}

/// The fields of Claude Code's events that other hosts send under the same name and meaning.
pub const COMMON_FIELDS: [(&str, &str); 9] = [
    ("session_id", "session_id"),
    ("transcript_path", "transcript_path"),
    ("permission_mode", "permission_mode"),
    ("tool_use_id", "tool_use_id"),
    ("tool_response", "tool_response"),
    ("agent_id", "agent_id"),
    ("agent_type", "agent_type"),
    ("stop_hook_active", "stop_hook_active"),
    ("last_assistant_message", "last_assistant_message"),
];

impl Received {
    /// `tool` and `input` name the call's fields. `context` pairs others with Claude Code's names.
    pub fn read(
        event: &Fields,
        phase: Phase,
        [tool, input]: [&str; 2],
        context: &[(&str, &str)],
    ) -> Result<Self, String> {
        let given = |field: &str| event.get(field).filter(|value| !value.is_null());
        let call = match phase {
            Phase::PreAction | Phase::PostAction => Some(Call {
                tool: text(event, tool).ok_or_else(|| format!("it has no `{tool}`"))?.to_owned(),
                input: unpacked(given(input).ok_or_else(|| format!("it has no `{input}`"))?),
            }),
            Phase::EndOfTurn | Phase::Other => None,
        };
        if given("cwd").is_some_and(|cwd| !cwd.is_string()) {
            return Err("its `cwd` is not a string".to_owned());
        }
        let renamed = |(own, claude): &(&str, &str)| Some(((*claude).to_owned(), given(own)?.clone()));
        let context = context.iter().filter_map(renamed).collect();
        Ok(Self { call, cwd: text(event, "cwd").map(PathBuf::from), context })
    }

    /// Follows the input field with which `tool` runs its command in another folder.
    pub fn in_folder(mut self, tool: &str, field: &str) -> Self {
        let call = self.call.as_ref().filter(|call| call.tool == tool);
        if let Some(folder) = call.and_then(|call| text(call.input.as_object()?, field)) {
            self.cwd = Some(self.cwd.unwrap_or_default().join(folder));
        }
        self
    }
}

/// A string that is not empty.
pub fn text<'a>(fields: &'a Fields, name: &str) -> Option<&'a str> {
    fields.get(name)?.as_str().filter(|text| !text.is_empty())
}

/// Some hosts send a call's input as a string of JSON.
fn unpacked(input: &Value) -> Value {
    let inner = input.as_str().and_then(|text| serde_json::from_str(&crate::text::json::mended(text)).ok());
    inner.map_or_else(|| input.clone(), Value::Object)
}

impl Reply {
    pub fn json(reply: Value) -> Self {
        Self { stdout: format!("{reply}\n"), ..Self::default() }
    }

    pub fn exit_two(reason: &str) -> Self {
        Self { stderr: format!("{reason}\n"), code: 2, ..Self::default() }
    }

    /// In Claude Code's forms, which several hosts share in whole or in part.
    pub fn as_claude(name: &str, answer: &Answer) -> Self {
        let decision = |word: &str, reason: &str| {
            json!({"hookSpecificOutput":
                {"hookEventName": name, "permissionDecision": word, "permissionDecisionReason": reason}})
        };
        Self::json(match answer {
            Answer::Abstain => return Self::default(),
            Answer::Deny(reason) => decision("deny", reason),
            Answer::Ask(reason) => decision("ask", reason),
            Answer::Remark(text) => {
                json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})
            }
            Answer::Replace(Replacement { output, remark }) => {
                let mut own = json!({"hookEventName": name, "updatedToolOutput": output});
                remark.iter().for_each(|text| own["additionalContext"] = text.as_str().into());
                json!({"hookSpecificOutput": own})
            }
            Answer::KeepWorking(reason) => json!({"decision": "block", "reason": reason}),
        })
    }
}

/// A handler in Claude Code's shape. Failing closed at the end of a turn would keep it from ever ending.
pub fn claude_handler(command: &str, phase: Phase, timeout: Duration) -> Value {
    let mut handler = json!({"type": "command", "command": command, "timeout": timeout.as_secs()});
    if phase == Phase::PreAction {
        handler["onFailure"] = "block".into();
    }
    handler
}

/// The usual event of a phase, if the host has one.
pub fn usual_event(host: &dyn Host, phase: Phase) -> Option<&'static str> {
    host.bridge().events().iter().find(|(_, own)| *own == phase).map(|(name, _)| *name)
}
