//! Flags that the commands share.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use jiff::Timestamp;

use crate::hosts;
use crate::machine::Os;

// Which project, on which machine, under which policy. As a doc comment, this would replace each command's own.
#[derive(Args, Clone, Default)]
pub struct Target {
    /// The folder that the agent is started in [default: .]
    pub project: Option<PathBuf>,
    /// Audit this host; repeatable [default: those detected]
    #[arg(long = "host", value_name = "ID", value_delimiter = ',', value_parser = host_ids())]
    pub hosts: Vec<String>,
    /// Use this policy in place of the project's census.toml
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Lay this organisation's policy under the project's [default: /etc/census/policy.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    pub org_policy: Option<PathBuf>,
    /// Read only the repository and assume its hooks get approved, as in CI
    #[arg(long)]
    pub project_only: bool,
    /// Judge as this system's hosts would. Another system than this one implies --project-only, unless --root is given
    #[arg(long, value_enum, value_name = "SYSTEM")]
    pub os: Option<Os>,
    /// The user's home folder
    #[arg(long, value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// Audit another machine's files: PROJECT, --home and every path in a config lie under DIR
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Where evidence is kept [default: the user's state folder; nowhere with --root]
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,
    /// Count only the calls that transcripts show from this date on
    #[arg(long, value_name = "DATE", value_parser = moment)]
    pub since: Option<Timestamp>,
    /// Consent to running the project's hooks, where the command does so
    #[arg(long)]
    pub yes: bool,
    /// The host's own launch flags; needs exactly one --host
    #[arg(last = true, value_name = "HOST_ARGS")]
    pub host_args: Vec<String>,
    #[arg(skip)]
    pub settled: Settled,
}

/// What `census gate` decides, where another command would look in the project.
#[derive(Clone, Default)]
pub struct Settled {
    /// Audited besides those detected.
    pub hosts: Vec<&'static str>,
    /// Used in place of the project's policy.
    pub policy: Option<std::sync::Arc<crate::model::Source>>,
}

#[derive(Args, Clone)]
pub struct Output<F: Formats = Format> {
    /// The form of the result
    #[arg(long, value_enum, default_value = "text")]
    pub format: F,
    /// Write the result to this file
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

/// A report comes in more forms than other results do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
    Sarif,
    Html,
    Dot,
    /// Annotations for a GitHub workflow
    Github,
}

/// The formats that one command can give. It refuses any other.
pub trait Formats: ValueEnum + PartialEq + Send + Sync + 'static {
    const TEXT: Self;
}

impl Formats for Format {
    const TEXT: Self = Self::Text;
}

impl Formats for ReportFormat {
    const TEXT: Self = Self::Text;
}

pub fn host_ids() -> PossibleValuesParser {
    PossibleValuesParser::new(hosts::ALL.iter().map(|host| host.id()))
}

fn moment(text: &str) -> Result<Timestamp, String> {
    let in_utc = || jiff::tz::TimeZone::UTC.to_timestamp(text.parse()?);
    text.parse()
        .or_else(|_| in_utc())
        .map_err(|_| "expected a date such as 2026-12-01, or 2026-12-01T09:00:00Z".to_owned())
}
