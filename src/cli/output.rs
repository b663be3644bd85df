//! Results go to stdout or `--output`, complaints to stderr.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};

use super::options::{Format, Formats, Output};
use crate::render::terminal;

impl Output {
    /// For a result that comes as text, Markdown and JSON.
    pub fn emit_as<T: serde::Serialize>(
        &self,
        result: &T,
        text: impl Fn(&T) -> String,
        markdown: impl Fn(&T) -> String,
    ) -> Result<()> {
        self.emit(match self.format {
            Format::Text => text(result),
            Format::Markdown => markdown(result),
            Format::Json => crate::render::json(result)?,
        })
    }

    /// For a result whose Markdown is its text, as a code block.
    pub fn emit_text<T: serde::Serialize>(&self, result: &T, text: impl Fn(&T) -> String) -> Result<()> {
        self.emit_as(result, &text, |result| crate::render::indented(&text(result)))
    }
}

impl<F: Formats> Output<F> {
    /// Whether a person reads the result as it is printed, so that stderr need not repeat it.
    pub fn is_on_screen(&self) -> bool {
        self.format == F::TEXT && self.output.is_none()
    }

    /// `document` is already in the format that was asked for.
    pub fn emit(&self, document: String) -> Result<()> {
        let has = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let colour = self.output.is_none()
            && !has("NO_COLOR")
            && (io::stdout().is_terminal() || has("CLICOLOR_FORCE"));
        let document = if self.format == F::TEXT { terminal::finished(&document, colour) } else { document };
        match &self.output {
            Some(path) => crate::edit::write_output(path, &document)
                .with_context(|| format!("cannot write {}", path.display())),
            None => print(&document),
        }
    }
}

/// A reader that has seen enough is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the result"),
    }
}

/// Writes one line. A message may quote a hostile name, so line breaks in it are shown escaped.
pub fn complain(message: &str) {
    drop(writeln!(io::stderr(), "census: {}", terminal::plain(&crate::text::redact::text(message))));
}
