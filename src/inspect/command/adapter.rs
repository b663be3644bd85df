//! Sees through `census hook` to the guard behind it. The adapter itself earns nothing.

use std::path::{Path, PathBuf};

use super::trace::{self, Mode};
use super::verdict::{self, SUBFOLDER, Subject};
use crate::adapter::project::Setting;
use crate::adapter::{Invocation, credit, shim};
use crate::hosts::{self, ClaudeCode, Host, Launch};
use crate::model::{
    Adapter, Cause, Code, CommandHandler, Hook, HostTable, Inspection, Limit, Phase, Program, Start,
};

/// Puts each adapter's guard in its place among the programs.
pub fn see_through(subject: Subject, mut outer: Inspection) -> Inspection {
    for program in std::mem::take(&mut outer.programs) {
        let invocation = is_census(subject.launch, &program).then(|| Invocation::parse_args(&program.args));
        let placed = |invocation| Some((invocation, folder_of(subject, &program, &subject.command.cwd)?));
        let Some((invocation, here)) = invocation.flatten().and_then(placed) else {
            outer.programs.push(program);
            continue;
        };
        let inner = guard_of(subject, &program, &invocation, &here);
        outer.installed = outer.installed.and(inner.installed);
        outer.programs.extend(inner.programs);
        outer.limits.extend(inner.limits);
        outer.limits.extend(mismatch(subject, &invocation).map(Limit::UntilProbed));
        outer.warnings.extend(inner.warnings.into_iter().chain(outrun(subject, &invocation)));
    }
    outer
}

/// `None` unless the module is exactly what `census wire` generates.
pub fn behind_shim(launch: Launch, host: &HostTable, hook: &Hook, path: &Path) -> Option<Inspection> {
    let wired = shim::read(launch, path).filter(|wired| wired.invocation.host.id() == host.id)?;
    let cwd = shim::folder(&launch.machine.real(path)?)?.to_owned();
    let command = CommandHandler::new(wired.line(), hook.origin.clone(), Start::Exec(wired.words()), cwd);
    let subject = Subject { launch, host, hook, command: &command };
    Some(see_through(subject, verdict::judge(subject)))
}

/// A file of the project does not become census by bearing its name.
fn is_census(Launch { machine, project, .. }: Launch, program: &Program) -> bool {
    if program.args.first().is_none_or(|verb| verb != "hook") {
        return false;
    }
    let is_this_one = |path: &PathBuf| {
        machine.on_disk(path).is_some_and(|path| {
            std::env::current_exe().and_then(dunce::canonicalize).is_ok_and(|own| own == path)
        })
    };
    let repository = machine.repository(project);
    let is_projects =
        |path: &PathBuf| path.starts_with(&repository) && !machine.home().starts_with(&repository);
    let is_named = program.name.trim_end_matches(".exe") == "census";
    program.path.as_ref().is_some_and(is_this_one)
        || (is_named && !program.path.as_ref().is_some_and(is_projects))
}

/// The folder that a program runs in, when its command line starts in `cwd`.
fn folder_of(subject: Subject, program: &Program, cwd: &Path) -> Option<PathBuf> {
    let runs = trace::follow(subject.launch.machine, subject.command, cwd, Mode::Everything).ok()?.runs;
    runs.into_iter().find(|run| run.started.program.args == program.args)?.cwd
}

/// The guard is judged as a Claude Code hook that fails closed, since that is how the adapter runs it.
fn guard_of(subject: Subject, adapter: &Program, invocation: &Invocation, here: &Path) -> Inspection {
    let Subject { launch, host, command, .. } = subject;
    let variable = hosts::by_id(&host.id).and_then(|host| host.bridge().start_variable());
    let start = variable.and_then(|name| command.env.get(name)).map(Path::new);
    let setting = Setting::of(launch.machine, invocation, here, start);
    let mut env = command.env.clone();
    env.extend(adapter.env.clone());
    env.insert("CLAUDE_PROJECT_DIR".to_owned(), setting.project.to_string_lossy().into_owned());
    let follows_agent = || folder_of(subject, adapter, &command.cwd.join(SUBFOLDER)).as_deref() != Some(here);
    let inner = CommandHandler {
        text: setting.argv.join(" "),
        origin: command.origin.clone(),
        start: Start::Exec(setting.argv),
        cwd: setting.cwd.clone(),
        cwd_moves: command.cwd_moves && invocation.project.is_none() && follows_agent(),
        env,
        withheld: command.withheld.clone(),
        host_sets_exec_bit: false,
    };
    let hook = credit::as_claudes(subject.hook);
    let mut inspection =
        verdict::judge(Subject { launch, host: ClaudeCode.table(), hook: &hook, command: &inner });
    for program in &mut inspection.programs {
        program.env = adapter.env.clone().into_iter().chain(std::mem::take(&mut program.env)).collect();
        program.adapter = Some(Box::new(Adapter {
            path: adapter.path.clone(),
            name: invocation.name.clone(),
            guard: invocation.guard.clone(),
            cwd: setting.cwd.clone(),
            kinds: invocation.kinds.clone(),
        }));
    }
    inspection
}

/// The adapter's flags, against the place where it is registered.
fn mismatch(Subject { host, hook, .. }: Subject, invocation: &Invocation) -> Option<Cause> {
    let bridge = hosts::by_id(&host.id)?.bridge();
    let is_borrowed = bridge.borrows_from() == Some(invocation.host.id());
    let answers = |(name, _): &(&str, Phase)| name.eq_ignore_ascii_case(&hook.event);
    let (text, fix) = if invocation.host.id() != host.id && !is_borrowed {
        (
            format!("The adapter is told to expect {}, and {} calls it.", invocation.host.id(), host.name),
            format!("Pass `--host {}`.", host.id),
        )
    } else if invocation.phase.is_some_and(|phase| phase != hook.phase) {
        (
            format!("The adapter's `--phase` is not that of `{}`.", hook.event),
            format!("Pass `--phase {}`.", hook.phase),
        )
    } else if !bridge.events().iter().any(answers) {
        (
            format!("The adapter does not answer `{}`.", hook.event),
            "Register it with `census wire`.".to_owned(),
        )
    } else {
        return None;
    };
    Some(Cause::new(Code::WRONG_MODE, text).fix(fix))
}

fn outrun(Subject { host, hook, .. }: Subject, invocation: &Invocation) -> Option<Cause> {
    let (theirs, ours) = (hook.timeout?, invocation.time_limit());
    let text =
        format!("{} gives up after {theirs:?}, and the adapter waits {ours:?} for its guard.", host.name);
    (theirs <= ours && hook.phase == Phase::PreAction).then(|| Cause::new(Code::ADAPTER_OUTRUN, text))
}
