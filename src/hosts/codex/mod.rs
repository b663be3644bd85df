//! Codex CLI.

mod adapter;
mod config;
mod drive;
mod hooks;
mod mcp;
mod plugins;
mod protocol;
mod reply;
mod rules;
mod sandbox;
mod transcript;
mod version;

use jiff::Timestamp;

use self::config::Config;
use self::mcp::Servers;
use self::rules::CodexRules;
use super::{Host, Launch, Markers, host_table};
use crate::machine::Machine;
use crate::model::{HostTable, Kind, Route, RouteSource, Setup, Sighting, TOOL_CHANNEL, Usage, Version};

const SHELL_TOOL: &str = "exec_command";
const PATCH_TOOL: &str = "apply_patch";

pub struct Codex;

impl Host for Codex {
    fn id(&self) -> &'static str {
        "codex"
    }

    fn table(&self) -> &'static HostTable {
        host_table!("codex")
    }

    fn markers(&self, machine: &Machine) -> Markers {
        let elsewhere = vec![config::user_folder(machine), config::system_folder(machine)];
        Markers { programs: &["codex"], project: &[".codex"], elsewhere }
    }

    fn version(&self, machine: &Machine) -> Option<Version> {
        version::installed(machine)
    }

    fn read(&self, launch: Launch) -> Setup {
        let mut setup = Setup::empty();
        let config = Config::load(launch, &mut setup);
        let plugins = plugins::installed(&config, &mut setup);
        let servers = Servers::read(&config, &plugins, &mut setup);
        let jammed = hooks::read(&config, &plugins, &servers, &mut setup);
        setup.routes = servers.routes();
        sandbox::read(&config, &mut setup);
        setup.rules = Box::new(CodexRules::read(&config, servers, jammed, &mut setup));
        setup
    }

    fn bridge(&self) -> &'static dyn super::adapter::Bridge {
        &Codex
    }

    fn usage(&self, launch: Launch, since: Option<Timestamp>) -> Usage {
        transcript::usage(launch, since)
    }

    fn driver(&self) -> Result<&'static dyn super::drive::Drive, &'static str> {
        Ok(&Codex)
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
