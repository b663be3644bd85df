//! census shows which control stands in front of each route an AI coding agent can take.

mod audit;
mod baseline;
mod bridge;
mod catalogue;
mod cli;
mod command;
mod coverage;
mod document;
mod evidence;
mod fleet;
mod glob;
mod hosts;
mod machine;
mod model;
mod mutate;
mod onboard;
mod policy;
mod probe;
mod redact;
mod remembered;
mod render;
mod report;
mod shell;
mod stored;
mod tables;
mod words;

/// A scan makes many small allocations on several threads, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    if let Some(code) = probe::sandbox::supervisor::run_if_asked().or_else(probe::live::inside::run_if_asked)
    {
        return code;
    }
    cli::run()
}
