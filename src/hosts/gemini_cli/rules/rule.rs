//! One policy rule, and the calls that it matches.

use regex::Regex;
use serde_json::Value;

use crate::hosts::gemini_cli::flags::Interface;
use crate::model::RuleHit;

pub const SHELL: &str = "run_shell_command";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone)]
pub enum Args {
    Any,
    CommandPrefix(String),
    Pattern(Regex),
}

#[derive(Clone)]
pub struct Rule {
    pub tool: String,
    pub server: Option<String>,
    pub args: Args,
    pub verdict: Verdict,
    /// The tier times a thousand, plus the priority.
    pub rank: u32,
    /// It holds in only this kind of start.
    pub interface: Option<Interface>,
    /// It also depends on what a running server says about its tools.
    pub needs_annotations: bool,
    /// It holds only for the calls of this subagent.
    pub subagent: Option<String>,
    pub hit: RuleHit,
}

/// A tool as rules see it.
#[derive(Clone, Copy)]
pub struct Tool<'a> {
    pub name: &'a str,
    pub server: Option<&'a str>,
}

impl Rule {
    pub fn new(tool: &str, verdict: Verdict, rank: u32, hit: RuleHit) -> Self {
        let tool = tool.to_owned();
        Self {
            tool,
            server: None,
            args: Args::Any,
            verdict,
            rank,
            interface: None,
            needs_annotations: false,
            subagent: None,
            hit,
        }
    }

    pub fn selects(&self, tool: Tool) -> bool {
        let is_server = |name: &str| tool.server.is_some_and(|server| name == "*" || name == server);
        if self.server.as_deref().is_some_and(|name| !is_server(name)) {
            return false;
        }
        match (self.tool.as_str(), self.tool.strip_prefix("mcp_").and_then(|rest| rest.strip_suffix("_*"))) {
            ("*", _) => true,
            ("mcp_*", _) => tool.server.is_some(),
            // The server's name is not sanitised here, so such a rule misses a server whose name is.
            (_, Some(server)) => {
                tool.server == Some(server) && tool.name.starts_with(&format!("mcp_{server}_"))
            }
            (name, None) => current_name(name) == current_name(tool.name),
        }
    }

    /// `args` is from [`stable_json`].
    pub fn accepts(&self, args: &str) -> bool {
        match &self.args {
            Args::Any => true,
            Args::Pattern(regex) => regex.is_match(args),
            Args::CommandPrefix(prefix) => {
                let quoted = Value::from(prefix.as_str()).to_string();
                let start = format!("\0\"command\":{}", quoted.strip_suffix('"').unwrap_or(&quoted));
                args.split_once(&start).is_some_and(|(_, rest)| {
                    rest.starts_with(|next: char| next.is_whitespace() || next == '"')
                        || rest.starts_with("\\\"")
                })
            }
        }
    }

    pub fn is_unconditional(&self) -> bool {
        matches!(self.args, Args::Any)
            && self.interface.is_none()
            && !self.needs_annotations
            && self.subagent.is_none()
    }
}

pub fn current_name(tool: &str) -> &str {
    if tool == "search_file_content" { "grep_search" } else { tool }
}

/// Arguments as patterns see them: compact, keys sorted, and a NUL around each top-level pair.
pub fn stable_json(input: &Value) -> String {
    let mut sorted = input.clone();
    sorted.sort_all_objects();
    let pairs = sorted.as_object().into_iter().flatten();
    let pairs: Vec<String> =
        pairs.map(|(key, value)| format!("\0{}:{value}\0", Value::from(key.as_str()))).collect();
    format!("{{{}}}", pairs.join(","))
}
