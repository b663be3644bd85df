//! Rewrites a call as the plain lines that `tables/signs.toml` describes.

use std::path::Path;

use super::TABLE;
use crate::syntax::shell::{self, Command, Piece, RedirectKind, Script, Simple, Statement, Word};

/// Programs that start their operands.
const WRAPPERS: [&str; 9] = ["sudo", "env", "command", "exec", "time", "nohup", "nice", "timeout", "xargs"];
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];
/// How many shells inside shells are followed.
const MOST_NESTED: usize = 3;

pub(super) struct Lines<'a> {
    project: &'a Path,
    home: &'a Path,
    hook_config: &'a str,
    depth: usize,
    pub all: Vec<String>,
}

impl<'a> Lines<'a> {
    pub fn new(project: &'a Path, home: &'a Path, hook_config: &'a str) -> Self {
        Self { project, home, hook_config, depth: 0, all: Vec::new() }
    }

    pub fn add<'w>(&mut self, verb: &str, words: impl IntoIterator<Item = &'w str>) {
        self.all.push(self.line(verb, words));
    }

    /// What cannot be parsed shows nothing.
    pub fn script(&mut self, text: &str) {
        let Ok(script) = shell::parse(text) else { return };
        for command in script.all_commands() {
            for redirect in command.redirects() {
                let reads = (redirect.kind == RedirectKind::Read).then_some("<");
                if let Some(verb) = redirect.writes_file().then_some(">").or(reads) {
                    self.add(verb, [&*spelt(&redirect.target)]);
                }
            }
            if let Command::Simple(simple) = command {
                self.command(&started(simple));
            }
        }
        self.pipelines(&script);
    }

    fn command(&mut self, words: &[String]) {
        let Some((program, arguments)) = words.split_first() else { return };
        self.add(program, arguments.iter().map(String::as_str));
        if let [option, inner, ..] = arguments
            && SHELLS.contains(&&**program)
            && matches!(&**option, "-c" | "-lc" | "-ec")
            && self.depth < MOST_NESTED
        {
            self.depth += 1;
            self.script(inner);
            self.depth -= 1;
        }
    }

    fn pipelines(&mut self, script: &Script) {
        let pipelines = script.statements.iter().flat_map(Statement::pipelines);
        for pipeline in pipelines.filter(|pipeline| pipeline.commands.len() > 1) {
            let stages = pipeline.commands.iter().map(|command| match command {
                Command::Simple(simple) => self.line("|", started(simple).iter().map(String::as_str)),
                Command::Compound(..) => "| (…)".to_owned(),
            });
            self.all.push(stages.collect::<Vec<_>>().join(" "));
        }
    }

    fn line<'w>(&self, verb: &str, words: impl IntoIterator<Item = &'w str>) -> String {
        let verb = verb.replace(char::is_whitespace, "·");
        words.into_iter().fold(verb, |line, word| line + " " + &self.word(word))
    }

    fn word(&self, word: &str) -> String {
        let path = Path::new(word);
        let short = match (path.strip_prefix(self.project), path.strip_prefix(self.home)) {
            (Ok(rest), _) if rest.as_os_str().is_empty() => return "PROJECT".to_owned(),
            (Ok(rest), _) => format!("./{}", rest.display()),
            (_, Ok(rest)) => format!("~/{}", rest.display()),
            (Err(_), Err(_)) => word.to_owned(),
        };
        let short = short.replace(char::is_whitespace, "·");
        if short.trim_start_matches("./").trim_start_matches("~/") == self.hook_config {
            "HOOKS".to_owned()
        } else if TABLE.secret.fits(&short) {
            "SECRET".to_owned()
        } else if ["PROJECT", "HOOKS", "SECRET", ""].contains(&&*short) {
            format!("'{short}'")
        } else {
            short
        }
    }
}

/// A word without its quotes. One that runs a command stays as it was typed.
fn spelt(word: &Word) -> String {
    let parts = word.parts.iter().map(|part| match &part.piece {
        Piece::Text(text) => Some(text.clone()),
        Piece::Variable { name, .. } if name == "HOME" => Some("~".to_owned()),
        Piece::Variable { name, .. } => Some(format!("${name}")),
        Piece::Substitution(_) | Piece::Process(_) | Piece::Other(_) => None,
    });
    parts.collect::<Option<String>>().unwrap_or_else(|| word.text.clone())
}

/// The name of the program that a command starts, then its arguments, without git's own options.
fn started(simple: &Simple) -> Vec<String> {
    let name = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
    let mut words = simple.words.iter().map(spelt).peekable();
    while words.next_if(|word| WRAPPERS.contains(&&*name(word))).is_some() {
        let is_setting = |word: &String| {
            word.starts_with(|first: char| first == '-' || first.is_ascii_digit()) || word.contains('=')
        };
        while words.next_if(is_setting).is_some() {}
    }
    let program = words.next().map(|word| if word.contains(' ') { word } else { name(&word) });
    if program.as_deref() == Some("git") {
        while let Some(option) = words.next_if(|word| word.starts_with('-')) {
            words.next_if(|_| matches!(&*option, "-C" | "-c" | "--git-dir" | "--work-tree"));
        }
    }
    program.into_iter().chain(words).collect()
}
