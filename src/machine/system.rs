//! How the three systems differ in paths and variables. These are values, so any system can test them all.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::Machine;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Os {
    Linux,
    #[value(name = "macos")]
    Mac,
    Windows,
}

impl Os {
    /// The system that census itself runs on.
    pub const HERE: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::Mac
    } else {
        Self::Linux
    };

    /// As `--os` spells it.
    pub fn id(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::Mac => "macos",
            Self::Windows => "windows",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "Linux",
            Self::Mac => "macOS",
            Self::Windows => "Windows",
        }
    }

    /// The system whose top-level folders lie in `root`.
    pub(super) fn of_files(root: &Path) -> Self {
        let has = |name: &str| root.join(name).is_dir();
        if has("Program Files") || has("ProgramData") {
            Self::Windows
        } else if has("Library") {
            Self::Mac
        } else {
            Self::Linux
        }
    }

    /// The one spelling under which a variable is kept. To Windows, `Path` is `PATH`.
    pub(super) fn variable(self, name: &str) -> Cow<'_, str> {
        if self == Self::Windows { name.to_ascii_uppercase().into() } else { name.into() }
    }

    /// What stands between the folders of `PATH`.
    pub(super) fn list_separator(self) -> char {
        if self == Self::Windows { ';' } else { ':' }
    }

    /// With `/` between its parts. Every shell on Windows takes that, while Git Bash drops a bare `\`.
    pub fn with_slashes(self, path: &str) -> String {
        if self == Self::Windows { path.replace('\\', "/") } else { path.to_owned() }
    }

    /// Whether a command's word is a path, and not a name to look up.
    pub fn is_path(self, word: &str) -> bool {
        self.with_slashes(word).contains('/')
    }

    /// Whether a path leads to the same place from every folder.
    pub fn is_absolute(self, path: &str) -> bool {
        let path = self.with_slashes(path);
        path.starts_with('/') || (self == Self::Windows && has_drive(&path))
    }

    /// A path that a command for this system holds, as a disk of the system `disk` takes it.
    fn on(self, disk: Self, written: &str) -> String {
        let path = self.with_slashes(written);
        match (self, disk, path.as_bytes()) {
            // Git Bash's name for a drive.
            (Self::Windows, Self::Windows, [b'/', drive, b'/', ..]) if drive.is_ascii_alphabetic() => {
                format!("{}:{}", drive.to_ascii_uppercase() as char, &path[2..])
            }
            // This disk has no drives, and the path must not pass for a relative one.
            (Self::Windows, Self::Linux | Self::Mac, _) if has_drive(&path) => format!("/{path}"),
            _ => path,
        }
    }
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', b'/', ..] if drive.is_ascii_alphabetic())
}

impl Machine {
    /// The system whose hosts are judged.
    pub fn os(&self) -> Os {
        self.os
    }

    /// The same files, as the hosts of another system would treat them.
    pub fn judged_as(self, os: Os) -> Self {
        Self { os, ..self }
    }

    /// Whether this machine's own files are judged as another system's.
    pub fn is_foreign(&self) -> bool {
        self.root.is_none() && self.os != Os::HERE
    }

    /// The system whose rules the paths and variables follow. Below a root there are no drives.
    pub(super) fn disk(&self) -> Os {
        if self.root.is_some() { Os::Linux } else { Os::HERE }
    }

    /// The path that a command means by this word.
    pub fn path_of(&self, written: &str) -> PathBuf {
        self.os.on(self.disk(), written).into()
    }

    /// Why no hook or host can be started to see what it does, with or without a sandbox.
    pub fn why_nothing_runs(&self) -> Option<String> {
        if self.is_rooted() {
            Some("the files under --root are another machine's".to_owned())
        } else if self.is_foreign() {
            Some(format!("hooks cannot be run here as {} would run them", self.os.name()))
        } else {
            (self.os == Os::Windows).then(|| "census cannot try hooks on Windows".to_owned())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Os::{Linux, Windows};

    #[test]
    fn a_windows_path_is_read_on_either_kind_of_disk() {
        assert_eq!(Windows.on(Windows, "/c/Program Files/g.exe"), "C:/Program Files/g.exe");
        assert_eq!(Windows.on(Linux, r"C:\tools\g.exe"), "/C:/tools/g.exe");
        assert_eq!(Windows.on(Linux, r"/p/hooks\g.sh"), "/p/hooks/g.sh");
        assert_eq!(Linux.on(Linux, r"/c/a\b"), r"/c/a\b");
    }

    #[test]
    fn only_windows_has_drives_and_ignores_the_case_of_variables() {
        assert!(Windows.is_absolute(r"c:\x") && !Windows.is_absolute("c:x") && !Linux.is_absolute("c:/x"));
        assert!(Windows.is_path(r".\g.cmd") && !Linux.is_path(r".\g.cmd"));
        assert_eq!([Windows.variable("Path"), Linux.variable("Path")], ["PATH", "Path"]);
    }
}
