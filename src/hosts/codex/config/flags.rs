//! Launch flags.

use toml::{Table, Value};

use crate::machine::limits;

/// Switches and subcommands that change nothing that census reports.
const HARMLESS: &[&str] = &[
    "--skip-git-repo-check",
    "--ephemeral",
    "--json",
    "--oss",
    "--no-alt-screen",
    "--no-daemon",
    "--approve-for-me",
    "--last",
    "--all",
    "-",
];
/// The same, for flags that take a value.
const HARMLESS_WITH_VALUE: &[&str] = &[
    "-m",
    "--model",
    "-i",
    "--image",
    "-a",
    "--ask-for-approval",
    "-o",
    "--output-last-message",
    "--output-schema",
    "--local-provider",
    "--add-dir",
    "--color",
    "--thread-source",
    "--cyber-access-program",
];

#[derive(Debug, Default)]
pub struct Flags {
    pub profile: Option<String>,
    pub start_folder: Option<String>,
    pub bypass_sandbox: bool,
    pub bypass_hook_trust: bool,
    pub trust_project: bool,
    pub ignore_user_config: bool,
    pub ignore_rules: bool,
    /// What `-c` and the dedicated flags set, as one config table.
    pub settings: Table,
    /// Names only: a value may be a secret.
    pub unknown: Vec<String>,
}

impl Flags {
    pub fn parse(args: &[String]) -> Self {
        let mut flags = Self::default();
        let mut dedicated = Vec::new();
        let mut args = args.iter().map(String::as_str).take_while(|arg| *arg != "--");
        while let Some(arg) = args.next() {
            let (name, attached) = split(arg);
            let mut value = || attached.or_else(|| args.next()).unwrap_or_default();
            match name {
                "-c" | "--config" => flags.set_from_text(value()),
                "--enable" => dedicated.push((format!("features.{}", value()), Value::Boolean(true))),
                "--disable" => dedicated.push((format!("features.{}", value()), Value::Boolean(false))),
                "-s" | "--sandbox" => dedicated.push(("sandbox_mode".to_owned(), value().into())),
                "--search" => dedicated.push(("web_search".to_owned(), "live".into())),
                "-p" | "--profile" => flags.profile = Some(value().to_owned()),
                "-C" | "--cd" => flags.start_folder = Some(value().to_owned()),
                "--dangerously-bypass-approvals-and-sandbox" | "--yolo" => flags.bypass_sandbox = true,
                "--dangerously-bypass-hook-trust" => flags.bypass_hook_trust = true,
                "--trust" => flags.trust_project = true,
                "--ignore-user-config" => flags.ignore_user_config = true,
                "--ignore-rules" => flags.ignore_rules = true,
                _ if HARMLESS_WITH_VALUE.contains(&name) => _ = value(),
                // A word without a dash is a subcommand or the prompt.
                _ if HARMLESS.contains(&name) || !name.starts_with('-') => {}
                _ => flags.unknown.push(name.to_owned()),
            }
        }
        // A dedicated flag beats `-c`, and `--disable` beats `--enable`, whatever their order.
        dedicated.sort_by_key(|(_, value)| value.as_bool() == Some(false));
        for (path, value) in dedicated {
            set(&mut flags.settings, &path, value);
        }
        flags
    }

    /// `key=value`, where a value that is not TOML is a string.
    fn set_from_text(&mut self, text: &str) {
        let pair = text.split_once('=').filter(|(path, _)| path.split('.').count() <= limits::DEPTH);
        let Some((path, raw)) = pair else {
            return self.unknown.push("-c".to_owned());
        };
        let parsed = format!("value = {raw}").parse::<Table>().ok().and_then(|mut one| one.remove("value"));
        let value = parsed.unwrap_or_else(|| raw.trim().trim_matches(['"', '\'']).into());
        set(&mut self.settings, path.trim(), value);
    }
}

/// A flag's name, and the value in `--name=value`, `-n=value` or `-nvalue`.
fn split(arg: &str) -> (&str, Option<&str>) {
    if arg.starts_with("--") {
        return arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value)));
    }
    match arg.split_at_checked(2).filter(|(name, value)| name.starts_with('-') && !value.is_empty()) {
        Some((name, value)) => (name, Some(value.strip_prefix('=').unwrap_or(value))),
        None => (arg, None),
    }
}

/// Codex splits the path at every dot, and keeps quotes as part of a key.
fn set(table: &mut Table, path: &str, value: Value) {
    let Some((first, rest)) = path.split_once('.') else {
        table.insert(path.to_owned(), value);
        return;
    };
    let mut inner = match table.remove(first) {
        Some(Value::Table(inner)) => inner,
        Some(_) | None => Table::new(),
    };
    set(&mut inner, rest, value);
    table.insert(first.to_owned(), Value::Table(inner));
}
