//! Common mistakes that a guard's text shows. A hint can lower a label and never raise one, and a probe overrules it.

mod input;
mod shell;

use std::sync::Arc;

pub use shell::{bash_only, bash_only_cause, missing_dependency};

use super::file_name;
use super::language::{Dialect, Language};
use super::start::Started;
use super::trace::Trace;
use super::verdict::Subject;
use crate::machine::Read;
use crate::model::{Cause, Code, Origin, Source};

/// Longer files are bundles, whose text says nothing about what runs.
const MAX_BYTES: u64 = 96 * 1024;

/// Signs that a guard may exit with 2, by itself or through code that it hands over to.
const MAY_EXIT_TWO: [&str; 9] =
    ["exit 2", "exit(2", "exitCode", "return 2", "exit $", "exit \"$", "exit(main", "exec ", "source "];

/// A guard's code.
struct Text<'a> {
    /// How a sentence about it begins.
    name: &'a str,
    language: Language,
    /// With its comment lines blanked, so that offsets stay.
    code: String,
    /// Absent for code inside the command line.
    source: Option<Arc<Source>>,
}

impl<'a> Text<'a> {
    fn new(name: &'a str, language: Language, text: &str, source: Option<Arc<Source>>) -> Self {
        let mark = if language == Language::JavaScript { ["//", "/*", "* "].as_slice() } else { &["#"] };
        let blanked = |line: &str| {
            let is_comment = mark.iter().any(|mark| line.trim_start().starts_with(mark));
            if is_comment { " ".repeat(line.len()) } else { line.to_owned() }
        };
        Self { name, language, code: text.split('\n').map(blanked).collect::<Vec<_>>().join("\n"), source }
    }

    /// Where `word` stands, other than as part of a longer name.
    fn find(&self, word: &str) -> Option<usize> {
        let is_name = |c: char| c.is_alphanumeric() || c == '_';
        self.code.match_indices(word).map(|(at, _)| at).find(|&at| {
            !(word.starts_with(is_name) && self.code[..at].ends_with(is_name)
                || word.ends_with(is_name) && self.code[at + word.len()..].starts_with(is_name))
        })
    }

    fn has_any(&self, pieces: &[&str]) -> bool {
        pieces.iter().any(|piece| self.code.contains(piece))
    }

    /// Points the cause at the first use of `word`.
    fn blame(&self, cause: Cause, word: &str) -> Cause {
        match self.find(word).and_then(|at| self.origin(at, word)) {
            Some(origin) => cause.at(origin),
            None => cause,
        }
    }

    fn origin(&self, at: usize, word: &str) -> Option<Origin> {
        self.source.as_ref().map(|source| Origin::new(source, at..at + word.len()))
    }
}

/// Hints from the command line's own text.
pub fn of_command(subject: Subject, trace: &Trace) -> Vec<Cause> {
    let text = Text::new("The command", Language::Shell, &subject.command.text, None);
    let is_the_guard = trace.runs.is_empty();
    let mut causes = Vec::from_iter(input::invented_variable(subject, &text, None));
    if is_the_guard {
        causes.extend(input::misread_field(subject, &text));
        causes.extend(exit_one(subject, &text));
        causes.extend(nested_decision(subject, &text));
    }
    causes
}

/// Hints from a program's script or inline code.
pub fn of_program(subject: Subject, started: &Started) -> Vec<Cause> {
    let machine = subject.launch.machine;
    let Some(interpreter) = &started.interpreter else { return Vec::new() };
    let Some(language) = Language::of_interpreter(&file_name(interpreter)) else { return Vec::new() };
    let text = match (&started.inline, &started.program.path) {
        (Some(code), _) => Text::new("The inline code", language, code, None),
        (None, Some(path)) if machine.stat(path).is_some_and(|stat| stat.len <= MAX_BYTES) => {
            match machine.read(path) {
                Read::Text(source) => {
                    Text::new(&started.program.name, language, &source.text, Some(source.clone()))
                }
                Read::Unreadable(cause) => return vec![cause],
                Read::Absent => return Vec::new(),
            }
        }
        (None, _) => return Vec::new(),
    };
    if let Some(cause) = misread_script(&text, interpreter) {
        return vec![cause];
    }
    let mut causes = Vec::new();
    if language == Language::Shell {
        causes.extend(shell::dependency(subject, &text));
        causes.extend(shell::plain_sh(&text, Dialect::of(machine, interpreter)));
        causes.extend(input::unset_folder(subject, &text, &started.program));
    }
    if !input::reads_standard_input(&text) {
        causes.extend(input::invented_variable(subject, &text, Some(&started.program)));
    }
    causes.extend(input::misread_field(subject, &text));
    causes.extend(exit_one(subject, &text));
    causes.extend(nested_decision(subject, &text));
    causes
}

fn misread_script(text: &Text, interpreter: &str) -> Option<Cause> {
    let (source, name) = (text.source.as_ref()?, text.name);
    let written = Language::of_script(&source.path, &source.text)?;
    let cause = |text: String| Cause::new(Code::SCRIPT_MISREAD, text);
    if written != text.language {
        let cause = cause(format!(
            "{name} is written in {}, and `{interpreter}` is made to read it.",
            written.as_str()
        ));
        return Some(cause.fix("Start it with its own interpreter."));
    }
    (written == Language::Shell && source.text.contains("\r\n")).then(|| {
        cause(format!(
            "{name} has CRLF line ends, and the shell takes each carriage return for part of a word."
        ))
        .fix("Save the file with LF line ends.")
    })
}

fn exit_one(subject: Subject, text: &Text) -> Option<Cause> {
    const OTHER_WAYS: [&str; 3] = ["Exit(2", "ecision", "\"permission\""];
    const REFUSALS: [&str; 6] = ["block", "denied", "not allowed", "forbidden", "refus", "prohibit"];
    if !subject.ignores_exit_one() || text.has_any(&MAY_EXIT_TWO) || text.has_any(&OTHER_WAYS) {
        return None;
    }
    let (exit, at) =
        ["exit 1", "exit(1)"].into_iter().find_map(|exit| Some((exit, text.code.rfind(exit)?)))?;
    let lines_before = text.code[..at].rsplit('\n').take(5).collect::<String>().to_lowercase();
    REFUSALS.iter().any(|word| lines_before.contains(word)).then(|| {
        let sentence = format!(
            "{} refuses with exit 1, which {} takes for an error: the call runs.",
            text.name, subject.host.name
        );
        Cause::new(Code::EXIT_ONE, sentence).at(text.origin(at, exit))
    })
}

/// It refuses in Claude Code's JSON and in no other way, on a host that ignores that.
fn nested_decision(subject: Subject, text: &Text) -> Option<Cause> {
    const WRAPPER: &str = "hookSpecificOutput";
    let decisions = text.code.matches("permissionDecision").count()
        - text.code.matches("permissionDecisionReason").count();
    let is_only_way = (1..=text.code.matches(WRAPPER).count()).contains(&decisions)
        && !text.has_any(&MAY_EXIT_TWO)
        && !text.code.contains("decision")
        && (subject.ignores_exit_one() || !text.has_any(&["exit 1", "exit(1"]));
    (is_only_way && subject.host.hook_code.ignores_nested_decision.contains(&subject.hook.event)).then(|| {
        let (name, host, event) = (text.name, &subject.host.name, &subject.hook.event);
        let sentence = format!(
            "{name} refuses inside `{WRAPPER}`, which {host} ignores under `{event}`: the call runs."
        );
        text.blame(Cause::new(Code::REPLY_IGNORED, sentence), WRAPPER)
    })
}
