//! OpenCode's `permission` rules, for the agent that a session starts with.

mod dead;
mod list;
mod overruled;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use self::list::{Rule, wildcard};
use self::overruled::Overruled;
use super::config::{self, Config};
use super::merge::{merged, nested};
use super::routes::COMMAND_SHELL;
use super::schema;
use super::session::Session;
use crate::hosts::in_process::relative;
use crate::hosts::kit::mcp;
use crate::hosts::patch;
use crate::hosts::tables::OPENCODE;
use crate::machine::normalize;
use crate::model::{Call, Cause, Route, RuleHit, Rules, Ruling, Setup, WrittenRule};
use crate::syntax::shell;
use crate::text::words;

const PRIMARY: &str = "primary";
const OUTSIDE: &str = "external_directory";

pub struct Permissions {
    rules: Vec<Rule>,
    /// What other agents are allowed by their own entries.
    grants: Vec<(String, Rule)>,
    /// The agents that `task` can start and that have rules of their own.
    subagents: Vec<(String, Permissions)>,
    servers_off: mcp::Off,
    overruled: Overruled,
    cwd: PathBuf,
    root: PathBuf,
}

pub fn read(session: &Session, config: &Config, setup: &mut Setup) -> Permissions {
    let machine = session.machine;
    let mut all = config.merged.clone();
    let variable = machine.env("OPENCODE_PERMISSION");
    if let Some(extra) =
        variable.and_then(|it| config::parse_unquotable(it, "OPENCODE_PERMISSION".as_ref()).parsed())
    {
        all = merged(&all, &nested("permission", extra));
    }
    if let Some(modes) = all.get("mode").filter(|modes| modes.is_map()) {
        all = merged(&all, &nested("agent", modes.clone()));
    }
    let name = session.flags.value("--agent").or(all.str("default_agent")).unwrap_or("build");
    let agents = all.members_of("agent").iter();
    let (own, others): (Vec<_>, Vec<_>) =
        agents.filter(|agent| agent.value.bool("disable") != Some(true)).partition(|agent| agent.key == name);

    let shared = list::of(machine, &all);
    let loaded = config.documents().filter(|(_, layer)| !layer.loads.is_no());
    let written: Vec<Rule> =
        loaded.flat_map(|(node, _)| list::of(machine, &schema::normalised(node))).collect();
    setup.findings.extend(dead::find(&written, &shared));
    let of_agent: Vec<Rule> = own.iter().flat_map(|agent| list::of(machine, &agent.value)).collect();
    setup.findings.extend(dead::find(&of_agent, &of_agent));

    let rules_of = |agent: &&crate::syntax::document::Member| {
        let name = agent.key.clone();
        list::of(machine, &agent.value).into_iter().map(move |rule| (name.clone(), rule))
    };
    let servers = all.members_of("mcp").iter();
    let servers_off = servers.filter_map(|server| Some((server.key.clone(), mcp::disabled(&server.value)?)));
    let with_rules = |rules| Permissions {
        rules,
        grants: Vec::new(),
        subagents: Vec::new(),
        servers_off: mcp::Off::new(),
        overruled: Overruled::default(),
        cwd: session.cwd.clone(),
        root: session.root.clone(),
    };
    let subagents = others.iter().filter_map(|agent| {
        let usual = if matches!(agent.key.as_str(), "build" | "plan") { PRIMARY } else { "all" };
        let own = list::of(machine, &agent.value);
        let counts = !own.is_empty() && agent.value.str("mode").unwrap_or(usual) != PRIMARY;
        counts.then(|| (agent.key.clone(), with_rules(shared.iter().cloned().chain(own).collect())))
    });
    let mut permissions = Permissions {
        subagents: subagents.collect(),
        grants: others.iter().flat_map(rules_of).filter(|(_, rule)| !rule.denies).collect(),
        servers_off: servers_off.collect(),
        ..with_rules(built_in(name).into_iter().chain(shared).chain(of_agent).collect())
    };
    if permissions.rules.iter().any(|rule| rule.denies) {
        setup.assumptions.push(format!("OpenCode's permission rules are those of the `{name}` agent."));
        setup.findings.extend(permissions.lifted_elsewhere());
        permissions.overruled = Overruled::find(session, config, &setup.hooks);
        setup.findings.extend(permissions.overruled.by_config.clone());
        let patterned = permissions.rules.iter().filter(|rule| rule.denies && rule.pattern != "*");
        let keys: BTreeSet<&str> = patterned.map(|rule| rule.key.as_str()).collect();
        setup
            .findings
            .extend(keys.into_iter().filter_map(|key| permissions.overruled.replacement(key).cloned()));
    }
    permissions
}

