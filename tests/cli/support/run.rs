//! What the binary printed.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

/// Shows as the exit code and both streams, for snapshots.
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    scratch: String,
}

impl Run {
    /// `scratch` is masked when the run is shown.
    pub fn of(command: &mut Command, scratch: &Path) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().expect("census was killed");
        Self {
            code,
            stdout: text(output.stdout),
            stderr: text(output.stderr),
            scratch: scratch.display().to_string(),
        }
    }

    /// For a run at real paths, whose last paragraph holds them and wraps by their length.
    pub fn without_next_step(&self) -> String {
        self.to_string().split("\nNext: ").next().unwrap().to_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON:\n{self}"))
    }

    pub fn report(&self) -> Report {
        assert_eq!(self.code, 0, "{self}");
        Report(self.json())
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stderr =
            if self.stderr.is_empty() { String::new() } else { format!("--- stderr\n{}", self.stderr) };
        let shown =
            format!("exit {}\n{}{stderr}", self.code, self.stdout).replace(&self.scratch, "[scratch]");
        let timing = regex::Regex::new(r"\sThe\shooks\sadd\s[0-9.]+\sm?s\sto\sa\scommand\.").unwrap();
        f.write_str(&timing.replace_all(&shown, " [the time that hooks add]"))
    }
}

/// A `census.report/1` document. Indexes like the JSON.
pub struct Report(pub Value);

impl std::ops::Deref for Report {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Report {
    pub fn list(&self, name: &str) -> &[Value] {
        self[name].as_array().unwrap()
    }

    /// The first route with this name, on any host.
    pub fn route(&self, tool: &str) -> &Value {
        self.list("routes")
            .iter()
            .find(|route| route["tool"] == tool)
            .unwrap_or_else(|| panic!("no route {tool}"))
    }

    pub fn status(&self, tool: &str) -> &str {
        self.route(tool)["status"].as_str().unwrap()
    }

    /// The codes of the faults and warnings, most serious first.
    pub fn problems(&self) -> Vec<&str> {
        let problems = self.list("findings").iter().filter(|finding| finding["severity"] != "note");
        problems.map(|finding| finding["code"].as_str().unwrap()).collect()
    }

    /// A route's status, then the codes of the findings about hooks: "UNVERIFIED answer-lost".
    pub fn outcome(&self, tool: &str) -> String {
        let about_hooks = self.list("findings").iter().filter(|finding| finding["hooks"][0].is_string());
        let mut codes: Vec<&str> = about_hooks.map(|finding| finding["code"].as_str().unwrap()).collect();
        codes.sort_unstable();
        codes.dedup();
        codes.insert(0, self.status(tool));
        codes.join(" ")
    }

    pub fn finding(&self, code: &str) -> Option<&Value> {
        self.list("findings").iter().find(|finding| finding["code"] == code)
    }
}
