//! Writes edits. Every new text is on disk before any file is replaced, and each is replaced in one step.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use super::{Edit, Staged};
use crate::machine::Machine;
use crate::process::check_interrupt;

pub fn apply(machine: &Machine, project: &Path, edits: &[&Edit]) -> Result<()> {
    let targets: Vec<PathBuf> =
        edits.iter().map(|edit| target(machine, project, edit)).collect::<Result<_>>()?;
    for (index, target) in targets.iter().enumerate() {
        if let Some(earlier) = targets[..index].iter().position(|other| other == target) {
            let (one, other) = (edits[earlier].path.display(), edits[index].path.display());
            bail!("{one} and {other} are one file, and each needs its own content. Nothing was written");
        }
    }
    let failed = |edit: &Edit| format!("cannot write {}", edit.path.display());
    let mut staged = Vec::new();
    for (edit, target) in edits.iter().zip(&targets) {
        // A link would be left dangling if its file went.
        let text = edit.after.as_deref().or(machine.is_symlink(&edit.path).then_some("{}\n"));
        staged
            .push(text.map(|text| Staged::holding(target, text)).transpose().with_context(|| failed(edit))?);
    }
    check_interrupt()?;
    let mut made = NewFolders::default();
    for (edit, target) in edits.iter().zip(&targets) {
        made.make_above(target).with_context(|| failed(edit))?;
    }
    for ((edit, target), staged) in edits.iter().zip(&targets).zip(staged) {
        let done = match staged {
            Some(file) => file
                .commit()
                .and_then(|()| edit.mode.map_or(Ok(()), |(_, mode)| super::set_mode(target, mode))),
            None => fs::remove_file(target).map(|()| remove_empty_folders(target)),
        };
        done.with_context(|| failed(edit))?;
    }
    Ok(())
}

/// Those that are still empty at the end go again.
#[derive(Default)]
struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    fn make_above(&mut self, file: &Path) -> io::Result<()> {
        let missing: Vec<&Path> = file.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        missing.into_iter().rev().try_for_each(|it| fs::create_dir(it).map(|()| self.0.push(it.to_owned())))
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// Where the file really is, or will be. A link is written through, unless it leads out of the project.
fn target(machine: &Machine, project: &Path, edit: &Edit) -> Result<PathBuf> {
    let shown = edit.path.display();
    let there = edit.path.ancestors().find(|part| machine.exists(part) || machine.is_symlink(part));
    let there = there.with_context(|| format!("cannot reach {shown}"))?;
    let (real, on_disk) = (machine.real(there).zip(machine.on_disk(there)))
        .with_context(|| format!("{} is a symlink that leads nowhere", there.display()))?;
    let repository = machine.repository(project);
    ensure!(
        !there.starts_with(&repository) || real.starts_with(&repository),
        "{shown} leads out of the project, to {}. Nothing was written",
        real.display()
    );
    ensure!(machine.peek(&edit.path) == edit.before, "{shown} has just changed. Nothing was written");
    Ok(edit.path.strip_prefix(there)?.iter().fold(on_disk, |path, part| path.join(part)))
}

/// Up to and including the host's own dot folder.
fn remove_empty_folders(file: &Path) {
    for folder in file.ancestors().skip(1).take(3) {
        let is_hosts = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        if fs::remove_dir(folder).is_err() || is_hosts {
            return;
        }
    }
}
