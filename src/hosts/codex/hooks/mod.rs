//! Turns every declared handler into a hook, live or dead.

mod approval;
mod handler;
mod sources;
mod strays;

use std::collections::HashSet;
use std::time::Duration;

use self::approval::Approvals;
pub use self::handler::user_shell;
use self::sources::Source;
use super::config::Config;
use super::declared::{Declared, declarations};
use super::events::{PERMISSION_REQUEST, PRE_TOOL_USE};
use super::mcp::Servers;
use super::plugins::Plugin;
use super::{events, matcher};
use crate::hosts::kit::events::Event;
use crate::hosts::kit::matchers;
use crate::hosts::tables::CODEX;
use crate::model::{
    Cause, Code, Fact, FailureMode, Hook, Limit, Pattern, Phase, Route, Scope, Setup, TOOL_CHANNEL,
};

/// The channel of events whose matcher does not select tools.
const SESSION_CHANNEL: &str = "session";

/// A hook that fails every time and is set to block on failure: it guards nothing, and yet no
/// call that it matches gets through.
pub struct Jam {
    pattern: Pattern,
    pub why: String,
}

impl Jam {
    pub fn stops(&self, route: &Route) -> bool {
        let mut names =
            route.sightings.iter().filter(|seen| seen.open.is_none()).flat_map(|seen| &seen.names);
        names.any(|name| matchers::may_select(&self.pattern, name))
    }
}

pub fn read(config: &Config, plugins: &[Plugin], servers: &Servers, setup: &mut Setup) -> Vec<Jam> {
    let shell = handler::user_shell(config.machine);
    let mut reader = Reader { config, servers, approvals: Approvals::read(config), shell, jams: Vec::new() };
    let sources = sources::all(config, plugins, setup);
    let mut hooks = reader.hooks(&sources);

    // A copy of a hook that Codex does find, as in every worktree, is no mistake.
    let identity = |hook: &Hook| (hook.event.clone(), hook.matcher.text.clone(), hook.handler.text());
    let found: HashSet<_> = hooks.iter().map(identity).collect();
    hooks.extend(
        reader.hooks(&strays::all(config)).into_iter().filter(|stray| !found.contains(&identity(stray))),
    );

    settle_permission_requests(&mut hooks);
    setup.hooks = hooks;
    handler::pass_on_env_file(config, setup);
    reader.jams
}

struct Reader<'c> {
    config: &'c Config<'c>,
    servers: &'c Servers,
    approvals: Approvals<'c>,
    shell: String,
    jams: Vec<Jam>,
}

