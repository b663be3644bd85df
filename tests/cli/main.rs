//! Tests through the binary.
#![cfg(unix)]
// Helpers unwrap as freely as the tests that call them.
#![allow(clippy::unwrap_used)]

mod baseline;
mod cases;
mod catalogue;
mod commands;
mod hosts;
mod support;
mod waivers;
