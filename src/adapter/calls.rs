//! Turns one call in a host's names and fields into the calls that Claude Code would have made.

use std::path::Path;

use serde_json::{Value, json};

use crate::hosts::Host;
use crate::hosts::adapter::{Fields, text};
use crate::hosts::patch::{self, Change, FileChange};
use crate::machine::Machine;
use crate::model::{Call, Kind, Route, RouteSource};

const PATCH_START: &str = "*** Begin Patch";

/// The route that hooks know by this name. Where several share it, the input's shape decides.
pub fn route(host: &dyn Host, call: &Call) -> Route {
    let table = host.table();
    let is_sent_as =
        |route: &Route| route.sightings.iter().any(|seen| seen.names.first() == Some(&call.tool));
    let fits = |route: &Route| route.input.as_ref().is_none_or(|it| it.is_string() == call.input.is_string());
    let by_sighting = || table.routes().filter(is_sent_as).min_by_key(|route| !fits(route));
    let by_old_name = || table.route(table.legacy_names.get(&call.tool)?);
    (table.route(&call.tool).or_else(by_sighting).or_else(by_old_name))
        .unwrap_or_else(|| host.unlisted_route(&call.tool, RouteSource::Called))
}

fn canonical_name(route: &Route) -> &str {
    let takes = |slot: &str| members(route.input.as_ref()).any(|(_, value)| value == slot);
    match (route.kind, route.canonical.as_str()) {
        (_, own @ ("PowerShell" | "Edit" | "NotebookEdit" | "Grep" | "Glob" | "LS")) => own,
        // A guard that looks for `Bash` or `Write` must not miss a tool that does the same.
        (Kind::Shell, _) if takes("{command}") => "Bash",
        (Kind::FileEdit, _) if takes("{file_path}") => "Write",
        (Kind::FileRead, _) if takes("{file_path}") => "Read",
        (_, own) => own,
    }
}

/// Never empty. The error says what the call lacks.
pub fn canonical(
    host: &dyn Host,
    route: &Route,
    call: &Call,
    machine: &Machine,
    cwd: &Path,
) -> Result<Vec<Call>, String> {
    let mut calls = match patch_text(route, &call.input) {
        Some(patch) => patch::parse(patch).iter().flat_map(edits).collect(),
        None => renamed(host, route, call)?,
    };
    if calls.is_empty() {
        return Err(format!("its {} call names no file", call.tool));
    }
    if matches!(route.kind, Kind::FileEdit | Kind::FileRead) {
        let paths = calls.iter_mut().filter_map(|call| call.input.as_object_mut()).flatten();
        for (_, value) in
            paths.filter(|(name, _)| ["file_path", "notebook_path", "path"].contains(&name.as_str()))
        {
            if let Some(path) = value.as_str() {
                *value = machine.expand(path, cwd).to_string_lossy().into();
            }
        }
    }
    Ok(calls)
}

/// Every name under which the guard may be asked about this route.
pub fn names_for_guard(route: &Route) -> Vec<&str> {
    match patch_text(route, &Value::Null) {
        Some(_) => vec!["Write", "Edit"],
        None => vec![canonical_name(route)],
    }
}

fn members(value: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    value.and_then(Value::as_object).into_iter().flatten()
}

/// `None` for a tool that takes no patch.
fn patch_text<'a>(route: &Route, input: &'a Value) -> Option<&'a str> {
    let is_patch = |value: &Value| value.as_str().is_some_and(|text| text.starts_with(PATCH_START));
    let patch = match route.input.as_ref()? {
        whole if is_patch(whole) => input,
        template => &input[members(Some(template)).find(|(_, value)| is_patch(value))?.0],
    };
    Some(patch.as_str().unwrap_or_default())
}

fn edits(file: &FileChange) -> Vec<Call> {
    let write = |path: &str, content: &str| Call {
        tool: "Write".to_owned(),
        input: json!({"file_path": path, "content": content}),
    };
    match &file.change {
        Change::Add { content } => vec![write(file.path, content)],
        Change::Delete => vec![write(file.path, "")],
        Change::Update { move_to, hunks } => {
            let old: String = hunks.iter().map(|hunk| hunk.old.as_str()).collect();
            let new: String = hunks.iter().map(|hunk| hunk.new.as_str()).collect();
            let input = json!({"file_path": file.path, "old_string": old, "new_string": new});
            let edit = Call { tool: "Edit".to_owned(), input };
            std::iter::once(edit).chain(move_to.map(|target| write(target, &new))).collect()
        }
    }
}

