//! One start of the host.

use super::settings::{self, Settings};
use super::trust::Trust;
use crate::hosts::Launch;
use crate::hosts::kit::flags::Flags;
use crate::hosts::tables::GEMINI_CLI;
use crate::model::{OsSandbox, Setup};

/// What the host has settled by the time that it loads hooks, servers and rules.
pub struct Session<'a> {
    pub launch: Launch<'a>,
    pub flags: Flags,
    pub settings: Settings,
    pub trust: Trust,
}

impl<'a> Session<'a> {
    pub fn start(launch: Launch<'a>, setup: &mut Setup) -> Self {
        let flags = GEMINI_CLI.flags(launch.args);
        let mut settings = Settings::outside_project(launch.machine, setup);
        let trust = Trust::decide(launch, &flags, &settings, setup);
        settings.add_project(launch, &trust.project_settings, setup);
        Self { launch, flags, settings, trust }
    }

    pub fn os_sandbox(&self) -> Option<OsSandbox> {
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
