//! Reads a host's SQLite database while the host may be writing it, and writes nothing beside it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::machine::{InputState, Machine};
use crate::model::Cause;

const ATTEMPTS: usize = 3;
const BUSY: Duration = Duration::from_millis(250);

/// Runs `query` on one consistent state of the database, and logs the file as an input.
pub fn read<T>(
    machine: &Machine,
    path: &Path,
    query: impl Fn(&Connection) -> rusqlite::Result<T>,
) -> Result<T, Cause> {
    let real = machine.real(path).filter(|real| machine.is_file(real));
    let Some((real, file)) = real.zip(machine.on_disk(path)) else {
        return Err(machine.unreadable(path, &"it is not an ordinary file"));
    };
    let (log, index) = (beside(&real, "-wal"), beside(&real, "-shm"));
    if [&log, &index].iter().any(|side| machine.exists(side) && !machine.is_file(side)) {
        return Err(machine.unreadable(path, &"its write-ahead log is not an ordinary file"));
    }
    let state = || [&real, &log].map(|path| machine.stat(path).map(|stat| (stat.len, stat.modified)));
    for _ in 0..ATTEMPTS {
        let before = state();
        let access = match (machine.exists(&log), machine.exists(&index)) {
            (true, true) => Access::Shared,
            (true, false) => Access::OrphanedLog,
            (false, _) => Access::Closed,
        };
        let result = access.open(&file).and_then(|database| query(&database));
        // Without locks, only unchanged files show that the host did not write meanwhile.
        if (access == Access::Shared && result.is_ok()) || before == state() {
            machine.log(path, InputState::Read, None);
            return result.map_err(|error| machine.unreadable(path, &error));
        }
    }
    Err(machine.unreadable(path, &"it kept changing while it was read"))
}

/// A plain read-only connection creates the side files of a write-ahead database, and writes to the index.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// No log, so the main file holds everything.
    Closed,
    /// A log and its index, as while the host runs. SQLite's own locks give a snapshot.
    Shared,
    /// A log with no index, as in a copy. The index is rebuilt in memory.
    OrphanedLog,
}

impl Access {
    fn open(self, file: &Path) -> rusqlite::Result<Connection> {
        let options = match self {
            Self::Closed => "immutable=1",
            Self::Shared => "readonly_shm=1",
            Self::OrphanedLog if cfg!(windows) => "vfs=win32-none",
            Self::OrphanedLog => "vfs=unix-none",
        };
        let path = file.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let database = Connection::open_with_flags(format!("file:{path}?{options}"), flags)?;
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // A view under a table's name could compute for ever.
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        database.busy_timeout(BUSY)?;
        if self == Self::OrphanedLog {
            database.pragma_update(None, "locking_mode", "exclusive")?;
        }
        database.execute_batch("BEGIN")?;
        Ok(database)
    }
}

fn beside(database: &Path, ending: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
