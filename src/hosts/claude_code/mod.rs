//! Claude Code.

mod adapter;
mod agents;
mod condition;
mod drive;
mod events;
mod inline_shell;
mod permissions;
mod provider;

mod handler;
mod hooks;
mod managed;
mod markdown;
mod matcher;
mod mcp;
mod misplaced;
mod plugins;
mod protocol;
mod reader;
pub(super) mod reply;
mod rules;
mod sandbox;
mod schema;
mod session;
mod settings;
mod skills;
mod switches;
mod transcript;
mod twins;
mod version;

use std::sync::Arc;

use self::condition::Condition;
use self::inline_shell::{InlineShell, SHELL_ROUTE};
use self::provider::Registration;
use self::reader::Reader;
use self::session::Session;
use self::settings::Settings;
use crate::hosts::kit::environment::is_on;

use super::{Host, Launch};
use crate::hosts::tables::CLAUDE_CODE;
use crate::machine::{Machine, Os};
use crate::model::{Cause, Origin, Route, RouteSource, Setup, Sieve, Usage, Version};

pub struct ClaudeCode;

impl Host for ClaudeCode {
    fn version(&self, machine: &Machine) -> Option<Version> {
        version::installed(machine)
    }

    fn read(&self, launch: Launch) -> Setup {
        read(launch).0
    }

    fn usage(&self, launch: Launch, sieve: Sieve) -> Usage {
        transcript::usage(launch, sieve)
    }
}

/// What only a single call can settle, and a [`Setup`] therefore does not hold.
struct PerCall {
    narrowed: Vec<Narrowed>,
    inline_shells: Vec<InlineShell>,
}

struct Narrowed {
    hook: Origin,
    condition: Option<Condition>,
    tie: Option<Cause>,
}

impl PerCall {
    fn of(launch: Launch) -> Arc<Self> {
        launch.machine.memo(&format!("{:?} {:?}", launch.project, launch.args), || read(launch).1)
    }
}

fn read(launch: Launch) -> (Setup, PerCall) {
    let first = Session::of(launch);
    let mut reader = Reader::new(&first);
    let mut settings = Settings::read(&mut reader);
    let moved = settings.certain().moved(&first, launch);
    if let Some(moved) = &moved {
        let led_here = std::mem::take(&mut reader.setup.config_files);
        reader = Reader::new(moved);
        settings = Settings::read(&mut reader);
        let config_files = &mut reader.setup.config_files;
        let more: Vec<_> = led_here.into_iter().filter(|file| !config_files.contains(file)).collect();
        config_files.extend(more);
    }
    let session = reader.session;
    let plugins = plugins::read(&mut reader, &settings);
    let inline_shells = skills::read(&mut reader, &plugins);
    let agent_servers = agents::read(&mut reader, &settings, &plugins);
    misplaced::read(&mut reader);
    let servers = mcp::read(&mut reader, &settings, &plugins, &agent_servers);

    let Reader { mut registrations, mut setup, .. } = reader;
    twins::apply(&mut registrations, session);
    switches::apply(&mut registrations, session, &settings, &servers.on);
    setup.findings.extend(session.flags.understood().cause().cloned());
    setup.routes = servers.routes;
    setup.routes.extend(optional_routes(session, &settings, &inline_shells));
    setup.rules = Box::new(permissions::read(
        session,
        &settings,
        servers.off,
        inline_shells.clone(),
        &mut setup.findings,
    ));
    sandbox::read(session, &settings, &mut setup);
    let mut narrowed = Vec::new();
    for Registration { hook, provider, condition, .. } in registrations {
        if condition.is_some() || provider.tie.is_some() {
            narrowed.push(Narrowed { hook: hook.origin.clone(), condition, tie: provider.tie });
        }
        setup.hooks.push(hook);
    }
    (setup, PerCall { narrowed, inline_shells })
}

/// Table tools that an ordinary installation lacks, and this one has.
fn optional_routes(session: &Session, settings: &Settings, inline_shells: &[InlineShell]) -> Vec<Route> {
    const POWERSHELL: &str = "CLAUDE_CODE_USE_POWERSHELL_TOOL";
    let set = settings.certain().variables(session).remove(POWERSHELL);
    let has_powershell =
        set.as_deref().or(session.machine.env(POWERSHELL)).map_or(session.machine.os() == Os::Windows, is_on);
    let named = session.flags.items("--tools");
    let named = named.iter().map(|tool| (tool.as_str(), None));
    let inline = inline_shells.first().map(|shell| (SHELL_ROUTE, Some(shell.at.clone())));
    let offered = |(tool, origin)| {
        let mut route = CLAUDE_CODE.table.route(tool).filter(|route| !route.offered)?;
        route.sources.insert(RouteSource::Configured);
        Some(Route { offered: true, origin, ..route })
    };
    named.chain(has_powershell.then_some(("PowerShell", None))).chain(inline).filter_map(offered).collect()
}
