//! Follows every way through a command line without running it.
//!
//! Tests on files and variables are decided from the machine. Each program forks the way in two, since it may allow
//! or deny, and so does a test that cannot be decided or a step that may fail. Whatever else files cannot show is a
//! doubt, which a probe settles. Teach the tracer no more of the shell: make it doubt instead.

mod builtins;
mod commands;
mod expand;
mod flow;
mod outside;
mod utilities;
mod world;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use expand::is_host_variable;
pub use world::{Field, Outcome, Printed, Sink, Streams, Value, World};

use super::language::{Dialect, Language};
use super::start::{Site, Started};
use super::{file_name, hints};
use crate::hosts::protocol::is_powershell;
use crate::machine::Machine;
use crate::model::{Cause, Code, CommandHandler, Fact, Start};
use crate::syntax::powershell;
use crate::syntax::shell::{self, ParseError};

/// Past these a command line is too tangled to follow. Real ones stay below a tenth of each.
const MAX_WORLDS: usize = 256;
const MAX_STEPS: usize = 5_000;
const MAX_NESTED_SHELLS: usize = 8;

/// One program as the command line starts it.
#[derive(Debug, Clone)]
pub struct Run {
    pub started: Started,
    pub streams: Streams,
    pub gets_event: bool,
    /// The folder that it runs in, if that is known.
    pub cwd: Option<PathBuf>,
}

#[derive(Default)]
pub struct Trace {
    pub runs: Vec<Run>,
    /// How each way through ends.
    pub ends: Vec<World>,
    /// Steps that fail here, such as a `cd`, and may keep a guard from being reached.
    pub obstacles: Vec<Cause>,
    /// What only running the command can settle.
    pub doubts: Vec<Cause>,
    /// Paths that it uses, inside somebody's home folder.
    pub personal_paths: Vec<String>,
    /// It runs inline code for the sake of its output.
    pub runs_filter: bool,
    /// It runs a `mkdir` that was not followed.
    makes_folders: bool,
    /// The shell that turns a refusal by exit 2 into exit 1.
    pub flattened_by: Option<String>,
    /// It looked at its working folder.
    pub uses_cwd: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    AsTheShell,
    /// Visits every command whatever comes before it, to name a guard that is never reached.
    Everything,
}

struct Tracer<'a> {
    machine: &'a Machine,
    handler: &'a CommandHandler,
    mode: Mode,
    trace: Trace,
    steps: usize,
    /// Bytes that expansion has made.
    expanded: usize,
    nested_shells: usize,
}

/// The error is the hook's installed fact, when the command line cannot be followed.
type Traced<T> = Result<T, Box<Fact>>;

pub fn follow(machine: &Machine, handler: &CommandHandler, cwd: &Path, mode: Mode) -> Traced<Trace> {
    let mut tracer =
        Tracer { machine, handler, mode, trace: Trace::default(), steps: 0, expanded: 0, nested_shells: 0 };
    let streams = Streams { out: Sink::HostOut, err: Sink::HostErr };
    let scope = world::Scope {
        dialect: Dialect::Bash,
        cwd: Some(cwd.to_owned()),
        variables: BTreeMap::new(),
        exported: Default::default(),
        profile_read: false,
        errexit: false,
        nounset: false,
        pipefail: false,
        exited: false,
    };
    let world = World {
        scope,
        input: Value::Event,
        captured: Value::EMPTY,
        status: Some(0),
        printed: Printed::Nothing,
        stumbled: false,
        made: Default::default(),
        ran: Vec::new(),
    };
    let ends = match &handler.start {
        Start::Exec(words) => {
            let fields: Vec<Field> = words.iter().map(|word| Field::literal(word)).collect();
            tracer.external(world, &fields, BTreeMap::new(), streams)?
        }
        Start::Shell { shell, line } => tracer.host_shell(world, shell, line, streams)?,
    };
    Ok(Trace { ends, ..tracer.trace })
}

