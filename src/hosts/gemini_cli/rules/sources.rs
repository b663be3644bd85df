//! Which policy files load, and which settings act as rules.

use std::path::{Path, PathBuf};

use super::policy_file::{PolicyReader, Tier};
use super::rule::{Args, Rule, SHELL, Verdict};
use crate::hosts::gemini_cli::extensions::Extension;
use crate::hosts::gemini_cli::mcp::Server;
use crate::hosts::gemini_cli::places;
use crate::hosts::gemini_cli::session::Session;
use crate::hosts::kit::environment::expanded;
use crate::hosts::kit::files;
use crate::hosts::tables::GEMINI_CLI;
use crate::machine::Machine;
use crate::model::{Cause, Origin, RuleHit, Setup};
use crate::syntax::document::Node;

const EXCLUDED_SERVER: u32 = 4900;
const EXCLUDED_TOOL: u32 = 4400;
const CONFIRMATION_REQUIRED: u32 = 4350;
const ALLOWED_TOOL: u32 = 4300;
const CORE_TOOL: u32 = 4250;
const TRUSTED_SERVER: u32 = 4200;
const ALLOWED_SERVER: u32 = 4100;
/// How far below an allow-list its "nothing else" sits.
const JUST_BELOW: u32 = 10;

/// One string of a list, from a flag or a settings file.
struct Item {
    text: String,
    at: Option<Origin>,
}

impl Item {
    fn hit(&self, list: &str) -> RuleHit {
        RuleHit::new(format!("{list}: {}", self.text), self.at.clone())
    }
}

fn items<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Vec<Item> {
    nodes
        .into_iter()
        .filter_map(|node| Some(Item { text: node.as_str()?.to_owned(), at: Some(node.origin()) }))
        .collect()
}

/// A flag replaces the setting.
fn listed(session: &Session, flag: &str, keys: &[&str]) -> Vec<Item> {
    match session.flags.list(flag) {
        Some(texts) => texts.into_iter().map(|text| Item { text, at: None }).collect(),
        None => items(session.settings.list(keys).unwrap_or_default()),
    }
}

pub fn from_files(session: &Session, extensions: &[Extension], setup: &mut Setup) -> Vec<Rule> {
    let (machine, project) = (session.launch.machine, session.launch.project);
    let mut places = admin_places(session, setup);
    places.extend(user_places(session, setup));
    let active = extensions.iter().filter(|extension| extension.active.is_yes());
    places.extend(active.map(|extension| (extension.folder.join("policies"), Tier::Extension)));
    let workspace = project.join(".gemini/policies");
    if !places.iter().any(|(place, _)| place.starts_with(&workspace)) && !places::is_home(machine, project) {
        report_unloaded(machine, &workspace, &GEMINI_CLI.cause("project-policies"), setup);
    }
    let mode = &*session.flags.value("--approval-mode").unwrap_or("yolo").replace("_e", "E");
    let mut rules = Vec::new();
    for (place, tier) in places {
        for file in policy_files(machine, &place, setup) {
            rules.extend(PolicyReader { machine, mode, setup }.read(&file, tier));
        }
    }
    rules
}

fn resolved(session: &Session, item: &Item) -> PathBuf {
    let machine = session.launch.machine;
    machine.expand(&expanded(&item.text, machine), session.launch.project)
}

fn admin_places(session: &Session, setup: &mut Setup) -> Vec<(PathBuf, Tier)> {
    let machine = session.launch.machine;
    let system = GEMINI_CLI.place(machine, "system").join("policies");
    if toml_files(machine.list(&system)).is_empty() {
        let named = listed(session, "--admin-policy", &["adminPolicyPaths"]);
        return named.iter().map(|item| (resolved(session, item), Tier::Admin)).collect();
    }
    let Some(flaw) = places::insecurity(machine, &system) else { return vec![(system, Tier::Admin)] };
    let why = GEMINI_CLI.cause_with("system-policies-insecure", &[("flaw", &flaw)]);
    report_unloaded(machine, &system, &why, setup);
    Vec::new()
}

fn user_places(session: &Session, setup: &mut Setup) -> Vec<(PathBuf, Tier)> {
    let machine = session.launch.machine;
    let usual = GEMINI_CLI.place(machine, "user").join("policies");
    let named = listed(session, "--policy", &["policyPaths"]);
    let mut paths: Vec<PathBuf> = named.iter().map(|item| resolved(session, item)).collect();
    if paths.is_empty() {
        paths.push(usual);
    } else if !paths.iter().any(|path| path.starts_with(&usual)) {
        let why = GEMINI_CLI.cause_with("policies-replaced", &[("folder", &usual.display())]);
        report_unloaded(machine, &usual, &why, setup);
    }
    paths.into_iter().map(|path| (path, Tier::User)).collect()
}

