//! The bubblewrap command line.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::hosts::protocol::End;
use crate::machine::Machine;
use crate::process::{self, Job};

/// Without `--cap-drop`, root could remount the read-only folders.
const ISOLATION: [&str; 5] = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
const OWN_PROC: &[&str] = &["--proc", "/proc"];
/// Inside a sandbox that covers parts of `/proc`, the kernel mounts no new one. A user namespace
/// keeps the other processes' memory, environment and files shut; their command lines can be read.
const LENT_PROC: &[&str] = &["--unshare-user", "--ro-bind", "/proc", "/proc"];

/// What bubblewrap says when it gets no user namespace, or one in which it may do nothing.
const REFUSALS: [&str; 3] = ["uid map", "RTM_NEWADDR", "new namespace"];
const APPARMOR: &str = ". On Ubuntu 24.04 and later, AppArmor restricts user namespaces: give bwrap a profile that \
    allows `userns`, or lift the restriction for all programs with \
    `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`";

/// A bubblewrap that was seen to work here.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bubblewrap {
    program: PathBuf,
    proc: &'static [&'static str],
}

pub fn find(machine: &Machine, project: &Path) -> Result<Bubblewrap, String> {
    let usual = ["/usr/bin", "/usr/local/bin"].map(PathBuf::from);
    let program = std::env::split_paths(machine.env("PATH").unwrap_or_default())
        .chain(usual)
        .filter(|folder| folder.has_root())
        .filter_map(|folder| folder.join("bwrap").canonicalize().ok())
        .find(|program| project.parent().is_none() || !program.starts_with(project))
        .ok_or("bubblewrap (bwrap) is not installed")?;
    let with = |proc| Bubblewrap { program: program.clone(), proc }.checked();
    with(OWN_PROC).or_else(|why| with(LENT_PROC).map_err(|_| why))
}

impl Bubblewrap {
    pub fn has_own_proc(&self) -> bool {
        self.proc == OWN_PROC
    }

    fn checked(self) -> Result<Self, String> {
        let mut line = Line::new(&self);
        line.mount("--ro-bind", Path::new("/"), Path::new("/"));
        let job = Job::new(
            line.finish([self.program.as_os_str(), "--version".as_ref()]),
            "/",
            Duration::from_secs(30),
        );
        let finished = process::run(&job).map_err(|stop| stop.to_string())?.finished;
        if finished.end != End::Exited(0) {
            let why = super::complaint(&finished);
            let is_refused = REFUSALS.iter().any(|words| why.contains(words));
            return Err(format!(
                "bubblewrap cannot make a sandbox here: {why}{}",
                if is_refused { APPARMOR } else { "" }
            ));
        }
        Ok(self)
    }
}

pub struct Line {
    words: Vec<OsString>,
    proc: &'static [&'static str],
}

impl Line {
    pub fn new(Bubblewrap { program, proc }: &Bubblewrap) -> Self {
        Self { words: [program.into()].into_iter().chain(ISOLATION.map(OsString::from)).collect(), proc }
    }

    pub fn as_ordinary_user(&mut self) {
        self.words.extend(["--unshare-user", "--uid", "1000", "--gid", "1000"].map(OsString::from));
    }

    pub fn mount(&mut self, how: &str, from: &Path, at: &Path) {
        self.words.extend([how.into(), from.into(), at.into()]);
    }

    /// The real folder, with writes that vanish when the command ends.
    pub fn overlay(&mut self, folder: &Path) {
        self.words.extend(["--overlay-src".into(), folder.into(), "--tmp-overlay".into(), folder.into()]);
    }

    pub fn empty_folder(&mut self, at: &Path) {
        self.words.extend(["--tmpfs".into(), at.into()]);
    }

    pub fn finish(mut self, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<OsString> {
        self.words.extend(self.proc.iter().chain(&["--dev", "/dev", "--"]).map(OsString::from));
        self.words.extend(command.into_iter().map(|word| word.as_ref().to_owned()));
        self.words
    }
}
