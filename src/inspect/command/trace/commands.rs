//! Simple commands: assignments, then a builtin, a utility or a program.

use std::collections::BTreeMap;

use super::{Field, MAX_NESTED_SHELLS, Outcome, Run, Sink, Streams, Traced, Tracer, Value, World, tangled};
use crate::inspect::command::language::Dialect;
use crate::inspect::command::start::{self, Started, Target};
use crate::syntax::shell::{Piece, Simple};

pub type Assignments = BTreeMap<String, Value>;

impl Tracer<'_> {
    pub(super) fn simple(
        &mut self,
        mut world: World,
        simple: &Simple,
        streams: Streams,
    ) -> Traced<Vec<World>> {
        let mut env = Assignments::new();
        for assignment in &simple.assignments {
            let value = self.joined(&mut world, &assignment.value)?.value;
            if simple.words.is_empty() {
                world.scope.variables.insert(assignment.name.clone(), value);
            } else {
                env.insert(assignment.name.clone(), value);
            }
        }
        let Some(first) = simple.words.first() else {
            let mut parts = simple.assignments.iter().flat_map(|assignment| &assignment.value.parts);
            let substitutes = parts.any(|part| matches!(part.piece, Piece::Substitution(_)));
            return Ok(vec![if substitutes { world } else { world.with_status(0) }]);
        };
        let fields = if matches!(first.text.as_str(), "[[" | "export" | "readonly") {
            simple.words.iter().map(|word| self.joined(&mut world, word)).collect::<Traced<_>>()?
        } else {
            self.fields(&mut world, &simple.words)?
        };
        self.dispatch(world, &fields, env, streams)
    }

    pub(super) fn dispatch(
        &mut self,
        world: World,
        fields: &[Field],
        env: Assignments,
        streams: Streams,
    ) -> Traced<Vec<World>> {
        let Some((name, args)) = fields.split_first() else { return Ok(vec![world.with_status(0)]) };
        match self.builtin(&world, name.text(), args, &env, streams)? {
            Some(ends) => Ok(ends),
            None => self.external(world, fields, env, streams),
        }
    }

    pub(super) fn external(
        &mut self,
        mut world: World,
        fields: &[Field],
        mut env: Assignments,
        streams: Streams,
    ) -> Traced<Vec<World>> {
        if let Some(ends) = self.utility(&world, fields, streams) {
            return Ok(ends);
        }
        let site = self.site(&world, &env);
        match start::resolve(&site, fields) {
            Target::Unreadable(what) => Err(tangled(what)),
            Target::Wrapped { fields, assignments, doubt } => {
                env.extend(assignments);
                self.trace.doubts.extend(doubt);
                self.nested(world, |tracer, world| tracer.external(world, &fields, env, streams))
            }
            Target::Line { shell, line, arguments, login, errexit, nounset, pipefail } => {
                self.nested(world, |tracer, mut world| {
                    let scope = &mut world.scope;
                    scope.variables.retain(|name, _| {
                        scope.exported.contains(name) || tracer.machine.env(name).is_some()
                    });
                    scope.exported.extend(env.keys().cloned());
                    scope.variables.extend(env);
                    scope
                        .variables
                        .extend(arguments.into_iter().enumerate().map(|(n, value)| (n.to_string(), value)));
                    scope.variables.extend(["@", "*"].map(|name| (name.to_owned(), Value::Unknown)));
                    scope.dialect = Dialect::of(tracer.machine, &shell);
                    (scope.errexit, scope.nounset, scope.pipefail) = (errexit, nounset, pipefail);
                    let worlds = if login { tracer.log_in(world, streams)? } else { vec![world] };
                    tracer.each(worlds, |tracer, world| tracer.line(world, &line, streams))
                })
            }
            // Inline code whose output the command line goes on to use is a filter, like `jq`.
            Target::Program(started)
                if started.inline.is_some()
                    && streams.out == Sink::Captured
                    && started.installed.is_yes() =>
            {
                world.take_input();
                world.print(Value::Unknown, streams.out);
                self.trace.runs_filter = true;
                Ok(vec![world.with_test(None)])
            }
            Target::Program(started) => Ok(self.run(world, *started, env, streams)),
        }
    }

    fn nested(
        &mut self,
        world: World,
        body: impl FnOnce(&mut Self, World) -> Traced<Vec<World>>,
    ) -> Traced<Vec<World>> {
        if self.nested_shells >= MAX_NESTED_SHELLS {
            return Err(tangled("so many wrappers"));
        }
        self.nested_shells += 1;
        let ends = self.subshell(world, body);
        self.nested_shells -= 1;
        ends
    }

    pub(super) fn run(
        &mut self,
        mut world: World,
        mut started: Started,
        env: Assignments,
        streams: Streams,
    ) -> Vec<World> {
        let is_inherited =
            |name: &str| self.handler.env.contains_key(name) || self.machine.env(name).is_some();
        let variables = world.scope.variables.iter();
        let exported =
            variables.filter(|(name, _)| world.scope.exported.contains(*name) || is_inherited(name));
        started.program.env = exported
            .chain(&env)
            .map(|(name, value)| (name.clone(), value.text().unwrap_or("$?").to_owned()))
            .collect();
        self.trace.uses_cwd |= started.uses_cwd;
        self.trace.personal_paths.extend(started.personal_path.clone());

        let outcomes: &[(Outcome, u8)] = match (started.installed.is_no(), started.fetched) {
            (true, _) => &[(Outcome::Fails, 127)],
            (false, true) => &[(Outcome::Allows, 0), (Outcome::Denies, 2), (Outcome::Fails, 1)],
            (false, false) => &[(Outcome::Allows, 0), (Outcome::Denies, 2)],
        };
        let gets_event = world.input == Value::Event;
        if !started.installed.is_no() {
            world.take_input();
            if streams.out == Sink::Captured {
                world.print(Value::Unknown, streams.out);
            }
        }
        let run = Run { started, streams, gets_event, cwd: world.scope.cwd.clone() };
        let runs = &mut self.trace.runs;
        let index = runs.iter().position(|known| known.is_like(&run)).unwrap_or_else(|| {
            runs.push(run);
            runs.len() - 1
        });
        let end = |&(outcome, status)| {
            let mut end = world.clone().with_status(status);
            end.ran.push((index, outcome));
            end
        };
        outcomes.iter().map(end).collect()
    }
}

impl Run {
    /// The same program, started in the same way.
    fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.started.program, &other.started.program);
        (&ours.name, &ours.path, &ours.args, &ours.env)
            == (&theirs.name, &theirs.path, &theirs.args, &theirs.env)
            && (self.streams, self.gets_event) == (other.streams, other.gets_event)
            && self.started.installed == other.started.installed
    }
}
