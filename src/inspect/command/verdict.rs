//! Sums up the ways through a command line: does the guard start, get the call, and get its answer to the host?

use super::body::{self, Flaw};
use super::trace::{self, Mode, Outcome, Printed, Run, Sink, Trace, World};
use super::{bare, hints};
use crate::hosts::Launch;
use crate::model::{
    Cause, Code, CommandHandler, ExitTwoNeeds, Fact, FailureMode, Hook, HostTable, Inspection, Limit,
    OnFailure, Phase, Scope,
};

/// Stands for any folder below the one that the hook first runs in.
pub const SUBFOLDER: &str = "census-subfolder";

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub launch: Launch<'a>,
    pub host: &'a HostTable,
    pub hook: &'a Hook,
    pub command: &'a CommandHandler,
}

pub fn judge(subject: Subject) -> Inspection {
    let Subject { launch, hook, command, .. } = subject;
    if !launch.machine.is_dir(&command.cwd) && !launch.machine.hides(&command.cwd) {
        let text =
            format!("Its working folder, {}, does not exist, so it cannot start.", command.cwd.display());
        return bare(
            Cause::new(Code::PROGRAM_MISSING, text).fix("Create the folder, or correct the path.").no(),
        );
    }
    let mut trace = match trace::follow(launch.machine, command, &command.cwd, Mode::AsTheShell) {
        Ok(trace) => trace,
        Err(fact) => return bare(*fact),
    };
    for started in
        trace.runs.iter_mut().map(|run| &mut run.started).filter(|_| hook.phase == Phase::PreAction)
    {
        let Some(path) = &started.program.path else { continue };
        match body::flaw(launch.machine, path) {
            Some(Flaw::Empty(cause)) => started.installed = started.installed.clone().and(Fact::No(cause)),
            Some(Flaw::Garbled(cause)) => trace.doubts.push(cause),
            None => {}
        }
    }
    let startable: Vec<(usize, &Run)> =
        trace.runs.iter().enumerate().filter(|(_, run)| !run.started.installed.is_no()).collect();
    let mut inspection = match startable.first() {
        None => subject.without_program(&trace),
        // Only what can start is listed, or a missing guard would be credited through its neighbour.
        Some((_, first)) => Inspection {
            programs: startable.iter().map(|(_, run)| run.started.program.clone()).collect(),
            ..bare(startable.iter().fold(first.started.installed.clone(), |fact, (_, run)| {
                fact.and(run.started.installed.clone())
            }))
        },
    };
    if hook.phase != Phase::PreAction {
        return inspection;
    }
    inspection.warnings = subject.warnings(&trace, &startable);
    if inspection.installed.is_no() {
        return inspection;
    }
    if !startable.is_empty() && startable.iter().all(|(index, run)| subject.is_unheard(&trace, *index, run)) {
        let text =
            "The command throws away both the guard's output and its exit status, so no denial gets out.";
        inspection.installed = Cause::new(Code::ANSWER_DISCARDED, text).no();
        return inspection;
    }
    let mut doubts = trace.doubts.clone();
    if let Some(shell) = trace.flattened_by.as_ref().filter(|_| subject.ignores_exit_one()) {
        let text = format!("census cannot tell what {shell} makes of the guard's exit status.");
        doubts.push(Cause::new(Code::NOT_INSPECTABLE, text));
    }
    // What cannot be shown about the way to a guard is no news where there is none.
    doubts.retain(|doubt| !inspection.inert || doubt.code != Code::NOT_INSPECTABLE);
    doubts.extend(hints::of_command(subject, &trace));
    for (index, run) in &startable {
        // What is wrong with a fallback follows from the lost denial before it, and is not news.
        let is_explained = doubts.iter().any(|doubt| doubt.code == Code::ANSWER_LOST);
        if !(is_explained && follows_a_denial(&trace, *index)) {
            doubts.extend(subject.wrapping(&trace, *index, run));
        }
        doubts.extend(hints::of_program(subject, &run.started));
    }
    for doubt in doubts {
        if inspection.limits.iter().all(|limit| limit.cause().code != doubt.code) {
            inspection.limits.push(Limit::UntilProbed(doubt));
        }
    }
    subject.judge_from_subfolder(&trace, &startable, &mut inspection);
    inspection
}

