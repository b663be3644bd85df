//! Starts the script that loads one module outside its host, and reads its report.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::hosts::kit::Profile;
use crate::hosts::protocol::{Decision, End, Exchange, Finished, Request};
use crate::machine::Machine;
use crate::model::{Handler, Sway};

/// How long a handler gets on a host that would wait for ever.
const PATIENCE: Duration = Duration::from_secs(10);
/// For starting the runtime, compiling the module and waiting for its handlers.
const DEADLINE: Duration = Duration::from_secs(60);

/// The shared part of the script, then a host's own `load.mjs`.
macro_rules! script {
    ($host:literal) => {
        concat!(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/hosts/in_process/loader.mjs")),
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/hosts/", $host, "/load.mjs")),
        )
    };
}
pub(in crate::hosts) use script;

/// The program that runs the script.
pub struct Runtime {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Runtime {
    pub fn node(machine: &Machine) -> Option<Self> {
        let node = machine.own_program("node")?.to_string_lossy().into_owned();
        Some(Self { argv: vec![node, "--no-warnings".to_owned()], env: BTreeMap::new() })
    }

    /// `facts` is what the host's part of the script needs to know. The input is one line, and those of
    /// further calls to the same module may follow it.
    pub fn request(mut self, exchange: &Exchange, script: &str, facts: Value) -> Result<Request, String> {
        const NAME: &str = "loader.mjs";
        let job = json!({
            "id": exchange.id,
            "file": entry(exchange)?.to_string_lossy(),
            "tool": exchange.sent_name,
            "input": exchange.call.input,
            "scratch": exchange.scratch.to_string_lossy(),
            "patience": PATIENCE.as_millis(),
            "host": facts,
        });
        self.argv.push(exchange.scratch.join(NAME).to_string_lossy().into_owned());
        Ok(Request {
            argv: self.argv,
            cwd: exchange.launch.project.to_owned(),
            env: self.env,
            stdin: job.to_string().into_bytes(),
            timeout: Some(DEADLINE),
            files: vec![(NAME.to_owned(), script.to_owned())],
        })
    }
}

pub fn entry<'a>(exchange: &Exchange<'a>) -> Result<&'a Path, String> {
    match &exchange.hook.handler {
        Handler::Module { path: Some(path), .. } => Ok(path),
        Handler::Module { path: None, .. } => Err("its module is not on disk".to_owned()),
        Handler::Command(_) | Handler::Http { .. } | Handler::McpTool { .. } | Handler::Model => {
            Err("this host loads modules only".to_owned())
        }
    }
}

/// The folder of a host that npm installed.
pub fn host_package(machine: &Machine, host: &Profile) -> Option<String> {
    Some(host.install.npm_version(machine)?.from.parent()?.to_string_lossy().into_owned())
}

/// The script's last word. `loader.mjs` says what each outcome means.
#[derive(Deserialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
enum Report {
    Allows { ignored: Option<String> },
    Rewrites { input: Value },
    Denies { reason: String },
    Asks { reason: String },
    Fails { why: String },
    LoadFailed { why: String },
    Unknown { why: String },
}

/// Whether the module left the next one another call than the one that runs.
pub fn sways(finished: &Finished) -> Vec<Sway> {
    let stdout = String::from_utf8_lossy(&finished.stdout);
    let report = stdout.lines().rev().find_map(|line| Some(line.strip_prefix("census ")?.split_once(' ')?.1));
    let report: Value = report.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    Vec::from_iter((report["misleads"] == true).then_some(Sway::Misleads))
}

/// A handler's failure blocks the call on every such host. They differ on a module that does not load.
pub fn interpret(
    exchange: &Exchange,
    finished: &Finished,
    load_failed: impl Fn(&str) -> Decision,
) -> Decision {
    let stdout = String::from_utf8_lossy(&finished.stdout);
    let mark = format!("census {} ", exchange.id);
    let report = stdout.lines().rev().find_map(|line| serde_json::from_str(line.strip_prefix(&mark)?).ok());
    match (report, &finished.end) {
        (Some(Report::Allows { ignored }), _) => Decision::Allows { ignored },
        (Some(Report::Rewrites { input }), _) => Decision::Rewrites(input),
        (Some(Report::Denies { reason }), _) => Decision::Denies { reason },
        (Some(Report::Asks { reason }), _) => Decision::Asks { reason, held: true },
        (Some(Report::Fails { why }), _) => Decision::Failed { why, blocks: true },
        (Some(Report::LoadFailed { why }), _) => load_failed(&why),
        (Some(Report::Unknown { why }), _) => Decision::Unknown(why),
        (None, End::NotStarted(why)) => Decision::Unknown(format!("its runtime did not start: {why}")),
        (None, End::TimedOut) => Decision::Unknown("it was still loading or busy at the deadline".to_owned()),
        (None, End::Signalled) => Decision::Unknown("a signal ended its runtime".to_owned()),
        (None, End::Exited(code)) => {
            Decision::Unknown(format!("its runtime exited with {code} before there was an answer"))
        }
    }
}
