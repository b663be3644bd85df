//! Runs other people's code, on a throw-away view of the machine.

pub mod caller;
pub mod destination;
pub mod guard;
pub mod live;
pub mod one_call;
pub mod phases;
