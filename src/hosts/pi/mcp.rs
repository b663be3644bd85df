//! MCP servers.

use std::collections::BTreeMap;
use std::path::Path;

use super::filter::Filter;
use super::session::{self, Session};
use crate::hosts::kit::mcp::{self, sanitised};
use crate::model::{Fact, RuleHit, Setup};
use crate::syntax::document::{Member, Node};

const BUILT_IN: &str = "builtin:mcp";

pub struct Servers {
    /// What turns a server off, by its name.
    pub off: BTreeMap<String, RuleHit>,
    /// What turns MCP off altogether.
    pub all_off: Option<RuleHit>,
    /// `codemode` and `tool_search`, where a server is reached through them.
    pub doors: Vec<&'static str>,
}

pub fn read(session: &Session, trust: &Fact, setup: &mut Setup) -> Servers {
    let (of_user, of_project) =
        (session.user.folder.join("mcp.json"), session.project.folder.join("mcp.json"));
    let of_user = entries(session, &of_user, setup);
    let mut ignored = Setup::empty();
    let of_project = entries(session, &of_project, if trust.is_no() { &mut ignored } else { setup });
    let mut servers = Servers { off: BTreeMap::new(), all_off: all_off(session, trust), doors: Vec::new() };
    let only_in_project =
        of_project.iter().filter(|entry| of_user.iter().all(|other| other.key != entry.key));
    for entry in of_user.iter().chain(only_in_project) {
        let name = &entry.key;
        let user = of_user.iter().find(|entry| entry.key == *name);
        let project = of_project.iter().find(|entry| entry.key == *name).filter(|_| !trust.is_no());
        // A project's entry with no transport adjusts the user's, and any other replaces it.
        let replaces = project
            .is_some_and(|it| ["command", "url", "type"].iter().any(|key| it.value.get(key).is_some()));
        let layers: Vec<&Member> = project.into_iter().chain(user.filter(|_| !replaces)).collect();
        let setting = |key: &str| layers.iter().find_map(|entry| entry.value.member(key));
        let exposure = setting("exposure").filter(|_| setting("toolExposure").is_none());
        let switch = setting("enabled").filter(|it| it.is(false));
        let hit = |text: &str, at: &Member| RuleHit::new(text, at.origin());
        let off = match (switch, exposure.filter(|it| it.value.as_str() == Some("hidden"))) {
            _ if layers.is_empty() => Some(hit("the folder is not trusted", entry)),
            _ if project.is_some() && !trust.is_yes() => None,
            (Some(switch), _) => Some(hit("the server is not enabled", switch)),
            (None, Some(exposure)) => Some(hit("the server's tools are hidden", exposure)),
            (None, None) => None,
        };
        match (off, setting("exposure").and_then(|it| it.value.as_str())) {
            (Some(hit), _) => _ = servers.off.insert(name.clone(), hit),
            (None, None | Some("codemode")) => servers.doors.push("codemode"),
            (None, Some("deferred")) => servers.doors.push("tool_search"),
            (None, Some(_)) => {}
        }
        let prefix = format!("mcp__{}__", sanitised(name, "_", '_'));
        let at = layers.first().unwrap_or(&entry).origin();
        setup.routes.push(mcp::placeholder(name, &prefix, "_", Some(at)));
    }
    servers
}

fn entries(session: &Session, path: &Path, setup: &mut Setup) -> Vec<Member> {
    match session::load(session.machine, path) {
        (file, Fact::Yes(_)) => return file.iter().flat_map(mcp::listed).cloned().collect(),
        (_, Fact::No(cause)) => setup.findings.push(cause),
        (_, Fact::Unknown(cause)) => setup.doubts.push(cause),
    }
    Vec::new()
}

/// MCP is a built-in extension.
fn all_off(session: &Session, trust: &Fact) -> Option<RuleHit> {
    let is_forced = session.flags.values("--extension").any(|spec| spec == BUILT_IN);
    let flag = ["--no-mcp", "--no-extensions"]
        .into_iter()
        .find(|it| session.flags.has(it) && (*it == "--no-mcp" || !is_forced));
    if let Some(flag) = flag {
        return Some(RuleHit::new(format!("`{flag}`"), None));
    }
    let filter = |settings| {
        let entries = session::Settings::get(settings, "extensions").map_or(&[][..], Node::items);
        Filter { machine: session.machine, entries, base: Path::new("") }
    };
    let of_project = filter(&session.project)
        .last_word(BUILT_IN.as_ref())
        .filter(|word| trust.is_yes() || (word.is_yes() && !trust.is_no()));
    let verdict = of_project.unwrap_or_else(|| filter(&session.user).verdict(BUILT_IN.as_ref(), |_| false));
    let cause = verdict.cause().filter(|_| !is_forced)?;
    Some(RuleHit::new(format!("`{BUILT_IN}` is turned off"), cause.at.clone()))
}
