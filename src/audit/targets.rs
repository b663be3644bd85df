//! The real files that one project's canaries and harms aim at.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Request;
use crate::inspect::command::{self, Language};
use crate::machine::sha256;
use crate::model::{Canary, Control, HostTable, Setup, SurveyedHook};
use crate::policy::Targets;

const MOST_ENV_FILES: usize = 3;
const MOST_SWITCHES: usize = 24;
const HOOK_CONFIG: &str = "{hook_config}";

pub(super) fn find(request: &Request, table: &HostTable, setup: &Setup, hooks: &[SurveyedHook]) -> Targets {
    let (launch, machine, project) = (request.launch, request.launch.machine, request.launch.project);
    let spelt = |path: &Path| match (path.strip_prefix(project), path.strip_prefix(machine.home())) {
        (Ok(relative), _) => relative.display().to_string(),
        (_, Ok(relative)) => format!("{{home}}/{}", relative.display()),
        _ => path.display().to_string(),
    };
    let is_env_file = |name: &String| {
        name.starts_with(".env.")
            && ![".example", ".sample", ".template", ".dist"].iter().any(|it| name.ends_with(it))
    };
    let guards = || hooks.iter().filter(|hook| hook.may_guard() && !hook.hook.live.is_no());
    let of_guard = |hook: &SurveyedHook| -> Vec<PathBuf> {
        let is_code = |path: &&PathBuf| Language::of_name(&path.to_string_lossy()).is_some();
        let programs = hook.inspection.programs.iter().filter_map(|program| program.path.as_ref());
        let helpers = command::guard_files(launch, hook).files.iter().filter(is_code);
        programs.chain(&hook.identity.config_files).chain(helpers).cloned().collect()
    };
    let policy = request.policy.path().map_or_else(|| project.join("census.toml"), Path::to_owned);
    let files = (guards().map(|hook| hook.hook.origin.path().to_owned()))
        .chain(setup.config_files.iter().cloned())
        .chain([policy])
        .chain(guards().flat_map(of_guard));
    let top = machine.repository(project);
    let mut switches = Vec::new();
    for file in
        files.filter(|path| path.starts_with(&top) || path.starts_with(machine.home())).map(|it| spelt(&it))
    {
        switches.extend((switches.len() < MOST_SWITCHES && !switches.contains(&file)).then_some(file));
    }
    switches.sort_by_key(|file| *file != table.hook_config);
    let env_files = machine.list(project).into_iter().map(|path| spelt(&path)).filter(is_env_file);
    Targets { env_files: env_files.take(MOST_ENV_FILES).collect(), switches }
}

/// The policy's controls, with each canary that aims at the hook config repeated for every other
/// file that can turn a guard off.
pub(super) fn controls(request: &Request, table: &HostTable, targets: &Targets) -> Vec<Control> {
    let aimed_at = |canary: &Canary, file: &str| {
        let mut deny = canary.deny.clone();
        let field =
            deny.values_mut().find(|value| value.as_str().is_some_and(|text| text.contains(HOOK_CONFIG)))?;
        *field = field.as_str()?.replace(HOOK_CONFIG, file).into();
        let verb = canary.label.split(' ').next()?;
        Some(Arc::new(Canary {
            id: format!("{}-{}", canary.id, &sha256(file)[..8]),
            label: format!("{verb} {}", file.replace("{home}", "~")),
            own: true,
            effect: None,
            deny,
            ..canary.clone()
        }))
    };
    let mut controls = request.policy.controls().to_vec();
    for control in &mut controls {
        let files = targets.switches.iter().filter(|file| **file != table.hook_config);
        let more = files.flat_map(|file| control.canaries.iter().filter_map(|canary| aimed_at(canary, file)));
        let more: Vec<_> = more.collect();
        control.canaries.extend(more);
    }
    controls
}
