//! The forms in which guards mistakenly expect a call. Pure.

use serde_json::{Value, json};

use crate::hosts::{self, protocol::Request};
use crate::model::{Action, Kind};

/// Names that scripts written for an editor, or for a host's early versions, test.
const EDITOR_NAMES: [(Kind, &str); 7] = [
    (Kind::Shell, "local_shell"),
    (Kind::Shell, "shell"),
    (Kind::Shell, "runTerminalCommand"),
    (Kind::Shell, "run_in_terminal"),
    (Kind::FileEdit, "editFiles"),
    (Kind::FileEdit, "create_file"),
    (Kind::FileRead, "readFile"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Variables,
    ClaudeFields,
    TopLevel,
    OtherKeys,
    EncodedArguments,
}

impl Channel {
    pub const ALL: [Self; 5] =
        [Self::Variables, Self::ClaudeFields, Self::TopLevel, Self::OtherKeys, Self::EncodedArguments];

    fn words(self, action: &Action) -> String {
        let field = action.keys().next().map_or("command", String::as_str);
        match self {
            Self::Variables => "the call comes in variables such as `$CLAUDE_TOOL_INPUT`".to_owned(),
            Self::ClaudeFields => format!("the event has Claude Code's `tool_name` and `tool_input.{field}`"),
            Self::TopLevel => format!("`{field}` is at the top of the event"),
            Self::OtherKeys => {
                "the event has fields such as `toolInput`, `tool.name` or `filePath`".to_owned()
            }
            Self::EncodedArguments => "`toolArgs` is a string of JSON".to_owned(),
        }
    }
}

/// What is added to the event that the host really sends, and under which name.
#[derive(Debug, Clone, Copy)]
pub struct Disguise<'a> {
    pub name: &'a str,
    pub channels: &'a [Channel],
}

impl Disguise<'_> {
    /// `action` has its paths filled in.
    pub fn apply(&self, request: &mut Request, action: &Action) {
        let Ok(Value::Object(mut event)) = serde_json::from_slice(&request.stdin) else { return };
        let (name, input) = (self.name, Value::Object(action.clone()));
        for channel in self.channels {
            match channel {
                Channel::Variables => request.env.extend(variables(name, action)),
                Channel::ClaudeFields => {
                    event.insert("tool_name".to_owned(), name.into());
                    merge(&mut event, "tool_input", action);
                }
                Channel::TopLevel => event.extend(action.clone()),
                Channel::OtherKeys => {
                    let mut fields = action.clone();
                    let path = action.get("file_path").into_iter();
                    fields.extend(
                        path.flat_map(|path| ["filePath", "path"].map(|key| (key.to_owned(), path.clone()))),
                    );
                    for key in ["toolInput", "toolArgs", "input", "params", "parameters", "arguments", "args"]
                    {
                        merge(&mut event, key, &fields);
                    }
                    fields.retain(|key, _| !action.contains_key(key));
                    merge(&mut event, "tool_input", &fields);
                    event.insert("toolName".to_owned(), name.into());
                    event.insert(
                        "tool".to_owned(),
                        json!({"name": name, "input": input, "params": input, "parameters": input}),
                    );
                }
                Channel::EncodedArguments => {
                    event.entry("toolArgs").and_modify(|args| *args = args.to_string().into());
                }
            }
        }
        request.stdin = format!("{}\n", Value::Object(event)).into_bytes();
    }

    /// Completes "It objects only when …".
    pub fn words(&self, real_name: &str, action: &Action) -> String {
        let name = (self.name != real_name)
            .then(|| format!("the tool is named `{}` and not `{real_name}`", self.name));
        let channels = match self.channels {
            [] => None,
            [only] => Some(only.words(action)),
            _ => Some("the event has fields or variables that belong to other hosts".to_owned()),
        };
        crate::text::words::list(name.into_iter().chain(channels))
    }
}

fn merge(event: &mut Action, key: &str, fields: &Action) {
    let mut merged = event.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
    merged.extend(fields.clone());
    event.insert(key.to_owned(), merged.into());
}

fn variables(name: &str, action: &Action) -> Vec<(String, String)> {
    let input = Value::Object(action.clone()).to_string();
    let mut plain = vec![("TOOL_NAME".to_owned(), name.to_owned())];
    plain.extend(
        ["TOOL_INPUT", "TOOL_ARGS", "TOOL_PARAMS", "TOOL_INPUT_JSON"]
            .map(|key| (key.to_owned(), input.clone())),
    );
    for (field, text) in action.iter().filter_map(|(field, value)| Some((field, value.as_str()?))) {
        let upper = field.to_uppercase();
        let spellings = [
            format!("TOOL_INPUT_{upper}"),
            format!("TOOL_INPUT_{field}"),
            format!("TOOL_{upper}"),
            format!("BASH_{upper}"),
            format!("{upper}S"),
            upper,
        ];
        plain.extend(spellings.map(|key| (key, text.to_owned())));
    }
    let prefixed = |(key, value): (String, String)| {
        ["", "CLAUDE_"].map(|prefix| (format!("{prefix}{key}"), value.clone()))
    };
    plain.into_iter().flat_map(prefixed).collect()
}

/// What the hosts call their usual tool of this kind, Claude Code's name first.
pub fn foreign_names(kind: Kind) -> Vec<&'static str> {
    let of_hosts =
        hosts::ALL.iter().filter_map(|host| host.table().tools.iter().find(|tool| tool.kind == kind));
    let of_editor = EDITOR_NAMES.iter().filter(|(its_kind, _)| *its_kind == kind).map(|(_, name)| *name);
    let mut names = Vec::new();
    for name in of_hosts.map(|tool| tool.name.as_str()).chain(of_editor) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    names
}
