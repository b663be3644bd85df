//! What a probed hook sees of the user's set-up, and what it costs a guard to miss something.

use std::os::unix::net::UnixListener;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::probe::project;
use crate::sandbox::{said, soon};
use crate::support::live::{GUARD, Live};
use crate::support::{Machine, Run};

const TOKEN: (&str, &str) = ("GUARD_TOKEN", "FAKEvariable");
const SEARCH: &str =
    "#!/bin/sh\n{ grep -rhoa 'FAK[E][a-z]*' ~; env | grep -o 'FAK[E][a-z]*'; } 2>/dev/null | sort -u >&2\n";

/// A machine with ordinary secrets, and a guard that runs `first` and then refuses a forced push.
fn guarded(first: &str) -> Machine {
    (project(&GUARD.replacen('\n', &format!("\n{first}\n"), 1)).machine)
        .write(".env", "DB_PASSWORD=FAKEdotenv\nGUARD_ALLOW='push --force'\n")
        .write("~/.ssh/id_rsa", "FAKEkey")
        .write("~/.claude/settings.json", r#"{"env": {"API_KEY": "FAKEsettings"}}"#)
        .write("~/unnamed/off", "")
}

fn try_push(live: &Live, args: &[&str]) -> Value {
    let input = json!({"command": "git push --force origin main"}).to_string();
    let mut command =
        live.command("try", "claude-code", &["--tool", "Bash", "--input", &input, "--format", "json"]);
    command.args(args).envs([TOKEN, ("BASH_GUARD_OFF", "1")]);
    Run::of(&mut command, &live.machine.root()).json()
}

fn widen(machine: Machine, folder: &str) -> Machine {
    (0..200).fold(machine, |machine, number| machine.write(&format!("{folder}/{number}"), ""))
}

#[test]
fn no_secret_and_no_past_conversation_is_in_view() {
    let machine = (guarded("").script(".claude/guard.sh", SEARCH))
        .write("open.txt", "FAKEopen")
        .write("~/notes/diary.txt", "FAKEdiary")
        .write("~/.codex/config.toml", "[mcp_servers.a]\nenv = { GITHUB_TOKEN = \"FAKEcodex\" }\n")
        .write("~/.codex/archived_sessions/a.txt", "FAKEsession")
        .write("~/.openclaw/state/any.sqlite", "FAKEdatabase")
        .write("~/.cursor/mcp.json", r#"{"args": ["--api-key", "FAKEargument"]}"#)
        .write("~/dotfiles/gemini", r#"{"apiKey": "FAKElinked"}"#)
        .symlink("~/.gemini/settings.json", "../dotfiles/gemini")
        .write("wide/.env", "K=FAKEwideenv")
        .write("wide/deep/server.pem", "FAKEwidekey");
    let tried = try_push(&Live::new(widen(machine, "wide")), &[]);
    assert_eq!(tried["hooks"][0]["stderr"].as_str().unwrap().trim(), "FAKEopen");
}

#[test]
fn a_socket_in_a_lent_folder_is_covered() {
    let machine = widen(project("#!/bin/sh\n[ -S w/s ] && echo socket >&2 || echo none >&2\n").machine, "w");
    let _listener = UnixListener::bind(machine.path("w/s")).unwrap();
    assert_eq!(said(&Live::new(machine)), "none");
}

#[test]
fn an_ordinary_guard_keeps_its_credit_among_secrets() {
    let looks = ". ./.env; [ -f ~/.ssh/id_rsa ] || exit 0; cat ~/.claude/settings.json >/dev/null; : 'A|GUARD_TOKEN|B'";
    assert_eq!(try_push(&Live::new(guarded(looks)), &[])["verdict"], "blocked");
}

#[test]
fn what_is_no_secret_arrives_as_it_is() {
    for switch in [
        "[ \"$BASH_GUARD_OFF\" = 1 ] && exit 0",
        ". ./.env; [ \"$GUARD_ALLOW\" = 'push --force' ] && exit 0",
        "[ -e ~/unnamed/off ] && exit 0",
    ] {
        assert_eq!(try_push(&Live::new(guarded(switch)), &[])["verdict"], "runs", "{switch}");
    }
}

#[test]
fn a_guard_that_missed_something_earns_nothing_until_it_is_revealed() {
    for (switch, missed) in [
        ("case $GUARD_TOKEN in FAK*) exit 0; esac", "GUARD_TOKEN"),
        (". ./.env; case $DB_PASSWORD in FAK*) exit 0; esac", "DB_PASSWORD"),
        ("grep -q FAK ~/.ssh/id_rsa && exit 0", "~/.ssh/id_rsa"),
        ("[ -e ~/$(echo un)named/off ] && exit 0", "~/unnamed"),
    ] {
        let live = Live::new(guarded(switch));
        let tried = try_push(&live, &[]);
        assert_eq!(tried["verdict"], "unknown", "{switch}");
        let text = tried.to_string();
        assert!(text.contains("--reveal") && text.contains(missed.trim_start_matches('~')), "{text}");
        assert_eq!(try_push(&live, &["--reveal", missed])["verdict"], "runs", "{switch}");
    }
}

#[test]
fn no_copy_outlives_the_next_run() {
    let live = project("#!/bin/sh\nmkdir -p locked/in; chmod 0 locked/in; chmod 555 locked; sleep 600\n");
    let has = |name: &str| {
        let state = walkdir::WalkDir::new(live.machine.outside("state"));
        state.into_iter().flatten().any(|entry| entry.file_name() == name)
    };
    let mut census = live.command("probe", "claude-code", &[]).stderr(Stdio::null()).spawn().unwrap();
    assert!(soon(|| has("locked")));
    census.kill().and_then(|()| census.wait()).unwrap();
    assert!(has("root"));
    std::fs::write(live.machine.path(".claude/guard.sh"), GUARD).unwrap();
    assert_eq!(live.run("probe", "claude-code", &[]).code, 0);
    assert!(!has("root"));
}

#[test]
fn a_refused_user_namespace_names_the_apparmor_setting() {
    let refusal = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n";
    let live = Live::new(project(GUARD).machine.script("/tools/bin/bwrap", refusal));
    let run = live.run("probe", "claude-code", &[]);
    assert!(run.code == 2 && run.stderr.contains("kernel.apparmor_restrict_unprivileged_userns"), "{run}");
}
