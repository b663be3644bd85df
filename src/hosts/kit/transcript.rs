//! Finds, streams and counts transcripts. A host says only what one of its lines means.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use memchr::memmem::Finder;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Launch;
use crate::machine::{InputState, Line, Machine, Step, closed, for_each_line, normalize};
use crate::model::{Approver, Ending, PastCall, Sieve, ToolUse, Usage};

/// Calls that may still get a result. Far more than ever run at once.
const MOST_PENDING: usize = 4096;

/// A string that is borrowed from the line unless it has escapes. serde borrows a `Cow` only when
/// it is a field by itself, not inside an `Option`.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[derive(Deserialize)]
pub struct Named {
    pub name: String,
}

pub fn time(text: Option<&str>) -> Option<Timestamp> {
    text?.parse().ok()
}

/// What follows each use of a quoted key, found without parsing. In a string, its quotes would be escaped.
pub fn values_of<'l>(line: &'l [u8], key: &'l Finder) -> impl Iterator<Item = &'l [u8]> {
    let value = |at| line[at + key.needle().len()..].strip_prefix(b":").map(<[u8]>::trim_ascii_start);
    key.find_iter(line).filter_map(value)
}

/// The string at the start of a JSON text, if it has no escapes.
pub fn leading_string(json: &[u8]) -> Option<&str> {
    let rest = json.strip_prefix(b"\"")?;
    str::from_utf8(&rest[..memchr::memchr(b'"', rest)?]).ok()
}

/// One transcript's counts so far.
pub struct Tally<'s> {
    pub usage: Usage,
    sieve: Sieve<'s>,
    transcript: Arc<Path>,
    /// The number of the line that is being read.
    pub line: usize,
    /// The kept calls that have no result yet, by id, as indexes into [`Usage::past`].
    awaited: HashMap<String, usize>,
    /// The id and tool of each recent call, newest first.
    pending: VecDeque<(String, String)>,
}

impl<'s> Tally<'s> {
    pub fn new(sieve: Sieve<'s>, transcript: &Path) -> Self {
        let (usage, awaited, pending) = Default::default();
        Self { usage, sieve, transcript: transcript.into(), line: 0, awaited, pending }
    }

    /// What has no time counts as recent.
    pub fn is_recent(&self, at: Option<Timestamp>) -> bool {
        at.is_none() || at >= self.sieve.since
    }

    /// Streams the transcript through `visit`, and logs it unless `visit` stops early by returning `false`.
    pub fn read(&mut self, machine: &Machine, mut visit: impl FnMut(&mut Self, Line) -> bool) {
        let (path, mut goes_on) = (&*Arc::clone(&self.transcript), None);
        let outcome = stream(machine, path, u64::MAX, |number, line| {
            self.line = number;
            *goes_on.insert(visit(self, line))
        });
        match (outcome, goes_on) {
            (_, Some(false)) => {}
            (Ok(()), _) => log_read(machine, path, &self.usage),
            (Err(error), None) => _ = machine.unreadable(path, &error),
            (Err(error), _) => {
                machine.log(path, InputState::Read, Some(format!("read only in part: {error}")))
            }
        }
    }

    /// A line that is not worth parsing gets a cheap test of whether it is whole.
    pub fn pass_over(&mut self, line: &[u8]) {
        self.usage.skipped_lines += u64::from(!matches!(line.trim_ascii(), [] | [b'{', .., b'}']));
    }

    /// A line that is JSON of another shape is not corrupt: other events reuse the field names.
    pub fn parse<'a, T: Deserialize<'a>>(&mut self, line: &'a [u8]) -> Option<T> {
        let parsed = serde_json::from_slice(line).ok();
        let is_corrupt = parsed.is_none() && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_err();
        self.usage.skipped_lines += u64::from(is_corrupt);
        parsed
    }

