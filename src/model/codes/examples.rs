//! A broken and a mended example for each code.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::CodeSpec;
use crate::tables::built_in_table;

/// The part of an entry in `tables/examples.toml` that is shown. The rest tells a test how to run it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Example {
    pub file: Option<String>,
    pub broken: String,
    pub mended_file: Option<String>,
    pub mended: String,
    pub note: Option<String>,
}

impl CodeSpec {
    pub fn example(&self) -> Option<Example> {
        let mut examples: BTreeMap<String, Example> = built_in_table!("examples");
        examples.remove(self.id)
    }
}
