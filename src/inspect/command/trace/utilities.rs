//! Everyday programs that are never the guard themselves.

use std::path::Path;

use super::commands::Assignments;
use super::{Field, Streams, Tracer, Value, World};
use crate::inspect::command::{file_name, hints};
use crate::model::{Cause, Code};

const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
/// They read standard input unless they are given files.
const FILTERS: [&str; 13] =
    ["jq", "grep", "egrep", "fgrep", "sed", "head", "tail", "tr", "cut", "wc", "sort", "uniq", "base64"];
const REPORTERS: [&str; 7] = ["date", "whoami", "hostname", "uname", "mktemp", "ls", "id"];
const SILENT: [&str; 6] = ["mkdir", "touch", "chmod", "afplay", "notify-send", "terminal-notifier"];
/// Silent too, but they read standard input unless their last argument gives them something else.
const LISTENERS: [&str; 4] = ["logger", "paplay", "aplay", "say"];

impl Tracer<'_> {
    /// `None` when the command is no such utility. Each may fail, unless files show that it succeeds.
    pub(super) fn utility(
        &mut self,
        world: &World,
        fields: &[Field],
        streams: Streams,
    ) -> Option<Vec<World>> {
        let (program, args) = fields.split_first()?;
        let path = Path::new(program.value.text()?);
        let folder = path.parent()?.to_str()?;
        if !folder.is_empty() && !SYSTEM_FOLDERS.contains(&folder) {
            return None;
        }
        let words: Vec<&str> = args.iter().map(Field::text).collect();
        let mut world = world.clone().with_status(0);
        let name = file_name(path);
        let is_builtin = folder.is_empty() && matches!(name.as_str(), "echo" | "printf");
        let is_absent = !is_builtin
            && !self.machine.is_rooted()
            && !self.site(&world, &Assignments::new()).executable(program).fact.is_yes();
        let failed = world.stumble();
        let has_options = words.iter().any(|word| word.starts_with('-'));
        let (output, succeeds) = match (name.as_str(), words.as_slice()) {
            ("true", _) => (Value::EMPTY, true),
            ("echo", _) => (remark(echoed(args), args, streams), true),
            ("printf", ["%s" | "%s\\n" | "%s\n", _]) => (args[1].value.clone(), true),
            // As a format, the call would be changed.
            ("printf", _) => {
                (echoed(args).text().map_or(Value::Unknown, |text| Value::Text(text.to_owned())), true)
            }
            ("cat", [] | ["-"]) => (world.take_input(), true),
            ("tee", _) => {
                let output = world.take_input();
                world.print(output, streams.out);
                return Some(
                    [world.stumble(), world].into_iter().chain(is_absent.then_some(failed)).collect(),
                );
            }
            ("cat", ["/dev/stdin"]) => (world.take_input(), false),
            ("cat", _) => {
                world.take_input();
                (Value::Unknown, false)
            }
            ("dirname" | "basename" | "realpath", [_]) | ("readlink", ["-f", _]) => {
                let path = self.of_path(&world, &name, args.last()?);
                let is_known = path != Value::Unknown;
                (path, is_known)
            }
            ("git", _) => return Some(vec![self.git(world, args, streams)]),
            ("jq", _) if words.iter().any(|word| word.contains("halt_error")) => return None,
            (name, _) if FILTERS.contains(&name) => {
                return Some(vec![self.filter(world, program, &words, streams), failed]);
            }
            ("mkdir", ["-p", ..]) if self.make_folders(&mut world, &args[1..]) => (Value::EMPTY, true),
            (name, _) if REPORTERS.contains(&name) => (Value::Unknown, name != "ls" && !has_options),
            (name, _) if SILENT.contains(&name) || LISTENERS.contains(&name) => {
                self.trace.makes_folders |= name == "mkdir";
                let is_given = matches!(words[..], [.., before, _] if !before.starts_with('-'))
                    || matches!(words[..], [only] if !only.starts_with('-'));
                if LISTENERS.contains(&name) && !is_given {
                    world.take_input();
                }
                let talks = words.iter().any(|word| matches!(*word, "-v" | "-pv" | "-vp" | "--verbose"))
                    || (name == "notify-send"
                        && words.iter().any(|word| matches!(*word, "-p" | "--print-id")));
                (if talks { Value::Text("remark".to_owned()) } else { Value::EMPTY }, false)
            }
            _ => return None,
        };
        world.print(output, streams.out);
        Some([world].into_iter().chain((!succeeds || is_absent).then_some(failed)).collect())
    }

    fn of_path(&mut self, world: &World, utility: &str, operand: &Field) -> Value {
        let Some(path) = operand.value.text().map(Path::new) else { return Value::Unknown };
        self.trace.uses_cwd |= path.is_relative();
        let result = match utility {
            "basename" => Some(file_name(path).into()),
            "dirname" => {
                path.parent().map(|parent| if parent == Path::new("") { ".".into() } else { parent.into() })
            }
            _ => {
                self.site(world, &Assignments::new()).path(operand).and_then(|path| self.machine.real(&path))
            }
        };
        result.map_or(Value::Unknown, |path| Value::Text(path.display().to_string()))
    }

    fn git(&mut self, mut world: World, args: &[Field], streams: Streams) -> World {
        let words: Vec<&str> = args.iter().map(Field::text).collect();
        let start = match words.as_slice() {
            ["rev-parse", "--show-toplevel"] => {
                let moves = self.handler.cwd_moves && world.scope.cwd.as_ref() == Some(&self.handler.cwd);
                if let Some(nested) =
                    moves.then(|| self.machine.nested_repository(&self.handler.cwd)).flatten()
                {
                    let what = "that the guard starts once the agent is in the nested repository";
                    self.cannot_show(format!("{what} {}", nested.display()));
                }
                world.scope.cwd.clone()
            }
            ["-C", _, "rev-parse", "--show-toplevel"] => {
                self.site(&world, &Assignments::new()).path(&args[1])
            }
            _ => None,
        };
        let Some(start) = start else {
            world.print(Value::Unknown, streams.out);
            return world.with_test(None);
        };
        let has_git =
            self.machine.is_rooted() || !self.site(&world, &Assignments::new()).interpreter("git").is_no();
        match self.machine.checkout(&start).filter(|_| has_git) {
            Some(checkout) => {
                world.print(Value::Text(checkout.root.display().to_string()), streams.out);
                world
            }
            None => {
                let why = if has_git { "this folder is in no git repository" } else { "git is not on PATH" };
                let text = format!("`git rev-parse --show-toplevel` prints nothing, since {why}.");
                let fix = "Run `git init`, or give the guard an absolute path.";
                self.trace.obstacles.push(Cause::new(Code::NEVER_STARTED, text).fix(fix));
                self.trace.uses_cwd = true;
                world.with_status(128)
            }
        }
    }

    fn filter(&mut self, mut world: World, program: &Field, words: &[&str], streams: Streams) -> World {
        let name = file_name(program.text());
        if name == "jq" && self.site(&world, &Assignments::new()).executable(program).fact.is_no() {
            self.trace.doubts.push(hints::missing_dependency("The command", "jq"));
        }
        let has_flag =
            |letter| words.iter().any(|w| w.starts_with('-') && !w.starts_with("--") && w.contains(letter));
        if !(name == "jq" && has_flag('n')) {
            world.take_input();
        }
        let is_grep = name.ends_with("grep");
        if !(is_grep && has_flag('q')) {
            world.print(Value::Unknown, streams.out);
        }
        let is_test = is_grep || (name == "jq" && has_flag('e'));
        world.with_test((!is_test).then_some(true))
    }
}

fn echoed(args: &[Field]) -> Value {
    let mut line = Value::EMPTY;
    for (index, arg) in args.iter().skip_while(|arg| matches!(arg.text(), "-n" | "-e" | "-E")).enumerate() {
        line.append(Value::Text(if index == 0 { "" } else { " " }.to_owned()));
        line.append(arg.value.clone());
    }
    line
}

/// A line that begins with a plain word is no JSON decision, whatever is substituted into the rest.
fn remark(output: Value, args: &[Field], streams: Streams) -> Value {
    let opening = args.first().map(|arg| arg.written.trim_start_matches(['"', '\'']));
    let is_prose = opening.is_some_and(|text| text.starts_with(|c: char| c.is_alphabetic() || c == '['))
        && args.iter().all(|arg| !arg.written.contains('{'));
    if is_prose && streams.out == super::Sink::HostOut { Value::Text("remark".to_owned()) } else { output }
}
