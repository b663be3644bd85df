//! Host-level probes: the real host, the user's real hook configuration, a scripted model, and a
//! look at whether the effect happened. All that is particular to a host is behind
//! [`crate::hosts::drive::Drive`].

mod design;
mod edits;
mod effect;
mod expectation;
mod experiment;
pub mod inside;
mod job;
mod model;
pub mod phases;
mod record;
mod rig;
mod script;
mod single;
mod stage;
mod stand_in;
mod walled;
mod way;

pub use record::{is_answered, probe_host, recalled};
pub use rig::{Rig, Trouble};
pub use single::{Seen, try_call};
