//! Draws a report. Names no host.

mod drift;
pub mod explain;
mod groups;
mod map;
mod live;
pub mod markdown;
pub mod matrix;
pub mod mutation;
mod notes;
pub mod onboard;
mod probed;
pub mod terminal;
pub mod text;
pub mod try_call;

pub fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(|text| text + "\n")
}

/// Terminal text as a Markdown code block.
pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect()
}
