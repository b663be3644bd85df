//! Lists, pipelines, compound commands and redirects.

use super::{MAX_STEPS, MAX_WORLDS, Mode, Sink, Streams, Traced, Tracer, Value, World, tangled};
use crate::syntax::shell::{
    Command, Compound, Connector, Pipeline, Redirect, RedirectKind, Script, Statement,
};

impl Tracer<'_> {
    pub(super) fn script(
        &mut self,
        mut worlds: Vec<World>,
        script: &Script,
        streams: Streams,
    ) -> Traced<Vec<World>> {
        for statement in &script.statements {
            worlds = self.each(worlds, |tracer, world| tracer.statement(world, statement, streams))?;
        }
        Ok(worlds)
    }

    /// Takes one step in every world that has not exited.
    pub(super) fn each(
        &mut self,
        worlds: Vec<World>,
        mut step: impl FnMut(&mut Self, World) -> Traced<Vec<World>>,
    ) -> Traced<Vec<World>> {
        let mut next = Vec::new();
        for world in worlds {
            let is_over = world.scope.exited && self.mode == Mode::AsTheShell;
            for world in if is_over { vec![world] } else { step(self, world)? } {
                if !next.contains(&world) {
                    next.push(world);
                }
            }
            if next.len() > MAX_WORLDS {
                return Err(tangled("so many branches"));
            }
        }
        Ok(next)
    }

    /// Runs `body` in a shell of its own.
    pub(super) fn subshell(
        &mut self,
        world: World,
        body: impl FnOnce(&mut Self, World) -> Traced<Vec<World>>,
    ) -> Traced<Vec<World>> {
        let scope = world.scope.clone();
        Ok(body(self, world)?.into_iter().map(|world| World { scope: scope.clone(), ..world }).collect())
    }

    fn statement(&mut self, world: World, statement: &Statement, streams: Streams) -> Traced<Vec<World>> {
        if !statement.background {
            return self.list(world, statement, streams);
        }
        let input = world.input.clone();
        let detached = World { input: Value::EMPTY, ..world };
        let ends = self.subshell(detached, |tracer, world| tracer.list(world, statement, streams))?;
        Ok(ends.into_iter().map(|end| World { input: input.clone(), ..end.with_status(0) }).collect())
    }

    fn list(&mut self, world: World, statement: &Statement, streams: Streams) -> Traced<Vec<World>> {
        let mut worlds = self.pipeline(world, &statement.first, streams, statement.rest.is_empty())?;
        for (index, (connector, pipeline)) in statement.rest.iter().enumerate() {
            let decided = worlds.into_iter().flat_map(World::decided).collect();
            worlds = self.each(decided, |tracer, world| {
                if world.succeeded() == (*connector == Connector::And) || tracer.mode == Mode::Everything {
                    tracer.pipeline(world, pipeline, streams, index + 1 == statement.rest.len())
                } else {
                    Ok(vec![world])
                }
            })?;
        }
        Ok(worlds)
    }

    fn pipeline(
        &mut self,
        world: World,
        pipeline: &Pipeline,
        streams: Streams,
        ends_list: bool,
    ) -> Traced<Vec<World>> {
        let mut ends = self.piped(world, &pipeline.commands, streams)?;
        if ends.iter().any(|end| end.scope.errexit) {
            ends = ends.into_iter().flat_map(World::decided).collect();
        }
        for end in ends.iter_mut().filter(|end| !end.scope.exited) {
            if pipeline.negated {
                end.status = end.status.map(|status| u8::from(status == 0));
            } else if ends_list && end.scope.errexit {
                end.scope.exited = end.status.is_some_and(|status| status != 0);
            }
        }
        Ok(ends)
    }

    fn piped(&mut self, world: World, commands: &[Command], streams: Streams) -> Traced<Vec<World>> {
        let (first, rest) = match commands {
            [] => return Ok(vec![world]),
            [only] => return self.command(world, only, streams),
            [first, rest @ ..] => (first, rest),
        };
        if rest.len() > MAX_WORLDS {
            return Err(tangled("so long a pipeline"));
        }
        let outer = world.captured.clone();
        let into_pipe = Streams { out: Sink::Captured, ..streams };
        let writers = self.subshell(World { captured: Value::EMPTY, ..world }, |tracer, world| {
            tracer.command(world, first, into_pipe)
        })?;
        self.each(writers, |tracer, writer| {
            let (left, status) = (writer.input.clone(), writer.status);
            let reader = World { input: writer.captured.clone(), captured: outer.clone(), ..writer };
            let mut ends = tracer.subshell(reader, |tracer, world| tracer.piped(world, rest, streams))?;
            for end in &mut ends {
                end.input = left.clone();
                if end.scope.pipefail && end.succeeded() {
                    end.status = status;
                }
            }
            Ok(ends)
        })
    }

    fn command(&mut self, mut world: World, command: &Command, mut streams: Streams) -> Traced<Vec<World>> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Err(tangled("so many steps"));
        }
        let (mut input, mut failed) = (None, None);
        for redirect in command.redirects() {
            match self.redirect(&mut world, redirect, &mut streams, &mut input)? {
                Some(false) if self.mode == Mode::AsTheShell => return Ok(vec![world.with_status(1)]),
                Some(_) => {}
                None => failed = Some(world.stumble()),
            }
        }
        let outer = input.map(|input| std::mem::replace(&mut world.input, input));
        let mut ends = match command {
            Command::Simple(simple) => self.simple(world, simple, streams)?,
            Command::Compound(compound, _) => self.compound(world, compound, streams)?,
        };
        if let Some(outer) = outer {
            ends.iter_mut().for_each(|end| end.input = outer.clone());
        }
        ends.extend(failed);
        Ok(ends)
    }

    /// Whether it succeeds, if files show it. When it fails, its command is not run.
    fn redirect(
        &mut self,
        world: &mut World,
        redirect: &Redirect,
        streams: &mut Streams,
        input: &mut Option<Value>,
    ) -> Traced<Option<bool>> {
        let target = self.joined(world, &redirect.target)?;
        let sink = match target.text() {
            "1" if redirect.kind == RedirectKind::DuplicateOutput => streams.out,
            "2" if redirect.kind == RedirectKind::DuplicateOutput => streams.err,
            "/dev/stdout" => streams.out,
            "/dev/stderr" => streams.err,
            _ => Sink::File,
        };
        match (redirect.kind, redirect.descriptor) {
            (RedirectKind::WriteBoth, _) => *streams = Streams { out: sink, err: sink },
            (RedirectKind::Write | RedirectKind::Append | RedirectKind::DuplicateOutput, None | Some(1)) => {
                streams.out = sink;
            }
            (RedirectKind::Write | RedirectKind::Append | RedirectKind::DuplicateOutput, Some(2)) => {
                streams.err = sink
            }
            (RedirectKind::HereString | RedirectKind::HereDocument, None | Some(0)) => {
                *input = Some(target.value.clone());
            }
            (RedirectKind::Read | RedirectKind::DuplicateInput, None | Some(0)) => {
                if !matches!(target.text(), "/dev/stdin" | "0") {
                    *input = Some(Value::Unknown);
                }
            }
            (_, Some(_)) => return Err(tangled("further file descriptors")),
        }
        Ok(match redirect.kind {
            _ if redirect.writes_file() => self.can_write(world, &target),
            RedirectKind::Read => (target.text() == "/dev/null").then_some(true),
            _ => Some(true),
        })
    }

    fn compound(&mut self, world: World, compound: &Compound, streams: Streams) -> Traced<Vec<World>> {
        match compound {
            Compound::Group(body) => self.script(vec![world], body, streams),
            Compound::Subshell(body) => {
                self.subshell(world, |tracer, world| tracer.script(vec![world], body, streams))
            }
            Compound::If { branches, otherwise } => {
                self.conditional(world, branches, otherwise.as_ref(), streams)
            }
            Compound::Function { .. } => Err(tangled("a function")),
            Compound::Other { keyword, words, body } => {
                let mut world = world.with_test((keyword != "((").then_some(true));
                for word in words {
                    self.joined(&mut world, word)?;
                }
                if let ("for", Some(variable)) = (keyword.as_str(), words.first()) {
                    world.scope.variables.insert(variable.text.clone(), Value::Unknown);
                }
                // The tree does not say which statements make up an arm, so any of them may be left out.
                body.statements.iter().try_fold(vec![world], |worlds, statement| {
                    self.each(worlds, |tracer, world| {
                        let mut ends = tracer.statement(world.clone(), statement, streams)?;
                        ends.push(world);
                        Ok(ends)
                    })
                })
            }
        }
    }

    fn conditional(
        &mut self,
        world: World,
        branches: &[(Script, Script)],
        otherwise: Option<&Script>,
        streams: Streams,
    ) -> Traced<Vec<World>> {
        let errexit = world.scope.errexit;
        let (mut waiting, mut ends) = (vec![world], Vec::new());
        for (condition, body) in branches {
            waiting.iter_mut().for_each(|world| world.scope.errexit = false);
            let mut tested: Vec<World> =
                self.script(waiting, condition, streams)?.into_iter().flat_map(World::decided).collect();
            tested.iter_mut().for_each(|world| world.scope.errexit = errexit);
            let taken;
            (taken, waiting) = match self.mode {
                Mode::Everything => (tested.clone(), tested),
                Mode::AsTheShell => {
                    tested.into_iter().partition(|world| world.succeeded() || world.scope.exited)
                }
            };
            ends.extend(self.script(taken, body, streams)?);
        }
        match otherwise {
            Some(body) => ends.extend(self.script(waiting, body, streams)?),
            None => ends.extend(waiting.into_iter().map(|world| world.with_status(0))),
        }
        Ok(ends)
    }
}
