//! The files that the host sees a command line read or write. It knows a fixed list of programs.

use std::path::{Path, PathBuf};

use super::command::{base_name, words, wrapped};
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::Machine;
use crate::syntax::shell::{Command, RedirectKind, Script};

/// Which rules are asked: `Read(path)` or `Edit(path)`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Edit,
}

pub fn by_script(script: &Script, machine: &Machine, start: &Path) -> Vec<(Access, PathBuf)> {
    let mut cwd = start.to_owned();
    let mut touched = Vec::new();
    for command in script.all_commands() {
        for redirect in command.redirects() {
            let reads = (redirect.kind == RedirectKind::Read).then_some(Access::Read);
            let access = redirect.writes_file().then_some(Access::Edit).or(reads);
            touched.extend(access.zip(redirect.target.literal().map(|file| machine.expand(&file, &cwd))));
        }
        let Command::Simple(simple) = command else { continue };
        let all = words(simple);
        let innermost = std::iter::successors(Some(&all[..]), |command| wrapped(command)).last();
        match innermost.unwrap_or_default() {
            [cd, folder] if cd == "cd" => cwd = machine.expand(folder, &cwd),
            [program, arguments @ ..] => {
                let files = by_program(base_name(program), arguments).into_iter();
                touched.extend(files.map(|(access, file)| (access, machine.expand(file, &cwd))));
            }
            [] => {}
        }
    }
    touched
}

fn by_program<'a>(program: &str, arguments: &'a [String]) -> Vec<(Access, &'a str)> {
    let among = |list| CLAUDE_CODE.lists(list, program);
    let operands: Vec<&str> =
        arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
    let after_first = operands.get(1..).unwrap_or_default();
    let (sources, target) = operands.split_at(operands.len().saturating_sub(1));
    let in_place = arguments.iter().any(|word| word.starts_with("-i") || word.starts_with("--in-place"));
    let (read, edited): (&[&str], &[&str]) = match program {
        "cp" => (sources, target),
        "mv" => (sources, &operands),
        "sed" if in_place => (&[], after_first),
        "git" if operands.first() == Some(&"diff") => (after_first, &[]),
        _ if among("searchers") => (after_first, &[]),
        _ if among("readers") => (&operands, &[]),
        _ if among("writers") => (&[], &operands),
        _ => (&[], &[]),
    };
    read.iter()
        .map(|file| (Access::Read, *file))
        .chain(edited.iter().map(|file| (Access::Edit, *file)))
        .collect()
}
