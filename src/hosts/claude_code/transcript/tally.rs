//! Counts one transcript, parsing only the rows that can matter.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::{self, Finder};

use super::row::{Attachment, Block, Row};
use crate::hosts::kit::transcript::{Tally, leading_string, time, values_of};
use crate::machine::Line;
use crate::model::{Approver, Ending, HookRecord, Usage};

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
    id: Finder<'static>,
    is_error: Finder<'static>,
    decision: Finder<'static>,
    source: Finder<'static>,
    others: [Finder<'static>; 4],
}

static MARKS: LazyLock<Marks> = LazyLock::new(|| Marks {
    cwd: Finder::new("\"cwd\""),
    result: Finder::new("\"tool_result\""),
    id: Finder::new("\"tool_use_id\""),
    is_error: Finder::new("\"is_error\""),
    decision: Finder::new("\"permissionDecision\""),
    source: Finder::new("\"source\""),
    refusals: ["\"reject\"", "\"target_unavailable\""].map(Finder::new),
    others: ["\"tool_use\"", "\"attachment\"", "\"api-request-shape\"", "\"stop_hook_summary\""]
        .map(Finder::new),
});

#[derive(Default)]
pub struct Session {
    /// The folder that the first message claims.
    pub started_in: Option<PathBuf>,
    /// Some row is from `since` or later.
    is_recent: bool,
    listed: BTreeSet<String>,
    deferred: BTreeSet<String>,
}

