//! OpenCode, pi and OpenClaw: their transcripts and trust. `cases` has their plugins.

use std::collections::BTreeMap;

use rusqlite::Connection;
use serde_json::{Value, json};

use super::counts::{assert_recorded, calls};
use crate::support::{DECLARED, Machine, PROJECT, checkout};

const OPENCODE: &str = ".local/share/opencode/opencode.db";

fn recorded(host: &str, file: &str) -> String {
    std::fs::read_to_string(checkout().join(format!("fixtures/hosts/{host}/transcripts/{file}"))).unwrap()
}

/// A machine on which the host still has this dump open, with its rows in the write-ahead log.
fn being_written(host: &str, database: &str, dump: &str) -> (Machine, Connection) {
    let machine = Machine::new().write(&format!("~/{database}"), "");
    let connection = Connection::open(machine.path(&format!("~/{database}"))).unwrap();
    connection.execute_batch(&format!("PRAGMA journal_mode = WAL;\n{}", recorded(host, dump))).unwrap();
    (machine, connection)
}

/// `spelt` turns a nested call's name into the tool's.
fn assert_dumps(host: &str, database: &str, spelt: fn(&str) -> String) {
    let dumps: BTreeMap<String, Value> = serde_json::from_str(&recorded(host, "expected.json")).unwrap();
    assert!(!dumps.is_empty());
    for (dump, counts) in dumps {
        let counts =
            ["calls", "nested_calls"].into_iter().flat_map(|field| counts[field].as_object().unwrap());
        let expected: BTreeMap<_, _> =
            counts.map(|(tool, count)| (spelt(tool), count.as_u64().unwrap())).collect();
        let (machine, connection) = being_written(host, database, &dump);
        let workspace = r#"{agents: {defaults: {workspace: "/home/dev/project"}}}"#;
        let machine = machine.write("~/.openclaw/openclaw.json", workspace);
        assert_eq!(calls(&machine, host), expected, "{dump}, open");
        drop(connection);
        assert_eq!(calls(&machine, host), expected, "{dump}, closed");
        assert!(
            !machine.path(&format!("~/{database}-wal")).exists(),
            "census left a file beside the database"
        );
    }
}

#[test]
fn pi_counts_nested_calls() {
    assert_recorded("pi", &["calls", "nested_calls"]);
}

#[test]
fn opencode_counts_nested_calls() {
    assert_dumps("opencode", OPENCODE, |tool| tool.replace('.', "_"));
}

#[test]
fn openclaw_counts_nested_calls() {
    assert_dumps("openclaw", ".openclaw/agents/main/agent/openclaw-agent.sqlite", str::to_owned);
}

#[test]
fn a_write_in_progress_is_not_counted_or_waited_for() {
    let (machine, connection) = being_written("opencode", OPENCODE, &format!("{OPENCODE}.patch.sql"));
    connection.execute_batch("BEGIN IMMEDIATE; DELETE FROM part;").unwrap();
    assert_eq!(calls(&machine, "opencode")["apply_patch"], 1);
}

#[test]
fn a_damaged_database_is_named_and_the_scan_goes_on() {
    let machine = Machine::new().write(&format!("~/{OPENCODE}"), "no database ".repeat(100));
    let report = machine.report(&["--host", "opencode"]);
    let input =
        report.list("inputs").iter().find(|input| input["file"].as_str().unwrap().ends_with(OPENCODE));
    assert!(input.unwrap().to_string().contains("not a database"), "{input:?}");
    assert_eq!(report.status("bash"), "UNCOVERED");
}

#[test]
fn pi_trusts_a_folder_only_by_a_sound_store_or_by_assumption() {
    let guard = r#"export default (pi) => pi.on("tool_call", () => ({ block: true }))"#;
    let report = |store: Value, flags: &[&str]| {
        let machine = Machine::new().write(".pi/extensions/guard.ts", guard).write("census.toml", DECLARED);
        machine.json("~/.pi/agent/trust.json", &store).report(&[&["--host", "pi"], flags].concat())
    };
    assert_eq!(report(json!({PROJECT: true, "/other": null}), &[]).status("bash"), "COVERED");
    assert_eq!(report(json!({PROJECT: true, "/other": "yes"}), &[]).status("bash"), "UNVERIFIED");
    assert_eq!(report(json!({}), &["--project-only"]).status("bash"), "COVERED");
    let refused = report(json!({PROJECT: false}), &[]);
    assert!(refused.finding("folder-untrusted").unwrap().to_string().contains("trust.json"));
}
