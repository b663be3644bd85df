//! Says on stderr how far a probe has got: a bar on a terminal, and a line now and then in a log.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use crate::render::terminal;
use crate::text::redact;

const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub struct Progress {
    /// Wiped when dropped.
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Progress {
    pub fn of(steps: usize) -> Result<Self> {
        let style =
            ProgressStyle::with_template("Probing [{bar:30}] {pos}/{len} {wide_msg}")?.progress_chars("=> ");
        let bar = ProgressBar::new(steps.try_into()?).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(200));
        Ok(Self { bar, last_line: Mutex::new(Instant::now()) })
    }

    pub fn step(&self, hook: &str) {
        let hook = || terminal::plain(&redact::text(hook));
        self.bar.inc(1);
        let mut last_line = self.last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.bar.is_hidden() {
            self.bar.set_message(hook());
        } else if last_line.elapsed() >= BETWEEN_LINES {
            *last_line = Instant::now();
            let (done, all) = (self.bar.position(), self.bar.length().unwrap_or_default());
            drop(writeln!(io::stderr(), "Probing {}: {done} of {all} steps done", hook()));
        }
    }
}
