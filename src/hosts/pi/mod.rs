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

use std::path::PathBuf;

use self::session::Session;

use super::{Host, Launch};
use crate::machine::Machine;
use crate::model::{Setup, Sieve, Usage};

pub struct Pi;

impl Host for Pi {
    fn signs(&self, machine: &Machine) -> Vec<PathBuf> {
        let package = self.version(machine).map(|version| version.from);
        package.into_iter().chain([session::agent_folder(machine, None, machine.home())]).collect()
    }

    fn read(&self, launch: Launch) -> Setup {
        let session = Session::of(launch);
        let mut setup = Setup::empty();
        for settings in [&session.user, &session.project] {
            setup.config_files.push(settings.folder.join("settings.json"));
        }
        let found = extensions::find(&session, &mut setup);
        setup.doubts.extend(session.settings(&found.trust).filter_map(session::Settings::fatal_entry));
        hints::add_hooks(&session, found.modules, &mut setup);
        let servers = mcp::read(&session, &found.trust, &mut setup);
        setup.rules = Box::new(tools::read(&session, &found.trust, servers, &mut setup));
        setup
    }

    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage {
        transcript::usage(launch, sieve)
    }
}
