//! The command line of `census hook`: parsed to run it, written to register it, and parsed again to see through it.

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::hosts::{self, Host};
use crate::model::{Kind, Phase};

/// Ahead of the shortest time-out that a host has by default, OpenClaw's 15 s.
const USUAL_SECONDS: u64 = 10;
/// For starting and ending processes on a busy machine.
const HOST_MARGIN: Duration = Duration::from_secs(20);
const PHASES: [Phase; 3] = [Phase::PreAction, Phase::PostAction, Phase::EndOfTurn];

#[derive(Parser, Clone)]
pub struct Invocation {
    /// The host whose event is on standard input
    #[arg(long, value_name = "ID", value_parser = one_of(hosts::ALL, |host| host.id()))]
    pub host: &'static dyn Host,
    /// When the host calls this [default: as the event says, or else pre-action]
    #[arg(long, value_parser = one_of(&PHASES, Phase::as_str))]
    pub phase: Option<Phase>,
    /// The guard's name in census.toml. It marks the entry as one that `census wire` keeps
    #[arg(long)]
    pub name: Option<String>,
    /// Ask the guard only about these kinds of tool [default: all]
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = one_of(&Kind::ALL, Kind::as_str))]
    pub kinds: Vec<Kind>,
    /// Deny when the guard has not answered by then [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=3600))]
    pub timeout: Option<u64>,
    /// Run the guard in this project. A relative DIR starts at the root of the host's checkout
    #[arg(long, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// Accept calls from outside the guard's project
    #[arg(long)]
    pub anywhere: bool,
    /// The guard and its arguments. No shell reads them
    #[arg(last = true, value_name = "GUARD")]
    pub guard: Vec<String>,
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().copied().map(name))
        .try_map(move |word| all.iter().copied().find(|item| name(*item) == word).ok_or("unknown value"))
}

/// The adapter as a registration starts it.
#[derive(Clone)]
pub struct Wired {
    /// census, by name or path.
    pub program: String,
    pub invocation: Invocation,
}

impl Wired {
    /// `None` for any other command.
    pub fn parse(words: &[String]) -> Option<Self> {
        let (program, args) = words.split_first()?;
        Some(Self { program: program.clone(), invocation: Invocation::parse_args(args)? })
    }

    pub fn words(&self) -> Vec<String> {
        let Invocation { host, phase, name, kinds, timeout, project, anywhere, guard } = &self.invocation;
        let kinds: Vec<&str> = kinds.iter().map(|kind| kind.as_str()).collect();
        let options = [
            ("--host", Some(host.id().to_owned())),
            ("--phase", phase.map(|phase| phase.to_string())),
            ("--name", name.clone()),
            ("--kinds", (!kinds.is_empty()).then(|| kinds.join(","))),
            ("--timeout", timeout.map(|seconds| seconds.to_string())),
            ("--project", project.as_ref().map(|folder| folder.to_string_lossy().into_owned())),
        ];
        let mut words = vec![self.program.clone(), "hook".to_owned()];
        words.extend(
            options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten(),
        );
        words.extend(anywhere.then(|| "--anywhere".to_owned()));
        words.push("--".to_owned());
        words.extend(guard.iter().cloned());
        words
    }

    /// For a POSIX shell. A quote follows each `$`, since some hosts expand `$NAME` before the shell does.
    pub fn line(&self) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./,:@+".contains(c);
        let quoted = |word: String| match !word.is_empty() && word.chars().all(is_plain) {
            true => word,
            false => format!("'{}'", word.replace('\'', r"'\''").replace('$', "$''")),
        };
        self.words().into_iter().map(quoted).collect::<Vec<_>>().join(" ")
    }
}

impl Invocation {
    /// From the arguments of census, `hook` first.
    pub fn parse_args(args: &[String]) -> Option<Self> {
        args.first().filter(|verb| *verb == "hook").and_then(|_| Self::try_parse_from(args).ok())
    }

    /// How long the host is told to wait. Where it gives up first, the call usually runs.
    pub fn host_time_limit(&self) -> Duration {
        self.time_limit() + HOST_MARGIN
    }

    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(self.timeout.unwrap_or(USUAL_SECONDS))
    }

    /// Some hosts' MCP tools cannot be told from unknown ones by name.
    pub fn concerns(&self, kind: Kind) -> bool {
        let is_listed = |kind| self.kinds.contains(&kind);
        self.kinds.is_empty() || is_listed(kind) || (kind == Kind::Unknown && is_listed(Kind::Mcp))
    }
}
