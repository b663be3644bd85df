//! The data in `tables/`, which is compiled in.

/// Parses `tables/<name>.toml`. The name may come in parts.
macro_rules! built_in_table {
    ($($name:literal),+) => {
        toml::from_str(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tables/", $($name,)+ ".toml")))
            .expect("a built-in table is valid")
    };
}
pub(crate) use built_in_table;
