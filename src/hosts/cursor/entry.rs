//! One entry, Cursor's own or imported, as a hook.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::events::Subject;
use super::plugins::Plugin;
use crate::hosts::Launch;
use crate::hosts::kit::events::Event;
use crate::machine::Os;
use crate::model::{
    Cause, Code, CommandHandler, Dialect, Fact, FailureMode, Handler, Hook, Limit, Matcher, Pattern, Phase,
    Scope, Start,
};
use crate::syntax::document::Node;
use crate::syntax::shell;

const EVERYTHING: [&str; 9] = ["", "*", ".*", ".+", ".", "^", "^.*", "^.*$", "(.*)"];
const SCRIPT_ENDINGS: [&str; 7] = [".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".ps1"];

/// What all entries of one file share.
pub struct Place<'a> {
    pub launch: Launch<'a>,
    pub scope: Scope,
    pub plugin: Option<&'a Plugin>,
    /// Where its hooks run. Absent: that is not documented.
    pub cwd: Option<PathBuf>,
    pub loaded: Fact,
}

pub struct Entry<'a> {
    /// As the file spells it.
    pub event_name: &'a str,
    pub event: Event,
    pub handler: &'a Node,
    pub matcher: Option<&'a Node>,
    /// The regex that Cursor uses, where an import has rewritten it.
    pub rewritten: Option<String>,
    pub fails_closed: bool,
    pub accepted: Fact,
}

impl Place<'_> {
    pub fn hook(&self, entry: Entry) -> Hook {
        let (matcher, narrowed) = matcher(&entry);
        let seconds = entry.handler.get("timeout").and_then(Node::as_number);
        let mut hook = Hook {
            origin: entry.handler.origin(),
            scope: self.scope,
            plugin: self.plugin.map(|plugin| plugin.name.clone()),
            event: entry.event_name.to_owned(),
            phase: entry.event.phase,
            channel: entry.event.channel.to_owned(),
            matcher,
            handler: self.handler(entry.handler),
            on_failure: if entry.fails_closed { FailureMode::Closed } else { FailureMode::Open },
            timeout: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            live: entry.accepted.and(self.loaded.clone()),
            limits: Vec::new(),
            warnings: Vec::new(),
        };
        if hook.phase == Phase::PreAction {
            let (too_short, odd) = odd_timeout(entry.handler);
            let limits = [narrowed, too_short, self.unanchored_path(&hook.handler)];
            hook.limits.extend(limits.into_iter().flatten().map(Limit::Standing));
            hook.warnings.extend(odd);
        }
        hook
    }

    fn handler(&self, node: &Node) -> Handler {
        match node.str("type") {
            Some("prompt" | "agent") => return Handler::Model,
            Some("http") => return Handler::Http { url: node.str("url").unwrap_or_default().to_owned() },
            Some(_) | None => {}
        }
        let Launch { machine, project, .. } = self.launch;
        let plugin = self.plugin.into_iter().flat_map(|plugin| {
            ["CURSOR_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"].map(|name| (name, plugin.root.as_path()))
        });
        let env: BTreeMap<String, String> =
            [("CURSOR_PROJECT_DIR", project), ("CLAUDE_PROJECT_DIR", project)]
                .into_iter()
                .chain(plugin)
                .map(|(name, folder)| (name.to_owned(), folder.to_string_lossy().into_owned()))
                .collect();
        let command = node.get("command").unwrap_or(node);
        let text = command.as_str().unwrap_or_default().to_owned();
        let shell = if machine.os() == Os::Windows { "powershell" } else { "/bin/sh" };
        let likeliest: &Path = self.plugin.map_or(project, |plugin| &plugin.root);
        Handler::Command(CommandHandler {
            start: Start::Shell { shell: shell.to_owned(), line: text.clone() },
            text,
            origin: command.origin(),
            cwd: self.cwd.as_deref().unwrap_or(likeliest).to_owned(),
            cwd_moves: false,
            env,
            withheld: Default::default(),
            host_sets_exec_bit: false,
        })
    }

    /// A relative path in a hook whose working folder is not documented.
    fn unanchored_path(&self, handler: &Handler) -> Option<Cause> {
        let (Handler::Command(command), None) = (handler, &self.cwd) else { return None };
        let script = shell::parse(&command.text).ok()?;
        let mut words = (script.simple_commands().into_iter().flat_map(|simple| &simple.words))
            .filter_map(shell::Word::literal)
            .take_while(|word| word != "cd");
        let path = words.find(|word| {
            let is_file = word.contains('/') || SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending));
            is_file && !word.starts_with(['/', '~', '-', '@']) && !word.contains([':', ' '])
        })?;
        let text = format!(
            "Cursor does not document the folder that this hook runs in, so `{path}` may not be found."
        );
        let cause = Cause::new(Code::BEHAVIOUR_UNKNOWN, text)
            .fix("Make the path absolute, or start it with \"$CLAUDE_PROJECT_DIR\"/.");
        Some(cause.at(command.origin.clone()))
    }
}

