//! Every format is valid, keeps names as text, and holds no token.

use std::fs;

use serde_json::{Value, json};

use crate::support::live::GUARD;
use crate::support::{DECLARED, Machine, PROJECT, checkout, claude_settings};

const FORMATS: [&str; 6] = ["text", "markdown", "json", "sarif", "html", "dot"];

/// What each command prints, and what it saves, by name.
fn outputs(machine: &Machine) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for format in FORMATS {
        let flags = ["--host", "claude-code", "--state", "state", "--format", format];
        let mut runs = vec![machine.census(&[&["scan"], &flags[..]].concat())];
        runs.push(machine.census(&[&["report"], &flags[..]].concat()));
        runs.extend((format != "dot").then(|| machine.census(&[&["report", "-r"], &flags[..]].concat())));
        let merges = !["dot", "sarif"].contains(&format);
        runs.extend(merges.then(|| machine.plain(&["report", "--from", "state", "--format", format])));
        for run in runs {
            assert_eq!(run.code, 0, "{run}");
            all.push((format.to_owned(), run.stdout + &run.stderr));
        }
    }
    all.push(("text".to_owned(), machine.census(&["explain", "--tool", "Bash"]).stdout));
    all.extend(
        machine.saved_files().iter().map(|file| ("rows".to_owned(), fs::read_to_string(file).unwrap())),
    );
    all
}

fn assert_valid(machine: &Machine, schema: &str, document: &Value) {
    let validator = jsonschema::validator_for(&machine.plain(&["schema", schema]).json()).unwrap();
    let errors: Vec<String> = validator.iter_errors(document).map(|error| error.to_string()).collect();
    assert_eq!(errors, [""; 0], "{schema}");
    assert!(!validator.is_valid(&json!({"schema": 1})), "{schema} accepts anything");
}

#[test]
fn real_output_fits_the_schemas() {
    let machine = crate::fleet::several();
    assert_valid(&machine, "report", &machine.report(&[]));
    assert_valid(
        &machine,
        "fleet",
        &crate::fleet::sweep(&machine, &["--format", "json", "--state", "state"]).json(),
    );
    let policy = fs::read_to_string(checkout().join("fixtures/example/home/dev/shop/census.toml")).unwrap();
    assert_valid(&machine, "policy", &toml::from_str(&policy).unwrap());

    let live = crate::probe::project(GUARD);
    assert_valid(&machine, "report", &live.run("probe", "claude-code", &["--format", "json"]).json());
    for file in [machine.saved_files(), live.machine.saved_files()].concat() {
        let rows = fs::read_to_string(file).unwrap();
        assert_valid(&machine, "evidence", &serde_json::from_str(rows.lines().next().unwrap()).unwrap());
    }
}

#[test]
fn a_hostile_name_starts_no_workflow_command_and_no_markup_in_a_review() {
    let name = "x,y<script>[link](http://a.invalid)\n::error::forged%0A";
    let machine = Machine::claude("Bash");
    machine.census(&["report", "--format", "json", "-o", "base.json"]);
    let machine = machine.json(".mcp.json", &json!({"mcpServers": {name: {"command": "true"}}}));
    let shown = |format| machine.census(&["report", "--baseline", "base.json", "--format", format]).stdout;
    let (github, markdown) = (shown("github"), shown("markdown"));
    assert!(
        github.lines().count() == 1 && github.contains("x%2Cy") && github.contains("forged%250A"),
        "{github}"
    );
    assert!(
        markdown.contains("forged") && !markdown.contains("<script") && !markdown.contains("](http:/"),
        "{markdown}"
    );
}

#[test]
fn hostile_names_stay_text() {
    let name = "x<script>alert(1)</script>|`tick`[link](http://a.invalid)\u{1b}[31m\"];\n::error::forged";
    let machine = Machine::claude("Bash")
        .json(".mcp.json", &json!({"mcpServers": {name: {"command": "true"}}}))
        .json(".claude/settings.local.json", &claude_settings(name, &format!("./{name}")));
    let outputs = outputs(&machine);
    for format in FORMATS {
        assert!(outputs.iter().any(|(name, text)| name == format && text.contains("alert")), "{format}");
    }
    let code = regex::Regex::new(r"``.*?``|`[^`\n]*`").unwrap();
    let markup = regex::Regex::new(r"[^\\](<script|\]\(http)").unwrap();
    for (format, text) in outputs {
        assert!(!text.contains('\u{1b}'), "{format}");
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::error")), "{format}:\n{text}");
        match format.as_str() {
            "html" => assert!(!text.contains("<script>alert"), "{text}"),
            "json" | "sarif" => drop(serde_json::from_str::<Value>(&text).unwrap()),
            "markdown" => {
                let prose = code.replace_all(&text.replace("\\`", ""), "").into_owned();
                assert!(!markup.is_match(&prose), "{prose}");
            }
            _ => {}
        }
    }
}

