//! MCP servers, as placeholders.

use std::collections::BTreeMap;
use std::path::Path;

use super::hooks::Reader;
use super::matcher::PERMISSION_CHANNEL;
use super::plugins::Plugin;
use super::session::{LENIENT_JSON, Session, env_is_true};
use super::settings::Settings;
use crate::hosts::kit::{Document, files, mcp};
use crate::hosts::tables::COPILOT_CLI;
use crate::model::{Code, Origin, Route, RouteSource, RuleHit, Sighting, Source};
use crate::syntax::document::{self, Member, Node};

pub const BUILT_IN: &str = "github-mcp-server";
/// Only the first that exists in a folder is read.
const FILES: [&str; 2] = [".mcp.json", ".github/mcp.json"];
const LONGEST_NAME: usize = 64;

pub struct Servers {
    pub routes: Vec<Route>,
    /// What keeps a server from starting, by its name.
    pub off: BTreeMap<String, RuleHit>,
}

#[derive(Default)]
struct Server {
    origin: Option<Origin>,
    off: Option<RuleHit>,
}

pub fn read(reader: &mut Reader, settings: &Settings, plugins: &[Plugin]) -> Servers {
    let session = reader.session;
    let builtins_off =
        session.flags.has("--disable-builtin-mcps").then(|| RuleHit::new("--disable-builtin-mcps", None));
    let mut servers = BTreeMap::from([(BUILT_IN.to_owned(), Server { origin: None, off: builtins_off })]);
    add(&mut servers, load(reader, &session.config.join("mcp-config.json")), None);
    for plugin in plugins.iter().filter(|plugin| !plugin.live.is_no()) {
        add(&mut servers, of_plugin(reader, plugin), None);
    }
    let loads =
        !session.trust.is_no() || env_is_true(session.machine, "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP");
    let untrusted = (!loads).then_some("the folder is not trusted");
    for folder in session.cwd.ancestors().take_while(|folder| folder.starts_with(&session.root)) {
        let file = files::first(session.machine, folder, &FILES).and_then(|path| load(reader, &path));
        add(&mut servers, file, untrusted);
    }
    for value in session.flags.values("--additional-mcp-config") {
        add(&mut servers, of_flag(reader, value), None);
    }
    let routes = servers.iter().map(|(name, server)| placeholder(session, name, server)).collect();
    let off = servers.into_iter().filter_map(|(name, server)| {
        let hit = server.off.or_else(|| disabled(session, settings, &name))?;
        Some((name, hit))
    });
    Servers { routes, off: off.collect() }
}

/// Servers salvaged from an invalid file are kept: a route too many is the safer mistake.
fn load(reader: &mut Reader, path: &Path) -> Option<Node> {
    let Document { node, flaw } = reader.load(path, LENIENT_JSON)?;
    let text = "Copilot CLI cannot read servers from a file with {flaw}.";
    reader.setup.findings.extend(flaw.map(|flaw| flaw.cause(Code::FILE_DROPPED, text)));
    Some(node)
}

fn of_plugin(reader: &mut Reader, plugin: &Plugin) -> Option<Node> {
    let path = match plugin.field("mcpServers") {
        Some(inline) if inline.is_map() => return Some(inline.clone()),
        Some(named) => plugin.folder.join(named.as_str()?),
        None => files::first(reader.session.machine, &plugin.folder, &[FILES[0], FILES[1], "mcp.json"])?,
    };
    load(reader, &path)
}

fn of_flag(reader: &mut Reader, value: &str) -> Option<Node> {
    let session = reader.session;
    match value.strip_prefix('@') {
        Some(path) => load(reader, &session.machine.expand(path, &session.cwd)),
        None => document::parse(&Source::new("--additional-mcp-config", value), LENIENT_JSON).parsed(),
    }
}

/// A name stays on while any source starts it.
fn add(servers: &mut BTreeMap<String, Server>, file: Option<Node>, unloaded: Option<&str>) {
    let Some(file) = file else { return };
    let is_server = |entry: &&Member| ["command", "url"].iter().any(|key| entry.value.get(key).is_some());
    for entry in mcp::bundled(&file).iter().filter(is_server) {
        let no_tools =
            entry.value.get("tools").is_some_and(|tools| tools.is_list() && tools.items().is_empty());
        let why_off = unloaded
            .or((entry.value.bool("disabled") == Some(true)).then_some("the server is disabled"))
            .or(no_tools.then_some("its list of tools is empty"));
        let origin = Some(entry.key_origin.clone());
        let off = why_off.map(|why| RuleHit::new(why, origin.clone()));
        if off.is_none() || !servers.contains_key(&entry.key) {
            servers.insert(entry.key.clone(), Server { origin, off });
        }
    }
}

fn disabled(session: &Session, settings: &Settings, name: &str) -> Option<RuleHit> {
    let names = |flag| session.flags.values(flag).any(|listed| listed == name);
    if names("--disable-mcp-server") {
        return Some(RuleHit::new("--disable-mcp-server", None));
    }
    let listed =
        settings.user.as_ref()?.items_of("disabledMcpServers").iter().find(|it| it.as_str() == Some(name))?;
    (!names("--enable-mcp-server")).then(|| RuleHit::new("disabledMcpServers", listed.origin()))
}

/// A server's or a tool's name, as it appears in the name that the model is offered.
pub fn sanitized(name: &str) -> String {
    name.chars()
        .map(|letter| if letter.is_ascii_alphanumeric() || letter == '_' { letter } else { '-' })
        .collect()
}

pub fn offered_name(server: &str, tool: &str) -> String {
    sanitized(&format!("{server}-{tool}")).chars().take(LONGEST_NAME).collect()
}

fn placeholder(session: &Session, name: &str, server: &Server) -> Route {
    let mut prefix = offered_name(name, "");
    prefix.truncate(LONGEST_NAME - 1);
    let channels = COPILOT_CLI.table.channels.iter();
    let mut sightings: Vec<_> = channels.map(|channel| Sighting::prefixed(channel, &prefix, "_-")).collect();
    sightings.push(Sighting::prefixed(PERMISSION_CHANNEL, &format!("{name}/"), "_-./"));
    let route = Route::placeholder(name, &prefix, sightings, server.origin.clone());
    if server.origin.is_some() {
        return route;
    }
    Route {
        offered: !env_is_true(session.machine, "COPILOT_OFFLINE"),
        sources: [RouteSource::Table].into(),
        note: Some(
            "Built in, and offered when signed in to GitHub. Known from documentation, not measured."
                .to_owned(),
        ),
        ..route
    }
}
