//! Which plugins are enabled and started.

use std::time::Duration;

use super::discovery::{self, Candidate, Form};
use super::hints::EVENT;
use super::session::{EntryPoint, Session};
use super::{hints, mcp, schema};
use crate::hosts::in_process::{Module, missing_file};
use crate::hosts::tables::OPENCLAW;
use crate::model::{Code, Fact, Limit, Origin, Route, RouteSource, Scope, Setup};
use crate::syntax::document::Node;

const TIMEOUT: Duration = Duration::from_secs(15);

pub fn add_hooks(session: &Session, setup: &mut Setup) {
    let found = discovery::find(session);
    let mut taken: Vec<&str> = Vec::new();
    for candidate in &found {
        let entry = entry(session, &candidate.id);
        let is_on = enabled(session, &candidate.id);
        let mut module = candidate.module.clone().only_if(is_on.clone());
        if taken.contains(&&*candidate.id) {
            module = module.only_if(OPENCLAW.cause_with("id-taken", &[("id", &candidate.id)]).no());
        }
        taken.extend((!candidate.module.live.is_no()).then_some(&*candidate.id));
        match &candidate.form {
            Form::Invalid(cause) if !candidate.module.live.is_no() => setup.doubts.push(cause.clone()),
            Form::Manifest(manifest) if !module.live.is_no() => {
                let config = entry.and_then(|entry| entry.get("config"));
                setup
                    .doubts
                    .extend(manifest.get("configSchema").and_then(|it| schema::config_problem(it, config)));
                setup.routes.extend(declared_tools(manifest));
            }
            Form::Bundle if !is_on.is_no() => setup.routes.extend(mcp::of_bundle(session, &candidate.root)),
            Form::Invalid(_) | Form::Manifest(_) | Form::Bundle | Form::LoneFile => {}
        }
        setup.config_files.extend(candidate.manifest().map(|manifest| manifest.path().to_owned()));
        if module.path.is_some() {
            let module = module.only_if(session.calls_hooks()).only_if(started(session, candidate, entry));
            let mut hook = hints::hook(session.machine, module);
            hook.timeout = Some(timeout(entry));
            if hook.live.is_yes() && session.entry_point == EntryPoint::Local {
                let failure =
                    hook.limits.iter().map(Limit::cause).find(|it| it.code == Code::PLUGIN_NOT_LOADED);
                setup.doubts.extend(failure.cloned());
            }
            setup.hooks.push(hook);
        }
    }
    setup
        .hooks
        .extend(absent(session, &found).into_iter().map(|module| hints::hook(session.machine, module)));
}

/// `plugins.entries.<id>`.
pub fn entry<'a>(session: &'a Session, id: &str) -> Option<&'a Node> {
    let entries = session.config.at(&["plugins", "entries"])?.members();
    entries.iter().find(|entry| is_same(&entry.key, id)).map(|entry| &entry.value)
}

fn is_same(written: &str, id: &str) -> bool {
    written.trim().eq_ignore_ascii_case(id)
}

fn enabled(session: &Session, id: &str) -> Fact {
    let setting = |key| session.config.at(&["plugins", key]);
    let naming =
        |key| setting(key)?.items().iter().find(|item| item.as_str().is_some_and(|it| is_same(it, id)));
    let is_false = |switch: &&Node| switch.as_bool() == Some(false);
    let off = |name, at: &Node| OPENCLAW.cause_with(name, &[("id", &id)]).at(at.origin()).no();
    let own = entry(session, id).and_then(|entry| entry.get("enabled"));
    if let Some(switch) = setting("enabled").filter(is_false) {
        off("plugins-off", switch)
    } else if let Some(item) = naming("deny") {
        off("denied", item)
    } else if let Some(switch) = own.filter(is_false) {
        off("entry-off", switch)
    } else if let Some(list) =
        setting("allow").filter(|list| !list.items().is_empty() && naming("allow").is_none())
    {
        off("not-allowed", list)
    } else if own.is_some() || naming("allow").is_some() {
        Fact::yes("OpenClaw's config enables the plugin.")
    } else if session.machine.project_only() {
        Fact::yes("The plugin is assumed to be enabled.")
    } else {
        OPENCLAW.cause_with("not-enabled", &[("id", &id)]).no()
    }
}

