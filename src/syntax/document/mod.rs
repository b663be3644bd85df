//! JSON, TOML and YAML as one tree whose nodes know where they were written.

mod json;
mod node;

mod toml;
mod yaml;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use json::JsonDialect;
pub use node::{Data, Lists, Member, Node};

use crate::machine::{Encoding, Machine, Read, limits};
use crate::model::{Cause, Code, Origin, Source};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json(JsonDialect),
    Json5,
    /// A byte-order mark is accepted.
    Toml,
    Yaml,
    /// The YAML between the `---` lines at the top of a Markdown file; an empty map without them.
    Frontmatter,
}

/// How a host reads one of its files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reading {
    pub format: Format,
    pub encoding: Encoding,
}

impl Format {
    pub const fn encoded(self, encoding: Encoding) -> Reading {
        Reading { format: self, encoding }
    }
}

/// Most hosts are Node programs.
impl From<Format> for Reading {
    fn from(format: Format) -> Self {
        format.encoded(Encoding::Utf8Lossy)
    }
}

#[derive(Clone)]
pub enum Loaded {
    Absent,
    Parsed(Node),
    /// The host's parser refuses it.
    Rejected(Rejection),
    /// census cannot say what the host makes of it. This belongs in `Setup::doubts`.
    Unreadable(Cause),
}

#[derive(Clone)]
pub struct Rejection {
    /// What is wrong, as a noun phrase or the parser's own words: "a comment".
    pub problem: String,
    pub at: Origin,
    /// What a forgiving parser finds, so that the hooks lost with the file can be named.
    pub salvage: Option<Node>,
}

impl Loaded {
    pub fn parsed(self) -> Option<Node> {
        match self {
            Self::Parsed(node) => Some(node),
            Self::Absent | Self::Rejected(_) | Self::Unreadable(_) => None,
        }
    }
}

/// A user's file grows by a trust record for each project, so a sweep must not parse it for each (`bench/growth.py`).
const SHARED_FROM_BYTES: usize = 16 << 10;

pub fn load(machine: &Machine, path: &Path, reading: impl Into<Reading>) -> Loaded {
    let reading = reading.into();
    match machine.read_as(path, reading.encoding) {
        Read::Absent => Loaded::Absent,
        Read::Unreadable(cause) => Loaded::Unreadable(cause),
        Read::Text(source) if source.text.len() < SHARED_FROM_BYTES => parse_file(machine, &source, reading),
        Read::Text(source) => {
            let key = format!("{path:?} {:?} {:?}", reading.format, reading.encoding);
            let first = machine.memo(&key, || (Arc::clone(&source), parse_file(machine, &source, reading)));
            if first.0.text == source.text { first.1.clone() } else { parse_file(machine, &source, reading) }
        }
    }
}

/// Where the host refuses the encoding, that is the problem named.
fn parse_file(machine: &Machine, source: &Arc<Source>, reading: Reading) -> Loaded {
    let loaded = parse(source, reading.format);
    let Some(at) = source.text.find(char::REPLACEMENT_CHARACTER) else { return loaded };
    let Some(bytes) = machine.bytes(&source.path).ok().filter(|bytes| str::from_utf8(bytes).is_err()) else {
        return loaded;
    };
    let strict = reading.encoding == Encoding::Utf8;
    match Encoding::marked(&bytes).filter(|_| at == 0) {
        Some(name) if strict || matches!(loaded, Loaded::Rejected(_)) => {
            let meant = Source::new(&source.path, Encoding::Marked.decode(&bytes));
            let problem = format!("text that is saved as {name}, not UTF-8");
            rejected(&meant, problem, 0..0, parse(&meant, reading.format).parsed())
        }
        _ if strict => {
            let span = at..at + char::REPLACEMENT_CHARACTER.len_utf8();
            rejected(source, "text that is not UTF-8", span, loaded.parsed())
        }
        _ => loaded,
    }
}

/// A file that census looks at for its own ends, and that is not listed among the inputs.
pub fn peek(machine: &Machine, path: &Path, format: Format) -> Option<Node> {
    parse(&Source::new(path, machine.peek(path)?), format).parsed()
}

/// Never gives `Absent`. For text from a flag, name the source after the flag.
pub fn parse(source: &Arc<Source>, format: Format) -> Loaded {
    match format {
        Format::Json(dialect) => json::parse(source, dialect),
        Format::Json5 => json::parse_json5(source),
        Format::Toml => toml::parse(source),
        Format::Yaml => yaml::parse(source, 0..source.text.len()),
        Format::Frontmatter => yaml::parse_frontmatter(source),
    }
}

fn rejected(
    source: &Arc<Source>,
    problem: impl Into<String>,
    span: Range<usize>,
    salvage: Option<Node>,
) -> Loaded {
    Loaded::Rejected(Rejection { problem: problem.into(), at: Origin::new(source, span), salvage })
}

fn too_deep(source: &Arc<Source>) -> Loaded {
    past_limit(source, &format!("it is nested deeper than the limit of {}", limits::DEPTH))
}

fn too_many_values(source: &Arc<Source>) -> Loaded {
    past_limit(source, &format!("it has more keys and values than the limit of {}", limits::VALUES))
}

fn past_limit(source: &Arc<Source>, why: &str) -> Loaded {
    let text = format!("census cannot read it: {why}.");
    Loaded::Unreadable(Cause::new(Code::FILE_UNREADABLE, text).at(Origin::file(&source.path)))
}

/// The character at a one-based line and byte column, as a span.
fn span_at(text: &str, line: usize, column: usize) -> Range<usize> {
    let line_start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let mut start = (line_start + column.saturating_sub(1)).min(text.len().saturating_sub(1));
    while !text.is_char_boundary(start) {
        start -= 1;
    }
    start..start + text[start..].chars().next().map_or(0, char::len_utf8)
}
