//! Gathers the hooks, in the order in which the host merges their replies.

use std::collections::BTreeMap;
use std::time::Duration;

use super::extensions::Extension;
use super::matcher;
use super::session::Session;
use crate::hosts::Launch;
use crate::hosts::kit::environment::{expanded, pass_on};
use crate::hosts::kit::events::Event;
use crate::hosts::kit::shape::shapes;
use crate::hosts::kit::{Entry, Layer, entries, files, matchers, timeout};
use crate::hosts::tables::QWEN_CODE;
use crate::machine::Os;
use crate::model::{Code, CommandHandler, Fact, Hook, Pattern, Phase, Scope, Setup, Start};
use crate::syntax::document::Node;

/// The default time-out, and the longest that the host waits for all the hooks of one call.
pub const MINUTE: Duration = Duration::from_secs(60);
/// From here on, a time-out is read as milliseconds.
const MILLISECONDS_FROM: f64 = 1000.0;

struct Source<'a> {
    session: &'a Session<'a>,
    extension: Option<&'a Extension>,
    layer: Layer,
}

pub fn register(session: &Session, extensions: &[Extension], setup: &mut Setup) {
    let mut sources = Vec::new();
    for scope in [Scope::Project, Scope::User, Scope::Managed] {
        let layers = session.settings.0.iter().filter(|layer| layer.scope == scope);
        sources.extend(layers.map(|layer| Source { session, extension: None, layer: layer.clone() }));
    }
    for extension in extensions {
        let found = extension.hooks(session.launch.machine, setup);
        sources.extend(found.map(|layer| Source { session, extension: Some(extension), layer }));
    }
    let Launch { machine, project, .. } = session.launch;
    for (folder, scope) in [(project.join(".qwen"), Scope::Project), (session.user.clone(), Scope::User)] {
        for root in files::front_matters(machine, &folder.join("agents"), setup) {
            let loaded = QWEN_CODE.cause("subagent").at(root.origin()).unknown();
            sources.push(Source { session, extension: None, layer: Layer { scope, root, loaded } });
        }
    }
    let mut found: Vec<(Entry, Hook)> = Vec::new();
    for source in &sources {
        for (entry, event, accepted) in entries::grouped(&source.layer.root, &QWEN_CODE) {
            let Some(mut hook) = source.hook(entry, event, accepted) else { continue };
            for earlier in found.iter().filter(|(_, it)| it.event == hook.event && !is_unregistered(it)) {
                hook.live.require(hidden_by(earlier, entry, &hook));
            }
            found.push((entry, hook));
        }
    }
    let throwing = found.iter().filter(|(entry, hook)| {
        !is_unregistered(hook) && entry.matcher.is_some_and(|it| matchers::throws(&it.value))
    });
    let broken: BTreeMap<_, _> =
        throwing.map(|(entry, hook)| (entry.listed.key.clone(), hook.matcher.origin.clone())).collect();
    let everywhere = switches(session);
    for (_, mut hook) in found {
        hook.live
            .require(broken.get(&hook.event).map(|at| QWEN_CODE.cause("matcher-throws").at(at.clone()).no()));
        hook.live.require(everywhere.clone());
        setup.hooks.push(hook);
    }
    pass_on(setup, &session.variables, &Default::default());
    setup.findings.extend(session.settings.loaded().flat_map(|file| QWEN_CODE.pitfalls("settings", file)));
}

fn is_unregistered(hook: &Hook) -> bool {
    hook.live.is_no() && hook.live.cause().is_some_and(|cause| cause.code != Code::ASYNC_HOOK)
}

/// One scope keeps only the first of two namesakes, and one call starts only the first of two equal commands.
fn hidden_by((first, first_hook): &(Entry, Hook), entry: Entry, hook: &Hook) -> Option<Fact> {
    let identity = |it: &Entry| {
        it.node.str("name").filter(|name| !name.is_empty()).or(it.node.str("command")).map(str::to_owned)
    };
    let place = |it: &Entry| (it.matcher_text().map(str::to_owned), it.group.bool("sequential"));
    if identity(first) != Some(identity(&entry)?) {
        return None;
    }
    if first_hook.scope == hook.scope
        && place(first) == place(&entry)
        && first_hook.handler.text() != hook.handler.text()
    {
        return Some(QWEN_CODE.cause("namesake").at(entry.node.origin()).no());
    }
    let is_weaker =
        first_hook.live.is_no() || !first_hook.limits.is_empty() || first.node.get("env").is_some();
    (first_hook.handler.text() == hook.handler.text() && is_weaker)
        .then(|| QWEN_CODE.cause("weaker-twin").at(first.node.origin()).unknown())
}

