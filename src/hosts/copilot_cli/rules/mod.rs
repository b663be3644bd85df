//! The host's own deny rules: launch flags, and `deniedUrls` in the user's settings.

mod command;
mod url;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::mcp::offered_name;
use super::session::Session;
use super::settings::Settings;
use crate::hosts::patch;
use crate::machine::normalize;
use crate::model::{Call, Cause, Code, Kind, Origin, Route, RuleHit, Rules, Ruling};
use crate::syntax::document::Node;

pub struct DenyRules {
    cwd: PathBuf,
    rules: Vec<Rule>,
    excluded: Vec<String>,
    /// Empty: every tool.
    available: Vec<String>,
    servers_off: BTreeMap<String, RuleHit>,
    /// Managed settings carry deny rules, whose effect has not been measured.
    managed: Option<Origin>,
}

/// `kind(argument)`, where the kind is `shell`, `write`, `read`, `url` or an MCP server.
struct Rule {
    kind: String,
    argument: Option<String>,
    hit: RuleHit,
}

/// Whether one rule applies to one call, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Applies {
    No,
    Perhaps,
    Yes,
}

impl From<bool> for Applies {
    fn from(applies: bool) -> Self {
        if applies { Self::Yes } else { Self::No }
    }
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
        hit: RuleHit { text, at },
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
        managed: settings.managed.as_ref().and_then(|file| filled(file, &["permissions", "deny"])),
    }
}

fn filled(file: &Node, keys: &[&str]) -> Option<Origin> {
    let (last, parents) = keys.split_last()?;
    file.at(parents)?.member(last).filter(|list| !list.value.items().is_empty()).map(|list| list.origin())
}

/// Lists that read as deny rules, in Copilot's own files. Those in `.claude` are for Claude Code.
fn dead_rules(settings: &Settings) -> impl Iterator<Item = Cause> {
    let own = || {
        settings
            .project
            .iter()
            .filter(|file| !file.origin().path().parent().is_some_and(|folder| folder.ends_with(".claude")))
    };
    let tools = settings
        .user
        .iter()
        .chain(own())
        .flat_map(|file| [filled(file, &["permissions", "deny"]), filled(file, &["deniedTools"])]);
    let tools = tools.flatten().map(|at| {
        Cause::new(
            Code::RULE_DEAD,
            "Copilot CLI takes no tool deny rules from this file, so these calls run.",
        )
        .fix("Pass each rule with `--deny-tool`, or enforce it in a `preToolUse` hook.")
        .at(at)
    });
    let urls = own().filter_map(|file| filled(file, &["deniedUrls"])).map(|at| {
        Cause::new(Code::RULE_DEAD, "Copilot CLI ignores `deniedUrls` in a project's settings.")
            .fix("Move the list to `~/.copilot/settings.json`.")
            .at(at)
    });
    tools.chain(urls)
}

impl Rule {
    fn parse(text: &str) -> Self {
        let (kind, argument) =
            text.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((text, ""));
        Self {
            kind: kind.to_owned(),
            argument: (!argument.is_empty()).then(|| argument.to_owned()),
            hit: RuleHit { text: format!("--deny-tool {text}"), at: None },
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

    fn applies(&self, route: &Route, call: &Call, cwd: &Path) -> Applies {
        let field = |name: &str| call.input[name].as_str().unwrap_or_default();
        let argument = self.argument.as_deref();
        match (route.kind, argument.filter(|_| self.governs(route))) {
            _ if self.refuses_every_call(route) => Applies::Yes,
            (Kind::Shell, _) if self.kind == "url" => {
                command::fetches(field("command"), |url| argument.is_none_or(|rule| url::matches(rule, url)))
            }
            (Kind::Shell, Some(rule)) => command::applies(rule, field("command")),
            (Kind::Network, Some(rule)) => url::matches(rule, field("url")).into(),
            (Kind::FileEdit | Kind::FileRead, Some(rule)) => {
                named_files(call).iter().any(|file| path_matches(rule, &normalize(&cwd.join(file)))).into()
            }
            _ => Applies::No,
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
    let glob = if rule.starts_with('/') { rule.to_owned() } else { format!("**/{rule}") };
    globset::GlobBuilder::new(&glob)
        .literal_separator(true)
        .build()
        .is_ok_and(|glob| glob.compile_matcher().is_match(path))
}

impl Rules for DenyRules {
    fn removes(&self, route: &Route) -> Option<RuleHit> {
        let flag = |text: &str| RuleHit { text: text.to_owned(), at: None };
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
        let strongest = self
            .rules
            .iter()
            .rev()
            .map(|rule| (rule.applies(route, call, &self.cwd), rule))
            .max_by_key(|pair| pair.0);
        match (strongest, &self.managed) {
            (Some((Applies::Yes, rule)), _) => Ruling::Denies(rule.hit.clone()),
            (Some((Applies::Perhaps, rule)), _) => {
                let text = format!(
                    "Whether Copilot CLI holds `{}` against this command is not known.",
                    rule.hit.text
                );
                Ruling::Unknown(Cause { at: rule.hit.at.clone(), ..Cause::new(Code::RULE_UNEVALUATED, text) })
            }
            (Some((Applies::No, _)) | None, Some(at)) => Ruling::Unknown(
                Cause::new(
                    Code::RULE_UNEVALUATED,
                    "What Copilot CLI does with managed deny rules has not been measured.",
                )
                .fix("Back the rule with a hook, which census can probe.")
                .at(at.clone()),
            ),
            (Some((Applies::No, _)) | None, None) => Ruling::Silent,
        }
    }
}
