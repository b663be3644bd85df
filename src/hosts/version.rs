//! Reads the version of a host that npm installed.

use crate::machine::Machine;
use crate::model::Version;

/// The version of `package`, found above the file that `program` resolves to, or beside a shim.
pub fn npm_version(machine: &Machine, program: &str, package: &str) -> Option<Version> {
    #[derive(serde::Deserialize)]
    struct Manifest {
        name: String,
        version: String,
    }
    let found = machine.which(program)?;
    let real = machine.real(&found)?;
    let beside_shim = found.with_file_name("node_modules").join(package);
    real.ancestors().skip(1).take(6).chain([beside_shim.as_path()]).find_map(|folder| {
        let from = folder.join("package.json");
        let manifest: Manifest = serde_json::from_str(&machine.peek(&from)?).ok()?;
        (manifest.name == package).then_some(Version { number: manifest.version, from })
    })
}
