//! Finds the program behind one command, with wrappers, interpreters and package runners peeled off.

mod interpreters;
mod options;
mod packages;
mod site;
mod windows;
mod wrappers;

use std::collections::BTreeMap;

pub use packages::package_name;
pub use site::{Site, personal_path};
pub use windows::needs_git_bash;

use super::file_name;
use super::language::{Dialect, Language};
use super::trace::{Field, Value};
use crate::machine::Os;
use crate::model::{Cause, Code, Fact, Program};
use site::Found;

pub enum Target {
    Program(Box<Started>),
    /// `env`, `timeout` and their kin, with the command that they run.
    Wrapped {
        fields: Vec<Field>,
        assignments: Vec<(String, Value)>,
        doubt: Option<Cause>,
    },
    /// `bash -c line`
    Line {
        shell: String,
        line: String,
        arguments: Vec<Value>,
        login: bool,
        errexit: bool,
        nounset: bool,
        pipefail: bool,
    },
    /// What census does not follow, as a noun phrase.
    Unreadable(String),
}

#[derive(Debug, Clone)]
pub struct Started {
    pub program: Program,
    pub installed: Fact,
    /// The interpreter that reads it, by name or path. Absent for a compiled program.
    pub interpreter: Option<String>,
    /// The code of `python -c` and its kin.
    pub inline: Option<String>,
    /// Its package is not on disk, and is downloaded when it is called.
    pub fetched: bool,
    /// Its path holds the project's, unquoted.
    pub unquoted: bool,
    pub uses_cwd: bool,
    pub personal_path: Option<String>,
}

pub fn resolve(site: &Site, fields: &[Field]) -> Target {
    let Some((first, args)) = fields.split_first() else {
        return Target::Unreadable("no program".to_owned());
    };
    let name = file_name(first.text());
    let name = name.trim_end_matches(".exe").trim_end_matches(".cmd");
    wrappers::unwrap(site, name, first, args)
        .or_else(|| packages::run(site, name, first, args))
        .or_else(|| interpreters::run(site, name, first, args))
        .unwrap_or_else(|| direct(site, first, args).into())
}

/// The file of `. file`, which the running shell reads itself.
pub fn sourced(site: &Site, fields: &[Field], dialect: Dialect) -> Started {
    let shell = if dialect.may_be_plain() { "sh" } else { "bash" };
    script(site, shell, &fields[0], &fields[1..])
}

fn direct(site: &Site, file: &Field, args: &[Field]) -> Started {
    let mut started = Started::new(site, file, args, site.executable(file));
    if let Some(path) = started.program.path.as_deref().filter(|path| site.machine.is_file(path)) {
        let (starts, interpreter) = site.shebang(path);
        started.installed = started.installed.and(starts);
        started.interpreter = interpreter;
        if site.machine.os() == Os::Windows && !site.in_posix_shell && Os::Windows.is_path(file.text()) {
            started.installed.require(windows::starts_by_itself(site.machine, path));
        }
    }
    started.uses_cwd &= site.machine.os().is_path(file.text());
    started
}

fn script(site: &Site, interpreter: &str, file: &Field, args: &[Field]) -> Started {
    let mut found = site.script(file);
    if let (Fact::No(_), Some(path)) = (&found.fact, &found.path) {
        let completions: &[&str] = match Language::of_interpreter(&file_name(interpreter)) {
            Some(Language::JavaScript) => &[".js", ".ts", "/index.js", "/index.ts"],
            Some(Language::Python) => &["/__main__.py"],
            Some(Language::Shell | Language::Other) | None => &[],
        };
        let completed = |ending| site.script(&Field::literal(&format!("{}{ending}", path.display())));
        found = completions.iter().map(completed).find(|found| found.fact.is_yes()).unwrap_or(found);
    }
    Started { interpreter: Some(interpreter.to_owned()), ..Started::new(site, file, args, found) }
}

/// The last part of a path that was not resolved. A slash inside `$(…)` divides nothing.
fn written_name(file: &Field) -> String {
    let name = file_name(file.text().trim_end_matches('"'));
    let is_cut = name.matches(')').count() > name.matches('(').count();
    if is_cut { file.text().to_owned() } else { name }
}

impl Started {
    fn new(site: &Site, file: &Field, args: &[Field], found: Found) -> Self {
        let mut name = found.path.as_ref().map_or_else(|| written_name(file), file_name);
        let is_there = found.path.as_ref().is_some_and(|path| site.machine.is_file(path));
        let mut installed = windows::lost_backslashes(file).filter(|_| !is_there).unwrap_or(found.fact);
        if let Some(whole) = installed.is_no().then(|| split_path(site, file, args)).flatten() {
            name = whole;
            let text = format!("The shell cuts the path of {name} at a space, and finds no such program.");
            installed = Cause::new(Code::PATH_SPLIT, text).fix(quoting_fix(file)).no();
        }
        let args = args.iter().map(|arg| arg.text().to_owned()).collect();
        Self {
            program: Program { name, path: found.path, args, env: BTreeMap::new(), adapter: None },
            installed,
            interpreter: None,
            inline: None,
            fetched: false,
            unquoted: file.unquoted_root,
            uses_cwd: !site.machine.os().is_absolute(file.text()),
            personal_path: personal_path(file),
        }
    }

    /// The same program, which also needs what starts it.
    fn needing(mut self, site: &Site, starter: &Field) -> Self {
        let needed = match starter.value.text() {
            Some(name @ ("sh" | "/bin/sh")) => site.interpreter(name),
            Some(_) | None => site.executable(starter).fact,
        };
        self.installed = self.installed.and(windows::lost_backslashes(starter).unwrap_or(needed));
        let os = site.machine.os();
        self.uses_cwd |= os.is_path(starter.text()) && !os.is_absolute(starter.text());
        self.unquoted |= starter.unquoted_root;
        self.personal_path = self.personal_path.or_else(|| personal_path(starter));
        self
    }
}

impl From<Started> for Target {
    fn from(started: Started) -> Self {
        Self::Program(Box::new(started))
    }
}

/// The name of the file that the command would have found, had its path stayed one word.
fn split_path(site: &Site, file: &Field, args: &[Field]) -> Option<String> {
    const MAX_SPACES: usize = 8;
    let mut whole = file.value.text()?.to_owned();
    args.iter().take(MAX_SPACES).find_map(|arg| {
        whole = format!("{whole} {}", arg.text());
        let path = site.path(&Field::literal(&whole))?;
        site.machine.is_file(&path).then(|| file_name(path))
    })
}

fn quoting_fix(file: &Field) -> String {
    if file.unquoted_root {
        format!("Write \"{}\", with the double quotes.", file.written)
    } else if file.written.contains("''") || file.written.contains("\"'") {
        "Take the quotes off the variable: the host quotes its value itself.".to_owned()
    } else {
        Code::PATH_SPLIT.fix.to_owned()
    }
}
