//! No secret reaches a format, a diff or a stored row.

use std::fs;

use serde_json::json;

use crate::support::{Machine, PROJECT, Run, claude_settings};

const FORMATS: [&str; 6] = ["text", "markdown", "json", "sarif", "html", "dot"];

/// Every format, and the saved rows, of a project with this hook.
fn everything_shown(command: &str, variables: &[(&str, &str)]) -> String {
    let machine = Machine::claude("Bash").json(".claude/settings.json", &claude_settings("Bash", command));
    let scan = |format| {
        let mut scan = machine.command();
        scan.envs(variables.iter().copied()).arg("scan").arg(machine.path(PROJECT));
        scan.args(["--host", "claude-code,cursor", "--state", "state", "--format", format]);
        let run = Run::of(&mut scan, &machine.root());
        assert_eq!(run.code, 0, "{run}");
        run.to_string()
    };
    let printed = FORMATS.map(scan).concat();
    machine.saved_files().iter().fold(printed, |all, file| all + &fs::read_to_string(file).unwrap())
}

#[test]
fn a_variables_value_inside_a_path_is_shown_as_its_name() {
    for name in ["MY_TOKEN", "TENANT"] {
        let shown = everything_shown(&format!("\"${name}\"/x.sh"), &[(name, "plantedvalue")]);
        assert!(shown.contains(&format!("project/${name}/x.sh")) && !shown.contains("planted"), "{shown}");
    }
}

#[test]
fn an_argument_stays_masked_where_a_finding_quotes_it() {
    for argument in
        ["--secret-access-key planted/K7MDENG/bPxRfiCY", "--db 'postgres://u:planted#x@db.test/x'"]
    {
        let shown = everything_shown(&format!("\"$CLAUDE_PROJECT_DIR\"/.claude/guard.sh {argument}"), &[]);
        assert!(shown.contains("[redacted]") && !shown.contains("planted"), "{shown}");
    }
}

#[test]
fn a_secret_that_is_one_of_censuss_own_words_breaks_nothing() {
    assert!(everything_shown("true", &[("MY_TOKEN", "UNCOVERED")]).contains(r#""status": "UNCOVERED""#));
}

#[test]
fn a_diff_masks_a_value_on_the_line_after_its_flag_and_leaves_source_alone() {
    let settings = json!({"mcpServers": {"a": {"command": "x", "args": ["--api-key", "planted"]}}});
    let machine = crate::wire::with_plan(Machine::new()).json(".gemini/settings.json", &settings);
    let machine = machine.replace(".gemini/settings.json", "\n      ]\n    }\n  }", "]}}");
    let shown = machine.census(&["wire", "--host", "gemini-cli,pi"]).stdout;
    assert!(shown.contains(r#""[redacted]"]}}"#) && !shown.contains("planted"), "{shown}");
    assert!(!shown.lines().any(|line| line.contains("const ") && line.contains("[redacted]")), "{shown}");
}
