//! Where a value was written.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// The text of one file, under the path that the audited machine knows it by.
#[derive(Eq)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    /// Where its line ends are, found once however many lines are asked for.
    newlines: OnceLock<Vec<usize>>,
    /// The one line that is meant, in a file whose text is not held.
    line: Option<usize>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into(), newlines: OnceLock::new(), line: None })
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, &self.text) == (&other.path, &other.text)
    }
}

/// A file, and the bytes in it that a statement is about.
#[derive(Clone, PartialEq, Eq)]
pub struct Origin {
    pub source: Arc<Source>,
    pub span: Option<Range<usize>>,
}

impl Origin {
    pub fn new(source: &Arc<Source>, span: Range<usize>) -> Self {
        Self { source: Arc::clone(source), span: Some(span) }
    }

    /// A whole file or folder, with no excerpt.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { source: Source::new(path, ""), span: None }
    }

    /// One line of a file that must not be quoted, such as a transcript.
    pub fn on_line(path: impl Into<PathBuf>, line: usize) -> Self {
        let source =
            Source { path: path.into(), text: String::new(), newlines: OnceLock::new(), line: Some(line) };
        Self { source: Arc::new(source), span: None }
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// One-based line of the span's start.
    pub fn line(&self) -> Option<usize> {
        let Source { text, newlines, line, .. } = &*self.source;
        let Some(span) = &self.span else { return *line };
        let start = Some(span.start).filter(|start| *start <= text.len())?;
        let newlines = newlines.get_or_init(|| memchr::memchr_iter(b'\n', text.as_bytes()).collect());
        Some(newlines.partition_point(|at| *at < start) + 1)
    }

    /// Orders origins by file, then by position.
    pub fn position(&self) -> (&Path, Option<usize>) {
        (self.path(), self.span.as_ref().map(|span| span.start))
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:?}", self.path().display(), self.line())
    }
}
