//! Qwen Code. It descends from Gemini CLI and takes Claude Code's event names, and follows the rules of neither.

mod extensions;
mod hooks;
mod matcher;
mod mcp;
mod protocol;
mod rules;
mod session;
mod transcript;

use self::session::Session;
use super::{Host, Launch};
use crate::model::{Setup, Sieve, Usage};

pub struct QwenCode;

impl super::drive::Drive for QwenCode {}
impl super::adapter::Bridge for QwenCode {}

impl Host for QwenCode {
    fn read(&self, launch: Launch) -> Setup {
        let mut setup = Setup::empty();
        let session = Session::start(launch, &mut setup);
        let extensions = extensions::load(&session, &mut setup);
        hooks::register(&session, &extensions, &mut setup);
        let servers_off = mcp::read(&session, &extensions, &mut setup);
        setup.rules = Box::new(rules::read(&session, servers_off, &mut setup));
        setup
    }

    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage {
        transcript::usage(launch, sieve)
    }
}
