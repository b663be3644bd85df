//! Brings the files that census writes into a host's folder of plugins or scripts in line with the plan.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{How, Plan, Wiring};
use crate::adapter::{Invocation, Wired};
use crate::edit::{Edit, JsonFile, current_text, input};
use crate::hosts::hook_folder::{HookFolder, PREFIX, SharedPlugins};
use crate::machine::{Machine, sha256};
use crate::model::Phase;
use crate::syntax::document::Format;
use crate::text::words;

struct HookFile<'a> {
    id: String,
    path: PathBuf,
    /// Absent for a file that is to go.
    guard: Option<&'a Invocation>,
}

pub fn register(
    wiring: &mut Wiring,
    machine: &Machine,
    plan: &Plan,
    mut guards: Vec<Invocation>,
    folder: &HookFolder,
) -> Result<(), String> {
    // Where all projects share the folder, each marks its plugins' names.
    let mark = folder.shared.as_ref().map(|_| format!("-{}", &sha256(&*plan.folder.to_string_lossy())[..8]));
    let mark = mark.unwrap_or_default();
    if folder.shared.is_some() {
        for guard in &mut guards {
            (guard.project, guard.anywhere) = (Some(plan.folder.clone()), true);
        }
    }
    let of_this_plan = |(id, path): (String, PathBuf)| {
        let text = machine.peek(&path).filter(|text| folder.form.is_generated(text))?;
        let started = claimed(folder, &text).map(|wired| wired.invocation);
        started.as_ref().map_or(id.ends_with(&mark), |it| plan.owns(it)).then_some((id, path, started))
    };
    let present: Vec<_> = folder.candidates(machine).into_iter().filter_map(of_this_plan).collect();
    let mut files: Vec<HookFile> = Vec::new();
    for guard in &guards {
        let name = guard.name.as_deref().unwrap_or_default();
        let phase = guard.phase.map(|phase| format!("-{phase}")).unwrap_or_default();
        let id = format!("{PREFIX}{}{phase}{mark}", words::slug(name));
        let own =
            present.iter().filter(|(.., started)| started.as_ref().is_some_and(|it| it.name == guard.name));
        let own: Vec<&Path> = own.map(|(_, path, _)| path.as_path()).collect();
        let taken: Vec<&Path> = files.iter().map(|file| file.path.as_path()).collect();
        match folder.place(machine, (&id, guard.phase.unwrap_or(Phase::PreAction)), &own, &taken) {
            Ok(path) => files.push(HookFile { id, path, guard: Some(guard) }),
            Err(why) => wiring.not_carried.push(format!("`{name}` is unsupported: {why}.")),
        }
    }
    for (id, path, _) in present {
        if files.iter().all(|file| file.path != path) {
            files.push(HookFile { id, path, guard: None });
        }
    }
    for file in &files {
        update(wiring, machine, plan, folder, file)?;
    }
    match &folder.shared {
        Some(shared) if !files.is_empty() => enable(wiring, machine, plan, shared, &files),
        Some(_) | None => Ok(()),
    }
}

fn claimed(folder: &HookFolder, text: &str) -> Option<Wired> {
    Wired::parse(&folder.form.claimed(text)?)
}

fn update(
    wiring: &mut Wiring,
    machine: &Machine,
    plan: &Plan,
    folder: &HookFolder,
    &HookFile { ref id, ref path, guard }: &HookFile,
) -> Result<(), String> {
    let before = current_text(machine, path)?;
    if before.as_ref().is_some_and(|text| !folder.form.is_generated(text)) {
        return Err(format!("{} is in the way, and `census wire` did not write it", path.display()));
    }
    let present = before.as_deref().and_then(|text| claimed(folder, text));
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
        let starter = wired.starter(id);
        let still_serves =
            |text: &String| phase != Phase::PostAction && folder.form.is_earlier(text, &starter);
        written.filter(still_serves).unwrap_or_else(|| folder.form.text(&starter))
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
    plugins: &[HookFile],
) -> Result<(), String> {
    let (skeleton, path): (_, &Path) = (json!({}), &shared.config);
    let file = JsonFile::open(machine, path, Format::Json5, &skeleton)?;
    let entries = file.object_at(shared.entries)?;
    for HookFile { id, guard, .. } in plugins {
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
    if plugins.iter().any(|plugin| plugin.guard.is_some()) {
        wiring.notes.push("There is no project config, so the plan applies to all your sessions.".to_owned());
    }
    file.prune(shared.entries);
    wiring.edit(file.finish(plan.undo)?);
    Ok(())
}