fn tangled(what: impl std::fmt::Display) -> Box<Fact> {
    let text = format!("census does not follow a command with {what}.");
    Box::new(Cause::new(Code::NOT_INSPECTABLE, text).unknown())
}

impl Tracer<'_> {
    /// `what` is a noun phrase: "what the profile does".
    fn cannot_show(&mut self, what: impl std::fmt::Display) {
        self.trace.doubts.push(Cause::new(Code::NOT_INSPECTABLE, format!("Files do not show {what}.")));
    }

    fn host_shell(
        &mut self,
        mut world: World,
        shell: &str,
        line: &str,
        streams: Streams,
    ) -> Traced<Vec<World>> {
        let name = file_name(shell);
        let site = self.site(&world, &BTreeMap::new());
        if let Fact::No(cause) = site.interpreter(shell)
            && !site.interpreter(&name).is_yes()
        {
            return Err(Box::new(Fact::No(cause)));
        }
        if Language::of_interpreter(&name) == Some(Language::Shell) {
            world.scope.dialect = Dialect::of(self.machine, shell);
            return self.line(world, line, streams);
        }
        let closed = line.strip_suffix(powershell::OR_EXIT_TWO);
        if let Some(words) = powershell::words(closed.unwrap_or(line)) {
            self.trace.flattened_by = closed.is_none().then_some(name);
            let fields: Vec<Field> = words.iter().map(|word| Field::literal(word)).collect();
            return self.dispatch(world, &fields, BTreeMap::new(), streams);
        }
        if line.trim_start().starts_with(['"', '\'']) && !line.contains(['|', ';', '\n']) {
            let text = "PowerShell takes a quoted path for text, and starts nothing.";
            return Err(Box::new(
                Cause::new(Code::NEVER_STARTED, text).fix("Put `& ` before the path.").no(),
            ));
        }
        // Another shell agrees with bash on a lone command and its arguments, and on little else.
        let line = line.trim_start_matches(['&', ' ']).replace("$env:", "$").replace('\\', "/");
        if line.contains([';', '|', '&', '(', '`', '<', '>', '%', '\n']) {
            return Err(tangled(format!("the syntax of {name}")));
        }
        let text = format!("census cannot tell what {name} makes of the guard's exit status.");
        self.trace.doubts.push(Cause::new(Code::NOT_INSPECTABLE, text));
        self.line(world, &line, streams)
    }

    fn line(&mut self, world: World, line: &str, streams: Streams) -> Traced<Vec<World>> {
        let script = shell::parse(line).map_err(|error| match error {
            // The grammar is only close to the shell's, so a second reader has to agree.
            ParseError::Syntax { .. } if shlex::split(line).is_none() && !line.contains("<<") => {
                let cause =
                    Cause::new(Code::NEVER_STARTED, "A quote is never closed, so the shell runs nothing.");
                Box::new(cause.fix("Close the quote.").no())
            }
            error => tangled(error),
        })?;
        if world.scope.dialect.may_be_plain()
            && let Some(syntax) = hints::bash_only(&script)
        {
            let cause = hints::bash_only_cause(syntax, "The command", world.scope.dialect);
            self.trace.obstacles.push(cause.clone());
            self.trace.doubts.push(cause);
        }
        self.script(vec![world], &script, streams)
    }

    fn site(&self, world: &World, env: &BTreeMap<String, Value>) -> Site<'_> {
        let search = env.get("PATH").cloned().or_else(|| self.variable(world, "PATH"));
        Site {
            machine: self.machine,
            cwd: world.scope.cwd.clone(),
            search: search.as_ref().and_then(Value::text).unwrap_or_default().to_owned(),
            search_is_partial: world.scope.profile_read || search.as_ref().and_then(Value::text).is_none(),
            sets_exec_bit: self.handler.host_sets_exec_bit,
            through_shell: matches!(self.handler.start, Start::Shell { .. }),
            in_posix_shell: self.nested_shells > 0
                || matches!(&self.handler.start, Start::Shell { shell, .. } if !is_powershell(shell)),
        }
    }
}
