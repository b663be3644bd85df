//! GitHub Copilot CLI.

mod adapter;
mod agents;
mod drive;
mod entry;
mod events;
mod extensions;
mod files;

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

use self::hooks::Reader;
use self::session::Session;
use self::settings::Settings;

use super::{Host, Launch};
use crate::machine::Machine;
use crate::model::{Setup, Sieve, Usage, Version};

pub struct CopilotCli;

impl Host for CopilotCli {
    fn version(&self, machine: &Machine) -> Option<Version> {
        version::installed(machine)
    }

    fn read(&self, launch: Launch) -> Setup {
        let session = Session::of(launch);
        let mut reader = Reader::new(&session);
        files::read(&mut reader);
        let settings = Settings::read(&mut reader);
        let plugins = plugins::read(&mut reader, &settings);
        agents::read(&mut reader);
        extensions::read(&mut reader, &settings);
        files::read_misplaced(&mut reader);
        let servers = mcp::read(&mut reader, &settings, &plugins);

        let mut setup = switches::apply(reader, &settings);
        setup.routes = servers.routes;
        let powershell =
            self.table().route("powershell").filter(|_| launch.machine.os() == crate::machine::Os::Windows);
        setup.routes.extend(powershell.map(|route| crate::model::Route { offered: true, ..route }));
        setup.rules = Box::new(rules::read(&session, &settings, servers.off, &mut setup.findings));
        setup.os_sandbox = settings.os_sandbox();
        setup
    }

    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage {
        transcript::usage(launch, sieve)
    }
}
