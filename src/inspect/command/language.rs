//! Which language a script is in.

use std::io::Read as _;
use std::path::Path;

use super::file_name;
use crate::machine::{Machine, Os};

/// Linux reads no more of a `#!` line than this.
const HEAD_BYTES: u64 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Shell,
    Python,
    /// TypeScript too.
    JavaScript,
    Other,
}

impl Language {
    pub fn of_interpreter(name: &str) -> Option<Self> {
        match name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "sh" | "bash" | "dash" | "ash" | "ksh" | "zsh" => Some(Self::Shell),
            "python" | "pypy" | "py" => Some(Self::Python),
            "node" | "nodejs" | "bun" | "deno" | "tsx" | "ts-node" => Some(Self::JavaScript),
            "ruby" | "perl" | "php" | "lua" | "fish" | "pwsh" | "powershell" => Some(Self::Other),
            _ => None,
        }
    }

    pub fn of_name(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1 {
            "sh" | "bash" | "zsh" => Some(Self::Shell),
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Some(Self::JavaScript),
            "rb" | "pl" | "php" | "lua" | "fish" | "ps1" => Some(Self::Other),
            _ => None,
        }
    }

    /// By its `#!` line, or else by its name.
    pub fn of_script(path: &Path, text: &str) -> Option<Self> {
        Shebang::parse(text)
            .and_then(|shebang| Self::of_interpreter(&file_name(shebang.interpreter.trim())))
            .or_else(|| Self::of_name(&file_name(path)))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Python => "Python",
            Self::JavaScript => "JavaScript",
            Self::Other => "another language",
        }
    }
}

/// How far a shell understands bash's own syntax.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    /// Reads bash's syntax, but does not split a variable's value into words.
    Zsh,
    Dash,
    /// An `sh` that may be either.
    Unknown,
}

impl Dialect {
    pub fn of(machine: &Machine, shell: &str) -> Self {
        let by_name = |name: &str| match name {
            "bash" | "ksh" => Some(Self::Bash),
            "zsh" => Some(Self::Zsh),
            "dash" => Some(Self::Dash),
            _ => None,
        };
        let by_target = || {
            let path = if shell.contains('/') { Some(shell.into()) } else { machine.which(shell) };
            by_name(&file_name(machine.real(&path?)?))
        };
        // What CI runs on says nothing about the machines of those who work on the repository.
        let is_bash = machine.os() != Os::Linux && !machine.project_only();
        by_name(&file_name(shell)).or_else(by_target).unwrap_or(if is_bash {
            Self::Bash
        } else {
            Self::Unknown
        })
    }

    pub fn may_be_plain(self) -> bool {
        matches!(self, Self::Dash | Self::Unknown)
    }
}

pub struct Shebang {
    /// A path, or the name that `env` looks up. A carriage return stays, as it does for the kernel.
    pub interpreter: String,
    /// `env` is given several words without `-S`, which Linux passes as one name.
    pub unsplit: bool,
}

impl Shebang {
    pub fn parse(text: &str) -> Option<Self> {
        let line = text.strip_prefix("#!")?.split('\n').next()?;
        let words: Vec<&str> = line.split([' ', '\t']).filter(|word| !word.is_empty()).collect();
        match words.as_slice() {
            [env, rest @ ..] if file_name(env) == "env" => Some(Self {
                interpreter: (*rest.iter().find(|word| !word.starts_with('-') && !word.contains('='))?)
                    .to_owned(),
                unsplit: rest.len() > 1 && !rest[0].starts_with('-'),
            }),
            [interpreter, ..] => Some(Self { interpreter: (*interpreter).to_owned(), unsplit: false }),
            [] => None,
        }
    }
}

pub fn first_bytes(machine: &Machine, path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    machine.open(path)?.take(HEAD_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file's first bytes as text. `None` for a compiled program.
pub fn head(machine: &Machine, path: &Path) -> std::io::Result<Option<String>> {
    let bytes = first_bytes(machine, path)?;
    let is_compiled = !bytes.starts_with(b"#!") && (bytes.contains(&0) || bytes.starts_with(b"\x7fELF"));
    Ok((!is_compiled).then(|| String::from_utf8_lossy(&bytes).into_owned()))
}
