//! Turns words into arguments: `~`, variables, substitutions and word splitting.

use super::{Field, Outcome, Sink, Streams, Traced, Tracer, Value, World, tangled};
use crate::inspect::command::language::Dialect;
use crate::syntax::shell::{Modifier, Piece, Script, Word};

/// Keeps a command that doubles a variable again and again from filling the memory.
const MAX_VALUE_BYTES: usize = 16 * 1024;
/// The same for one that uses a long variable again and again.
const MAX_EXPANDED_BYTES: usize = 512 * 1024;

/// Whether only a host would set this variable, so that it is empty where this host does not.
pub fn is_host_variable(name: &str) -> bool {
    name.ends_with("_PROJECT_DIR") || name.ends_with("PLUGIN_ROOT")
}

impl Tracer<'_> {
    /// `None` when it is not set.
    pub(super) fn variable(&self, world: &World, name: &str) -> Option<Value> {
        let text = |text: &str| Value::Text(text.to_owned());
        if let Some(value) = world.scope.variables.get(name) {
            return Some(value.clone());
        }
        match name {
            "?" => Some(world.status.map_or(Value::Unknown, |status| text(&status.to_string()))),
            "PWD" => {
                Some(world.scope.cwd.as_ref().map_or(Value::Unknown, |cwd| text(&cwd.to_string_lossy())))
            }
            "$" | "!" | "0" | "RANDOM" | "PPID" | "UID" | "OSTYPE" | "HOSTNAME" => Some(Value::Unknown),
            // census may itself be run by an agent, whose folder is not this hook's.
            _ if is_host_variable(name) || self.handler.withheld.contains(name) => {
                self.handler.env.get(name).map(|value| text(value))
            }
            _ => self.handler.env.get(name).map(String::as_str).or_else(|| self.machine.env(name)).map(text),
        }
    }

    /// The arguments that some words become.
    pub(super) fn fields(&mut self, world: &mut World, words: &[Word]) -> Traced<Vec<Field>> {
        let mut fields = Vec::new();
        for word in words {
            fields.extend(self.expand(world, word, true)?);
        }
        Ok(fields)
    }

    /// A word where the shell does not split, as in an assignment.
    pub(super) fn joined(&mut self, world: &mut World, word: &Word) -> Traced<Field> {
        Ok(self.expand(world, word, false)?.pop().unwrap_or_else(|| Field::empty(&word.text)))
    }

    fn expand(&mut self, world: &mut World, word: &Word, splits: bool) -> Traced<Vec<Field>> {
        let mut field = Field::empty(&word.text);
        let mut fields = Vec::new();
        for (index, part) in word.parts.iter().enumerate() {
            let value = match &part.piece {
                Piece::Text(text) if index == 0 && word.has_tilde() => self.tilde(world, text),
                Piece::Text(text) => Value::Text(text.clone()),
                Piece::Variable { name, modifier } => {
                    self.parameter(world, name, modifier.as_ref(), &mut field)?
                }
                Piece::Substitution(script) => self.substitute(world, script)?,
                Piece::Process(script) | Piece::Other(script) => {
                    self.substitute(world, script)?;
                    Value::Unknown
                }
            };
            let is_split = splits
                && !part.quoted
                && match &part.piece {
                    Piece::Variable { .. } => world.scope.dialect != Dialect::Zsh,
                    Piece::Substitution(_) => true,
                    Piece::Text(_) | Piece::Process(_) | Piece::Other(_) => false,
                };
            if let Some(text) = value.text().filter(|_| !matches!(part.piece, Piece::Text(_))) {
                // Each argument that it splits into carries the word as written.
                let splits = if is_split { text.split_ascii_whitespace().skip(1).count() } else { 0 };
                self.expanded += text.len() + splits * (size_of::<Field>() + word.text.len());
                if self.expanded > MAX_EXPANDED_BYTES {
                    return Err(tangled("so much text"));
                }
            }
            match value {
                Value::Text(text) if is_split => {
                    field.unquoted_root |= names_project(&part.piece);
                    for (index, piece) in text.split([' ', '\t', '\n']).enumerate() {
                        if index > 0 && field.value != Value::EMPTY {
                            fields.push(field.clone());
                            field.value = Value::EMPTY;
                        }
                        field.value.append(Value::Text(piece.to_owned()));
                    }
                }
                value => field.value.append(value),
            }
        }
        if (splits && word.has_pattern()) || field.text().len() > MAX_VALUE_BYTES {
            field.value = Value::Unknown;
        }
        if field.value != Value::EMPTY || !splits || word.parts.iter().any(|part| part.quoted) {
            fields.push(field);
        }
        Ok(fields)
    }

    fn tilde(&self, world: &World, text: &str) -> Value {
        let rest = text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let Some((rest, mut home)) = rest.zip(self.variable(world, "HOME")) else { return Value::Unknown };
        home.append(Value::Text(rest.to_owned()));
        home
    }

    fn parameter(
        &mut self,
        world: &mut World,
        name: &str,
        modifier: Option<&Modifier>,
        field: &mut Field,
    ) -> Traced<Value> {
        let value = self.variable(world, name);
        self.trace.uses_cwd |= name == "PWD";
        field.private |= value.is_some() && !is_host_variable(name) && !matches!(name, "HOME" | "PWD");
        let must_be_set = modifier.map_or(world.scope.nounset, |it| it.operator.ends_with('?'));
        if must_be_set && value.as_ref().is_none_or(|value| modifier.is_some() && *value == Value::EMPTY) {
            self.cannot_show(format!("that `${name}` is set, and without it the shell exits"));
        }
        let Some(Modifier { operator, operand }) = modifier else {
            let is_hidden = self.machine.project_only() || world.scope.profile_read;
            return Ok(value.unwrap_or_else(|| {
                field.unset = Some(name.to_owned());
                if is_hidden && !is_host_variable(name) { Value::Unknown } else { Value::EMPTY }
            }));
        };
        let present = value.clone().filter(|value| !operator.starts_with(':') || *value != Value::EMPTY);
        Ok(match (operator.trim_start_matches(':'), present) {
            (_, Some(Value::Unknown)) => Value::Unknown,
            ("-" | "=" | "?", Some(value)) => value,
            ("-" | "=", None) | ("+", Some(_)) => self.joined(world, operand)?.value,
            ("+", None) => Value::EMPTY,
            ("%", Some(Value::Text(text))) if operand.text == "/" => {
                Value::Text(text.strip_suffix('/').unwrap_or(&text).to_owned())
            }
            _ => Value::Unknown,
        })
    }

    /// What `$(…)` prints. Its ways are merged into one, in which whatever differs between them is unknown.
    fn substitute(&mut self, world: &mut World, script: &Script) -> Traced<Value> {
        let inner = World { captured: Value::EMPTY, ..world.clone() };
        let streams = Streams { out: Sink::Captured, err: Sink::HostErr };
        let ends = self.script(vec![inner], script, streams)?;
        let Some(first) = ends.first() else { return Ok(Value::Unknown) };
        let common = |read: fn(&World) -> &Value| {
            if ends.iter().all(|end| read(end) == read(first)) { read(first).clone() } else { Value::Unknown }
        };
        world.input = common(|end| &end.input);
        world.stumbled |= ends.iter().all(|end| end.stumbled);
        world.status = first.status.filter(|_| ends.iter().all(|end| end.status == first.status));
        for (run, outcome) in ends.iter().flat_map(|end| &end.ran) {
            if *outcome != Outcome::Denies && world.outcome(*run).is_none() {
                world.ran.push((*run, *outcome));
            }
        }
        Ok(match common(|end| &end.captured) {
            Value::Text(text) => Value::Text(text.trim_end_matches('\n').to_owned()),
            other => other,
        })
    }
}

fn names_project(piece: &Piece) -> bool {
    match piece {
        Piece::Variable { name, .. } => name.ends_with("_PROJECT_DIR"),
        Piece::Substitution(script) => {
            script.simple_commands().iter().any(|simple| simple.text.contains("--show-toplevel"))
        }
        Piece::Text(_) | Piece::Process(_) | Piece::Other(_) => false,
    }
}
