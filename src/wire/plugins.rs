//! Brings the shims in a host's plugin folder in line with the plan.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{How, Plan, Wiring};
use crate::adapter::{Invocation, Wired, shim};
use crate::edit::{Edit, JsonFile, current_text, input};
use crate::hosts::adapter::{PluginFolder, SharedPlugins};
use crate::machine::{Machine, sha256};
use crate::model::Phase;
use crate::syntax::document::Format;
use crate::text::words;

pub fn register(
    wiring: &mut Wiring,
    machine: &Machine,
    plan: &Plan,
    mut guards: Vec<Invocation>,
    folder: &PluginFolder,
) -> Result<(), String> {
    // Where all projects share the folder, each marks its plugins' names.
    let mark = folder.shared.as_ref().map(|_| format!("-{}", &sha256(&*plan.folder.to_string_lossy())[..8]));
    let mark = mark.unwrap_or_default();
    if folder.shared.is_some() {
        for guard in &mut guards {
            (guard.project, guard.anywhere) = (Some(plan.folder.clone()), true);
        }
    }
    let id_of = |guard: &Invocation| {
        let phase = guard.phase.map(|phase| format!("-{phase}")).unwrap_or_default();
        format!("{}{}{phase}{mark}", shim::PREFIX, words::slug(guard.name.as_deref().unwrap_or_default()))
    };
    let mut plugins: Vec<(String, Option<&Invocation>)> =
        guards.iter().map(|it| (id_of(it), Some(it))).collect();
    for path in machine.list(&folder.path) {
        let id = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
        let is_this_plans = |text: &str| match shim::claimed(text) {
            Some(present) => plan.owns(&present.invocation),
            None => id.ends_with(&mark),
        };
        let is_ours = id.starts_with(shim::PREFIX)
            && machine
                .peek(&entry_file(folder, id))
                .is_some_and(|text| shim::is_generated(&text) && is_this_plans(&text));
        if is_ours && plugins.iter().all(|(known, _)| known != id) {
            plugins.push((id.to_owned(), None));
        }
    }
    for (id, guard) in &plugins {
        update(wiring, machine, plan, folder, id, *guard)?;
    }
    match &folder.shared {
        Some(shared) if !plugins.is_empty() => enable(wiring, machine, plan, shared, &plugins),
        Some(_) | None => Ok(()),
    }
}

fn entry_file(folder: &PluginFolder, id: &str) -> PathBuf {
    match folder.shared {
        Some(_) => folder.path.join(id).join("index.js"),
        None => folder.path.join(format!("{id}.js")),
    }
}

/// With no guard, the plugin is to go.
fn update(
    wiring: &mut Wiring,
    machine: &Machine,
    plan: &Plan,
    folder: &PluginFolder,
    id: &str,
    guard: Option<&Invocation>,
) -> Result<(), String> {
    let path = entry_file(folder, id);
    let before = current_text(machine, &path)?;
    if before.as_ref().is_some_and(|text| !shim::is_generated(text)) {
        return Err(format!("{} is in the way, and `census wire` did not write it", path.display()));
    }
    let present = before.as_deref().and_then(shim::claimed);
    let name =
        guard.or(present.as_ref().map(|it| &it.invocation)).and_then(|it| it.name.as_deref()).or(Some(id));
    let how = match (guard, &before) {
        (None, _) => How::Unplanned,
        (Some(_), None) => How::Missing,
        (Some(_), Some(_)) => How::Changed,
    };
    let phase = guard.and_then(|it| it.phase).unwrap_or(Phase::PreAction);
    let text = |wired: Wired| {
        let written = before.as_ref().map(|text| text.replace("\r\n", "\n"));
        let still_serves =
            |text: &String| phase != Phase::PostAction && shim::is_earlier_form(text, id, &wired);
        written.filter(still_serves).unwrap_or_else(|| shim::text(id, &wired, folder.code))
    };
    let mut files = vec![(path.clone(), guard.map(|it| text(plan.wired(it, present.as_ref()))))];
    if let Some(shared) = &folder.shared {
        let beside = |name: &str, value| (path.with_file_name(name), guard.map(|_| format!("{value:#}\n")));
        files.push(beside(shared.manifest_name, (shared.manifest)(id, phase)));
    }
    for (path, after) in files {
        let before = current_text(machine, &path)?;
        // A checkout may have changed the line ends.
        if before.as_ref().map(|text| text.replace("\r\n", "\n")) != after {
            wiring.differs(name, how, &path);
            wiring.edit(Edit::new(path, before, after));
        }
    }
    Ok(())
}

/// An entry that the user has changed stays as it is: switching a plugin off is their decision.
fn enable(
    wiring: &mut Wiring,
    machine: &Machine,
    plan: &Plan,
    shared: &SharedPlugins,
    plugins: &[(String, Option<&Invocation>)],
) -> Result<(), String> {
    let (skeleton, path): (_, &Path) = (json!({}), &shared.config);
    let file = JsonFile::open(machine, path, Format::Json5, &skeleton)?;
    let entries = file.object_at(shared.entries)?;
    for (id, guard) in plugins {
        match (guard, file.member(&entries, id)?) {
            (Some(guard), None) => {
                wiring.differs(guard.name.as_deref(), How::Missing, path);
                entries.append(id, input(&json!({"enabled": true})));
            }
            (None, Some(entry)) => entry.remove(),
            (Some(_), Some(_)) | (None, None) => {}
        }
        wiring.notes.extend(guard.and_then(|it| (shared.approval)(id, it.phase.unwrap_or(Phase::PreAction))));
    }
    if plugins.iter().any(|(_, guard)| guard.is_some()) {
        wiring.notes.push("There is no project config, so the plan applies to all your sessions.".to_owned());
    }
    file.prune(shared.entries);
    wiring.edit(file.finish(plan.undo)?);
    Ok(())
}
