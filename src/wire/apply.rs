//! Writes edits. Every new text is on disk before any file is replaced, and each is replaced in one step.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use super::Edit;
use crate::hosts::Launch;

pub fn apply(launch: Launch, edits: &[&Edit]) -> Result<()> {
    let targets: Vec<PathBuf> = edits.iter().map(|edit| target(launch, edit)).collect::<Result<_>>()?;
    for (index, target) in targets.iter().enumerate() {
        if let Some(earlier) = targets[..index].iter().position(|other| other == target) {
            let (one, other) = (edits[earlier].path.display(), edits[index].path.display());
            bail!(
                "{one} and {other} are one file, and their hosts need different entries. Nothing was written"
            );
        }
    }
    let stage = |(edit, target): (&&Edit, &PathBuf)| {
        let staged = edit.after.as_deref().map(|text| staged(target, text)).transpose();
        staged.with_context(|| format!("cannot write {}", edit.path.display()))
    };
    let staged: Vec<Option<NamedTempFile>> = edits.iter().zip(&targets).map(stage).collect::<Result<_>>()?;
    for ((edit, target), staged) in edits.iter().zip(&targets).zip(staged) {
        let done = match staged {
            Some(file) => file.persist(target).map(drop).map_err(|failure| failure.error),
            // The link would be left dangling.
            None if launch.machine.is_symlink(&edit.path) => fs::write(target, "{}\n"),
            None => fs::remove_file(target).map(|()| remove_empty_folders(target)),
        };
        done.with_context(|| format!("cannot write {}", edit.path.display()))?;
    }
    Ok(())
}

/// Where the file really is, or will be. A link is written through, unless it leads out of the project.
fn target(Launch { machine, project, .. }: Launch, edit: &Edit) -> Result<PathBuf> {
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

fn staged(target: &Path, text: &str) -> Result<NamedTempFile> {
    let folder = target.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::with_prefix_in(".census-", folder)?;
    file.write_all(text.as_bytes())?;
    match fs::metadata(target) {
        Ok(present) => file.as_file().set_permissions(present.permissions())?,
        #[cfg(unix)]
        Err(_) => file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?,
        #[cfg(not(unix))]
        Err(_) => {}
    }
    file.as_file().sync_all()?;
    Ok(file)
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