/// The plan agent edits nothing but its plans.
fn built_in(agent: &str) -> Vec<Rule> {
    let rule = |(pattern, denies): (&str, bool)| Rule {
        key: "edit".to_owned(),
        written: pattern.to_owned(),
        pattern: pattern.to_owned(),
        denies,
        at: None,
    };
    [("*", true), (".opencode/plans/*.md", false)].into_iter().filter(|_| agent == "plan").map(rule).collect()
}

fn permission_of(tool: &str) -> &str {
    match tool {
        "write" | "apply_patch" => "edit",
        "list_mcp_resources" | "list_mcp_resource_templates" | "read_mcp_resource" => "read",
        other => other,
    }
}

impl Rules for Permissions {
    fn written(&self) -> Vec<WrittenRule> {
        let is_lifted = |at: usize, rule: &Rule| {
            let mut later = self.rules[at + 1..].iter().filter(|later| !later.denies);
            later.any(|later| later.is_for(&rule.key) && wildcard(&later.pattern, &rule.pattern))
        };
        let held = self.rules.iter().enumerate().filter(|(at, rule)| rule.denies && !is_lifted(*at, rule));
        held.map(|(_, rule)| WrittenRule::denying(rule.hit(), &rule.key, &rule.written)).collect()
    }

    fn removes(&self, route: &Route) -> Option<RuleHit> {
        mcp::off(&self.servers_off, route)
            .or_else(|| self.removing_rule(route).filter(|_| self.doubt_on_removal().is_none()))
    }

    fn judge(&self, route: &Route, call: &Call) -> Ruling {
        let ruling = self.judge_own(route, call);
        let Ruling::Denies(hit) = &ruling else { return ruling };
        let doubt = match self.removing_rule(route) {
            Some(_) => self.overruled.by_config.as_ref(),
            None => self.overruled.replacement(&route.tool).or(self.overruled.by_config.as_ref()),
        };
        if let Some(cause) = doubt {
            return Ruling::Unknown(cause.clone());
        }
        let escapes = |(name, theirs): &&(String, Permissions)| {
            self.denial("task", name).is_none() && matches!(theirs.judge_own(route, call), Ruling::Silent)
        };
        let Some((name, _)) = self.subagents.iter().find(escapes) else { return ruling };
        Ruling::Unknown(OPENCODE.cause_with("subagent-allowed", &[("name", &name)]).at(hit.at.clone()))
    }
}

impl Permissions {
    fn doubt_on_removal(&self) -> Option<&Cause> {
        self.overruled.by_config.as_ref().or(self.overruled.by_unread.as_ref())
    }

    fn removing_rule(&self, route: &Route) -> Option<RuleHit> {
        let name = Some(permission_of(&route.tool)).filter(|name| *name != COMMAND_SHELL)?;
        let touches = |rule: &Rule| match route.prefix() {
            Some(prefix) => {
                let literal = rule.key.split(['*', '?']).next().unwrap_or_default();
                literal.starts_with(prefix) || (literal != rule.key && prefix.starts_with(literal))
            }
            None => rule.is_for(name),
        };
        let takes_all = |rule: &Rule| {
            let all_tools =
                route.prefix().is_none_or(|prefix| rule.key.ends_with('*') && rule.is_for(prefix));
            rule.denies && rule.pattern == "*" && all_tools
        };
        // A deny for one of a server's tools neither removes the server nor puts it back.
        let last = self
            .rules
            .iter()
            .rfind(|it| touches(it) && (!route.placeholder || !it.denies || takes_all(it)))?;
        (takes_all(last) && !self.grants.iter().any(|(_, rule)| touches(rule))).then(|| last.hit())
    }