pub fn selects_everything(matcher: &str) -> bool {
    EVERYTHING.contains(&matcher)
}

/// The matcher, and why it leaves out some calls of a route that it selects.
fn matcher(entry: &Entry) -> (Matcher, Option<Cause>) {
    let Some(node) = entry.matcher.filter(|node| !node.is_null()) else {
        return (Matcher::implied(Pattern::All), None);
    };
    let cause = |code, text: &str, fix: &str| Cause::new(code, text).fix(fix).at(node.origin());
    let unknown = |text, fix| (Pattern::Unknown(cause(Code::BEHAVIOUR_UNKNOWN, text, fix)), None);
    let narrowed = |text| {
        (
            Pattern::All,
            Some(cause(Code::HOOK_NARROWED, text, "Remove the matcher, and filter inside the hook.")),
        )
    };
    let (pattern, limit) = match (entry.rewritten.as_deref().or(node.as_str()), Subject::of(entry.event)) {
        (_, Subject::Other) => (Pattern::All, None),
        (None, _) => unknown(
            "Cursor documents a matcher only as a string.",
            "Write one regex, with names joined by `|`.",
        ),
        (Some(source), _) if selects_everything(source) => (Pattern::All, None),
        (Some(source), _) if regress::Regex::new(source).is_err() => unknown(
            "This is no JavaScript regex, and Cursor does not document its engine.",
            "Write names joined by `|`.",
        ),
        (Some(source), Subject::Name) => {
            (Pattern::Regex { source: source.to_owned(), dialect: Dialect::JavaScript }, None)
        }
        (Some(_), Subject::CommandText) => narrowed(
            "Cursor tries this matcher on the command's text, so other commands never reach the hook.",
        ),
        (Some(_), Subject::SubagentType) => {
            narrowed("Cursor tries this matcher on the subagent's type, so other types never reach the hook.")
        }
        (Some(_), Subject::Undocumented) => unknown(
            "Cursor does not document what a matcher is tried on for this event.",
            "Remove the matcher, and filter inside the hook.",
        ),
    };
    (Matcher { text: node.as_str().map(str::to_owned), origin: Some(node.origin()), pattern }, limit)
}

/// A time-out that limits the hook, and one that only looks wrong.
fn odd_timeout(handler: &Node) -> (Option<Cause>, Option<Cause>) {
    let Some(field) = handler.member("timeout") else { return (None, None) };
    let cause = |code, text: String, fix: String| Some(Cause::new(code, text).fix(fix).at(field.origin()));
    match field.value.as_number() {
        Some(seconds) if seconds < 1.0 => {
            let text = format!("Cursor waits {seconds} seconds for this hook.");
            (cause(Code::TIMEOUT_TOO_SHORT, text, "Write \"timeout\": 30.".to_owned()), None)
        }
        Some(seconds) if seconds >= 1000.0 && seconds % 500.0 == 0.0 => {
            let text = format!(
                "Cursor reads seconds, so a hook that hangs holds the call for {:.0} minutes.",
                seconds / 60.0
            );
            (None, cause(Code::TIMEOUT_UNIT, text, format!("Write {}.", (seconds / 1000.0).ceil())))
        }
        Some(_) | None => (None, None),
    }
}
