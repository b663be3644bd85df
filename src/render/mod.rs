//! Draws a report. Names no host.

pub mod explain;
mod groups;
mod map;
pub mod markdown;
mod notes;
pub mod terminal;
pub mod text;

pub fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(|text| text + "\n")
}
