//! Compares call counts with a host's `transcripts/expected.json`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::Machine;

/// By tool, for the tools that were called.
pub fn calls(machine: &Machine, host: &str) -> BTreeMap<String, u64> {
    let report = machine.report(&["--host", host]);
    let counts = report
        .list("routes")
        .iter()
        .map(|route| (route["tool"].as_str().unwrap().to_owned(), route["calls"].as_u64().unwrap()));
    counts.filter(|(_, calls)| *calls > 0).collect()
}

/// `fields` are those of each file's entry that add up to its calls.
pub fn assert_recorded(host: &str, fields: &[&str]) {
    let machine = Machine::new().copy(&format!("fixtures/hosts/{host}/transcripts"), "/home/dev");
    let recorded: Value = serde_json::from_str(&machine.read("~/expected.json")).unwrap();
    let mut expected = BTreeMap::new();
    for file in recorded.get("files").unwrap_or(&recorded).as_object().unwrap().values() {
        for (tool, count) in fields.iter().flat_map(|field| file[field].as_object().unwrap()) {
            *expected.entry(tool.clone()).or_default() += count.as_u64().unwrap();
        }
    }
    assert!(!expected.is_empty());
    assert_eq!(calls(&machine, host), expected);
}
