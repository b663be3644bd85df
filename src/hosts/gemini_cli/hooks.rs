//! Reads the `hooks` object of a settings file or an extension.

use std::time::Duration;

use super::extensions::Extension;
use super::{places, variables};
use crate::hosts::Launch;
use crate::hosts::kit::environment::expanded;
use crate::hosts::kit::events::Event;
use crate::hosts::kit::{Entry, Flaw, entries, matchers};
use crate::hosts::tables::GEMINI_CLI;
use crate::machine::Os;
use crate::model::{CommandHandler, Fact, FailureMode, Handler, Hook, Limit, Pattern, Scope, Start};
use crate::syntax::document::{Member, Node};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Below this, the number was almost surely meant as seconds.
const PLAUSIBLE_TIMEOUT: Duration = Duration::from_secs(1);

/// A hook, with what the registry still needs to know about it.
pub struct Registration {
    pub hook: Hook,
    pub name: Option<String>,
    /// As loaded, before the hook starts.
    pub command: String,
    /// Its matcher is no string, which makes the host throw whenever it plans this event.
    pub breaks_event: bool,
}

pub struct Reader<'a> {
    pub launch: Launch<'a>,
    pub scope: Scope,
    pub extension: Option<&'a Extension>,
    /// Whether the host takes hooks from this file.
    pub loaded: Fact,
}

impl Reader<'_> {
    pub fn entries(&self, file: &Node) -> Vec<Registration> {
        let found = entries::grouped(file, &GEMINI_CLI);
        found.filter_map(|(entry, event, accepted)| self.registration(entry, event, accepted)).collect()
    }

    fn registration(&self, entry: Entry, event: Event, mut accepted: Fact) -> Option<Registration> {
        let node = entry.node;
        let written = node.get("command").unwrap_or(node).as_str().filter(|text| !text.is_empty());
        let command = self.expand(written.unwrap_or_default());
        let handler = match written {
            Some(text) => Handler::Command(self.command_handler(node, text, &command)),
            None if node.get("prompt").is_some() => Handler::Model,
            None => Handler::Http { url: node.str("url")?.to_owned() },
        };
        if node.str("type") != Some("command") || written.is_none() {
            let flaw = Flaw::new(r#"a hook that lacks "type": "command" or a command"#, node.origin());
            accepted
                .require(flaw.fix(r#"Give it "type": "command" and a "command"."#).skipped(&GEMINI_CLI).no());
        }
        let timeout = self.timeout(node.get("timeout"));
        let pattern = entry
            .matcher_text()
            .filter(|_| event.is_about_tools())
            .map_or(Pattern::All, |it| self.pattern(it));
        let hook = Hook {
            plugin: self.extension.map(|extension| extension.name.clone()),
            on_failure: FailureMode::Mixed,
            timeout: Some(timeout),
            in_sequence: entry.group.bool("sequential") == Some(true),
            limits: Vec::from_iter(node.member("timeout").and_then(|member| too_short(member, timeout))),
            warnings: GEMINI_CLI.pitfalls("hook", node).filter(|_| node.get("type").is_some()).collect(),
            ..entry.hook(self.scope, event, pattern, handler, self.loaded.clone().and(accepted))
        };
        let name = node.str("name").filter(|name| !name.is_empty()).map(|name| self.expand(name));
        Some(Registration {
            hook,
            name,
            command,
            breaks_event: entry.matcher.is_some_and(|it| matchers::throws(&it.value)),
        })
    }

    fn pattern(&self, text: &str) -> Pattern {
        match self.expand(text).trim() {
            "" | "*" => Pattern::All,
            // The host falls back to equality, and no tool's name holds what makes a regex invalid.
            source => matchers::javascript(source)
                .unwrap_or_else(|| Pattern::Never(GEMINI_CLI.cause("invalid-regex"))),
        }
    }

    fn expand(&self, text: &str) -> String {
        match self.extension {
            Some(extension) => variables::in_extension(text, extension, self.launch.project),
            None => expanded(text, self.launch.machine),
        }
    }

    fn command_handler(&self, node: &Node, text: &str, command: &str) -> CommandHandler {
        let Launch { machine, project, .. } = self.launch;
        let line = variables::at_start(command, project, machine.os());
        let shell = if machine.os() == Os::Windows { "powershell" } else { "bash" };
        let plans = places::project_state(self.launch).join("plans");
        let folders = variables::FOLDER_VARIABLES.map(|name| (name, project));
        let mut env = entries::folders(folders.into_iter().chain([("GEMINI_PLANS_DIR", plans.as_path())]));
        env.insert("GEMINI_SESSION_ID".to_owned(), "session".to_owned());
        for variable in node.members_of("env") {
            let value = variable
                .value
                .as_str()
                .map_or_else(|| variable.value.to_json().to_string(), |text| self.expand(text));
            env.insert(variable.key.clone(), value);
        }
        env.extend(self.extension.into_iter().flat_map(Extension::hook_variables));
        let at = node.get("command").unwrap_or(node).origin();
        CommandHandler { env, ..CommandHandler::new(text, at, Start::shell(shell, line), project) }
    }

    /// As `setTimeout` reads it: what is no number, or out of range, is one millisecond.
    fn timeout(&self, node: Option<&Node>) -> Duration {
        let Some(node) = node.filter(|node| !node.is_null()) else { return DEFAULT_TIMEOUT };
        let millis = node.as_number().or_else(|| self.expand(node.as_str()?).trim().parse().ok());
        let in_range = millis.filter(|millis| (1.0..=f64::from(i32::MAX)).contains(millis));
        Duration::from_millis(in_range.unwrap_or(1.0) as u64)
    }
}

fn too_short(member: &Member, timeout: Duration) -> Option<Limit> {
    let millis = (timeout < PLAUSIBLE_TIMEOUT).then_some(timeout.as_millis())?;
    let suggested = if millis > 1 { millis * 1000 } else { DEFAULT_TIMEOUT.as_millis() };
    let cause = GEMINI_CLI.cause_with("timeout-too-short", &[("millis", &millis), ("suggested", &suggested)]);
    Some(Limit::Standing(cause.at(member.origin())))
}
