//! Counts tool calls in saved sessions. Each is a folder of whole JSON documents, one for each agent.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;

use crate::hosts::Launch;
use crate::hosts::kit::name_of;
use crate::hosts::kit::transcript::{Tally, files_below, log_read, started_in, total};
use crate::hosts::tables::CLINE;
use crate::machine::Machine;
use crate::model::{Ending, Sieve, Usage};

#[derive(Deserialize)]
struct Session {
    cwd: PathBuf,
}

#[derive(Deserialize)]
struct Conversation {
    updated_at: Option<Timestamp>,
    origin: Option<Writer>,
    messages: Vec<Message>,
}

#[derive(Deserialize)]
struct Writer {
    version: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: Content,
    ts: Option<i64>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Blocks(Vec<Block>),
    Text(serde::de::IgnoredAny),
}

#[derive(Deserialize)]
struct Block {
    #[serde(rename = "type")]
    kind: String,
    name: Option<String>,
    #[serde(alias = "tool_use_id")]
    id: Option<String>,
    input: Option<serde_json::Value>,
    #[serde(default)]
    is_error: bool,
}

pub fn usage(Launch { machine, project, .. }: Launch, sieve: Sieve) -> Usage {
    let sessions = machine.memo("cline sessions", || {
        let placed = |folder: PathBuf| {
            let text = machine.peek(&folder.join(format!("{}.json", name_of(&folder))))?;
            Some((serde_json::from_str::<Session>(&text).ok()?.cwd, folder))
        };
        machine.list(&CLINE.place(machine, "sessions")).into_iter().filter_map(placed).collect::<Vec<_>>()
    });
    let ours = sessions.iter().filter(|(cwd, _)| started_in(machine, cwd, project));
    let files: Vec<_> =
        ours.flat_map(|(_, folder)| files_below(machine, folder, &[".messages.json"], 0)).collect();
    total(&files, |path| {
        read(machine, path, sieve).map_err(|error| machine.unreadable(path, &error)).unwrap_or_default()
    })
}

/// A hook's cancel looks like a person's, so no call counts as denied.
fn read(machine: &Machine, path: &Path, sieve: Sieve) -> std::io::Result<Usage> {
    // The parser's message may quote the conversation.
    let invalid = |_| std::io::Error::other("it is not a whole transcript");
    let file: Conversation = serde_json::from_reader(BufReader::new(machine.open(path)?)).map_err(invalid)?;
    let mut tally = Tally::new(sieve, path);
    for Message { content, ts } in file.messages {
        tally.line += 1;
        let Content::Blocks(blocks) = content else { continue };
        let at = ts.and_then(|millis| Timestamp::from_millisecond(millis).ok());
        for Block { kind, name, id, input, is_error } in blocks {
            match (&*kind, name) {
                ("tool_use", Some(name)) => {
                    tally.called(&name, None, at);
                    input.and_then(|input| tally.keep(&name, id.as_deref(), at, &input.to_string()));
                }
                ("tool_result", _) => _ = tally.ended(id.as_deref(), Ending::completed_if(!is_error)),
                _ => {}
            }
        }
    }
    log_read(machine, path, &tally.usage);
    let (sessions, version) =
        (u64::from(tally.is_recent(file.updated_at)), file.origin.and_then(|it| it.version));
    Ok(Usage { sessions, version: file.updated_at.zip(version), ..tally.usage })
}