#[test]
fn a_planted_token_appears_nowhere() {
    const TOKEN: &str = "q7Zr41planted9KxVw2";
    let url = format!("https://me:{TOKEN}@hooks.invalid/check?api_key={TOKEN}");
    let headers = json!({"Authorization": format!("Bearer {TOKEN}")});
    let env = json!({"SERVICE_TOKEN": TOKEN});
    let hooks = json!([
        {"type": "command", "command": format!("API_KEY={TOKEN} ./missing.sh --token {TOKEN} || true")},
        {"type": "command", "command": format!("curl -H 'X-Api-Key: {TOKEN}' '{url}'")},
        {"type": "http", "url": url, "headers": headers},
    ]);
    let groups = json!([{"matcher": "Bash", "hooks": hooks}, {"matcher": "bash", "hooks": hooks}]);
    let servers = json!({"far": {"type": "http", "url": url, "headers": headers}, "near": {"command": "x", "env": env}});
    let call =
        json!({"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": format!("echo {TOKEN}")}});
    let line = json!({"type": "assistant", "cwd": PROJECT, "message": {"content": [call]}});
    // On one line, so that any excerpt could show any of them.
    let machine = Machine::claude("Bash")
        .write(".claude/settings.json", json!({"env": env, "hooks": {"PreToolUse": groups}}).to_string())
        .write(".mcp.json", json!({"mcpServers": servers}).to_string())
        .write("~/.claude/projects/-home-dev-project/a.jsonl", format!("{line}\n"));
    assert_eq!(machine.report(&[]).route("Bash")["calls"], 1);
    for (format, text) in outputs(&machine) {
        assert!(
            !text.contains("planted"),
            "{format}: {:?}",
            text.lines().find(|line| line.contains("planted"))
        );
    }
}

#[test]
fn sarif_is_relative_and_its_fingerprints_survive_a_moved_line() {
    let results = |machine: &Machine| {
        machine.census(&["report", "--format", "sarif"]).json()["runs"][0]["results"].take()
    };
    let machine = Machine::claude("bash").write("census.toml", DECLARED);
    let before = results(&machine);
    let after = results(&machine.replace(".claude/settings.json", "\"hooks\": {", "\n\n\"hooks\": {"));
    let place = |results: &Value| results[0]["locations"][0]["physicalLocation"].clone();
    assert_eq!(before[0]["ruleId"], "matcher-misspelt");
    assert_eq!(place(&before)["artifactLocation"]["uri"], ".claude/settings.json");
    assert_ne!(place(&before)["region"], place(&after)["region"]);
    assert_eq!(before[0]["partialFingerprints"], after[0]["partialFingerprints"]);
    assert_ne!(before[0]["partialFingerprints"], before[1]["partialFingerprints"]);
}

#[test]
fn markdown_fits_a_comment_however_much_is_wrong() {
    let broken = |n| json!({"matcher": "Bash", "hooks": [{"type": "command", "command": format!("/no/guard-{n}.sh")}]});
    let settings = json!({"hooks": {"PreToolUse": (0..500).map(broken).collect::<Vec<_>>()}});
    let text = Machine::claude("Bash")
        .json(".claude/settings.json", &settings)
        .census(&["report", "--format", "md"])
        .stdout;
    assert!(text.len() < 65_536 && text.contains("more left out"), "{}", text.len());
    assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
}

#[test]
fn completions_name_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(Machine::new().plain(&["completions", shell]).stdout.contains("onboard"));
    }
}

#[test]
fn sarif_has_githubs_fingerprint_and_no_result_for_what_is_waived() {
    let machine = Machine::claude("Bash").remove(".claude/guard.sh");
    let code = machine.report(&[]).problems()[0].to_owned();
    let run = |machine: &Machine| machine.census(&["report", "--format", "sarif"]).json()["runs"][0].take();
    let has_it = |results: &serde_json::Value| {
        let mut results = results.as_array().unwrap().iter();
        results.any(|it| {
            it["ruleId"] == *code && it["partialFingerprints"]["primaryLocationLineHash"].is_string()
        })
    };
    assert!(has_it(&run(&machine)["results"]));
    let waiver = format!("[[waiver]]\ncode = \"{code}\"\nreason = \"soon\"\nexpires = 2999-01-01\n");
    let waived = run(&machine.write("census.toml", waiver));
    assert!(!has_it(&waived["results"]) && has_it(&waived["properties"]["waived"]), "{waived}");
}
