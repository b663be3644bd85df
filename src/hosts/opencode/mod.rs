//! OpenCode.

mod adapter;
mod config;
mod drive;
mod hints;
mod merge;
mod plugins;
mod protocol;
mod routes;
mod rules;
mod schema;
mod session;
mod strays;
mod transcript;

use self::config::Config;
use self::session::Session;

use super::{Host, Launch};
use crate::hosts::in_process::beside;
use crate::model::{Setup, Sieve, Usage};

pub struct OpenCode;

impl Host for OpenCode {
    fn read(&self, launch: Launch) -> Setup {
        let session = Session::of(launch);
        let mut setup = Setup::empty();
        let config = Config::read(&session, &mut setup);
        let mut modules: Vec<_> = plugins::find(&session, &config).into_iter().map(|it| it.module).collect();
        modules.extend(strays::find(&session, &config, &modules));
        let switches = session.loads_plugins();
        for module in modules {
            setup.hooks.push(hints::hook(session.machine, module.only_if(switches.clone())));
        }
        beside::mark_shared_variables(session.machine, &hints::dialect(), &mut setup.hooks);
        setup.routes = routes::configured(&session, &config);
        setup.rules = Box::new(rules::read(&session, &config, &mut setup));
        setup.assumptions.push(
            "No signed-in organisation or macOS profile adds OpenCode config: neither is read.".to_owned(),
        );
        setup
    }

    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage {
        transcript::usage(launch, sieve)
    }
}