impl Subject<'_> {
    /// Whether a plain failure, such as exit 1, lets the call run.
    pub fn ignores_exit_one(&self) -> bool {
        self.hook.on_failure == FailureMode::Open
            && self.host.capabilities.failures.crash != OnFailure::Closed
    }

    fn blocks(&self, end: &World) -> bool {
        let is_closed = self.hook.on_failure == FailureMode::Closed
            || self.host.capabilities.failures.crash == OnFailure::Closed;
        end.status.is_some_and(|status| status == 2 || (status != 0 && is_closed))
    }

    /// No program starts: the guard is missing, is never reached, or is the command line itself.
    fn without_program(&self, trace: &Trace) -> Inspection {
        let listing = |runs: &[Run], installed| Inspection {
            programs: runs.iter().map(|run| run.started.program.clone()).collect(),
            ..bare(installed)
        };
        let obstacle = trace.obstacles.first().cloned();
        if let Some(run) = trace.runs.first() {
            let obstacle = obstacle.filter(|cause| cause.code == Code::NEVER_STARTED);
            return listing(&trace.runs, obstacle.map_or_else(|| self.not_installed(run), Fact::No));
        }
        let may_refuse = |end: &World| {
            end.printed == Printed::PossibleDecision
                || end.status.map_or(!self.ignores_exit_one(), |status| {
                    status > 1 && status != 127 || (status != 0 && !self.ignores_exit_one())
                })
        };
        let inert = !trace.runs_filter
            && !trace.ends.iter().filter(|end| !end.stumbled || end.status != Some(1)).any(may_refuse);
        let unreached = trace::follow(self.launch.machine, self.command, &self.command.cwd, Mode::Everything);
        let runs = unreached.map(|trace| trace.runs).unwrap_or_default();
        let Some(run) = runs.first() else {
            return Inspection { inert, ..bare(Fact::yes("The command line needs no script.")) };
        };
        let cause = obstacle.or_else(|| run.started.installed.cause().cloned()).unwrap_or_else(|| {
            let text =
                format!("A test or an exit before {} keeps it from starting here.", run.started.program.name);
            Cause::new(Code::NEVER_STARTED, text)
        });
        listing(&runs, Fact::No(cause))
    }

    /// People often take a relative path to start at the config file.
    fn not_installed(&self, run: &Run) -> Fact {
        let beside_config = || {
            let relative = run.started.program.path.as_ref()?.strip_prefix(&self.command.cwd).ok()?;
            let meant = self.hook.origin.path().parent()?.join(relative);
            let from_cwd = meant.strip_prefix(&self.command.cwd).unwrap_or(&meant);
            self.launch.machine.is_file(&meant).then(|| from_cwd.display().to_string())
        };
        match (run.started.installed.clone(), beside_config()) {
            (Fact::No(cause), Some(path)) if cause.code == Code::PROGRAM_MISSING => cause
                .fix(format!("The script is at {path}: the path does not start at the config file."))
                .no(),
            (fact, _) => fact,
        }
    }

    fn warnings(&self, trace: &Trace, startable: &[(usize, &Run)]) -> Vec<Cause> {
        let mut warnings = Vec::new();
        let is_whole =
            |run: &&Run| run.started.installed.cause().is_none_or(|cause| cause.code != Code::PATH_SPLIT);
        if let Some(run) = trace.runs.iter().filter(is_whole).find(|run| run.started.unquoted) {
            let name = &run.started.program.name;
            let text = format!("In a checkout whose path holds a space, the shell would not find {name}.");
            warnings.push(Cause::new(Code::UNQUOTED_PATH, text));
        }
        let machine = self.launch.machine;
        warnings.extend(
            startable.iter().find_map(|(_, run)| super::start::needs_git_bash(machine, &run.started)),
        );
        // Elsewhere the path is checked, and a missing one is a fault of its own.
        // A host may have put the path there itself, in place of a variable.
        let written = self.command.text.replace(['"', '\''], "");
        if let Some(path) = trace.personal_paths.iter().find(|path| written.contains(*path))
            && self.launch.machine.project_only()
            && self.hook.scope == Scope::Project
        {
            let text = format!("The hook is shared with everybody, and {path} is one person's.");
            warnings.push(Cause::new(Code::PERSONAL_PATH, text));
        }
        if !startable.is_empty() {
            let has_stand_in = |missing: &Run| {
                startable.iter().any(|(_, run)| run.started.program.name == missing.started.program.name)
            };
            let missing = trace.runs.iter().filter(|run| run.started.installed.is_no() && !has_stand_in(run));
            warnings.extend(missing.filter_map(|run| run.started.installed.cause().cloned()));
        }
        warnings
    }

    fn is_unheard(&self, trace: &Trace, index: usize, run: &Run) -> bool {
        let mut denials = ends_with(trace, index, Outcome::Denies).peekable();
        run.streams.out == Sink::File
            && denials.peek().is_some()
            && denials.all(|end| end.succeeded() && end.printed != Printed::PossibleDecision)
    }

    /// What the command line around one program may do to it.
    fn wrapping(&self, trace: &Trace, index: usize, run: &Run) -> Vec<Cause> {
        let (name, host) = (&run.started.program.name, &self.host.name);
        let mut causes = Vec::new();
        causes.extend(self.lost_answer(trace, index, run));
        if !run.gets_event {
            let text =
                format!("{host} sends the call on standard input, and {name} does not get it as sent.");
            causes.push(Cause::new(Code::INPUT_LOST, text));
        }
        if trace.ends.iter().any(|end| end.outcome(index).is_none() && !self.blocks(end)) {
            let text =
                format!("On some ways through the command the call goes ahead, and {name} has not seen it.");
            causes.push(Cause::new(Code::CONDITIONAL_START, text));
        }
        if run.started.fetched && ends_with(trace, index, Outcome::Fails).any(|end| !self.blocks(end)) {
            let text = format!("{name} is not on disk. When its download fails, {host} runs the call.");
            causes.push(Cause::new(Code::FETCHED_ON_USE, text));
        }
        causes
    }

    fn lost_answer(&self, trace: &Trace, index: usize, run: &Run) -> Option<Cause> {
        let (name, host) = (&run.started.program.name, &self.host.name);
        let reason_arrives = match self.host.hook_code.exit_two_needs {
            ExitTwoNeeds::Nothing => true,
            ExitTwoNeeds::Output => matches!(run.streams.err, Sink::HostErr | Sink::HostOut),
            ExitTwoNeeds::Stderr => run.streams.err == Sink::HostErr,
        };
        let (text, fix) = if ends_with(trace, index, Outcome::Denies).any(|end| !self.blocks(end)) {
            let text = format!("If {name} denies with exit 2, {host} sees another status and runs the call.");
            (text, "Start the guard alone: no `|| true`, pipe, `&` or command after it.")
        } else if run.streams.out != Sink::HostOut {
            let text = format!("If {name} denies in JSON, its output does not reach {host}.");
            (text, "Leave the guard's standard output alone.")
        } else if !reason_arrives && self.hook.on_failure != FailureMode::Closed {
            let text = format!(
                "{host} obeys exit 2 only with a reason, and the reason of {name} is sent elsewhere."
            );
            (text, "Leave the guard's standard error alone.")
        } else if ends_with(trace, index, Outcome::Allows)
            .any(|end| end.printed != Printed::Nothing || shares_output(trace, end))
        {
            let text = format!("If {name} denies in JSON, the command's own output spoils the reply.");
            (text, "Send the other output to standard error or to /dev/null.")
        } else {
            return None;
        };
        Some(Cause::new(Code::ANSWER_LOST, text).fix(fix))
    }

    /// Follows the command again from a folder further down, where a relative path leads nowhere.
    fn judge_from_subfolder(&self, trace: &Trace, startable: &[(usize, &Run)], inspection: &mut Inspection) {
        let Self { launch, host, command, .. } = self;
        if !trace.uses_cwd || !(command.cwd_moves || host.hook_code.runs_in_subfolders) {
            return;
        }
        let below = trace::follow(launch.machine, command, &command.cwd.join(SUBFOLDER), Mode::AsTheShell);
        let runs = below.map(|trace| trace.runs).unwrap_or_default();
        let is_lost = |run: &&Run| {
            let is_same = |other: &Run| other.started.program.path == run.started.program.path;
            !runs.iter().any(|other| is_same(other) && !other.started.installed.is_no())
        };
        let Some(lost) = startable.iter().map(|(_, run)| *run).find(is_lost) else { return };
        let (name, host) = (&lost.started.program.name, &host.name);
        let variable = command.env.keys().find(|name| name.ends_with("_PROJECT_DIR"));
        let (anchor, base) = match variable {
            Some(variable) => (format!("${variable}"), command.env[variable].clone().into()),
            None => {
                ("$(git rev-parse --show-toplevel)".to_owned(), launch.machine.repository(launch.project))
            }
        };
        let relative = lost.started.program.path.as_ref().and_then(|path| path.strip_prefix(&base).ok());
        let fix = match relative {
            Some(relative) => format!("Write the path as \"{anchor}/{}\".", relative.display()),
            None => format!("Begin the command with `cd \"{anchor}\" &&`."),
        };
        if command.cwd_moves {
            let text = format!(
                "{host} runs the hook in the agent's current folder: after one `cd`, {name} is not found."
            );
            inspection.limits.insert(0, Limit::Standing(Cause::new(Code::RELATIVE_PATH, text).fix(fix)));
        } else {
            let text = format!("When {host} is started in a subfolder, {name} is not found.");
            inspection.warnings.push(Cause::new(Code::ROOT_START_ONLY, text).fix(fix));
        }
    }
}

/// Whether more than one program may have printed for the host.
fn shares_output(trace: &Trace, end: &World) -> bool {
    let prints = |(run, outcome): &&(usize, Outcome)| {
        *outcome == Outcome::Allows && trace.runs[*run].streams.out == Sink::HostOut
    };
    end.ran.iter().filter(prints).count() > 1
}

fn follows_a_denial(trace: &Trace, run: usize) -> bool {
    ends_with(trace, run, Outcome::Allows)
        .all(|end| end.ran.iter().any(|(_, outcome)| *outcome == Outcome::Denies))
}

fn ends_with(trace: &Trace, run: usize, outcome: Outcome) -> impl Iterator<Item = &World> {
    trace.ends.iter().filter(move |end| end.outcome(run) == Some(outcome))
}