    fn judge_own(&self, route: &Route, call: &Call) -> Ruling {
        let field = |name: &str| call.input[name].as_str().unwrap_or("*");
        let permission = permission_of(&call.tool);
        let denial = match call.tool.as_str() {
            _ if route.tool == COMMAND_SHELL || !self.rules.iter().any(|rule| rule.denies) => None,
            "bash" => return self.judge_line(field("command")),
            "read" | "write" | "edit" => self.path_denial(permission, field("filePath")),
            "apply_patch" => {
                patch::files(field("patchText")).iter().find_map(|it| self.path_denial(permission, it))
            }
            "glob" | "grep" => self.denial(permission, field("pattern")),
            "task" => self.denial(permission, field("subagent_type")),
            "skill" => self.denial(permission, field("name")),
            "webfetch" => self.denial(permission, field("url")),
            _ => self.denial(permission, "*"),
        };
        denial.map_or(Ruling::Silent, Ruling::Denies)
    }

    fn denial(&self, permission: &str, subject: &str) -> Option<RuleHit> {
        let last =
            self.rules.iter().rfind(|rule| rule.is_for(permission) && wildcard(&rule.pattern, subject))?;
        last.denies.then(|| last.hit())
    }

    fn path_denial(&self, permission: &str, path: &str) -> Option<RuleHit> {
        let path = normalize(&self.cwd.join(path));
        self.outside_denial(&path).or_else(|| self.denial(permission, &relative(&self.root, &path)))
    }

    fn outside_denial(&self, path: &Path) -> Option<RuleHit> {
        let is_inside =
            path.starts_with(&self.cwd) || (self.root.parent().is_some() && path.starts_with(&self.root));
        let folder = Some(path.parent().unwrap_or(path)).filter(|_| !is_inside)?;
        self.denial(OUTSIDE, &folder.join("*").to_string_lossy())
    }

    fn judge_line(&self, line: &str) -> Ruling {
        let Ok(script) = shell::parse(line) else {
            return Ruling::Unknown(OPENCODE.cause("unparsed-command"));
        };
        let commands = script.simple_commands();
        let checked = commands
            .iter()
            .filter(|it| it.words.first().is_some_and(|word| !OPENCODE.lists("unchecked", &word.text)));
        let mut texts =
            checked.map(|it| if it.redirects_end_list { it.bare_text.trim() } else { it.text.trim() });
        if let Some(hit) = texts.find_map(|text| self.denial("bash", text)) {
            return Ruling::Denies(hit);
        }
        let mut arguments =
            commands.iter().flat_map(|it| it.words.iter().skip(1)).filter_map(|word| word.literal());
        match arguments.find_map(|argument| self.outside_denial(&normalize(&self.cwd.join(argument)))) {
            Some(hit) => Ruling::Unknown(OPENCODE.cause("outside-argument").at(hit.at)),
            None => Ruling::Silent,
        }
    }

    /// Agents whose own catch-all undoes a pattern that the starting agent is denied.
    fn lifted_elsewhere(&self) -> Option<Cause> {
        let lifts = |grant: &Rule| {
            grant.pattern == "*"
                && self.rules.iter().any(|it| it.denies && it.pattern != "*" && grant.is_for(&it.key))
        };
        let lifting: Vec<_> = self.grants.iter().filter(|(_, grant)| lifts(grant)).collect();
        let mut names: Vec<String> = lifting.iter().map(|(name, _)| format!("`{name}`")).collect();
        names.dedup();
        let cause = OPENCODE.cause_with("agents-unbound", &[("agents", &words::list(names))]);
        Some(cause.at(lifting.first()?.1.at.clone()))
    }
}