impl Session {
    pub fn line(&mut self, tally: &mut Tally, line: Line) {
        if tally.awaits_result() {
            let (Line::Whole(bytes) | Line::Head(bytes)) = line;
            endings(tally, bytes);
        }
        match line {
            Line::Whole(bytes) if self.may_matter(bytes) => self.row(tally, bytes),
            Line::Whole(bytes) => tally.pass_over(bytes),
            // A call with a huge input: its name comes before that.
            Line::Head(bytes) => {
                let before_input = memmem::find(bytes, b",\"input\":").map(|end| &bytes[..end]);
                if let Some(head) = before_input.filter(|head| MARKS.others[0].find(head).is_some()) {
                    // Older versions write the row's type before the message, newer ones after it.
                    let has_type = memmem::find(head, br#""type":"assistant""#).is_some();
                    let close: &[u8] = if has_type { b"}]}}" } else { br#"}]},"type":"assistant"}"# };
                    self.row(tally, &[head, close].concat());
                }
            }
        }
    }

    pub fn finish(self, mut usage: Usage, is_subagent: bool) -> Usage {
        let Self { listed, deferred, is_recent, .. } = self;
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

    fn row(&mut self, tally: &mut Tally, bytes: &[u8]) {
        let Some(row) = tally.parse::<Row>(bytes) else { return };
        if self.started_in.is_none() {
            self.started_in = row.cwd.as_deref().map(PathBuf::from);
        }
        let at = time(row.timestamp.as_deref());
        if !tally.is_recent(at) {
            return;
        }
        self.is_recent = true;
        if let Some((at, version)) = at.zip(row.version.as_deref())
            && tally.usage.version.as_ref().is_none_or(|(newest, _)| at > *newest)
        {
            tally.usage.version = Some((at, version.to_owned()));
        }
        let blocks = row.message.as_ref().map_or(&[][..], |message| &message.content);
        match row.kind.as_deref() {
            Some("assistant") => blocks.iter().for_each(|block| call(tally, block, at)),
            Some("user") => blocks.iter().for_each(|block| result(tally, &row, block, at)),
            Some("attachment") => {
                row.attachment.into_iter().for_each(|attached| self.attachment(tally, attached, at))
            }
            Some("api-request-shape") => {
                self.listed.extend(row.shape.into_iter().flat_map(|it| it.tools).map(|it| it.name))
            }
            Some("system") => {
                for command in row.hook_infos.into_iter().filter_map(|info| info.command) {
                    hook_ran(tally, command, at);
                }
            }
            Some(_) | None => {}
        }
    }

    fn attachment(&mut self, tally: &mut Tally, attached: Attachment, at: Option<Timestamp>) {
        match (&*attached.kind, attached.command) {
            ("prompt_snapshot", _) => self.listed.extend(attached.tools.into_iter().map(|tool| tool.name)),
            ("deferred_tools_delta", _) => {
                self.deferred.retain(|name| !attached.removed_names.contains(name));
                self.deferred.extend(attached.added_names.into_iter().chain(attached.readded_names));
            }
            ("hook_success", Some(command)) => _ = hook_ran(tally, command, at),
            ("hook_non_blocking_error", Some(command)) => hook_ran(tally, command, at).failed_open += 1,
            ("hook_cancelled", Some(command)) if attached.timed_out => {
                hook_ran(tally, command, at).failed_open += 1
            }
            _ => {}
        }
    }
}

/// Exit 2 is recorded as `PreToolUse:Bash hook error: [command]: stderr`. A JSON denial names no command.
fn denying_command(result: &Block) -> Option<String> {
    let text: String = serde_json::from_str(result.content?.get()).ok()?;
    let (_, rest) = text.split_once(" hook error: ")?;
    Some(rest.strip_prefix('[')?.split_once("]: ")?.0.to_owned())
}

fn call(tally: &mut Tally, block: &Block, at: Option<Timestamp>) {
    let (Some("tool_use"), Some(tool)) = (block.kind.as_deref(), block.name.as_deref()) else { return };
    let (tool, id) = (crate::hosts::claude_code::rules::current_name(tool), block.id.as_deref());
    tally.called(tool, id, at);
    block.input.and_then(|input| tally.keep(tool, id, at, input.get()));
}

/// Results are most of a transcript, so only the row of one that is an error gets parsed.
fn endings(tally: &mut Tally, row: &[u8]) {
    let marks = &*MARKS;
    let tail = &row[row.len().saturating_sub(RESULT_TAIL)..];
    let source = values_of(tail, &marks.decision).last().and_then(|it| values_of(it, &marks.source).next());
    let approver = match source.and_then(leading_string) {
        Some(source) if source.starts_with("user") => Approver::Person,
        Some(_) => Approver::Nobody,
        None => Approver::Unrecorded,
    };
    let mut end = |id: Option<&str>, has_run| {
        tally.ended(id, Ending::completed_if(has_run)).into_iter().for_each(|call| call.approver = approver)
    };
    if marks.result.find(row).is_none() {
        return;
    }
    if !values_of(row, &marks.is_error).any(|value| value.starts_with(b"true")) {
        return values_of(row, &marks.id).for_each(|id| end(leading_string(id), true));
    }
    let message = serde_json::from_slice::<Row>(row).ok().and_then(|row| row.message);
    for block in message.iter().flat_map(|message| &message.content) {
        let has_exited = block.content.is_some_and(|text| text.get().starts_with("\"Exit code "));
        end(block.tool_use_id.as_deref(), block.is_error != Some(true) || has_exited);
    }
}

fn result(tally: &mut Tally, row: &Row, block: &Block, at: Option<Timestamp>) {
    let by_hook = row.permission_decision.as_ref().is_some_and(|permission| {
        permission.decision.as_deref() == Some("reject") && permission.source.as_deref() == Some("hook")
    });
    if let Some(record) = tally.answered(block.tool_use_id.as_deref()) {
        record.denied += u64::from(by_hook);
        record.unavailable += u64::from(row.tool_call_ended.as_deref() == Some("target_unavailable"));
    }
    if by_hook && let Some(command) = denying_command(block) {
        hook_ran(tally, command, at).denied += 1;
    }
}

fn hook_ran<'t>(tally: &'t mut Tally, command: String, at: Option<Timestamp>) -> &'t mut HookRecord {
    let record = tally.usage.hooks.entry(command).or_default();
    record.ran += 1;
    record.last = record.last.max(at);
    record
}
