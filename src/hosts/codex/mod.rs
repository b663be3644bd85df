//! Codex CLI.

mod adapter;
mod config;
mod declared;
mod drive;
mod events;
mod hooks;
mod matcher;
mod mcp;
mod plugins;
mod protocol;
mod reply;
mod rules;
mod sandbox;
mod schema;
mod tools;
mod transcript;
mod version;

use self::mcp::Servers;
use self::rules::CodexRules;

use super::{Host, Launch};
use crate::machine::Machine;
use crate::model::{Kind, Route, RouteSource, Setup, Sieve, Sighting, TOOL_CHANNEL, Usage, Version};

pub struct Codex;

impl Host for Codex {
    fn version(&self, machine: &Machine) -> Option<Version> {
        version::installed(machine)
    }

    fn read(&self, launch: Launch) -> Setup {
        let mut setup = Setup::empty();
        let config = config::load(launch, &mut setup);
        let plugins = plugins::installed(&config, &mut setup);
        let servers = Servers::read(&config, &plugins, &mut setup);
        let jammed = hooks::read(&config, &plugins, &servers, &mut setup);
        setup.routes = servers.routes();
        let rules = CodexRules::read(&config, servers, jammed, &mut setup);
        sandbox::read(&config, rules.first_allowing(), &mut setup);
        setup.rules = Box::new(rules);
        setup
    }

    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage {
        transcript::usage(launch, sieve)
    }

    fn unlisted_route(&self, tool: &str, source: RouteSource) -> Route {
        let (kind, hook_name) = if tool.starts_with(mcp::PREFIX) {
            (Kind::Mcp, tool.to_owned())
        } else if self.table().legacy_names.contains_key(tool) {
            (Kind::Shell, "Bash".to_owned())
        } else {
            // Outside MCP, hooks see the namespace and the name with nothing between them.
            (Kind::Unknown, tool.replacen("__", "", 1))
        };
        let sightings = vec![Sighting::named(TOOL_CHANNEL, &hook_name)];
        Route { sightings, ..Route::new(tool, kind, source, &[TOOL_CHANNEL]) }
    }
}
