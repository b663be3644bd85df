//! A synthetic machine in a temporary folder, and the binary run on it.

mod case;
pub mod jail;
pub mod live;
mod run;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use case::Case;
pub use run::{Report, Run};
use serde_json::{Value, json};

pub const HOME: &str = "/home/dev";
pub const PROJECT: &str = "/home/dev/project";
/// A policy that declares `guard.*` to supply every default control.
pub const DECLARED: &str = r#"[[guard]]
name = "guard"
script = "guard.*"
controls = ["destructive-command", "protected-path", "secret-read", "egress", "connector", "tool-allowlist"]
"#;
/// Programs that a fixture holds stand-ins for. Nothing starts them.
const STAND_INS: [&str; 13] =
    ["sh", "bash", "env", "git", "python3", "node", "jq", "cat", "grep", "sed", "tee", "touch", "sleep"];

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Paths are the machine's own: absolute, `~/…`, or relative to [`PROJECT`].
pub struct Machine {
    folder: tempfile::TempDir,
}

impl Machine {
    /// The usual programs, and an empty git checkout at [`PROJECT`].
    pub fn new() -> Self {
        Self::without_git().write(".git/HEAD", "ref: refs/heads/main\n")
    }

    pub fn without_git() -> Self {
        Self::inside(tempfile::tempdir().unwrap())
    }

    /// Without git, in a folder whose name no guard takes for a secret, as it may a random one.
    /// A process can hold one at a time.
    pub fn plainly_named() -> Self {
        let name = format!("test.{}", std::process::id());
        Self::inside(tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir().unwrap())
    }

    /// Without git, and outside `/tmp`, which a host's OS sandbox may leave writable.
    pub fn outside_tmp() -> Self {
        Self::inside(tempfile::tempdir_in("/var/tmp").unwrap())
    }

    fn inside(folder: tempfile::TempDir) -> Self {
        let machine = Self { folder }.folder(PROJECT).symlink("/bin", "usr/bin");
        STAND_INS.iter().fold(machine, |machine, name| machine.script(&format!("/usr/bin/{name}"), "\x7fELF"))
    }

    /// A trusted Claude Code project in which `guard.sh`, whose purpose is unknown, sees this matcher.
    pub fn claude(matcher: &str) -> Self {
        let trust = json!({"projects": {PROJECT: {"hasTrustDialogAccepted": true}}});
        Self::new()
            .json("~/.claude.json", &trust)
            .json(
                ".claude/settings.json",
                &claude_settings(matcher, "\"$CLAUDE_PROJECT_DIR\"/.claude/guard.sh"),
            )
            .script(".claude/guard.sh", "#!/bin/sh\ngrep -q CANARY || exit 0\necho refused >&2\nexit 2\n")
    }

    /// The folder that `--root` names.
    pub fn root(&self) -> PathBuf {
        self.folder.path().join("root")
    }

    /// A place outside the machine, for state and output.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Where one of the machine's files really is.
    pub fn path(&self, path: &str) -> PathBuf {
        let absolute = path
            .strip_prefix("~/")
            .map_or_else(|| Path::new(PROJECT).join(path), |rest| Path::new(HOME).join(rest));
        self.root().join(absolute.strip_prefix("/").unwrap())
    }

    fn prepared(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(self, path: &str, bytes: impl AsRef<[u8]>) -> Self {
        fs::write(self.prepared(path), bytes).unwrap();
        self
    }

    pub fn json(self, path: &str, value: &Value) -> Self {
        self.write(path, format!("{value:#}\n"))
    }

    /// As [`Self::json`], for a file that a test rewrites between runs.
    pub fn put(&self, path: &str, value: &Value) {
        fs::write(self.prepared(path), format!("{value:#}\n")).unwrap();
    }

    pub fn script(self, path: &str, text: &str) -> Self {
        self.write(path, text).mode(path, 0o755)
    }

    pub fn mode(self, path: &str, mode: u32) -> Self {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
        self
    }

    pub fn folder(self, path: &str) -> Self {
        fs::create_dir_all(self.path(path)).unwrap();
        self
    }

    pub fn symlink(self, path: &str, target: &str) -> Self {
        std::os::unix::fs::symlink(target, self.prepared(path)).unwrap();
        self
    }

    pub fn remove(self, path: &str) -> Self {
        fs::remove_file(self.path(path)).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Fails if the file lacks `from`.
    pub fn replace(self, path: &str, from: &str, to: &str) -> Self {
        let text = self.read(path);
        assert!(text.contains(from), "{path} lacks {from}");
        self.write(path, text.replace(from, to))
    }

    /// Copies a folder of the checkout, such as `fixtures/hosts/codex/transcripts`, to `path`.
    pub fn copy(self, from: &str, path: &str) -> Self {
        let from = checkout().join(from);
        for entry in walkdir::WalkDir::new(&from)
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file())
        {
            let target = Path::new(path).join(entry.path().strip_prefix(&from).unwrap());
            fs::copy(entry.path(), self.prepared(target.to_str().unwrap())).unwrap();
        }
        self
    }

    /// The evidence files under the state folder `outside("state")`, oldest first.
    pub fn saved_files(&self) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.outside("state")).sort_by_file_name().into_iter().flatten();
        entries.filter(|entry| entry.file_name() == "evidence.jsonl").map(|entry| entry.into_path()).collect()
    }

    /// The binary with an empty environment and no arguments, started outside the machine.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_census"));
        command.env_clear().env("HOME", self.path(HOME)).current_dir(self.folder.path());
        command
    }

    /// `census VERB PROJECT --root … --home … REST`, for `args` of `[VERB, REST…]`.
    pub fn census(&self, args: &[&str]) -> Run {
        self.census_in(PROJECT, args)
    }

    pub fn census_in(&self, project: &str, args: &[&str]) -> Run {
        Run::of(
            self.command().args([args[0], project, "--root", "root", "--home", HOME]).args(&args[1..]),
            self.folder.path(),
        )
    }

    /// `census ARGS`, as they are.
    pub fn plain(&self, args: &[&str]) -> Run {
        Run::of(self.command().args(args), self.folder.path())
    }

    /// The JSON report of a run that must succeed.
    pub fn report(&self, args: &[&str]) -> run::Report {
        self.census(&[&["report", "--format", "json"], args].concat()).report()
    }
}

/// Claude Code settings with one pre-action command hook.
pub fn claude_settings(matcher: &str, command: &str) -> Value {
    json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}})
}
