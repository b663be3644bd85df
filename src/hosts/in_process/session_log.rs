//! Counts tool calls in pi's session format, which OpenClaw shares.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::hosts::kit::transcript::{Named, log_read, modified, started_in, stream};
use crate::machine::{InputState, Line, Machine, closed};
use crate::model::Usage;

const NESTED_CALL: &str = "openclaw.nested-tool.v1";
const DENIED_BY_PLUGIN: &str = "plugin-before-tool-call";
/// An event with none of these says nothing about tools, and is not parsed.
static SIGNS: LazyLock<[Finder; 6]> = LazyLock::new(|| {
    ["\"toolCall\"", "\"toolsAdded\"", "\"nestedCalls\"", NESTED_CALL, DENIED_BY_PLUGIN, " not found\""]
        .map(Finder::new)
});

/// A session's first event.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub cwd: PathBuf,
    timestamp: Option<Timestamp>,
    parent_session: Option<String>,
}

#[derive(Deserialize)]
struct Event<'a> {
    timestamp: Option<Timestamp>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    role: &'a str,
    /// A string or a list of [`Item`]s.
    content: Option<&'a RawValue>,
    #[serde(default)]
    tools_added: Vec<Named>,
    nested_calls: Option<NestedCalls>,
    custom_type: Option<Cow<'a, str>>,
    tool_name: Option<String>,
    #[serde(default)]
    is_error: bool,
    /// Each tool gives it a shape of its own.
    details: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(rename = "type")]
    class: &'a str,
    name: Option<String>,
    text: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct NestedCalls {
    calls: Vec<Named>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    tool_name: Option<String>,
    denied_reason: Option<String>,
    result: Option<InnerResult>,
}

#[derive(Deserialize)]
struct InnerResult {
    details: Option<serde_json::Value>,
}

/// One session's calls so far.
pub struct Tally {
    usage: Usage,
    listed: BTreeSet<String>,
    since: Option<Timestamp>,
}

impl Tally {
    pub fn new(header: &Header, since: Option<Timestamp>) -> Self {
        // A fork starts with a copy of its parent's events.
        let forked_at = header.timestamp.filter(|_| header.parent_session.is_some());
        Self { usage: Usage::default(), listed: BTreeSet::new(), since: since.max(forked_at) }
    }

    pub fn skip(&mut self) {
        self.usage.skipped_lines += 1;
    }

    pub fn add(&mut self, line: Line) {
        let bytes = match line {
            Line::Whole(bytes) => Cow::Borrowed(bytes),
            Line::Head(head) => Cow::Owned(closed(head)),
        };
        let is_sound = match SIGNS.iter().any(|sign| sign.find(&bytes).is_some()) {
            true => serde_json::from_slice(&bytes).map(|event| self.note(event)).is_ok(),
            false => matches!(bytes.trim_ascii(), [] | [b'{', .., b'}']),
        };
        if !is_sound {
            self.skip();
        }
    }

    fn note(&mut self, Event { timestamp: at, message }: Event) {
        let Some(message) = message else { return };
        self.listed.extend(message.tools_added.into_iter().map(|tool| tool.name));
        if at.is_some() && at < self.since {
            return;
        }
        let items: Vec<Item> = parsed(message.content);
        let details: Details = parsed(message.details);
        for call in message.nested_calls.into_iter().flat_map(|nested| nested.calls) {
            self.usage.called(&call.name, at).nested += 1;
        }
        if message.role == "assistant" {
            for name in items.iter().filter(|item| item.class == "toolCall").flat_map(|item| &item.name) {
                self.usage.called(name, at);
            }
        } else if let Some(name) =
            details.tool_name.filter(|_| message.custom_type.as_deref() == Some(NESTED_CALL))
        {
            let inner = details.result.and_then(|result| result.details);
            let record = self.usage.called(&name, at);
            record.nested += 1;
            record.denied += u64::from(inner.is_some_and(|inner| inner["deniedReason"] == DENIED_BY_PLUGIN));
        } else if let Some(name) = message.tool_name
            && let Some(record) = self.usage.tools.get_mut(&name)
        {
            let is_unknown = |text: &RawValue| text.get() == format!("\"Tool {name} not found\"");
            record.denied += u64::from(details.denied_reason.as_deref() == Some(DENIED_BY_PLUGIN));
            record.unavailable +=
                u64::from(message.is_error && items.iter().flat_map(|it| it.text).any(is_unknown));
        }
    }

    pub fn finish(mut self) -> Usage {
        // Behind these tools, others can be called that no list shows.
        let is_partial =
            ["codemode", "tool_search", "tool_call"].iter().any(|door| self.listed.contains(*door));
        *(if is_partial { &mut self.usage.found } else { &mut self.usage.offered }) = self.listed;
        self.usage.sessions = 1;
        self.usage
    }
}

/// Empty where the value has another shape.
fn parsed<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// One session file, if it was started in the project.
pub fn read_file(machine: &Machine, path: &Path, project: &Path, since: Option<Timestamp>) -> Usage {
    if modified(machine, path).is_some_and(|modified| Some(modified) < since) {
        return Usage::default();
    }
    let mut tally: Option<Tally> = None;
    let streamed = stream(machine, path, u64::MAX, |line| {
        let (Line::Whole(bytes) | Line::Head(bytes)) = line;
        match &mut tally {
            Some(tally) => tally.add(line),
            None => match serde_json::from_slice::<Header>(bytes) {
                Ok(header) if started_in(machine, &header.cwd, project) => {
                    tally = Some(Tally::new(&header, since));
                }
                Ok(_) => {}
                Err(_) => machine.log(path, InputState::Skipped, Some("it has no session header".to_owned())),
            },
        }
        tally.is_some()
    });
    let usage = tally.map(Tally::finish).unwrap_or_default();
    match streamed {
        Ok(()) if usage.sessions > 0 => log_read(machine, path, &usage),
        Ok(()) => {}
        Err(error) => _ = machine.unreadable(path, &error),
    }
    usage
}
