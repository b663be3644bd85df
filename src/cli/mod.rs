//! The command line.

mod completions;
mod consent;
mod context;
mod explain;
mod fleet;
mod hook;
mod hosts;
mod live;
mod mutate;
mod onboard;
mod options;
mod output;
mod probe;
mod scan;
mod schema;
mod try_call;
mod wire;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Shows which control stands in front of each route an AI coding agent can take.
#[derive(Parser)]
#[command(name = "census", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 done, 1 the gate failed, 2 census could not do the job.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Show faults, the route table and the next step, and save evidence rows
    Scan(scan::SweepArgs),
    /// Write the same result as a document, saving nothing
    Report(scan::ReportArgs),
    /// Say why a route has its status, or what a finding means
    Explain(explain::ExplainArgs),
    /// Say which runtimes are here and what protection each gets, and offer a starter policy
    Onboard(onboard::OnboardArgs),
    /// Show what each host lets a hook do
    Hosts(hosts::HostsArgs),
    /// Ask the hooks and rules about one call, without making it
    Try(try_call::TryArgs),
    /// Send canaries to the hooks in a sandbox, and save what they refuse as evidence
    Probe(probe::ProbeArgs),
    /// Break census, and a copy of the set-up, to show that false coverage gets noticed
    Mutate(mutate::MutateArgs),
    /// Print the JSON Schema of a report, an evidence row or the policy
    Schema(schema::SchemaArgs),
    /// Print a completion script for a shell
    Completions(completions::CompletionsArgs),
    /// Register the policy's guards on every host, behind `census hook`
    Wire(wire::WireArgs),
    /// Run a guard that was written for Claude Code on one host's event, failing closed
    Hook(crate::adapter::Invocation),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    GateFailed = 1,
    CouldNot = 2,
}

pub fn run() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Scan(args) => scan::scan(&args),
        Command::Report(args) => scan::report(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Onboard(args) => onboard::run(&args),
        Command::Wire(args) => wire::run(&args),
        Command::Hook(invocation) => return hook::run(&invocation),
        Command::Hosts(args) => hosts::run(&args),
        Command::Try(args) => try_call::run(&args),
        Command::Probe(args) => probe::run(&args),
        Command::Mutate(args) => mutate::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Completions(args) => completions::run(&args),
    };
    let exit = result.unwrap_or_else(|error| {
        output::complain(&format!("{error:#}"));
        Exit::CouldNot
    });
    ExitCode::from(exit as u8)
}
