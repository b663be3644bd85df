//! The host's own deny rules: launch flags, and `deniedUrls` in the user's settings.

mod command;
mod url;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::mcp::offered_name;
use super::session::Session;
use super::settings::Settings;
use crate::hosts::patch;
use crate::hosts::tables::COPILOT_CLI;
use crate::machine::normalize;
use crate::model::{Call, Cause, Code, Kind, Route, RuleHit, Rules, Ruling, Truth};
use crate::syntax::document::Node;
use crate::syntax::glob;

pub struct DenyRules {
    cwd: PathBuf,
    rules: Vec<Rule>,
    excluded: Vec<String>,
    /// Empty: every tool.
    available: Vec<String>,
    servers_off: BTreeMap<String, RuleHit>,
    /// Managed settings carry deny rules, whose effect has not been measured.
    managed: Option<Cause>,
}

/// `kind(argument)`, where the kind is `shell`, `write`, `read`, `url` or an MCP server.
struct Rule {
    kind: String,
    argument: Option<String>,
    hit: RuleHit,
}

pub fn read(
    session: &Session,
    settings: &Settings,
    servers_off: BTreeMap<String, RuleHit>,
    findings: &mut Vec<Cause>,
) -> DenyRules {
    let flags = &session.flags;
    let mut excluded = flags.items("--excluded-tools");
    excluded.extend(flags.has("--no-ask-user").then(|| "ask_user".to_owned()));
    let url_rule = |url: &str, text: String, at| Rule {
        kind: "url".to_owned(),
        argument: Some(url.to_owned()),
        hit: RuleHit::new(text, at),
    };
    let mut rules: Vec<Rule> = flags.items("--deny-tool").iter().map(|text| Rule::parse(text)).collect();
    rules
        .extend(flags.items("--deny-url").iter().map(|url| url_rule(url, format!("--deny-url {url}"), None)));
    let in_settings = settings.of_user("deniedUrls").into_iter().flat_map(|list| list.value.items());
    rules.extend(
        in_settings.filter_map(|item| {
            Some(url_rule(item.as_str()?, item.as_str()?.to_owned(), Some(item.origin())))
        }),
    );
    findings.extend(dead_rules(settings));
    findings.extend(rules.iter().filter_map(Rule::warning));
    DenyRules {
        cwd: session.cwd.clone(),
        rules,
        excluded,
        available: flags.items("--available-tools"),
        servers_off,
        managed: settings
            .managed
            .as_ref()
            .and_then(|file| COPILOT_CLI.pitfalls("managed_rules", file).next()),
    }
}

/// Lists that read as deny rules, in Copilot's own files. Those in `.claude` are for Claude Code.
fn dead_rules(settings: &Settings) -> impl Iterator<Item = Cause> {
    let is_own = |file: &&Node| !file.path().parent().is_some_and(|folder| folder.ends_with(".claude"));
    let own = settings.project.iter().filter(is_own);
    let tools = settings.user.iter().chain(own.clone()).flat_map(|file| COPILOT_CLI.pitfalls("rules", file));
    tools.chain(own.flat_map(|file| COPILOT_CLI.pitfalls("project_rules", file)))
}

impl Rule {
    fn parse(text: &str) -> Self {
        let (kind, argument) =
            text.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((text, ""));
        Self {
            kind: kind.to_owned(),
            argument: (!argument.is_empty()).then(|| argument.to_owned()),
            hit: RuleHit::new(format!("--deny-tool {text}"), None),
        }
    }

    fn warning(&self) -> Option<Cause> {
        let line =
            self.argument.as_ref().filter(|line| self.kind == "shell" && command::is_whole_line(line))?;
        let text =
            format!("`shell({line})` denies only that exact command, and none with further arguments.");
        Some(Cause::new(Code::RULE_DEAD, text).fix(format!("Write `shell({line}:*)`.")))
    }

    fn governs(&self, route: &Route) -> bool {
        match route.kind {
            Kind::Shell => self.kind == "shell",
            Kind::FileEdit => self.kind == "write",
            Kind::FileRead => self.kind == "read" && route.tool != "glob",
            Kind::Network => self.kind == "url" && route.tool == "web_fetch",
            Kind::Mcp => route.server.as_ref() == Some(&self.kind),
            Kind::Delegation | Kind::Other | Kind::Unknown => false,
        }
    }

