//! The policy's `[[guard]]` entries with `run`, as command lines of the adapter.

use std::path::{Path, PathBuf};

use crate::adapter::{Invocation, Wired};
use crate::edit::Undo;
use crate::hosts::adapter::usual_event;
use crate::hosts::{Host, Launch};
use crate::inspect::command::Language;
use crate::machine::{Machine, normalize};
use crate::model::{Adapter, Kind, Phase, Reach};
use crate::policy::{self, GuardEntry, Policy};
use crate::text::words;

pub struct Plan<'a> {
    machine: &'a Machine,
    entries: Vec<&'a GuardEntry>,
    /// The policy's folder, where that is not `folder`. `run` may name files there.
    beside: Option<PathBuf>,
    /// For managed settings, which hold in every project and have no folder of their own.
    is_managed: bool,
    /// Where the guards run.
    pub folder: PathBuf,
    /// The folder that the host is started in.
    start: &'a Path,
    program: Program,
    /// What earlier writes recorded.
    pub undo: Option<&'a Undo>,
}

/// How a registration is to name census.
pub enum Program {
    Given(String),
    /// As it does now, if that can be found, or else like this.
    Found(String),
    /// As it does now, since machines differ in this.
    Any,
}

impl<'a> Plan<'a> {
    pub fn new(launch: Launch<'a>, policy: &'a Policy, program: Program) -> Self {
        // The organisation's guards are for managed settings to register.
        let own = policy.file().guard.iter().filter(|entry| !policy.is_organisations(entry));
        Self {
            machine: launch.machine,
            entries: own.map(toml::Spanned::get_ref).filter(|entry| entry.run.is_some()).collect(),
            beside: beside(launch, policy),
            is_managed: false,
            folder: folder(launch, policy),
            start: launch.project,
            program,
            undo: None,
        }
    }

    /// The same guards as managed settings name them, once their files lie beside the system's policy.
    pub(super) fn managed(self) -> Self {
        Self { is_managed: true, ..self }
    }

    /// Each file that `run` names by a relative path: where it is, and that path.
    pub(super) fn own_files(&self) -> Vec<(PathBuf, PathBuf)> {
        let folder = self.beside.as_ref().unwrap_or(&self.folder);
        let words = self.entries.iter().flat_map(|entry| entry.run.iter().flatten());
        words
            .filter_map(|word| Some((file_in(self.machine, folder, word)?, unanchored(word).into())))
            .collect()
    }

    /// A sentence for each guard that could not start. The adapter would deny every call in its place.
    pub fn missing(&self) -> Vec<String> {
        let machine = self.machine;
        let problem = |(index, word): (usize, &String)| {
            let is_script = !word.contains([' ', '=', ':']) && Language::of_name(word).is_some();
            let is_path =
                if index == 0 { machine.os().is_path(word) } else { word.starts_with("./") || is_script };
            if !is_path {
                let is_absent = index == 0 && !machine.project_only() && machine.which(word).is_none();
                return is_absent.then(|| format!("`{word}` is not on PATH"));
            }
            let path = machine.expand(word, &self.folder);
            match machine.stat(&path) {
                _ if machine.hides(&path) => None,
                // A later argument may name a file that the guard makes, such as its log.
                None if index > 0 && !is_script => None,
                None => Some(format!("{} does not exist", path.display())),
                Some(stat) if index == 0 && !stat.is_executable() => {
                    Some(format!("{} is not executable", path.display()))
                }
                Some(_) => None,
            }
        };
        let of_entry = |entry: &&GuardEntry| {
            let words = run_words(machine, &self.folder, self.beside.as_deref(), entry);
            let problem = words.iter().enumerate().find_map(problem)?;
            Some(format!("the guard `{}` cannot start: {problem}", entry.name))
        };
        self.entries.iter().filter_map(of_entry).collect()
    }

    fn words(&self, entry: &GuardEntry) -> Vec<String> {
        match self.is_managed {
            true => installed_words(self.machine, self.beside.as_ref().unwrap_or(&self.folder), entry),
            false => run_words(self.machine, &self.folder, self.beside.as_deref(), entry),
        }
    }

    pub fn emptied(self) -> Self {
        Self { entries: Vec::new(), ..self }
    }

