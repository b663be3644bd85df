//! Whether census has been asked to stop.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

pub(super) static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// census was asked to stop. What a process said by then is no answer.
#[derive(Debug, Clone, Copy)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub fn check_interrupt() -> Result<(), Interrupted> {
    if INTERRUPTED.load(Ordering::SeqCst) { Err(Interrupted) } else { Ok(()) }
}

#[derive(Clone, Copy)]
pub enum Stop {
    Kill,
    /// For another census, which must first end the groups that it has started.
    Ask,
}
