//! Finds the handlers in a table of events, forgivingly, so that dead ones can be explained.

use std::slice;

use serde_json::{Map, Value, json};

use super::events;
use crate::hosts::kit::events::Event;
use crate::hosts::tables::CODEX;
use crate::machine::{Os, sha256};
use crate::model::{Cause, Code};
use crate::syntax::document::{Member, Node};

const DEFAULT_CONTEXT_LIMIT: i64 = 2500;

/// Fields that do something on another host, or look as if they would.
const IGNORED_FIELDS: &[(&str, &str)] = &[
    ("if", "the hook runs for every call that its matcher selects"),
    ("args", "the command runs without these arguments"),
    ("enabled", "the hook runs all the same"),
    ("disabled", "the hook runs all the same"),
    ("env", "the hook runs without these variables"),
    ("cwd", "the hook runs in the folder where Codex was started"),
    ("timeoutSec", "the time-out is set with `timeout`"),
    ("timeout_sec", "the time-out is set with `timeout`"),
    ("failClosed", "a failure lets the call run unless `onFailure` is \"block\""),
    ("on_failure", "a failure lets the call run unless `onFailure` is \"block\""),
];

/// One handler, where it was written.
pub struct Declared<'n> {
    pub event_entry: &'n Member,
    /// Absent when Codex has no event of that name.
    pub event: Option<Event>,
    pub group: &'n Node,
    pub handler: &'n Node,
    pub group_index: usize,
    /// Absent when the handler's fields are on the group itself.
    pub handler_index: Option<usize>,
}

pub fn declarations(events: &Node) -> Vec<Declared<'_>> {
    let mut found = Vec::new();
    for event_entry in events.members().iter().filter(|entry| entry.key != "state") {
        let event = CODEX.events.named(&event_entry.key);
        for (group_index, group) in one_or_many(&event_entry.value).iter().enumerate() {
            let listed = group.get("hooks").map_or(&[][..], one_or_many).iter().zip((0..).map(Some));
            let unwrapped = group.get("command").map(|_| (group, None));
            found.extend(listed.chain(unwrapped).filter(|(handler, _)| handler.is_map()).map(
                |(handler, handler_index)| Declared {
                    event_entry,
                    event,
                    group,
                    handler,
                    group_index,
                    handler_index,
                },
            ));
        }
    }
    found
}

pub fn one_or_many(node: &Node) -> &[Node] {
    if node.is_list() { node.items() } else { slice::from_ref(node) }
}

