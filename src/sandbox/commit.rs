//! A throw-away checkout of another commit. It leaves the repository as it is, and runs none of git's hooks.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::process::{self, End, Job};

const PATIENCE: Duration = Duration::from_secs(600);

/// Checks `commit` out into `folder`. Its head has the name of `branch`, since guards may ask for that.
pub fn check_out(repository: &Path, commit: &str, branch: Option<&str>, folder: &Path) -> Result<()> {
    let id = git(repository, &["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{commit}}")])
        .with_context(|| {
            format!("the commit {commit} is not in this clone. In CI, fetch the whole history")
        })?;
    let objects: PathBuf = repository.join(git(repository, &["rev-parse", "--git-path", "objects"])?);
    let format = git(repository, &["rev-parse", "--show-object-format"])?;
    fs::create_dir_all(folder)?;
    git(folder, &["init", "--quiet", "--template=", &format!("--object-format={format}")])?;
    fs::write(folder.join(".git/objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
    match branch {
        Some(branch) => {
            git(folder, &["symbolic-ref", "HEAD", branch])?;
            git(folder, &["update-ref", "HEAD", &id])?
        }
        None => git(folder, &["update-ref", "--no-deref", "HEAD", &id])?,
    };
    git(folder, &["read-tree", "-u", "--reset", &id]).map(drop)
}

fn git(folder: &Path, args: &[&str]) -> Result<String> {
    let argv = ["git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"].iter().chain(args);
    // Inside a git hook, these variables would turn each command on the user's own repository.
    let is_kept =
        |name: &str| !name.starts_with("GIT_") || name.starts_with("GIT_CONFIG") || name == "GIT_EXEC_PATH";
    let env = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let job =
        Job { env: env.filter(|(name, _)| is_kept(name)).collect(), ..Job::new(argv, folder, PATIENCE) };
    let finished = process::run(&job)?.finished;
    match finished.end {
        End::Exited(0) => Ok(String::from_utf8_lossy(&finished.stdout).trim_end().to_owned()),
        End::NotStarted(why) => bail!("git cannot start: {why}"),
        End::Exited(_) | End::Signalled | End::TimedOut => {
            bail!("git {} failed: {}", args[0], String::from_utf8_lossy(&finished.stderr).trim())
        }
    }
}
