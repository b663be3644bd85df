//! `census wire --managed`: a folder that mirrors a machine's root, for an administrator to deliver.

use std::path::{Component, Path, PathBuf};

use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::{Plan, Program, Wiring};
use crate::edit::{self, Edit, JsonFile, current_text, input};
use crate::hosts::adapter::{CommandFile, Fields, Registry};
use crate::hosts::hook_folder::HookFolder;
use crate::hosts::{Host, Launch};
use crate::machine::{Machine, Step};
use crate::policy::{self, Policy};
use crate::syntax::document::{Format, JsonDialect};

/// A guard's helpers are looked for this deep in its folder.
const LEVELS: usize = 6;

/// Every path is the one that the file will have once it is delivered.
pub struct Bundle {
    pub wirings: Vec<Wiring>,
    /// The guards' files and the policy, each with its permissions.
    pub copies: Vec<(PathBuf, Vec<u8>, u32)>,
}

impl Bundle {
    /// `staged` is the folder as it is now, whose other settings are kept. With `only`, the hosts run no other hooks.
    pub fn of(
        launch: Launch,
        staged: &Machine,
        hosts: &[&'static dyn Host],
        policy: &Policy,
        program: String,
        only: bool,
    ) -> Result<Self, String> {
        let plan = Plan::new(launch, policy, Program::Given(program)).managed();
        if plan.is_empty() {
            return Err("there is no plan. Add a [[guard]] with `name` and `run` to the policy".to_owned());
        }
        if let Some(problem) = plan.missing().into_iter().next() {
            return Err(problem);
        }
        let wirings = hosts.iter().map(|host| wiring(launch, staged, *host, &plan, only));
        Ok(Self { wirings: wirings.collect::<Result<_, _>>()?, copies: guard_files(launch.machine, &plan)? })
    }

    /// Adds the policy itself, as the organisation's policy of each machine.
    pub fn with_policy(mut self, machine: &Machine, policy: &Policy) -> Self {
        let text = policy.source().map(|source| source.text.clone().into_bytes());
        self.copies.extend(text.map(|text| (policy::system_file(machine), text, 0o644)));
        self
    }
}

/// Each file that `run` names. One in a subfolder brings that folder along, for what it imports.
fn guard_files(machine: &Machine, plan: &Plan) -> Result<Vec<(PathBuf, Vec<u8>, u32)>, String> {
    let mut files = std::collections::BTreeMap::new();
    for (file, relative) in plan.own_files() {
        if relative.components().any(|part| part == Component::ParentDir) {
            return Err(format!("{} lies outside the policy's folder. Move it in", file.display()));
        }
        let delivered = policy::system_file(machine).with_file_name(&relative);
        let folders = file.parent().zip(delivered.parent()).filter(|_| relative.components().count() > 1);
        if let Some((from, to)) = folders {
            let is_hidden =
                |path: &Path| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
            let step = |path: &Path| match machine.is_dir(path) {
                _ if is_hidden(path) => Step::Skip,
                true => Step::Enter,
                false => Step::Take,
            };
            for helper in machine.find(from, LEVELS, step).paths {
                files.insert(to.join(helper.strip_prefix(from).unwrap_or(&helper)), helper);
            }
        }
        files.insert(delivered, file);
    }
    let copy = |(to, from): (PathBuf, PathBuf)| {
        let bytes =
            machine.bytes(&from).map_err(|error| format!("{} cannot be read: {error}", from.display()))?;
        let is_program = machine.stat(&from).is_some_and(|stat| stat.is_executable());
        Ok((to, bytes, if is_program { 0o755 } else { 0o644 }))
    };
    files.into_iter().map(copy).collect()
}

fn wiring(
    launch: Launch,
    staged: &Machine,
    host: &'static dyn Host,
    plan: &Plan,
    only: bool,
) -> Result<Wiring, String> {
    let Some(managed) = &host.profile().managed else {
        let not_carried = vec!["It has no managed settings. Use `census wire` in each project.".to_owned()];
        return Ok(Wiring {
            host,
            edits: Vec::new(),
            differences: Vec::new(),
            not_carried,
            notes: Vec::new(),
        });
    };
    let folder = host.profile().place(launch.machine, &managed.place);
    let path = folder.join(&managed.registry);
    let (registry, dialect) = match host.bridge().registry(launch) {
        Registry::Commands(file) => {
            let dialect = file.form.dialect;
            (Registry::Commands(CommandFile { path: path.clone(), ..file }), dialect)
        }
        Registry::Files(usual) => {
            (Registry::Files(HookFolder { path: path.clone(), ..usual }), JsonDialect::default())
        }
    };
    let mut wiring = Wiring::into_registry(staged, host, plan, registry)?;
    for (name, keys) in managed.hold.iter().chain(managed.only.iter().filter(|_| only)) {
        let (so_far, file) = (edit::preview(staged, &wiring.edits), folder.join(name));
        let edit = match name.ends_with(".toml") {
            true => with_toml_keys(&so_far, &file, keys)?,
            false => with_json_keys(&so_far, &file, dialect, |_| keys.clone())?,
        };
        edit.follow(&mut wiring.edits);
    }
    if let Some([name, key]) = &managed.listed_in {
        let so_far = edit::preview(staged, &wiring.edits);
        let list = |present: &Value| {
            let is_others = |item: &&Value| !item.as_str().is_some_and(|it| Path::new(it).starts_with(&path));
            let others = present[key].as_array().into_iter().flatten().filter(is_others).cloned();
            let ours = so_far.list(&path).into_iter().map(|plugin| json!(plugin.to_string_lossy()));
            Fields::from_iter([(key.clone(), others.chain(ours).collect())])
        };
        with_json_keys(&so_far, &folder.join(name), dialect, list)?.follow(&mut wiring.edits);
    }
    wiring.edits.retain(|edit| edit.before != edit.after);
    wiring.notes.extend(managed.caveat.clone());
    if only && managed.only.is_empty() {
        wiring.not_carried.push("No setting is known to turn its other hooks off.".to_owned());
    }
    Ok(wiring)
}

/// `keys` is given what the file holds now.
fn with_json_keys(
    machine: &Machine,
    path: &Path,
    dialect: JsonDialect,
    keys: impl Fn(&Value) -> Fields,
) -> Result<Edit, String> {
    fn set(file: &JsonFile, object: &CstObject, at: &[&str], keys: &Fields) -> Result<(), String> {
        for (key, value) in keys {
            match (value, file.member(object, key)?) {
                (Value::Object(inner), _) => {
                    let at = [at, &[key.as_str()]].concat();
                    set(file, &file.object_at(&at)?, &at, inner)?;
                }
                (_, Some(member)) => member.set_value(input(value)),
                (_, None) => drop(object.append(key, input(value))),
            }
        }
        Ok(())
    }
    let skeleton = json!({});
    let file = JsonFile::open(machine, path, Format::Json(dialect), &skeleton)?;
    set(&file, &file.root, &[], &keys(&file.value))?;
    file.finish(None)
}

fn with_toml_keys(machine: &Machine, path: &Path, keys: &Fields) -> Result<Edit, String> {
    fn set(table: &mut dyn toml_edit::TableLike, keys: &Fields) -> Option<()> {
        for (key, value) in keys {
            match value {
                Value::Object(inner) => {
                    set(table.entry(key).or_insert(toml_edit::table()).as_table_like_mut()?, inner)?
                }
                _ => *table.entry(key).or_insert(toml_edit::Item::None) = toml_edit::value(value.as_bool()?),
            }
        }
        Some(())
    }
    let refuse = |problem: &str| format!("{} cannot be edited: {problem}", path.display());
    let before = current_text(machine, path)?;
    let parsed = before.as_deref().unwrap_or_default().parse::<toml_edit::DocumentMut>();
    let mut document = parsed.map_err(|error| refuse(error.message()))?;
    set(document.as_table_mut(), keys).ok_or_else(|| refuse("a key that must be a table is not one"))?;
    Ok(Edit::new(path, before, Some(document.to_string())))
}
