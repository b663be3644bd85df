//! What every host needs, written once and driven by its tables.

mod notation;
pub mod shape;
