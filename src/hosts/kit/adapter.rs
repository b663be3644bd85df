//! How one guard is carried to a host: the hook's side of [`super::protocol`], and where `census wire`
//! registers it. Pure: `crate::adapter` starts the guard and writes the files.

use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::hook_folder::HookFolder;
use super::{Described, Launch, filled, lists};
use crate::machine::Machine;
use crate::model::{Call, Kind, Phase};
use crate::syntax::document::JsonDialect;

pub type Fields = Map<String, Value>;

/// `[adapter]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dialect {
    /// The events that the adapter answers. The first of each phase is the usual one.
    pre_action: Vec<String>,
    post_action: Vec<String>,
    end_of_turn: Vec<String>,
    /// Those under which `ask` holds the call for a person.
    asks: Vec<String>,
    /// Default: `hook_event_name`.
    event_field: Option<String>,
    /// The fields that hold a call's tool and its input.
    call: [String; 2],
    /// It sends the [`COMMON_FIELDS`].
    common_context: bool,
    /// Other fields of an event, each with Claude Code's name for it.
    context: BTreeMap<String, String>,
    /// The same for input fields that the tools' templates do not show.
    renames: BTreeMap<String, String>,
    /// The input fields with which a tool runs its command in another folder.
    folders: BTreeMap<String, Vec<String>>,
    start_variable: Option<String>,
    borrows: Option<Borrowing>,
    /// The hosts that borrow from this one. The adapter runs on every call, so it reads only their tables.
    lent_to: Vec<String>,
    shared_fields: Vec<String>,
    /// No hook can replace what a tool gave.
    keeps_output: bool,
    replies: Replies,
    file: Option<FileForm>,
}

/// The host also runs another's hooks, and is then known by a field of the event and perhaps a variable.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Borrowing {
    from: String,
    field: String,
    variable: Option<String>,
}

/// The form of each [`Answer`], with `"{text}"` for what it says. One that is left out is Claude Code's.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Replies {
    abstain: Option<Value>,
    deny: Option<Value>,
    ask: Option<Value>,
    remark: Option<Value>,
    replace: Option<Value>,
    keep_working: Option<Value>,
}

impl Dialect {
    /// Reads an event whose call is in these two fields. The error says what it lacks.
    pub fn read(&self, event: &Fields, phase: Phase, [tool, input]: [&str; 2]) -> Result<Received, String> {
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
        let mut cwd = text(event, "cwd").map(PathBuf::from);
        if let Some(call) = &call {
            let fields = self.folders.get(&call.tool).into_iter().flatten();
            for folder in fields.filter_map(|field| text(call.input.as_object()?, field)) {
                cwd.get_or_insert_default().push(folder);
            }
        }
        let common = COMMON_FIELDS.into_iter().filter(|_| self.common_context).map(|name| (name, name));
        let names = common.chain(self.context.iter().map(|(own, claude)| (&**own, &**claude)));
        let context =
            names.filter_map(|(own, claude)| Some((claude.to_owned(), given(own)?.clone()))).collect();
        Ok(Received { call, cwd, context })
    }

    pub fn receive(&self, event: &Fields, phase: Phase) -> Result<Received, String> {
        self.read(event, phase, [&self.call[0], &self.call[1]])
    }

    pub fn reply(&self, name: &str, answer: &Answer) -> Reply {
        let forms = &self.replies;
        let (form, said) = match answer {
            Answer::Abstain => (&forms.abstain, String::new()),
            Answer::Deny(reason) => (&forms.deny, reason.clone()),
            Answer::Ask(reason) => (&forms.ask, reason.clone()),
            Answer::Remark(text) => (&forms.remark, text.clone()),
            Answer::Replace(new) => (&forms.replace, new.text()),
            Answer::KeepWorking(reason) => (&forms.keep_working, reason.clone()),
        };
        match form {
            Some(form) => {
                Reply::json(filled(form, &|text| if text == "{text}" { &said } else { text }.into()))
            }
            None => Reply::as_claude(name, answer),
        }
    }

    pub fn shared_fields(&self) -> Vec<&str> {
        self.shared_fields.iter().map(String::as_str).collect()
    }
}

/// The defaults follow the host's [`Dialect`].
pub trait Bridge: Described {
    /// The events that the adapter answers. The first of each phase is the usual one.
    fn events(&self) -> Vec<(&'static str, Phase)> {
        let Dialect { pre_action, post_action, end_of_turn, .. } = &self.profile().adapter;
        let phases = [
            (pre_action, Phase::PreAction),
            (post_action, Phase::PostAction),
            (end_of_turn, Phase::EndOfTurn),
        ];
        phases.into_iter().flat_map(|(names, phase)| names.iter().map(move |name| (&**name, phase))).collect()
    }

