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
    /// A further guard to ask, as one word: its --name, --kinds, --timeout and `-- GUARD`. Repeatable.
    /// After an action, each guard sees the output that the one before left
    #[arg(long, value_name = "GUARD", allow_hyphen_values = true, value_parser = Further::parse)]
    pub then: Vec<Further>,
    /// The guard and its arguments. No shell reads them
    #[arg(last = true, value_name = "GUARD")]
    pub guard: Vec<String>,
}

/// A guard that the same run of the adapter asks next.
#[derive(Parser, Clone)]
#[command(no_binary_name = true)]
pub struct Further {
    #[arg(long)]
    pub name: Option<String>,
    #[arg(long, value_delimiter = ',', value_parser = one_of(&Kind::ALL, Kind::as_str))]
    pub kinds: Vec<Kind>,
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..=3600))]
    pub timeout: Option<u64>,
    #[arg(last = true, required = true)]
    pub guard: Vec<String>,
}

impl Further {
    fn parse(line: &str) -> Result<Self, String> {
        let parsed = shlex::split(line).and_then(|words| Self::try_parse_from(words).ok());
        parsed.ok_or_else(|| "expected a word such as '--kinds shell -- ./guard.sh'".to_owned())
    }

    fn line(&self) -> String {
        let options = own_options(self.name.as_ref(), &self.kinds, self.timeout);
        shell_line(options.chain(["--".to_owned()]).chain(self.guard.iter().cloned()))
    }
}

/// The flags that each guard has for itself.
fn own_options(
    name: Option<&String>,
    kinds: &[Kind],
    timeout: Option<u64>,
) -> impl Iterator<Item = String> + use<> {
    let kinds: Vec<&str> = kinds.iter().map(|kind| kind.as_str()).collect();
    let options = [
        option("--name", name),
        option("--kinds", (!kinds.is_empty()).then(|| kinds.join(","))),
        option("--timeout", timeout),
    ];
    options.into_iter().flatten()
}

fn option(flag: &str, value: Option<impl ToString>) -> Vec<String> {
    value.map_or_else(Vec::new, |value| vec![flag.to_owned(), value.to_string()])
}

/// For a POSIX shell. A quote follows each `$`, since some hosts expand `$NAME` before the shell does.
fn shell_line(words: impl IntoIterator<Item = String>) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./,:@+".contains(c);
    let quoted = |word: String| match !word.is_empty() && word.chars().all(is_plain) {
        true => word,
        false => format!("'{}'", word.replace('\'', r"'\''").replace('$', "$''")),
    };
    words.into_iter().map(quoted).collect::<Vec<_>>().join(" ")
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
        let Invocation { host, phase, name, kinds, timeout, project, anywhere, then, guard } =
            &self.invocation;
        let mut words = [&*self.program, "hook", "--host", host.id()].map(str::to_owned).to_vec();
        words.extend(option("--phase", *phase));
        words.extend(own_options(name.as_ref(), kinds, *timeout));
        words.extend(option("--project", project.as_ref().map(|folder| folder.display())));
        words.extend(anywhere.then(|| "--anywhere".to_owned()));
        words.extend(then.iter().flat_map(|further| option("--then", Some(further.line()))));
        words.push("--".to_owned());
        words.extend(guard.iter().cloned());
        words
    }

    pub fn line(&self) -> String {
        shell_line(self.words())
    }
}

impl Invocation {
    /// From the arguments of census, `hook` first.
    pub fn parse_args(args: &[String]) -> Option<Self> {
        args.first().filter(|verb| *verb == "hook").and_then(|_| Self::try_parse_from(args).ok())
    }

    /// How long the host is told to wait. Where it gives up first, the call usually runs.
    pub fn host_time_limit(&self) -> Duration {
        self.each_guard().map(|guard| guard.time_limit()).sum::<Duration>() + HOST_MARGIN
    }

    /// The first guard and those after it, each as if it were the only one.
    pub fn each_guard(&self) -> impl Iterator<Item = Self> {
        let first = Self { then: Vec::new(), ..self.clone() };
        std::iter::once(first.clone()).chain(self.then.iter().cloned().map(
            move |Further { name, kinds, timeout, guard }| Self {
                name,
                kinds,
                timeout,
                guard,
                ..first.clone()
            },
        ))
    }

    pub fn append(&mut self, Self { name, kinds, timeout, guard, .. }: Self) {
        self.then.push(Further { name, kinds, timeout, guard });
    }

    /// The kinds that any of its guards is asked about. Empty means all.
    pub fn all_kinds(&self) -> Vec<Kind> {
        let listed = self.each_guard().map(|guard| Some(guard.kinds).filter(|kinds| !kinds.is_empty()));
        listed.collect::<Option<Vec<_>>>().unwrap_or_default().concat()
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
