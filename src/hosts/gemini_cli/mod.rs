//! Gemini CLI.

mod environment;
mod extensions;
mod flags;
mod hooks;
mod mcp;
mod places;
mod protocol;
mod registry;
mod rules;
mod session;
mod settings;
mod transcript;
mod trust;
mod variables;

use self::session::Session;

use super::{Host, Launch};
use crate::model::{Setup, Sieve, Usage};

pub struct GeminiCli;

impl super::drive::Drive for GeminiCli {}

impl super::adapter::Bridge for GeminiCli {}

impl Host for GeminiCli {
    fn read(&self, launch: Launch) -> Setup {
        let mut setup = Setup::empty();
        let session = Session::start(launch, &mut setup);
        // Settings are in by now. All that follows, the user's policies too, is found through the new variables.
        let loaded = environment::loaded(&session, &mut setup);
        let machine = launch.machine.with_variables(&loaded);
        let launch = Launch { machine: &machine, ..launch };
        let session = Session { launch, trust: session.trust.after_env_file(&loaded), ..session };
        let extensions = extensions::load(&session, &mut setup);
        registry::register(&session, &extensions, &mut setup);
        super::kit::environment::pass_on(&mut setup, &loaded, &environment::withheld(&session));
        let servers = mcp::servers(&session, &extensions);
        setup.routes.extend(servers.iter().map(mcp::Server::placeholder));
        setup.routes.extend(mcp::discovered_tools(&session.settings));
        setup.rules = Box::new(rules::load(&session, &extensions, servers, &mut setup));
        setup.os_sandbox = session.os_sandbox();
        setup
    }

    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage {
        transcript::usage(launch, sieve)
    }
}
