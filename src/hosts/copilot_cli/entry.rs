//! One entry under an event, in either shape: flat, or inside Claude Code's `{matcher, hooks}`.

use std::time::Duration;

use serde_json::{Map, Value};

use super::events::PRE_TOOL_USE;
use super::session::Session;
use crate::hosts::kit::events::Event;
use crate::hosts::kit::shape::Misfit;
use crate::machine::sha256;
use crate::model::{Cause, Code, Limit, Origin, Phase};
use crate::syntax::document::{Member, Node};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// An interpreter may need this long to start on a busy machine.
const SHORTEST_PLAUSIBLE_SECONDS: f64 = 1.0;
const LOOKS_LIKE_MILLISECONDS: f64 = 1000.0;
pub const SHELL_FIELDS: [&str; 3] = ["bash", "powershell", "command"];

pub struct Entry<'a> {
    pub node: &'a Node,
    /// Its own, or else its group's.
    pub matcher: Option<&'a Member>,
}

/// Something that the host's schema refuses.
#[derive(Clone)]
pub struct Flaw {
    /// A noun phrase: "an empty matcher".
    pub what: String,
    pub fix: String,
    pub at: Origin,
}

impl Flaw {
    pub fn new(what: impl Into<String>, fix: impl Into<String>, at: Origin) -> Self {
        Self { what: what.into(), fix: fix.into(), at }
    }

    pub fn wrong_type(member: &Member, wanted: &str) -> Self {
        let key = &member.key;
        Self::new(
            format!("a `{key}` that is not {wanted}"),
            format!("Make `{key}` {wanted}."),
            member.origin(),
        )
    }
}

impl From<Misfit> for Flaw {
    fn from(misfit: Misfit) -> Self {
        Self::new(format!("an invalid `{}`", misfit.place()), misfit.sentence(), misfit.at)
    }
}

/// A lone object where a list belongs is read too, so that the hook lost with it can be named.
pub fn entries(list: &Node) -> impl Iterator<Item = Entry<'_>> {
    let items = if list.is_map() { std::slice::from_ref(list) } else { list.items() };
    items.iter().flat_map(|item| {
        let nested = item.get("hooks").filter(|hooks| hooks.is_list());
        let nodes = nested.map_or(std::slice::from_ref(item), Node::items);
        nodes.iter().map(|node| Entry { node, matcher: node.member("matcher").or(item.member("matcher")) })
    })
}

