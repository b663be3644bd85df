//! GitHub Copilot CLI.

mod adapter;
mod agents;
mod drive;
mod entry;
mod events;
mod extensions;
mod files;
mod flags;
mod hooks;
mod matcher;
mod mcp;
mod plugins;
mod protocol;
mod rules;
mod session;
mod settings;
mod switches;
mod transcript;
mod version;

use jiff::Timestamp;

use self::hooks::Reader;
use self::session::Session;
use self::settings::Settings;
use super::{Host, Launch, Markers, host_table};
use crate::machine::Machine;
use crate::model::{HostTable, Kind, Route, RouteSource, Setup, Usage, Version};

pub struct CopilotCli;

impl Host for CopilotCli {
    fn id(&self) -> &'static str {
        "copilot-cli"
    }

    fn table(&self) -> &'static HostTable {
        host_table!("copilot-cli")
    }

    fn markers(&self, machine: &Machine) -> Markers {
        Markers {
            programs: &["copilot"],
            project: &[".github/hooks", ".github/copilot", ".github/extensions", ".github/mcp.json"],
            elsewhere: vec![session::config_folder(machine), files::policy_folder(machine)],
        }
    }

    fn version(&self, machine: &Machine) -> Option<Version> {
        version::installed(machine)
    }

    fn read(&self, launch: Launch) -> Setup {
        let session = Session::of(launch);
        let mut reader = Reader::new(&session);
        let settings = Settings::read(&mut reader);
        files::read(&mut reader);
        let plugins = plugins::read(&mut reader, &settings);
        agents::read(&mut reader);
        extensions::read(&mut reader, &settings);
        files::read_misplaced(&mut reader);
        let servers = mcp::read(&mut reader, &settings, &plugins);

        let mut setup = switches::apply(reader, &settings);
        setup.routes = servers.routes;
        setup.rules = Box::new(rules::read(&session, &settings, servers.off, &mut setup.findings));
        setup.os_sandbox = settings.os_sandbox();
        setup
    }

    fn bridge(&self) -> &'static dyn super::adapter::Bridge {
        &CopilotCli
    }

    fn usage(&self, launch: Launch, since: Option<Timestamp>) -> Usage {
        transcript::usage(launch, since)
    }

    fn driver(&self) -> Result<&'static dyn super::drive::Drive, &'static str> {
        Ok(&CopilotCli)
    }

    /// An MCP tool is named `<server>-<tool>`, and no built-in tool has a hyphen.
    fn unlisted_route(&self, tool: &str, source: RouteSource) -> Route {
        let kind = if tool.contains('-') { Kind::Mcp } else { Kind::Unknown };
        Route::new(tool, kind, source, &self.table().channels)
    }
}
