//! Counts tool calls in agent transcripts. They hold no results and no times, so a denied call
//! looks like any other, and a file's own time stands for all its calls.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memchr::memmem::Finder;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{mcp, places};
use crate::hosts::Launch;
use crate::machine::{InputState, Line, Machine, for_each_line};
use crate::model::Usage;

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

pub fn usage(Launch { machine, project, .. }: Launch, since: Option<Timestamp>) -> Usage {
    let ours = plain(&places::slug(project));
    let mut files = Vec::new();
    for folder in machine.list(&places::projects(machine)) {
        let slug = plain(&folder.file_name().unwrap_or_default().to_string_lossy());
        if slug.strip_prefix(&ours).is_some_and(|rest| leads_below(machine, project, rest)) {
            collect(machine, &folder.join("agent-transcripts"), FOLDER_DEPTH, &mut files);
        }
    }
    if files.is_empty() {
        return Usage::default();
    }
    files.par_iter().map(|path| read(machine, path, since)).reduce(Usage::default, Usage::merge)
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
            let after = rest.strip_prefix(&name).filter(|_| !name.is_empty() && machine.is_dir(child));
            after.is_some_and(|after| leads_below(machine, child, after))
        })
}

fn collect(machine: &Machine, folder: &Path, depth: usize, files: &mut Vec<PathBuf>) {
    for path in machine.list(folder) {
        if path.extension().is_some_and(|ending| ending == "jsonl") {
            files.push(path);
        } else if depth > 0 {
            collect(machine, &path, depth - 1, files);
        }
    }
}

fn read(machine: &Machine, path: &Path, since: Option<Timestamp>) -> Usage {
    let mut usage = Usage::default();
    let at = machine.stat(path).and_then(|stat| Timestamp::try_from(stat.modified?).ok());
    if at.is_some() && at < since {
        return usage;
    }
    let finder = Finder::new("\"tool_use\"");
    let streamed = machine.open(path).and_then(|file| {
        usage.sessions = 1;
        for_each_line(file, |line| {
            let tools = match line {
                Line::Whole(bytes) if finder.find(bytes).is_some() => tools_in(bytes),
                Line::Whole(bytes) => matches!(bytes.trim_ascii(), [] | [.., b'}']).then(Vec::new),
                Line::Head(bytes) => finder.find(bytes).is_none().then(Vec::new),
            };
            usage.skipped_lines += u64::from(tools.is_none());
            tools.iter().flatten().for_each(|tool| _ = usage.called(tool, at));
            true
        })
    });
    let oddity = (usage.skipped_lines > 0)
        .then(|| format!("cut-off or corrupt lines skipped: {}", usage.skipped_lines));
    match streamed {
        Ok(()) => machine.log(path, InputState::Read, oddity),
        Err(error) => _ = machine.unreadable(path, &error),
    }
    usage
}

/// `None` for a corrupt line.
fn tools_in(line: &[u8]) -> Option<Vec<String>> {
    let record: Record =
        serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)).ok()?;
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
