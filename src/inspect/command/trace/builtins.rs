//! The shell's own commands.

use std::path::Path;

use super::commands::Assignments;
use super::{Field, Streams, Traced, Tracer, Value, World, tangled};
use crate::inspect::command::file_name;
use crate::inspect::command::language::Dialect;
use crate::inspect::command::start::{self, personal_path};
use crate::machine::FileKind;
use crate::model::{Cause, Code, Fact};

impl Tracer<'_> {
    /// `None` when `name` is no builtin.
    pub(super) fn builtin(
        &mut self,
        world: &World,
        name: &str,
        args: &[Field],
        env: &Assignments,
        streams: Streams,
    ) -> Traced<Option<Vec<World>>> {
        let mut world = world.clone();
        let words: Vec<&str> = args.iter().map(Field::text).collect();
        let end = match (name, words.as_slice()) {
            ("[[" | "source", _) if world.scope.dialect == Dialect::Dash => world.with_status(127),
            ("eval" | "trap" | "alias" | "shift" | "pushd" | "popd" | "return" | "declare" | "local", _)
            | ("exec", []) => return Err(tangled(format!("`{name}`"))),
            (":" | "true" | "umask" | "ulimit" | "wait" | "break" | "continue", _) => world.with_status(0),
            ("false", _) => world.with_status(1),
            ("exit", _) => {
                world.scope.exited = true;
                match words.first().map(|status| status.parse()) {
                    None => world,
                    Some(Ok(status)) => world.with_status(status),
                    Some(Err(_)) => {
                        return Ok(Some([0, 1, 2].map(|code| world.clone().with_status(code)).into()));
                    }
                }
            }
            ("exec", _) => {
                let mut ends = self.external(world, args, env.clone(), streams)?;
                ends.iter_mut().for_each(|end| end.scope.exited = true);
                return Ok(Some(ends));
            }
            ("command", ["-v" | "-V", _]) | ("which" | "type" | "hash", [_]) => {
                self.look_up(world, args.last(), streams)
            }
            ("command", _) => return self.external(world, args, env.clone(), streams).map(Some),
            ("." | "source", [_, ..]) => return Ok(Some(self.source(world, args, env, streams))),
            ("cd", _) => {
                self.change_folder(world, args.iter().find(|arg| !matches!(arg.text(), "--" | "-P" | "-L")))
            }
            ("pwd", _) => {
                self.trace.uses_cwd = true;
                world.print(self.variable(&world, "PWD").unwrap_or(Value::Unknown), streams.out);
                world.with_status(0)
            }
            ("test", _) => self.test(world, args),
            ("[" | "[[", [.., "]" | "]]"]) => self.test(world, &args[..args.len() - 1]),
            ("export" | "readonly" | "unset", _) => {
                args.iter().for_each(|arg| declare(&mut world, name, arg));
                world.with_status(0)
            }
            ("set", _) => {
                set_options(&mut world, &words);
                world.with_status(0)
            }
            ("read", _) => {
                let line = if world.take_input() == Value::Event { Value::Event } else { Value::Unknown };
                let names: Vec<&&str> = words.iter().filter(|word| !word.starts_with('-')).collect();
                let value = if names.len() == 1 { line } else { Value::Unknown };
                world.scope.variables.extend(names.iter().map(|name| (name.to_string(), value.clone())));
                world.with_status(0)
            }
            _ => return Ok(None),
        };
        Ok(Some(vec![end]))
    }

    fn look_up(&self, mut world: World, name: Option<&Field>, streams: Streams) -> World {
        let Some(name) = name else { return world.with_status(1) };
        let found = self.site(&world, &Assignments::new()).executable(name);
        if !found.fact.is_no() {
            let path =
                found.path.map_or_else(|| name.value.clone(), |path| Value::Text(path.display().to_string()));
            world.print(path, streams.out);
        }
        world.with_test(holds(&found.fact))
    }

    /// A file that only sets variables is a step on the way; any other may be the guard itself.
    fn source(
        &mut self,
        mut world: World,
        args: &[Field],
        env: &Assignments,
        streams: Streams,
    ) -> Vec<World> {
        let started = start::sourced(&self.site(&world, env), args, world.scope.dialect);
        let name = &started.program.name;
        let is_setup =
            name.starts_with('.') || matches!(name.as_str(), "activate" | "env" | "nvm.sh" | "profile");
        if !is_setup {
            let mut ends = self.run(world, started, env.clone(), streams);
            ends.iter_mut().for_each(|end| end.scope.exited |= end.status == Some(2));
            return ends;
        }
        self.trace.uses_cwd |= started.uses_cwd;
        if let Fact::No(cause) = started.installed {
            self.trace.obstacles.push(Cause { code: Code::NEVER_STARTED, ..cause });
            // A plain sh gives up the whole command line here.
            world.scope.exited |= world.scope.dialect.may_be_plain();
            return vec![world.with_status(1)];
        }
        if let Some(folder) =
            started.program.path.as_deref().and_then(Path::parent).filter(|_| name == "activate")
        {
            let mut search = Value::Text(format!("{}:", folder.display()));
            search.append(self.variable(&world, "PATH").unwrap_or(Value::EMPTY));
            world.scope.variables.insert("PATH".to_owned(), search);
        }
        world.scope.profile_read = true;
        vec![world.with_status(0)]
    }

    fn change_folder(&mut self, mut world: World, target: Option<&Field>) -> World {
        let home = Field::literal(&self.machine.home().to_string_lossy());
        let target = target.unwrap_or(&home);
        let site = self.site(&world, &Assignments::new());
        let Some(folder) = site.path(target) else {
            world.scope.cwd = None;
            return world.with_test(None);
        };
        let exists = site.is_hidden(&folder) || self.machine.is_dir(&folder);
        self.trace.uses_cwd |= !target.text().starts_with('/');
        self.trace.personal_paths.extend(personal_path(target));
        if !exists {
            let shown = if target.private { target.written.clone() } else { folder.display().to_string() };
            let text = format!("The command first changes to {shown}, which does not exist.");
            let fix = "Change to the project folder by the host's own variable, in double quotes.";
            self.trace.obstacles.push(Cause::new(Code::NEVER_STARTED, text).fix(fix));
            return world.with_status(1);
        }
        world.scope.cwd = Some(folder);
        world.with_status(0)
    }

    /// Whether the folder of a redirect's file is there.
    pub(super) fn can_write(&mut self, world: &World, target: &Field) -> bool {
        let site = self.site(world, &Assignments::new());
        let folder = site.path(target).and_then(|path| path.parent().map(Path::to_owned));
        let is_there = |folder: &Path| {
            // A fixture or an image need not hold the folders that every system has.
            ["/dev", "/tmp", "/var/log", "/var/tmp"].iter().any(|usual| folder == Path::new(usual))
                || Some(folder) == world.scope.cwd.as_deref()
                || site.is_hidden(folder)
                || self.machine.is_dir(folder)
        };
        let can = self.handler.text.contains("mkdir") || folder.as_deref().is_none_or(is_there);
        self.trace.uses_cwd |= !target.text().starts_with('/');
        if !can {
            let text =
                format!("The folder of {} does not exist, so the shell skips that command.", target.written);
            self.trace.obstacles.push(Cause::new(Code::NEVER_STARTED, text).fix("Create the folder first."));
        }
        can
    }

    fn test(&mut self, world: World, args: &[Field]) -> World {
        let negations = args.iter().take_while(|arg| arg.text() == "!").count();
        let is_plain = |field: &Field| field.value.text().is_some_and(|text| !text.contains(['*', '?', '[']));
        let result = match &args[negations..] {
            [] => Some(false),
            [operand] => is_filled(operand),
            [operator, operand] => match operator.text() {
                "-n" => is_filled(operand),
                "-z" => is_filled(operand).map(|filled| !filled),
                operator => self.test_file(&world, operator, operand),
            },
            [left, operator, right] if is_plain(left) && is_plain(right) => match operator.text() {
                "=" | "==" | "-eq" => Some(left.value == right.value),
                "!=" | "-ne" => Some(left.value != right.value),
                _ => None,
            },
            _ => None,
        };
        world.with_test(result.map(|holds| holds == (negations % 2 == 0)))
    }

    fn test_file(&mut self, world: &World, operator: &str, operand: &Field) -> Option<bool> {
        self.trace.uses_cwd |= !operand.text().starts_with('/');
        let site = self.site(world, &Assignments::new());
        let path = site.path(operand)?;
        if site.is_hidden(&path) {
            // A test for the guard's own presence passes, since programs elsewhere are assumed installed.
            return (self.handler.text.matches(&file_name(&path)).count() > 1).then_some(true);
        }
        let stat = self.machine.stat(&path).filter(|_| operand.value != Value::EMPTY);
        Some(match operator {
            "-e" | "-r" => stat.is_some(),
            "-f" => stat.is_some_and(|stat| stat.kind == FileKind::File),
            "-d" => stat.is_some_and(|stat| stat.kind == FileKind::Folder),
            "-s" => stat.is_some_and(|stat| stat.len > 0),
            "-x" => stat.is_some_and(|stat| stat.mode & 0o111 != 0),
            _ => return None,
        })
    }
}

