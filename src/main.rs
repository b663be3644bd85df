//! census shows which control stands in front of each route an AI coding agent can take.

mod adapter;
mod audit;
mod cli;
mod coverage;
mod edit;
mod evidence;
mod fix;
mod fleet;
mod hosts;
mod inspect;
mod machine;
mod model;
mod mutate;
mod onboard;
mod policy;
mod probe;
mod process;

mod render;
mod repair;
mod replay;
mod report;
mod sandbox;
mod syntax;
mod tables;
mod text;
mod wire;

fn main() -> std::process::ExitCode {
    if let Some(code) = sandbox::supervisor::run_if_asked().or_else(probe::live::inside::run_if_asked) {
        return code;
    }
    if machine::Os::HERE != machine::Os::Windows {
        return cli::run();
    }
    // The limits on nesting were set for the stack that other systems give the main thread.
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(cli::run);
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(std::process::ExitCode::from(2))
}
