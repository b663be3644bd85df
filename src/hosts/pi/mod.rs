//! pi.

mod adapter;
mod drive;
mod extensions;
mod filter;
mod folder;
mod hints;
mod mcp;
mod packages;
mod protocol;
mod session;
mod tools;
mod transcript;
mod trust;

use jiff::Timestamp;

use self::session::Session;
use super::{Host, Launch, Markers, host_table, npm_version};
use crate::machine::Machine;
use crate::model::{HostTable, Kind, Route, RouteSource, Setup, Usage, Version};

const NAME: &str = "pi";
const EVENT: &str = "tool_call";
const PACKAGE: &str = "@earendil-works/pi-coding-agent";

pub struct Pi;

impl Host for Pi {
    fn id(&self) -> &'static str {
        "pi"
    }

    fn table(&self) -> &'static HostTable {
        host_table!("pi")
    }

    /// Other programs are called `pi` too, so the name alone is no sign.
    fn markers(&self, machine: &Machine) -> Markers {
        let package = self.version(machine).map(|version| version.from);
        Markers {
            programs: &[],
            project: &[".pi"],
            elsewhere: package
                .into_iter()
                .chain([session::agent_folder(machine, None, machine.home())])
                .collect(),
        }
    }

    fn version(&self, machine: &Machine) -> Option<Version> {
        npm_version(machine, "pi", PACKAGE)
    }

    fn read(&self, launch: Launch) -> Setup {
        let session = Session::of(launch);
        let mut setup = Setup::empty();
        for settings in [&session.user, &session.project] {
            setup.config_files.push(settings.folder.join("settings.json"));
        }
        let found = extensions::find(&session, &mut setup);
        hints::add_hooks(&session, found.modules, &mut setup);
        let servers = mcp::read(&session, &found.trust, &mut setup);
        setup.rules = Box::new(tools::read(&session, &found.trust, servers, &mut setup));
        setup
    }

    fn bridge(&self) -> &'static dyn super::adapter::Bridge {
        &Pi
    }

    fn usage(&self, launch: Launch, since: Option<Timestamp>) -> Usage {
        transcript::usage(launch, since)
    }

    fn driver(&self) -> Result<&'static dyn super::drive::Drive, &'static str> {
        Ok(&Pi)
    }

    /// pi has no subagent of its own. `subagent` is the tool of the example that it ships.
    fn unlisted_route(&self, tool: &str, source: RouteSource) -> Route {
        let kind = match tool {
            "subagent" => Kind::Delegation,
            _ if tool.starts_with("mcp__") => Kind::Mcp,
            _ => Kind::Unknown,
        };
        Route::new(tool, kind, source, &self.table().channels)
    }
}
