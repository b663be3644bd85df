//! Repairs to a hook's command line.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::config::Config;
use super::{Patient, Repair};
use crate::model::{Code, CommandHandler, Handler, Program, Start, SurveyedHook};

macro_rules! pattern {
    ($name:ident = $source:literal) => {
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($source).expect("the pattern is valid"));
    };
}

pattern!(WORD = r#"(?:"(?:\\.|[^"\\])*"|'[^']*'|\$\([^)]*\)|[^\s;&|<>])+"#);
pattern!(UNQUOTED = r#""(?:\\.|[^"\\])*"|'[^']*'|(\$\([^)]*\)|\$\{[^}]*\}|\$[A-Za-z_]+)"#);
pattern!(
    TAIL = r"(\s*(\|\|\s*(true|:|exit 0)|;\s*(true|exit 0)|(&|\d)?>>?\s*/dev/null|2>&1|\|\s*(cat|tee [^|;&]+)|&))+\s*$"
);
pattern!(SEPARATOR = r"\\([\w.])");
pattern!(PLAIN_SH = r"^(/usr)?(/bin/)?sh ");

pub(super) fn repairs(patient: Patient) -> Vec<Repair> {
    let Some(hook @ SurveyedHook { hook: crate::model::Hook { handler: Handler::Command(command), .. }, .. }) =
        patient.hook
    else {
        return Vec::new();
    };
    // Every rewrite here is POSIX syntax.
    if matches!(&command.start, Start::Shell { shell, .. } if crate::hosts::protocol::is_powershell(shell)) {
        return Vec::new();
    }
    let line = Line { patient, hook, command };
    let repair = |(what, text): (&str, String), is_safe| {
        let config = Config::at(patient.launch.machine, &command.origin)?;
        let node = config.value().filter(|node| node.as_str() == Some(&command.text))?;
        Some(Repair { what: what.to_owned(), is_safe, edit: config.set(node, &text.into())? })
    };
    let safe = line
        .rewritten()
        .into_iter()
        .filter(|(_, text)| *text != command.text)
        .filter_map(|it| repair(it, true));
    safe.chain(line.adapted().and_then(|it| repair(it, false))).collect()
}

struct Line<'a> {
    patient: Patient<'a>,
    hook: &'a SurveyedHook,
    command: &'a CommandHandler,
}

impl Line<'_> {
    fn rewritten(&self) -> Vec<(&'static str, String)> {
        let (text, code) = (&self.command.text, self.patient.finding.code);
        let is = |codes: &[Code]| codes.contains(&code) && matches!(self.command.start, Start::Shell { .. });
        let mut lines = Vec::new();
        if is(&[Code::PATH_SPLIT, Code::UNQUOTED_PATH]) {
            let quote = |found: &Captures| {
                found.get(1).map_or(found[0].to_owned(), |it| format!("\"{}\"", it.as_str()))
            };
            let project = self.patient.launch.project.to_string_lossy();
            lines.push(("Quote the path in the command", UNQUOTED.replace_all(text, quote).into_owned()));
            lines.push(("Quote the path in the command", text.replace(&*project, &format!("\"{project}\""))));
        }
        if is(&[Code::RELATIVE_PATH, Code::ROOT_START_ONLY, Code::PROGRAM_MISSING, Code::PERSONAL_PATH]) {
            let anchored = self
                .hook
                .inspection
                .programs
                .iter()
                .fold(text.clone(), |text, it| self.anchored(&text, it).unwrap_or(text));
            lines.push(("Anchor the script's path", anchored));
        }
        if is(&[Code::RELATIVE_PATH, Code::ROOT_START_ONLY]) {
            lines.push((
                "Run the hook in the project folder",
                format!("cd \"{}\" && {text}", self.anchor().0),
            ));
        }
        if is(&[Code::ANSWER_LOST, Code::ANSWER_DISCARDED, Code::DENIAL_LOST]) {
            lines.push(("Let the guard's answer reach the host", TAIL.replace(text, "").into_owned()));
            lines.push(("Start the guard without a login shell", text.replacen("sh -lc ", "sh -c ", 1)));
        }
        if is(&[Code::BACKSLASHES_LOST]) {
            lines.push((
                "Write the path with forward slashes",
                SEPARATOR.replace_all(text, "/$1").into_owned(),
            ));
        }
        if is(&[Code::BASH_ONLY]) {
            lines.push(("Start the script with bash", PLAIN_SH.replace(text, "bash ").into_owned()));
            lines.push(("Run the command with bash", format!("bash -c '{}'", text.replace('\'', r"'\''"))));
        }
        lines
    }

    /// The words for the project folder that this host's hooks can rely on, and the folder that they mean.
    fn anchor(&self) -> (String, PathBuf) {
        let (machine, project) = (self.patient.launch.machine, self.patient.launch.project);
        let mut variables = self.command.env.iter().filter(|(name, _)| name.ends_with("_PROJECT_DIR"));
        let own = variables
            .clone()
            .find(|(name, _)| !name.starts_with("CLAUDE"))
            .filter(|_| !self.is_claudes_file());
        match (own.or_else(|| variables.next()), machine.checkout(project)) {
            (Some((name, value)), _) => (format!("${name}"), value.into()),
            (None, Some(checkout)) => ("$(git rev-parse --show-toplevel)".to_owned(), checkout.root),
            (None, None) => (project.to_string_lossy().into_owned(), project.to_owned()),
        }
    }

    /// Several hosts read such a file.
    fn is_claudes_file(&self) -> bool {
        self.command.origin.path().parent().is_some_and(|folder| folder.ends_with(".claude"))
    }

    /// The line, with the word that names this program replaced by a path that always finds it.
    fn anchored(&self, line: &str, program: &Program) -> Option<String> {
        let machine = self.patient.launch.machine;
        let word = WORD
            .find_iter(line)
            .find(|word| word.as_str().trim_end_matches(['"', '\'']).ends_with(&program.name))?;
        let (anchor, base) = self.anchor();
        let file = self.meant_file(program.path.as_ref()?, &base)?;
        let (anchor, rest) = match (file.strip_prefix(&base), file.strip_prefix(machine.home())) {
            (Ok(rest), _) => (anchor, rest),
            (_, Ok(rest)) if word.as_str().contains('/') => ("$HOME".to_owned(), rest),
            _ => return None,
        };
        let rest = machine.os().with_slashes(rest.to_str()?);
        let rest = shlex::try_quote(&rest).ok()?;
        Some(format!("{}\"{anchor}\"/{rest}{}", &line[..word.start()], &line[word.end()..]))
    }

    /// The file itself, or else the one that the longest end of its path names from a likely folder.
    fn meant_file(&self, path: &Path, base: &Path) -> Option<PathBuf> {
        let machine = self.patient.launch.machine;
        let folders = [base, self.command.origin.path().parent()?, machine.home()];
        let parts: Vec<_> = path.iter().skip(1).collect();
        let ends = (0..parts.len()).map(|skipped| parts[skipped..].iter().collect::<PathBuf>());
        let guesses = ends.flat_map(|end| folders.map(|folder| folder.join(&end)));
        [path.to_owned()].into_iter().chain(guesses).find(|file| machine.is_file(file))
    }

    /// A script that speaks Claude Code's dialect is carried by `census hook`, and stays as it is.
    fn adapted(&self) -> Option<(&'static str, String)> {
        let Patient { finding, host, census, .. } = self.patient;
        let text = &self.command.text;
        let codes =
            [Code::DENIAL_LOST, Code::CALL_MISREAD, Code::REPLY_IGNORED, Code::WRONG_INPUT, Code::EXIT_ONE];
        let is_simple =
            WORD.replace_all(text, "").trim().is_empty() && !WORD.find(text)?.as_str().contains('=');
        let is_shared = self.is_claudes_file() && host.table().hook_config != ".claude/settings.json";
        let is_adapted = self.hook.inspection.programs.iter().any(|program| program.adapter.is_some());
        let line = format!("{} hook --host {} -- {text}", shlex::try_quote(census).ok()?, host.id());
        (codes.contains(&finding.code) && is_simple && !is_shared && !is_adapted).then_some((
            "Start the guard through `census hook`, which translates for it and fails closed",
            line,
        ))
    }
}