fn holds(fact: &Fact) -> Option<bool> {
    match fact {
        Fact::Yes(_) => Some(true),
        Fact::No(_) => Some(false),
        Fact::Unknown(_) => None,
    }
}

fn is_filled(field: &Field) -> Option<bool> {
    match &field.value {
        Value::Text(text) => Some(!text.is_empty()),
        Value::Event => Some(true),
        Value::Unknown => None,
    }
}

fn declare(world: &mut World, builtin: &str, arg: &Field) {
    let (name, value) = match (arg.text().split_once('='), &arg.value) {
        (Some((name, value)), Value::Text(_)) => (name, Some(Value::Text(value.to_owned()))),
        (Some((name, _)), Value::Event | Value::Unknown) => (name, Some(Value::Unknown)),
        (None, _) => (arg.text(), (builtin == "unset").then_some(Value::EMPTY)),
    };
    world.scope.variables.extend(value.map(|value| (name.to_owned(), value)));
    if builtin != "readonly" {
        world.scope.exported.insert(name.to_owned());
    }
}

fn set_options(world: &mut World, words: &[&str]) {
    let mut on = true;
    for word in words {
        if word.starts_with(['-', '+']) {
            on = word.starts_with('-');
        }
        if *word == "errexit" || (word.starts_with(['-', '+']) && word.contains('e')) {
            world.scope.errexit = on;
        } else if *word == "pipefail" {
            world.scope.pipefail = on;
        }
    }
}