fn switches(session: &Session) -> Fact {
    let mut runs = session.customised.clone();
    let switch = session.settings.last(&["disableAllHooks"]).filter(|it| matchers::is_truthy(&it.value));
    runs.require(switch.map(|switch| QWEN_CODE.cause("all-off").at(switch.origin()).no()));
    let operators = session.settings.0.iter().filter(|layer| layer.scope != Scope::Project);
    runs.require(
        operators.flat_map(|layer| QWEN_CODE.pitfalls("operator", &layer.root)).next().map(Fact::No),
    );
    runs
}

impl Source<'_> {
    fn hook(&self, entry: Entry, event: Event, accepted: Fact) -> Option<Hook> {
        let node = entry.node;
        let text = entry.matcher_text().filter(|_| event.is_about_tools());
        let pattern = text.map_or(Pattern::All, |text| matcher::compile(&self.expand(text)));
        let handler = entry.handler(|| self.command(node))?;
        let live = self.layer.loaded.clone().and(accepted);
        let mut hook = entry.hook(self.layer.scope, event, pattern, handler, live);
        hook.live
            .require(shapes!("qwen-code").flaw("Handler", node).map(|flaw| flaw.skipped(&QWEN_CODE).no()));
        hook.plugin = self.extension.map(|extension| extension.name.clone());
        hook.in_sequence = entry.group.member("sequential").is_some_and(|it| !it.is(false));
        let written = node.member("timeout").filter(|it| timeout::number(it) > Some(0.0));
        let number = written.and_then(timeout::number);
        let seconds = number.map(|it| if it < MILLISECONDS_FROM { it } else { it / 1000.0 });
        hook.timeout =
            seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).into_iter().chain([MINUTE]).min();
        hook.limits.extend(timeout::limit(&QWEN_CODE, written));
        hook.require_awaited(QWEN_CODE.pitfalls("async", node).next());
        if event.phase == Phase::PreAction {
            hook.live
                .require((event.name == "PermissionRequest").then(|| QWEN_CODE.cause("prompt-only").no()));
            hook.warnings.extend(QWEN_CODE.pitfalls("hook", node));
        }
        Some(hook)
    }

    fn command(&self, node: &Node) -> Option<CommandHandler> {
        let Launch { machine, project, .. } = self.session.launch;
        let written = node.get("command")?;
        let is_powershell =
            node.str("shell").map_or(machine.os() == Os::Windows, |shell| shell == "powershell");
        let start =
            Start::shell(if is_powershell { "powershell" } else { "bash" }, self.expand(written.as_str()?));
        let mut env =
            entries::folders(QWEN_CODE.list("project_variables").iter().map(|name| (&**name, project)));
        let own = node.members_of("env").iter();
        env.extend(own.filter_map(|it| Some((it.key.clone(), self.expand(it.value.as_str()?)))));
        Some(CommandHandler {
            env,
            ..CommandHandler::new(written.as_str()?, written.origin(), start, project)
        })
    }

    /// What the host fills in when it loads the file.
    fn expand(&self, text: &str) -> String {
        let Launch { machine, project, .. } = self.session.launch;
        let Some(Extension { folder, manifest, .. }) = self.extension else { return expanded(text, machine) };
        let folders = [
            ("CLAUDE_PLUGIN_ROOT", &**folder),
            ("extensionPath", folder),
            ("workspacePath", project),
            ("/", "/".as_ref()),
        ];
        // A hooks file gets only the first.
        let known = if self.layer.root.path() == manifest.path() { folders.len() } else { 1 };
        entries::placed(text, &entries::folders(folders.into_iter().take(known)))
    }
}
