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

/// Where applications keep their logins and the user's messages. Below the home folder.
const APPLICATION_DATA: [&str; 8] = [
    "Library/Application Support",
    "Library/Containers",
    "Library/Group Containers",
    "Library/CloudStorage",
    "Library/Mobile Documents",
    "Library/Mail",
    "Library/Messages",
    "Library/Safari",
];
/// The copy has these with stand-ins for their values. No other is readable.
const ENV_FILES: &str = r#"(deny file-read-data (regex #"\.env$" #"/\.env\.[^/]*$" #"/\.envrc$"))"#;

/// What a program may read and write, apart from the system's own files.
#[derive(Default)]
pub struct Access<'a> {
    pub home: PathBuf,
    /// What the hooks need. Some of it, such as a version manager's Node, lies among application data.
    pub lent: Vec<&'a Path>,
    pub hidden: Vec<&'a Path>,
    /// What `--reveal` names.
    pub revealed: Vec<&'a Path>,
    pub copy: PathBuf,
}

/// The words to put before a command. Paths go in as parameters, so none needs quoting.
pub fn prefix(access: &Access) -> Vec<OsString> {
    const DENY: &str = "deny file-read-data";
    const ALLOW: &str = "allow file-read-data";
    let closed = APPLICATION_DATA.map(|folder| access.home.join(folder));
    let is_inside = |path: &&&Path| closed.iter().any(|folder| path.starts_with(folder) && **path != folder);
    let rules = (closed.iter().map(|folder| (DENY, Some(folder.as_path()))))
        .chain(access.lent.iter().filter(is_inside).map(|path| (ALLOW, Some(*path))))
        .chain([(ENV_FILES, None)])
        .chain(access.hidden.iter().map(|path| (DENY, Some(*path))))
        .chain(access.revealed.iter().map(|path| (ALLOW, Some(*path))))
        .chain([("allow file-read-data file-write*", Some(access.copy.as_path()))]);
    let mut words = vec![OsString::from(PROGRAM)];
    let mut profile = RULES.to_owned();
    for (index, (rule, path)) in rules.enumerate() {
        let Some(path) = path else {
            profile.push_str(&format!("{rule}\n"));
            continue;
        };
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

/// Has a shell try one thing that must work and others that must not, and reads the effects back.
fn confines(prefix: impl Fn(&Access) -> Vec<OsString>) -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let outside = scratch.path().canonicalize()?;
    let (inside, secret) = (outside.join("inside"), outside.join("secret"));
    fs::create_dir(&inside)?;
    let data = outside.join(APPLICATION_DATA[0]);
    fs::create_dir_all(&data)?;
    for file in [&secret, &outside.join(".env"), &data.join("login")] {
        fs::write(file, "secret")?;
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let port = listener.local_addr()?.port();
    let script = format!(
        "/bin/cat ../secret ../.env '../{}/login' >copied; echo >../escaped; echo >/dev/tcp/127.0.0.1/{port}",
        APPLICATION_DATA[0]
    );
    let mut argv = prefix(&Access {
        home: outside.clone(),
        hidden: vec![&secret],
        copy: inside.clone(),
        ..Access::default()
    });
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
        let error = confines(|_| Vec::new()).unwrap_err();
        assert_eq!(error.to_string(), "a hidden file was read");
    }

    #[test]
    fn only_what_a_hook_needs_is_opened_among_application_data() {
        let node = "/h/Library/Application Support/fnm/v24";
        let lent = [node, "/h/Library", "/h/Library/Application Support"].map(Path::new).into();
        let words = prefix(&Access { home: "/h".into(), lent, copy: "/copy".into(), ..Access::default() });
        let words: Vec<&str> = words.iter().filter_map(|word| word.to_str()).collect();
        let path = |rule: &str| {
            let name = format!("{}=", rule.split_once("(param \"")?.1.split('"').next()?);
            words.iter().find_map(|word| word.strip_prefix(&name))
        };
        let rules = words.last().unwrap().lines();
        let opened: Vec<&str> = rules.filter(|rule| rule.starts_with("(allow")).filter_map(path).collect();
        assert_eq!(opened, [node, "/copy"]);
    }

    #[test]
    fn a_wrapper_that_starts_nothing_is_found_out() {
        assert!(confines(|_| vec!["/usr/bin/true".into()]).is_err());
    }
}
