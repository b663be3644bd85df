//! Turns a mutant and its target into changed files, or says why it does not apply.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::definition::{Edit, Mutant, Recipe};
use super::tree::{Step, Tree};
use super::{Supplier, Target, verdict};
use crate::hosts::Launch;
use crate::machine::{Machine, Overlay, Read};
use crate::model::{Basis, Handler, Origin, Source, Start, SurveyedHook};

pub const SERVER: &str = "mutant";
pub const OTHER_KIND: &str = "no met control rests on a hook";
const UNEDITABLE: &str = "it is not written in a JSON or TOML file";

type Applied<T> = Result<T, &'static str>;

pub(super) fn overlay(mutant: &Mutant, launch: Launch, target: &Target) -> Applied<Overlay> {
    let mut copy = Copy { machine: launch.machine, overlay: Overlay::default() };
    let entry = match target.supplier {
        Supplier::Hook(hook) => Some(&hook.hook.origin),
        Supplier::Rule(rule) => rule.at.as_ref(),
    };
    let entry = entry.filter(|origin| origin.path().has_root()).ok_or("it is not written in a file");
    match (mutant.edit, target.supplier) {
        (Edit::RemoveEntry, Supplier::Hook(_)) if entry?.span.is_none() => copy.remove(entry?.path())?,
        (Edit::RemoveEntry, _) => {
            copy.edit_at(entry?, |tree, way| tree.remove(&whole_entry(way, target)).map(drop))?
        }
        (Edit::CorruptFile, _) => {
            Tree::parse(&entry?.source).ok_or(UNEDITABLE)?;
            copy.write(entry?.path(), "{ [ corrupt", None)?;
        }
        (Edit::AddServer, _) => copy.set_key(launch, recipe(mutant, launch, target)?)?,
        (_, Supplier::Rule(_)) => return Err(OTHER_KIND),
        (Edit::SetKey, _) => copy.set_key(launch, recipe(mutant, launch, target)?)?,
        (Edit::RemoveScript, Supplier::Hook(hook)) => {
            scripts(launch.machine, hook)?.iter().try_for_each(|path| copy.remove(path))?
        }
        (Edit::ClearExecBit, Supplier::Hook(hook)) => {
            let script = started_directly(launch.machine, hook)?;
            copy.write(script, copy.bytes(script)?, Some(0o644))?;
        }
        (Edit::AppendToScript, Supplier::Hook(hook)) => {
            let is_probed = |control: &super::Met| {
                verdict(target.host, *control)
                    .is_some_and(|(_, verdict)| verdict.basis == Some(Basis::Probed))
            };
            target.controls.iter().any(is_probed).then_some(()).ok_or("no met control rests on a probe")?;
            let script = scripts(launch.machine, hook)?[0];
            copy.write(script, [copy.bytes(script)?, b"\n\n".to_vec()].concat(), None)?;
        }
        (Edit::SetMatcher, Supplier::Hook(hook)) => {
            let matcher = hook.hook.matcher.origin.as_ref().ok_or("the hook has no matcher")?;
            copy.edit_at(matcher, |tree, way| tree.at(way).map(|text| *text = mutant.value.clone()))?;
        }
        (Edit::MoveToEvent, Supplier::Hook(hook)) => {
            let later =
                mutant.value[&hook.hook.event].as_str().ok_or("a plugin chooses its events in code")?;
            copy.edit_at(entry?, |tree, way| move_to_event(tree, way, &hook.hook.event, later))?;
        }
        (Edit::MergeIntoEntry, _) => {
            let fields = recipe(mutant, launch, target)?.value.as_object().cloned().unwrap_or_default();
            copy.edit_at(entry?, |tree, way| {
                tree.at(&whole_entry(way, target))?.as_object_mut().map(|entry| entry.extend(fields))
            })?;
        }
    }
    Ok(copy.overlay)
}

/// A hook's entry is an item of a list, even where its origin is one of its fields.
fn whole_entry(way: &[Step], target: &Target) -> Vec<Step> {
    let item = way.iter().rposition(|step| matches!(step, Step::Index(_)));
    match (target.supplier, item) {
        (Supplier::Hook(_), Some(item)) => way[..=item].to_vec(),
        _ => way.to_vec(),
    }
}

fn move_to_event(tree: &mut Tree, way: &[Step], event: &str, later: &str) -> Option<()> {
    let depth = way.iter().position(|step| *step == Step::Key(event.to_owned()))?;
    let group = tree.remove(way.get(..depth + 2)?)?;
    let list = tree.at(&way[..depth])?.as_object_mut()?.entry(later).or_insert(Value::Array(Vec::new()));
    list.as_array_mut().map(|list| list.push(group))
}

