//! OpenClaw.

mod adapter;
mod config;
mod discovery;
mod drive;
mod hints;
mod mcp;
mod package_file;
mod plugins;
mod protocol;
mod schema;
mod session;
mod tools;
mod transcript;

use jiff::Timestamp;

use self::session::Session;
use super::{Host, Launch, Markers, host_table, npm_version};
use crate::machine::Machine;
use crate::model::{HostTable, Kind, Route, RouteSource, Setup, Usage, Version};

const NAME: &str = "OpenClaw";
const EVENT: &str = "before_tool_call";

pub struct OpenClaw;

impl Host for OpenClaw {
    fn id(&self) -> &'static str {
        "openclaw"
    }

    fn table(&self) -> &'static HostTable {
        host_table!("openclaw")
    }

    fn markers(&self, machine: &Machine) -> Markers {
        let places = session::Places::of(machine, None);
        Markers {
            programs: &["openclaw"],
            project: &[".openclaw"],
            elsewhere: vec![places.state, places.config],
        }
    }

    fn version(&self, machine: &Machine) -> Option<Version> {
        npm_version(machine, "openclaw", "openclaw")
    }

    fn read(&self, launch: Launch) -> Setup {
        let mut setup = Setup::empty();
        let session = Session::of(launch, &mut setup);
        plugins::add_hooks(&session, &mut setup);
        super::in_process::beside::mark_shared_variables(
            session.machine,
            &hints::dialect(),
            &mut setup.hooks,
        );
        let servers = mcp::servers(&session);
        setup.routes.extend(servers.iter().map(mcp::Server::route));
        setup.rules = Box::new(tools::read(&session, &servers));
        setup.os_sandbox = session.os_sandbox();
        setup
    }

    fn bridge(&self) -> &'static dyn super::adapter::Bridge {
        &OpenClaw
    }

    fn usage(&self, launch: Launch, since: Option<Timestamp>) -> Usage {
        transcript::usage(launch, since)
    }

    fn driver(&self) -> Result<&'static dyn super::drive::Drive, &'static str> {
        Ok(&OpenClaw)
    }

    /// An MCP tool is named `<server>__<tool>`.
    fn unlisted_route(&self, tool: &str, source: RouteSource) -> Route {
        let kind = if tool.contains("__") { Kind::Mcp } else { Kind::Unknown };
        Route::new(tool, kind, source, &self.table().channels)
    }
}
