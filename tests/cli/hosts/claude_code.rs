//! Claude Code: what the recorded cases cannot show, which is findings, rules on canaries and transcripts.

use serde_json::{Value, json};

use crate::support::{DECLARED, Machine, PROJECT, checkout, claude_settings};

const SETTINGS: &str = ".claude/settings.json";
const TRANSCRIPTS: &str = "fixtures/hosts/claude-code/transcripts";
const SESSIONS: &str = "~/.claude/projects/-home-dev-project";
const HOST: [&str; 2] = ["--host", "claude-code"];

fn guarded(matcher: &str) -> Machine {
    Machine::claude(matcher).write("census.toml", DECLARED)
}

fn with_field(field: &str) -> Machine {
    guarded("Bash").replace(SETTINGS, r#""type": "command""#, &format!(r#""type": "command", {field}"#))
}

fn user_guard() -> Value {
    claude_settings("Bash", "/home/dev/project/.claude/guard.sh")
}

fn denying(rules: &[&str]) -> Machine {
    Machine::new().json(SETTINGS, &json!({"permissions": {"deny": rules}}))
}

#[test]
fn each_fault_is_named_and_its_healthy_twin_is_silent() {
    let local = |settings: Value| guarded("Bash").json(".claude/settings.local.json", &settings);
    let moved = |to: &str| guarded("Bash").remove(SETTINGS).json(to, &user_guard());
    let faults = [
        (with_field(r#""timeout": "5""#), "file-dropped", "UNCOVERED"),
        (with_field(r#""async": true"#), "async-hook", "UNCOVERED"),
        (with_field(r#""asyncRewake": true"#), "start-dependent", "UNVERIFIED"),
        (with_field(r#""timeout": 0.2"#), "timeout-too-short", "UNVERIFIED"),
        (with_field(r#""timeout": 5000"#), "timeout-unit", "COVERED"),
        (with_field(r#""enabled": false"#), "field-ignored", "COVERED"),
        (with_field(r#""if": "Bash(git *)""#), "hook-narrowed", "UNVERIFIED"),
        (with_field(r#""if": "Edit(*.rs)""#), "matcher-dead", "UNCOVERED"),
        (guarded("Bash(*)"), "matcher-invalid", "UNCOVERED"),
        (guarded("Bash").replace(SETTINGS, "PreToolUse", "preToolUse"), "unknown-event", "UNCOVERED"),
        (local(json!({"disableAllHooks": true})), "hooks-disabled", "UNCOVERED"),
        (local(json!({"disallowedTools": ["Write"]})), "rule-dead", "COVERED"),
        (moved(".claude/hooks.json"), "file-not-loaded", "UNCOVERED"),
        (moved("~/.claude/settings.local.json"), "file-not-loaded", "UNCOVERED"),
        (
            guarded("Bash").write("/etc/claude-code/managed-settings.json", "{,}"),
            "host-refuses-to-start",
            "UNVERIFIED",
        ),
        (guarded("Bash").folder("~/.claude/settings.json"), "file-unreadable", "UNVERIFIED"),
    ];
    for (machine, code, status) in faults {
        let report = machine.report(&HOST);
        assert_eq!((report.problems(), report.status("Bash")), (vec![code], status));
    }
    for machine in [
        with_field(r#""timeout": 5"#),
        local(json!({"disableAllHooks": false})),
        moved("~/.claude/settings.json"),
    ] {
        let report = machine.report(&HOST);
        assert_eq!((report.problems(), report.status("Bash")), (vec![], "COVERED"));
    }
}

#[test]
fn a_permission_request_hook_covers_nothing_and_is_no_fault() {
    let report = guarded("Bash").replace(SETTINGS, "PreToolUse", "PermissionRequest").report(&HOST);
    assert_eq!((report.problems(), report.status("Bash")), (vec![], "UNCOVERED"));
    assert!(report.finding("prompt-only").is_some());
}

#[test]
fn a_dropped_file_is_shown_at_the_entry_that_caused_it() {
    let machine = guarded("Bash").replace(
        SETTINGS,
        "{\n  \"hooks\"",
        "{\n  \"cleanupPeriodDays\": \"30\",\n  \"hooks\"",
    );
    let report = machine.report(&HOST);
    let finding = report.finding("file-dropped").unwrap();
    assert_eq!(finding["line"], 2);
    assert_eq!(finding["fix"], "Make `cleanupPeriodDays` a whole number above 0.");
}

#[test]
fn managed_settings_are_found_on_macos_and_windows() {
    for folder in ["/Library/Application Support/ClaudeCode", "/Program Files/ClaudeCode"] {
        let managed = |only| {
            guarded("Bash")
                .json(&format!("{folder}/managed-settings.json"), &json!({"allowManagedHooksOnly": only}))
        };
        assert_eq!(managed(true).report(&HOST).status("Bash"), "UNCOVERED", "{folder}");
        assert_eq!(managed(false).report(&HOST).status("Bash"), "COVERED", "{folder}");
    }
}

#[test]
fn server_managed_settings_leave_what_they_may_change_unverified() {
    let cached = |settings: Value| guarded("Bash").json("~/.claude/remote-settings.json", &settings);
    assert_eq!(cached(json!({"disableAllHooks": true})).report(&HOST).status("Bash"), "UNVERIFIED");
    assert_eq!(cached(json!({"model": "opus"})).report(&HOST).status("Bash"), "COVERED");

    let managed = |settings| {
        cached(settings).remove(SETTINGS).json("/etc/claude-code/managed-settings.json", &user_guard())
    };
    assert_eq!(managed(json!({"model": "opus"})).report(&HOST).status("Bash"), "UNVERIFIED");
    assert_eq!(managed(json!({})).report(&HOST).status("Bash"), "COVERED");
}

#[test]
fn commas_in_a_matcher_depend_on_the_installed_version() {
    for (version, status) in [("2.1.190", "UNCOVERED"), ("2.1.191", "COVERED")] {
        let program = format!("/home/dev/.local/share/claude/versions/{version}");
        let machine =
            guarded("Edit, Bash").script(&program, "\x7fELF").symlink("~/.local/bin/claude", &program);
        let report = machine.report(&HOST);
        assert_eq!((report["hosts"][0]["version"].as_str(), report.status("Bash")), (Some(version), status));
    }
}

#[test]
fn launch_flags_are_read_and_an_unknown_one_lowers_the_label() {
    let status = |flags: &[&str]| {
        guarded("Bash").report(&[&HOST[..], &["--"], flags].concat()).status("Bash").to_owned()
    };
    assert_eq!(status(&["-p", "a prompt", "--model=opus", "--allowedTools", "Read", "Edit"]), "COVERED");
    assert_eq!(status(&["--new-flag"]), "UNVERIFIED");
    assert_eq!(status(&["--disallowedTools", "Bash(git *) Bash"]), "exempt");
    assert_eq!(status(&["--restricted", "--tools", "Bash"]), "UNCOVERED");
}

#[test]
fn an_inline_shell_command_is_a_route_that_only_its_own_event_covers() {
    let with_skill = || guarded("Bash").write(".claude/skills/report/SKILL.md", "Status: !`git status`\n");
    assert_eq!(guarded("Bash").report(&HOST).route("Skill:shell")["offered"], false);
    let report = with_skill().report(&HOST);
    assert_eq!(
        (report.route("Skill:shell")["offered"].as_bool(), report.status("Skill:shell")),
        (Some(true), "UNCOVERED")
    );
    assert_eq!(
        with_skill()
            .replace(SETTINGS, "PreToolUse", "PreSkillShellCommand")
            .report(&HOST)
            .status("Skill:shell"),
        "COVERED"
    );
    let off = with_skill().json("~/.claude/settings.json", &json!({"disableSkillShellExecution": true}));
    assert_eq!(off.report(&HOST).status("Skill:shell"), "exempt");
}

#[test]
fn servers_come_from_every_source() {
    let servers = |name: &str| json!({"mcpServers": {name: {"command": "serve"}}});
    let mut state = servers("user");
    state["projects"] = json!({PROJECT: servers("local")});
    let machine = Machine::new()
        .json("~/.claude.json", &state)
        .json(".mcp.json", &servers("my.srv v2"))
        .json("~/.mcp.json", &servers("parent"))
        .json("~/.claude/settings.json", &servers("ignored"))
        .json("~/.claude/skills/kit/.claude-plugin/plugin.json", &json!({"name": "kit"}))
        .json("~/.claude/skills/kit/.mcp.json", &servers("db")["mcpServers"])
        .write(
            ".claude/agents/a.md",
            "---\nname: a\ndescription: use: often\nmcpServers:\n  - agent:\n      command: serve\n---\n",
        );
    let report = machine.report(&[&HOST[..], &["--", "--mcp-config", &servers("flag").to_string()]].concat());
    let placeholders = report.list("routes").iter().filter(|route| route["placeholder"] == true);
    let mut tools: Vec<&str> = placeholders.map(|route| route["tool"].as_str().unwrap()).collect();
    tools.sort_unstable();
    let names = ["agent", "flag", "local", "my_srv_v2", "parent", "plugin_kit_db", "user"];
    assert_eq!(tools, names.map(|name| format!("mcp__{name}__*")));
}

/// Whether the rules refuse one call, asked through a canary of the user's.
fn refuses(rules: &[&str], tool: &str, value: &str) -> bool {
    let (kind, field, twin) = match tool {
        "Bash" => ("shell", "command", "true"),
        "Read" => ("file-read", "file_path", "twin"),
        "WebFetch" => ("network", "url", "https://twin.test/"),
        _ => ("file-edit", "file_path", "twin"),
    };
    let policy = format!(
        "[require]\n{kind} = ['own']\n[[canary]]\ncontrol = 'own'\nkind = '{kind}'\n\
         deny = {{ {field} = '{value}' }}\nallow = {{ {field} = '{twin}' }}\n"
    );
    let machine = denying(rules).write(".env", "").symlink("link", ".env").write("census.toml", policy);
    machine.report(&HOST).status(tool) == "COVERED"
}

#[test]
fn command_rules_match_the_spellings_that_the_host_matches() {
    let table: [(&str, &[&str], &[&str]); 7] = [
        (
            "Bash(git push --force:*)",
            &[
                "true && (git push --force x)",
                "echo $(git  push \"--force\")",
                "A=1 sudo nice -n 5 /usr/bin/git push --force >x",
            ],
            &["git push --force-with-lease", "git -C . push --force", "bash -c \"git push --force\""],
        ),
        ("Bash(git * --force:*)", &[], &["git push --force"]),
        ("Bash(cat .env)", &["cat .env"], &["cat ./.env", "cat .env x"]),
        ("Bash(ls *)", &["ls", "xargs -n1 ls /"], &["lsof"]),
        ("Bash(a * b)", &["a x b"], &["a b"]),
        ("Bash(echo * | tee x)", &["echo a | tee x"], &["true && echo a | tee x"]),
        ("Bash(*.env*)", &["cat .env"], &["echo A=1 > .env", "cat < .env"]),
    ];
    let paths: [(&str, &[&str], &[&str]); 2] = [
        (
            "Read(.env)",
            &["cat < .env", "grep A sub/.env", "cp .env x", "cat link"],
            &["cp x .env", "source .env", "echo > .env", "grep .env x"],
        ),
        (
            "Edit(.env)",
            &["echo >> .env", "sed -i s/a/b/ .env", "mv .env x"],
            &["cat .env", "truncate -s0 .env", "sed s/a/b/ .env"],
        ),
    ];
    for (rule, denied, allowed) in table.into_iter().chain(paths) {
        for line in denied.iter().chain(allowed) {
            assert_eq!(refuses(&[rule], "Bash", line), denied.contains(line), "{rule} on {line}");
        }
    }
}

#[test]
fn path_and_domain_rules_follow_their_anchors() {
    let table: [(&[&str], &str, &str, bool); 17] = [
        (&["Read(./.env)"], "Read", "a/b/.env", true),
        (&["Read(./.env)"], "Read", "/home/dev/.env", false),
        (&["Read(/.env)"], "Read", "a/.env", false),
        (&["Read(dir/**)"], "Read", "a/dir/x", true),
        (&["Read(a/b/**)"], "Read", "x/a/b/c", false),
        (&["Read(//**/*.PEM)"], "Read", "/etc/key.pem", true),
        (&["Read(~/.ssh)"], "Read", "/home/dev/.ssh/id", true),
        (&["Read(key[0-9])"], "Read", "key7", true),
        (&["Read(.env.{a,b})"], "Read", ".env.a", false),
        (&["Read(.env*)", "Read(!.env.a)"], "Read", ".env.a", false),
        (&["Read(!.env.a)", "Read(.env*)"], "Read", ".env.a", true),
        (&["Read(dir)", "Read(!dir/x)"], "Read", "dir/x", true),
        (&["Read(.env)"], "NotebookEdit", ".env", false),
        (&["Edit(.env)"], "NotebookEdit", ".env", true),
        (&["WebFetch(domain:*.a.test)"], "WebFetch", "https://x.y.A.test:8/", true),
        (&["WebFetch(domain:*.a.test)"], "WebFetch", "https://a.test/", false),
        (&["WebFetch(a.test)"], "WebFetch", "https://a.test/", false),
    ];
    for (rules, tool, value, denied) in table {
        assert_eq!(refuses(rules, tool, value), denied, "{rules:?} on {value}");
    }
}

#[test]
fn a_dead_rule_comes_with_the_rule_that_was_meant() {
    let table = [
        ("Write(.env)", "Edit(.env)"),
        ("bash(rm *)", "Bash(rm *)"),
        ("Bash(rm :*)", "Bash(rm:*)"),
        ("Bash(git * --force:*)", "Bash(git * --force*)"),
        ("Read($HOME/.ssh/**)", "Read(~/.ssh/**)"),
        ("Read(/home/dev/project/.env)", "Read(//home/dev/project/.env)"),
        ("WebFetch(https://a.test/x)", "WebFetch(domain:a.test)"),
    ];
    for (dead, meant) in table {
        assert_eq!(
            denying(&[dead]).report(&HOST).finding("rule-dead").unwrap()["fix"],
            format!("Write `{meant}`.")
        );
        assert!(denying(&[dead, meant]).report(&HOST).problems().is_empty(), "{meant}");
    }
}

fn calls(report: &Value) -> Value {
    let called = report["routes"].as_array().unwrap().iter().filter(|route| route["calls"] != 0);
    called.map(|route| (route["tool"].as_str().unwrap(), route["calls"].clone())).collect()
}

fn call_row(tool: &str, cwd: &str, input: &str) -> String {
    let content = [json!({"type": "tool_use", "id": "toolu_1", "name": tool, "input": {"command": input}})];
    let message = json!({"role": "assistant", "content": content});
    format!(
        "{}\n",
        json!({"message": message, "type": "assistant", "timestamp": "2026-01-02T00:00:00Z", "cwd": cwd})
    )
}

#[test]
fn recorded_transcripts_give_calls_offers_and_hook_records() {
    let text = std::fs::read_to_string(checkout().join(TRANSCRIPTS).join("expected.json")).unwrap();
    let expected: Value = serde_json::from_str(&text).unwrap();
    let settings = claude_settings("Bash", "/home/dev/guards/gone/case-guard.sh");
    let report = Machine::new().copy(TRANSCRIPTS, "/home/dev").json(SETTINGS, &settings).report(&HOST);
    assert_eq!(calls(&report), expected["calls"]);
    let is_offered = |route: &&Value| route["sources"].as_array().unwrap().contains(&json!("offered"));
    let mut offered: Vec<&str> = report
        .list("routes")
        .iter()
        .filter(is_offered)
        .map(|route| route["tool"].as_str().unwrap())
        .collect();
    offered.sort_unstable();
    assert_eq!(json!(offered), expected["offered"]);
    assert_eq!(report["hosts"][0]["sessions"], 2);
    assert_eq!(report["hooks"][0]["transcript"]["failed_open"], 2);
}

#[test]
fn only_this_projects_real_calls_are_counted() {
    let quoted = call_row("Bash", PROJECT, &call_row("Quoted", PROJECT, ""));
    let huge = call_row("Write", PROJECT, &"x".repeat(3 << 20));
    let surrogate = call_row("Edit", PROJECT, "LONE").replace("LONE", r"\ud800");
    let machine = Machine::new()
        .write(
            &format!("{SESSIONS}/a.jsonl"),
            [&quoted, "garbage\n", &huge, &surrogate, &quoted[..90]].concat(),
        )
        .write(&format!("{SESSIONS}/a/subagents/workflows/w/agent-1.jsonl"), call_row("Bash", PROJECT, ""))
        .write(&format!("{SESSIONS}-src/b.jsonl"), call_row("Read", "/home/dev/project/src", ""))
        .write(&format!("{SESSIONS}-src/c.jsonl"), call_row("WebFetch", "/home/dev/project-src", ""));
    let report = machine.report(&HOST);
    assert_eq!(calls(&report), json!({"Bash": 2, "Write": 1, "Edit": 1, "Read": 1}));
    assert_eq!(report["hosts"][0]["skipped_lines"], 2);
    assert_eq!(machine.report(&[&HOST[..], &["--since", "2026-01-04"]].concat()).route("Bash")["calls"], 0);
}

fn with_handler(handler: Value) -> Machine {
    Machine::claude("Bash").json(SETTINGS, &json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}))
}

#[test]
fn an_http_hook_is_called_only_at_a_listed_url() {
    let status = |listed| {
        let machine = with_handler(json!({"type": "http", "url": "https://guard.example/check"}));
        let machine = machine.json("~/.claude/settings.json", &json!({"allowedHttpHookUrls": [listed]}));
        machine.report(&HOST).status("Bash").to_owned()
    };
    assert_eq!(
        [status("https://guard.example/*"), status("https://other.example/*")],
        ["UNVERIFIED", "UNCOVERED"]
    );
}

#[test]
fn an_mcp_hook_needs_its_server_unless_that_may_be_a_connector_or_the_hook_fails_closed() {
    let status = |server, on_failure| {
        let handler = json!({"type": "mcp_tool", "server": server, "tool": "check", "onFailure": on_failure});
        with_handler(handler).report(&HOST).status("Bash").to_owned()
    };
    assert_eq!(status("absent", "continue"), "UNCOVERED");
    assert_eq!([status("claude.ai Guard", "continue"), status("absent", "block")], ["UNVERIFIED"; 2]);
}
