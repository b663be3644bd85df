//! OpenClaw.

mod adapter;
mod config;
mod discovery;
mod drive;
mod environment;
mod hints;
mod mcp;
mod package_file;
mod plugins;
mod protocol;
mod schema;
mod session;
mod tools;
mod transcript;

use std::path::PathBuf;

use self::session::Session;

use super::{Host, Launch};
use crate::hosts::in_process::beside;
use crate::machine::Machine;
use crate::model::{Setup, Sieve, Usage};

pub struct OpenClaw;

impl Host for OpenClaw {
    fn signs(&self, machine: &Machine) -> Vec<PathBuf> {
        let places = session::Places::of(machine, None);
        vec![places.state, places.config]
    }

    fn read(&self, launch: Launch) -> Setup {
        let mut setup = Setup::empty();
        let session = Session::of(launch, &mut setup);
        plugins::add_hooks(&session, &mut setup);
        environment::read(&session, &mut setup);
        beside::mark_shared_variables(session.machine, &hints::dialect(), &mut setup.hooks);
        let servers = mcp::servers(&session);
        setup.routes.extend(servers.iter().map(mcp::Server::route));
        setup.rules = Box::new(tools::read(&session, &servers));
        setup.os_sandbox = session.os_sandbox();
        setup
    }

    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage {
        transcript::usage(launch, sieve)
    }
}
