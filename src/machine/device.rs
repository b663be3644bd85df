//! Settings that device management puts in a Mac's profiles or in the Windows registry, as JSON.

use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Machine, Os, Read};

const PROFILES: &str = "/Library/Managed Preferences";

#[derive(Debug, Clone, Copy)]
pub enum Hive {
    Machine,
    User,
}

impl Machine {
    /// Where a Mac keeps an application's managed preferences: this user's, then the device's.
    pub fn profiles(&self, domain: &str) -> Vec<PathBuf> {
        let user = self.env("USER").map(AsRef::as_ref);
        let owners = [user, self.home.file_name(), Some("".as_ref())].into_iter().flatten();
        let mut files: Vec<PathBuf> = owners
            .filter(|_| self.os == Os::Mac)
            .map(|owner| Path::new(PROFILES).join(owner).join(format!("{domain}.plist")))
            .collect();
        files.dedup();
        files
    }

    /// Reads a property list, XML or binary, and logs it as an input.
    pub fn read_profile(&self, path: &Path) -> Read {
        let parse = |bytes| plist::Value::from_reader(Cursor::new(bytes)).map_err(io::Error::other);
        let json = self.bytes(path).and_then(parse).and_then(|list| {
            as_json(list).ok_or_else(|| io::Error::other("it holds a value that JSON has no form for"))
        });
        self.logged(path, json.map(|json| format!("{json:#}\n")))
    }

    /// Reads one text value of the registry. Only the machine that census runs on has one.
    pub fn read_registry(&self, hive: Hive, key: &str, value: &str) -> Read {
        if !self.has_registry() {
            return Read::Absent;
        }
        let top = match hive {
            Hive::Machine => "HKLM",
            Hive::User => "HKCU",
        };
        self.logged(Path::new(&format!(r"{top}\{key}\{value}")), registry_text(hive, key, value))
    }

    pub fn has_registry(&self) -> bool {
        self.os == Os::Windows && self.disk() == Os::Windows && !self.project_only()
    }
}

/// `None` where `plutil -convert json` fails too: on dates and raw data.
fn as_json(value: plist::Value) -> Option<Value> {
    match value {
        plist::Value::Dictionary(members) => {
            members.into_iter().map(|(key, value)| Some((key, as_json(value)?))).collect()
        }
        plist::Value::Array(items) => items.into_iter().map(as_json).collect(),
        plist::Value::Boolean(flag) => Some(flag.into()),
        plist::Value::Integer(number) => number.as_signed().map(Value::from),
        plist::Value::Real(number) => Some(number.into()),
        plist::Value::String(text) => Some(text.into()),
        _ => None,
    }
}

#[cfg(windows)]
fn registry_text(hive: Hive, key: &str, value: &str) -> io::Result<String> {
    let top = match hive {
        Hive::Machine => winreg::enums::HKEY_LOCAL_MACHINE,
        Hive::User => winreg::enums::HKEY_CURRENT_USER,
    };
    winreg::RegKey::predef(top).open_subkey(key)?.get_value(value)
}

#[cfg(not(windows))]
fn registry_text(_: Hive, _: &str, _: &str) -> io::Result<String> {
    Err(io::ErrorKind::Unsupported.into())
}
