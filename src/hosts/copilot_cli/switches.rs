//! What turns hooks off from outside their own file.

use std::collections::BTreeSet;

use super::hooks::{Reader, Registration};
use super::settings::Settings;
use crate::hosts::kit::environment::{WITHHELD, pass_on};
use crate::model::{Cause, Code, Fact, Phase, Scope, Setup};
use crate::syntax::document::{Member, Node};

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
        setup.findings.extend(user_switch_warning(settings));
    }
    setup
}

fn is_on(switch: &&Member) -> bool {
    switch.value.as_bool() == Some(true)
}

fn managed_only(settings: &Settings) -> Option<Fact> {
    let switch = |file: &Option<Node>| {
        file.as_ref()?.member("allowManagedHooksOnly").filter(is_on).map(Member::origin)
    };
    if let Some(at) = switch(&settings.managed) {
        let cause = Cause::new(
            Code::HOOKS_DISABLED,
            "Managed settings let Copilot CLI run only the administrator's hooks.",
        );
        return Some(Fact::No(
            cause.fix("Ask the administrator to register the guard in `policy.d`.").at(at),
        ));
    }
    let text = "Copilot CLI refuses this file as it stands and forces its sandbox on, in which other hooks may fail.";
    Some(Fact::Unknown(Cause::new(Code::BEHAVIOUR_UNKNOWN, text).at(switch(&settings.refused_managed)?)))
}

fn project_switch(settings: &Settings) -> Option<Fact> {
    let switch = settings.of_project("disableAllHooks").filter(is_on)?;
    let text = "In a trusted project this turns off every Copilot CLI hook but policy hooks, the user's own included.";
    Some(Fact::No(Cause::new(Code::HOOKS_DISABLED, text).at(switch.origin())))
}

fn user_switch_warning(settings: &Settings) -> Option<Cause> {
    let switch = settings.of_user("disableAllHooks").filter(is_on)?;
    let text = "Here the switch stops only the hooks inline in this file. Copilot CLI's help says that it stops \
                them all, so a later version may turn off the others too.";
    Some(Cause::new(Code::FIELD_IGNORED, text).fix("Remove the switch.").at(switch.origin()))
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
        let fix = "Remove the digest from `disabledHooks`.";
        if let Some(key) =
            self.listed.iter().find(|key| found.key.is_some() && key.as_str() == found.key.as_deref())
        {
            let text = "This is the hook's digest, so Copilot CLI skips it in every project.";
            return Some(Fact::No(Cause::new(Code::HOOK_DISABLED, text).fix(fix).at(key.origin())));
        }
        let key =
            self.unexplained.filter(|_| !found.key_is_certain && found.hook.phase == Phase::PreAction)?;
        let text = "This digest turns off one hook, and census cannot rule out that it is this one.";
        Some(Fact::Unknown(Cause::new(Code::BEHAVIOUR_UNKNOWN, text).fix(fix).at(key.origin())))
    }
}
