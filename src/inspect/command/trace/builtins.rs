//! The shell's own commands.

use super::commands::Assignments;
use super::{Field, Streams, Traced, Tracer, Value, World, tangled};
use crate::inspect::command::file_name;
use crate::inspect::command::language::Dialect;
use crate::inspect::command::start::personal_path;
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
            ("ulimit", _) => {
                self.cannot_show("whether the guard runs within this `ulimit`");
                world.with_status(0)
            }
            (":" | "true" | "umask" | "wait" | "break" | "continue", _) => world.with_status(0),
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
            ("." | "source", [_, ..]) => return self.source(world, args, env, streams).map(Some),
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
                if set_options(&mut world, &words).is_none() {
                    self.cannot_show(format!("what `set {}` does to the guard", words.join(" ")));
                }
                world.with_status(0)
            }
            ("read", _) => {
                // Without `-r`, it eats the backslashes of the call's JSON.
                let is_whole = world.take_input() == Value::Event && words.contains(&"-r");
                let line = if is_whole { Value::Event } else { Value::Unknown };
                let names: Vec<&&str> = words.iter().filter(|word| !word.starts_with('-')).collect();
                let value = if names.len() == 1 && words.len() == 2 { line } else { Value::Unknown };
                world.scope.variables.extend(names.iter().map(|name| (name.to_string(), value.clone())));
                // It fails on input that does not end in a newline.
                return Ok(Some(vec![world.stumble(), world.with_status(0)]));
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

    fn change_folder(&mut self, mut world: World, target: Option<&Field>) -> World {
        let home = Field::literal(&self.machine.home().to_string_lossy());
        let target = target.unwrap_or(&home);
        let site = self.site(&world, &Assignments::new());
        let Some(folder) = site.path(target) else {
            world.scope.cwd = None;
            return world.with_test(None);
        };
        let exists = site.is_hidden(&folder) || self.machine.is_dir(&folder) || world.made.contains(&folder);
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

/// `None` if there is an option that is not followed.
fn set_options(world: &mut World, words: &[&str]) -> Option<()> {
    let mut on = true;
    for word in words {
        let letters = match *word {
            "errexit" => "e",
            "nounset" => "u",
            "pipefail" => "P",
            _ => {
                on = word.starts_with('-');
                word.strip_prefix(['-', '+'])?
            }
        };
        for letter in letters.chars() {
            match letter {
                'e' => world.scope.errexit = on,
                'u' => world.scope.nounset = on,
                'P' if !world.scope.dialect.may_be_plain() => world.scope.pipefail = on,
                'o' | 'x' | 'v' | 'E' => {}
                _ => return None,
            }
        }
    }
    Some(())
}
