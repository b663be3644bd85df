//! Whether a file is where a command looks for it, and can be started.

use std::path::{Component, Path, PathBuf};

use crate::inspect::command::file_name;
use crate::inspect::command::language::{self, Shebang};
use crate::inspect::command::trace::Field;
use crate::machine::{FileKind, Machine, Os, normalize};
use crate::model::{Cause, Code, Fact, Origin, Source};

/// Where a command is started.
#[derive(Clone)]
pub struct Site<'a> {
    pub machine: &'a Machine,
    pub cwd: Option<PathBuf>,
    /// `PATH`.
    pub search: String,
    /// `PATH` may hold more than `search` shows.
    pub search_is_partial: bool,
    pub sets_exec_bit: bool,
    pub through_shell: bool,
    /// On Windows, only such a shell reads a `#!` line.
    pub in_posix_shell: bool,
}

pub struct Found {
    pub path: Option<PathBuf>,
    pub fact: Fact,
}

impl Site<'_> {
    /// `None` when the value, or the folder that it is relative to, is not known.
    pub fn path(&self, field: &Field) -> Option<PathBuf> {
        let written = self.machine.path_of(field.value.text()?);
        let path = if written.has_root() { written } else { self.cwd.as_ref()?.join(written) };
        // After a symlink, `..` leads somewhere else than its text says.
        let climbs = path.components().any(|part| part == Component::ParentDir);
        Some(climbs.then(|| self.machine.real(&path)).flatten().unwrap_or_else(|| normalize(&path)))
    }

    /// Whether `--project-only` hides the path, or the target of a symlink on the way to it.
    pub fn is_hidden(&self, path: &Path) -> bool {
        let machine = self.machine;
        let leaves = || {
            let link = path.ancestors().find(|part| machine.exists(part) || machine.is_symlink(part));
            link.is_some_and(|link| !machine.exists(link))
        };
        machine.hides(path) || (machine.project_only() && leaves())
    }

    /// A program that only has to be there.
    pub fn interpreter(&self, name: &str) -> Fact {
        // Every Unix has these, so a fixture or an image need not show them.
        let has_sh = self.machine.os() != Os::Windows
            || (name == "/bin/sh" && self.in_posix_shell && self.machine.has_git_bash());
        if has_sh && matches!(name, "sh" | "/bin/sh") {
            return Fact::yes("Every system has sh.");
        }
        if self.machine.os() == Os::Windows && name == "powershell" {
            return Fact::yes("Every Windows has PowerShell.");
        }
        self.executable(&Field::literal(name)).fact
    }

    /// A file that an interpreter is given.
    pub fn script(&self, field: &Field) -> Found {
        let Some(path) = self.path(field) else { return Found { path: None, fact: unknown_path(field) } };
        let shown = shown(field, &path);
        let fact = match self.machine.stat(&path).map(|stat| stat.kind) {
            Some(FileKind::File) => Fact::yes(format!("{shown} is there.")),
            Some(FileKind::Folder) => Cause::new(Code::PROGRAM_MISSING, format!("{shown} is a folder.")).no(),
            Some(FileKind::Special) => {
                Fact::Unknown(self.machine.unreadable(&path, &"it is a FIFO, socket or device"))
            }
            None if self.is_hidden(&path) => assumed(&shown),
            None if self.may_lie_elsewhere(field, &path) => unknown_path(field),
            None => Fact::No(self.missing(field, &path)),
        };
        Found { path: Some(path), fact }
    }

    /// A root has no drive letters, and Git Bash has a `/usr` and a `/bin` of its own.
    fn may_lie_elsewhere(&self, field: &Field, path: &Path) -> bool {
        let is_git_bashs = ["/usr", "/bin"].iter().any(|folder| path.starts_with(folder));
        self.machine.os() == Os::Windows
            && ((self.machine.is_rooted() && field.text().contains(':'))
                || (self.in_posix_shell && is_git_bashs))
    }

    /// A file that is started directly, by its path or through `PATH`.
    pub fn executable(&self, field: &Field) -> Found {
        let Some(name) = field.value.text() else { return Found { path: None, fact: unknown_path(field) } };
        if !name.contains(['/', '\\']) {
            return self.on_path(name, field);
        }
        let Found { path, mut fact } = self.script(field);
        if let Some(path) = &path
            && self
                .machine
                .stat(path)
                .is_some_and(|stat| stat.kind == FileKind::File && !stat.is_executable())
            && !self.sets_exec_bit
            && self.machine.os() != Os::Windows
        {
            let shown = shown(field, path);
            let cause =
                Cause::new(Code::NOT_EXECUTABLE, format!("{shown} has no exec bit, so it cannot start."));
            let quoted = shlex::try_quote(&shown).unwrap_or_default();
            fact = cause.fix(format!("Run `chmod +x {quoted}`.")).no();
        }
        Found { path, fact }
    }

    fn on_path(&self, name: &str, field: &Field) -> Found {
        let shown = if field.private { &field.written } else { name };
        let path = self.machine.which_in(name, &self.search);
        let fact = match &path {
            Some(path) => super::windows::wsl_relay(self.machine, path)
                .unwrap_or_else(|| Fact::yes(format!("`{shown}` is on PATH."))),
            None if self.machine.project_only() => assumed(shown),
            None if self.machine.os() == Os::Windows && name == "powershell" => self.interpreter(name),
            None if self.search_is_partial => Cause::new(
                Code::NOT_INSPECTABLE,
                format!("`{shown}` is not on PATH, unless a profile or the command itself adds it."),
            )
            .unknown(),
            None => {
                let cause = Cause::new(Code::PROGRAM_MISSING, format!("`{shown}` is not on PATH."));
                cause.fix(format!("Install `{shown}`, or give its full path.")).no()
            }
        };
        Found { path, fact }
    }

    fn missing(&self, field: &Field, path: &Path) -> Cause {
        let shown = shown(field, path);
        let cause = |text: String| Cause::new(Code::PROGRAM_MISSING, text);
        if let Some(variable) = &field.unset {
            let text = format!("The host does not set `${variable}`, so the command looks for {shown}.");
            cause(text).fix("Anchor the path with \"$(git rev-parse --show-toplevel)\".")
        } else if field.text().starts_with(['~', '$']) {
            let why = if self.through_shell { "it is quoted" } else { "no shell runs this command" };
            cause(format!("{} is not expanded, since {why}.", field.text()))
                .fix("Write the path out in full.")
        } else if self.machine.is_symlink(path) {
            cause(format!("{shown} is a symlink that leads nowhere."))
        } else if let Some(folder) = path.ancestors().find(|folder| is_removed_version(self.machine, folder))
        {
            let text = format!("{shown} does not exist: version {} has been removed.", file_name(folder));
            cause(text)
                .fix(format!("Start it as `{}`, or through the version manager's shim.", file_name(path)))
        } else if personal_path(field).is_some()
            && !self.cwd.as_ref().is_some_and(|cwd| path.starts_with(cwd))
        {
            let text = format!("{shown} does not exist: the path leads into one person's home folder.");
            cause(text).fix("Put the script there, or commit it and anchor its path to the project folder.")
        } else {
            cause(format!("{shown} does not exist."))
        }
    }

    /// Whether the kernel can start the file, and the interpreter that then reads it.
    pub fn shebang(&self, path: &Path) -> (Fact, Option<String>) {
        let starts = || Fact::yes("It can start.");
        let head = match language::head(self.machine, path) {
            Ok(Some(head)) => head,
            Ok(None) => return (starts(), None),
            Err(error) => return (Fact::Unknown(self.machine.unreadable(path, &error)), None),
        };
        let name = file_name(path);
        let first_line = 0..head.find(['\r', '\n']).unwrap_or(head.len());
        let bad = |text: String, fix: &str| {
            let at = Origin::new(&Source::new(path, head.clone()), first_line.clone());
            (Cause::new(Code::BAD_SHEBANG, text).fix(fix).at(at).no(), None)
        };
        let Some(Shebang { interpreter, unsplit }) = Shebang::parse(&head) else {
            let language =
                language::Language::of_script(path, head.trim_start_matches(['\u{feff}', '\n', ' ']));
            return match language {
                Some(language::Language::Shell) | None if self.through_shell => {
                    (starts(), Some("sh".to_owned()))
                }
                Some(language::Language::Shell) | None => {
                    let text = format!("{name} has no `#!` line, and no shell is there to read it.");
                    (Cause::new(Code::BAD_SHEBANG, text).unknown(), None)
                }
                Some(_) => bad(
                    format!("{name} does not begin with `#!`, so it is read as a shell script."),
                    "Make `#!/usr/bin/env` and its interpreter the very first line.",
                ),
            };
        };
        if self.machine.os() == Os::Windows {
            return (starts(), Some(interpreter.trim().to_owned()));
        }
        if interpreter.ends_with('\r') {
            let text =
                format!("The first line of {name} ends in a carriage return, so no interpreter is found.");
            return bad(text, "Save the file with LF line ends.");
        }
        if unsplit && self.machine.os() == Os::Linux {
            let text = format!("Linux hands `env` the rest of the first line of {name} as one program name.");
            return bad(text, "Write `#!/usr/bin/env -S`.");
        }
        match self.interpreter(&interpreter) {
            Fact::No(_) => bad(
                format!("{name} asks for `{interpreter}`, which is not installed."),
                "Install it, or correct the first line.",
            ),
            fact @ (Fact::Yes(_) | Fact::Unknown(_)) => (fact, Some(interpreter)),
        }
    }
}

