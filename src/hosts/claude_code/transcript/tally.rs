//! Counts one transcript, parsing only the rows that can matter.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::{self, Finder};

use super::row::{Attachment, Block, Named, Row, text};
use crate::machine::Line;
use crate::model::{HookRecord, ToolUse, Usage};

/// Calls that may still get a result. Far more than ever run at once.
const MOST_PENDING: usize = 256;
/// Results are most of the bytes. Their mark is within this much of a row's start...
const RESULT_HEAD: usize = 512;
/// ...and how the call ended within this much of its end.
const RESULT_TAIL: usize = 4096;
const NOT_A_TOOL: &str = "DeferredToolPlaceholder";

/// Inside a string the closing quote is escaped, so quoted text never holds one of these.
struct Marks {
    cwd: Finder<'static>,
    result: Finder<'static>,
    refusals: [Finder<'static>; 2],
    others: [Finder<'static>; 4],
}

static MARKS: LazyLock<Marks> = LazyLock::new(|| Marks {
    cwd: Finder::new("\"cwd\""),
    result: Finder::new("\"tool_result\""),
    refusals: ["\"reject\"", "\"target_unavailable\""].map(Finder::new),
    others: ["\"tool_use\"", "\"attachment\"", "\"api-request-shape\"", "\"stop_hook_summary\""]
        .map(Finder::new),
});

pub struct Tally {
    usage: Usage,
    since: Option<Timestamp>,
    started_in: Option<PathBuf>,
    /// Some row is from `since` or later.
    is_recent: bool,
    /// The id and tool of each recent call.
    pending: VecDeque<(String, String)>,
    listed: BTreeSet<String>,
    deferred: BTreeSet<String>,
}

impl Tally {
    pub fn new(since: Option<Timestamp>) -> Self {
        Self {
            usage: Usage::default(),
            since,
            started_in: None,
            is_recent: false,
            pending: VecDeque::new(),
            listed: BTreeSet::new(),
            deferred: BTreeSet::new(),
        }
    }

    /// The folder that the first message claims.
    pub fn started_in(&self) -> Option<&Path> {
        self.started_in.as_deref()
    }

    pub fn line(&mut self, line: Line) {
        match line {
            Line::Whole(bytes) if self.may_matter(bytes) => self.parse(bytes),
            Line::Whole(bytes) => {
                self.usage.skipped_lines +=
                    u64::from(!matches!(bytes.trim_ascii(), [] | [b'{' | 0xEF, .., b'}']));
            }
            // A call with a huge input: its name comes before that.
            Line::Head(bytes) => {
                let before_input = memmem::find(bytes, b",\"input\":").map(|end| &bytes[..end]);
                if let Some(head) = before_input.filter(|head| MARKS.others[0].find(head).is_some()) {
                    // Older versions write the row's type before the message, newer ones after it.
                    let has_type = memmem::find(head, br#""type":"assistant""#).is_some();
                    let close: &[u8] = if has_type { b"}]}}" } else { br#"}]},"type":"assistant"}"# };
                    self.parse(&[head, close].concat());
                }
            }
        }
    }

    pub fn finish(self, is_subagent: bool) -> Usage {
        let Self { mut usage, listed, deferred, is_recent, .. } = self;
        usage.sessions = u64::from(is_recent && !is_subagent);
        // The deferred names alone leave out the tools that are loaded up front.
        let list = if listed.is_empty() { &mut usage.found } else { &mut usage.offered };
        list.extend(listed.into_iter().chain(deferred).filter(|name| name != NOT_A_TOOL));
        usage
    }

    fn may_matter(&self, bytes: &[u8]) -> bool {
        let marks = &*MARKS;
        let holds = |marks: &[Finder], bytes| marks.iter().any(|mark| mark.find(bytes).is_some());
        if self.started_in.is_none() && marks.cwd.find(bytes).is_some() {
            true
        } else if marks.result.find(&bytes[..bytes.len().min(RESULT_HEAD)]).is_some() {
            holds(&marks.refusals, &bytes[bytes.len().saturating_sub(RESULT_TAIL)..])
        } else {
            holds(&marks.others, bytes) || holds(&marks.refusals, bytes)
        }
    }

    fn parse(&mut self, bytes: &[u8]) {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        match serde_json::from_slice(bytes) {
            Ok(row) => self.row(row),
            // Other kinds of row may use these field names for other things.
            Err(_) if serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok() => {}
            Err(_) => self.usage.skipped_lines += 1,
        }
    }

    fn row(&mut self, row: Row) {
        if self.started_in.is_none() {
            self.started_in = text(&row.cwd).map(PathBuf::from);
        }
        let at: Option<Timestamp> = text(&row.timestamp).and_then(|time| time.parse().ok());
        let is_recent = self.since.zip(at).is_none_or(|(since, at)| at >= since);
        self.is_recent |= is_recent;
        if !is_recent {
            return;
        }
        if let Some((at, version)) = at.zip(text(&row.version))
            && self.usage.version.as_ref().is_none_or(|(newest, _)| at > *newest)
        {
            self.usage.version = Some((at, version.to_owned()));
        }
        let blocks = row.message.as_ref().map_or(&[][..], |message| &message.content);
        match text(&row.kind) {
            Some("assistant") => blocks.iter().for_each(|block| self.call(block, at)),
            Some("user") => blocks.iter().for_each(|block| self.result(&row, block, at)),
            Some("attachment") => {
                row.attachment.into_iter().for_each(|attached| self.attachment(attached, at))
            }
            Some("api-request-shape") => row.shape.into_iter().for_each(|shape| self.list(shape.tools)),
            Some("system") => {
                for command in row.hook_infos.into_iter().filter_map(|info| info.command) {
                    self.hook_ran(command, at);
                }
            }
            Some(_) | None => {}
        }
    }

    fn call(&mut self, block: &Block, at: Option<Timestamp>) {
        let (Some("tool_use"), Some(tool)) = (text(&block.kind), text(&block.name)) else { return };
        let tool = crate::hosts::claude_code::rules::current_name(tool);
        self.usage.called(tool, at);
        if self.pending.len() == MOST_PENDING {
            self.pending.pop_front();
        }
        self.pending.extend(text(&block.id).map(|id| (id.to_owned(), tool.to_owned())));
    }

    fn result(&mut self, row: &Row, block: &Block, at: Option<Timestamp>) {
        let by_hook = row.permission_decision.as_ref().is_some_and(|permission| {
            permission.decision.as_deref() == Some("reject") && permission.source.as_deref() == Some("hook")
        });
        if let Some(record) = text(&block.tool_use_id).and_then(|id| self.tool_of(id)) {
            record.denied += u64::from(by_hook);
            record.unavailable += u64::from(text(&row.tool_call_ended) == Some("target_unavailable"));
        }
        if by_hook && let Some(command) = denying_command(block) {
            self.hook_ran(command, at).denied += 1;
        }
    }

    fn tool_of(&mut self, id: &str) -> Option<&mut ToolUse> {
        let (_, tool) = self.pending.iter().rev().find(|(pending, _)| pending == id)?;
        self.usage.tools.get_mut(tool)
    }

    fn attachment(&mut self, attached: Attachment, at: Option<Timestamp>) {
        match (&*attached.kind, attached.command) {
            ("prompt_snapshot", _) => self.list(attached.tools),
            ("deferred_tools_delta", _) => {
                self.deferred.retain(|name| !attached.removed_names.contains(name));
                self.deferred.extend(attached.added_names.into_iter().chain(attached.readded_names));
            }
            ("hook_success", Some(command)) => _ = self.hook_ran(command, at),
            ("hook_non_blocking_error", Some(command)) => self.hook_ran(command, at).failed_open += 1,
            ("hook_cancelled", Some(command)) if attached.timed_out => {
                self.hook_ran(command, at).failed_open += 1
            }
            _ => {}
        }
    }

    fn list(&mut self, tools: Vec<Named>) {
        self.listed.extend(tools.into_iter().map(|tool| tool.name));
    }

    fn hook_ran(&mut self, command: String, at: Option<Timestamp>) -> &mut HookRecord {
        let record = self.usage.hooks.entry(command).or_default();
        record.ran += 1;
        record.last = record.last.max(at);
        record
    }
}

/// Exit 2 is recorded as `PreToolUse:Bash hook error: [command]: stderr`. A JSON denial names no command.
fn denying_command(result: &Block) -> Option<String> {
    let text: String = serde_json::from_str(result.content?.get()).ok()?;
    let (_, rest) = text.split_once(" hook error: ")?;
    Some(rest.strip_prefix('[')?.split_once("]: ")?.0.to_owned())
}
