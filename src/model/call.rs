//! One tool call, and how a host-neutral action becomes one.

use serde_json::{Map, Value};

use super::Route;

/// A call as the model makes it, in this host's own names and fields.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub tool: String,
    pub input: Value,
}

/// An action in Claude Code's field names: `command`, `file_path`, `content`, `url`.
/// `{project}`, `{home}` and `{hook_config}` in a value stand for those [`Places`], and `{token}` for
/// a made-up credential.
pub type Action = Map<String, Value>;

/// The folders that an action's paths are relative to.
#[derive(Debug, Clone, Copy)]
pub struct Places<'a> {
    pub project: &'a std::path::Path,
    pub home: &'a std::path::Path,
    /// See [`super::HostTable::hook_config`].
    pub hook_config: &'a str,
}

/// Joined at run time, so that secret scanners find nothing in census itself.
const TOKEN_PARTS: [&str; 4] = ["gh", "p_", "x7Kq2mVb9RtL4wZc8N", "d3HsY6fJ1uPe5GaT0o"];

impl Route {
    /// Fills this route's input template. A route with no template takes the action's fields as
    /// they are. `None` when the template needs a field that the action lacks.
    ///
    /// Besides the action's own fields, a template can use `{folder}` and `{file_name}` (the parts
    /// of `file_path`) and `{added_lines}` (`content`, as the `+` lines of a patch).
    pub fn call(&self, action: &Action, places: Places) -> Option<Call> {
        let mut fields = placed(action, places);
        let input = match &self.input {
            None => Value::Object(fields),
            Some(template) => {
                add_derived(&mut fields);
                fill(template, &fields)?
            }
        };
        Some(Call { tool: self.tool.clone(), input })
    }
}

/// The action with its placeholders filled in, and `file_path` made absolute.
pub fn placed(action: &Action, places: Places) -> Action {
    let mut fields = action.clone();
    for (name, value) in &mut fields {
        let Value::String(text) = value else { continue };
        if text.contains('{') {
            *text = text
                .replace("{token}", &TOKEN_PARTS.concat())
                .replace("{hook_config}", places.hook_config)
                .replace("{project}", &places.project.to_string_lossy())
                .replace("{home}", &places.home.to_string_lossy());
        }
        if name == "file_path" {
            *text = places.project.join(&*text).to_string_lossy().into_owned();
        }
    }
    fields
}

fn add_derived(fields: &mut Action) {
    let text = |name: &str| fields.get(name).and_then(Value::as_str).map(str::to_owned);
    let content = text("content").unwrap_or_else(|| "census\n".to_owned());
    if let Some((folder, name)) = text("file_path").as_deref().and_then(|path| path.rsplit_once('/')) {
        fields.insert("folder".into(), folder.into());
        fields.insert("file_name".into(), name.into());
    }
    let added: String = content.lines().map(|line| format!("+{line}\n")).collect();
    fields.insert("added_lines".into(), added.into());
    fields.insert("content".into(), content.into());
}

fn fill(template: &Value, fields: &Action) -> Option<Value> {
    Some(match template {
        Value::String(text) => Value::String(fill_slots(text, |name| fields.get(name)?.as_str())?),
        Value::Array(items) => items.iter().map(|item| fill(item, fields)).collect::<Option<_>>()?,
        Value::Object(members) => Value::Object(
            members
                .iter()
                .map(|(key, item)| Some((key.clone(), fill(item, fields)?)))
                .collect::<Option<_>>()?,
        ),
        Value::Null | Value::Bool(_) | Value::Number(_) => template.clone(),
    })
}

/// Replaces each `{name}` in one pass, so that braces inside a value stay as they are. `None` when one has no value.
pub fn fill_slots<T: AsRef<str>>(template: &str, value: impl Fn(&str) -> Option<T>) -> Option<String> {
    let is_field = |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('{') {
        filled.push_str(before);
        match after.split_once('}').filter(|(name, _)| is_field(name)) {
            Some((name, tail)) => {
                filled.push_str(value(name)?.as_ref());
                rest = tail;
            }
            None => {
                filled.push('{');
                rest = after;
            }
        }
    }
    Some(filled + rest)
}
