//! Cline CLI. A hook is a file with the right name in the right folder, and it gets every call.

mod adapter;
mod drive;
mod hooks;
mod plugins;
mod protocol;
mod script;
mod settings;
mod transcript;

use super::{Host, Launch};
use crate::hosts::tables::CLINE;
use crate::model::{Setup, Sieve, Usage};

pub struct Cline;

impl Host for Cline {
    fn read(&self, launch: Launch) -> Setup {
        let mut setup = Setup::empty();
        let settings = settings::read(launch.machine, &mut setup);
        hooks::read(launch, &mut setup);
        plugins::read(launch, &settings, &mut setup);
        let understood = CLINE.flags(launch.args).understood();
        setup.hooks.iter_mut().for_each(|hook| hook.live.require(understood.clone()));
        setup.rules = Box::new(settings);
        setup
    }

    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage {
        transcript::usage(launch, sieve)
    }
}
