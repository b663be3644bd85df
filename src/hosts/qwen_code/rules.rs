//! `permissions.deny`. It has Claude Code's look and a grammar of its own.

use std::path::PathBuf;

use super::matcher::tool_called;
use super::session::Session;
use crate::hosts::Launch;
use crate::hosts::kit::{lists, matchers, mcp};
use crate::hosts::tables::QWEN_CODE;
use crate::machine::Machine;
use crate::model::{Call, Kind, Origin, Route, RuleHit, Rules, Ruling, Setup, Truth};
use crate::syntax::document::Node;

pub struct Permissions {
    machine: Machine,
    project: PathBuf,
    deny: Vec<Rule>,
    ask: Vec<Rule>,
    servers_off: mcp::Off,
    is_untrusted: bool,
}

/// `Tool`, or `Tool(spec)`.
struct Rule {
    tool: String,
    spec: Option<String>,
    hit: RuleHit,
}

pub fn read(session: &Session, servers_off: mcp::Off, setup: &mut Setup) -> Permissions {
    let Launch { machine, project, .. } = session.launch;
    let mut listed = |keys: &[&str]| -> Vec<Rule> {
        let lists = session.settings.each(keys).into_iter().filter(|_| !session.customised.is_no());
        let parsed =
            |node: &Node| Some(Rule::parse(node.as_str()?, Some(node.origin())).ok_or(node.origin()));
        let rules = lists.flat_map(|list| list.value.items()).filter_map(parsed);
        rules
            .filter_map(|it| {
                it.map_err(|at| setup.findings.push(QWEN_CODE.cause("open-bracket").at(at))).ok()
            })
            .collect()
    };
    let (mut deny, ask) = (listed(&["permissions", "deny"]), listed(&["permissions", "ask"]));
    deny.extend(listed(&["tools", "exclude"]));
    deny.extend(session.flags.items("--exclude-tools").iter().filter_map(|text| Rule::parse(text, None)));
    Permissions {
        machine: machine.clone(),
        project: project.to_owned(),
        deny,
        ask,
        servers_off,
        is_untrusted: session.trust.is_no(),
    }
}

impl Rule {
    fn parse(written: &str, at: Option<Origin>) -> Option<Self> {
        let (name, spec) = match written.trim().split_once('(') {
            Some((name, rest)) => {
                (name.trim(), Some(rest.strip_suffix(')')?).filter(|spec| !spec.is_empty()))
            }
            None => (written.trim(), None),
        };
        let tool = tool_called(name).unwrap_or(name).to_owned();
        Some(Self { tool, spec: spec.map(str::to_owned), hit: RuleHit::new(written, at) })
    }

    /// For a placeholder: every tool of its server.
    fn governs(&self, tool: &str) -> bool {
        let is_server = self.tool.strip_prefix("mcp__").is_some_and(|server| !server.contains("__"));
        let server = is_server.then(|| format!("{}__", self.tool));
        let prefix = self.tool.strip_suffix('*').filter(|_| tool.starts_with("mcp__")).or(server.as_deref());
        self.tool == tool
            || prefix.is_some_and(|prefix| tool.starts_with(prefix))
            || QWEN_CODE
                .lists_under("ruled as ")
                .any(|(head, others)| head == self.tool && lists(others, tool))
    }
}

impl Permissions {
    fn applies(&self, rule: &Rule, kind: Kind, call: &Call) -> Truth {
        let field = |names: &[&str]| names.iter().find_map(|name| call.input[name].as_str());
        let line = field(&["command"]).filter(|_| kind == Kind::Shell);
        match (rule.governs(&call.tool), rule.spec.as_deref(), line, field(&["file_path", "notebook_path"])) {
            (true, None, ..) => Truth::Yes,
            (true, Some(spec), Some(line), _) => matchers::command_fits(spec, line),
            (true, Some(spec), None, Some(file)) => self.path_fits(spec, file).into(),
            (true, Some(_), None, None) => Truth::Unknown,
            // The host also holds path rules against the files that it sees a command touch.
            (false, spec, Some(line), _) if matches!(&*rule.tool, "read_file" | "edit") => {
                let mut words = line.split(|it: char| it.is_whitespace() || "<>;&|\"'".contains(it));
                if words.any(|word| spec.is_none_or(|spec| self.path_fits(spec, word))) {
                    Truth::Unknown
                } else {
                    Truth::No
                }
            }
            (false, ..) => Truth::No,
        }
    }

    /// `//` is the root and `~/` the home folder. Anything else starts at the project, and at no other depth.
    fn path_fits(&self, spec: &str, file: &str) -> bool {
        let spec = spec.strip_prefix('/').unwrap_or(spec);
        let [pattern, file] = [spec, file].map(|path| self.machine.expand(path, &self.project));
        matchers::path_fits(&pattern, &file)
    }
}

impl Rules for Permissions {
    fn written(&self) -> Vec<crate::model::WrittenRule> {
        let written = |(Rule { tool, spec, hit }, asks): (&Rule, bool)| {
            let spec = spec.as_deref().unwrap_or("**").trim_start_matches("./");
            crate::model::WrittenRule { hit: hit.clone(), reach: format!("{tool} {spec}"), asks }
        };
        let denials = self.deny.iter().map(|rule| (rule, false));
        denials.chain(self.ask.iter().map(|rule| (rule, true))).map(written).collect()
    }

    fn removes(&self, route: &Route) -> Option<RuleHit> {
        let whole = self.deny.iter().find(|rule| rule.spec.is_none() && rule.governs(&route.tool));
        whole.map(|rule| rule.hit.clone()).or_else(|| mcp::off(&self.servers_off, route))
    }

    fn judge(&self, route: &Route, call: &Call) -> Ruling {
        let applies = |rule: &Rule| self.applies(rule, route.kind, call);
        if let Some(rule) = self.deny.iter().find(|rule| applies(rule) == Truth::Yes) {
            return Ruling::Denies(rule.hit.clone());
        }
        match self.deny.iter().chain(&self.ask).find(|rule| applies(rule) != Truth::No) {
            Some(rule) => Ruling::Unknown(QWEN_CODE.cause("rule-unsure").at(rule.hit.at.clone())),
            None if self.is_untrusted && matches!(route.kind, Kind::Shell | Kind::FileEdit) => {
                Ruling::BuiltIn("In a folder that is not trusted, Qwen Code bypasses no prompt.".to_owned())
            }
            None => Ruling::Silent,
        }
    }
}
