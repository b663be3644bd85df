//! Adds up one rollout file, line by line.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;

use super::record::{Completed, Listing, Record, Tagged, ToolCall, ToolOutput};
use crate::hosts::codex::{PATCH_TOOL, SHELL_TOOL, mcp};
use crate::machine::{Line, closed};
use crate::model::Usage;

/// How many calls back an output's own call is sought.
const RECENT_CALLS: usize = 256;
/// Codex writes a payload's type, its ids and the start of its output within this many bytes.
const HEAD: usize = 512;

static PAYLOAD_TYPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""payload":{"type":""#));
static NESTED_ID: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""exec-"#));
static BLOCKED: LazyLock<Finder> = LazyLock::new(|| Finder::new("blocked by PreToolUse hook"));
static UNSUPPORTED: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"unsupported "));

type Parsed = serde_json::Result<()>;

pub struct Tally {
    since: Option<Timestamp>,
    usage: Usage,
    /// Call ids, and their tools.
    recent: VecDeque<(String, String)>,
}

impl Tally {
    pub fn new(since: Option<Timestamp>) -> Self {
        Self { since, usage: Usage::default(), recent: VecDeque::new() }
    }

    pub fn finish(self) -> Usage {
        self.usage
    }

    pub fn add(&mut self, line: Line) {
        let line = match line {
            Line::Whole(line) => Cow::Borrowed(line),
            Line::Head(head) => Cow::Owned(closed(head)),
        };
        let line = super::without_bom(&line).trim_ascii();
        let is_whole = line.starts_with(b"{") && line.ends_with(b"}");
        if !line.is_empty() && (!is_whole || self.record(line).is_err()) {
            self.usage.skipped_lines += 1;
        }
    }

    /// Most lines are passed over by their first bytes. Those in another layout are parsed.
    fn record(&mut self, line: &[u8]) -> Parsed {
        let head = line.get(..HEAD).unwrap_or(line);
        let tag = PAYLOAD_TYPE.find(head).and_then(|at| {
            let rest = &head[at + PAYLOAD_TYPE.needle().len()..];
            Some(&rest[..memchr::memchr(b'"', rest)?])
        });
        if let Some(tag) = tag {
            return self.payload(tag, line, head);
        }
        let record: Record<Option<Tagged>> = serde_json::from_slice(line)?;
        record
            .payload
            .and_then(|payload| payload.kind)
            .map_or(Ok(()), |tag| self.payload(tag.as_bytes(), line, line))
    }

    /// `head` is the part of the line that holds its ids and the start of any output.
    fn payload(&mut self, tag: &[u8], line: &[u8], head: &[u8]) -> Parsed {
        let is_refusal = |text| BLOCKED.find(text).is_some() || UNSUPPORTED.find(head).is_some();
        match tag {
            b"function_call" | b"custom_tool_call" => self.call(line, None),
            b"web_search_call" => self.call(line, Some("web_search")),
            b"tool_search_call" => self.call(line, Some("tool_search")),
            b"local_shell_call" => self.call(line, Some("local_shell")),
            b"image_generation_call" => self.call(line, Some("image_generation")),
            b"function_call_output" if is_refusal(head) => self.output(line),
            // A script's error follows whatever it printed.
            b"custom_tool_call_output" if is_refusal(line) => self.output(line),
            b"item_completed" if NESTED_ID.find(head).is_some() => self.nested_call(line),
            b"additional_tools" => self.listing(line, true),
            b"tool_search_output" => self.listing(line, false),
            _ => Ok(()),
        }
    }

    /// The line's time and payload, unless it is from before `since`.
    fn parse<'a, P: Deserialize<'a>>(
        &self,
        line: &'a [u8],
    ) -> serde_json::Result<Option<(Option<Timestamp>, P)>> {
        let record: Record<P> = serde_json::from_slice(line)?;
        let at = record.timestamp.and_then(|text| text.parse().ok());
        let is_too_old = at.zip(self.since).is_some_and(|(at, since)| at < since);
        Ok((!is_too_old).then_some((at, record.payload)))
    }

    fn call(&mut self, line: &[u8], fixed_name: Option<&str>) -> Parsed {
        let Some((at, call)) = self.parse::<ToolCall>(line)? else { return Ok(()) };
        let name =
            fixed_name.or(call.name.as_deref()).ok_or_else(|| serde::de::Error::missing_field("name"))?;
        let tool = full_name(call.namespace.as_deref(), name);
        self.usage.called(&tool, at);
        if let Some(id) = call.call_id {
            self.recent.truncate(RECENT_CALLS - 1);
            self.recent.push_front((id.0.into_owned(), tool));
        }
        Ok(())
    }

    /// Only Codex's own wording at the start of an output counts: a command may print the same.
    fn output(&mut self, line: &[u8]) -> Parsed {
        let Some((_, ToolOutput { call_id: Some(id), output: Some(output) })) = self.parse(line)? else {
            return Ok(());
        };
        let tool = self.recent.iter().find(|(recent, _)| *recent == *id).map(|(_, tool)| tool);
        let Some(record) = tool.and_then(|tool| self.usage.tools.get_mut(tool)) else { return Ok(()) };
        let text = output.get();
        let is_denial = ["Command", "Tool call"].iter().any(|what| {
            text.starts_with(&format!("\"{what} blocked by PreToolUse hook"))
                || text.contains(&format!("\"Script error:\\n{what} blocked by PreToolUse hook"))
        });
        record.denied += u64::from(is_denial);
        record.unavailable += u64::from(text.starts_with("\"unsupported "));
        Ok(())
    }

    /// A direct call has an item too, under the id of its own record. A script's has only this.
    fn nested_call(&mut self, line: &[u8]) -> Parsed {
        let Some((at, Completed { item })) = self.parse(line)? else { return Ok(()) };
        let tool = match (&*item.kind, item.server.as_deref().zip(item.tool.as_deref())) {
            _ if !item.id.starts_with("exec-") => return Ok(()),
            ("CommandExecution", _) => SHELL_TOOL.to_owned(),
            ("FileChange", _) => PATCH_TOOL.to_owned(),
            ("ImageView", _) => "view_image".to_owned(),
            ("McpToolCall", Some((_, tool))) if mcp::is_resource_tool(tool) => tool.to_owned(),
            ("McpToolCall", Some((server, tool))) => mcp::tool_name(server, tool),
            _ => return Ok(()),
        };
        self.usage.called(&tool, at).nested += 1;
        Ok(())
    }

    fn listing(&mut self, line: &[u8], is_top_level: bool) -> Parsed {
        let Some((_, listing)) = self.parse::<Listing>(line)? else { return Ok(()) };
        for entry in &listing.tools {
            let (namespace, tools) = match entry.kind.as_deref() {
                Some("namespace") => (entry.name.as_deref(), entry.tools.as_slice()),
                _ => (None, std::slice::from_ref(entry)),
            };
            for name in tools.iter().filter_map(|tool| tool.name.as_deref()) {
                let tool = full_name(namespace, name);
                // A server's tools can be deferred, so no list of them is known to be complete.
                let is_complete = is_top_level && !tool.starts_with(mcp::PREFIX);
                if is_complete { &mut self.usage.offered } else { &mut self.usage.found }.insert(tool);
            }
        }
        Ok(())
    }
}

fn full_name(namespace: Option<&str>, name: &str) -> String {
    match namespace {
        None | Some("" | "functions") => name.to_owned(),
        Some(namespace) => format!("{}__{}", namespace.trim_end_matches('_'), name.trim_start_matches('_')),
    }
}