/// The path as written, when it leads into one particular person's files.
pub fn personal_path(field: &Field) -> Option<String> {
    let written = field.written.replace(['"', '\''], "");
    let in_a_home = ["/home/", "/Users/", "/root/", "/mnt/c/Users/", "C:\\Users\\", "C:/Users/"]
        .iter()
        .any(|start| written.starts_with(start));
    // Hidden folders such as `~/.local` are where installers put things for everybody.
    let in_own_folder = ["~/", "$HOME/", "${HOME}/"]
        .iter()
        .filter_map(|start| written.strip_prefix(start))
        .any(|rest| !rest.starts_with('.') && !rest.starts_with("bin/"));
    (in_a_home || in_own_folder).then_some(written)
}

fn shown(field: &Field, path: &Path) -> String {
    if field.private { field.written.clone() } else { path.display().to_string() }
}

fn assumed(what: &str) -> Fact {
    Fact::yes(format!("{what} is outside the repository, and assumed to be installed."))
}

fn unknown_path(field: &Field) -> Fact {
    let text = format!("Files do not show where {} leads.", field.written);
    Cause::new(Code::NOT_INSPECTABLE, text).unknown()
}

/// A folder such as `node/24.1.0`, which is gone from a version manager's store.
fn is_removed_version(machine: &Machine, folder: &Path) -> bool {
    let is_version =
        file_name(folder).trim_start_matches('v').split('.').all(|part| part.parse::<u32>().is_ok());
    is_version && !machine.exists(folder) && folder.parent().is_some_and(|store| machine.is_dir(store))
}
