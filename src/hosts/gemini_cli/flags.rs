//! Launch flags.

use crate::model::{Cause, Code, Fact};

/// Flags that change nothing that census judges, and take no value.
const PLAIN: &[&str] = &[
    "-d",
    "--debug",
    "-s",
    "--sandbox",
    "--no-sandbox",
    "--screen-reader",
    "--raw-output",
    "--accept-raw-output-risk",
];
/// The same, with a value.
const VALUED: &[&str] = &[
    "-m",
    "--model",
    "-o",
    "--output-format",
    "-r",
    "--resume",
    "--session-id",
    "--session-file",
    "--record-responses",
    "--include-directories",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interface {
    Interactive,
    Headless,
}

/// A list is `None` when its flag is absent.
#[derive(Default)]
pub struct Flags {
    pub skip_trust: bool,
    pub acp: bool,
    /// Absent: it could be either.
    pub interface: Option<Interface>,
    pub approval_mode: Option<String>,
    pub extensions: Option<Vec<String>>,
    pub policies: Option<Vec<String>>,
    pub admin_policies: Option<Vec<String>>,
    pub allowed_tools: Option<Vec<String>>,
    pub allowed_servers: Option<Vec<String>>,
    unknown: Option<String>,
}

impl Flags {
    pub fn parse(args: &[String]) -> Self {
        let mut flags = Self::default();
        let mut rest = args.iter().take_while(|arg| *arg != "--").peekable();
        while let Some(arg) = rest.next() {
            if !arg.starts_with('-') {
                continue;
            }
            let (name, joined) =
                arg.split_once('=').map_or((&**arg, None), |(name, value)| (name, Some(value)));
            let is_on = joined != Some("false");
            let mut value =
                || joined.or_else(|| rest.next_if(|next| !next.starts_with('-')).map(String::as_str));
            match name {
                "--skip-trust" => flags.skip_trust = is_on,
                "--acp" | "--experimental-acp" => flags.acp = is_on,
                "-y" | "--yolo" => {}
                "--approval-mode" => flags.approval_mode = value().map(|mode| mode.replace("_e", "E")),
                "-p" | "--prompt" => flags.interface = Some(Interface::Headless),
                "-i" | "--prompt-interactive" => flags.interface = Some(Interface::Interactive),
                "-e" | "--extensions" => append(&mut flags.extensions, value()),
                "--policy" => append(&mut flags.policies, value()),
                "--admin-policy" => append(&mut flags.admin_policies, value()),
                "--allowed-tools" => append(&mut flags.allowed_tools, value()),
                "--allowed-mcp-server-names" => append(&mut flags.allowed_servers, value()),
                _ if VALUED.contains(&name) => _ = value(),
                _ if PLAIN.contains(&name) => {}
                _ => _ = flags.unknown.get_or_insert_with(|| name.to_owned()),
            }
        }
        flags
    }

    pub fn understood(&self) -> Fact {
        match &self.unknown {
            None => Fact::yes("census knows every launch flag"),
            Some(flag) => Fact::Unknown(Cause::new(
                Code::UNKNOWN_LAUNCH_FLAG,
                format!("census does not know what `{flag}` does to Gemini CLI's hooks."),
            )),
        }
    }
}

fn append(list: &mut Option<Vec<String>>, value: Option<&str>) {
    let items = value.into_iter().flat_map(|value| value.split(','));
    list.get_or_insert_default().extend(items.map(|item| item.trim().to_owned()));
}
