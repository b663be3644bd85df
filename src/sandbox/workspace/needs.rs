//! What a view must hold for hooks to run in it as they do outside.

use std::path::{Path, PathBuf};

use super::Plan;
use crate::hosts::Launch;
use crate::inspect::command;
use crate::machine::Machine;
use crate::model::{Handler, SurveyedHook};
use crate::sandbox::environment;

/// A larger file is a binary or a bundle.
const SCRIPT_BYTES: u64 = 512 << 10;
/// Scripts start these by name, and the folder on `PATH` often holds only a link to them.
const USUAL_PROGRAMS: [&str; 7] = ["node", "bun", "python3", "python", "uv", "jq", "git"];

impl Plan {
    /// A view with these hooks' programs, interpreters, imports, own config and switches.
    pub fn for_hooks<'h>(launch: Launch, hooks: impl IntoIterator<Item = &'h SurveyedHook>) -> Self {
        let machine = launch.machine;
        let mut plan = Self::new(machine, launch.project);
        USUAL_PROGRAMS.iter().filter_map(|name| machine.which(name)).for_each(|program| plan.needs(&program));
        for hook in hooks {
            let files = files_of(launch, hook);
            let texts = texts(machine, hook, &files);
            let interpreters = texts.iter().filter_map(|text| interpreter(machine, text));
            let adapters = hook.inspection.programs.iter().filter_map(|it| it.adapter.as_ref()?.path.clone());
            let all = files.into_iter().chain(interpreters).chain(adapters).chain(named_paths(machine, hook));
            all.filter(|path| machine.exists(path)).for_each(|path| plan.needs(&path));
            let variables = environment::named_in(machine, &texts);
            plan.env.extend(variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        plan
    }
}

/// The hook's command, and the text of its scripts and their config.
pub fn sources(launch: Launch, hook: &SurveyedHook) -> Vec<String> {
    texts(launch.machine, hook, &files_of(launch, hook))
}

fn files_of(launch: Launch, hook: &SurveyedHook) -> Vec<PathBuf> {
    let found = &command::guard_files(launch, hook).files;
    found.iter().chain(&hook.identity.config_files).cloned().collect()
}

fn texts(machine: &Machine, hook: &SurveyedHook, files: &[PathBuf]) -> Vec<String> {
    let small = files.iter().filter(|file| machine.stat(file).is_some_and(|stat| stat.len <= SCRIPT_BYTES));
    [hook.hook.handler.text()].into_iter().chain(small.filter_map(|file| machine.peek(file))).collect()
}

fn interpreter(machine: &Machine, script: &str) -> Option<PathBuf> {
    let mut words = script.lines().next()?.strip_prefix("#!")?.split_whitespace();
    match Path::new(words.next()?) {
        env if env.ends_with("env") => machine.which(words.find(|word| !word.starts_with('-'))?),
        program => Some(program.to_owned()),
    }
}

/// The programs and absolute paths in the hook's command, and in the variables that the host sets.
fn named_paths(machine: &Machine, hook: &SurveyedHook) -> Vec<PathBuf> {
    let Handler::Command(command) = &hook.hook.handler else { return Vec::new() };
    let words = shlex::split(&command.text).unwrap_or_default();
    let in_line = words.iter().filter_map(|word| machine.which(word).or_else(|| Some(word.into())));
    let in_env = command.env.values().flat_map(std::env::split_paths);
    in_line.chain(in_env).filter(|path| path.has_root()).collect()
}
