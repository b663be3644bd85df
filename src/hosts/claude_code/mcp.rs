//! MCP servers from every source, as placeholder routes.

use super::plugins::Plugin;
use super::provider::Provider;
use super::reader::Reader;
use super::schema::shapes;
use super::session::{JSON, Session};
use super::settings::Settings;
use crate::hosts::kit::{Document, mcp};
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Origin, Route, RuleHit, Scope};
use crate::syntax::document::{Member, Node};

const CHROME: &str = "claude-in-chrome";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Managed,
    Flag,
    /// `.claude.json`, for the project or for the user.
    State,
    McpJson,
    Plugin,
    Agent,
}

struct Server {
    /// For a plugin's: `plugin:<plugin>:<server>`.
    name: String,
    from: Source,
    at: Option<Origin>,
}

pub struct Servers {
    pub routes: Vec<Route>,
    /// The names of those that start.
    pub on: Vec<String>,
    /// The placeholders of those that do not.
    pub off: Vec<(String, RuleHit)>,
}

pub fn read(
    reader: &mut Reader,
    settings: &Settings,
    plugins: &[(Plugin, Provider)],
    of_agents: &[Member],
) -> Servers {
    let session = reader.session;
    let exclusive =
        reader.load(&CLAUDE_CODE.place(session.machine, "managed").join("managed-mcp.json"), JSON);
    let exclusive_at =
        exclusive.as_ref().filter(|file| file.flaw.is_none()).map(|file| Origin::file(file.node.path()));
    let mut found: Vec<Server> = in_file(reader, exclusive, Source::Managed);
    for (_, managed) in
        settings.possible().all("managedMcpServers").filter(|(scope, _)| *scope == Scope::Managed)
    {
        found.extend(servers(managed.value.members(), Source::Managed, ""));
    }
    for value in session.flags.values("--mcp-config") {
        let file = reader.load_argument("--mcp-config", value);
        found.extend(in_file(reader, file, Source::Flag));
    }
    let chrome = Server { name: CHROME.to_owned(), from: Source::Flag, at: None };
    found.extend(session.flags.has("--chrome").then_some(chrome));
    let states = [
        session.project_state(session.project_key()),
        session.project_state(session.start),
        session.state.as_ref(),
    ];
    for state in states.into_iter().flatten() {
        found.extend(servers(mcp::listed(state), Source::State, ""));
    }
    for folder in session.start.ancestors() {
        let file = reader.load(&folder.join(".mcp.json"), JSON);
        found.extend(in_file(reader, file, Source::McpJson));
    }
    for (plugin, _) in plugins {
        let files = plugin
            .paths(".mcp.json", "mcpServers")
            .into_iter()
            .filter(|path| path.to_string_lossy().ends_with(".json"));
        let files: Vec<Node> = files.filter_map(|path| Some(reader.load(&path, JSON)?.node)).collect();
        for file in files.iter().chain(plugin.declared("mcpServers")) {
            found.extend(servers(mcp::bundled(file), Source::Plugin, &format!("plugin:{}:", plugin.name)));
        }
    }
    found.extend(servers(of_agents, Source::Agent, ""));

    let judge = |server| (switched_off(&server, session, settings, exclusive_at.as_ref()), server);
    let mut judged: Vec<_> = found.into_iter().map(judge).collect();
    // Of two with one prefix, one that starts decides.
    judged.sort_by_key(|(off, _)| off.is_some());
    let mut result = Servers { routes: Vec::new(), on: Vec::new(), off: Vec::new() };
    for (off, server) in judged {
        let route = placeholder(&server);
        if result.routes.iter().any(|known| known.tool == route.tool) {
            continue;
        }
        match off {
            Some(hit) => result.off.push((route.tool.clone(), hit)),
            None => result.on.push(server.name),
        }
        result.routes.push(route);
    }
    result
}

/// The servers of a file that the host refuses are kept: one repair brings them back unguarded.
fn in_file(reader: &Reader, file: Option<Document>, from: Source) -> Vec<Server> {
    let Some(Document { node, flaw }) = file else { return Vec::new() };
    if let Some(flaw) = flaw {
        flaw.dropped(&CLAUDE_CODE, reader.session.machine, "these servers");
    }
    servers(mcp::listed(&node), from, "").collect()
}

fn servers<'a>(members: &'a [Member], from: Source, prefix: &'a str) -> impl Iterator<Item = Server> + 'a {
    members.iter().filter(|member| member.value.is_map()).map(move |member| Server {
        name: format!("{prefix}{}", member.key),
        from,
        at: Some(member.key_origin.clone()),
    })
}

fn placeholder(server: &Server) -> Route {
    let prefix = format!("mcp__{}__", mcp::sanitised(&server.name, "-", '_'));
    mcp::placeholder(&server.name, &prefix, "_-", server.at.clone())
}

/// An unapproved `.mcp.json` server is not off: with prompts bypassed it starts anyway.
fn switched_off(
    server: &Server,
    session: &Session,
    settings: &Settings,
    exclusive: Option<&Origin>,
) -> Option<RuleHit> {
    let (Server { name, from, .. }, view) = (server, settings.certain());
    let by_list = |list: &Member| RuleHit::new(list.key.clone(), list.key_origin.clone());
    let by_flag = |flag: &str| RuleHit::new(flag, None);
    let names = |list: &&Member| list.value.strings().any(|listed| listed == name);
    let is_valid = |entry: &Node| shapes().misfit("ServerEntry", entry).is_none();
    let has_entry = |list: &Member| {
        list.value.items().iter().any(|entry| entry.str("serverName") == Some(name) && is_valid(entry))
    };
    let lists = |key| view.all(key).map(|(_, list)| list);
    let state = |key| session.project_state(session.project_key()).and_then(|state| state.member(key));

    if let Some(list) = lists("deniedMcpServers").find(|list| has_entry(list)) {
        return Some(by_list(list));
    }
    if matches!(from, Source::Managed | Source::Agent) {
        return None;
    }
    // An entry for a command or a URL may be this server's, and an invalid one settles nothing.
    let may_allow = |list: &Member| {
        let is_open = |entry: &Node| entry.get("serverName").is_none() || !is_valid(entry);
        has_entry(list) || list.value.items().iter().any(is_open)
    };
    let managed_only = settings.possible().lock("allowManagedMcpServersOnly").is_some();
    let unlisted = view
        .all("allowedMcpServers")
        .find(|(scope, list)| list.value.is_list() && (*scope == Scope::Managed || !managed_only))
        .map(|(_, list)| list)
        .filter(|_| !settings.possible().all("allowedMcpServers").any(|(_, list)| may_allow(list)));
    if let Some(list) = unlisted.or(state("disabledMcpServers").filter(names)) {
        return Some(by_list(list));
    }
    if *from == Source::Flag {
        return None;
    }
    let rejected = lists("disabledMcpjsonServers").chain(state("disabledMcpjsonServers")).find(names);
    let project_unread = session.reads("project").is_no() && !session.flags.has("--restricted");
    let of_mcp_json = rejected.map(by_list).or_else(|| project_unread.then(|| by_flag("--setting-sources")));
    of_mcp_json
        .filter(|_| *from == Source::McpJson)
        .or_else(|| exclusive.map(|at| RuleHit::new("managed-mcp.json", at.clone())))
        .or_else(|| session.flags.has("--strict-mcp-config").then(|| by_flag("--strict-mcp-config")))
        .or_else(|| view.safe_mode(session))
        .or_else(|| view.bare(session).filter(|_| *from != Source::Plugin))
}
