//! One handler as Codex reads it: whether it is listed, and the hash that approves it.

use serde_json::{Map, Value, json};

use super::events;
use crate::hosts::kit::events::Event;
use crate::hosts::kit::{Entry, entries, timeout};
use crate::hosts::tables::CODEX;
use crate::machine::{Os, sha256};
use crate::model::{Cause, Fact};
use crate::syntax::document::Node;

const DEFAULT_CONTEXT_LIMIT: i64 = 2500;

/// One handler, where it was written.
pub struct Declared<'n> {
    /// It has a matcher only where the event takes one.
    pub entry: Entry<'n>,
    /// The event that it is under, or was meant to be.
    pub event: Event,
    exists: Fact,
}

pub fn declarations(events: &Node) -> Vec<Declared<'_>> {
    let all = events.members().iter().filter(|listed| listed.key != "state").flat_map(entries::under);
    let is_handler =
        |entry: &Entry| entry.node.is_map() && (entry.index.is_some() || entry.node.get("command").is_some());
    all.filter(is_handler)
        .map(|entry| {
            let (event, exists) = CODEX.event(entry.listed);
            let matcher = entry
                .matcher
                .filter(|it| (event.takes_matcher || exists.is_no()) && it.value.as_str().is_some());
            Declared { entry: Entry { matcher, ..entry }, event, exists }
        })
        .collect()
}

impl Declared<'_> {
    pub fn command(&self, os: Os) -> Option<&Node> {
        let keys: &[&str] =
            if os == Os::Windows { &["commandWindows", "command_windows", "command"] } else { &["command"] };
        keys.iter().filter_map(|key| self.entry.node.get(key)).find(|command| command.as_str().is_some())
    }

    pub fn written_timeout(&self) -> Option<u64> {
        self.entry.node.get("timeout")?.as_integer()?.try_into().ok()
    }

    pub fn is_async(&self) -> bool {
        self.entry.kind() == "command" && self.entry.node.bool("async") == Some(true)
    }

    pub fn fails_closed(&self) -> bool {
        self.entry.node.str("onFailure") == Some("block")
    }

    /// The event, if Codex lists this handler; else why it does not.
    pub fn listed(&self, os: Os) -> Result<Event, Cause> {
        if let Fact::No(cause) = &self.exists {
            return Err(cause.clone());
        }
        let is_blank = |text: Option<&str>| text.is_none_or(|text| text.trim().is_empty());
        match self.entry.kind() {
            _ if self.entry.index.is_none() => Err(CODEX.cause("ungrouped")),
            "command" if is_blank(self.command(os).and_then(Node::as_str)) => {
                Err(CODEX.cause("empty-command"))
            }
            "command" if self.is_async() && self.fails_closed() => Err(CODEX.cause("async-and-blocking")),
            "mcp_tool"
                if is_blank(self.entry.node.str("server")) || is_blank(self.entry.node.str("tool")) =>
            {
                Err(CODEX.cause("empty-tool"))
            }
            "command" | "mcp_tool" => Ok(self.event),
            kind => Err(CODEX.cause_with("other-type", &[("kind", &kind)])),
        }
    }

    pub fn warnings(&self) -> Vec<Cause> {
        let Entry { node, group, .. } = self.entry;
        let owners = [("hook", node), ("hook", group), ("handler", node), ("group", group)];
        let ignored = owners.into_iter().flat_map(|(pitfalls, owner)| CODEX.pitfalls(pitfalls, owner));
        ignored.chain(timeout::meant_as_milliseconds(&CODEX, node.member("timeout"))).collect()
    }

    /// The hash that an approval must hold: of the handler as Codex normalises it.
    pub fn hash(&self, event: Event, os: Os) -> String {
        let written = |key: &str| self.entry.node.get(key).filter(|value| !value.is_null());
        let mut handler = Map::new();
        let mut put =
            |key: &str, value: Option<Value>| handler.extend(value.map(|value| (key.to_owned(), value)));
        for key in ["type", "statusMessage", "onFailure"] {
            put(key, written(key).map(Node::to_json));
        }
        put("timeout", Some(events::timeout(event, self.written_timeout()).into()));
        if self.entry.kind() == "mcp_tool" {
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
        if let Some(matcher) = self.entry.matcher_text() {
            identity["matcher"] = matcher.into();
        }
        identity.sort_all_objects();
        format!("sha256:{}", sha256(identity.to_string()))
    }
}