/// The Gateway starts only plugins that say that they are needed at start-up.
fn started(session: &Session, candidate: &Candidate, entry: Option<&Node>) -> Fact {
    let declared = |keys: &[&str]| candidate.manifest()?.at(keys);
    let hooks = |key| entry?.at(&["hooks", key]);
    let has_intent = declared(&["activation", "onStartup"]).and_then(Node::as_bool) == Some(true)
        || declared(&["activation", "onCapabilities"])
            .is_some_and(|list| list.strings().any(|it| it == "hook"))
        || ["tools", "trustedToolPolicies"]
            .iter()
            .any(|key| declared(&["contracts", key]).is_some_and(|it| !it.items().is_empty()))
        || ["allowConversationAccess", "allowPromptInjection"]
            .iter()
            .any(|key| hooks(key).and_then(Node::as_bool) == Some(true))
        || hooks("timeoutMs").is_some()
        || hooks("timeouts").is_some_and(|timeouts| !timeouts.members().is_empty());
    let at = candidate.manifest().map(|manifest| Origin::file(manifest.path()));
    match session.entry_point {
        _ if has_intent || matches!(candidate.form, Form::Invalid(_)) => {
            Fact::yes("It is needed at start-up.")
        }
        EntryPoint::Local | EntryPoint::Exec => Fact::yes("This entry point starts every enabled plugin."),
        EntryPoint::Gateway => OPENCLAW.cause("gateway-skips").at(at).no(),
        EntryPoint::Unstated => OPENCLAW.cause("gateway-may-skip").at(at).unknown(),
    }
}

fn timeout(entry: Option<&Node>) -> Duration {
    let set = entry.and_then(|it| it.at(&["hooks", "timeouts", EVENT]).or(it.at(&["hooks", "timeoutMs"])));
    set.and_then(|ms| u64::try_from(ms.as_integer()?).ok()).map_or(TIMEOUT, Duration::from_millis)
}

fn declared_tools(manifest: &Node) -> impl Iterator<Item = Route> {
    let names = manifest.at(&["contracts", "tools"]).into_iter().flat_map(Node::items);
    names.filter_map(|item| {
        let name = item.as_str().filter(|name| OPENCLAW.table.route(name).is_none())?;
        Some(Route { origin: Some(item.origin()), ..OPENCLAW.unlisted_route(name, RouteSource::Configured) })
    })
}

/// What the config asks for and the disk lacks.
fn absent(session: &Session, found: &[Candidate]) -> Vec<Module> {
    let items = |keys| session.config.at(keys).into_iter().flat_map(Node::items);
    let mut modules: Vec<Module> = items(&["plugins", "load", "paths"])
        .filter_map(|item| {
            let path = item.as_str().map(|it| session.path(it)).filter(|it| !session.machine.exists(it))?;
            Some(Module::absent(
                item.as_str()?,
                item.origin(),
                Scope::User,
                missing_file(session.machine, &path, &OPENCLAW.table.name),
            ))
        })
        .collect();
    let entries = session.config.at(&["plugins", "entries"]).into_iter().flat_map(Node::members);
    let allowed = items(&["plugins", "allow"]).filter_map(|item| Some((item.as_str()?, item.origin())));
    let shipped = OPENCLAW
        .install
        .npm_version(session.machine)
        .map(|version| version.from.with_file_name("dist/extensions"));
    for (id, at) in entries.map(|entry| (&*entry.key, entry.key_origin.clone())).chain(allowed) {
        let id = id.trim().to_lowercase();
        let is_bundled = OPENCLAW.lists("bundled", &id)
            || shipped.as_ref().is_some_and(|folder| session.machine.exists(&folder.join(&id)));
        let is_known = found.iter().any(|it| it.id == id) || modules.iter().any(|module| module.spec == id);
        if !is_bundled && !is_known && enabled(session, &id).is_yes() {
            let installed = OPENCLAW.cause_with("id-unknown", &[("id", &id)]).no();
            modules.push(Module::absent(&id, at, Scope::User, installed));
        }
    }
    modules
}
