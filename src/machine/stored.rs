//! Reads back what an earlier run wrote. A damaged file, or one of another schema, is refused.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

/// A pipe will do, as in `--baseline <(git show main:baseline.json)`; a device would never end.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let kind = path.metadata()?.file_type();
    ensure!(!kind.is_dir(), "it is a folder");
    #[cfg(unix)]
    ensure!(kind.is_file() || std::os::unix::fs::FileTypeExt::is_fifo(&kind), "it is not an ordinary file");
    let mut bytes = std::fs::read(path)?;
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    ensure!(!bytes.trim_ascii().is_empty(), "it is empty");
    Ok(bytes)
}

/// One JSON document of `schema`. Another schema is named as the cause before any field is.
pub fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8], schema: &str, of: impl Fn(&T) -> &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: String,
    }
    match serde_json::from_slice(bytes) {
        Ok(value) => is_known(of(&value), schema).map(|()| value),
        Err(error) => {
            if let Ok(Versioned { schema: found }) = serde_json::from_slice(bytes) {
                is_known(&found, schema)?;
            }
            bail!("it is {}: {error}", if error.is_eof() { "cut off" } else { "damaged" })
        }
    }
}

fn is_known(found: &str, known: &str) -> Result<()> {
    fn parts(schema: &str) -> Option<(&str, u64)> {
        let (name, version) = schema.split_once('/')?;
        Some((name, version.parse().ok()?))
    }
    let is_newer = parts(found).zip(parts(known)).is_some_and(|(a, b)| a.0 == b.0 && a.1 > b.1);
    ensure!(!is_newer, "its schema {found} is newer than {known}, which this census reads. Upgrade census");
    ensure!(found == known, "its schema is {found}, not {known}");
    Ok(())
}
