//! Whether a guard's file holds anything that can run.

use std::path::Path;

use super::file_name;
use super::language::{self, Language, Shebang};
use crate::machine::{FileKind, Machine};
use crate::model::{Cause, Code, Origin};

/// A longer file is not all comments.
const MAX_BYTES: u64 = 96 * 1024;

pub enum Flaw {
    Empty(Cause),
    /// Few interpreters read it, so only a probe can show that it runs.
    Garbled(Cause),
}

pub fn flaw(machine: &Machine, path: &Path) -> Option<Flaw> {
    machine.stat(path).filter(|stat| stat.kind == FileKind::File)?;
    let name = file_name(path);
    let head = language::first_bytes(machine, path).ok()?;
    let is_utf16 =
        matches!(head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b' '..=b'~', 0, b'\n'..=b'~', 0, ..]);
    if is_utf16 && !name.ends_with(".ps1") {
        let text = format!("{name} is saved as UTF-16, which its interpreter is not likely to read.");
        let cause = Cause::new(Code::SCRIPT_MISREAD, text).fix("Save it as UTF-8.");
        return Some(Flaw::Garbled(cause.at(Origin::file(path))));
    }
    // The programs of a fixture are stand-ins: a `#!` line, or nothing at all in a system's `bin`.
    let is_system_program =
        !path.starts_with(machine.home()) && path.parent().is_some_and(|folder| folder.ends_with("bin"));
    let is_one_line = |text: String| text.starts_with("#!") && text.lines().count() == 1;
    let is_stand_in = || is_system_program || machine.peek(path).is_some_and(is_one_line);
    emptiness(machine, path).filter(|_| !(machine.is_rooted() && is_stand_in())).map(Flaw::Empty)
}

/// Says so if the file holds no code.
pub fn emptiness(machine: &Machine, path: &Path) -> Option<Cause> {
    machine.stat(path).filter(|stat| stat.kind == FileKind::File && stat.len <= MAX_BYTES)?;
    let text = machine.peek(path)?;
    let marks: &[&str] = match Language::of_script(path, &text) {
        Some(Language::JavaScript) => &["#!", "//"],
        // An interpreter that census does not know may be the guard itself.
        None if Shebang::parse(&text).is_some() => &[],
        Some(_) | None => &["#"],
    };
    let is_idle = |line: &str| line.is_empty() || marks.iter().any(|mark| line.starts_with(mark));
    text.lines().map(|line| line.trim_matches([' ', '\t', '\0', '\u{feff}'])).all(is_idle).then(|| {
        let text = format!("{} holds no code, so it lets every call pass.", file_name(path));
        Cause::new(Code::GUARD_EMPTY, text).at(Origin::file(path))
    })
}
