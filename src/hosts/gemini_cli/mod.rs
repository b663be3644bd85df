//! Gemini CLI.

mod extensions;
mod flags;
mod hooks;
mod mcp;
mod places;
mod protocol;
mod registry;
mod rules;
mod settings;
mod transcript;
mod trust;
mod variables;

use jiff::Timestamp;

use self::settings::Settings;
use self::trust::Trust;
use super::kit::flags::Flags;
use super::kit::{Described, Profile};
use super::{Host, Launch};
use crate::hosts::tables::GEMINI_CLI;
use crate::model::{OsSandbox, Setup, Usage};

pub struct GeminiCli;

/// What the host has settled by the time that it loads hooks, servers and rules.
struct Session<'a> {
    launch: Launch<'a>,
    flags: Flags,
    settings: Settings,
    trust: Trust,
}

impl Described for GeminiCli {
    fn profile(&self) -> &'static Profile {
        &GEMINI_CLI
    }
}

impl super::drive::Drive for GeminiCli {}

impl super::adapter::Bridge for GeminiCli {}

impl Host for GeminiCli {
    fn read(&self, launch: Launch) -> Setup {
        let mut setup = Setup::empty();
        let session = Session::start(launch, &mut setup);
        let extensions = extensions::load(&session, &mut setup);
        registry::register(&session, &extensions, &mut setup);
        let servers = mcp::servers(&session, &extensions);
        setup.routes.extend(servers.iter().map(mcp::Server::placeholder));
        setup.routes.extend(mcp::discovered_tools(&session.settings));
        setup.rules = Box::new(rules::load(&session, &extensions, servers, &mut setup));
        setup.os_sandbox = session.os_sandbox();
        setup
    }

    fn usage(&self, launch: Launch, since: Option<Timestamp>) -> Usage {
        transcript::usage(launch, since)
    }
}

impl<'a> Session<'a> {
    fn start(launch: Launch<'a>, setup: &mut Setup) -> Self {
        let flags = GEMINI_CLI.flags(launch.args);
        let mut settings = Settings::outside_project(launch.machine, setup);
        let trust = Trust::decide(launch, &flags, &settings, setup);
        settings.add_project(launch, &trust, setup);
        Self { launch, flags, settings, trust }
    }

    fn os_sandbox(&self) -> Option<OsSandbox> {
        let is_on = |keys: &[&str]| {
            self.settings.last(keys).filter(|member| {
                let value = &member.value;
                settings::boolean(value.get("enabled").unwrap_or(value)).unwrap_or(!value.is_null())
            })
        };
        let whole = is_on(&["tools", "sandbox"]).map(|member| OsSandbox {
            at: member.origin(),
            limits: "the whole process, in a container or under Seatbelt, whose default profile confines \
                     writes to the project and leaves reads and the network open"
                .to_owned(),
            off_when: "GEMINI_SANDBOX is false, or SANDBOX has any value".to_owned(),
        });
        whole.or_else(|| {
            is_on(&["security", "toolSandboxing"]).map(|member| OsSandbox {
                at: member.origin(),
                limits: "each tool's process, widened by tools.sandboxAllowedPaths and \
                         tools.sandboxNetworkAccess"
                    .to_owned(),
                off_when: "a later settings file sets security.toolSandboxing to false".to_owned(),
            })
        })
    }
}
