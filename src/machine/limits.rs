//! Limits on input, each well above real use. Past one, the input is refused and named.

use std::time::Duration;

/// A config file or a script.
pub const FILE_BYTES: u64 = 16 << 20;
/// A baseline, or a file of evidence rows. A thousand projects make about 100 MiB of rows.
pub const STORED_BYTES: u64 = 512 << 20;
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
/// Folders in one search for a host's files.
pub const FOLDERS: usize = 20_000;
/// Matching one JavaScript regex against one name.
pub const REGEX_TIME: Duration = Duration::from_millis(250);