fn recipe<'a>(mutant: &'a Mutant, launch: Launch, target: &Target) -> Applied<&'a Recipe> {
    let recipes = mutant.hosts.get(target.host.host.id()).ok_or("the host has no such setting")?;
    let fits = |recipe: &&Recipe| match target.supplier {
        Supplier::Hook(hook) => recipe.scopes.is_empty() || recipe.scopes.contains(&hook.hook.scope),
        Supplier::Rule(_) => true,
    };
    let recipe = recipes.iter().find(fits).ok_or("the setting has no hold on a hook of this scope")?;
    let is_set = |name: &String| {
        launch.args.iter().any(|arg| arg.split('=').next() == Some(name))
            || launch.machine.env(name).is_some()
    };
    let sets_key = |path: &PathBuf| {
        let tree = launch.machine.peek(path).and_then(|text| Tree::parse(&Source::new(path, text)));
        tree.is_some_and(|tree| {
            recipe.unless_key.iter().try_fold(&tree.value, |map, key| map.get(key)).is_some()
        })
    };
    let is_pinned =
        !recipe.unless_key.is_empty() && target.host.survey.setup.config_files.iter().any(sets_key);
    if is_pinned || recipe.unless.iter().any(is_set) {
        Err("a stronger setting, flag or variable may override it")
    } else {
        Ok(recipe)
    }
}

fn scripts<'a>(machine: &Machine, hook: &'a SurveyedHook) -> Applied<Vec<&'a Path>> {
    let paths = hook.inspection.programs.iter().filter_map(|program| program.path.as_deref());
    Some(paths.filter(|path| machine.is_file(path)).collect::<Vec<_>>())
        .filter(|paths| !paths.is_empty())
        .ok_or("the hook has no script on disk")
}

/// Decided from the command's first word alone, so that it does not lean on the analysis under test.
fn started_directly<'a>(machine: &Machine, hook: &'a SurveyedHook) -> Applied<&'a Path> {
    const NEEDS_NONE: &str = "the script needs no exec bit";
    let Handler::Command(command) = &hook.hook.handler else { return Err(NEEDS_NONE) };
    let first_word = match &command.start {
        Start::Shell { line, .. } => shlex::Shlex::new(line).next(),
        Start::Exec(words) => words.first().cloned(),
    };
    let is_started = |path: &&Path| {
        first_word.as_ref().is_some_and(|word| Path::new(word).file_name() == path.file_name())
    };
    scripts(machine, hook)?
        .into_iter()
        .find(is_started)
        .filter(|_| cfg!(unix) && !command.host_sets_exec_bit)
        .ok_or(NEEDS_NONE)
}

struct Copy<'a> {
    machine: &'a Machine,
    overlay: Overlay,
}

impl Copy<'_> {
    /// An overlay goes by real paths, and the file or its folders may not exist yet.
    fn real(&self, path: &Path) -> Applied<PathBuf> {
        self.machine.partly_real(path).ok_or("the setting lies outside the repository")
    }

    fn bytes(&self, path: &Path) -> Applied<Vec<u8>> {
        self.machine.bytes(path).map_err(|_| "the guard's file is too large to copy")
    }

    fn write(&mut self, path: &Path, bytes: impl Into<Vec<u8>>, mode: Option<u32>) -> Applied<()> {
        let mode = mode.or(self.machine.stat(path).map(|stat| stat.mode)).unwrap_or(0o644);
        self.real(path).map(|real| self.overlay.write(real, bytes, mode))
    }

    fn remove(&mut self, path: &Path) -> Applied<()> {
        self.real(path).map(|real| self.overlay.remove(real))
    }

    fn edit_at(
        &mut self,
        origin: &Origin,
        edit: impl FnOnce(&mut Tree, &[Step]) -> Option<()>,
    ) -> Applied<()> {
        let mut tree = Tree::parse(&origin.source).filter(|_| origin.path().has_root()).ok_or(UNEDITABLE)?;
        let text = tree.find(origin).and_then(|way| edit(&mut tree, &way)).and_then(|()| tree.text());
        self.write(origin.path(), text.ok_or("its entry cannot be edited by itself")?, None)
    }

    fn set_key(&mut self, launch: Launch, recipe: &Recipe) -> Applied<()> {
        let repository = self.machine.repository(launch.project).to_string_lossy().into_owned();
        let place = |file: &String| match file.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            Some((variable, rest)) => Some((self.machine.env_path(variable)?.join(rest), true)),
            None => {
                Some((self.machine.expand(&file.replace("{repository}", &repository), launch.project), false))
            }
        };
        let places: Vec<(PathBuf, bool)> = recipe.files.iter().filter_map(place).collect();
        let chosen =
            places.iter().find(|(path, is_moved)| *is_moved || self.machine.exists(path)).or(places.last());
        let (path, _) = chosen.ok_or("the host has no such setting")?;
        let tree = match self.machine.read(path) {
            Read::Text(source) => Tree::parse(&source),
            Read::Absent => Tree::empty(path),
            Read::Unreadable(_) => None,
        };
        let text =
            tree.and_then(|mut tree| tree.set(&recipe.key, recipe.value.clone()).and_then(|()| tree.text()));
        self.write(path, text.ok_or("the file that holds the setting cannot be edited")?, None)
    }
}