impl Declared<'_> {
    pub fn kind(&self) -> &str {
        self.handler.str("type").unwrap_or("command")
    }

    pub fn command(&self, os: Os) -> Option<&Node> {
        let keys: &[&str] =
            if os == Os::Windows { &["commandWindows", "command_windows", "command"] } else { &["command"] };
        keys.iter().filter_map(|key| self.handler.get(key)).find(|command| command.as_str().is_some())
    }

    pub fn matcher(&self) -> Option<&Node> {
        let applies = self.event.is_none_or(|event| event.takes_matcher);
        self.group.get("matcher").filter(|matcher| applies && matcher.as_str().is_some())
    }

    pub fn written_timeout(&self) -> Option<u64> {
        self.handler.get("timeout")?.as_integer()?.try_into().ok()
    }

    pub fn is_async(&self) -> bool {
        self.kind() == "command" && self.handler.bool("async") == Some(true)
    }

    pub fn fails_closed(&self) -> bool {
        self.handler.str("onFailure") == Some("block")
    }

    /// The event, if Codex lists this handler; else why it does not.
    pub fn listed(&self, os: Os) -> Result<Event, Cause> {
        let event = self.event.ok_or_else(|| self.unknown_event())?;
        let is_blank = |text: Option<&str>| text.is_none_or(|text| text.trim().is_empty());
        let skipped = |text: &str, fix: &str| Err(Cause::new(Code::ENTRY_SKIPPED, text).fix(fix));
        match self.kind() {
            _ if self.handler_index.is_none() => skipped(
                "Codex looks for handlers in a group's `hooks` list, and ignores this one without a message.",
                "Wrap it: {\"matcher\": …, \"hooks\": [{\"type\": \"command\", \"command\": …}]}.",
            ),
            "command" if is_blank(self.command(os).and_then(Node::as_str)) => {
                skipped("Codex skips a handler whose command is empty.", "Give it a command.")
            }
            "command" if self.is_async() && self.fails_closed() => skipped(
                "Codex skips a handler that has both `async` and `onFailure = \"block\"`.",
                "Remove `async`.",
            ),
            "mcp_tool" if is_blank(self.handler.str("server")) || is_blank(self.handler.str("tool")) => {
                skipped("Codex skips a handler whose server or tool is empty.", "Name both.")
            }
            "command" | "mcp_tool" => Ok(event),
            other => skipped(&format!("Codex does not run `{other}` handlers."), "Use a `command` handler."),
        }
    }

    fn unknown_event(&self) -> Cause {
        let name = &self.event_entry.key;
        let text = format!("Codex has no `{name}` event, and ignores its hooks without a message.");
        let fix = match CODEX.events.meant_by(name) {
            Some(meant) => format!("Rename it to `{}`.", meant.name),
            None => "Remove it, or move its hooks to an event that Codex has.".to_owned(),
        };
        Cause::new(Code::UNKNOWN_EVENT, text).fix(fix).at(self.event_entry.key_origin.clone())
    }

    pub fn ignored_fields(&self) -> Vec<Cause> {
        let says_nothing = |field: &Member| match field.key.as_str() {
            "enabled" => field.value.as_bool() == Some(true),
            "disabled" | "failClosed" => field.value.as_bool() == Some(false),
            _ => false,
        };
        let known = (self.handler.members().iter().chain(self.group.members()))
            .filter(|field| !says_nothing(field))
            .filter_map(|field| Some((field, IGNORED_FIELDS.iter().find(|(key, _)| *key == field.key)?.1)));
        let misplaced = [
            (self.handler.member("matcher"), "a matcher belongs on the group"),
            (self.group.member("timeout"), "it belongs on the handler"),
            (self.group.member("onFailure"), "it belongs on the handler"),
        ];
        known
            .chain(misplaced.into_iter().filter_map(|(field, effect)| Some((field?, effect))))
            .map(|(field, effect)| {
                let text = format!("Codex ignores `{}` here: {effect}.", field.key);
                Cause::new(Code::FIELD_IGNORED, text).at(field.origin())
            })
            .collect()
    }

    /// The hash that an approval must hold: of the handler as Codex normalises it.
    pub fn hash(&self, event: Event, os: Os) -> String {
        let written = |key: &str| self.handler.get(key).filter(|value| !value.is_null());
        let mut handler = Map::new();
        let mut put =
            |key: &str, value: Option<Value>| handler.extend(value.map(|value| (key.to_owned(), value)));
        for key in ["type", "statusMessage", "onFailure"] {
            put(key, written(key).map(Node::to_json));
        }
        put("timeout", Some(events::timeout(event, self.written_timeout()).into()));
        if self.kind() == "mcp_tool" {
            put("server", written("server").map(Node::to_json));
            put("tool", written("tool").map(Node::to_json));
            put("input", Some(written("input").map_or_else(|| json!({}), Node::to_json)));
        } else {
            put("command", self.command(os).map(Node::to_json));
            put("async", Some(self.is_async().into()));
            let limit = written("additionalContextLimit").filter(|limit| {
                events::can_add_context(event) && limit.as_integer() != Some(DEFAULT_CONTEXT_LIMIT)
            });
            put("additionalContextLimit", limit.map(Node::to_json));
        }
        let mut identity = json!({"event_name": events::key(event), "hooks": [handler]});
        if let Some(matcher) = self.matcher() {
            identity["matcher"] = matcher.to_json();
        }
        identity.sort_all_objects();
        format!("sha256:{}", sha256(identity.to_string()))
    }
}
