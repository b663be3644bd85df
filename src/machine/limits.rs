//! Limits on input, each well above real use. Past one, the input is refused and named.

use std::time::Duration;

/// A config file or a script.
pub const FILE_BYTES: u64 = 32 << 20;
/// Nesting of a JSON, TOML or YAML document.
pub const DEPTH: usize = 100;
/// Keys and values in a JSON or TOML document. Each costs up to 200 bytes while it is parsed.
pub const VALUES: usize = 1_000_000;
/// How much of one transcript line is held in memory. A longer one is judged by this head.
pub const LINE_BYTES: usize = 2 << 20;
/// One transcript, decompressed.
pub const TRANSCRIPT_BYTES: u64 = 64 << 30;
/// Symlinks followed for one path, as on Linux.
pub const SYMLINKS: usize = 40;
/// Matching one JavaScript regex against one name.
pub const REGEX_TIME: Duration = Duration::from_millis(250);
