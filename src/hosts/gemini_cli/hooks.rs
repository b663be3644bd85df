//! Reads the `hooks` object of a settings file or an extension.

use std::collections::BTreeMap;
use std::time::Duration;

use super::extensions::Extension;
use super::{places, variables};
use crate::hosts::Launch;
use crate::hosts::kit::events::Event;
use crate::hosts::tables::GEMINI_CLI;
use crate::machine::Os;
use crate::model::{
    Cause, Code, CommandHandler, Dialect, Fact, FailureMode, Handler, Hook, Limit, Matcher, Pattern, Phase,
    Scope, Start, TOOL_CHANNEL,
};
use crate::syntax::document::{Data, Member, Node};

/// Keys of `hooks` that were once switches, and are passed over.
const FORMER_SWITCHES: [&str; 3] = ["enabled", "disabled", "notifications"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Below this, the number was almost surely meant as seconds.
const PLAUSIBLE_TIMEOUT: Duration = Duration::from_secs(1);

/// A hook, with what the registry still needs to know about it.
pub struct Entry {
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
    pub fn entries(&self, file: &Node) -> Vec<Entry> {
        let events = file.get("hooks").map_or(&[][..], Node::members);
        let listed = events.iter().filter(|event| !FORMER_SWITCHES.contains(&&*event.key));
        let mut entries: Vec<Entry> =
            listed.flat_map(|event| self.of_event(event, known_event(event))).collect();
        for stray in file.members().iter().filter(|member| GEMINI_CLI.events.named(&member.key).is_some()) {
            let misplaced =
                skipped("an event outside `hooks`", "Move it into the `hooks` object.", &stray.value);
            entries.extend(self.of_event(stray, misplaced));
        }
        entries
    }

    fn of_event(&self, event: &Member, accepted: Fact) -> Vec<Entry> {
        let (groups, accepted) = if event.value.is_list() {
            (event.value.items(), accepted)
        } else {
            let flaw = skipped("an event that holds no list", "Wrap the entry in [ ].", &event.value);
            (std::slice::from_ref(&event.value), accepted.and(flaw))
        };
        let mut entries = Vec::new();
        for group in groups {
            let (handlers, accepted) = match group.get("hooks") {
                Some(list) if list.is_list() => (list.items(), accepted.clone()),
                other => {
                    let fix = r#"Write it as {"matcher": …, "hooks": [{"type": "command", "command": …}]}."#;
                    let flaw = skipped("an entry with no inner `hooks` list", fix, group);
                    (std::slice::from_ref(other.unwrap_or(group)), accepted.clone().and(flaw))
                }
            };
            entries
                .extend(handlers.iter().filter_map(|handler| self.entry(event, group, handler, &accepted)));
        }
        entries
    }

    fn entry(&self, event: &Member, group: &Node, node: &Node, accepted: &Fact) -> Option<Entry> {
        let written = node.get("command").unwrap_or(node).as_str().filter(|text| !text.is_empty());
        let command = self.expand(written.unwrap_or_default());
        let handler = match written {
            Some(text) => Handler::Command(self.command_handler(node, text, &command)),
            None if node.get("prompt").is_some() => Handler::Model,
            None => Handler::Http { url: node.str("url")?.to_owned() },
        };
        let phase = GEMINI_CLI.events.meant_by(&event.key).map_or(Phase::Other, |meant| meant.phase);
        let timeout = self.timeout(node.get("timeout"));
        let matcher = group.get("matcher");
        let hook = Hook {
            origin: node.origin(),
            scope: self.scope,
            plugin: self.extension.map(|extension| extension.name.clone()),
            event: event.key.clone(),
            phase,
            channel: TOOL_CHANNEL.to_owned(),
            matcher: matcher.map_or(Matcher::implied(Pattern::All), |matcher| self.matcher(matcher, phase)),
            handler,
            on_failure: FailureMode::Mixed,
            timeout: Some(timeout),
            live: self.loaded.clone().and(accepted.clone()).and(runnable(node, written)),
            limits: node
                .member("timeout")
                .and_then(|member| too_short(member, timeout))
                .into_iter()
                .collect(),
            warnings: ignored_fields(node),
        };
        let name = node.str("name").filter(|name| !name.is_empty()).map(|name| self.expand(name));
        Some(Entry { hook, name, command, breaks_event: matcher.is_some_and(throws) })
    }

    fn expand(&self, text: &str) -> String {
        match self.extension {
            Some(extension) => variables::in_extension(text, extension, self.launch.project),
            None => variables::in_settings(text, self.launch.machine),
        }
    }

    fn command_handler(&self, node: &Node, text: &str, command: &str) -> CommandHandler {
        let Launch { machine, project, .. } = self.launch;
        let line = variables::at_start(command, project, machine.os());
        let shell = if machine.os() == Os::Windows { "powershell" } else { "bash" };
        let plans = places::project_state(self.launch).join("plans");
        let mut env: BTreeMap<String, String> = variables::FOLDER_VARIABLES
            .map(|name| (name, project.to_string_lossy()))
            .into_iter()
            .chain([("GEMINI_PLANS_DIR", plans.to_string_lossy()), ("GEMINI_SESSION_ID", "session".into())])
            .map(|(name, value)| (name.to_owned(), value.into_owned()))
            .collect();
        for variable in node.get("env").map_or(&[][..], Node::members) {
            let value = variable
                .value
                .as_str()
                .map_or_else(|| variable.value.to_json().to_string(), |text| self.expand(text));
            env.insert(variable.key.clone(), value);
        }
        env.extend(self.extension.into_iter().flat_map(Extension::hook_variables));
        CommandHandler {
            text: text.to_owned(),
            origin: node.get("command").unwrap_or(node).origin(),
            start: Start::Shell { shell: shell.to_owned(), line },
            cwd: project.to_owned(),
            cwd_moves: false,
            env,
            withheld: Default::default(),
            host_sets_exec_bit: false,
        }
    }

    fn matcher(&self, node: &Node, phase: Phase) -> Matcher {
        let expanded = node.as_str().map(|text| self.expand(text));
        let pattern = match expanded.as_deref().map(str::trim) {
            // On other events the matcher names a trigger, and has no bearing on routes.
            _ if !matches!(phase, Phase::PreAction | Phase::PostAction) => Pattern::All,
            None | Some("" | "*") => Pattern::All,
            Some(source) if regress::Regex::new(source).is_ok() => {
                Pattern::Regex { source: source.to_owned(), dialect: Dialect::JavaScript }
            }
            // The host falls back to equality, and no tool's name holds what makes a regex invalid.
            Some(_) => Pattern::Never(
                Cause::new(
                    Code::MATCHER_INVALID,
                    "This is no JavaScript regex, so Gemini CLI looks for a tool of exactly this name.",
                )
                .fix("Write tool names joined by `|`, with `.*` for any text and no inline flags.")
                .at(node.origin()),
            ),
        };
        Matcher { text: node.as_str().map(str::to_owned), origin: Some(node.origin()), pattern }
    }

    /// As `setTimeout` reads it: what is no number, or out of range, is one millisecond.
    fn timeout(&self, node: Option<&Node>) -> Duration {
        let Some(node) = node.filter(|node| !node.is_null()) else { return DEFAULT_TIMEOUT };
        let millis = node.as_number().or_else(|| self.expand(node.as_str()?).trim().parse().ok());
        let in_range = millis.filter(|millis| (1.0..=f64::from(i32::MAX)).contains(millis));
        Duration::from_millis(in_range.unwrap_or(1.0) as u64)
    }
}

fn known_event(event: &Member) -> Fact {
    let cause = Cause::new(
        Code::UNKNOWN_EVENT,
        format!("Gemini CLI has no event `{}`, and skips its hooks.", event.key),
    )
    .at(event.key_origin.clone());
    match GEMINI_CLI.events.meant_by(&event.key) {
        Some(Event { name, .. }) if name == event.key => Fact::yes("the event exists"),
        Some(Event { name, .. }) => Fact::No(cause.fix(format!("Rename it to `{name}`."))),
        None => Fact::No(cause),
    }
}

fn skipped(what: &str, fix: &str, at: &Node) -> Fact {
    Fact::No(Cause::new(Code::ENTRY_SKIPPED, format!("Gemini CLI discards {what}.")).fix(fix).at(at.origin()))
}

fn runnable(node: &Node, command: Option<&str>) -> Fact {
    match (node.str("type"), command) {
        (Some("command"), Some(_)) => Fact::yes("it is a command hook"),
        _ => skipped(
            r#"a hook that lacks "type": "command" or a command"#,
            r#"Give it "type": "command" and a "command"."#,
            node,
        ),
    }
}

/// Whether JavaScript calls `trim` on a matcher that has none.
fn throws(matcher: &Node) -> bool {
    match matcher.data() {
        Data::Null | Data::Text(_) | Data::Bool(false) | Data::Integer(0) => false,
        Data::Bool(true) | Data::Integer(_) | Data::Float(_) | Data::List(_) | Data::Map(_) => true,
    }
}

fn too_short(member: &Member, timeout: Duration) -> Option<Limit> {
    let millis = (timeout < PLAUSIBLE_TIMEOUT).then_some(timeout.as_millis())?;
    let text = format!(
        "Gemini CLI counts in milliseconds: it kills this hook after {millis} ms and lets the call run."
    );
    let suggested = if millis > 1 { millis * 1000 } else { DEFAULT_TIMEOUT.as_millis() };
    let cause = Cause::new(Code::TIMEOUT_TOO_SHORT, text).fix(format!("Write \"timeout\": {suggested}."));
    Some(Limit::Standing(cause.at(member.origin())))
}

/// Other hosts' fields, which read as if they changed when or how the hook runs.
fn ignored_fields(node: &Node) -> Vec<Cause> {
    let foreign = ["if", "async", "args", "failClosed", "matcher"].into_iter();
    foreign
        .filter(|_| node.get("type").is_some())
        .filter_map(|key| node.member(key))
        .map(|field| {
            Cause::new(Code::FIELD_IGNORED, format!("Gemini CLI ignores `{}` on a hook.", field.key))
                .at(field.origin())
        })
        .collect()
}