fn toml_files(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "toml"));
    paths
}

fn policy_files(machine: &Machine, place: &Path, setup: &mut Setup) -> Vec<PathBuf> {
    if machine.is_file(place) {
        return toml_files(vec![place.to_owned()]);
    }
    let entries = files::list(machine, place, setup);
    for folder in entries.iter().filter(|entry| machine.is_dir(entry)) {
        report_unloaded(machine, folder, &GEMINI_CLI.cause("policy-subfolder"), setup);
    }
    let (links, files): (Vec<_>, Vec<_>) =
        toml_files(entries).into_iter().partition(|path| machine.is_symlink(path));
    for link in links {
        skip(machine, &link, &GEMINI_CLI.cause("policy-symlink"), setup);
    }
    files
}

fn report_unloaded(machine: &Machine, folder: &Path, why: &Cause, setup: &mut Setup) {
    toml_files(machine.list(folder)).iter().for_each(|file| skip(machine, file, why, setup));
}

fn skip(machine: &Machine, file: &Path, why: &Cause, setup: &mut Setup) {
    machine.skip(file, &why.text);
    setup.findings.push(why.clone().at(Origin::file(file)));
}

pub fn from_settings(session: &Session, servers: &[Server]) -> Vec<Rule> {
    let settings = &session.settings;
    let of_server = |name: &str, verdict, rank, hit| Rule {
        server: Some(name.to_owned()),
        ..Rule::new(
            &if name == "*" { "mcp_*".to_owned() } else { format!("mcp_{name}_*") },
            verdict,
            rank,
            hit,
        )
    };
    let mut rules = Vec::new();
    for item in items(settings.list(&["mcp", "excluded"]).unwrap_or_default()) {
        rules.push(of_server(&item.text, Verdict::Deny, EXCLUDED_SERVER, item.hit("mcp.excluded")));
    }
    for item in items(settings.strict_union(&["tools", "exclude"])) {
        rules.push(Rule::new(&item.text, Verdict::Deny, EXCLUDED_TOOL, item.hit("tools.exclude")));
    }
    for item in items(settings.list(&["tools", "confirmationRequired"]).unwrap_or_default()) {
        let hit = item.hit("tools.confirmationRequired");
        rules.push(Rule::new(tool_named(&item.text), Verdict::Ask, CONFIRMATION_REQUIRED, hit));
    }
    for item in listed(session, "--allowed-tools", &["tools", "allowed"]) {
        let rule = allowing(&item, "tools.allowed", ALLOWED_TOOL);
        if matches!(rule.args, Args::CommandPrefix(_)) {
            let hit = RuleHit::new("tools.allowed names other commands only", item.at);
            rules.push(Rule::new(SHELL, Verdict::Deny, ALLOWED_TOOL - JUST_BELOW, hit));
        }
        rules.push(rule);
    }
    if let Some(core) = settings.last(&["tools", "core"]).filter(|core| core.value.is_list()) {
        rules.extend(items(core.value.items()).iter().map(|item| allowing(item, "tools.core", CORE_TOOL)));
        let hit = RuleHit::new("tools.core does not list it", core.origin());
        rules.push(Rule::new("*", Verdict::Deny, CORE_TOOL - JUST_BELOW, hit));
    }
    for server in servers.iter().filter(|server| server.config.bool("trust") == Some(true)) {
        let hit = RuleHit::new(format!("{} is trusted", server.name), server.config.origin());
        rules.push(of_server(&server.name, Verdict::Allow, TRUSTED_SERVER, hit));
    }
    for item in listed(session, "--allowed-mcp-server-names", &["mcp", "allowed"]) {
        rules.push(of_server(&item.text, Verdict::Allow, ALLOWED_SERVER, item.hit("mcp.allowed")));
    }
    rules
}

fn tool_named(name: &str) -> &str {
    if name == "ShellTool" { SHELL } else { name }
}

/// `tool`, or `tool(prefix)`, where only the shell heeds the prefix.
fn allowing(item: &Item, list: &str, rank: u32) -> Rule {
    let (name, prefix) =
        item.text.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((&item.text, ""));
    let mut rule = Rule::new(tool_named(name), Verdict::Allow, rank, item.hit(list));
    if rule.tool == SHELL && !prefix.is_empty() {
        rule.args = Args::CommandPrefix(prefix.to_owned());
    }
    rule
}
