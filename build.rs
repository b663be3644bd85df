//! Turns `tables/**/*.toml` into JSON, which every run parses several times faster.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tables");
    convert(Path::new("tables"), &PathBuf::from(env::var("OUT_DIR")?))
}

fn convert(from: &Path, to: &Path) -> Result<(), Box<dyn Error>> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        if source.is_dir() {
            convert(&source, &target)?;
        } else if source.extension().is_some_and(|extension| extension == "toml") {
            let table: toml::Table = fs::read_to_string(&source)?
                .parse()
                .map_err(|error| format!("{}: {error}", source.display()))?;
            fs::write(target.with_extension("json"), serde_json::to_string(&table)?)?;
        }
    }
    Ok(())
}
