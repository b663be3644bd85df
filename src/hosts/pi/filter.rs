//! The patterns in an `extensions` list: `glob` keeps, `!glob` excludes, `+path` forces on, `-path` forces off.

use std::path::Path;

use crate::hosts::in_process::name_of;
use crate::hosts::tables::PI;
use crate::machine::Machine;
use crate::model::Fact;
use crate::syntax::document::Node;
use crate::syntax::glob;

pub struct Filter<'a> {
    pub machine: &'a Machine,
    pub entries: &'a [Node],
    /// What the patterns are relative to.
    pub base: &'a Path,
}

pub fn is_override(entry: &str) -> bool {
    entry.starts_with(['!', '+', '-'])
}

pub fn is_glob(entry: &str) -> bool {
    entry.contains(['*', '?'])
}

impl Filter<'_> {
    /// `keeps` says which of the unmarked entries are patterns that a file must fit.
    pub fn verdict(&self, file: &Path, keeps: impl Fn(&str) -> bool) -> Fact {
        let marked = |mark: char, fits: fn(&Self, &str, &Path) -> bool| {
            let is_it = |entry: &&Node| {
                entry.as_str().and_then(|it| it.strip_prefix(mark)).is_some_and(|it| fits(self, it, file))
            };
            self.entries.iter().find(is_it)
        };
        let kept: Vec<&Node> = self
            .entries
            .iter()
            .filter(|it| it.as_str().is_some_and(|it| !is_override(it) && keeps(it)))
            .collect();
        let is_kept = kept.iter().filter_map(|entry| entry.as_str()).any(|pattern| self.fits(pattern, file));
        let left_out = || marked('!', Self::fits).or(kept.first().copied().filter(|_| !is_kept));
        match marked('-', Self::names).or_else(|| left_out().filter(|_| marked('+', Self::names).is_none())) {
            Some(entry) => switched_off(entry),
            None => Fact::yes("No pattern turns it off."),
        }
    }

    /// For a list that changes another: the last entry that fits the file decides, if any does.
    pub fn last_word(&self, file: &Path) -> Option<Fact> {
        self.entries.iter().rev().find_map(|entry| {
            let text = entry.as_str()?;
            let fits = match text.strip_prefix(['+', '-']) {
                Some(path) => self.names(path, file),
                None => self.fits(text.trim_start_matches('!'), file),
            };
            fits.then(|| {
                if text.starts_with(['!', '-']) {
                    switched_off(entry)
                } else {
                    Fact::yes("A pattern turns it on.")
                }
            })
        })
    }

    fn fits(&self, pattern: &str, file: &Path) -> bool {
        let pattern = self.at_home(pattern);
        [&self.relative(file), name_of(file), &file.to_string_lossy()]
            .iter()
            .any(|text| glob::path_matches(&pattern, text))
    }

    fn names(&self, path: &str, file: &Path) -> bool {
        let path = self.at_home(path.strip_prefix("./").unwrap_or(path));
        path == self.relative(file) || path == file.to_string_lossy()
    }

    fn at_home(&self, pattern: &str) -> String {
        pattern
            .strip_prefix("~/")
            .map_or_else(|| pattern.to_owned(), |rest| format!("{}/{rest}", self.machine.home().display()))
    }

    fn relative(&self, file: &Path) -> String {
        crate::hosts::in_process::relative(self.base, file)
    }
}

pub fn switched_off(entry: &Node) -> Fact {
    PI.cause("entry-off").at(entry.origin()).no()
}
