//! The data in `tables/`, as `build.rs` leaves it.

/// Parses `tables/<name>.toml`. The name may come in parts.
macro_rules! built_in_table {
    ($($name:literal),+) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $($name,)+ ".json")))
            .expect("a built-in table is valid")
    };
}
pub(crate) use built_in_table;