impl Reader<'_> {
    fn hooks(&mut self, sources: &[Source]) -> Vec<Hook> {
        let declared = sources
            .iter()
            .flat_map(|source| declarations(&source.events).into_iter().map(move |one| (source, one)));
        declared.map(|(source, declared)| self.hook(source, &declared)).collect()
    }

    fn hook(&mut self, source: &Source, declared: &Declared) -> Hook {
        let Declared { entry, event, .. } = *declared;
        let pattern = entry.matcher_text().map_or(Pattern::All, matcher::compile);
        let handler = handler::read(self.config, declared, source.plugin, &self.shell);
        let channel = if event.is_about_tools() { TOOL_CHANNEL } else { SESSION_CHANNEL };
        let live = self.liveness(source, declared, &pattern).unwrap_or_else(Fact::No);
        let decides = event.phase == Phase::PreAction && entry.index.is_some();
        Hook {
            plugin: source.plugin.map(|plugin| plugin.id.clone()),
            on_failure: if declared.fails_closed() { FailureMode::Closed } else { FailureMode::Open },
            timeout: (event != Event::UNKNOWN)
                .then(|| Duration::from_secs(events::timeout(event, declared.written_timeout()))),
            warnings: if decides { declared.warnings() } else { Vec::new() },
            limits: Vec::from_iter(asynchronous(declared).filter(|_| !decides).map(Limit::Standing)),
            ..entry.hook(source.scope, Event { channel, ..event }, pattern, handler, live)
        }
    }

    /// Mistakes in the entry come before a missing approval, since correcting one voids the other.
    fn liveness(&mut self, source: &Source, declared: &Declared, pattern: &Pattern) -> Result<Fact, Cause> {
        let os = self.config.machine.os();
        if let Some(dropped) = source.off.as_ref().filter(|cause| cause.code != Code::FOLDER_UNTRUSTED) {
            return Err(dropped.clone());
        }
        let event = declared.listed(os)?;
        if let Pattern::Never(invalid) = pattern {
            return Err(invalid.clone().at(declared.entry.matcher.map(|it| it.value.origin())));
        }
        let unheard = asynchronous(declared).filter(|_| event.name == PRE_TOOL_USE);
        if let Some(cause) = unheard.or_else(|| self.switched_off(source)) {
            return Err(cause);
        }
        let key = approval::key(source, declared, event);
        let approved = self.approvals.allow(source.scope, &key, &declared.hash(event, os));
        if approved.is_no() {
            return Ok(approved);
        }
        let starts = self.starts(source, declared, &key);
        if let (Fact::Yes(_), Fact::No(cause)) = (&approved, &starts)
            && event.name == PRE_TOOL_USE
            && declared.fails_closed()
        {
            self.jams.push(Jam { pattern: pattern.clone(), why: cause.text.clone() });
        }
        Ok(approved.and(starts).and(self.config.flags.understood()))
    }

    fn switched_off(&self, source: &Source) -> Option<Cause> {
        if let Some(switch) = self.config.feature_off(&["hooks", "codex_hooks"]) {
            return Some(CODEX.cause_with("hooks-off", &[("key", &switch.key)]).at(switch.origin()));
        }
        let managed_only = (self.config.requirement(&["allow_managed_hooks_only"]))
            .filter(|switch| switch.is(true) && source.scope != Scope::Managed);
        let dropped = managed_only.map(|switch| CODEX.cause("managed-only").at(switch.origin()));
        dropped.or_else(|| source.off.clone())
    }

    /// What Codex checks each time that it is about to run the handler.
    fn starts(&self, source: &Source, declared: &Declared, key: &str) -> Fact {
        let server = declared.entry.node.str("server").filter(|_| declared.entry.kind() == "mcp_tool");
        let outcome =
            if declared.fails_closed() { "every call that it matches is refused" } else { "the call runs" };
        if let Some(server) =
            server.filter(|name| !self.servers.is_on(name) && !self.config.machine.project_only())
        {
            return CODEX.cause_with("server-absent", &[("server", &server), ("outcome", &outcome)]).no();
        }
        match source.plugin {
            Some(plugin) if !self.config.flags.has("--dangerously-bypass-hook-trust") => {
                let approved = self.approvals.field(key, "trusted_content_hash");
                plugin.is_unchanged(self.config, approved.and_then(|hash| hash.value.as_str()), outcome)
            }
            Some(_) | None => Fact::yes("no content is pinned"),
        }
    }
}

fn asynchronous(declared: &Declared) -> Option<Cause> {
    let field = declared.entry.node.member("async").filter(|_| declared.is_async())?;
    Some(CODEX.cause("async").at(field.origin()))
}

/// `PermissionRequest` never fires with approvals bypassed. That is worth a word only for a
/// handler that is not on `PreToolUse` as well.
fn settle_permission_requests(hooks: &mut [Hook]) {
    let before_tools: HashSet<String> =
        hooks.iter().filter(|hook| hook.event == PRE_TOOL_USE).map(|hook| hook.handler.text()).collect();
    for hook in hooks.iter_mut().filter(|hook| hook.event == PERMISSION_REQUEST) {
        if before_tools.contains(&hook.handler.text()) {
            hook.phase = Phase::Other;
        } else if !hook.live.is_no() {
            hook.live = CODEX.cause("permission-request").no();
        }
    }
}
