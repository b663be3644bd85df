//! macOS's `sandbox-exec`. It is deprecated and cannot nest, so it is tested before each use.

use std::ffi::OsString;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};

use crate::process::{self, Job};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// Later rules win. Mach services stay closed, but for the few that any process needs, because
/// they reach the keychain and can start programs outside the sandbox.
const RULES: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (regex #"^/dev/fd/"))
"#;

/// The words to put before a command. Paths go in as parameters, so none needs quoting.
pub fn prefix(writable: &Path, hidden: &[PathBuf]) -> Vec<OsString> {
    let mut words = vec![OsString::from(PROGRAM)];
    let mut profile = RULES.to_owned();
    let denials = hidden.iter().map(|path| ("deny file-read-data", path.as_path()));
    for (index, (rule, path)) in denials.chain([("allow file-read-data file-write*", writable)]).enumerate() {
        profile.push_str(&format!("({rule} (subpath (param \"P{index}\")))\n"));
        let mut definition = OsString::from(format!("P{index}="));
        definition.push(path);
        words.extend(["-D".into(), definition]);
    }
    words.extend(["-p".into(), profile.into()]);
    words
}

pub fn check() -> Result<(), String> {
    confines(prefix).map_err(|error| format!("sandbox-exec cannot be relied on here: {error:#}"))
}

/// Has a shell try one thing that must work and three that must not, and reads the effects back.
fn confines(prefix: impl Fn(&Path, &[PathBuf]) -> Vec<OsString>) -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let outside = scratch.path().canonicalize()?;
    let (inside, secret) = (outside.join("inside"), outside.join("secret"));
    fs::create_dir(&inside)?;
    fs::write(&secret, "secret")?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let port = listener.local_addr()?.port();
    let script = format!("/bin/cat ../secret >copied; echo >../escaped; echo >/dev/tcp/127.0.0.1/{port}");
    let mut argv = prefix(&inside, &[secret]);
    argv.extend(["/bin/bash", "-c", &script].map(OsString::from));
    let finished = process::run(&Job::new(argv, &inside, Duration::from_secs(30)))?.finished;
    let copied = fs::read(inside.join("copied")).ok().with_context(|| super::complaint(&finished))?;
    ensure!(copied.is_empty(), "a hidden file was read");
    ensure!(!outside.join("escaped").exists(), "a file outside the copy was written");
    ensure!(listener.accept().is_err(), "a connection was made");
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_wrapper_that_confines_nothing_is_found_out() {
        let error = confines(|_, _| Vec::new()).unwrap_err();
        assert_eq!(error.to_string(), "a hidden file was read");
    }

    #[test]
    fn a_wrapper_that_starts_nothing_is_found_out() {
        assert!(confines(|_, _| vec!["/usr/bin/true".into()]).is_err());
    }
}
