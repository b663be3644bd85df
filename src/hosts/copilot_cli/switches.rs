//! What turns hooks off from outside their own file.

use std::collections::BTreeSet;

use super::hooks::{Reader, Registration};
use super::settings::Settings;
use crate::hosts::kit::environment::{WITHHELD, pass_on};
use crate::hosts::tables::COPILOT_CLI;
use crate::model::{Fact, Phase, Scope, Setup};
use crate::syntax::document::Node;

pub fn apply(reader: Reader, settings: &Settings) -> Setup {
    let Reader { session, registrations, mut setup } = reader;
    let of_all_but_policy: Vec<Fact> =
        [managed_only(settings), project_switch(settings)].into_iter().flatten().collect();
    let disabled = Disabled::new(settings, &registrations);

    for registration in registrations {
        let mut switches = Vec::new();
        if registration.hook.scope != Scope::Managed {
            switches.extend(of_all_but_policy.iter().cloned().chain(disabled.verdict(&registration)));
        }
        let mut hook = registration.hook;
        hook.live = switches.into_iter().chain([session.flags.understood()]).fold(hook.live, Fact::and);
        setup.hooks.push(hook);
    }
    let secret = WITHHELD.copilot_cli.iter().map(String::as_str);
    let withheld = secret.filter(|name| session.machine.env(name).is_some()).map(str::to_owned).collect();
    pass_on(&mut setup, &Default::default(), &withheld);
    if setup.hooks.iter().any(|hook| hook.live.is_yes() && hook.scope != Scope::Managed) {
        setup
            .findings
            .extend(settings.user.iter().flat_map(|file| COPILOT_CLI.pitfalls("user_switch", file)));
    }
    setup
}

fn managed_only(settings: &Settings) -> Option<Fact> {
    let found = |group, file: &Option<Node>| COPILOT_CLI.pitfalls(group, file.as_ref()?).next();
    let refused = || found("refused_managed_switch", &settings.refused_managed).map(Fact::Unknown);
    found("managed_switch", &settings.managed).map(Fact::No).or_else(refused)
}

fn project_switch(settings: &Settings) -> Option<Fact> {
    let switch = settings.of_project("disableAllHooks").filter(|switch| switch.is(true))?;
    Some(COPILOT_CLI.cause("project-switch").at(switch.origin()).no())
}

/// The digests in the user's `disabledHooks`.
struct Disabled<'a> {
    listed: &'a [Node],
    /// One that belongs to no hook whose digest census can work out.
    unexplained: Option<&'a Node>,
}

impl<'a> Disabled<'a> {
    fn new(settings: &'a Settings, registrations: &[Registration]) -> Self {
        let listed = settings.of_user("disabledHooks").map_or(&[][..], |member| member.value.items());
        let keys: BTreeSet<&str> = registrations.iter().filter_map(|found| found.key.as_deref()).collect();
        Self {
            listed,
            unexplained: listed.iter().find(|key| key.as_str().is_some_and(|key| !keys.contains(key))),
        }
    }

    fn verdict(&self, found: &Registration) -> Option<Fact> {
        if let Some(key) =
            self.listed.iter().find(|key| found.key.is_some() && key.as_str() == found.key.as_deref())
        {
            return Some(COPILOT_CLI.cause("disabled-digest").at(key.origin()).no());
        }
        let key =
            self.unexplained.filter(|_| !found.key_is_certain && found.hook.phase == Phase::PreAction)?;
        Some(COPILOT_CLI.cause("unexplained-digest").at(key.origin()).unknown())
    }
}
