//! Carries one guard, written as a Claude Code hook, to every host.
//!
//! [`adapter`] is `census hook`, which runs at each call. [`wiring`] is `census wire`, which registers it.

pub mod adapter;
mod calls;
pub mod credit;
mod guard;
mod invocation;
pub mod project;
pub mod shim;
pub mod wiring;

pub use invocation::{Invocation, Wired};