    /// It is only compared with the files, which may have been written on another system.
    pub(super) fn fits_any_machine(&self) -> bool {
        matches!(self.program, Program::Any)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// What the host can carry, and a sentence for each part that it cannot.
    pub(super) fn on(&self, host: &'static dyn Host) -> (Vec<Invocation>, Vec<String>) {
        let (mut guards, mut not_carried) = (Vec::<Invocation>::new(), Vec::new());
        let relative = self.folder.strip_prefix(self.machine.repository(self.start)).unwrap_or(&self.folder);
        let relative = self.machine.os().with_slashes(&relative.to_string_lossy());
        for entry in &self.entries {
            let (name, phase) = (&entry.name, entry.phase.unwrap_or(Phase::PreAction));
            if usual_event(host, phase).is_none() {
                not_carried.push(format!("`{name}` is unsupported: there is no {phase} event."));
                continue;
            }
            not_carried.extend(out_of_reach(host, entry).filter(|_| phase == Phase::PreAction));
            not_carried.extend(kept_output(host, entry).filter(|_| phase == Phase::PostAction));
            let guard = Invocation {
                host,
                phase: Some(phase).filter(|phase| *phase != Phase::PreAction),
                name: Some(name.clone()),
                kinds: entry.kinds.clone(),
                timeout: entry.timeout,
                project: (!self.is_managed && !is_home(self.machine, &self.folder))
                    .then(|| if relative.is_empty() { "." } else { &relative }.into()),
                anywhere: self.is_managed,
                then: Vec::new(),
                guard: self.words(entry),
            };
            // Hosts run their hooks side by side, and of two replaced outputs one would be lost.
            match guards.iter_mut().find(|first| first.phase == guard.phase && phase == Phase::PostAction) {
                Some(first) => first.append(guard),
                None => guards.push(guard),
            }
        }
        (guards, not_carried)
    }

    /// Whether a registration is this plan's to change. Several folders can share a host's file, and
    /// one whose folder is gone has no other plan to remove it.
    pub(super) fn owns(&self, present: &Invocation) -> bool {
        present.project.as_ref().is_none_or(|project| {
            let folder = normalize(&self.machine.repository(self.start).join(project));
            folder == self.folder || folder == self.start || !self.machine.is_dir(&folder)
        })
    }

    /// `present` is the registration that this one replaces.
    pub(super) fn wired(&self, invocation: &Invocation, present: Option<&Wired>) -> Wired {
        let present = present.map(|wired| wired.program.as_str());
        let is_found = |program: &&str| match self.machine.os().is_path(program) {
            true => self.machine.is_file(&self.start.join(program)),
            false => self.machine.which(program).is_some(),
        };
        let program = match &self.program {
            Program::Given(program) => program,
            Program::Found(fallback) => present.filter(is_found).unwrap_or(fallback),
            Program::Any => present.unwrap_or("census"),
        };
        Wired { program: self.machine.os().with_slashes(program), invocation: invocation.clone() }
    }
}

/// The policy's own folder, or the project for a policy that lies elsewhere.
fn folder(launch: Launch, policy: &Policy) -> PathBuf {
    let repository = launch.machine.repository(launch.project);
    let own = policy.path().and_then(|path| launch.machine.real(path.parent()?));
    let is_above = |folder: &PathBuf| launch.project.starts_with(folder) && folder.starts_with(&repository);
    own.filter(is_above).unwrap_or_else(|| launch.project.to_owned())
}

fn beside(launch: Launch, policy: &Policy) -> Option<PathBuf> {
    launch.machine.real(policy.path()?.parent()?).filter(|own| *own != folder(launch, policy))
}

/// Without the starts that people bring from a shell.
fn unanchored(word: &str) -> &str {
    let starts = ["./", "$CLAUDE_PROJECT_DIR/", "${CLAUDE_PROJECT_DIR}/"];
    starts.iter().find_map(|start| word.strip_prefix(start)).unwrap_or(word)
}

/// The file that a word of `run` names by a path relative to this folder.
fn file_in(machine: &Machine, folder: &Path, word: &str) -> Option<PathBuf> {
    let path = Some(Path::new(unanchored(word))).filter(|path| path.is_relative())?;
    Some(normalize(&folder.join(path))).filter(|path| machine.is_file(path))
}

/// `run`, with the files of the policy's folder where `wire --managed` puts them.
fn installed_words(machine: &Machine, folder: &Path, entry: &GuardEntry) -> Vec<String> {
    let word = |word: &String| match file_in(machine, folder, word) {
        Some(_) => {
            policy::system_file(machine).with_file_name(unanchored(word)).to_string_lossy().into_owned()
        }
        None => word.clone(),
    };
    entry.run.iter().flatten().map(word).collect()
}

fn is_home(machine: &Machine, folder: &Path) -> bool {
    machine.real(machine.home()).is_some_and(|home| home == folder)
}

/// No shell reads `run`, so the two spellings that people bring from one are put right.
fn run_words(machine: &Machine, folder: &Path, beside: Option<&Path>, entry: &GuardEntry) -> Vec<String> {
    let word = |(index, word): (usize, &String)| {
        if let Some(file) =
            beside.filter(|_| !word.starts_with('$')).and_then(|it| file_in(machine, it, word))
        {
            let inside = file.strip_prefix(folder).ok().filter(|_| !is_home(machine, folder));
            return inside
                .map_or(file.clone(), |rest| Path::new(".").join(rest))
                .to_string_lossy()
                .into_owned();
        }
        let anchored =
            ["$CLAUDE_PROJECT_DIR/", "${CLAUDE_PROJECT_DIR}/"].iter().find_map(|it| word.strip_prefix(it));
        let is_own_file = || index == 0 && !machine.os().is_path(word) && machine.is_file(&folder.join(word));
        let word = match anchored {
            Some(rest) => format!("./{rest}"),
            None if is_own_file() => format!("./{word}"),
            None => word.clone(),
        };
        // The home folder's config applies in every project, where a relative path would name that project's file.
        let is_path = || {
            word.starts_with("./") || (Path::new(&word).is_relative() && machine.is_file(&folder.join(&word)))
        };
        if is_home(machine, folder) && is_path() {
            format!("~/{}", word.trim_start_matches("./"))
        } else {
            word
        }
    };
    entry.run.iter().flatten().enumerate().map(word).collect()
}

/// Whether an adapter starts exactly what this entry plans.
pub fn is_planned(launch: Launch, policy: &Policy, entry: &GuardEntry, adapter: &Adapter) -> bool {
    let folder = folder(launch, policy);
    let (machine, beside) = (launch.machine, beside(launch, policy));
    let starts = |entry: &GuardEntry| {
        // A copy of the project's policy, such as a base branch's, still speaks of the project's files.
        let is_wired = || {
            [beside.as_deref(), None]
                .iter()
                .any(|it| adapter.guard == run_words(machine, &folder, *it, entry))
                && (adapter.cwd == folder || is_home(machine, &folder))
        };
        let is_managed = || {
            let system = policy::system_file(machine);
            system.parent().is_some_and(|system| adapter.guard == installed_words(machine, system, entry))
                && adapter.guard.iter().any(|word| Path::new(word).has_root())
        };
        entry.run.is_some()
            && adapter.name.as_ref().is_none_or(|name| *name == entry.name)
            && (is_wired() || is_managed())
    };
    // The post-action guards share the first one's adapter.
    let is_chained = |entry: &&GuardEntry| entry.run.is_some() && entry.phase == Some(Phase::PostAction);
    starts(entry) || (is_chained(&entry) && policy.guards().find(is_chained).is_some_and(starts))
}

/// The kinds of tool whose output the host lets no hook replace.
fn kept_output(host: &dyn Host, entry: &GuardEntry) -> Option<String> {
    let event = usual_event(host, Phase::PostAction)?;
    let meant = Kind::ALL.into_iter().filter(|kind| entry.kinds.is_empty() || entry.kinds.contains(kind));
    let kinds: Vec<Kind> = meant.filter(|kind| !host.bridge().can_replace(event, *kind)).collect();
    (!kinds.is_empty()).then(|| {
        format!(
            "`{}` cannot replace or withhold the output of {} tools: no hook can.",
            entry.name,
            words::list(kinds)
        )
    })
}

/// The tools that the guard is meant for and that no hook can decide.
fn out_of_reach(host: &dyn Host, entry: &GuardEntry) -> Option<String> {
    let is_meant =
        |kind: Kind| entry.kinds.contains(&kind) || (entry.kinds.is_empty() && kind != Kind::Other);
    let routes = host.table().routes().filter(|route| is_meant(route.kind));
    let tools: Vec<String> = routes
        .filter(|route| matches!(route.reach, Reach::Residual { .. }))
        .map(|route| route.tool)
        .collect();
    (!tools.is_empty())
        .then(|| format!("`{}` cannot decide {}: no hook can.", entry.name, words::list(tools)))
}
