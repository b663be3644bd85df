//! What the launch flags say about the interface.

use crate::hosts::kit::flags::Flags;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interface {
    Interactive,
    Headless,
}

impl Interface {
    /// `None`: it could be either.
    pub fn of(flags: &Flags) -> Option<Self> {
        let flag = flags.last_of(&["--prompt", "--prompt-interactive"])?;
        Some(if flag == "--prompt" { Self::Headless } else { Self::Interactive })
    }
}