    /// Counts a call if it is recent, and remembers its id for [`Self::answered`].
    pub fn called(&mut self, tool: &str, id: Option<&str>, at: Option<Timestamp>) {
        if self.is_recent(at) {
            self.usage.called(tool, at);
            self.pending.truncate(MOST_PENDING);
            id.into_iter().for_each(|id| self.pending.push_front((id.to_owned(), tool.to_owned())));
        }
    }

    /// Keeps a recent call whole if the sieve wants it. One that has an id then awaits [`Self::ended`].
    pub fn keep(
        &mut self,
        tool: &str,
        id: Option<&str>,
        at: Option<Timestamp>,
        input: &str,
    ) -> Option<&mut PastCall> {
        if !(self.is_recent(at) && (self.sieve.keeps)(tool, input)) {
            // Some hosts use an id again, and its next result is not the earlier call's.
            self.ended(id, Ending::Unknown);
            return None;
        }
        self.awaited.extend(id.map(|id| (id.to_owned(), self.usage.past.len())));
        self.usage.past.push(PastCall {
            tool: tool.to_owned(),
            input: input.to_owned(),
            at,
            transcript: Arc::clone(&self.transcript),
            line: self.line,
            ending: Ending::Unknown,
            approver: Approver::Unrecorded,
        });
        self.usage.past.last_mut()
    }

    /// Keeps a call whose record also says how it ended.
    pub fn keep_ended(
        &mut self,
        tool: &str,
        at: Option<Timestamp>,
        input: Option<&RawValue>,
        ending: Ending,
    ) {
        if let Some(call) = input.and_then(|input| self.keep(tool, None, at, input.get())) {
            call.ending = ending;
        }
    }

    /// Until a kept call awaits its result, results are not worth reading.
    pub fn awaits_result(&self) -> bool {
        !self.awaited.is_empty()
    }

    pub fn awaited(&mut self, id: Option<&str>) -> Option<&mut PastCall> {
        self.usage.past.get_mut(*self.awaited.get(id?)?)
    }

    pub fn ended(&mut self, id: Option<&str>, ending: Ending) -> Option<&mut PastCall> {
        let id = id.filter(|_| self.awaits_result())?;
        let call = self.usage.past.get_mut(self.awaited.remove(id)?)?;
        call.ending = ending;
        Some(call)
    }

    /// The record of the tool whose call had this id.
    pub fn answered(&mut self, id: Option<&str>) -> Option<&mut ToolUse> {
        let (_, tool) = self.pending.iter().find(|(pending, _)| Some(&**pending) == id)?;
        self.usage.tools.get_mut(tool)
    }
}

/// Visits the lines of a file's first `bytes`, unpacked and without a byte-order mark.
pub fn stream(
    machine: &Machine,
    path: &Path,
    bytes: u64,
    mut visit: impl FnMut(usize, Line) -> bool,
) -> io::Result<()> {
    let mut reader = machine.open(path)?;
    if path.extension().is_some_and(|ending| ending == "zst") {
        reader = Box::new(zstd::Decoder::new(reader)?);
    }
    for_each_line(reader.take(bytes), |number, line| match line {
        Line::Whole([0xEF, 0xBB, 0xBF, rest @ ..]) => visit(number, Line::Whole(rest)),
        Line::Head([0xEF, 0xBB, 0xBF, rest @ ..]) => visit(number, Line::Head(rest)),
        Line::Whole(_) | Line::Head(_) => visit(number, line),
    })
}

