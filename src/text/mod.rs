//! Text for people: English, and the removal of secrets.

pub mod json;
pub mod redact;
pub mod secret;
pub mod visible;
pub mod words;