impl Entry<'_> {
    pub fn kind(&self) -> &str {
        self.node.str("type").unwrap_or("command")
    }

    pub fn matcher_text(&self) -> Option<&str> {
        self.matcher?.value.as_str()
    }

    pub fn flaw(&self, event: Event, session: &Session) -> Option<Flaw> {
        let of_handler = match self.kind() {
            "command" => self.command_flaw(),
            "http" => self.http_flaw(event, session),
            "prompt" if event.name == "sessionStart" => None,
            other => Some(Flaw::new(
                format!("a hook of type `{other}`"),
                "Use a `command` hook, or move this one to a file that only its own host reads.",
                self.node.member("type").map_or_else(|| self.node.origin(), Member::origin),
            )),
        };
        of_handler.or_else(|| self.matcher_flaw(event)).or_else(|| self.type_flaw())
    }

    fn command_flaw(&self) -> Option<Flaw> {
        let has_shell = SHELL_FIELDS.iter().any(|field| self.node.get(field).is_some());
        let (what, fix) = match (has_shell, self.node.get("exec").is_some()) {
            (false, false) => {
                ("a hook with no command", "Give it `bash`, `powershell`, `command` or `exec`.")
            }
            (true, true) => ("a hook with both `exec` and a shell command", "Keep one of them."),
            (true, false) | (false, true) => return None,
        };
        Some(Flaw::new(what, fix, self.node.origin()))
    }

    fn http_flaw(&self, event: Event, session: &Session) -> Option<Flaw> {
        let Some(url) = self.node.str("url") else {
            return Some(Flaw::new("an `http` hook with no `url`", "Add the `url`.", self.node.origin()));
        };
        let is_set = |name| session.machine.env(name) == Some("1");
        let is_local =
            ["http://localhost", "http://127.", "http://[::1]"].iter().any(|start| url.starts_with(start));
        let excused = is_set("COPILOT_HOOK_ALLOW_HTTP_AUTH_HOOKS")
            || (is_local && is_set("COPILOT_HOOK_ALLOW_LOCALHOST"));
        let authorises = event.phase == Phase::PreAction || event.name == "preMcpToolCall";
        (authorises && !url.starts_with("https://") && !excused).then(|| {
            Flaw::new("a pre-action `http` hook without https", "Use an https URL.", self.node.origin())
        })
    }

    fn matcher_flaw(&self, event: Event) -> Option<Flaw> {
        let matcher = self.matcher.filter(|_| event.takes_matcher)?;
        match matcher.value.as_str() {
            None => Some(Flaw::wrong_type(matcher, "a string")),
            Some("") => Some(Flaw::new(
                "an empty matcher",
                "Remove the `matcher` key: a hook with none matches everything.",
                matcher.origin(),
            )),
            Some(_) => None,
        }
    }

    fn type_flaw(&self) -> Option<Flaw> {
        let is_text = |node: &Node| node.as_str().is_some();
        self.node.members().iter().find_map(|member| {
            let value = &member.value;
            let (valid, wanted) = match &*member.key {
                "type" | "bash" | "powershell" | "command" | "exec" | "cwd" => (is_text(value), "a string"),
                "timeoutSec" | "timeout" => (value.as_number().is_some_and(|n| n > 0.0), "a positive number"),
                "args" => (value.is_list() && value.items().iter().all(is_text), "a list of strings"),
                "env" => (
                    value.is_map() && value.members().iter().all(|m| is_text(&m.value)),
                    "an object of strings",
                ),
                _ => return None,
            };
            (!valid).then(|| Flaw::wrong_type(member, wanted))
        })
    }

    fn timeout_member(&self) -> Option<&Member> {
        self.node.member("timeoutSec").or_else(|| self.node.member("timeout"))
    }

    fn seconds(&self) -> Option<(f64, Origin)> {
        let member = self.timeout_member()?;
        Some((member.value.as_number().filter(|seconds| *seconds > 0.0)?, member.origin()))
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.seconds().map_or(Some(DEFAULT_TIMEOUT), |(seconds, _)| Duration::try_from_secs_f64(seconds).ok())
    }

    pub fn limit(&self) -> Option<Limit> {
        let (seconds, at) = self.seconds().filter(|(seconds, _)| *seconds < SHORTEST_PLAUSIBLE_SECONDS)?;
        let text = format!(
            "After {seconds} s Copilot CLI gives up and runs the call, even if a denial is already printed."
        );
        Some(Limit::Standing(
            Cause::new(Code::TIMEOUT_TOO_SHORT, text).fix("Raise it; the default is 30 seconds.").at(at),
        ))
    }

    pub fn warnings(&self) -> Vec<Cause> {
        let unit =
            self.seconds().filter(|(seconds, _)| *seconds >= LOOKS_LIKE_MILLISECONDS).map(|(seconds, at)| {
                let text = format!(
                    "Copilot CLI reads seconds, so a hung hook holds the call for {:.0} minutes.",
                    seconds / 60.0
                );
                Cause::new(Code::TIMEOUT_UNIT, text).at(at)
            });
        let ignored = self.node.members().iter().filter_map(|member| {
            let effect = match &*member.key {
                "if" => "runs the hook for every matching call",
                "async" if member.value.as_bool() == Some(true) => "waits for the hook and obeys it",
                "args" if self.node.get("exec").is_none() => "runs the command without them",
                _ => return None,
            };
            let text = format!("Copilot CLI ignores `{}` here, and {effect}.", member.key);
            Some(Cause::new(Code::FIELD_IGNORED, text).at(member.origin()))
        });
        unit.into_iter().chain(ignored).collect()
    }

    /// What `disabledHooks` knows a command hook by: a digest of its event and its normalised entry.
    pub fn disable_key(&self, event: Event, written_event: &str) -> Option<String> {
        if self.kind() != "command" {
            return None;
        }
        let field = |name| self.node.get(name);
        let fields = [
            ("bash", field("bash").or(field("command"))),
            ("powershell", field("powershell").or(field("command"))),
            ("exec", field("exec")),
            ("args", field("exec").and(field("args"))),
            ("cwd", field("cwd")),
            ("env", field("env")),
            ("timeoutSec", self.timeout_member().map(|member| &member.value)),
            ("matcher", self.matcher.filter(|_| event.takes_matcher).map(|member| &member.value)),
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
        event.name == PRE_TOOL_USE && self.kind() == "command"
    }
}

/// JavaScript prints `5.0` as `5`.
fn as_printed(node: &Node) -> Value {
    match node.as_number() {
        Some(number) if number.fract() == 0.0 => Value::from(number as i64),
        _ => node.to_json(),
    }
}
