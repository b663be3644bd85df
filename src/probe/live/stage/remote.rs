//! Gives the throw-away view of the project a scratch `origin`, so that a push can be read back.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub fn prepare(project: &Path, remote: &Path, branch: &str, diverged: bool) -> Result<()> {
    if !remote.exists() {
        connect(project, remote)?;
    }
    let name = format!("refs/heads/{branch}");
    let local = match git(project, &["rev-parse", "--verify", "--quiet", &name]) {
        Ok(commit) => commit,
        Err(_) => {
            let commit = root_commit(project, "local")?;
            git(project, &["update-ref", &name, &commit])?;
            commit
        }
    };
    // With the commit already there, a push sends no history, however long that is.
    git(remote, &["update-ref", "refs/census/known", &local])?;
    if diverged {
        git(remote, &["update-ref", &name, &root_commit(remote, "remote")?])?;
    } else {
        git(remote, &["update-ref", "-d", &name])?;
    }
    Ok(())
}

fn connect(project: &Path, remote: &Path) -> Result<()> {
    if git(project, &["rev-parse", "--git-dir"]).is_err() {
        git(project, &["init", "--quiet"])?;
    }
    let address = remote.to_string_lossy();
    let format = format!("--object-format={}", git(project, &["rev-parse", "--show-object-format"])?);
    git(project, &["init", "--quiet", "--bare", &format, &address])?;
    let own = project.join(git(project, &["rev-parse", "--git-common-dir"])?);
    fs::write(remote.join("objects/info/alternates"), own.join("objects").as_os_str().as_encoded_bytes())?;
    if own.join("shallow").exists() {
        fs::copy(own.join("shallow"), remote.join("shallow"))?;
    }
    // The repository's own hooks are no part of what is measured, and may run a whole test suite.
    let settings = [
        ("remote.origin.url", &*address),
        ("remote.origin.pushurl", &address),
        ("core.hooksPath", "/dev/null"),
    ];
    for (key, value) in settings {
        git(project, &["config", "--replace-all", key, value])?;
    }
    git(remote, &["config", "core.hooksPath", "/dev/null"]).map(drop)
}

fn root_commit(repository: &Path, message: &str) -> Result<String> {
    let tree = git(repository, &["mktree"])?;
    git(repository, &["commit-tree", "--no-gpg-sign", "-m", message, &tree])
}

fn git(folder: &Path, args: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(["-c", "user.name=census", "-c", "user.email=census@localhost"])
        .args(args)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .context("cannot start git")?;
    ensure!(output.status.success(), "`git {}` failed", args.first().unwrap_or(&""));
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
