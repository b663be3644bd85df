//! Parsers that keep the place of what they read.

pub mod document;
pub mod dotenv;
pub mod glob;
pub mod powershell;
pub mod shell;
