//! `[install]`: the signs that a host is in use, and its version.

use serde::Deserialize;

use crate::machine::Machine;
use crate::model::Version;

/// Signs choose what is audited, and never change a status.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Install {
    /// The name that the host is started by.
    pub program: String,
    /// Its npm package.
    pub package: Option<String>,
    /// Programs on `PATH` that are a sign of it.
    #[serde(default)]
    pub programs: Vec<String>,
    /// Signs relative to the project or its git root.
    pub in_project: Vec<String>,
    /// Other signs, written as in `[places]`.
    #[serde(default)]
    pub elsewhere: Vec<String>,
}

impl Install {
    /// The version of the package, found above the file that the program resolves to, or beside a shim.
    pub fn npm_version(&self, machine: &Machine) -> Option<Version> {
        #[derive(Deserialize)]
        struct Manifest {
            name: String,
            version: String,
        }
        let package = self.package.as_ref()?;
        let found = machine.which(&self.program)?;
        let real = machine.real(&found)?;
        let beside_shim = found.with_file_name("node_modules").join(package);
        real.ancestors().skip(1).take(6).chain([beside_shim.as_path()]).find_map(|folder| {
            let from = folder.join("package.json");
            let manifest: Manifest = serde_json::from_str(&machine.peek(&from)?).ok()?;
            (manifest.name == *package).then_some(Version { number: manifest.version, from })
        })
    }
}
