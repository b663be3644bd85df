//! Draws a report. Names no host.

mod drift;
pub mod explain;
mod groups;
mod map;
pub mod markdown;
pub mod matrix;
mod notes;
pub mod onboard;
pub mod terminal;
pub mod text;

pub fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(|text| text + "\n")
}
