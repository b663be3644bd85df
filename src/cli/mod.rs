//! The command line.

mod check;
mod collect;
mod completions;
mod consent;
mod context;
mod destination;
mod explain;
mod fix;
mod fleet;
mod gate;
mod hook;
mod hosts;
mod live;
mod managed;
mod mutate;
mod onboard;
mod options;
mod output;
mod probe;
mod progress;
mod replay;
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
    /// Find out how well this project is protected: scan it, try its guards, then ask the real hosts
    #[command(after_help = "Example:\n  census check --yes")]
    Check(check::CheckArgs),
    /// Repair the faults and close the gaps, after rehearsing each change on a copy
    #[command(after_help = "Example:\n  census fix --write --unsafe")]
    Fix(fix::FixArgs),
    /// Show faults, the route table and the next step, and save evidence rows
    #[command(after_help = "Example:\n  census scan --fail-on fault")]
    Scan(scan::SweepArgs),
    /// Write the same result as a document, saving nothing
    #[command(after_help = "Example:\n  census report --format html --output census.html")]
    Report(scan::ReportArgs),
    /// Fail a change that leaves the agent less guarded than it is in a base commit
    #[command(after_help = "Example:\n  census gate --base origin/main --yes")]
    Gate(gate::GateArgs),
    /// Audit every project under a folder, and write one small file for `report --from` to merge
    #[command(after_help = "Example:\n  census collect ~/code --name laptop-042 --output laptop-042.jsonl")]
    Collect(collect::CollectArgs),
    /// Say why a route has its status, or what a finding means
    #[command(after_help = "Example:\n  census explain --host claude-code --tool Bash")]
    Explain(explain::ExplainArgs),
    /// Say which runtimes are here and what protection each gets, and offer a starter policy
    #[command(after_help = "Example:\n  census onboard --write")]
    Onboard(onboard::OnboardArgs),
    /// Show what each host lets a hook do
    #[command(after_help = "Example:\n  census hosts --host codex")]
    Hosts(hosts::HostsArgs),
    /// Ask the hooks and rules about some commands, or about one call, without making any
    #[command(
        after_help = "Example:\n  census try 'git push -f' 'rm -rf ~'\n  census try --host claude-code --tool Bash --input '{\"command\": \"cat .env\"}'"
    )]
    Try(try_call::TryArgs),
    /// Put the calls of past sessions to today's rules and hooks, without making any
    #[command(after_help = "Example:\n  census replay --since 2026-12-01 --against main")]
    Replay(replay::ReplayArgs),
    /// Send canaries to the hooks in a sandbox, and save what they refuse as evidence
    #[command(after_help = "Example:\n  census probe --level host --host claude-code")]
    Probe(probe::ProbeArgs),
    /// Break census, and a copy of the set-up, to show that false coverage gets noticed
    #[command(after_help = "Example:\n  census mutate --list")]
    Mutate(mutate::MutateArgs),
    /// Print the JSON Schema of a result, an evidence row or the policy
    #[command(after_help = "Example:\n  census schema policy > census.schema.json")]
    Schema(schema::SchemaArgs),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  census completions bash > ~/.local/share/bash-completion/completions/census"
    )]
    Completions(completions::CompletionsArgs),
    /// Write the man pages into a folder
    #[command(hide = true, after_help = "Example:\n  census man ~/.local/share/man/man1")]
    Man(completions::ManArgs),
    /// Register the policy's guards on every host, behind `census hook`
    #[command(after_help = "Example:\n  census wire --host claude-code --host codex --write")]
    Wire(wire::WireArgs),
    /// Run a guard that was written for Claude Code on one host's event, failing closed
    #[command(after_help = "Example:\n  census hook --host codex -- ./guard.sh < event.json")]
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
        Command::Check(args) => check::run(&args),
        Command::Fix(args) => fix::run(&args),
        Command::Scan(args) => scan::scan(&args),
        Command::Report(args) => scan::report(&args),
        Command::Gate(args) => gate::run(&args),
        Command::Collect(args) => collect::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Onboard(args) => onboard::run(&args),
        Command::Wire(args) => wire::run(&args),
        Command::Hook(invocation) => return hook::run(&invocation),
        Command::Hosts(args) => hosts::run(&args),
        Command::Try(args) => try_call::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Probe(args) => probe::run(&args),
        Command::Mutate(args) => mutate::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Completions(args) => completions::run(&args),
        Command::Man(args) => completions::man(&args),
    };
    let exit = result.unwrap_or_else(|error| {
        output::complain(&format!("{error:#}"));
        Exit::CouldNot
    });
    ExitCode::from(exit as u8)
}