    /// The field in which an event names itself.
    fn event_field(&self) -> &'static str {
        self.profile().adapter.event_field.as_deref().unwrap_or("hook_event_name")
    }

    /// The variable that holds the start folder, on a host that may run a hook elsewhere.
    fn start_variable(&self) -> Option<&'static str> {
        self.profile().adapter.start_variable.as_deref()
    }

    /// The host whose config this one also takes hooks from.
    fn borrows_from(&self) -> Option<&'static str> {
        Some(&self.profile().adapter.borrows.as_ref()?.from)
    }

    fn lent_to(&self) -> &[String] {
        &self.profile().adapter.lent_to
    }

    /// Whether an event that reached a borrowed hook is this host's.
    fn sent(&self, event: &Fields, machine: &Machine) -> bool {
        self.profile().adapter.borrows.as_ref().is_some_and(|sign| {
            event.contains_key(&sign.field) && sign.variable.iter().all(|name| machine.env(name).is_some())
        })
    }

    /// Reads an event called `name`. The error says what it lacks.
    fn receive(&self, _name: &str, phase: Phase, event: &Fields) -> Result<Received, String> {
        self.profile().adapter.receive(event, phase)
    }

    /// For a host whose tools take their input in several shapes. The error says what it lacks.
    fn in_one_shape(&self, call: Call) -> Result<Call, String> {
        Ok(call)
    }

    /// Input fields that the table's templates do not show, each with Claude Code's name for it.
    fn renames(&self) -> Vec<(&'static str, &'static str)> {
        self.profile().adapter.renames.iter().map(|(own, claude)| (&**own, &**claude)).collect()
    }

    /// Whether the host holds a call for a person when this event is answered with `ask`.
    fn can_ask(&self, name: &str) -> bool {
        lists(&self.profile().adapter.asks, name)
    }

    /// Whether the model can be given something else in place of the output of a tool of this kind.
    fn can_replace(&self, _name: &str, _kind: Kind) -> bool {
        !self.profile().adapter.keeps_output
    }

    /// The fields of a Claude Code reply, besides its decision, that mean the same to this host.
    fn shared_fields(&self, _name: &str) -> Vec<&'static str> {
        self.profile().adapter.shared_fields()
    }

    fn reply(&self, name: &str, answer: &Answer) -> Reply {
        self.profile().adapter.reply(name, answer)
    }

    fn registry(&self, Launch { machine, project, .. }: Launch) -> Registry {
        let form = self
            .profile()
            .adapter
            .file
            .as_ref()
            .expect("a host with no `[adapter.file]` has its own registry");
        let folder = if form.at_git_root { machine.repository(project) } else { project.to_owned() };
        Registry::Commands(CommandFile {
            path: folder.join(&form.path),
            skeleton: form.skeleton.clone().into(),
            form,
        })
    }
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
    Files(HookFolder),
}

/// A JSON file with lists of entries under `hooks.<event>`.
pub struct CommandFile {
    pub path: PathBuf,
    /// What a new file holds.
    pub skeleton: Value,
    pub form: &'static FileForm,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileForm {
    /// Below the start folder, or below the git root.
    path: PathBuf,
    #[serde(default)]
    at_git_root: bool,
    #[serde(default)]
    pub dialect: JsonDialect,
    #[serde(default)]
    skeleton: Fields,
    pub layout: Layout,
    /// Events besides the usual pre-action one that a guard of the shell must see.
    #[serde(default)]
    pub shell_side_doors: Vec<String>,
    /// A list of names is a regex to this host, and so needs anchors.
    #[serde(default)]
    anchored: bool,
    /// On Windows the host runs hooks with Git Bash where it finds one, and not with PowerShell.
    #[serde(default)]
    pub uses_git_bash: bool,
    /// Added to a handler whose line is for PowerShell, where the host might pick another shell.
    #[serde(default)]
    in_powershell: Fields,
    /// With `"{command}"`, and `"{seconds}"` or `"{milliseconds}"`.
    handler: Value,
    /// Added before an action only: failing closed at the end of a turn would keep it from ever ending.
    #[serde(default)]
    fail_closed: Fields,
}

impl FileForm {
    pub fn fails_closed(&self) -> bool {
        !self.fail_closed.is_empty()
    }

    /// Selects exactly these tools.
    pub fn matcher(&self, names: &[&str]) -> String {
        if self.anchored { format!("^({})$", names.join("|")) } else { names.join("|") }
    }

    pub fn handler(&self, command: &str, phase: Phase, timeout: Duration, in_powershell: bool) -> Value {
        let mut handler = filled(&self.handler, &|text| match text {
            "{command}" => json!(command),
            "{seconds}" => json!(timeout.as_secs()),
            "{milliseconds}" => json!(timeout.as_millis()),
            _ => json!(text),
        });
        let closing = self.fail_closed.iter().filter(|_| phase == Phase::PreAction);
        for (key, value) in closing.chain(self.in_powershell.iter().filter(|_| in_powershell)) {
            handler[key] = value.clone();
        }
        handler
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// `{matcher, command, …}`
    Flat,
    /// `{matcher, hooks: [{command, …}]}`
    Grouped,
    /// As `Grouped`, and an approval is tied to the group's position in its list.
    Positional,
}

/// The fields of Claude Code's events that other hosts send under the same name and meaning.
const COMMON_FIELDS: [&str; 9] = [
    "session_id",
    "transcript_path",
    "permission_mode",
    "tool_use_id",
    "tool_response",
    "agent_id",
    "agent_type",
    "stop_hook_active",
    "last_assistant_message",
];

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
    fn as_claude(name: &str, answer: &Answer) -> Self {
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

/// The usual event of a phase, if the host has one.
pub fn usual_event(host: &dyn Bridge, phase: Phase) -> Option<&'static str> {
    host.events().into_iter().find(|(_, own)| *own == phase).map(|(name, _)| name)
}
