//! The bubblewrap command line.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::hosts::wire::End;
use crate::machine::Machine;
use crate::probe::process::{self, Job};

/// Without `--cap-drop`, root could remount the read-only folders.
const ISOLATION: [&str; 5] = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
const KERNEL_FOLDERS: [&str; 4] = ["--proc", "/proc", "--dev", "/dev"];

pub fn find(machine: &Machine, project: &Path) -> Result<PathBuf, String> {
    let usual = ["/usr/bin", "/usr/local/bin"].map(PathBuf::from);
    let program = std::env::split_paths(machine.env("PATH").unwrap_or_default())
        .chain(usual)
        .filter(|folder| folder.has_root())
        .filter_map(|folder| folder.join("bwrap").canonicalize().ok())
        .find(|program| project.parent().is_none() || !program.starts_with(project))
        .ok_or("bubblewrap (bwrap) is not installed")?;
    let mut line = Line::new(&program);
    line.mount("--ro-bind", Path::new("/"), Path::new("/"));
    let job =
        Job::new(line.finish([program.as_os_str(), "--version".as_ref()]), "/", Duration::from_secs(30));
    let finished = process::run(&job).map_err(|stop| stop.to_string())?.finished;
    if finished.end != End::Exited(0) {
        return Err(format!("bubblewrap cannot make a sandbox here: {}", super::complaint(&finished)));
    }
    Ok(program)
}

pub struct Line(Vec<OsString>);

impl Line {
    pub fn new(program: &Path) -> Self {
        Self([program.into()].into_iter().chain(ISOLATION.map(OsString::from)).collect())
    }

    pub fn as_ordinary_user(&mut self) {
        self.0.extend(["--unshare-user", "--uid", "1000", "--gid", "1000"].map(OsString::from));
    }

    pub fn mount(&mut self, how: &str, from: &Path, at: &Path) {
        self.0.extend([how.into(), from.into(), at.into()]);
    }

    /// The real folder, with writes that vanish when the command ends.
    pub fn overlay(&mut self, folder: &Path) {
        self.0.extend(["--overlay-src".into(), folder.into(), "--tmp-overlay".into(), folder.into()]);
    }

    pub fn empty_folder(&mut self, at: &Path) {
        self.0.extend(["--tmpfs".into(), at.into()]);
    }

    pub fn finish(mut self, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<OsString> {
        self.0.extend(KERNEL_FOLDERS.into_iter().chain(["--"]).map(OsString::from));
        self.0.extend(command.into_iter().map(|word| word.as_ref().to_owned()));
        self.0
    }
}