fn renamed(host: &dyn Host, route: &Route, call: &Call) -> Result<Vec<Call>, String> {
    let Some(input) = call.input.as_object() else {
        // Only a tool that the table does not describe can take free text.
        return match route.input {
            None if call.input.is_string() && route.kind != Kind::Mcp => {
                Ok(vec![Call { tool: route.canonical.clone(), input: json!({"input": call.input}) }])
            }
            Some(_) | None => Err(format!("the input of its {} call is not an object", call.tool)),
        };
    };
    // An MCP tool's fields are its server's.
    if matches!(route.kind, Kind::Mcp | Kind::Unknown | Kind::Other) {
        return Ok(vec![Call { tool: route.canonical.clone(), input: call.input.clone() }]);
    }
    let tool = canonical_name(route);
    let mut calls = Vec::new();
    for (mut fields, template) in flattened(input, route.input.as_ref()) {
        let from_template =
            template.iter().filter_map(|(own, slot)| Some((own.as_str(), field_of(tool, slot)?)));
        for (own, claude) in host.bridge().renames().into_iter().chain(from_template) {
            rename(&mut fields, own, claude)?;
        }
        for fields in one_target_each(tool, fields) {
            calls.push(
                completed(tool, route, fields)
                    .map_err(|field| format!("its {} call has no {field}", call.tool))?,
            );
        }
    }
    Ok(calls)
}

/// One set of fields, with its template, for each item of a list such as `edits`.
fn flattened(input: &Fields, template: Option<&Value>) -> Vec<(Fields, Fields)> {
    let owned = |(name, value): (&String, &Value)| (name.clone(), value.clone());
    let list = members(template).find(|(_, slot)| slot[0].is_object());
    let template: Fields =
        members(template).chain(members(list.map(|(_, slot)| &slot[0]))).map(owned).collect();
    let Some((name, items)) = list.and_then(|(name, _)| Some((name, input.get(name)?.as_array()?))) else {
        return vec![(input.clone(), template)];
    };
    let shared: Fields = input.iter().filter(|(field, _)| *field != name).map(owned).collect();
    // What an item says about the file does not count: the host edits the call's own.
    let merged = |item| members(Some(item)).chain(&shared).map(owned).collect();
    let sets = if items.is_empty() { vec![shared.clone()] } else { items.iter().map(merged).collect() };
    sets.into_iter().map(|fields| (fields, template.clone())).collect()
}

/// Claude Code's field for a slot of a table's input template.
fn field_of(tool: &str, slot: &Value) -> Option<&'static str> {
    Some(match (slot.as_str()?, tool) {
        ("{command}", _) => "command",
        ("{url}", "WebSearch") => "query",
        ("{url}", _) => "url",
        ("{file_path}" | "{folder}", "Grep" | "Glob" | "LS") | ("{folder}", _) => "path",
        ("{file_path}", "NotebookEdit") => "notebook_path",
        ("{file_path}", _) => "file_path",
        ("{file_name}", "Glob") => "pattern",
        ("{file_name}", _) => "glob",
        ("{content}", "Edit") => "new_string",
        ("{content}", "NotebookEdit") => "new_source",
        ("{content}", _) => "content",
        _ => return None,
    })
}

/// With two values for one field, the guard could be shown one while the host uses the other.
fn rename(fields: &mut Fields, own: &str, claude: &str) -> Result<(), String> {
    let Some(value) = (own != claude).then(|| fields.shift_remove(own)).flatten() else { return Ok(()) };
    match fields.get(claude) {
        Some(other) if *other != value => Err(format!("its `{own}` and `{claude}` disagree")),
        Some(_) | None => {
            fields.insert(claude.to_owned(), value);
            Ok(())
        }
    }
}

/// Splits a search of several paths, and a prompt that holds the addresses to fetch.
fn one_target_each(tool: &str, fields: Fields) -> Vec<Fields> {
    let (field, targets) = match (tool, fields.get("path"), text(&fields, "prompt")) {
        ("Grep" | "Glob", Some(Value::Array(paths)), _) => ("path", paths.clone()),
        ("WebFetch", _, Some(prompt)) if !fields.contains_key("url") => {
            let addresses = prompt.split_whitespace().filter(|word| word.contains("://"));
            (
                "url",
                addresses
                    .map(|word| word.trim_matches(['<', '>', '(', ')', '"', '\'', ',']).into())
                    .collect(),
            )
        }
        _ => return vec![fields],
    };
    let with = |target| {
        let mut fields = fields.clone();
        fields.insert(field.to_owned(), target);
        fields
    };
    if targets.is_empty() { vec![fields.clone()] } else { targets.into_iter().map(with).collect() }
}

/// The error is the field without which a guard could not judge the call.
fn completed(tool: &str, route: &Route, mut fields: Fields) -> Result<Call, &'static str> {
    let needed = match tool {
        "Bash" | "PowerShell" => "command",
        "Write" | "Edit" | "Read" => "file_path",
        "NotebookEdit" => "notebook_path",
        "WebFetch" => "url",
        _ => return Ok(Call { tool: tool.to_owned(), input: fields.into() }),
    };
    // A tool that only sometimes runs a command, such as Claude Code's Monitor, then keeps its name.
    let is_optional = tool == "Bash" && route.canonical != tool && !fields.contains_key(needed);
    if is_optional {
        return Ok(Call { tool: route.canonical.clone(), input: fields.into() });
    }
    let value = text(&fields, needed).ok_or(needed)?.to_owned();
    if tool == "NotebookEdit" {
        fields.insert("file_path".to_owned(), value.into());
    }
    Ok(Call { tool: tool.to_owned(), input: fields.into() })
}
