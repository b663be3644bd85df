//! One entry under an event, in either shape: flat, or inside Claude Code's `{matcher, hooks}`.

use std::time::Duration;

use serde_json::{Map, Value};

use super::events::PRE_TOOL_USE;
use super::session::Session;
use crate::hosts::kit::events::Event;
use crate::hosts::kit::shape::shapes;
use crate::hosts::kit::{Entry, Flaw, entries, timeout};
use crate::hosts::tables::COPILOT_CLI;
use crate::machine::sha256;
use crate::model::{Cause, Phase};
use crate::syntax::document::{Member, Node};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
pub const SHELL_FIELDS: [&str; 3] = ["bash", "powershell", "command"];

/// Its matcher is its own, or else its group's.
pub struct Item<'a>(pub Entry<'a>);

pub fn items(listed: &Member) -> impl Iterator<Item = Item<'_>> {
    entries::under(listed).map(|entry| {
        // An inner `hooks` that is no list is just another field.
        let node = if entry.group.get("hooks").is_some_and(Node::is_list) { entry.node } else { entry.group };
        Item(Entry { node, matcher: node.member("matcher").or(entry.matcher), ..entry })
    })
}

impl Item<'_> {
    pub fn flaw(&self, event: Event, session: &Session) -> Option<Flaw> {
        let of_handler = match self.0.kind() {
            "command" => self.command_flaw(),
            "http" => self.http_flaw(event, session),
            "prompt" if event.name == "sessionStart" => None,
            other => Some(
                Flaw::new(
                    format!("a hook of type `{other}`"),
                    self.0.node.member("type").map_or_else(|| self.0.node.origin(), Member::origin),
                )
                .fix("Use a `command` hook, or move this one to a file that only its own host reads."),
            ),
        };
        of_handler
            .or_else(|| self.matcher_flaw(event))
            .or_else(|| shapes!("copilot-cli").flaw("HookEntry", self.0.node))
    }

    fn command_flaw(&self) -> Option<Flaw> {
        let has_shell = SHELL_FIELDS.iter().any(|field| self.0.node.get(field).is_some());
        let (what, fix) = match (has_shell, self.0.node.get("exec").is_some()) {
            (false, false) => {
                ("a hook with no command", "Give it `bash`, `powershell`, `command` or `exec`.")
            }
            (true, true) => ("a hook with both `exec` and a shell command", "Keep one of them."),
            (true, false) | (false, true) => return None,
        };
        Some(Flaw::new(what, self.0.node.origin()).fix(fix))
    }

    fn http_flaw(&self, event: Event, session: &Session) -> Option<Flaw> {
        let Some(url) = self.0.node.str("url") else {
            return Some(
                Flaw::new("an `http` hook with no `url`", self.0.node.origin()).fix("Add the `url`."),
            );
        };
        let is_set = |name| session.machine.env(name) == Some("1");
        let is_local =
            ["http://localhost", "http://127.", "http://[::1]"].iter().any(|start| url.starts_with(start));
        let excused = is_set("COPILOT_HOOK_ALLOW_HTTP_AUTH_HOOKS")
            || (is_local && is_set("COPILOT_HOOK_ALLOW_LOCALHOST"));
        let authorises = event.phase == Phase::PreAction || event.name == "preMcpToolCall";
        (authorises && !url.starts_with("https://") && !excused).then(|| {
            Flaw::new("a pre-action `http` hook without https", self.0.node.origin()).fix("Use an https URL.")
        })
    }

    fn matcher_flaw(&self, event: Event) -> Option<Flaw> {
        let matcher = self.0.matcher.filter(|_| event.takes_matcher)?;
        match matcher.value.as_str() {
            None => shapes!("copilot-cli").member_flaw("Matcher", matcher),
            Some("") => Some(
                Flaw::new("an empty matcher", matcher.origin())
                    .fix("Remove the `matcher` key: a hook with none matches everything."),
            ),
            Some(_) => None,
        }
    }

    pub fn timeout_member(&self) -> Option<&Member> {
        self.0.node.member("timeoutSec").or_else(|| self.0.node.member("timeout"))
    }

    pub fn timeout(&self) -> Option<Duration> {
        let seconds =
            self.timeout_member().and_then(|it| it.value.as_number()).filter(|seconds| *seconds > 0.0);
        seconds.map_or(Some(DEFAULT_TIMEOUT), |seconds| Duration::try_from_secs_f64(seconds).ok())
    }

    pub fn warnings(&self) -> Vec<Cause> {
        let node = self.0.node;
        let unused = COPILOT_CLI.pitfalls("shell_hook", node).filter(|_| node.get("exec").is_none());
        let unit = timeout::meant_as_milliseconds(&COPILOT_CLI, self.timeout_member());
        unit.into_iter().chain(COPILOT_CLI.pitfalls("hook", node)).chain(unused).collect()
    }

    /// What `disabledHooks` knows a command hook by: a digest of its event and its normalised entry.
    pub fn disable_key(&self, event: Event, written_event: &str) -> Option<String> {
        if self.0.kind() != "command" {
            return None;
        }
        let field = |name| self.0.node.get(name);
        let fields = [
            ("bash", field("bash").or(field("command"))),
            ("powershell", field("powershell").or(field("command"))),
            ("exec", field("exec")),
            ("args", field("exec").and(field("args"))),
            ("cwd", field("cwd")),
            ("env", field("env")),
            ("timeoutSec", self.timeout_member().map(|member| &member.value)),
            ("matcher", self.0.matcher.filter(|_| event.takes_matcher).map(|member| &member.value)),
        ];
        let mut normal = Map::from_iter([("type".to_owned(), Value::from("command"))]);
        normal
            .extend(fields.into_iter().filter_map(|(name, node)| Some((name.to_owned(), as_printed(node?)))));
        if event.claude_dialect {
            normal.insert("_vsCodeCompat".to_owned(), written_event.into());
        }
        Some(sha256(format!("{}\0{}", event.name, Value::Object(normal))))
    }

    /// Whether the digest of an entry like this was compared with the host's.
    pub fn has_measured_key(&self, event: Event) -> bool {
        event.name == PRE_TOOL_USE && self.0.kind() == "command"
    }
}

/// JavaScript prints `5.0` as `5`.
fn as_printed(node: &Node) -> Value {
    match node.as_number() {
        Some(number) if number.fract() == 0.0 => Value::from(number as i64),
        _ => node.to_json(),
    }
}
