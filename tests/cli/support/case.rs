//! A case in `fixtures/hosts/<id>/*.jsonl`: a machine, a launch, one call, and the right answers.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use serde_json::Value;

use super::{Machine, checkout};

#[derive(Deserialize)]
pub struct Case {
    pub id: String,
    pub host: String,
    pub about: String,
    pub files: BTreeMap<String, Entry>,
    pub git: bool,
    pub cwd: String,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub args: Vec<String>,
    pub tool: String,
    pub input: Value,
    /// It was run on the real host, not derived from the host's rules.
    #[serde(skip)]
    pub recorded: bool,
    /// The call's server, or `false`.
    #[serde(default)]
    pub mcp: Value,
    /// The allowed answers of `scan` and `try`. `findings` lists codes that a scan must report.
    #[serde(default)]
    pub expect: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
pub struct Entry {
    text: Option<String>,
    /// The bytes of a file that is not UTF-8.
    hex: Option<String>,
    symlink: Option<String>,
    #[serde(default)]
    exec: bool,
}

impl Case {
    pub fn all() -> Vec<Self> {
        let files = walkdir::WalkDir::new(checkout().join("fixtures/hosts"))
            .min_depth(2)
            .max_depth(2)
            .sort_by_file_name();
        let files = files.into_iter().map(|entry| entry.unwrap().into_path());
        let cases_in = |path: std::path::PathBuf| -> Vec<Self> {
            let case = |line: &str| Self {
                recorded: path.ends_with("cases.jsonl"),
                ..serde_json::from_str(line).unwrap()
            };
            fs::read_to_string(&path).unwrap().lines().map(case).collect()
        };
        files.filter(|path| path.extension().is_some_and(|it| it == "jsonl")).flat_map(cases_in).collect()
    }

    /// The case's files. `text` rewrites each file's content and each symlink's target.
    pub fn lay_out(&self, machine: Machine, text: impl Fn(&str) -> String) -> Machine {
        let machine = if self.git { machine.write(".git/HEAD", "ref: refs/heads/main\n") } else { machine };
        self.files.iter().fold(machine.folder(&self.cwd), |machine, (path, entry)| {
            let byte = |pair: &[u8]| u8::from_str_radix(std::str::from_utf8(pair).unwrap(), 16).unwrap();
            let bytes = entry.hex.as_ref().map(|hex| hex.as_bytes().chunks(2).map(byte).collect::<Vec<u8>>());
            match (entry.text.as_ref().map(|it| text(it).into_bytes()).or(bytes), &entry.symlink) {
                (_, Some(target)) => machine.symlink(path, &text(target)),
                (Some(content), _) => {
                    machine.write(path, content).mode(path, if entry.exec { 0o755 } else { 0o644 })
                }
                (None, None) => machine.folder(path),
            }
        })
    }

    /// No server is started, so an MCP tool is judged by its server's placeholder.
    pub fn status_in(&self, report: &Value) -> String {
        let is_it = |route: &&Value| match self.mcp.as_str() {
            Some(server) => {
                route["placeholder"] == true && route["server"].as_str().unwrap().contains(server)
            }
            None => route["tool"] == self.tool,
        };
        let mut statuses: Vec<&str> = report["routes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(is_it)
            .map(|route| route["status"].as_str().unwrap())
            .collect();
        statuses.sort_unstable();
        statuses.dedup();
        if statuses.is_empty() { "absent".to_owned() } else { statuses.join("+") }
    }
}
