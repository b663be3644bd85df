//! Questions about a module's text. The answers are hints: only running it shows what it does.

use std::path::Path;
use std::sync::Arc;

use super::tokens::{self, Class, Token};
use crate::hosts::kit::Profile;
use crate::model::{Origin, Route, RouteSource, Source};

/// A longer file is a bundle, in which a word says little about the plugin itself.
const LONGEST: usize = 128 << 10;

pub struct ModuleText {
    source: Arc<Source>,
    tokens: Vec<Token>,
}

/// A static `import` or `export … from`.
pub struct Import<'a> {
    pub name: &'a str,
    pub at: Origin,
    /// It survives TypeScript's removal of imports that only name types.
    pub is_run: bool,
}

impl ModuleText {
    pub fn of(source: Arc<Source>) -> Option<Self> {
        let tokens =
            Some(&source.text).filter(|text| text.len() <= LONGEST).and_then(|it| tokens::split(it))?;
        Some(Self { source, tokens })
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// As written. Empty past the end.
    pub fn raw(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| &self.source.text[token.span.clone()])
    }

    /// What is between the quotes, if this token is a string with no substitution.
    pub fn string(&self, index: usize) -> Option<&str> {
        let raw =
            self.tokens.get(index).filter(|token| token.class == Class::Text).map(|_| self.raw(index))?;
        raw.get(1..raw.len() - 1).filter(|inner| !inner.contains("${"))
    }

    /// A string, a regex, a number or a boolean.
    pub fn is_literal(&self, index: usize) -> bool {
        self.tokens.get(index).is_some_and(|token| matches!(token.class, Class::Text | Class::Regex))
            || matches!(self.raw(index), "true" | "false")
            || self.raw(index).starts_with(|letter: char| letter.is_ascii_digit())
    }

    pub fn depth(&self, index: usize) -> usize {
        self.tokens.get(index).map_or(0, |token| token.depth)
    }

    /// The bracket that closes the one at `open`.
    pub fn closer(&self, open: usize) -> usize {
        (open + 1..self.tokens.len()).find(|index| self.depth(*index) <= self.depth(open)).unwrap_or(open)
    }

    /// The value of `key: value` in the object literal that opens at `open`.
    pub fn member(&self, open: usize, key: &str) -> Option<usize> {
        let is_key = |index: &usize| {
            self.depth(*index) == self.depth(open) + 1
                && self.string(*index).unwrap_or(self.raw(*index)) == key
                && self.raw(index + 1) == ":"
        };
        (open..self.closer(open)).find(is_key).map(|index| index + 2)
    }

    /// Where the value starts that the top-level declaration at `keyword` gives its name.
    pub fn declared_value(&self, keyword: usize) -> Option<usize> {
        let declares = self.depth(keyword) == 0 && matches!(self.raw(keyword), "const" | "let" | "var");
        let is_end = |at: &usize| {
            self.depth(*at) == 0 && matches!(self.raw(*at), "=" | ";" | "export" | "const" | "let")
        };
        let equals =
            (keyword + 2..keyword + 24).find(is_end).filter(|at| declares && self.raw(*at) == "=")?;
        Some(equals + 1)
    }

    /// The value at `index`, or if that is just the name of a top-level constant, the constant's.
    pub fn resolved(&self, index: usize) -> usize {
        let pattern = format!("const {}", self.raw(index));
        let is_whole = !matches!(self.raw(index + 1), "." | "(" | "[");
        let value = self.find_all(&pattern).find_map(|keyword| self.declared_value(keyword));
        value.filter(|_| is_whole).unwrap_or(index)
    }

    /// Whether tokens from `start` on fit a pattern: words separated by spaces, in which `_` is any
    /// token and `'text` is a string with that text in any quotes.
    pub fn fits(&self, start: usize, pattern: &str) -> bool {
        pattern.split(' ').zip(start..).all(|(wanted, index)| match wanted.strip_prefix('\'') {
            Some(text) => self.string(index) == Some(text),
            None => wanted == "_" || self.raw(index) == wanted,
        })
    }

    /// Where each run of tokens that [fits](Self::fits) starts.
    pub fn find_all<'a>(&'a self, pattern: &'a str) -> impl Iterator<Item = usize> + 'a {
        (0..self.tokens.len()).filter(move |start| self.fits(*start, pattern))
    }

    /// The first run that fits any of the patterns.
    pub fn find(&self, patterns: &[&str]) -> Option<Origin> {
        patterns.iter().find_map(|pattern| {
            let start = self.find_all(pattern).next()?;
            Some(self.origin(start, start + pattern.matches(' ').count()))
        })
    }

    pub fn has(&self, patterns: &[&str]) -> bool {
        self.find(patterns).is_some()
    }

    /// From one token to another.
    pub fn origin(&self, first: usize, last: usize) -> Origin {
        match self.tokens.get(first).zip(self.tokens.get(last).or(self.tokens.last())) {
            Some((first, last)) => Origin::new(&self.source, first.span.start..last.span.end),
            None => Origin::file(self.path()),
        }
    }

    /// The `name` of the object that is the default export.
    pub fn exported_name(&self) -> Option<&str> {
        let exported = self.resolved(self.find_all("export default").next()? + 2);
        self.string(self.resolved(self.member(exported, "name")?))
    }

    /// Adds a route for each new tool that it registers by a literal name.
    pub fn add_tools(&self, host: &Profile, routes: &mut Vec<Route>) {
        for call in self.find_all("registerTool (") {
            let given = self.resolved(call + 2);
            // A helper such as `createTool({…})` may stand around the object.
            let object = if self.fits(given, "_ ( {") { given + 2 } else { given };
            let Some(at) = self.member(object, "name").filter(|_| self.raw(object) == "{") else { continue };
            let is_new =
                |name: &&str| host.table.route(name).is_none() && routes.iter().all(|it| it.tool != *name);
            if let Some(name) = self.string(at).filter(is_new) {
                let origin = Some(self.origin(at, at));
                routes.push(Route { origin, ..host.unlisted_route(name, RouteSource::Configured) });
            }
        }
    }

    pub fn imports(&self) -> Vec<Import<'_>> {
        let statements = self.find_all("import").chain(self.find_all("export"));
        statements.filter(|start| self.depth(*start) == 0).filter_map(|start| self.import_at(start)).collect()
    }

    fn import_at(&self, start: usize) -> Option<Import<'_>> {
        let is_clause = |index: &usize| {
            self.tokens[*index].class == Class::Word || matches!(self.raw(*index), "{" | "}" | "," | "*")
        };
        let end = (start + 1..self.tokens.len())
            .find(|index| !is_clause(index) || matches!(self.raw(*index), "import" | "export"))?;
        let name = self.string(end).filter(|_| matches!(self.raw(end - 1), "from" | "import"))?;
        let is_used = |binding: usize| {
            let is_value = |index: usize| matches!(self.raw(index + 1), "(" | "." | "[");
            self.tokens[binding].class == Class::Word
                && (end..self.tokens.len())
                    .any(|index| self.raw(index) == self.raw(binding) && is_value(index))
        };
        let is_typescript = super::has_ending(self.path(), &["ts", "mts", "cts", "tsx"]);
        let is_run = self.raw(start + 1) != "type"
            && (!is_typescript
                || self.raw(start) == "export"
                || end == start + 1
                || (start + 1..end - 1).any(is_used));
        Some(Import { name, at: self.origin(end, end), is_run })
    }
}
