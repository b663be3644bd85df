//! Protection that does nothing: lists that no host reads, and guards that none starts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::command::{self, Language};
use super::{intent, sources};
use crate::hosts::{Host, Launch};
use crate::model::{Cause, Code, HostSurvey, Origin, Phase, Scope, SurveyedHook};
use crate::syntax::document::{self, Format, JsonDialect};

const MOST_SCRIPTS: usize = 100;

#[derive(Deserialize)]
struct Table {
    version_managers: Vec<String>,
    host: BTreeMap<String, Habits>,
}

/// What a host's users often do.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Habits {
    hooks: String,
    #[serde(default)]
    ignore_files: Vec<String>,
    #[serde(default)]
    ignore_keys: Vec<String>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| crate::tables::built_in_table!("idle"));

pub fn ignore_lists(Launch { machine, project, .. }: Launch, survey: &HostSurvey) -> Vec<Cause> {
    let (Some(habits), host) = (TABLE.host.get(&survey.table.id), &survey.table.name) else {
        return Vec::new();
    };
    let unread = |name: &str, at| {
        let text = format!("{host} does not read `{name}`, so the agent can open every file that it lists.");
        Cause::new(Code::IGNORE_LIST_UNREAD, text).at(at)
    };
    let files = habits.ignore_files.iter().filter(|name| machine.is_file(&project.join(name)));
    let mut causes: Vec<Cause> = files.map(|name| unread(name, Origin::file(project.join(name)))).collect();
    let configs = survey.setup.config_files.iter().filter(|_| !habits.ignore_keys.is_empty());
    for config in configs.filter_map(|path| document::peek(machine, path, Format::Json(JsonDialect::LENIENT)))
    {
        let lists = habits.ignore_keys.iter().filter_map(|key| config.member(key));
        let lists = lists.filter(|list| !list.value.items().is_empty());
        causes.extend(lists.map(|list| unread(&list.key, list.key_origin.clone())));
    }
    causes
}

/// `hooks` are those of every host, since people share one folder between several.
pub fn unregistered(launch: Launch, survey: &HostSurvey, hooks: &[&SurveyedHook]) -> Vec<Cause> {
    let (machine, Some(habits)) = (launch.machine, TABLE.host.get(&survey.table.id)) else {
        return Vec::new();
    };
    let mut folders = vec![launch.project.join(&habits.hooks), machine.home().join(&habits.hooks)];
    folders.dedup();
    let is_script =
        |path: &PathBuf| Language::of_name(&path.to_string_lossy()).is_some() && !stem(path).contains("test");
    let scripts: Vec<PathBuf> =
        folders.iter().flat_map(|it| machine.list(it)).filter(is_script).take(MOST_SCRIPTS).collect();
    // A dispatcher may start scripts that it does not name.
    let is_dispatcher = |hook: &&SurveyedHook| {
        hook.may_guard() && !hook.is_product() && !command::guard_files(launch, hook).complete
    };
    if scripts.is_empty() || hooks.iter().any(is_dispatcher) {
        return Vec::new();
    }
    let mut said: Vec<String> = hooks.iter().flat_map(|hook| sources::texts(launch, hook)).collect();
    said.extend(survey.setup.config_files.iter().filter_map(|file| machine.peek(file)));
    let is_idle_guard = |path: &&PathBuf| {
        let code = || intent::Code::new(machine.peek(path).as_deref());
        !said.iter().any(|text| text.contains(&stem(path))) && code().can_refuse() && code().looks_at_calls()
    };
    let cause = |path: &PathBuf| {
        let (name, table) = (path.file_name().unwrap_or_default().to_string_lossy(), survey.table);
        let text = format!("No hook of {} starts {name}, so it refuses nothing.", table.name);
        let event = table.capabilities.pre_action.first().map_or("a pre-action event", String::as_str);
        let fix = format!(
            "Register it under `{event}`, or name it in a [[guard]] with `run` and run `census wire`."
        );
        Cause::new(Code::GUARD_UNREGISTERED, text).fix(fix).at(Origin::file(path))
    };
    scripts.iter().filter(is_idle_guard).map(cause).collect()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// A linked worktree holds only committed files, so guards that git ignores stay behind.
pub fn left_in_main_checkout(launch: Launch, host: &dyn Host, survey: &HostSurvey) -> Option<Cause> {
    let checkout =
        launch.machine.checkout(launch.project).filter(|checkout| checkout.main != checkout.root)?;
    let there = checkout.main.join(launch.project.strip_prefix(&checkout.root).ok()?);
    let is_left = |file: &Path| {
        let is_absent = |relative| !launch.machine.exists(&checkout.root.join(relative));
        file.strip_prefix(&checkout.main).is_ok_and(is_absent)
            && !survey.hooks.iter().any(|ours| ours.hook.origin.path() == file)
    };
    let hooks = host.read(Launch { machine: &launch.machine.fork(), project: &there, ..launch }).hooks;
    let hook = hooks.into_iter().find(|hook| {
        matches!(hook.scope, Scope::Project | Scope::Local)
            && hook.phase == Phase::PreAction
            && is_left(hook.origin.path())
    })?;
    let text = format!(
        "This folder is a linked worktree, and {} does not read the hooks of the main checkout from here.",
        survey.table.name
    );
    let fix = "Commit the file, copy it into the worktree, or move its hooks to your user settings.";
    Some(Cause::new(Code::FILE_NOT_LOADED, text).fix(fix).at(hook.origin))
}

pub fn terminal_only(launch: Launch, hook: &SurveyedHook) -> Option<Cause> {
    let (home, command) = (launch.machine.home(), hook.hook.handler.text());
    let on_path = |name: &str| launch.machine.which(name);
    hook.inspection.programs.iter().find_map(|program| {
        let path = program.path.as_ref().filter(|_| !command.contains(&format!("/{}", program.name)))?;
        let manager = TABLE.version_managers.iter().find(|folder| path.starts_with(home.join(folder)))?;
        let text = format!(
            "`{}` is on PATH only through ~/{manager}. A host that is started outside your terminal may not find \
             it, and then runs every call.",
            program.name
        );
        (on_path(&program.name).as_ref() == Some(path)).then(|| Cause::new(Code::TERMINAL_ONLY_PATH, text))
    })
}
