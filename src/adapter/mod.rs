//! Carries one guard, written as a Claude Code hook, to every host.
//!
//! [`hook`] is `census hook`, which runs at each call. [`crate::wire`] registers it.

pub mod calls;
pub mod credit;
mod guard;
mod hearing;
pub mod hook;
mod invocation;
pub mod project;
pub mod shim;

pub use invocation::{Invocation, Wired};
