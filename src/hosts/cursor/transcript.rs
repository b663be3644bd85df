//! Counts tool calls in agent transcripts. They hold no results and no times, so a denied call
//! looks like any other, and a file's own time stands for all its calls.

use std::path::Path;

use memchr::memmem::Finder;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{mcp, places};
use crate::hosts::Launch;
use crate::hosts::kit::transcript::{Tally, files_below, modified, total};
use crate::hosts::tables::CURSOR;
use crate::machine::{Line, Machine};
use crate::model::{Sieve, Usage};

/// `<uuid>/subagents/<id>.jsonl`.
const FOLDER_DEPTH: usize = 2;

#[derive(Deserialize)]
struct Record<'a> {
    role: Option<&'a str>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow, default)]
    content: Vec<Block<'a>>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct McpInput {
    #[serde(alias = "namespace")]
    server: String,
    #[serde(rename = "toolName")]
    tool: String,
}

pub fn usage(Launch { machine, project, .. }: Launch, sieve: Sieve) -> Usage {
    let ours = plain(&places::slug(project));
    let mut files = Vec::new();
    for folder in machine.list(&CURSOR.place(machine, "projects")) {
        let slug = plain(&folder.file_name().unwrap_or_default().to_string_lossy());
        if slug.strip_prefix(&ours).is_some_and(|rest| leads_below(machine, project, rest)) {
            files.extend(files_below(machine, &folder.join("agent-transcripts"), &[".jsonl"], FOLDER_DEPTH));
        }
    }
    total(&files, |path| read(machine, path, sieve))
}

/// Each run of letters and digits behind one `-`, whatever separated them.
fn plain(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(|word| ["-", word]).collect()
}

/// Whether the rest of a slug names a subfolder: `app-web` may just as well be a sibling of `app`.
fn leads_below(machine: &Machine, folder: &Path, rest: &str) -> bool {
    rest.is_empty()
        || machine.list(folder).iter().any(|child| {
            let name = plain(&child.file_name().unwrap_or_default().to_string_lossy());
            let after = rest
                .strip_prefix(&name)
                .filter(|_| !name.is_empty() && machine.is_dir(child) && !machine.is_symlink(child));
            after.is_some_and(|after| leads_below(machine, child, after))
        })
}

fn read(machine: &Machine, path: &Path, sieve: Sieve) -> Usage {
    let (mut tally, at, mark) =
        (Tally::new(sieve, path), modified(machine, path), Finder::new("\"tool_use\""));
    if tally.is_recent(at) {
        tally.usage.sessions = u64::from(machine.is_file(path));
        tally.read(machine, |tally, line| {
            match line {
                Line::Whole(bytes) if mark.find(bytes).is_none() => tally.pass_over(bytes),
                Line::Whole(bytes) => match tools_in(bytes) {
                    Some(tools) => tools.iter().for_each(|tool| tally.called(tool, None, at)),
                    None => tally.usage.skipped_lines += 1,
                },
                Line::Head(bytes) => tally.usage.skipped_lines += u64::from(mark.find(bytes).is_some()),
            }
            true
        });
    }
    tally.usage
}

/// `None` for a corrupt line.
fn tools_in(line: &[u8]) -> Option<Vec<String>> {
    let record: Record = serde_json::from_slice(line).ok()?;
    let blocks = record
        .message
        .filter(|_| record.role == Some("assistant"))
        .into_iter()
        .flat_map(|message| message.content);
    Some(blocks.filter(|block| block.kind == Some("tool_use")).filter_map(tool_of).collect())
}

fn tool_of(block: Block) -> Option<String> {
    let name = block.name?;
    let input = block.input.filter(|_| matches!(name.as_str(), "CallMcpTool" | "CallDynamicTool"));
    Some(match input.and_then(|input| serde_json::from_str(input.get()).ok()) {
        Some(McpInput { server, tool }) => {
            mcp::tool_name(server.strip_prefix("user-").unwrap_or(&server), &tool)
        }
        None => name,
    })
}
