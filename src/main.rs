//! census shows which control stands in front of each route an AI coding agent can take.

mod catalogue;
mod command;
mod document;
mod hosts;
mod machine;
mod model;
mod probe;
mod shell;

fn main() -> std::process::ExitCode {
    if let Some(code) = probe::sandbox::supervisor::run_if_asked().or_else(probe::live::inside::run_if_asked)
    {
        return code;
    }
    std::process::ExitCode::SUCCESS
}
