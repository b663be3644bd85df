//! What a hook's command starts, and whether that is a known product.

pub mod catalogue;
pub mod command;
pub mod harm;
pub mod idle;
pub mod intent;
pub mod sources;
pub mod sway;
