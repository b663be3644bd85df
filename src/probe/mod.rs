//! Runs other people's code, on a throw-away view of the machine.

pub mod live;
pub mod process;
pub mod sandbox;
pub mod workspace;
