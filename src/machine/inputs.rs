//! The log of files that a run read or skipped.

use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use super::Machine;
use crate::model::spelled;

spelled! {
    InputState { Read = "read", Skipped = "skipped" }
}

#[derive(Debug, Clone)]
pub struct Input {
    pub path: PathBuf,
    pub state: InputState,
    /// Why it was skipped, or what was odd about it.
    pub why: Option<String>,
}

impl Machine {
    /// Logs a file. An entry that has a reason is not replaced by one that has none.
    pub fn log(&self, path: &Path, state: InputState, why: Option<String>) {
        let mut inputs = self.inputs.lock().unwrap_or_else(PoisonError::into_inner);
        if why.is_some() || !inputs.contains_key(path) {
            inputs.insert(path.to_owned(), Input { path: path.to_owned(), state, why });
        }
    }

    pub fn skip(&self, path: &Path, why: impl Into<String>) {
        self.log(path, InputState::Skipped, Some(why.into()));
    }

    pub fn inputs(&self) -> Vec<Input> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }
}
