//! Cursor: the IDE and the `cursor-agent` CLI. It was never run, so all of this rests on its
//! documentation, and what that leaves open is unknown.

mod adapter;
mod entry;
mod events;
mod files;
mod import;
mod json;
mod mcp;
mod places;
mod plugins;
mod protocol;
mod rules;
mod session;
mod transcript;

use self::session::Session;

use super::{Host, Launch, drive};
use crate::machine::Machine;
use crate::model::{Kind, Route, RouteSource, Setup, Sieve, Usage, Version};

pub struct Cursor;

impl Host for Cursor {
    fn version(&self, machine: &Machine) -> Option<Version> {
        places::cli_version(machine)
    }

    fn read(&self, launch: Launch) -> Setup {
        let mut setup = Setup::empty();
        let session = Session::start(launch, &mut setup);
        let plugins = plugins::installed(launch.machine);
        files::read(&session, &plugins, &mut setup);
        import::read(&session, &mut setup);
        for hook in &mut setup.hooks {
            hook.live.require(session.runs_hooks.clone());
        }
        setup.routes = mcp::placeholders(launch, &plugins, &mut setup);
        setup.rules = Box::new(rules::read(launch, &mut setup));
        if !launch.machine.project_only() {
            let text = "No team dashboard or extension adds hooks or MCP servers to Cursor: census cannot read those.";
            setup.assumptions.push(text.to_owned());
        }
        setup
    }

    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage {
        transcript::usage(launch, sieve)
    }

    fn unlisted_route(&self, tool: &str, source: RouteSource) -> Route {
        mcp::route(tool, source)
            .unwrap_or_else(|| Route::new(tool, Kind::Unknown, source, &self.table().channels))
    }
}

impl drive::Drive for Cursor {}