    fn refuses_every_call(&self, route: &Route) -> bool {
        let names_tool =
            |tool: &String| route.kind == Kind::Mcp && offered_name(&self.kind, tool) == route.tool;
        self.governs(route) && self.argument.as_ref().is_none_or(names_tool)
    }

    fn applies(&self, route: &Route, call: &Call, cwd: &Path) -> Truth {
        let field = |name: &str| call.input[name].as_str().unwrap_or_default();
        let argument = self.argument.as_deref();
        match (route.kind, argument.filter(|_| self.governs(route))) {
            _ if self.refuses_every_call(route) => Truth::Yes,
            (Kind::Shell, _) if self.kind == "url" => {
                command::fetches(field("command"), |url| argument.is_none_or(|rule| url::matches(rule, url)))
            }
            (Kind::Shell, Some(rule)) => command::applies(rule, field("command")),
            (Kind::Network, Some(rule)) => url::matches(rule, field("url")).into(),
            (Kind::FileEdit | Kind::FileRead, Some(rule)) => {
                named_files(call).iter().any(|file| path_matches(rule, &normalize(&cwd.join(file)))).into()
            }
            _ => Truth::No,
        }
    }
}

/// The files that a call to a file tool names.
pub fn named_files(call: &Call) -> Vec<&str> {
    let in_patch = patch::files(call.input.as_str().unwrap_or_default());
    let paths = &call.input["paths"];
    let fields = [&call.input["path"], paths].into_iter().chain(paths.as_array().into_iter().flatten());
    fields.filter_map(|field| field.as_str()).chain(in_patch).collect()
}

/// A relative rule matches a path's last components.
fn path_matches(rule: &str, path: &Path) -> bool {
    let pattern = if rule.starts_with('/') { rule.to_owned() } else { format!("**/{rule}") };
    glob::path_matches(&pattern, &path.to_string_lossy())
}

impl Rules for DenyRules {
    fn written(&self) -> Vec<crate::model::WrittenRule> {
        let written = |Rule { kind, argument, hit }: &Rule| {
            crate::model::WrittenRule::denying(hit.clone(), kind, argument.as_deref().unwrap_or("*"))
        };
        self.rules.iter().map(written).collect()
    }

    fn removes(&self, route: &Route) -> Option<RuleHit> {
        let flag = |text: &str| RuleHit::new(text, None);
        // A pattern or a server's name might offer the tool too.
        let may_offer = |name: &String| {
            *name == route.tool
                || name.contains(['*', '(', ':'])
                || route.server.as_ref().is_some_and(|server| name.starts_with(server))
                || route.prefix().is_some_and(|prefix| name.starts_with(prefix))
        };
        if self.excluded.contains(&route.tool) && !route.placeholder {
            return Some(flag("--excluded-tools"));
        }
        if !self.available.is_empty() && !self.available.iter().any(may_offer) {
            return Some(flag("--available-tools"));
        }
        let server_off = route.server.as_ref().and_then(|server| self.servers_off.get(server));
        server_off
            .or_else(|| self.rules.iter().find(|rule| rule.refuses_every_call(route)).map(|rule| &rule.hit))
            .cloned()
    }

    fn yields_to_approval(&self, route: &Route) -> bool {
        self.rules.iter().any(|rule| rule.refuses_every_call(route))
    }

    fn judge(&self, route: &Route, call: &Call) -> Ruling {
        let first = |truth| self.rules.iter().find(|rule| rule.applies(route, call, &self.cwd) == truth);
        if let Some(rule) = first(Truth::Yes) {
            return Ruling::Denies(rule.hit.clone());
        }
        let doubt = first(Truth::Unknown).map(|Rule { hit, .. }| {
            let text = format!("Whether Copilot CLI holds `{}` against this command is not known.", hit.text);
            Cause::new(Code::RULE_UNEVALUATED, text).at(hit.at.clone())
        });
        doubt.or_else(|| self.managed.clone()).map_or(Ruling::Silent, Ruling::Unknown)
    }
}
