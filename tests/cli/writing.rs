//! A write happens whole or not at all, and can be taken back.

use std::fs;
use std::process::Command;

use crate::support::{HOME, Machine, PROJECT, Run};
use crate::wire::{PLAN, with_plan};

const SETTINGS: &str = ".claude/settings.json";

fn names(machine: &Machine) -> Vec<String> {
    let entries = walkdir::WalkDir::new(machine.outside("")).sort_by_file_name().into_iter().flatten();
    entries.map(|entry| entry.path().display().to_string()).collect()
}

/// A run in which no file can grow past 512 bytes. Unless `prelude` says otherwise, the system kills it there.
fn cramped(machine: &Machine, prelude: &str, args: &[&str]) -> Command {
    let mut command = Command::new("/bin/sh");
    command.env_clear().current_dir(machine.outside(""));
    command.args(["-c", &format!("{prelude} ulimit -c 0; ulimit -f 1; exec \"$@\""), "sh"]);
    command.arg(env!("CARGO_BIN_EXE_census")).args(args).args([PROJECT, "--root", "root", "--home", HOME]);
    command
}

#[test]
fn a_write_with_no_room_changes_nothing() {
    let machine = with_plan(Machine::claude("Bash"));
    fs::write(machine.outside("report.json"), "earlier").unwrap();
    let before = names(&machine);
    for args in [["wire", "--write", "--host", "codex,pi"], ["report", "--format=json", "-o", "report.json"]]
    {
        let run = Run::of(&mut cramped(&machine, "trap '' XFSZ;", &args), &machine.root());
        assert!(run.code == 2 && run.stderr.contains("cannot write"), "{run}");
    }
    assert_eq!(names(&machine), before);
    assert_eq!(fs::read_to_string(machine.outside("report.json")).unwrap(), "earlier");
}

#[test]
fn the_next_write_clears_what_a_killed_one_left() {
    let machine = with_plan(Machine::new());
    let args = ["wire", "--write", "--host", "codex,pi"];
    let is_clean = || !names(&machine).iter().any(|name| name.contains(".census-"));
    assert_eq!(cramped(&machine, "", &args).output().unwrap().status.code(), None, "it was not killed");
    assert!(!is_clean());
    assert_eq!(machine.census(&args).code, 0);
    assert!(is_clean());
}

#[test]
fn output_goes_through_a_link_and_into_a_device() {
    let machine = Machine::claude("Bash");
    fs::write(machine.outside("real"), "").unwrap();
    std::os::unix::fs::symlink("real", machine.outside("link")).unwrap();
    assert_eq!(machine.census(&["report", "-o", "link"]).code, 0);
    assert!(machine.outside("link").is_symlink());
    let printed = machine.census(&["report", "-o", "/dev/stdout"]).stdout;
    assert!(printed.contains("Bash") && printed == fs::read_to_string(machine.outside("real")).unwrap());
}

#[test]
fn removing_gives_back_the_users_bytes_after_any_number_of_writes() {
    for original in [
        "",
        "\n",
        "{}",
        "\u{feff}{ }\r\n",
        r#"{"env":{"API_KEY":"planted-é"}}"#,
        r#"{"hooks": {"PreToolUse": [], "Stop": []}}"#,
        r#"{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"true"}]}]}}"#,
    ] {
        let mut machine = with_plan(Machine::new()).write(SETTINGS, original);
        let wire = ["wire", "--write", "--host", "claude-code", "--state", "state"];
        for plan in [PLAN.to_owned(), format!("{PLAN}timeout = 3\n")] {
            machine = machine.write("census.toml", plan);
            assert_eq!(machine.census(&wire).code, 0, "{original}");
            assert!(machine.read(SETTINGS).contains("census hook"));
        }
        let records = names(&machine).into_iter().filter(|name| name.contains("/state/"));
        assert!(!records.filter_map(|name| fs::read_to_string(name).ok()).any(|it| it.contains("planted")));
        machine.census(&[&wire[..], &["--remove"]].concat());
        assert_eq!(machine.read(SETTINGS), original);
    }
}

#[test]
fn removing_keeps_what_the_user_changed_meanwhile() {
    let machine = with_plan(Machine::new()).write(SETTINGS, r#"{"model":"a"}"#);
    let wire = ["wire", "--write", "--host", "claude-code", "--state", "state"];
    machine.census(&wire);
    let machine = machine.replace(SETTINGS, r#""a""#, r#""b""#);
    machine.census(&[&wire[..], &["--remove"]].concat());
    assert_eq!(machine.read(SETTINGS).split_whitespace().collect::<String>(), r#"{"model":"b"}"#);
}

#[test]
fn no_line_of_a_file_closes_the_fence_around_its_diff() {
    let settings = "{\n\"a\":1\n/*\n````\n<img src=x>\n*/\n}\n";
    let machine = with_plan(Machine::new()).write(".gemini/settings.json", settings);
    let page = machine.census(&["wire", "--host", "gemini-cli", "--format", "markdown"]).stdout;
    let parts: Vec<&str> = page.split("\n`````").collect();
    assert!(matches!(&*parts, [_, diff, _] if diff.contains("<img")), "{page}");
}
