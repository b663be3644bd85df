//! Repairs to a guard's file that leave its logic alone.

use std::path::Path;

use super::{Patient, Repair};
use crate::edit::{self, Edit};
use crate::model::Code;

pub(super) fn repairs(patient: Patient) -> Vec<Repair> {
    let programs = patient.hook.into_iter().flat_map(|hook| &hook.inspection.programs);
    programs.filter_map(|program| of_file(patient, program.path.as_ref()?, &program.name)).collect()
}

fn of_file(Patient { launch, finding, .. }: Patient, path: &Path, name: &str) -> Option<Repair> {
    let codes = [Code::NOT_EXECUTABLE, Code::BAD_SHEBANG, Code::SCRIPT_MISREAD, Code::BASH_ONLY];
    let before =
        codes.contains(&finding.code).then(|| edit::current_text(launch.machine, path).ok())???;
    let to = |after: String| Edit::new(path, Some(before.clone()), Some(after));
    let clean = before.trim_start_matches(['\u{feff}', '\n', ' ']).replace("\r\n", "\n");
    let (first_line, rest) = before.split_once('\n')?;
    let started_by =
        |line: &str| Repair::safe(format!("Start {name} with `{line}`"), to(format!("{line}\n{rest}")));
    Some(match finding.code {
        code if code == Code::NOT_EXECUTABLE => {
            let mode = launch.machine.stat(path)?.mode & 0o7777;
            let edit = Edit { mode: Some((mode, mode | (mode & 0o444) >> 2)), ..to(before.clone()) };
            Repair::safe(format!("Set the exec bit of {name}"), edit)
        }
        _ if clean != before => Repair::safe(
            format!("Save {name} with LF line ends and nothing before its first line"),
            to(clean),
        ),
        code if code == Code::BASH_ONLY && first_line.starts_with("#!") => started_by("#!/usr/bin/env bash"),
        code if code == Code::BAD_SHEBANG => {
            let words = first_line.strip_prefix("#!")?.trim();
            let words = words
                .strip_prefix("/usr/bin/env ")
                .or_else(|| Some(words.split_once(' ').map_or(words, |it| it.0).rsplit_once('/')?.1))?;
            started_by(&format!("#!/usr/bin/env {}{words}", if words.contains(' ') { "-S " } else { "" }))
        }
        _ => return None,
    })
}
