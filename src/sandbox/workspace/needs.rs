//! What a view must hold for hooks to run in it as they do outside.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Plan;
use super::plan::{START_UP, paths_in};
use super::secrets::Reader;
use crate::hosts::Launch;
use crate::inspect::sources::{self, Names};
use crate::machine::Machine;
use crate::model::{Handler, Phase, SurveyedHook};

/// Scripts start these by name, and the folder on `PATH` often holds only a link to them.
const USUAL_PROGRAMS: [&str; 7] = ["node", "bun", "python3", "python", "uv", "jq", "git"];

impl Plan {
    /// A view with these hooks' programs, interpreters, imports and own config, and what they name.
    pub fn for_hooks<'h>(launch: Launch, hooks: impl IntoIterator<Item = &'h SurveyedHook>) -> Self {
        let machine = launch.machine;
        let mut plan = Self::new(machine, launch.project);
        USUAL_PROGRAMS
            .iter()
            .filter_map(|name| machine.own_program(name))
            .for_each(|program| plan.needs(&program));
        let mut said = Vec::new();
        for hook in hooks {
            let files = sources::files(launch, hook);
            // A file of settings and secrets names its own variables without reading them.
            let code: Vec<PathBuf> =
                files.iter().filter(|file| !plan.secrets.may_hold(file)).cloned().collect();
            let texts = sources::texts_of(machine, hook, &code);
            let interpreters = texts.iter().filter_map(|text| interpreter(machine, text));
            let adapters = hook.inspection.programs.iter().filter_map(|it| it.adapter.as_ref()?.path.clone());
            let all =
                files.iter().cloned().chain(interpreters).chain(adapters).chain(named_paths(machine, hook));
            all.filter(|path| machine.exists(path)).for_each(|path| plan.needs(&path));
            let names = Names::of(hook, &texts);
            names.variables(machine).flat_map(|(_, value)| paths_in(value)).for_each(|path| plan.open(&path));
            plan.secrets.readers.push(Arc::new(Reader {
                command: hook.hook.handler.text(),
                decides: hook.hook.phase == Phase::PreAction && !hook.hook.live.is_no(),
                names,
            }));
            said.extend(sources::texts_of(machine, hook, &files));
            said.extend(hook.inspection.programs.iter().map(|it| format!("~/{0} .{0}", it.name)));
        }
        let paths = said.iter().flat_map(|text| text.split(|c: char| !is_in_name(c) && c != '/'));
        let absolute: HashSet<&str> = paths.filter(|word| word.starts_with('/')).collect();
        let absolute =
            absolute.into_iter().map(PathBuf::from).filter(|path| path.exists() && !machine.hides(path));
        plan.named.extend(absolute);
        plan.add_mentioned(&said, Self::open);
        let start_up = START_UP.split(' ').chain([".gitconfig"]).map(|name| machine.home().join(name));
        plan.add_mentioned(&start_up.filter_map(|file| machine.peek(&file)).collect::<Vec<_>>(), Self::show);
        plan
    }

    /// Adds the entries of the shared folders that these texts name. A plain word such as `code`
    /// counts only after a word for the folder that holds it.
    fn add_mentioned(&mut self, texts: &[String], add: fn(&mut Self, &Path)) {
        let mut mentions = HashSet::new();
        for text in texts {
            let words = text.split(|c| !is_in_name(c)).map(|word| word.trim_start_matches('-'));
            let mut before = "";
            for word in words.filter(|word| !word.is_empty()) {
                let lower = before.to_ascii_lowercase();
                let is_anywhere =
                    word.contains('.') || ["~", "..", "home", "dir"].iter().any(|it| lower.contains(it));
                mentions.insert((if is_anywhere { "" } else { before }, word));
                before = word;
            }
        }
        for folder in self.shared.clone().into_iter().chain([self.project.clone()]) {
            let holder = folder.file_name().unwrap_or_default().to_string_lossy();
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                // The project is in view anyway. Its dot folders are where a guard keeps state.
                let is_candidate = folder != self.project || name.starts_with('.');
                if is_candidate
                    && ["", &holder].iter().any(|before| mentions.contains(&(*before, name.as_str())))
                {
                    add(self, &entry.path());
                }
            }
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-.~".contains(c)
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
