//! Runs census under bubblewrap, where a machine's files lie at their absolute paths.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{HOME, Machine, checkout};

pub const POLICY: &str = "/opt/case/policy.toml";
const USER: u32 = 1000;
const SYSTEM_FILES: [&str; 3] = ["/etc/alternatives", "/etc/ld.so.cache", "/etc/nsswitch.conf"];

/// Holds what appears as `/opt/case`: the binary and the cases' policy, where any user can read them.
pub struct Jail {
    folder: tempfile::TempDir,
    /// An installation of Node, for plugins. Only `node` itself is put on `PATH`.
    node: Option<PathBuf>,
}

impl Jail {
    pub fn new(node: Option<PathBuf>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let inside = |name| folder.path().join(name);
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        fs::copy(env!("CARGO_BIN_EXE_census"), inside("census")).unwrap();
        fs::copy(checkout().join("fixtures/hosts/policy.toml"), inside("policy.toml")).unwrap();
        fs::write(inside("passwd"), format!("dev:x:{USER}:{USER}::{HOME}:/bin/bash\n")).unwrap();
        if let Some(prefix) = &node {
            fs::create_dir(inside("bin")).unwrap();
            std::os::unix::fs::symlink("/opt/node/bin/node", inside("bin/node")).unwrap();
            assert!(prefix.join("bin/node").exists(), "{} holds no Node", prefix.display());
        }
        Self { folder, node }
    }

    /// `census`, as an ordinary user with no network, the real `/usr`, and the machine's home and `/etc`.
    pub fn command(&self, machine: &Machine, cwd: &str) -> Command {
        let mut command = Command::new("bwrap");
        let user = USER.to_string();
        command.args(["--unshare-all", "--die-with-parent", "--uid", &user, "--gid", &user, "--chdir", cwd]);
        command.args(["--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);
        for name in ["bin", "sbin", "lib", "lib64"] {
            command.arg("--symlink").arg(format!("usr/{name}")).arg(format!("/{name}"));
        }
        let in_etc = fs::read_dir(machine.path("/etc")).into_iter().flatten().map(Result::unwrap);
        let shown = (SYSTEM_FILES.iter().map(|file| (PathBuf::from(file), PathBuf::from(file))))
            .chain(in_etc.map(|entry| (entry.path(), Path::new("/etc").join(entry.file_name()))))
            .chain([(self.folder.path().join("passwd"), "/etc/passwd".into())])
            .chain([(self.folder.path().to_owned(), "/opt/case".into())])
            .chain(self.node.clone().map(|prefix| (prefix, "/opt/node".into())));
        for (source, target) in shown {
            command.arg("--ro-bind-try").arg(source).arg(target);
        }
        command.arg("--bind").arg(machine.path(HOME)).args([HOME, "/opt/case/census"]);
        command.env_clear().envs([
            ("HOME", HOME),
            ("USER", "dev"),
            ("SHELL", "/bin/bash"),
            ("LANG", "C.UTF-8"),
        ]);
        command.env("PATH", "/opt/case/bin:/usr/bin:/bin");
        // A sandbox that root starts cannot hold census's own.
        if self.folder.path().metadata().unwrap().uid() == 0 {
            for entry in walkdir::WalkDir::new(machine.outside("")) {
                lchown(entry.unwrap().path(), Some(USER), Some(USER)).unwrap();
            }
            command.uid(USER).gid(USER);
        }
        command
    }
}
