//! Looks programs up as a shell would.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::{Machine, Os};

/// What Windows starts with no interpreter, in the order in which it looks.
pub const WINDOWS_PROGRAMS: [&str; 3] = [".exe", ".bat", ".cmd"];

/// Where another machine's programs are sought, since its `PATH` is not known.
pub(super) fn usual_path(home: &Path, os: Os) -> String {
    let home = home.display();
    let unix = format!(
        "{home}/.local/bin:{home}/bin:{home}/.cargo/bin:{home}/.bun/bin:/opt/homebrew/bin:\
         /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    );
    match os {
        Os::Linux | Os::Mac => unix,
        Os::Windows => format!(
            "/Windows/System32:/Program Files/Git/cmd:/Program Files/nodejs:/Program Files/PowerShell/7:\
             {home}/AppData/Roaming/npm:{unix}"
        ),
    }
}

impl Machine {
    /// The executable that `PATH` gives for a bare name.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        self.which_in(program, self.env("PATH")?)
    }

    /// A program that census itself starts, which `--project-only` does not hide.
    pub fn own_program(&self, program: &str) -> Option<PathBuf> {
        Self { confined_to: None, folders: Default::default(), ..self.clone() }.which(program)
    }

    pub fn which_in(&self, program: &str, search: &str) -> Option<PathBuf> {
        let endings: &[&str] = if self.os == Os::Windows { &WINDOWS_PROGRAMS } else { &[] };
        let names = || [""].iter().chain(endings).map(|ending| format!("{program}{ending}"));
        (search.split(self.disk().list_separator()).map(Path::new))
            .filter(|folder| folder.has_root())
            .flat_map(|folder| names().map(move |name| folder.join(name)))
            .find(|path| self.can_execute(path))
    }

    /// Windows has no exec bit.
    fn can_execute(&self, path: &Path) -> bool {
        match self.os {
            Os::Windows => self.is_file(path),
            Os::Linux | Os::Mac => self.stat(path).is_some_and(|stat| stat.is_executable()),
        }
    }

    /// The bash of Git for Windows. The `bash` on `PATH` is often the relay to WSL instead.
    pub fn git_bash(&self) -> Option<PathBuf> {
        let git = self.which("git");
        let programs = self.env_path("ProgramFiles").unwrap_or_else(|| "/Program Files".into());
        let near_git = git.iter().flat_map(|git| git.ancestors().skip(2).take(2).map(Path::to_owned));
        let installed = near_git
            .chain([programs.join("Git")])
            .flat_map(|folder| ["bash.exe", "bash"].map(|name| folder.join("bin").join(name)));
        self.env_path("CLAUDE_CODE_GIT_BASH_PATH").into_iter().chain(installed).find(|it| self.is_file(it))
    }

    /// Under `--project-only` it is assumed, like every program outside the repository.
    pub fn has_git_bash(&self) -> bool {
        self.project_only() || self.git_bash().is_some()
    }

    /// `PATH` inside Git Bash, which puts its own tools first.
    pub fn git_bash_path(&self) -> Option<String> {
        let bash = self.git_bash()?;
        let git = bash.ancestors().nth(2)?;
        let own = ["mingw64/bin", "usr/bin", "bin"].map(|folder| git.join(folder).display().to_string());
        let folders: Vec<&str> = own.iter().map(String::as_str).chain(self.env("PATH")).collect();
        Some(folders.join(&self.disk().list_separator().to_string()))
    }

    /// The words that start a command from `cwd` with no shell. Windows reads no `#!` line and looks
    /// only for an `.exe`, so there the interpreter or the batch file has to be named.
    pub fn startable(&self, words: Vec<String>, cwd: &Path) -> Vec<String> {
        let Some((program, args)) = words.split_first().filter(|_| self.os == Os::Windows) else {
            return words;
        };
        let start = if self.os.is_path(program) {
            let interpreter = self.interpreter_of(&cwd.join(self.path_of(program)));
            interpreter.into_iter().flatten().chain([program.clone()]).collect()
        } else {
            vec![self.windows_program(program).unwrap_or_else(|| program.clone())]
        };
        [&start, args].concat()
    }

    /// `None` for a shell that is not there.
    fn windows_program(&self, name: &str) -> Option<String> {
        let found = |ending: &str| self.which(&format!("{name}{ending}"));
        let path = match name {
            "sh" | "bash" if !self.project_only() => Some(self.git_bash()?),
            _ if found(".exe").is_some() => None,
            _ => found(".cmd").or_else(|| found(".bat")),
        };
        Some(path.map_or_else(|| name.to_owned(), |path| path.display().to_string()))
    }

    fn interpreter_of(&self, script: &Path) -> Option<Vec<String>> {
        if script.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ps1")) {
            return Some(["powershell", "-NoProfile", "-File"].map(str::to_owned).into());
        }
        let mut line = String::new();
        BufReader::new(self.open(script).ok()?.take(256)).read_line(&mut line).ok()?;
        let mut words = line.strip_prefix("#!")?.split_whitespace();
        let mut names = words.by_ref().filter_map(|word| word.rsplit('/').next());
        let name = match names.find(|name| !matches!(*name, "env" | "-S"))? {
            // Python's installer makes no `python3`, and the one that Windows has only opens its store.
            "python3" if self.which("python").is_some() => "python",
            name => name,
        };
        Some([self.windows_program(name)?].into_iter().chain(words.map(str::to_owned)).collect())
    }
}
