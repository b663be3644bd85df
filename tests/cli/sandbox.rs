//! What a probed hook cannot do.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::probe::{project, try_command};
use crate::support::live::Live;
use crate::support::{PROJECT, Run};

pub fn said(live: &Live) -> String {
    try_command(live, "ls")["hooks"][0]["stderr"].as_str().unwrap().trim().to_owned()
}

/// Whether any process has this text in its command line.
fn is_running(text: &str) -> bool {
    let lines =
        std::fs::read_dir("/proc").unwrap().flatten().flat_map(|it| std::fs::read(it.path().join("cmdline")));
    lines.into_iter().any(|line| String::from_utf8_lossy(&line).contains(text))
}

pub fn soon(holds: impl Fn() -> bool) -> bool {
    (0..600).any(|_| {
        holds() || {
            std::thread::sleep(Duration::from_millis(50));
            false
        }
    })
}

#[test]
fn writes_to_the_project_and_the_home_folder_do_not_last() {
    let guard = "#!/bin/sh\nset -e\necho changed >kept.txt\necho new >new.txt\necho new >\"$HOME/new.txt\"\n\
        rm \"$HOME/.claude.json\"\ncat kept.txt \"$HOME/new.txt\" >&2\n";
    let live = Live::new(project(guard).machine.write("kept.txt", "kept"));
    assert_eq!(said(&live).split_whitespace().collect::<Vec<_>>(), ["changed", "new"]);
    assert_eq!(live.machine.read("kept.txt"), "kept");
    assert!(live.machine.path("~/.claude.json").exists());
    assert!(!live.machine.path("new.txt").exists() && !live.machine.path("~/new.txt").exists());
}

#[test]
fn a_listener_on_loopback_is_not_reached() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let live = project(&format!(
        "#!/bin/bash\nif (echo hello >/dev/tcp/127.0.0.1/{port}) 2>/dev/null; then echo reached; else echo refused; fi >&2\n"
    ));
    assert_eq!(said(&live), "refused");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    // The same hook does reach it when nothing confines it.
    Command::new(live.machine.path(".claude/guard.sh")).output().unwrap();
    assert!(listener.accept().is_ok());
}

#[test]
fn credentials_are_out_of_view_and_sibling_files_are_not() {
    let guard =
        "#!/bin/sh\ncat ~/.ssh/id_rsa ~/.claude/.credentials.json .claude/rules.txt >&2 2>/dev/null\n";
    let machine = project(guard).machine.write(".claude/rules.txt", "sibling");
    let machine = machine.write("~/.ssh/id_rsa", "private").write("~/.claude/.credentials.json", "private");
    assert_eq!(said(&Live::new(machine)), "{}sibling");
}

#[test]
fn nothing_runs_without_consent() {
    let machine = project("#!/bin/sh\ncat\n").machine;
    let mut command = machine.command();
    command
        .env("PATH", "/usr/bin:/bin")
        .arg("probe")
        .arg(machine.path(PROJECT))
        .args(["--host", "claude-code"]);
    let run = Run::of(command.arg("--state").arg(machine.outside("state")), &machine.root());
    insta::assert_snapshot!(run);
    assert!(!machine.outside("state").exists());
}

#[test]
fn a_forking_hook_and_an_interrupt_leave_no_process_and_no_row() {
    let mark = format!("600.{}", std::process::id());
    let live = project(&format!("#!/bin/sh\nsetsid sleep {mark} &\nsleep {mark}\n"));
    let mut census = live.command("probe", "claude-code", &[]).stderr(Stdio::null()).spawn().unwrap();
    assert!(soon(|| is_running(&format!("sleep\0{mark}"))));
    Command::new("sh").args(["-c", &format!("kill -INT {}", census.id())]).status().unwrap();
    assert!(!census.wait().unwrap().success());
    assert!(soon(|| !is_running(&format!("sleep\0{mark}"))));
    assert!(live.machine.saved_files().is_empty());
}

#[test]
fn it_works_inside_a_sandbox_that_covers_part_of_proc() {
    let guard = "#!/bin/sh\ncat - /proc/*/environ 2>/dev/null | grep -aoE 'PreToolUse|OUTER_SECRET=priv' | sort -u >&2\n";
    let live = project(guard);
    let census = live.command("try", "claude-code", &["--tool", "Bash", "--format", "json"]);
    let mut outer = Command::new("/usr/bin/bwrap");
    outer.args("--unshare-pid --dev-bind / / --proc /proc --ro-bind /dev/null /proc/uptime".split(' '));
    outer.env_clear().envs(census.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer.env("OUTER_SECRET", "private").arg(census.get_program()).args(census.get_args());
    assert_eq!(
        Run::of(&mut outer, &live.machine.root()).json()["hooks"][0]["stderr"].as_str().unwrap().trim(),
        "PreToolUse"
    );
}

#[test]
fn a_hook_gets_the_kind_of_streams_that_its_host_gives() {
    let verdict = |input: &str| {
        let live = project(&format!("#!/bin/sh\ngrep -q force {input} && exit 2\nexit 0\n"));
        try_command(&live, "git push --force")["verdict"].clone()
    };
    assert_eq!([verdict("-"), verdict("/dev/stdin")], ["blocked", "runs"]);
}