/// A line as JSON. One that was cut off for its length is closed where it ends.
pub fn whole(line: Line<'_>) -> Cow<'_, [u8]> {
    match line {
        Line::Whole(bytes) => bytes.into(),
        Line::Head(bytes) => closed(bytes).into(),
    }
}

/// What `pick` makes of the first row that it makes anything of.
pub fn first_found<Row: serde::de::DeserializeOwned, T>(
    machine: &Machine,
    path: &Path,
    pick: impl Fn(Row) -> Option<T>,
) -> io::Result<Option<T>> {
    let mut found = None;
    stream(machine, path, u64::MAX, |_, line| {
        found = serde_json::from_slice(&whole(line)).ok().and_then(&pick);
        found.is_none()
    })?;
    Ok(found)
}

pub fn log_read(machine: &Machine, path: &Path, usage: &Usage) {
    let skipped = usage.skipped_lines;
    let oddity = (skipped > 0).then(|| format!("cut-off or corrupt lines skipped: {skipped}"));
    machine.log(path, InputState::Read, oddity);
}

/// Reads files in parallel, and adds their counts up.
pub fn total<T: Sync>(files: &[T], read: impl Fn(&T) -> Usage + Send + Sync) -> Usage {
    files.par_iter().map(read).reduce(Usage::default, Usage::merge)
}

/// The files with one of these endings, in `folder` and up to `depth` folders below it.
pub fn files_below(machine: &Machine, folder: &Path, endings: &[&str], depth: usize) -> Vec<PathBuf> {
    let step =
        |path: &Path| Step::take_if(endings.iter().any(|ending| path.to_string_lossy().ends_with(ending)));
    machine.find(folder, depth + 1, step).paths
}

pub fn modified(machine: &Machine, path: &Path) -> Option<Timestamp> {
    Timestamp::try_from(machine.stat(path)?.modified?).ok()
}

/// The real path of the folder that a session claims. One that is gone is placed by the nearest that is left.
pub fn real_folder(machine: &Machine, claimed: &Path) -> PathBuf {
    normalize(machine.partly_real(claimed).as_deref().unwrap_or(claimed))
}

pub fn started_in(machine: &Machine, claimed: &Path, project: &Path) -> bool {
    claimed.has_root() && real_folder(machine, claimed).starts_with(project)
}

/// What a transcript says of its session's start.
pub struct Opening {
    pub cwd: PathBuf,
    pub at: Option<Timestamp>,
    pub version: Option<String>,
}

/// For a host that keeps the transcripts of all projects together.
#[derive(Default)]
pub struct Index {
    by_folder: BTreeMap<PathBuf, Vec<(PathBuf, Opening)>>,
    /// Files that may belong to any project, and why that is not known.
    unplaced: Vec<(PathBuf, String)>,
}

impl Index {
    pub fn build(
        machine: &Machine,
        files: impl IntoIterator<Item = PathBuf>,
        opening_of: fn(&Machine, &Path) -> io::Result<Option<Opening>>,
    ) -> Self {
        let (mut index, mut real) = (Self::default(), HashMap::new());
        for file in files {
            match opening_of(machine, &file) {
                Ok(Some(opening)) => {
                    let folder =
                        real.entry(opening.cwd.clone()).or_insert_with_key(|cwd| real_folder(machine, cwd));
                    index.by_folder.entry(folder.clone()).or_default().push((file, opening));
                }
                Ok(None) => {
                    index.unplaced.push((file, "it does not say where its session was started".into()))
                }
                Err(error) => index.unplaced.push((file, error.to_string())),
            }
        }
        index
    }

    /// Counts the sessions that were started in or below the project.
    pub fn usage(&self, launch: Launch, sieve: Sieve, add: fn(&mut Tally, Line)) -> Usage {
        let Launch { machine, project, .. } = launch;
        self.unplaced.iter().for_each(|(file, why)| _ = machine.unreadable(file, why));
        let below =
            self.by_folder.range(project.to_owned()..).take_while(|(cwd, _)| cwd.starts_with(project));
        total(&below.flat_map(|(_, sessions)| sessions).collect::<Vec<_>>(), |(file, opening)| {
            let mut tally = Tally::new(sieve, file);
            tally.read(machine, |tally, line| {
                add(tally, line);
                true
            });
            let sessions = u64::from(tally.is_recent(opening.at) || !tally.usage.tools.is_empty());
            Usage { sessions, version: opening.at.zip(opening.version.clone()), ..tally.usage }
        })
    }
}
