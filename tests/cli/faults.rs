//! Replays `fixtures/faults/*.jsonl`: set-ups on which census was once wrong, and their healthy twins.
//!
//! A case's `check` holds steps to run and a jq test on the last one's output. Each case runs in
//! bubblewrap, at its own paths, as an ordinary user with loopback only and an empty environment.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rayon::prelude::*;
use serde::Deserialize;

use crate::support::{Case, HOME, Machine, PROJECT, checkout};

const USER: u32 = 1000;
const SYSTEM_FILES: [&str; 6] =
    ["alternatives", "hosts", "ld.so.cache", "localtime", "nsswitch.conf", "os-release"];

#[derive(Deserialize)]
struct Fault {
    #[serde(flatten)]
    case: Case,
    check: Check,
    #[serde(default)]
    needs_node: bool,
}

#[derive(Deserialize)]
struct Check {
    steps: Vec<Step>,
    jq: String,
    why: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Step {
    Shell(String),
    Census(Vec<String>),
}

impl Step {
    fn line(&self) -> String {
        let quoted = |word: &String| format!(" '{}'", word.replace('\'', r"'\''"));
        match self {
            Self::Shell(line) => line.clone(),
            Self::Census(words) => format!("census{}", words.iter().map(quoted).collect::<String>()),
        }
    }
}

impl Fault {
    fn all() -> Vec<Self> {
        let files =
            fs::read_dir(checkout().join("fixtures/faults")).unwrap().map(|entry| entry.unwrap().path());
        let texts: Vec<String> = files.map(|file| fs::read_to_string(file).unwrap()).collect();
        texts.iter().flat_map(|text| text.lines()).map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn mistake(&self, binary: &Path, tools: Option<&Path>) -> Option<String> {
        let (case, check) = (&self.case, &self.check);
        let (last, earlier) = check.steps.split_last().unwrap();
        let earlier: String = earlier.iter().map(|step| format!("{{ {}\n}} >&2; ", step.line())).collect();
        let script = format!("{earlier}{{ {}\n}} | jq \"$1\"", last.line());
        let machine = lay_out(case);
        let mut command = sandbox(case, &machine, binary, tools);
        let output = command.args(["/bin/sh", "-c", &script, "sh", &check.jq]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let said: Vec<&str> = said.lines().rev().take(3).collect();
        (output.stdout.trim_ascii() != b"true")
            .then(|| format!("{}: {}\n  Right: {}\n  Last lines: {said:?}", case.id, case.about, check.why))
    }
}

fn lay_out(case: &Case) -> Machine {
    let machine = Machine::without_git()
        .folder("/opt/case")
        .write("/etc/passwd", format!("dev:x:{USER}:{USER}::{HOME}:/bin/bash\n"));
    let machine = case.lay_out(machine, str::to_owned);
    if case.git {
        let mut git = Command::new("git");
        git.args(["init", "--quiet"]).arg(machine.path(PROJECT)).env("GIT_CONFIG_GLOBAL", "/dev/null");
        assert!(git.env("HOME", machine.path(HOME)).env_remove("GIT_DIR").status().unwrap().success());
    }
    machine
}

fn sandbox(case: &Case, machine: &Machine, binary: &Path, tools: Option<&Path>) -> Command {
    let mut command = Command::new("bwrap");
    let user = USER.to_string();
    command.args(["--unshare-all", "--die-with-parent", "--uid", &user, "--gid", &user, "--clearenv"]);
    command.args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", &case.cwd]);
    command.arg("--bind").arg(machine.path(HOME)).arg(HOME).stdin(Stdio::null());
    let system = SYSTEM_FILES.iter().map(|name| Path::new("/etc").join(name));
    let system = system.chain([PathBuf::from("/usr")]).chain(tools.map(Path::to_owned));
    let own = fs::read_dir(machine.path("/etc"))
        .unwrap()
        .map(|entry| Path::new("/etc").join(entry.unwrap().file_name()));
    let own =
        own.chain([PathBuf::from("/opt/case")]).map(|path| (machine.path(path.to_str().unwrap()), path));
    let shown = system.map(|path| (path.clone(), path)).chain(own);
    for (outside, inside) in shown.chain([(binary.to_owned(), PathBuf::from("/opt/census"))]) {
        command.arg("--ro-bind-try").arg(outside).arg(inside);
    }
    for folder in ["bin", "sbin", "lib", "lib64"] {
        command.args(["--symlink", &format!("usr/{folder}"), &format!("/{folder}")]);
    }
    let path =
        tools.map(|tools| format!("{}/bin:", tools.display())).unwrap_or_default() + "/usr/bin:/bin:/opt";
    let usual = [
        ("HOME", HOME),
        ("USER", "dev"),
        ("SHELL", "/bin/bash"),
        ("LANG", "C.UTF-8"),
        ("PATH", path.as_str()),
    ];
    for (name, value) in
        usual.into_iter().chain(case.env.iter().map(|(name, value)| (name.as_str(), value.as_str())))
    {
        command.args(["--setenv", name, value]);
    }
    // Bubblewrap nests only under an ordinary user, and census starts its own.
    let folder = machine.outside("");
    if folder.metadata().unwrap().uid() == 0 {
        for entry in walkdir::WalkDir::new(folder) {
            std::os::unix::fs::lchown(entry.unwrap().path(), Some(USER), Some(USER)).unwrap();
        }
        command.uid(USER).gid(USER);
    }
    command
}

fn assert_right(tools: Option<&Path>) {
    // The sandbox's user may not reach the build folder.
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let binary = folder.path().join("census");
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_census")).arg(&binary).status().unwrap().success());
    let faults: Vec<Fault> = Fault::all().into_iter().filter(|it| it.needs_node == tools.is_some()).collect();
    assert!(!faults.is_empty());
    let mistakes: Vec<String> = faults.par_iter().filter_map(|fault| fault.mistake(&binary, tools)).collect();
    assert!(
        mistakes.is_empty(),
        "{} of {} are wrong:\n{}",
        mistakes.len(),
        faults.len(),
        mistakes.join("\n")
    );
}

#[test]
fn past_faults_stay_fixed() {
    assert_right(None);
}

#[test]
#[ignore = "needs Node and cc-safety-net in $CENSUS_TEST_TOOLS/bin"]
fn past_faults_with_node_stay_fixed() {
    assert_right(Some(&PathBuf::from(std::env::var_os("CENSUS_TEST_TOOLS").unwrap())));
}
