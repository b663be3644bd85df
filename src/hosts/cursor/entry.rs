//! One entry, Cursor's own or imported, as a hook.

use std::path::PathBuf;
use std::time::Duration;

use super::events::Subject;
use super::plugins::Plugin;
use crate::hosts::Launch;
use crate::hosts::kit::events::Event;
use crate::hosts::kit::{Entry, entries, matchers, timeout};
use crate::hosts::tables::CURSOR;
use crate::machine::Os;
use crate::model::{Cause, CommandHandler, Fact, Handler, Hook, Limit, Pattern, Phase, Scope, Start};
use crate::syntax::document::Node;
use crate::syntax::shell;

/// What all entries of one file share.
pub struct Place<'a> {
    pub launch: Launch<'a>,
    pub scope: Scope,
    pub plugin: Option<&'a Plugin>,
    /// Where its hooks run. Absent: that is not documented.
    pub cwd: Option<PathBuf>,
    pub loaded: Fact,
}

impl Place<'_> {
    /// `regex` is the matcher as Cursor uses it, which an import may have rewritten.
    pub fn hook(&self, entry: Entry, event: Event, regex: Option<&str>, accepted: Fact) -> Hook {
        let (pattern, narrowed) = matcher(entry, event, regex);
        let handler = entry.handler(|| None).unwrap_or_else(|| Handler::Command(self.command(entry.node)));
        let field = entry.node.member("timeout");
        let mut hook = entry.hook(self.scope, event, pattern, handler, accepted.and(self.loaded.clone()));
        hook.plugin = self.plugin.map(|plugin| plugin.name.clone());
        hook.timeout = field.and_then(|field| Duration::try_from_secs_f64(field.value.as_number()?).ok());
        let (narrowed, path) =
            (narrowed.map(Limit::Standing), self.unanchored_path(&hook.handler).map(Limit::Standing));
        hook.limits.extend([narrowed, timeout::limit(&CURSOR, field), path].into_iter().flatten());
        if hook.phase == Phase::PreAction {
            hook.warnings.extend(timeout::meant_as_milliseconds(&CURSOR, field));
        }
        hook
    }

    fn command(&self, node: &Node) -> CommandHandler {
        let Launch { machine, project, .. } = self.launch;
        let mut env =
            entries::folders(["CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR"].map(|name| (name, project)));
        let root = self.plugin.map(|plugin| plugin.root.as_path());
        env.extend(entries::folders(
            ["CURSOR_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"].into_iter().filter_map(|name| Some((name, root?))),
        ));
        let command = node.get("command").unwrap_or(node);
        let text = command.as_str().unwrap_or_default();
        let start = Start::shell(if machine.os() == Os::Windows { "powershell" } else { "/bin/sh" }, text);
        let likeliest = self.cwd.as_deref().or(root).unwrap_or(project);
        CommandHandler { env, ..CommandHandler::new(text, command.origin(), start, likeliest) }
    }

    /// A relative path in a hook whose working folder is not documented.
    fn unanchored_path(&self, handler: &Handler) -> Option<Cause> {
        let (Handler::Command(command), None) = (handler, &self.cwd) else { return None };
        let script = shell::parse(&command.text).ok()?;
        let mut words = (script.simple_commands().into_iter().flat_map(|simple| &simple.words))
            .filter_map(shell::Word::literal)
            .take_while(|word| word != "cd");
        let path = words.find(|word| {
            let is_file = word.contains('/')
                || CURSOR.list("script_endings").iter().any(|ending| word.ends_with(ending));
            is_file && !word.starts_with(['/', '~', '-', '@']) && !word.contains([':', ' '])
        })?;
        Some(CURSOR.cause_with("unanchored-path", &[("path", &path)]).at(command.origin.clone()))
    }
}

pub fn selects_everything(matcher: &str) -> bool {
    CURSOR.lists("catch_all_matchers", matcher)
}

/// The matcher, and why it leaves out some calls of a route that it selects.
fn matcher(entry: Entry, event: Event, regex: Option<&str>) -> (Pattern, Option<Cause>) {
    let Some(written) = entry.matcher.filter(|it| !it.value.is_null()) else { return (Pattern::All, None) };
    let unknown = |cause| (Pattern::Unknown(cause), None);
    let narrowed = |cause: Cause| (Pattern::All, Some(cause.at(written.value.origin())));
    match (regex.map(matchers::javascript), Subject::of(event)) {
        (_, Subject::Other) => (Pattern::All, None),
        _ if regex.is_some_and(selects_everything) => (Pattern::All, None),
        (None, _) => unknown(CURSOR.cause("matcher-type")),
        (Some(None), _) => unknown(CURSOR.cause("invalid-regex")),
        (Some(Some(pattern)), Subject::Name) => (pattern, None),
        (_, Subject::CommandText) => narrowed(CURSOR.cause("command-matcher")),
        (_, Subject::SubagentType) => narrowed(CURSOR.cause("subagent-matcher")),
        (_, Subject::Undocumented) => unknown(CURSOR.cause("undocumented-matcher")),
    }
}
