//! Agent definitions: their own hooks and MCP servers.

use super::markdown;
use super::plugins::Plugin;
use super::provider::Provider;
use super::reader::Reader;
use super::settings::Settings;
use crate::hosts::kit::Document;
use crate::hosts::tables::CLAUDE_CODE;
use crate::model::{Fact, Scope, Source};
use crate::syntax::document::{Member, Node};

struct Agents<'a> {
    /// The agent that runs the session itself.
    main: Option<&'a str>,
    /// A stronger definition hides a weaker one of the same name.
    taken: Vec<String>,
    servers: Vec<Member>,
}

/// Registers their hooks, and returns the MCP servers that they define.
pub fn read(reader: &mut Reader, settings: &Settings, plugins: &[(Plugin, Provider)]) -> Vec<Member> {
    let session = reader.session;
    let set = settings.certain().all("agent").find_map(|(_, agent)| agent.value.as_str());
    let mut agents =
        Agents { main: session.flags.value("--agent").or(set), taken: Vec::new(), servers: Vec::new() };
    let flagged = session.flags.value("--agents").and_then(|value| reader.load_argument("--agents", value));
    for agent in flagged.iter().flat_map(|file| file.node.members()) {
        let file =
            Document { node: agent.value.clone(), flaw: flagged.as_ref().and_then(|file| file.flaw.clone()) };
        let provider = Provider::new(Scope::Flag, Fact::yes("Claude Code loads it from `--agents`."));
        agents.add(reader, Some(&agent.key), &agent.key_origin.source, &file, provider);
    }

    let in_plugins = plugins.iter().flat_map(|(plugin, provider)| {
        let provider = provider.and(CLAUDE_CODE.cause("plugin-agent").no());
        plugin.paths("agents", "agents").into_iter().map(move |path| (path, provider.clone()))
    });
    let folders =
        markdown::folders(reader).into_iter().map(|(folder, provider)| (folder.join("agents"), provider));
    for (folder, provider) in folders.chain(in_plugins) {
        for path in markdown::files(reader, &folder) {
            let marks: Vec<&str> = ["\nhooks:", "\nmcpServers:"].into_iter().chain(agents.main).collect();
            let Some(source) = markdown::text_with(reader, &path, &marks) else { continue };
            let Some(file) = markdown::frontmatter(reader, &source) else { continue };
            agents.add(reader, file.node.str("name"), &source, &file, provider.clone());
        }
    }
    agents.servers
}

impl Agents<'_> {
    fn add(
        &mut self,
        reader: &mut Reader,
        name: Option<&str>,
        source: &Source,
        file: &Document,
        mut provider: Provider,
    ) {
        match name.filter(|_| file.node.get("description").is_some()) {
            None if file.flaw.is_some() => {}
            None => provider.live.require(CLAUDE_CODE.cause("agent-incomplete").no()),
            Some(name) if self.taken.iter().any(|taken| taken == name) => {
                provider.live.require(CLAUDE_CODE.cause_with("agent-hidden", &[("name", &name)]).no());
            }
            Some(name) => {
                self.taken.extend((!provider.live.is_no()).then(|| name.to_owned()));
                // The main agent's hooks see its subagents' calls too.
                provider.tie = (Some(name) != self.main)
                    .then(|| CLAUDE_CODE.cause_with("subagent-only", &[("name", &name)]));
            }
        }
        if !provider.live.is_no() {
            let listed = file.node.items_of("mcpServers");
            self.servers.extend(listed.iter().flat_map(Node::members).cloned());
        }
        if provider.scope == Scope::Project {
            provider = provider.and(reader.session.trusted("a project agent's hooks"));
        }
        markdown::register(reader, source, file, &provider);
    }
}
