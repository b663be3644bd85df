//! Evidence rows, their validity, and the state folder.

mod boundary;
mod destination;
mod later;
mod row;
mod saved;
mod state;

pub use boundary::{Boundaries, Boundary, Terms};
pub use row::{Observation, Observed, SCHEMA};
pub use saved::Saved;
pub use state::{State, Verb};
